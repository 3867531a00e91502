// The Functions tab: a flame graph, a table, and the source of the chosen function.

import { CallTree } from "#call-tree";
import { NONE } from "#choices";
import { choiceMenu, laneMenu, searchBox } from "#controls";
import { facts, fill, html, link, remark } from "#dom";
import { FlameGraph } from "#flame";
import { contains, count, duration, interval, percent } from "#format";
import { FunctionTable } from "#function-table";
import { origin, ROOT } from "#profile";
import { sourceLines } from "#source";

/** @import { Profile, Times } from "#profile" */
/** @import { Sources } from "#source" */
/** @import { State } from "#state" */

/** @type {[string, string][]} */
const DIRECTIONS = [
  ["down", "Top-down"],
  ["up", "Bottom-up"],
];
const GRAPH_HINTS = {
  down: "Each function lies above those that it calls. Click one to zoom to it.",
  up: "Each function's own time lies above its callers. Click one to zoom to it.",
};
const ZOOMED_HINT = "Zoomed in. Click a grey bar to zoom out.";
/** With less time than this, the samples are too few to take shares of. */
const FEW_NANOSECONDS = 100e6;
const NOTABLE_SHARE = 0.05;

/**
 * Says what the figures are of.
 * @param {State} state
 * @param {Times} byNode
 */
function scope(state, { own, total }) {
  const { range, lanes, measure } = state.now;
  const { stride, untimed } = state.timeline.profile;
  // Only the samples within the timeline have a thread.
  const time = range ?? (lanes.length > 0 && state.isWindow ? state.whole : null);
  const isPart = range !== null || lanes.length > 0;
  const what = measure === "cpu" ? "of CPU time" : "that other threads idled while these ran,";
  const remarks = [
    measure === "cpu" &&
      total[ROOT] < FEW_NANOSECONDS &&
      "That is few samples, so shares are rough.",
    isPart && stride > 1 && `A selection is estimated from one sample in ${count(stride)}.`,
    isPart && untimed > 0 && `${duration(untimed)} has no time or thread, so no selection has it.`,
    !isPart &&
      measure === "cpu" &&
      untimed > NOTABLE_SHARE * total[ROOT] &&
      `The timeline lacks ${duration(untimed)} of it, from before the first OpenMP call or past the size limit.`,
    measure === "cpu" && own[ROOT] > 0 && `Not shown: ${duration(own[ROOT])} in the runtime.`,
    !range && "For a part of the run, select a range on the timeline.",
  ];
  return [
    html("b", { "data-fact": "Sampled time" }, duration(total[ROOT])),
    ` ${what} `,
    time ? `from ${interval(time.from, time.to)}. ` : "in the whole run. ",
    isPart && [link("Clear the selection", () => state.jump({ range: null, lanes: [] })), " "],
    html("span", { class: "muted" }, remarks.filter(Boolean).join(" ")),
  ];
}

/**
 * The time in which any of the matching functions is on the stack.
 * @param {Profile} profile
 * @param {Times} byNode
 * @param {boolean[]} matches
 */
function timeWithin(profile, { own }, matches) {
  const isWithin = new Uint8Array(own.length);
  let time = 0;
  for (let node = 1; node < own.length; node++) {
    isWithin[node] = isWithin[profile.parent[node]] | Number(matches[profile.function[node]]);
    time += isWithin[node] * own[node];
  }
  return time;
}

/**
 * @param {State} state
 * @param {Sources} sources
 * @param {{byNode: Times, byFunction: Times}} times
 */
function functionDetails(state, sources, { byNode, byFunction }) {
  const { profile } = state.timeline;
  const chosen =
    state.now.function === NONE ? profile.hottest(byFunction.own, 1)[0] : state.now.function;
  const { name, file, module } = profile.functions[chosen];
  const [own, total] = [byFunction.own[chosen], byFunction.total[chosen]];
  /** @param {number} time */
  const share = (time) => `${duration(time)}, ${percent(time / byNode.total[ROOT])} of all`;
  const lines = profile.byLine(byNode, chosen);
  const most = Math.max(...lines.map((it) => it.total));
  const marked = lines.map((it) => {
    const title = `${duration(it.total)} with what it calls, ${duration(it.own)} without`;
    const style = `--share:${(100 * it.total) / total}%`;
    const margin = html("span", { title, style }, percent(it.total / total));
    return { line: it.line, isChosen: it.total === most, margin };
  });
  const isRecursive = lines.reduce((sum, it) => sum + it.total, 0) > 1.001 * total;
  return [
    html("h3", {}, name),
    html("p", { class: "muted" }, html("code", {}, file ?? module)),
    facts([
      ["Self", share(own)],
      ["Total", share(total)],
    ]),
    marked.length > 0 && html("h4", {}, "Its total, by line"),
    isRecursive && remark("It calls itself, so one sample may count for several lines."),
    total > 0 && sourceLines(sources, file, marked, { before: 3, after: 3 }),
  ];
}

/**
 * @param {State} state
 * @param {Sources} sources
 */
function body(state, sources) {
  const { profile } = state.timeline;
  /** @param {number} callee */
  const choose = (callee) => {
    state.jump({ function: callee });
    // In a narrow window the panel lies below the table.
    panel.scrollIntoView({ block: "nearest" });
  };
  const [graph, table] = [new FlameGraph(state), new FunctionTable(state, choose)];
  const [hint, panel] = [
    html("span", { class: "muted" }),
    html("aside", { "aria-label": "Function" }),
  ];
  /** @type {(title: string, key: "graph" | "tree", more?: HTMLElement) => HTMLElement} */
  const heading = (title, key, more) =>
    html(
      "div",
      { class: "heading" },
      html("h2", {}, title),
      choiceMenu(
        state,
        key,
        `Direction of the ${title.toLowerCase()}`,
        DIRECTIONS,
        key === "graph" ? { focus: [] } : {},
      ),
      more,
    );
  const element = html(
    "div",
    {},
    heading("Flame graph", "graph", hint),
    graph.element,
    html(
      "div",
      { class: "split" },
      html("div", {}, heading("Table", "tree"), table.element),
      panel,
    ),
  );
  /** @param {ReturnType<typeof measured>} times */
  const show = (times) => {
    const { byNode, byFunction, trees } = times;
    const { search } = state.now;
    const isMatch = contains(search.trim().replace(/:\d+$/, ""));
    const matches = search.trim()
      ? profile.functions.map((callee) => isMatch(callee.name) || isMatch(origin(callee)))
      : null;
    const found = matches && percent(timeWithin(profile, byNode, matches) / byNode.total[ROOT]);
    const isZoomed = trees[state.now.graph].descend(state.now.focus).length > 1;
    const usual = isZoomed ? ZOOMED_HINT : GRAPH_HINTS[state.now.graph];
    fill(hint, found ? `Matches, with what they call: ${found}` : usual);
    graph.show(trees[state.now.graph], matches);
    table.show(trees[state.now.tree], byFunction, matches);
    fill(panel, functionDetails(state, sources, times));
  };
  return { element, show };
}

/** @param {State} state */
function measured({ timeline: { profile }, now }) {
  const byNode = profile.byNode(now, now.measure);
  const trees = {
    down: new CallTree(profile, byNode, "down"),
    up: new CallTree(profile, byNode, "up"),
  };
  return { byNode, byFunction: profile.byFunction(byNode), trees };
}

/**
 * @param {State} state
 * @param {Sources} sources
 */
export function functionsTab(state, sources) {
  if (state.timeline.profile.functions.length === 0) {
    const why =
      "There are no samples of the program's functions. One is taken for every 4 ms of a " +
      "thread's CPU time, so the run was too short, or slept, or was recorded without samples. Any other cause is in the notes.";
    return html("div", { class: "document" }, html("p", {}, why));
  }
  const [summary, { element, show }] = [html("p", { role: "status" }), body(state, sources)];
  const empty = remark("No sample has any of that time.");
  /** @type {ReturnType<typeof measured> | null} */
  let times = null;
  state.watch(["range", "lanes", "measure"], () => (times = null));
  const shown = /** @type {const} */ (["graph", "tree", "by", "focus", "function", "search"]);
  state.watch(["tab", "range", "lanes", "measure", ...shown], () => {
    // A drag on the timeline should not wait for a tab that is hidden.
    if (state.now.tab !== "functions") return;
    times ??= measured(state);
    fill(summary, scope(state, times.byNode));
    element.hidden = times.byNode.total[ROOT] === 0;
    empty.hidden = !element.hidden;
    if (!element.hidden) show(times);
  });
  const toolbar = html(
    "div",
    { class: "toolbar" },
    searchBox(state, "search", "Search functions", "Search by function or file"),
    choiceMenu(state, "measure", "Measure", [
      ["cpu", "CPU time"],
      ["idle", "Idle time caused"],
    ]),
    laneMenu(state),
  );
  return html("div", { class: "document wide functions" }, toolbar, summary, empty, element);
}
