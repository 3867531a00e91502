// What the reader has chosen. Every part of the page changes it here, and redraws when told.

import { follow, jump, recall, remember } from "#address";
import { spellings } from "#choices";
import { NO_EVENT } from "#events";

/** @import { Choices, Range, Spelling } from "#choices" */
/** @import { Timeline } from "#timeline" */

const NARROWEST_VIEW = 20;

export class State {
  /** @type {{keys: (keyof Choices)[], listener: () => void}[]} */
  #watchers = [];
  /** @type {Record<string, Spelling<any>>} */
  #spellings;

  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.whole = { from: timeline.from, to: Math.max(timeline.to, timeline.from + 1) };
    /** Whether the timeline has only a part of the run. */
    this.isWindow = timeline.from > 0 || timeline.to < timeline.duration;
    this.#spellings = spellings(timeline, this.whole);
    const all = Object.entries(this.#spellings);
    this.now = /** @type {Readonly<Choices>} */ (
      Object.fromEntries(all.map(([key, { read }]) => [key, read("")]))
    );
    follow("choices", () => {
      const now = new Map(Object.entries(this.now));
      const changed = all.filter(([key, { write }]) => write(now.get(key)) !== recall(key));
      this.#apply(Object.fromEntries(changed.map(([key, { read }]) => [key, read(recall(key))])));
    });
  }

  /** @param {Partial<Choices>} changes */
  #apply(changes) {
    this.now = { ...this.now, ...changes };
    for (const { keys, listener } of [...this.#watchers]) {
      if (keys.some((key) => key in changes)) listener();
    }
  }

  /** @param {Partial<Choices>} changes */
  set(changes) {
    for (const [key, value] of Object.entries(changes)) {
      remember(key, this.#spellings[key].write(value));
    }
    this.#apply(changes);
  }

  /**
   * As `set`, in a step that the browser's Back button undoes. So do all changes that follow at once.
   * @param {Partial<Choices>} changes
   */
  jump(changes = {}) {
    jump();
    this.set(changes);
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
    jump();
    this.look((from + to) / 2, 0.5, (to - from) * room);
  }

  /** @param {Range} range */
  reaches({ from, to }) {
    return from < this.whole.to && to > this.whole.from;
  }

  /**
   * Opens the timeline on a range, and selects as much of it as the page holds.
   * @param {Range} range
   * @param {number[]} lanes To select as well.
   */
  showRange({ from, to }, lanes = []) {
    const range = { from: Math.max(from, this.whole.from), to: Math.min(to, this.whole.to) };
    this.jump({ tab: "timeline", range, lanes, event: NO_EVENT, filter: "", type: "" });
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
    this.jump({ tab: "timeline" });
    if (!isPlain || range.to - range.from < this.span / 100) this.frame(range, 3);
    this.set({ event });
  }

  /** @param {number} event */
  rangeOf(event) {
    return { from: this.timeline.events.start[event], to: this.timeline.events.end[event] };
  }
}
