// Histograms of task time, on a logarithmic axis.

import { svg } from "#dom";
import { counted, seconds } from "#format";

/** @import { Bucket } from "./report.d.ts" */
/** @typedef {{low: number, high: number}} Decades Powers of ten of nanoseconds. */

/** @param {number} time In seconds. */
function decade(time) {
  return Math.log10(Math.max(time * 1e9, 1));
}

/**
 * An axis that holds all the buckets.
 * @param {Bucket[]} buckets
 * @returns {Decades}
 */
export function decadesOf(buckets) {
  const low = buckets.reduce((least, it) => Math.min(least, decade(it.from_seconds)), Infinity);
  const high = buckets.reduce((most, it) => Math.max(most, decade(it.to_seconds)), low + 1);
  return { low: Math.floor(low), high: Math.ceil(high) };
}

/**
 * @param {Bucket[]} buckets
 * @param {Decades} decades
 * @param {number} width
 * @param {number} height
 */
function bars(buckets, { low, high }, width, height) {
  const most = Math.max(...buckets.map((bucket) => bucket.count));
  /** @param {number} time */
  const x = (time) => ((decade(time) - low) / (high - low)) * width;
  return buckets.map(({ from_seconds: from, to_seconds: to, count: tasks }) => {
    const tall = Math.max((tasks / most) * height, 1.5);
    const box = {
      x: x(from),
      y: height - tall,
      width: Math.max(x(to) - x(from) - 0.5, 1),
      height: tall,
    };
    const title = `${counted(tasks, "task")} of ${seconds(from)} to ${seconds(to)}`;
    return svg("rect", { class: "column", ...box }, svg("title", {}, title));
  });
}

/**
 * One that fits in a table's row.
 * @param {Bucket[]} buckets
 * @param {Decades} decades
 */
export function smallHistogram(buckets, decades) {
  const [width, height] = [110, 18];
  const floor = svg("line", { class: "rule", x2: width, y1: height, y2: height });
  return svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" },
    floor,
    bars(buckets, decades, width, height),
  );
}

/** @param {Bucket[]} buckets */
export function histogram(buckets) {
  const [width, height] = [440, 84];
  const { low, high } = decadesOf(buckets);
  const ticks = Array.from({ length: high - low + 1 }, (_, step) => {
    const x = (step / (high - low)) * width;
    const power = low + step;
    const unit = Math.min(Math.floor(power / 3), 3);
    const label = `${10 ** (power - 3 * unit)} ${["ns", "µs", "ms", "s"][unit]}`;
    return [
      svg("line", { class: "rule", x1: x, x2: x, y2: height + 4 }),
      svg("text", { x, y: height + 17, "text-anchor": "middle" }, label),
    ];
  });
  const most = Math.max(...buckets.map((bucket) => bucket.count));
  const viewBox = `-22 -18 ${width + 44} ${height + 42}`;
  return svg(
    "svg",
    { class: "chart", viewBox, role: "img", "aria-label": "Histogram of task time" },
    ticks,
    svg("text", { y: -6 }, `tallest bar: ${counted(most, "task")}`),
    bars(buckets, { low, high }, width, height),
  );
}
