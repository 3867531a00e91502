// What each lane was doing at every moment, as src/view/activity.rs lays it out.
//
// A lane's time is cut into stretches, and each stretch into shares: an activity (a kind and a
// site) and its time. A stretch of one share is exact. One of several is a summary, whose totals
// are exact but whose order is lost, so it is read as an even mixture.

import { firstAbove, offsets } from "#columns";

/** @import { Range } from "#state" */
/** @typedef {"stretches" | "shares" | "activity" | "time" | "kind" | "site"} ActivityColumn */

export class Activity {
  /**
   * @param {Record<ActivityColumn, Float64Array>} columns
   * @param {number} origin When every lane's first stretch starts.
   */
  constructor(columns, origin) {
    this.origin = origin;
    /** By activity. */
    this.kind = columns.kind;
    this.site = columns.site;
    /** By share. */
    this.activity = Uint32Array.from(columns.activity);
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
   * Cuts `range` into `cells` equal cells, and adds to `into[cell * groups + group]` the fraction
   * of the cell that the lane spent on each group of activities.
   * @param {number} lane
   * @param {Range} range
   * @param {{cells: number, groups: number, groupOf: ArrayLike<number>}} grid
   * @param {Float64Array} into
   * @param {Uint8Array} summarised Set for each cell that a summary reaches.
   */
  spread(lane, { from, to }, { cells, groups, groupOf }, into, summarised) {
    const { end, firstShare, activity, time } = this;
    const [first, last] = [this.firstStretch[lane], this.firstStretch[lane + 1]];
    const scale = cells / (to - from);
    let at = firstAbove(end, from, first, last);
    for (let start = at === first ? this.origin : end[at - 1]; at < last && start < to; at++) {
      const left = Math.max((start - from) * scale, 0);
      const right = Math.min((end[at] - from) * scale, cells);
      const perNanosecond = 1 / (end[at] - start);
      const firstOfStretch = firstShare[at];
      const pastStretch = firstShare[at + 1];
      for (let cell = left | 0; cell < right; cell++) {
        const weight = (Math.min(right, cell + 1) - Math.max(left, cell)) * perNanosecond;
        for (let share = firstOfStretch; share < pastStretch; share++) {
          into[cell * groups + groupOf[activity[share]]] += time[share] * weight;
        }
        if (pastStretch - firstOfStretch > 1) summarised[cell] = 1;
      }
      start = end[at];
    }
  }

  /**
   * The nanoseconds of `range` that went to each kind or site, on one lane or on all.
   * @param {Range} range
   * @param {ArrayLike<number>} groupOf
   * @param {number} groups
   * @param {number} [onlyLane]
   */
  breakdown(range, groupOf, groups, onlyLane) {
    const fractions = new Float64Array(groups);
    const summarised = new Uint8Array(1);
    for (let lane = 0; lane < this.lanes; lane++) {
      if ((onlyLane ?? lane) !== lane) continue;
      this.spread(lane, range, { cells: 1, groups, groupOf }, fractions, summarised);
    }
    const nanoseconds = fractions.map((fraction) => fraction * (range.to - range.from));
    return { nanoseconds, summarised: summarised[0] === 1 };
  }
}
