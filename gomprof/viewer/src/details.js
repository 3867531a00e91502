// Says what is selected, in view or under the pointer.

import { facts, fill, html, link } from "#dom";
import { NO_EVENT, NO_TASK } from "#events";
import { count, counted, duration, interval, moment, percent } from "#format";
import { swatch } from "#palette";

/** @import { Child } from "#dom" */
/** @import { Plot, Spot } from "#plot" */
/** @import { Choices, Range, State } from "#state" */
/** @import { Timeline } from "#timeline" */

const MOST_RELATIVES = 12;
const MOST_SITES = 5;

/**
 * @param {Child} label
 * @param {number} nanoseconds
 * @param {number} total
 */
function shareRow(label, nanoseconds, total) {
  return html(
    "tr",
    {},
    html("th", { scope: "row" }, label),
    html("td", {}, duration(nanoseconds)),
    html("td", {}, percent(nanoseconds / total)),
  );
}

/**
 * Where the time of one lane, or of all threads, went within a range.
 * @param {Timeline} timeline
 * @param {Range} range
 * @param {number} [lane]
 */
function timeByKind({ activity, kinds, threads }, range, lane) {
  const lanes = lane === undefined ? threads : [lane];
  const { nanoseconds, summarised } = activity.breakdown(range, activity.kind, kinds.length, lanes);
  const present = Array.from(kinds.keys()).filter(
    (kind) => nanoseconds[kind] > 0 && kinds[kind].class !== "absent",
  );
  const total = present.reduce((sum, kind) => sum + nanoseconds[kind], 0);
  const working = present.filter((kind) => kinds[kind].class === "work");
  const work = working.reduce((sum, kind) => sum + nanoseconds[kind], 0);
  present.sort((a, b) => nanoseconds[b] - nanoseconds[a]);
  const rows = present.map((kind) =>
    shareRow([swatch(kinds[kind]), kinds[kind].label], nanoseconds[kind], total),
  );
  return {
    table: html("table", { class: "shares", "aria-label": "Time by kind" }, rows),
    atWork: `${(work / (range.to - range.from)).toFixed(2)} of ${counted(threads.length, "thread")} at work`,
    total,
    summarised,
  };
}

/**
 * @param {State} state
 * @param {Range} range
 * @param {number} total
 */
function workBySite(state, range, total) {
  const { activity, kinds, sites, threads } = state.timeline;
  const siteOf = activity.site.map((site, at) =>
    kinds[activity.kind[at]].class === "work" ? site : 0,
  );
  const { nanoseconds } = activity.breakdown(range, siteOf, sites.length, threads);
  const rows = Array.from(sites.keys())
    .filter((site) => site > 0 && nanoseconds[site] > 0)
    .sort((a, b) => nanoseconds[b] - nanoseconds[a])
    .slice(0, MOST_SITES)
    .map((site) => shareRow(siteLink(state, site), nanoseconds[site], total));
  const table = html("table", { class: "shares", "aria-label": "Work by site" }, rows);
  return rows.length > 0 && [html("h4", {}, "Most work"), table];
}

/**
 * @param {State} state
 * @param {number} site
 */
export function siteLink(state, site) {
  const name = state.timeline.sites[site];
  return name && link(name, () => state.set({ tab: "sites", site }));
}

/**
 * @param {State} state
 * @param {Range} range
 * @param {Partial<Choices>} cleared
 */
function actions(state, range, cleared) {
  const zoom = link("Zoom to it", () => state.frame(range));
  return html(
    "p",
    { class: "actions" },
    zoom,
    link("Clear", () => state.set(cleared)),
  );
}

/** @param {State} state */
function rangeDetails(state) {
  const selected = state.now.range;
  const range = selected ?? state.now.view;
  const { table, atWork, total, summarised } = timeByKind(state.timeline, range);
  return [
    html("h3", {}, selected ? "Selected range" : "In view", `: ${duration(range.to - range.from)}`),
    html("p", { class: "muted" }, `${interval(range.from, range.to)} · ${atWork}`),
    table,
    workBySite(state, range, total),
    summarised &&
      html("p", { class: "muted" }, "A summary cut by either end counts in proportion."),
    selected && actions(state, selected, { range: null }),
  ];
}

/**
 * @param {Timeline} timeline
 * @param {number} event
 * @param {(site: number) => Child} showSite
 */
function eventFacts({ events, kinds, notes, lanes }, event, showSite) {
  const { kind, site, note, elapsed, exclusive, folded, task, peer, bytes } = events.columns;
  return {
    heading: html("h3", {}, swatch(kinds[kind[event]]), kinds[kind[event]].label),
    rows: /** @type {[string, Child][]} */ ([
      ["Site", showSite(site[event])],
      ["Reason", notes[note[event]]],
      ["Thread", lanes[events.lane[event]].label],
      ["Start", moment(events.start[event], elapsed[event] / 100)],
      ["Elapsed", duration(elapsed[event])],
      ["Exclusive", duration(exclusive[event])],
      ["Folded in", folded[event] > 0 && `${counted(folded[event], "task")} with no event`],
      ["Peer", peer[event] > 0 && `rank ${peer[event] - 1}`],
      ["Bytes", bytes[event] > 0 && count(bytes[event])],
      ["Task", events.taskId(task[event])],
    ]),
  };
}

/**
 * @param {State} state
 * @param {number} event
 */
function eventDetails(state, event) {
  const { events, kinds, lanes, sites, shortestListed } = state.timeline;
  const { kind, site, task, parent } = events.columns;
  /** @type {(other: number, text: string) => HTMLElement} */
  const jump = (other, text) => link(text, () => state.showEvent(other));
  /** @param {number} other */
  const relative = (other) => {
    const button = jump(other, sites[site[other]]);
    button.title = `Task ${events.taskId(task[other])}`;
    return html("div", {}, button);
  };
  /** @param {number[]} others */
  const tasks = (others) =>
    others.length > 0 && [
      others.slice(0, MOST_RELATIVES).map(relative),
      others.length > MOST_RELATIVES && `and ${count(others.length - MOST_RELATIVES)} more`,
    ];
  /** @param {number} other */
  const elsewhere = (other) =>
    other !== NO_EVENT &&
    other !== event &&
    jump(
      other,
      `${duration(Math.abs(events.start[other] - events.start[event]))} ` +
        `${events.start[other] < events.start[event] ? "earlier" : "later"}, ` +
        `on ${lanes[events.lane[other]].label}`,
    );
  const relatives = events.relatives(event);
  const { heading, rows } = eventFacts(state.timeline, event, (site) => siteLink(state, site));
  const hasOmissions = shortestListed > 0 && task[event] !== NO_TASK;
  return [
    heading,
    facts([
      ...rows,
      ["Created", elsewhere(events.creation[task[event]])],
      ["Runs", elsewhere(events.run[task[event]])],
      ["Parent", tasks(relatives.parent) || events.taskId(parent[event])],
      ["Children", tasks(relatives.children)],
      ["Depends on", tasks(relatives.predecessors)],
      ["Needed by", tasks(relatives.successors)],
    ]),
    html("p", { class: "muted" }, `${kinds[kind[event]].meaning} (${kinds[kind[event]].name})`),
    hasOmissions &&
      html("p", { class: "muted" }, `Relatives under ${duration(shortestListed)} are not listed.`),
    actions(state, state.rangeOf(event), { event: NO_EVENT }),
  ];
}

/** @param {State} state */
export function detailsPanel(state) {
  const panel = html("aside", { class: "details", "aria-label": "Details" });
  const update = () => {
    const { event } = state.now;
    fill(panel, event === NO_EVENT ? rangeDetails(state) : eventDetails(state, event));
  };
  state.watch(["event", "range"], update);
  // Adding up the view takes as long as drawing it, so it waits for the view to settle.
  let timer = 0;
  state.watch(["view"], () => {
    clearTimeout(timer);
    if (state.now.event === NO_EVENT && !state.now.range) timer = window.setTimeout(update, 80);
  });
  return panel;
}

/**
 * @param {Timeline} timeline
 * @param {Spot} spot
 * @returns {Child}
 */
function describeSpot(timeline, { time, pixel, lane, inRows, event }) {
  if (inRows) {
    if (event === NO_EVENT) return null;
    const { heading, rows } = eventFacts(timeline, event, (site) => timeline.sites[site]);
    return [heading, facts(rows)];
  }
  const range = { from: time - pixel / 2, to: time + pixel / 2 };
  const { table, atWork, total, summarised } = timeByKind(timeline, range, lane);
  const where = lane === undefined ? atWork : timeline.lanes[lane].label;
  const site = event !== NO_EVENT && timeline.sites[timeline.events.columns.site[event]];
  return [
    html("h3", {}, where),
    html("p", { class: "muted" }, `${duration(pixel)} at ${moment(time, pixel)}`),
    total > 0 ? table : html("p", {}, "Idle"),
    site && html("p", {}, `In ${site}`),
    summarised && html("p", { class: "muted" }, "From a summary"),
  ];
}

/**
 * @param {Plot} plot
 * @param {State} state
 */
export function tooltip(plot, state) {
  const tip = html("div", { class: "tooltip", role: "tooltip", hidden: true });
  const hide = () => (tip.hidden = true);
  plot.canvas.addEventListener("pointermove", (pointer) => {
    const content = pointer.buttons === 0 && describeSpot(state.timeline, plot.spotAt(pointer));
    tip.hidden = !content;
    fill(tip, content);
    /** @type {(at: number, size: number, room: number) => string} */
    const beside = (at, size, room) =>
      `${Math.max(at + 16 + size < room ? at + 16 : at - 12 - size, 0)}px`;
    tip.style.left = beside(pointer.clientX, tip.offsetWidth, innerWidth);
    tip.style.top = beside(pointer.clientY, tip.offsetHeight, innerHeight);
  });
  plot.canvas.addEventListener("pointerleave", hide);
  state.watch(["view", "tab", "event"], hide);
  return tip;
}
