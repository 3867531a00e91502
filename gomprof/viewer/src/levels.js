// Coarser copies of the lanes' activity, so that a wide view need not visit every stretch.

import { Activity } from "#activity";

/** Each level's grain is the page's whole time over one of these. */
const DIVISIONS = [2 ** 16, 2 ** 14, 2 ** 12];

/**
 * Joins neighbouring stretches that together are no longer than `grain`.
 * @param {Activity} fine
 * @param {number} grain
 */
function coarsen(fine, grain) {
  const { firstStretch, firstShare, end } = fine;
  const stretches = new Float64Array(fine.lanes);
  const shares = new Float64Array(end.length);
  const isSummary = new Uint8Array(end.length);
  const activity = new Float64Array(fine.time.length);
  const time = new Float64Array(fine.time.length);
  /** By activity: its latest share. */
  const latest = new Int32Array(fine.kind.length).fill(-1);
  let [stretch, firstOfStretch, used] = [-1, 0, 0];
  for (let lane = 0; lane < fine.lanes; lane++) {
    let start = -Infinity;
    for (let at = firstStretch[lane]; at < firstStretch[lane + 1]; at++) {
      if (end[at] - start > grain) {
        start = at === firstStretch[lane] ? fine.origin : end[at - 1];
        firstOfStretch = used;
        stretch++;
        stretches[lane]++;
      }
      isSummary[stretch] |= fine.isSummary[at];
      for (let share = firstShare[at]; share < firstShare[at + 1]; share++) {
        const what = fine.activity[share];
        if (latest[what] < firstOfStretch) {
          activity[used] = what;
          latest[what] = used++;
          shares[stretch]++;
        }
        time[latest[what]] += fine.time[share];
      }
    }
  }
  const columns = {
    stretches,
    shares: shares.subarray(0, stretch + 1),
    activity: activity.subarray(0, used),
    time: time.slice(0, used),
    kind: new Float64Array(fine.kind),
    site: new Float64Array(fine.site),
  };
  return new Activity(columns, fine.origin, isSummary);
}

/**
 * @param {Activity} finest
 * @param {number} whole The page's time.
 * @returns {(pixel: number) => Activity} The coarsest level that looks the same as the finest when
 *   a pixel covers so many nanoseconds.
 */
export function levelsOf(finest, whole) {
  const levels = [{ grain: 0, activity: finest }];
  for (const division of DIVISIONS) {
    const { activity } = levels[0];
    // With fewer stretches than this, joining would gain little.
    if (activity.end.length < division * 2) continue;
    const grain = whole / division;
    levels.unshift({ grain, activity: coarsen(activity, grain) });
  }
  return (pixel) => levels.find(({ grain }) => grain <= pixel / 2)?.activity ?? finest;
}
