// Says what is selected, or in view.

import { eventFacts, foldRemark, shareRow, timeByKind } from "#descriptions";
import { facts, fill, html, link, remark } from "#dom";
import { NO_EVENT, NO_TASK } from "#events";
import { foldedWithin } from "#folds";
import { count, duration, interval } from "#format";
import { functionLink, siteLink } from "#links";
import { ROOT } from "#profile";

/** @import { Choices, Range } from "#choices" */
/** @import { Child } from "#dom" */
/** @import { State } from "#state" */

const MOST_RELATIVES = 12;
const MOST_ROWS = 5;
/** A site's work that is scaled by less than this needs no explanation. */
const NOTABLE_SCALING = 0.05;

/**
 * @param {State} state
 * @param {Range} range
 * @param {number[]} lanes
 * @param {number} total
 */
function workBySite(state, range, lanes, total) {
  const { activity, kinds, sites, workFactors, duration, folds } = state.timeline;
  const siteOf = activity.site.map((site, at) =>
    kinds[activity.kind[at]].class === "work" ? site : 0,
  );
  const { nanoseconds } = activity.breakdown(range, siteOf, sites.length, lanes);
  // The factors are of the whole run, in which folding may have come and gone.
  const isWhole = range.from === 0 && range.to >= duration && state.now.lanes.length === 0;
  const work = nanoseconds.map((time, site) => time * (isWhole ? (workFactors[site] ?? 1) : 1));
  const busiest = Array.from(sites.keys())
    .filter((site) => site > 0 && work[site] > 0)
    .sort((a, b) => work[b] - work[a])
    .slice(0, MOST_ROWS);
  const rows = busiest.map((site) => shareRow(siteLink(state, site), work[site], total));
  const isScaled = busiest.some(
    (at) => Math.abs(work[at] - nanoseconds[at]) > NOTABLE_SCALING * total,
  );
  return (
    rows.length > 0 && [
      html("h4", {}, "Most work"),
      html("table", { class: "shares", "aria-label": "Work by site" }, rows),
      isScaled && remark("As in Sites: with folded tasks, and without the cost of recording."),
      !isWhole &&
        foldedWithin(folds, range, lanes).includes("tasks") &&
        remark(
          "A folded task counts here for the site that it ran within, and in Sites for its own.",
        ),
    ]
  );
}

/**
 * @param {State} state
 * @param {Range} range
 */
function timeByFunction(state, range) {
  const { profile } = state.timeline;
  const { node, cpu } = profile.samples;
  const own = new Float64Array(profile.functions.length);
  profile.forEachSample({ range, lanes: state.now.lanes }, (sample) => {
    if (node[sample] !== ROOT) own[profile.function[node[sample]]] += cpu[sample];
  });
  const total = own.reduce((sum, time) => sum + time, 0);
  const rows = profile
    .hottest(own, MOST_ROWS)
    .map((callee) => shareRow(functionLink(state, callee, { range }), own[callee], total));
  const table = html("table", { class: "shares", "aria-label": "Time by function" }, rows);
  return rows.length > 0 && [html("h4", {}, "Most CPU time"), table];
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
  const { timeline, now } = state;
  const [range, lanes] = [now.range ?? now.view, now.lanes.length ? now.lanes : timeline.threads];
  const { table, atWork, total, summarised } = timeByKind(timeline, range, lanes);
  /** @type {Record<string, Child>} */
  const parts = {
    kind: [html("h4", {}, "Threads' time"), table, foldRemark(timeline, range, lanes)],
    site: workBySite(state, range, lanes, total),
    function: timeByFunction(state, range),
  };
  // What the colours stand for comes first.
  const { [now.colour]: first, ...others } = parts;
  return [
    html(
      "h3",
      {},
      now.range ? "Selected range" : "In view",
      `: ${duration(range.to - range.from)}`,
    ),
    remark(`${interval(range.from, range.to)} · ${atWork}`),
    now.range && actions(state, now.range, { range: null }),
    first,
    Object.values(others),
    summarised && remark("A summary cut by either end counts in proportion."),
  ];
}

/**
 * A way through the events of one kind and site.
 * @param {State} state
 * @param {number} event
 */
function stepper(state, event) {
  const { events } = state.timeline;
  const { all, at } = events.like(event);
  /** @type {(text: string, other: number | undefined) => HTMLElement} */
  const step = (text, other) =>
    html(
      "button",
      {
        "data-step": text,
        "aria-disabled": String(other === undefined),
        click: () => state.showEvent(other ?? event),
      },
      text,
    );
  const place = html(
    "span",
    { "data-fact": "Like it" },
    `${count(at + 1)} of ${count(all.length)} like it`,
  );
  return (
    all.length > 1 &&
    html("p", { class: "stepper" }, step("Previous", all[at - 1]), place, step("Next", all[at + 1]))
  );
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
    stepper(state, event),
    facts([
      ...rows,
      ["Created", elsewhere(events.creation[task[event]])],
      [
        kinds[kind[event]].role === "creates" ? "Runs" : "Its task began",
        elsewhere(events.run[task[event]]),
      ],
      ["Parent", tasks(relatives.parent) || events.taskId(parent[event])],
      ["Children", tasks(relatives.children)],
      ["Depends on", tasks(relatives.predecessors)],
      ["Needed by", tasks(relatives.successors)],
    ]),
    remark(`${kinds[kind[event]].meaning} (${kinds[kind[event]].name})`),
    hasOmissions && remark(`Relatives under ${duration(shortestListed)} are not listed.`),
    actions(state, state.rangeOf(event), { event: NO_EVENT }),
  ];
}

/** @param {State} state */
export function detailsPanel(state) {
  const panel = html("aside", { class: "details", "aria-label": "Details" });
  const update = () => {
    const { event } = state.now;
    const step = panel.querySelector(":focus")?.getAttribute("data-step");
    fill(panel, event === NO_EVENT ? rangeDetails(state) : eventDetails(state, event));
    const successor = panel.querySelector(`[data-step="${step}"]`);
    if (successor instanceof HTMLElement) successor.focus();
  };
  state.watch(["event", "range", "lanes", "colour"], update);
  // Adding up the view takes as long as drawing it, so it waits for the view to settle.
  let timer = 0;
  state.watch(["view"], () => {
    clearTimeout(timer);
    if (state.now.event === NO_EVENT && !state.now.range) timer = window.setTimeout(update, 80);
  });
  return panel;
}
