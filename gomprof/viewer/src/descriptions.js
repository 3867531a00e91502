// Describes a stretch of time and an event, for the details and the tooltip alike.

import { html, remark } from "#dom";
import { NO_TASK } from "#events";
import { foldedWithin } from "#folds";
import { count, counted, duration, moment, percent } from "#format";
import { swatch } from "#palette";

/** @import { Range } from "#choices" */
/** @import { Child } from "#dom" */
/** @import { Timeline } from "#timeline" */

/**
 * @param {Child} label
 * @param {number} nanoseconds
 * @param {number} total
 */
export function shareRow(label, nanoseconds, total) {
  return html(
    "tr",
    {},
    html("th", { scope: "row" }, label),
    html("td", {}, duration(nanoseconds)),
    html("td", {}, percent(nanoseconds / total)),
  );
}

/**
 * Where the time of some lanes went within a range.
 * @param {Timeline} timeline
 * @param {Range} range
 * @param {number[]} lanes
 */
export function timeByKind({ activity, kinds }, range, lanes) {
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
    atWork: `${(work / (range.to - range.from)).toFixed(2)} of ${counted(lanes.length, "thread")} at work`,
    total,
    summarised,
  };
}

/**
 * @param {Timeline} timeline
 * @param {Range} range
 * @param {number[]} lanes
 */
export function foldRemark({ folds }, range, lanes) {
  const folded = foldedWithin(folds, range, lanes);
  return folded && remark(`Folded here: ${folded}.`);
}

/**
 * @param {Timeline} timeline
 * @param {number} event
 * @param {(site: number) => Child} showSite
 */
export function eventFacts({ events, kinds, notes, lanes }, event, showSite) {
  const { kind, site, note, elapsed, exclusive, folded, task, peer, bytes } = events.columns;
  const lane = lanes[events.lane[event]];
  const title = `In exports: ${events.fullId(task[event])}`;
  return {
    heading: html("h3", {}, swatch(kinds[kind[event]]), kinds[kind[event]].label),
    rows: /** @type {[string, Child][]} */ ([
      ["Site", showSite(site[event])],
      ["Reason", notes[note[event]]],
      ["Thread", lane.label],
      ["Group", lanes.some(({ group }) => group !== lanes[0].group) && lane.group],
      ["Start", moment(events.start[event], elapsed[event] / 100)],
      ["Elapsed", duration(elapsed[event])],
      ["Exclusive", duration(exclusive[event])],
      ["Folded in", folded[event] > 0 && `${counted(folded[event], "task")} with no event`],
      ["Peer", peer[event] > 0 && `rank ${peer[event] - 1}`],
      ["Bytes", bytes[event] > 0 && count(bytes[event])],
      ["Task", task[event] !== NO_TASK && html("span", { title }, events.taskId(task[event]))],
    ]),
  };
}
