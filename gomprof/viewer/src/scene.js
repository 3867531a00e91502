// Draws the timeline's data: the chart of all threads, each lane's strip and its nested events.

import { Tally } from "#activity";
import { AXIS_HEIGHT, CHART_HEIGHT, FULL_ROW, HEADER_HEIGHT, READABLE_ROW } from "#layout";
import { forEachOmission } from "#timeline";

/** @import { LaneBox } from "#layout" */
/** @import { Palette } from "#palette" */
/** @import { Raster } from "#raster" */
/** @import { Range } from "#choices" */
/** @import { Timeline } from "#timeline" */

/**
 * @typedef {object} Scene All that one frame depends on.
 * @property {Timeline} timeline
 * @property {Palette} palette
 * @property {Raster} raster
 * @property {LaneBox[]} boxes
 * @property {Range} view
 * @property {number} offset Added to a lane's coordinates, it gives the canvas's.
 */

/**
 * @typedef {{texts: string[], left: number, right: number, middle: number, ink: string}} Caption
 * The first of its texts that fits is shown.
 */

/** Strips thinner than this cannot show shares by height, and blend their colours instead. */
const THINNEST_STACK = 8;
const NARROWEST_CAPTION = 36;
/** Events at least this wide get a pale first column, which parts them from their neighbours. */
const NARROWEST_PARTED = 4;

/**
 * Fills the raster.
 * @param {Scene} scene
 * @returns {{captions: Caption[], summarised: Uint8Array}} What is wide enough to be named, and
 *   the columns that lack detail.
 */
export function paintScene(scene) {
  const { timeline, palette, raster, boxes, view, offset } = scene;
  const activity = palette.activityFor((view.to - view.from) / raster.width);
  const [ofLane, ofAll] = [0, 1].map(() => new Tally(raster.width, palette.paints.length));
  const blended = new Float32Array(4 * raster.width);
  /** @type {Caption[]} */
  const captions = [];
  raster.clear();
  raster.ceiling = HEADER_HEIGHT;
  for (const box of boxes) {
    const isShown = box.bottom + offset > HEADER_HEIGHT && box.top + offset < raster.height;
    const isStacked = isShown && box.strip >= THINNEST_STACK;
    const { isThread } = timeline.lanes[box.lane];
    if (isStacked || isThread)
      activity.addTo(box.lane, view, palette.ofActivity, isStacked ? ofLane : ofAll);
    if (isStacked) {
      if (isThread) ofAll.add(ofLane);
      const shares = ofLane.fractions();
      raster.stack(shares, 1, box.top + offset, box.strip);
      if (box.strip >= FULL_ROW) captionStrip(scene, box, shares, captions);
      ofLane.clear();
    } else if (isShown) {
      activity.blend(box.lane, view, raster.meanColours(activity, palette.ofActivity), blended);
      raster.band(blended, box.top + offset, box.strip);
    }
    for (let row = 0; row < box.rows; row++) paintRow(scene, box, row, captions);
  }
  raster.ceiling = 0;
  raster.stack(ofAll.fractions(), timeline.threads.length, AXIS_HEIGHT, CHART_HEIGHT);

  const summarised = ofAll.summarised();
  const scale = raster.width / (view.to - view.from);
  forEachOmission(timeline, (from, to) => {
    if (to <= view.from) return;
    summarised.fill(
      1,
      Math.max((from - view.from) * scale, 0),
      Math.ceil((to - view.from) * scale),
    );
  });
  return { captions, summarised };
}

/**
 * Names the long runs of a strip's columns that are mostly of one colour.
 * @param {Scene} scene
 * @param {LaneBox} box
 * @param {Float64Array} shares By column, and then by paint.
 * @param {Caption[]} captions
 */
function captionStrip({ palette: { paints }, raster, offset }, box, shares, captions) {
  const middle = box.top + offset + box.strip / 2;
  paints.forEach(({ label, class: group }, paint) => {
    if (group === "absent") return;
    for (let left = 0, right = 0; left < raster.width; left = ++right) {
      while (right < raster.width && shares[right * paints.length + paint] > 0.6) right++;
      if (right - left < NARROWEST_CAPTION + 7 * label.length) continue;
      captions.push({ texts: [label], left, right, middle, ink: raster.inkOn(paint) });
    }
  });
}

/**
 * @param {Timeline} timeline
 * @param {number} event
 */
function textsOf({ events, kinds, sites }, event) {
  const { label, role, class: group } = kinds[events.columns.kind[event]];
  const site = sites[events.columns.site[event]];
  if (!site) return [label];
  const parts = site.split(" ");
  const shortSite =
    group === "overlay" ? parts[0] : (parts.findLast((it) => it.includes(":")) ?? site);
  return [
    `${label} · ${site}`,
    ...(role === "runs" || group === "overlay" ? [site, shortSite] : [label]),
  ];
}

/**
 * Paints a row of a lane's events. A column takes the colour of the event that covers most of it.
 * @param {Scene} scene
 * @param {LaneBox} box
 * @param {number} row
 * @param {Caption[]} captions
 */
function paintRow({ timeline, palette, raster, view, offset }, box, row, captions) {
  const { events } = timeline;
  const top = box.rowsTop + offset + row * box.rowHeight;
  if (top + box.rowHeight <= HEADER_HEIGHT || top >= raster.height) return;
  const { width } = raster;
  const { kind, site } = events.columns;
  const paints = new Uint8Array(width);
  const cover = new Float32Array(width);
  const widest = new Float32Array(width);
  const scale = width / (view.to - view.from);
  const [first, past] = events.within(box.lane, row, view.from, view.to);
  for (let event = first; event < past; event++) {
    const start = (events.start[event] - view.from) * scale;
    const left = Math.max(start, 0);
    const right = Math.min((events.end[event] - view.from) * scale, width);
    const paint = palette.paintOf(kind[event], site[event]);
    for (let x = left | 0; x < right; x++) {
      const part = Math.min(right, x + 1) - Math.max(left, x);
      cover[x] += part;
      if (part <= widest[x]) continue;
      widest[x] = part;
      paints[x] = paint;
    }
    if (right - left < NARROWEST_PARTED) continue;
    if (start >= 0) cover[left | 0] = 0.01;
    if (box.rowHeight >= READABLE_ROW && right - left >= NARROWEST_CAPTION) {
      const middle = top + box.rowHeight / 2;
      const texts = textsOf(timeline, event);
      captions.push({ texts, left, right, middle, ink: raster.inkOn(paint) });
    }
  }
  raster.row(paints, cover, top, box.rowHeight - Number(box.rowHeight > 4));
}
