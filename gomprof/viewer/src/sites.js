// The Sites tab: the places in the program, and the figures and source of the chosen one.

import { siteLink } from "#details";
import { facts, fill, html, link, section } from "#dom";
import { NO_EVENT } from "#events";
import { count, percent, seconds, words } from "#format";
import { decadesOf, histogram, smallHistogram } from "#histogram";
import { numbers, table } from "#table";

/** @import { State } from "#state" */
/** @import { Column } from "#table" */
/** @import { Edge, Report, Site, TaskSite, TaskTimes } from "./report.d.ts" */
/** @typedef {{lines: Record<number, string>, isNewer: boolean}} Excerpt */
/** @typedef {Record<string, Excerpt> | null} Sources By file; null if left out on request. */

const IDLE_CAUSED = "Other threads' idle time while this code ran";

/** @param {Site} site */
function waited(site) {
  return site.wait_seconds + site.start_wait_seconds;
}

/** @param {Site} site */
function weight(site) {
  return site.work_seconds + waited(site) + site.idle_caused_seconds;
}

/**
 * @param {State} state
 * @param {Site[]} sites
 */
function siteTables(state, sites) {
  /** @type {Column<Site>} */
  const name = {
    title: "Site",
    cell: ({ id, name }) => {
      const click = () => state.set({ site: id });
      const current = id === state.now.site && "true";
      return html(
        "button",
        { class: "link", "data-site": id, "aria-current": current, click },
        name,
      );
    },
  };
  /** @type {(title: string, keep: (site: Site) => unknown, columns: Column<Site>[]) => HTMLElement | false} */
  const group = (title, keep, columns) =>
    sites.some(keep) && section(title, table(title, sites.filter(keep), [name, ...columns]));
  const decades = decadesOf(sites.flatMap((site) => site.tasks?.histogram ?? []));
  return [
    group("Tasks", (site) => site.tasks, [
      numbers("Count", (site) => site.tasks?.created ?? null, count),
      numbers("Cut off", (site) => site.tasks?.cutoff_rate ?? null, percent),
      numbers("Total", (site) => site.tasks?.total_seconds ?? null, seconds),
      numbers("Median", (site) => site.tasks?.median_seconds ?? null, seconds),
      {
        title: "Task time",
        hint: "Short tasks on the left, on one logarithmic axis for all sites",
        cell: (site) => smallHistogram(site.tasks?.histogram ?? [], decades),
      },
    ]),
    group("Loops", (site) => site.loop, [
      { title: "Schedule", cell: (site) => site.loop?.schedule },
      numbers("Runs", (site) => site.loop?.executions ?? null, count),
      numbers("Imbalance", (site) => site.loop?.imbalance ?? null, percent),
      numbers(
        "Lost",
        (site) => site.loop?.imbalance_seconds ?? null,
        seconds,
        "What even shares would save",
      ),
    ]),
    group("Locks", (site) => site.lock, [
      numbers("Count", (site) => site.count, count),
      numbers("Contended", (site) => site.lock?.contended ?? null, count),
      numbers("Waited", (site) => site.wait_seconds, seconds),
      numbers("Held", (site) => site.lock?.hold_seconds ?? null, seconds),
    ]),
    group("All sites", () => true, [
      { title: "Kind", cell: (site) => words(site.kind) },
      numbers("Count", (site) => site.count, count),
      numbers("Work", (site) => site.work_seconds, seconds, "Exclusive time in its code"),
      numbers("Wait", waited, seconds, "Threads' time idle or blocked at it"),
      numbers("Idle caused", (site) => site.idle_caused_seconds, seconds, IDLE_CAUSED),
    ]),
  ];
}

/**
 * @param {Site} site
 * @param {Sources} sources
 */
function sourceLines({ id, file, line }, sources) {
  /** @param {string} text */
  const remark = (text) => html("p", { class: "muted" }, text);
  if (id === 0) return null;
  if (!file) return remark("No source line is known. Build with -g to see it.");
  if (!sources) return remark("The source was left out of this page.");
  if (!sources[file]) return remark("The source could not be read when this page was made.");
  const { lines, isNewer } = sources[file];
  const rows = Array.from({ length: 13 }, (_, at) => (line ?? 0) - 4 + at)
    .filter((at) => at in lines)
    .map((at) => html("div", { "data-line": at, class: at === line && "here" }, lines[at]));
  return [
    html("pre", { class: "source", "aria-label": "Source" }, html("div", {}, rows)),
    isNewer && remark("The file has changed since the run, so its lines may have moved."),
  ];
}

/**
 * @param {State} state
 * @param {Site} site
 */
function longestEventLink(state, { id }) {
  const { site, elapsed } = state.timeline.events.columns;
  let longest = NO_EVENT;
  for (let event = 0; event < site.length; event++) {
    if (site[event] === id && (longest === NO_EVENT || elapsed[event] > elapsed[longest]))
      longest = event;
  }
  const show = () => {
    state.set({ tab: "timeline", range: null });
    state.showEvent(longest);
  };
  return longest !== NO_EVENT && link("Show its longest event on the timeline", show);
}

/** @param {TaskSite} tasks */
function taskDetails(tasks) {
  /** @type {Column<TaskTimes>[]} */
  const columns = [
    numbers("Count", (row) => row.created, count),
    numbers("Cut off", (row) => row.cutoff_rate, percent),
    numbers("Median", (row) => row.median_seconds, seconds),
    numbers("90%", (row) => row.p90_seconds, seconds, "Nine tasks in ten took no longer"),
    numbers("Longest", (row) => row.max_seconds, seconds),
  ];
  const sample = `Of the ${count(tasks.created - tasks.folded)} tasks that have their own event.`;
  return [
    tasks.histogram.length > 0 && [
      html("h4", {}, "Tasks by exclusive time"),
      histogram(tasks.histogram),
      tasks.folded > 0 && html("p", { class: "muted" }, sample),
    ],
    tasks.by_depth.length > 1
      ? table("By depth", tasks.by_depth, [numbers("Depth", (row) => row.depth, count), ...columns])
      : table("Task times", [tasks], columns),
  ];
}

/**
 * @param {State} state
 * @param {Site} site
 * @param {Sources} sources
 */
function siteDetails(state, site, sources) {
  const { tasks, loop, lock } = site;
  /** @param {Edge[]} edges */
  const links = (edges = []) =>
    edges.length > 0 &&
    edges.map((edge) =>
      html("div", {}, siteLink(state, edge.site) || "serial code", ` (${count(edge.count)})`),
    );
  /** @param {number | undefined} value */
  const time = (value) => Boolean(value) && seconds(value ?? null);
  return [
    html("h3", {}, `${words(site.kind)}: ${site.name}`),
    site.file && html("p", { class: "muted" }, html("code", {}, site.file)),
    longestEventLink(state, site),
    sourceLines(site, sources),
    facts([
      ["Work", time(site.work_seconds)],
      ["Waited here", time(waited(site))],
      ["Others idle meanwhile", time(site.idle_caused_seconds)],
      ["On the critical path", time(site.span_seconds)],
      ["Chunks", Boolean(loop?.chunks) && count(loop?.chunks ?? 0)],
      ["Kind of lock", lock && words(lock.kind)],
      ["Others waited for it", time(lock?.wait_caused_seconds)],
      ["Created by", links(tasks?.created_by)],
      ["Depends on", links(tasks?.depends_on)],
    ]),
    tasks && taskDetails(tasks),
  ];
}

/**
 * @param {State} state
 * @param {Report} report
 * @param {Sources} sources
 */
export function sitesTab(state, report, sources) {
  const sites = report.sites
    .filter((site) => site.count > 0 || weight(site) > 0)
    .sort((a, b) => weight(b) - weight(a));
  if (sites.length === 0) {
    return html("div", { class: "document" }, html("p", {}, "The trace names no sites."));
  }
  const tables = html("div", {}, siteTables(state, sites));
  const panel = html("aside", { "aria-label": "Site" });
  state.watch(["site"], () => {
    const id = state.now.site ?? sites[0].id;
    fill(panel, siteDetails(state, report.sites[id], sources));
    for (const button of tables.querySelectorAll("[data-site]")) {
      button.ariaCurrent = button.getAttribute("data-site") === String(id) ? "true" : null;
    }
    panel.scrollTop = 0;
    if (state.now.site !== null)
      requestAnimationFrame(() => panel.firstElementChild?.scrollIntoView({ block: "nearest" }));
  });
  return html("div", { class: "document sites" }, tables, panel);
}
