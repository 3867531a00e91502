// The Sites tab: the places in the program, and the figures and source of the chosen one.

import { findingList, isOfPlace } from "#cards";
import { NONE } from "#choices";
import { facts, fill, html, link, remark, section } from "#dom";
import { baseName, count, duration, percent, seconds, siteKind, words } from "#format";
import { decadesOf, histogram, smallHistogram } from "#histogram";
import { functionLink, siteLink } from "#links";
import { labelled } from "#palette";
import { WHOLE_RUN } from "#profile";
import { sourceLines } from "#source";
import { names, numbers, table } from "#table";

/** @import { Sources } from "#source" */
/** @import { State } from "#state" */
/** @import { Column } from "#table" */
/** @import { DynamicSite, Edge, Latency, Report, Site, TaskSite, TaskTimes } from "./report.d.ts" */

/** src/view/source.rs keeps as many. */
const LINES_AROUND = { before: 4, after: 8 };
/** This is the terminal's limit too. */
const LEAST_BLOCKED_SHARE = 0.1;
const IDLE_CAUSED = "Other threads' idle time while this code ran";

/** @param {Site} site */
function waited(site) {
  return site.wait_seconds + site.start_wait_seconds;
}

/** @param {Site} site */
function weight(site) {
  return site.work_seconds + waited(site) + site.idle_caused_seconds;
}

/** @returns {Column<Site>[]} */
export function siteTimes() {
  return [
    numbers("Work", (site) => site.work_seconds, seconds, "Exclusive time in its code"),
    numbers("Wait", waited, seconds, "Threads' time idle or blocked at it"),
    numbers("Idle caused", (site) => site.idle_caused_seconds, seconds, IDLE_CAUSED),
  ];
}

/**
 * What the findings could save at each site that they name.
 * @param {Report} report
 */
function gainsOf({ findings }) {
  /** @type {Map<number, number>} */
  const gains = new Map();
  for (const { site, gain_seconds } of findings.filter(isOfPlace).flatMap((it) => it.sites)) {
    gains.set(site, (gains.get(site) ?? 0) + gain_seconds);
  }
  return gains;
}

/**
 * @param {State} state
 * @param {Site[]} sites
 * @param {Map<number, number>} gains
 */
function siteTables(state, sites, gains) {
  /** @type {Column<Site>} */
  const name = {
    title: "Site",
    isName: true,
    cell: ({ id, name }) => {
      const click = () => state.jump({ site: id });
      const current = id === state.now.site && "true";
      return html(
        "button",
        { class: "link", "data-site": id, "aria-current": current, click },
        state.timeline.sites[id] || name,
      );
    },
  };
  /** @type {(title: string, keep: (site: Site) => unknown, columns: Column<Site>[]) => HTMLElement | false} */
  const group = (title, keep, columns) =>
    sites.some(keep) && section(title, table(title, sites.filter(keep), [name, ...columns]));
  /** @type {Column<Site>} */
  const gain = numbers("Could save", ({ id }) => gains.get(id) ?? null, seconds, "By its findings");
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
      { title: "Kind", cell: (site) => siteKind(site.kind) },
      numbers("Count", (site) => site.count, count),
      ...siteTimes(),
      ...(gains.size > 0 ? [gain] : []),
    ]),
  ];
}

/**
 * @param {Site} site
 * @param {Sources} sources
 */
function siteSource({ id, file, line, first_line }, sources) {
  const lines = new Set([first_line, line].filter((it) => it !== null));
  const marked = Array.from(lines, (line) => ({ line, isChosen: true }));
  return id !== 0 && sourceLines(sources, file, marked, LINES_AROUND);
}

/**
 * For each kind of event at the site, a way to the longest, from which the details lead to the rest.
 * @param {State} state
 * @param {Site} site
 */
function siteEvents(state, { id }) {
  const { events, kinds } = state.timeline;
  const { elapsed } = events.columns;
  const rows = Array.from(id === 0 ? [] : events.ofSite(id), ([kind, all]) => {
    const longest = all.reduce((best, event) => (elapsed[event] > elapsed[best] ? event : best));
    return { kind, all, longest, time: all.reduce((sum, event) => sum + elapsed[event], 0) };
  }).sort((a, b) => b.time - a.time);
  /** @param {(typeof rows)[number]} row */
  const show = ({ kind, all, longest }) =>
    link(all.length > 1 ? "Step through" : "Show", () => {
      state.jump({ range: null, lanes: [], filter: "", type: kinds[kind].name, table: true });
      state.showEvent(longest);
    });
  return (
    rows.length > 0 &&
    table("On the timeline", rows, [
      { title: "On the timeline", cell: ({ kind }) => labelled(kinds[kind]) },
      numbers("Listed", ({ all }) => all.length, count, "Folded and omitted events are not"),
      numbers("Elapsed", ({ time }) => time, duration, "With all that ran within them"),
      { title: "", cell: show },
    ])
  );
}

/**
 * @param {State} state
 * @param {Report} report
 * @param {Site} site
 */
function siteFunctions(state, report, site) {
  const { functions } = state.timeline.profile;
  const rows = site.functions.map(({ function: at, line, share }) => {
    const { name, file, module } = report.functions[at];
    const callee = functions.findIndex(
      (it) => it.name === name && it.file === file && it.module === module,
    );
    const label = [
      callee < 0 ? name : functionLink(state, callee, WHOLE_RUN),
      file && line !== null && html("span", { class: "muted" }, ` ${baseName(file)}:${line}`),
    ];
    return { label, share };
  });
  return (
    rows.length > 0 &&
    table("Sampled in", rows, [
      names("Sampled in", (row) => row.label),
      numbers("Of its CPU time", (row) => row.share, percent),
    ])
  );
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
      tasks.folded > 0 && remark(sample),
    ],
    tasks.by_depth.length > 1
      ? table("By depth", tasks.by_depth, [numbers("Depth", (row) => row.depth, count), ...columns])
      : table("Task times", [tasks], columns),
  ];
}

/**
 * The part of a site's work that was off the CPU, and so has no samples.
 * @param {Site} site
 */
function blocked({ kernel, blocked_at: at, work_seconds: work }) {
  const time = Math.min(kernel?.blocked_seconds ?? 0, work);
  const place = at ? `, most at ${baseName(at.file)}:${at.line}` : "";
  return time > LEAST_BLOCKED_SHARE * work && `${seconds(time)}, as in sleep or I/O${place}`;
}

/** @param {Latency} latency */
function latencyTable(latency) {
  /** @type {Column<Latency>[]} */
  const columns = [
    numbers("Runs", (row) => row.count, count),
    numbers("Median", (row) => row.median_seconds, seconds),
    numbers("90%", (row) => row.p90_seconds, seconds, "Nine runs in ten took no longer"),
    numbers("99%", (row) => row.p99_seconds, seconds),
    numbers("Longest", (row) => row.max_seconds, seconds),
  ];
  return [html("h4", {}, "Elapsed time of a run"), table("Latency", [latency], columns)];
}

/** @param {DynamicSite} dynamic */
function teamSizes({ requested_threads: asked, is_measured, sizes }) {
  return [
    html("h4", {}, `Teams under OMP_DYNAMIC, of at most ${count(asked)}`),
    table("Team sizes", sizes, [
      numbers("Threads", (row) => row.threads, count),
      numbers("Runs", (row) => row.count, count),
      numbers("Mean time", (row) => row.elapsed_seconds / row.count, seconds),
    ]),
    !is_measured && remark("It is never made smaller: it has sections, or shares no loop."),
  ];
}

/**
 * @param {State} state
 * @param {Report} report
 * @param {Site} site
 * @param {Sources} sources
 */
function siteDetails(state, report, site, sources) {
  const { tasks, loop, lock, latency, dynamic } = site;
  const findings = report.findings.filter(
    (it) => isOfPlace(it) && it.sites.some((at) => at.site === site.id),
  );
  /** @param {Edge[]} edges */
  const links = (edges = []) =>
    edges.length > 0 &&
    edges.map((edge) =>
      html("div", {}, siteLink(state, edge.site) || "serial code", ` (${count(edge.count)})`),
    );
  /** @param {number | undefined} value */
  const time = (value) => Boolean(value) && seconds(value ?? null);
  return [
    html("h3", {}, `${siteKind(site.kind)}: ${site.name}`),
    site.file && remark(html("code", {}, site.file)),
    findings.length > 0 && findingList(findings),
    siteEvents(state, site),
    siteSource(site, sources),
    facts([
      ["Work", time(site.work_seconds)],
      ["Of that, blocked", blocked(site)],
      ["Waited here", time(waited(site))],
      ["Others idle meanwhile", time(site.idle_caused_seconds)],
      ["On the critical path", time(site.span_seconds)],
      ["Chunks", Boolean(loop?.chunks) && count(loop?.chunks ?? 0)],
      ["Kind of lock", lock && words(lock.kind)],
      ["Others waited for it", time(lock?.wait_caused_seconds)],
      ["Created by", links(tasks?.created_by)],
      ["Depends on", links(tasks?.depends_on)],
    ]),
    siteFunctions(state, report, site),
    tasks && taskDetails(tasks),
    latency && latencyTable(latency),
    dynamic && teamSizes(dynamic),
  ];
}

/**
 * @param {State} state
 * @param {Report} report
 * @param {Sources} sources
 */
export function sitesTab(state, report, sources) {
  const gains = gainsOf(report);
  // A taskwait may be the cause of a finding, and have no time of its own.
  /** @param {Site} site */
  const importance = (site) => weight(site) + (gains.get(site.id) ?? 0);
  const sites = report.sites
    .filter((site) => site.count > 0 || importance(site) > 0)
    .sort((a, b) => importance(b) - importance(a));
  if (sites.length === 0) {
    return html("div", { class: "document" }, html("p", {}, "The trace names no sites."));
  }
  const tables = html("div", {}, siteTables(state, sites, gains));
  const panel = html("aside", { "aria-label": "Site" });
  state.watch(["site"], () => {
    const id = state.now.site === NONE ? sites[0].id : state.now.site;
    fill(panel, siteDetails(state, report, report.sites[id], sources));
    for (const button of tables.querySelectorAll("[data-site]")) {
      button.ariaCurrent = button.getAttribute("data-site") === String(id) ? "true" : null;
    }
    panel.scrollTop = 0;
    if (state.now.site !== NONE)
      requestAnimationFrame(() => panel.scrollIntoView({ block: "nearest" }));
  });
  return html("div", { class: "document wide split" }, tables, panel);
}
