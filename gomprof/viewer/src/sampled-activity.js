// The lanes' activity, with their work divided among the functions that the samples saw.

import { Activity } from "#activity";
import { ROOT } from "#profile";

/** @import { Timeline } from "#timeline" */

/**
 * Each activity of the result is a paint.
 * @param {Timeline} timeline
 * @param {number} paints How many there are.
 * @param {{ofActivity: Uint8Array, ofFunction: Uint8Array, work: number}} paintsOf Those of the
 *   timeline's own activities, of the functions, and of work that no sample stands for.
 */
export function sampledActivity({ activity: fine, profile }, paints, paintsOf) {
  const { ofActivity, ofFunction, work } = paintsOf;
  /** @type {Record<"shares" | "activity" | "time" | "isSummary", number[]>} */
  const made = { shares: [], activity: [], time: [], isSummary: [] };
  const stretches = new Float64Array(fine.lanes);
  const { time: sampled, node } = profile.samples;
  for (let lane = 0; lane < fine.lanes; lane++) {
    let [now, sample] = [fine.origin, profile.firstSample[lane]];
    const [before, pastSample] = [made.shares.length, profile.firstSample[lane + 1]];
    for (let at = fine.firstStretch[lane]; at < fine.firstStretch[lane + 1]; at++) {
      const length = fine.end[at] - now;
      while (now < fine.end[at]) {
        while (sample < pastSample && sampled[sample] <= now) sample++;
        const start = sample < pastSample ? profile.startOf(sample) : Infinity;
        const isSampled = start <= now;
        const end = Math.min(isSampled ? sampled[sample] : start, fine.end[at]);
        const isOwn = isSampled && node[sample] !== ROOT;
        const seen = isOwn ? ofFunction[profile.function[node[sample]]] : work;
        for (let share = fine.firstShare[at]; share < fine.firstShare[at + 1]; share++) {
          const paint = ofActivity[fine.activity[share]];
          made.activity.push(paint === work ? seen : paint);
          made.time.push((fine.time[share] * (end - now)) / length);
        }
        made.shares.push(fine.firstShare[at + 1] - fine.firstShare[at]);
        made.isSummary.push(fine.isSummary[at]);
        now = end;
      }
    }
    stretches[lane] = made.shares.length - before;
  }
  const columns = {
    stretches,
    shares: new Float64Array(made.shares),
    activity: new Float64Array(made.activity),
    time: new Float64Array(made.time),
    kind: new Float64Array(paints),
    site: new Float64Array(paints),
  };
  return new Activity(columns, fine.origin, new Uint8Array(made.isSummary));
}
