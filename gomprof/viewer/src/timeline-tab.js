// The Timeline tab: its controls, the plot, the table of events and the details.

import { detailsPanel, tooltip } from "#details";
import { fill, html, menu } from "#dom";
import { EventTable } from "#event-table";
import { count, duration, interval } from "#format";
import { listenForGestures } from "#gestures";
import { helpButton } from "#help";
import { legend, Palette } from "#palette";
import { Plot } from "#plot";
import { forEachOmission } from "#timeline";

/** @import { State } from "#state" */

/**
 * @param {string} label
 * @param {string} title
 * @param {boolean} checked
 * @param {(checked: boolean) => void} change
 */
function checkbox(label, title, checked, change) {
  /** @type {HTMLInputElement} */
  const box = html("input", { type: "checkbox", checked, change: () => change(box.checked) });
  return html("label", { title }, box, label);
}

/**
 * @param {State} state
 * @param {HTMLElement} lower
 */
function toolbar(state, lower) {
  /** @type {(label: string, text: string, click: () => void) => HTMLElement} */
  const button = (label, text, click) =>
    html("button", { "aria-label": label, title: label, click }, text);
  const shown = html("output", { class: "muted", "aria-label": "In view" });
  state.watch(["view"], () => fill(shown, interval(state.now.view.from, state.now.view.to)));
  const colourBy = menu(
    "Colour",
    [
      ["kind", "Colour by kind"],
      ["site", "Colour by site"],
    ],
    (value) => state.set({ colourBy: value }),
  );
  const nesting = menu(
    "Nested events",
    [
      ["fit", "Fit lanes to window"],
      ["all", "Show all nesting"],
      ["none", "Hide nesting"],
    ],
    (value) => state.set({ nesting: value, opened: new Map() }),
  );
  const hasPath = state.timeline.criticalPath.lane.length > 0;
  const pathHint = hasPath
    ? "The longest chain of work that has to run in order"
    : "No path was kept here. Either no region ran, or its graph of tasks was too large";
  const path = checkbox("Critical path", pathHint, false, (criticalPath) =>
    state.set({ criticalPath }),
  );
  path.control?.toggleAttribute("disabled", !hasPath);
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
    colourBy,
    nesting,
    path,
    checkbox("Table", "Show the events and details", true, (on) => (lower.hidden = !on)),
    helpButton(),
    shown,
  );
}

/**
 * Lists only the colours that the page uses.
 * @param {State} state
 */
function legendBar(state) {
  const { activity, events } = state.timeline;
  const bar = html("div");
  state.watch(["colourBy"], () => {
    const palette = new Palette(state.timeline, state.now.colourBy);
    const used = new Set(palette.ofActivity.filter((_, at) => activity.totals[at] > 0));
    const isByKind = state.now.colourBy === "kind";
    if (isByKind) events.columns.kind.forEach((kind) => used.add(kind));
    fill(
      bar,
      legend(
        palette.paints.filter((_, paint) => used.has(paint)),
        isByKind,
      ),
    );
  });
  return bar;
}

/**
 * Says what the page leaves out, and how to get it.
 * @param {State} state
 * @param {string} file Quoted for a shell.
 */
function summaryNote(state, file) {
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
    fill(command, `gomprof view ${file} --from ${first}ms --to ${last}ms`);
  });
  return html(
    "p",
    { class: "summary-note", role: "note" },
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
 * @param {string} file Quoted for a shell.
 */
export function timelineTab(state, file) {
  const { lanes, activity, kinds } = state.timeline;
  const isAbsent = activity.kind.every((kind) => kinds[kind].class === "absent");
  if (lanes.length === 0 || (isAbsent && state.timeline.events.length === 0)) {
    return html("div", { class: "document" }, html("p", {}, "There are no events to show."));
  }
  const plot = new Plot(state);
  listenForGestures(plot, state);
  const lower = html("div", { class: "lower" }, new EventTable(state).element, detailsPanel(state));
  return html(
    "div",
    { class: "timeline" },
    toolbar(state, lower),
    legendBar(state),
    plot.element,
    summaryNote(state, file),
    lower,
    tooltip(plot, state),
  );
}
