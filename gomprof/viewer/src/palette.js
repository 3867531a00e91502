// Which colour each activity and event takes.

import { html } from "#dom";
import { levelsOf } from "#levels";
import { sampledActivity } from "#sampled-activity";

/** @import { Activity } from "#activity" */
/** @import { Kind, Timeline } from "#timeline" */
/** @typedef {Pick<Kind, "label" | "meaning" | "class" | "colours">} Paint */

/**
 * Cool and warm hues of differing lightness, which stay apart for colour-blind readers.
 * @type {[light: string, dark: string][]}
 */
const RANK_COLOURS = [
  ["#1f6fb5", "#4c9be0"],
  ["#e69f00", "#e6a823"],
  ["#009e73", "#1fb58a"],
  ["#cc79a7", "#d98cb8"],
  ["#7cc4ee", "#a5d8f6"],
  ["#b8480a", "#d9631f"],
  ["#e3d534", "#ece25a"],
  ["#43318f", "#7f6fd0"],
];

/**
 * What is left over when colours stand for sites or functions.
 * @type {Paint[]}
 */
const BY_CLASS = [
  { class: "work", label: "Other work", meaning: "", colours: ["#66788a", "#8496a8"] },
  { class: "runtime", label: "Runtime", meaning: "", colours: ["#a9adb5", "#62676f"] },
  { class: "wait", label: "Waiting", meaning: "", colours: ["#d5d7dc", "#484d57"] },
  { class: "overlay", label: "Other regions", meaning: "", colours: ["#b9b3a0", "#7d7866"] },
  { class: "absent", label: "Not in a team", meaning: "", colours: ["#f3f4f6", "#1d2026"] },
];

/** @type {Paint} */
const OTHER_FUNCTIONS = {
  class: "work",
  label: "Other functions",
  meaning: "",
  colours: ["#8a6d52", "#a88a6c"],
};

/** @type {Paint} */
const UNSAMPLED = {
  class: "work",
  label: "Work with no sample",
  meaning: "The thread slept, or waited for a CPU, or its sample fell in the runtime.",
  colours: ["#8f99a6", "#747f8c"],
};

/**
 * @typedef {object} Palette
 * @property {Paint[]} paints In stacking order.
 * @property {(kind: number, site: number) => number} paintOf For an event.
 * @property {(pixel: number) => Activity} activityFor What the strips show, at some resolution.
 * @property {Uint8Array} ofActivity The paint of each activity of that.
 */

/**
 * @param {Timeline} timeline
 * @param {Paint[]} paints
 * @param {Palette["paintOf"]} paintOf
 * @returns {Palette}
 */
function ofEvents({ activity, activityFor }, paints, paintOf) {
  const ofActivity = Uint8Array.from(activity.kind, (kind, at) => paintOf(kind, activity.site[at]));
  return { paints, paintOf, activityFor, ofActivity };
}

/**
 * @param {string} label
 * @param {number} rank
 * @returns {Paint}
 */
function ranked(label, rank) {
  return { class: "work", label, meaning: "", colours: RANK_COLOURS[rank] };
}

/** @param {Kind} kind */
function classOf(kind) {
  return BY_CLASS.findIndex((paint) => paint.class === kind.class);
}

/** @param {Timeline} timeline */
function bySite(timeline) {
  const { kinds, sites, activity } = timeline;
  const work = new Float64Array(sites.length);
  activity.totals.forEach((time, at) => {
    if (kinds[activity.kind[at]].class === "work") work[activity.site[at]] += time;
  });
  const busiest = Array.from(sites.keys())
    .filter((site) => site > 0 && work[site] > 0)
    .sort((a, b) => work[b] - work[a])
    .slice(0, RANK_COLOURS.length);
  const paints = [...busiest.map((site, rank) => ranked(sites[site], rank)), ...BY_CLASS];
  const [rankOf, rest] = [sites.map((_, site) => busiest.indexOf(site)), kinds.map(classOf)];
  return ofEvents(timeline, paints, (kind, site) =>
    rest[kind] === 0 && rankOf[site] >= 0 ? rankOf[site] : busiest.length + rest[kind],
  );
}

/**
 * @param {Timeline} timeline
 * @returns {Palette}
 */
function byFunction(timeline) {
  const { kinds, profile, from, to } = timeline;
  const { own } = profile.byFunction(profile.byNode({ range: timeline, lanes: [] }, "cpu"));
  const hottest = profile.hottest(own, RANK_COLOURS.length);
  const paints = [
    ...hottest.map((callee, rank) => ranked(profile.functions[callee].shortName, rank)),
    OTHER_FUNCTIONS,
    UNSAMPLED,
    ...BY_CLASS.slice(1),
  ];
  const [work, rest] = [hottest.length + 1, kinds.map(classOf)];
  const { paintOf, ofActivity } = ofEvents(timeline, paints, (kind) => work + rest[kind]);
  const ofFunction = new Uint8Array(own.length).fill(hottest.length);
  hottest.forEach((callee, rank) => (ofFunction[callee] = rank));
  const activity = sampledActivity(timeline, paints.length, { ofActivity, ofFunction, work });
  const activityFor = levelsOf(activity, to - from);
  return { paints, paintOf, activityFor, ofActivity: Uint8Array.from(paints.keys()) };
}

/** @type {Map<string, Palette>} A page has one timeline. */
const made = new Map();

/**
 * @param {Timeline} timeline
 * @param {string} colour What the colours stand for.
 */
export function paletteOf(timeline, colour) {
  const make = { site: bySite, function: byFunction }[colour];
  const palette =
    made.get(colour) ?? make?.(timeline) ?? ofEvents(timeline, timeline.kinds, (kind) => kind);
  made.set(colour, palette);
  return palette;
}

/**
 * The style that gives an element of class `paint` its colour in either theme.
 * @param {Paint} paint
 */
export function paintStyle({ colours: [light, dark] }) {
  return `--light:${light};--dark:${dark}`;
}

/** @param {Paint} paint */
export function swatch(paint) {
  return html("span", { class: `swatch paint ${paint.class}`, style: paintStyle(paint) });
}

/** @param {Paint} paint */
export function labelled(paint) {
  return html("span", { title: paint.meaning || paint.label }, swatch(paint), paint.label);
}

/** @type {Partial<Record<Paint["class"], string>>} */
const CLASS_HEADINGS = { work: "Working", runtime: "In the runtime", wait: "Waiting" };

/**
 * @param {Paint[]} paints
 * @param {boolean} withHeadings Whether each class stands under its name.
 */
export function legend(paints, withHeadings = false) {
  const classes = [...new Set(paints.map((paint) => paint.class))];
  const groups = classes.map((name) =>
    html(
      "li",
      {},
      withHeadings && CLASS_HEADINGS[name] && html("b", {}, CLASS_HEADINGS[name]),
      paints.filter((paint) => paint.class === name).map(labelled),
    ),
  );
  return html("ul", { class: "legend", "aria-label": "Legend" }, groups);
}
