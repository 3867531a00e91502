// The Timeline tab: its controls, the plot, the table of events and the details.

import { checkbox, choiceMenu } from "#controls";
import { detailsPanel } from "#details";
import { fill, html } from "#dom";
import { EventTable } from "#event-table";
import { foldedWithin } from "#folds";
import { count, duration, interval } from "#format";
import { listenForGestures } from "#gestures";
import { helpButton } from "#help";
import { legend, paletteOf } from "#palette";
import { Plot } from "#plot";
import { forEachOmission } from "#timeline";
import { tooltip } from "#tooltip";

/** @import { State } from "#state" */
/** @import { Recorded } from "#timeline" */

/** @param {State} state */
function toolbar(state) {
  /** @type {(label: string, text: string, click: () => void) => HTMLElement} */
  const button = (label, text, click) =>
    html("button", { "aria-label": label, title: label, click }, text);
  const shown = html("output", { class: "muted", "aria-label": "In view" });
  state.watch(["view"], () => fill(shown, interval(state.now.view.from, state.now.view.to)));
  const colours = ["kind", "site", ...(state.timeline.profile.hasTimes ? ["function"] : [])];
  /** @type {[string, string][]} */
  const nestings = [
    ["fit", "Fit lanes to window"],
    ["all", "Show all nesting"],
    ["none", "Hide nesting"],
  ];
  const hasPath = state.timeline.criticalPath.lane.length > 0;
  const pathHint = hasPath
    ? "The longest chain of work that has to run in order"
    : "None of it lies in this page's time, or the graph of tasks was too large to keep";
  return html(
    "div",
    { class: "toolbar" },
    html(
      "span",
      { class: "joined" },
      button("Zoom out", "−", () => state.zoom(0.5)),
      button("Zoom in", "+", () => state.zoom(2)),
      button("Show all", "All", () => state.frame(state.whole)),
    ),
    choiceMenu(
      state,
      "colour",
      "Colour",
      colours.map((it) => [it, `Colour by ${it}`]),
    ),
    choiceMenu(state, "nesting", "Nested events", nestings, { opened: [], closed: [] }),
    checkbox(state, "path", "Critical path", pathHint, !hasPath),
    checkbox(state, "table", "Table", "Show the events and details"),
    helpButton(),
    shown,
  );
}

/**
 * Lists only the colours that the page uses.
 * @param {State} state
 */
function legendBar(state) {
  const bar = html("div");
  state.watch(["colour"], () => {
    const { paints, ofActivity, activityFor } = paletteOf(state.timeline, state.now.colour);
    const used = new Set(ofActivity.filter((_, at) => activityFor(0).totals[at] > 0));
    const isByKind = state.now.colour === "kind";
    if (isByKind) state.timeline.events.columns.kind.forEach((kind) => used.add(kind));
    const listed = paints.filter((_, paint) => used.has(paint));
    fill(bar, legend(listed, isByKind));
  });
  return bar;
}

/** @param {State} state */
function foldNote({ timeline }) {
  const folded = foldedWithin(timeline.folds, timeline);
  return (
    folded &&
    html(
      "p",
      { class: "lanes-note fold-note", role: "note" },
      html("span", { class: "swatch folded" }),
      html("b", {}, "Folded. "),
      `Where marked, ${folded} came too fast to record, so most are not drawn. For all, record with `,
      html("code", {}, "GOMP_RS_TRACE_DETAIL=full"),
    )
  );
}

/**
 * Says what the page leaves out, and how to get it.
 * @param {State} state
 * @param {Recorded} recorded
 */
function summaryNote(state, { input, sources }) {
  const { timeline } = state;
  let omitted = 0;
  forEachOmission(timeline, (_from, _to, events) => (omitted += events));
  if (omitted === 0 && !timeline.activity.isSummary.includes(1)) return null;
  const command = html("code");
  state.watch(["view"], () => {
    const { from, to } = state.now.view;
    const digits = Math.min(Math.max(Math.ceil(Math.log10(1e8 / (to - from))), 0), 6);
    const step = 10 ** (6 - digits);
    const [first, last] = [Math.floor(from / step), Math.ceil(to / step)].map((steps) =>
      ((steps * step) / 1e6).toFixed(digits),
    );
    const flag = sources ? "" : " --no-source";
    fill(command, `gomprof view ${input} --from ${first}ms --to ${last}ms${flag}`);
  });
  return html(
    "p",
    { class: "lanes-note summary-note", role: "note" },
    html("span", { class: "swatch summarised" }),
    html("b", {}, "Summary. "),
    "Where marked, totals are exact but ",
    omitted > 0
      ? `${count(omitted)} events under ${duration(timeline.shortestListed)} are not listed. `
      : "the finest order is lost. ",
    "For full detail, zoom in and run ",
    command,
  );
}

/**
 * @param {State} state
 * @param {Recorded} recorded
 */
export function timelineTab(state, recorded) {
  const { lanes, activity, kinds } = state.timeline;
  const isAbsent = activity.kind.every((kind) => kinds[kind].class === "absent");
  if (lanes.length === 0 || (isAbsent && state.timeline.events.length === 0)) {
    return html("div", { class: "document" }, html("p", {}, "There are no events to show."));
  }
  const plot = new Plot(state);
  listenForGestures(plot, state);
  const lower = html("div", { class: "lower" }, new EventTable(state).element, detailsPanel(state));
  state.watch(["table"], () => (lower.hidden = !state.now.table));
  return html(
    "div",
    { class: "timeline" },
    toolbar(state),
    legendBar(state),
    plot.element,
    foldNote(state),
    summaryNote(state, recorded),
    lower,
    tooltip(plot, state),
  );
}
