// Says what is under the pointer.

import { eventFacts, foldRemark, timeByKind } from "#descriptions";
import { facts, fill, html, remark } from "#dom";
import { NO_EVENT } from "#events";
import { duration, moment } from "#format";

/** @import { Child } from "#dom" */
/** @import { Plot, Spot } from "#plot" */
/** @import { State } from "#state" */
/** @import { Timeline } from "#timeline" */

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
  const lanes = lane === undefined ? timeline.threads : [lane];
  const { table, atWork, total, summarised } = timeByKind(timeline, range, lanes);
  const callee = lane !== undefined && timeline.profile.functionAt(lane, time);
  const where = lane === undefined ? atWork : timeline.lanes[lane].label;
  const site = event !== NO_EVENT && timeline.sites[timeline.events.columns.site[event]];
  return [
    html("h3", {}, where),
    remark(`${duration(pixel)} at ${moment(time, pixel)}`),
    total > 0 ? table : html("p", {}, "Idle"),
    site && html("p", {}, `In ${site}`),
    callee && html("p", {}, `Next sampled in ${callee.shortName}`),
    foldRemark(timeline, range, lanes),
    summarised && remark("From a summary"),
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
