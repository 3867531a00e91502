// Where each lane lies in the timeline. A lane is a strip of activity over rows of nested events.

/** @import { Choices } from "#choices" */
/** @import { Timeline } from "#timeline" */

/**
 * @typedef {object} LaneBox In pixels from the top of the first lane.
 * @property {number} lane
 * @property {string} heading The name of the group that starts above this lane, if one does.
 * @property {number} top
 * @property {number} strip The height of the strip.
 * @property {number} rowsTop
 * @property {number} rows How many levels of nesting are shown.
 * @property {number} rowHeight
 * @property {number} bottom
 */

export const AXIS_HEIGHT = 22;
export const CHART_HEIGHT = 56;
export const HEADER_HEIGHT = AXIS_HEIGHT + CHART_HEIGHT + 14;
export const HEADING_HEIGHT = 20;
export const FULL_ROW = 16;
/** Thinner rows have no room for text. */
export const READABLE_ROW = 12;
const THINNEST_ROW = 3;
const THINNEST_STRIP = 2;
const FULL_STRIP = 26;
const GAP = 10;

/**
 * The sizes that show all lanes in `height`, with as much nesting as there is room for.
 * @param {number[]} rows Each lane's levels of nesting.
 * @param {number} height
 */
function fit(rows, height) {
  const perLane = Math.floor(height / Math.max(rows.length, 1));
  const tall = perLane >= 4 * FULL_STRIP ? FULL_STRIP + 12 : FULL_STRIP;
  const spare = height - rows.length * (tall + GAP + 2);
  if (spare < rows.length * 3 * THINNEST_ROW) {
    const gap = perLane >= 16 ? 3 : Number(perLane >= 5);
    const strip = Math.max(THINNEST_STRIP, Math.min(perLane - gap, FULL_STRIP));
    return { strip, gap, rowHeight: 0, mostRows: 0 };
  }
  const allRows = rows.reduce((sum, count) => sum + count, 0);
  const fitting = Math.min(Math.floor(spare / allRows), FULL_ROW);
  const rowHeight = Math.max(fitting, THINNEST_ROW);
  const mostRows = fitting < THINNEST_ROW ? Math.floor(spare / rows.length / rowHeight) : Infinity;
  return { strip: tall, gap: GAP, rowHeight, mostRows };
}

/**
 * @param {Timeline} timeline
 * @param {Choices} choices
 * @param {number} height The room that there is without scrolling.
 * @returns {LaneBox[]}
 */
export function layOut({ lanes, events }, { nesting, opened, closed }, height) {
  const groups = new Set(lanes.map(({ group }) => group)).size;
  const open = { strip: FULL_STRIP, gap: GAP, rowHeight: FULL_ROW, mostRows: Infinity };
  const shut = { strip: FULL_STRIP - 6, gap: 3, rowHeight: 0, mostRows: 0 };
  const fitted = fit(events.rows, height - (groups > 1 ? groups * HEADING_HEIGHT : 0));
  const usual = { all: open, none: shut, fit: fitted }[nesting];
  let bottom = 0;
  return lanes.map(({ group }, lane) => {
    const sizes = opened.includes(lane) ? open : closed.includes(lane) ? shut : usual;
    const { strip, rowHeight } = sizes;
    const heading = groups > 1 && group !== lanes[lane - 1]?.group ? group : "";
    const top = bottom + (heading ? HEADING_HEIGHT : 0);
    const rows = Math.min(events.rows[lane], sizes.mostRows);
    const rowsTop = top + strip + (rows > 0 ? 2 : 0);
    bottom = rowsTop + rows * rowHeight + sizes.gap;
    return { lane, heading, top, strip, rowsTop, rows, rowHeight, bottom };
  });
}

/**
 * The row that holds an event, or the lane's strip if that row is not shown.
 * @param {LaneBox} box
 * @param {number} row
 */
export function rowExtent(box, row) {
  return row < box.rows
    ? { top: box.rowsTop + row * box.rowHeight, height: box.rowHeight }
    : { top: box.top, height: box.strip };
}
