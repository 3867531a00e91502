// What the reader can choose, and how the address spells each choice. An address is typed, cut and
// sent between pages, so whatever this page cannot show is read as the default.

import { NO_EVENT } from "#events";
import { ranges } from "#format";

/** @import { Timeline } from "#timeline" */
/** @typedef {{from: number, to: number}} Range */
/** @typedef {"down" | "up"} Direction Top-down or bottom-up. */

/**
 * @typedef {object} Choices
 * @property {string} tab
 * @property {Range} view
 * @property {Range | null} range The selected time range.
 * @property {number[]} lanes The selected lanes, in order. None stands for all.
 * @property {number} event The selected event.
 * @property {string} filter The text that the table's events must match.
 * @property {string} type The name of the one kind of event that the table lists, or "".
 * @property {string} sort The title of the table's column, after a "-" if it descends.
 * @property {number} site The site to show in the Sites tab, or `NONE`.
 * @property {string} colour "kind", "site" or "function".
 * @property {"fit" | "none" | "all"} nesting
 * @property {number[]} opened Lanes opened by hand.
 * @property {number[]} closed
 * @property {boolean} path Whether the critical path is lit.
 * @property {boolean} table Whether the table of events is shown.
 * @property {number} function The selected function, or `NONE`.
 * @property {"cpu" | "idle"} measure
 * @property {Direction} graph
 * @property {Direction} tree
 * @property {"" | "own" | "total"} by What the table of functions is sorted by, if not as usual.
 * @property {number[]} focus The functions from the flame graph's root to the frame that fills it.
 * @property {string} search
 */

/**
 * @template T
 * @typedef {{read: (text: string) => T, write: (value: T) => string}} Spelling The default is "".
 */

export const NONE = -1;

/**
 * @template {string} T
 * @param {T[]} options The first is the default.
 * @returns {Spelling<T>}
 */
function oneOf(...options) {
  return {
    read: (text) => options.find((option) => option === text) ?? options[0],
    write: (value) => (value === options[0] ? "" : value),
  };
}

/**
 * @param {boolean} usual
 * @returns {Spelling<boolean>}
 */
function flag(usual) {
  const other = usual ? "off" : "on";
  return {
    read: (text) => (text === other) !== usual,
    write: (value) => (value === usual ? "" : other),
  };
}

/**
 * @param {number} length
 * @returns {Spelling<number>}
 */
function index(length, none = NONE) {
  return {
    read: (text) => (/^\d+$/.test(text) && Number(text) < length ? Number(text) : none),
    write: (value) => (value === none ? "" : String(value)),
  };
}

/**
 * @param {number} length
 * @returns {Spelling<number[]>}
 */
function subset(length) {
  /** @param {string} text */
  const read = (text) => {
    const runs = Array.from(text.matchAll(/(\d+)(?:-(\d+))?/g), ([, first, last = first]) => [
      Number(first),
      Number(last),
    ]);
    const all = Array.from({ length }, (_, at) => at);
    return all.filter((at) => runs.some(([first, last]) => first <= at && at <= last));
  };
  return { read, write: (value) => ranges(value).join(".") };
}

/**
 * @template {Range | null} T
 * @param {Range} whole
 * @param {T} usual
 * @returns {Spelling<Range | T>}
 */
function stretch(whole, usual) {
  /** @param {Range | null} range */
  const spell = (range) => (range ? `${+range.from.toFixed(1)}-${+range.to.toFixed(1)}ns` : "");
  /** @param {string} text */
  const read = (text) => {
    const [first, last] = text.split("-").map(parseFloat);
    const [from, to] = [Math.max(first, whole.from), Math.min(last, whole.to)];
    return from < to ? { from, to } : usual;
  };
  return { read, write: (value) => (spell(value) === spell(usual) ? "" : spell(value)) };
}

/**
 * @param {Timeline} timeline
 * @param {Range} whole
 * @returns {{[Key in keyof Choices]: Spelling<Choices[Key]>}}
 */
export function spellings({ events, kinds, lanes, sites, profile }, whole) {
  /** @type {Spelling<string>} */
  const text = { read: String, write: String };
  const functions = index(profile.functions.length);
  const colours = ["kind", "site", ...(profile.hasTimes ? ["function"] : [])];
  return {
    tab: text,
    view: stretch(whole, whole),
    range: stretch(whole, null),
    lanes: subset(lanes.length),
    event: index(events.length, NO_EVENT),
    filter: text,
    type: oneOf("", ...kinds.map(({ name }) => name)),
    sort: text,
    site: index(sites.length),
    colour: oneOf(...colours),
    nesting: oneOf("fit", "none", "all"),
    opened: subset(lanes.length),
    closed: subset(lanes.length),
    path: flag(false),
    table: flag(true),
    function: functions,
    measure: oneOf("cpu", "idle"),
    graph: oneOf("down", "up"),
    tree: oneOf("up", "down"),
    by: oneOf("", "own", "total"),
    focus: {
      read: (path) => (path ? path.split(".").map(functions.read) : []),
      write: (path) => path.join("."),
    },
    search: text,
  };
}
