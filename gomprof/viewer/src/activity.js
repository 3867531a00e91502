// What each lane was doing at every moment, as src/view/activity.rs lays it out.
//
// A lane's time is cut into stretches, and each stretch into shares: an activity (a kind and a
// site) and its time. A stretch of one share is exact. One of several is a summary, whose totals
// are exact but whose order is lost, so it is read as an even mixture.

import { firstAbove, offsets } from "#columns";

/** @import { Range } from "#choices" */
/** @typedef {"stretches" | "shares" | "activity" | "time" | "kind" | "site"} ActivityColumn */

/**
 * Time by cell and by group of activities, at any resolution. It holds each cell's difference from
 * the one before, so that a stretch costs the same to add however many cells it spans.
 */
export class Tally {
  /**
   * @param {number} cells
   * @param {number} groups
   */
  constructor(cells, groups) {
    this.cells = cells;
    this.groups = groups;
    this.steps = new Float64Array((cells + 2) * groups);
    this.summarySteps = new Int32Array(cells + 1);
  }

  /** The fraction of each cell that went to each group, summed over lanes. Call it once. */
  fractions() {
    const { steps, groups } = this;
    for (let at = groups; at < steps.length; at++) steps[at] += steps[at - groups];
    return steps.subarray(0, this.cells * groups);
  }

  /** @param {Tally} other */
  add({ steps, summarySteps }) {
    for (let at = 0; at < steps.length; at++) this.steps[at] += steps[at];
    for (let at = 0; at < summarySteps.length; at++) this.summarySteps[at] += summarySteps[at];
  }

  clear() {
    this.steps.fill(0);
    this.summarySteps.fill(0);
  }

  /** 1 for each cell that a summary reaches. */
  summarised() {
    let open = 0;
    return Uint8Array.from(this.summarySteps, (step) => Number((open += step) > 0));
  }
}

export class Activity {
  /**
   * @param {Record<ActivityColumn, Float64Array>} columns
   * @param {number} origin When every lane's first stretch starts.
   * @param {Uint8Array} [isSummary] By stretch: whether the page lacks its order.
   */
  constructor(columns, origin, isSummary) {
    this.isSummary =
      isSummary ?? new Uint8Array(columns.shares.map((shares) => Number(shares > 1)));
    this.origin = origin;
    /** By activity. */
    this.kind = new Uint32Array(columns.kind);
    this.site = new Uint32Array(columns.site);
    /** By share. */
    this.activity = new Uint32Array(columns.activity);
    this.time = columns.time;
    this.firstStretch = offsets(columns.stretches);
    this.firstShare = offsets(columns.shares);
    this.end = new Float64Array(columns.shares.length);
    this.lanes = columns.stretches.length;
    /** Each activity's time on all lanes. */
    this.totals = new Float64Array(this.kind.length);
    for (let lane = 0; lane < this.lanes; lane++) {
      let now = origin;
      for (let at = this.firstStretch[lane]; at < this.firstStretch[lane + 1]; at++) {
        for (let share = this.firstShare[at]; share < this.firstShare[at + 1]; share++) {
          now += this.time[share];
          this.totals[this.activity[share]] += this.time[share];
        }
        this.end[at] = now;
      }
    }
  }

  /**
   * The lane's stretches that reach into `range`: the first, the one past the last, and when the
   * first starts.
   * @param {number} lane
   * @param {Range} range
   */
  #within(lane, { from, to }) {
    const [low, high] = [this.firstStretch[lane], this.firstStretch[lane + 1]];
    const first = firstAbove(this.end, from, low, high);
    const past = Math.min(firstAbove(this.end, to, first, high) + 1, high);
    return [first, past, first === low ? this.origin : this.end[first - 1]];
  }

  /**
   * Adds a lane's time within `range` to `tally`, whose cells divide that range evenly.
   * @param {number} lane
   * @param {Range} range
   * @param {ArrayLike<number>} groupOf By activity.
   * @param {Tally} tally
   */
  addTo(lane, range, groupOf, { cells, groups, steps, summarySteps }) {
    const { end, firstShare, activity, time, isSummary } = this;
    const { from, to } = range;
    const scale = cells / (to - from);
    const [first, past, firstStart] = this.#within(lane, range);
    for (let at = first, start = firstStart; at < past; start = end[at++]) {
      const left = Math.max((start - from) * scale, 0);
      const right = Math.min((end[at] - from) * scale, cells);
      if (right <= left) continue;
      const leftCell = left | 0;
      const rightCell = right | 0;
      const perNanosecond = 1 / (end[at] - start);
      const pastShare = firstShare[at + 1];
      if (leftCell === rightCell) {
        const weight = (right - left) * perNanosecond;
        for (let share = firstShare[at]; share < pastShare; share++) {
          const step = leftCell * groups + groupOf[activity[share]];
          steps[step] += time[share] * weight;
          steps[step + groups] -= time[share] * weight;
        }
      } else {
        for (let share = firstShare[at]; share < pastShare; share++) {
          const group = groupOf[activity[share]];
          const part = time[share] * perNanosecond;
          steps[leftCell * groups + group] += part * (leftCell + 1 - left);
          steps[(leftCell + 1) * groups + group] += part * (left - leftCell);
          steps[rightCell * groups + group] -= part * (rightCell + 1 - right);
          steps[(rightCell + 1) * groups + group] -= part * (right - rightCell);
        }
      }
      if (isSummary[at]) {
        summarySteps[leftCell]++;
        summarySteps[Math.ceil(right)]--;
      }
    }
  }

  /**
   * Gives each of the equal cells of `range` the mean of the colours of what the lane did in it.
   * @param {number} lane
   * @param {Range} range
   * @param {Float32Array} colours From `meanColours`.
   * @param {Float32Array} into By cell: red, green, blue, and how much of it is covered.
   */
  blend(lane, range, colours, into) {
    const { end } = this;
    const { from, to } = range;
    const cells = into.length / 4;
    const scale = cells / (to - from);
    const [first, past, firstStart] = this.#within(lane, range);
    into.fill(0);
    for (let at = first, start = firstStart; at < past; start = end[at++]) {
      const left = Math.max((start - from) * scale, 0);
      const right = Math.min((end[at] - from) * scale, cells);
      for (let cell = left | 0; cell < right; cell++) {
        const part = (right < cell + 1 ? right : cell + 1) - (left > cell ? left : cell);
        into[4 * cell] += part * colours[3 * at];
        into[4 * cell + 1] += part * colours[3 * at + 1];
        into[4 * cell + 2] += part * colours[3 * at + 2];
        into[4 * cell + 3] += part;
      }
    }
  }

  /**
   * Each stretch's mean colour, for `blend`.
   * @param {number[][]} colours Red, green and blue, by activity.
   */
  meanColours(colours) {
    const { end, firstShare, activity, time } = this;
    const means = new Float32Array(3 * end.length);
    for (let at = 0; at < end.length; at++) {
      let length = 0;
      for (let share = firstShare[at]; share < firstShare[at + 1]; share++) {
        const colour = colours[activity[share]];
        for (let hue = 0; hue < 3; hue++) means[3 * at + hue] += time[share] * colour[hue];
        length += time[share];
      }
      for (let hue = 0; hue < 3; hue++) means[3 * at + hue] /= length;
    }
    return means;
  }

  /**
   * The nanoseconds of `range` that went to each kind or site, over some lanes.
   * @param {Range} range
   * @param {ArrayLike<number>} groupOf
   * @param {number} groups
   * @param {number[]} lanes
   */
  breakdown(range, groupOf, groups, lanes) {
    const tally = new Tally(1, groups);
    for (const lane of lanes) this.addTo(lane, range, groupOf, tally);
    const nanoseconds = tally.fractions().map((fraction) => fraction * (range.to - range.from));
    return { nanoseconds, summarised: tally.summarised()[0] === 1 };
  }
}
