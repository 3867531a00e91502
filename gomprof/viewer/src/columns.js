// Unpacks the columns of numbers that src/view/columns.rs packs.

/** @typedef {{length: number, packed: string}} PackedColumn */

/** @param {PackedColumn} column */
async function unpack({ length, packed }) {
  const text = atob(packed);
  const deflated = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) deflated[at] = text.charCodeAt(at);
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());

  const values = new Float64Array(length);
  for (let index = 0, at = 0; index < length; index++) {
    // Shifts would stop at 32 bits.
    let value = 0;
    let weight = 1;
    for (; bytes[at] >= 128; weight *= 128) value += (bytes[at++] - 128) * weight;
    values[index] = value + bytes[at++] * weight;
  }
  return values;
}

/**
 * @template {string} Name
 * @param {Record<Name, PackedColumn>} columns
 * @returns {Promise<Record<Name, Float64Array>>}
 */
export async function unpackColumns(columns) {
  const entries = Object.entries(columns).map(async ([name, column]) => [
    name,
    await unpack(column),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

/**
 * The first index in `from..to` whose value exceeds `value`, in a rising column; else `to`.
 * @param {Float64Array} column
 * @param {number} value
 * @param {number} from
 * @param {number} to
 */
export function firstAbove(column, value, from, to) {
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (column[middle] > value) to = middle;
    else from = middle + 1;
  }
  return from;
}

/**
 * Where each of a series of runs starts, given their lengths, and then where the last ends.
 * @param {ArrayLike<number>} lengths
 */
export function offsets(lengths) {
  const starts = new Uint32Array(lengths.length + 1);
  for (let at = 0; at < lengths.length; at++) starts[at + 1] = starts[at] + lengths[at];
  return starts;
}
