// The data behind the timeline, as src/view/timeline.rs writes it. Times are nanoseconds since the
// start of the trace.

import { Activity } from "#activity";
import { unpackColumns } from "#columns";
import { Events } from "#events";
import { unpackFolds } from "#folds";
import { levelsOf } from "#levels";
import { Profile } from "#profile";

/** @import { ActivityColumn } from "#activity" */
/** @import { PackedColumn } from "#columns" */
/** @import { EventColumn } from "#events" */
/** @import { PackedFolds } from "#folds" */
/** @import { PackedProfile } from "#profile" */
/** @import { Sources } from "#source" */

/**
 * @typedef {object} Kind
 * @property {string} name As exports spell it; "" for what is no event.
 * @property {string} label
 * @property {string} meaning
 * @property {"work" | "runtime" | "wait" | "overlay" | "absent"} class
 * @property {"runs" | "creates" | null} role What an event of this kind does with its task.
 * @property {[light: string, dark: string]} colours
 */

/**
 * @typedef {object} PackedTimeline
 * @property {number} from
 * @property {number} to
 * @property {number} duration Of the whole trace, of which the page may hold only a window.
 * @property {Kind[]} kinds In stacking order: work, then the runtime, then waits.
 * @property {{label: string, group: string, isThread: boolean}[]} lanes A group's lanes are adjacent.
 * @property {string[]} notes The first is "".
 * @property {number} shortestListed Events that took less are omitted.
 * @property {Record<ActivityColumn, PackedColumn>} activity
 * @property {Record<EventColumn, PackedColumn>} events
 * @property {Record<"lane" | "start" | "elapsed", PackedColumn>} criticalPath
 * @property {PackedFolds} folds
 * @property {number[]} workFactors By site, if known: the report's work over the lanes'.
 */

/**
 * @typedef {object} Recorded What the pages of a run and of a job have in common.
 * @property {string} input What `gomprof view` was given, as words of a shell command.
 * @property {PackedTimeline} timeline
 * @property {PackedProfile} profile
 * @property {Sources} sources
 */

/** @typedef {Awaited<ReturnType<typeof unpackTimeline>>} Timeline */

/**
 * @param {Recorded} recorded
 * @param {string[]} sites Their names, by id. The first is "", for no site.
 */
export async function unpackTimeline(recorded, sites) {
  const packed = recorded.timeline;
  const [activity, events, criticalPath, folds, profile] = await Promise.all([
    unpackColumns(packed.activity),
    unpackColumns(packed.events),
    unpackColumns(packed.criticalPath),
    unpackFolds(packed.folds),
    Profile.unpack(recorded.profile),
  ]);
  const finest = new Activity(activity, packed.from);
  return {
    ...packed,
    sites,
    threads: packed.lanes.flatMap(({ isThread }, lane) => (isThread ? [lane] : [])),
    activity: finest,
    activityFor: levelsOf(finest, packed.to - packed.from),
    events: new Events(events, packed.kinds),
    criticalPath,
    folds,
    profile,
  };
}

/**
 * Calls `visit` for each part of the page's time in which events were omitted.
 * @param {Timeline} timeline
 * @param {(from: number, to: number, events: number) => void} visit
 */
export function forEachOmission({ from, to, events }, visit) {
  const { omitted } = events.columns;
  const width = (to - from) / omitted.length;
  omitted.forEach((count, bin) => {
    if (count > 0) visit(from + bin * width, from + (bin + 1) * width, count);
  });
}
