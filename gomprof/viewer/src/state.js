// What the reader has chosen. Every part of the page changes it here, and redraws when told.

import { NO_EVENT } from "#events";

/** @import { Timeline } from "#timeline" */
/** @typedef {{from: number, to: number}} Range */

/**
 * @typedef {object} Choices
 * @property {string} tab
 * @property {Range} view
 * @property {Range | null} range The selected time range.
 * @property {number} event The selected event.
 * @property {number | null} site The site to show in the Sites tab.
 * @property {string} colourBy "kind" or "site".
 * @property {string} nesting "fit", "none" or "all".
 * @property {Map<number, boolean>} opened Lanes opened or closed by hand.
 * @property {boolean} criticalPath
 * @property {boolean} dark
 */

const NARROWEST_VIEW = 20;

export class State {
  /** @type {{keys: (keyof Choices)[], listener: () => void}[]} */
  #watchers = [];

  /**
   * @param {Timeline} timeline
   * @param {boolean} dark
   */
  constructor(timeline, dark) {
    this.timeline = timeline;
    this.whole = { from: timeline.from, to: Math.max(timeline.to, timeline.from + 1) };
    /** @type {Readonly<Choices>} */
    this.now = {
      tab: "",
      view: this.whole,
      range: null,
      event: NO_EVENT,
      site: null,
      colourBy: "kind",
      nesting: "fit",
      opened: new Map(),
      criticalPath: false,
      dark,
    };
  }

  /** @param {Partial<Choices>} changes */
  set(changes) {
    this.now = { ...this.now, ...changes };
    for (const { keys, listener } of this.#watchers) {
      if (keys.some((key) => key in changes)) listener();
    }
  }

  /**
   * Calls `listener` now, and whenever one of `keys` is set.
   * @param {(keyof Choices)[]} keys
   * @param {() => void} listener
   */
  watch(keys, listener) {
    this.#watchers.push({ keys, listener });
    listener();
  }

  /**
   * Shows `span` nanoseconds, with `time` at `anchor` (0 to 1) across, as far as the page reaches.
   * @param {number} time
   * @param {number} anchor
   * @param {number} span
   */
  look(time, anchor, span) {
    const { from, to } = this.whole;
    const shown = Math.min(Math.max(span, NARROWEST_VIEW), to - from);
    const start = Math.max(from, Math.min(time - anchor * shown, to - shown));
    this.set({ view: { from: start, to: start + shown } });
  }

  get span() {
    return this.now.view.to - this.now.view.from;
  }

  /**
   * @param {number} factor Above 1 zooms in.
   * @param {number} anchor
   */
  zoom(factor, anchor = 0.5) {
    this.look(this.now.view.from + anchor * this.span, anchor, this.span / factor);
  }

  /** @param {number} fraction Of the view's width. */
  pan(fraction) {
    this.look(this.now.view.from + fraction * this.span, 0, this.span);
  }

  /**
   * @param {Range} range
   * @param {number} room The view's width as a multiple of the range's.
   */
  frame({ from, to }, room = 1.1) {
    this.look((from + to) / 2, 0.5, (to - from) * room);
  }

  /** @param {Range} range */
  reaches({ from, to }) {
    return from < this.whole.to && to > this.whole.from;
  }

  /**
   * Opens the timeline on a range, and selects as much of it as the page holds.
   * @param {Range} range
   */
  showRange({ from, to }) {
    const range = { from: Math.max(from, this.whole.from), to: Math.min(to, this.whole.to) };
    this.set({ tab: "timeline", range, event: NO_EVENT });
    this.frame(range);
  }

  /**
   * Selects an event, and moves the view if it would be hard to see there.
   * @param {number} event
   */
  showEvent(event) {
    const range = this.rangeOf(event);
    const { view } = this.now;
    const isPlain = range.from >= view.from && range.to <= view.to;
    if (!isPlain || range.to - range.from < this.span / 100) this.frame(range, 3);
    this.set({ event });
  }

  /** @param {number} event */
  rangeOf(event) {
    return { from: this.timeline.events.start[event], to: this.timeline.events.end[event] };
  }
}
