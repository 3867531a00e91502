// The stretches in which the recorder folded events, as src/view/folds.rs writes them.

import { unpackColumns } from "#columns";

/** @import { Range } from "#choices" */
/** @import { PackedColumn } from "#columns" */
/** @typedef {{names: string[], columns: Record<"lane" | "what" | "start" | "end", PackedColumn>}} PackedFolds */
/** @typedef {Awaited<ReturnType<typeof unpackFolds>>} Folds */

const list = new Intl.ListFormat("en-GB");

/** @param {PackedFolds} packed */
export async function unpackFolds({ names, columns }) {
  return { names, ...(await unpackColumns(columns)) };
}

/**
 * What was folded within a range, as in "tasks and loop chunks", or "".
 * @param {Folds} folds
 * @param {Range} range
 * @param {number[]} lanes None stands for all.
 */
export function foldedWithin({ names, lane, what, start, end }, { from, to }, lanes = []) {
  const [found, wanted] = [new Set(), new Set(lanes)];
  for (let at = 0; at < lane.length; at++) {
    const isWanted = start[at] < to && end[at] > from && (!wanted.size || wanted.has(lane[at]));
    if (isWanted) found.add(what[at]);
  }
  return list.format(names.filter((_, at) => found.has(at)));
}
