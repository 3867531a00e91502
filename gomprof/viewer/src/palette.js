// Which colour each activity and event takes.

import { html } from "#dom";

/** @import { Kind, Timeline } from "#timeline" */
/** @typedef {Pick<Kind, "label" | "meaning" | "class" | "colours">} Paint */

/**
 * Cool and warm hues of differing lightness, which stay apart for colour-blind readers.
 * @type {[light: string, dark: string][]}
 */
const SITE_COLOURS = [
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
 * What is left over when colours stand for sites.
 * @type {Paint[]}
 */
const BY_CLASS = [
  { class: "work", label: "Other work", meaning: "", colours: ["#66788a", "#8496a8"] },
  { class: "runtime", label: "Runtime", meaning: "", colours: ["#a9adb5", "#62676f"] },
  { class: "wait", label: "Waiting", meaning: "", colours: ["#d5d7dc", "#484d57"] },
  { class: "overlay", label: "Other regions", meaning: "", colours: ["#b9b3a0", "#7d7866"] },
  { class: "absent", label: "Not in a team", meaning: "", colours: ["#f3f4f6", "#1d2026"] },
];

export class Palette {
  /**
   * @param {Timeline} timeline
   * @param {string} colourBy
   */
  constructor({ kinds, sites, activity }, colourBy) {
    /** @type {Paint[]} In stacking order. */
    this.paints = kinds;
    /** @type {(kind: number, site: number) => number} */
    this.paintOf = (kind) => kind;
    if (colourBy === "site") {
      const work = new Float64Array(sites.length);
      activity.totals.forEach((time, at) => {
        if (kinds[activity.kind[at]].class === "work") work[activity.site[at]] += time;
      });
      const busiest = Array.from(sites.keys())
        .filter((site) => site > 0 && work[site] > 0)
        .sort((a, b) => work[b] - work[a])
        .slice(0, SITE_COLOURS.length);
      /** @type {Paint[]} */
      const ofSites = busiest.map((site, rank) => {
        return { class: "work", label: sites[site], meaning: "", colours: SITE_COLOURS[rank] };
      });
      this.paints = [...ofSites, ...BY_CLASS];
      const rankOf = Int8Array.from(sites, (_, site) => busiest.indexOf(site));
      const rest = kinds.map((kind) => BY_CLASS.findIndex((paint) => paint.class === kind.class));
      this.paintOf = (kind, site) =>
        rest[kind] === 0 && rankOf[site] >= 0 ? rankOf[site] : busiest.length + rest[kind];
    }
    this.ofActivity = Uint8Array.from(activity.kind, (kind, at) =>
      this.paintOf(kind, activity.site[at]),
    );
  }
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
