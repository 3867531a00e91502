// The timeline's canvas and the lanes' labels. The canvas covers only what is on screen, and stays
// in place while the labels scroll.

import { fill, html } from "#dom";
import { NO_EVENT } from "#events";
import { AXIS_HEIGHT, CHART_HEIGHT, FULL_ROW, HEADER_HEIGHT, HEADING_HEIGHT } from "#layout";
import { layOut, READABLE_ROW, rowExtent } from "#layout";
import { Marks } from "#marks";
import { paletteOf } from "#palette";
import { Raster } from "#raster";
import { paintScene } from "#scene";
import { isDark, onThemeChange } from "#theme";

/** @import { LaneBox } from "#layout" */
/** @import { Inks } from "#marks" */
/** @import { State } from "#state" */

/**
 * @typedef {object} Spot What lies under a point of the canvas.
 * @property {number} time
 * @property {number} pixel The nanoseconds that one pixel covers.
 * @property {number | undefined} lane None in the header.
 * @property {boolean} inRows Whether it is among the nested events.
 * @property {number} event In a strip, the innermost event.
 */

const LABEL_HEIGHT = 14;

/** @param {HTMLCanvasElement} canvas */
function contextOf(canvas) {
  const context = canvas.getContext("2d", { alpha: false });
  if (!context) throw new Error("this browser cannot draw on a canvas");
  return context;
}

/**
 * @param {number[]} lanes In order.
 * @param {number} lane
 * @param {boolean} isIncluded
 */
function including(lanes, lane, isIncluded) {
  const others = lanes.filter((other) => other !== lane);
  return isIncluded ? [...others, lane].sort((a, b) => a - b) : others;
}

export class Plot {
  canvas = html("canvas", { tabindex: 0, role: "img", "aria-label": "Timeline" });
  #labels = html("div", { class: "lane-labels" });
  element = html("div", { class: "plot" }, this.#labels, this.canvas);
  /** The raster has one pixel per CSS pixel, and reaches the canvas through this. */
  #buffer = html("canvas");
  /** @type {LaneBox[]} */
  #boxes = [];
  /** @type {Raster | null} Null while the plot is hidden. */
  #raster = null;
  #isDrawPending = false;
  #relatives;
  #state;

  /** @param {State} state */
  constructor(state) {
    const { timeline } = state;
    this.#state = state;
    const longest = timeline.lanes.reduce((most, { label }) => Math.max(most, label.length), 0);
    this.#labels.style.width = `clamp(96px, ${longest + 2}ch, min(150px, 30vw))`;
    this.#relatives = timeline.events.relatives(NO_EVENT);
    state.watch(["event"], () => (this.#relatives = timeline.events.relatives(state.now.event)));
    state.watch(["colour", "nesting", "opened", "closed", "lanes"], () => this.#arrange());
    onThemeChange(() => this.#arrange());
    state.watch(["event"], () => this.#followSelection());
    state.watch(["view", "range", "event", "path"], () => this.#requestDraw());
    this.element.addEventListener("scroll", () => {
      this.#hideCoveredHeadings();
      this.#requestDraw();
    });
    new ResizeObserver(() => {
      const wasHidden = !this.#raster;
      this.#arrange();
      if (wasHidden) this.#followSelection();
    }).observe(this.element);
  }

  get #palette() {
    return paletteOf(this.#state.timeline, this.#state.now.colour);
  }

  /** @returns {Inks} */
  #inks() {
    const style = getComputedStyle(this.element);
    /** @param {string} name */
    const ink = (name) => style.getPropertyValue(`--${name}`).trim();
    return {
      background: ink("panel"),
      text: ink("text"),
      muted: ink("muted"),
      line: ink("line"),
      accent: ink("accent"),
      path: ink("path"),
    };
  }

  #arrange() {
    const { timeline, now } = this.#state;
    const width = this.element.clientWidth - this.#labels.offsetWidth;
    const height = this.element.clientHeight;
    this.#raster = null;
    if (width <= 0 || height <= 0) return;
    this.#boxes = layOut(timeline, now, height - HEADER_HEIGHT);
    this.#fillLabels();
    this.#hideCoveredHeadings();
    const theme = { dark: isDark(), background: this.#inks().background };
    this.#raster = new Raster(width, height, this.#palette.paints, theme);
    Object.assign(this.#buffer, { width, height });
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.#draw();
  }

  /** Headings reach over the canvas, so its header cannot cover them. */
  #hideCoveredHeadings() {
    const top = this.element.scrollTop + HEADER_HEIGHT - 6;
    for (const heading of this.#labels.querySelectorAll("b")) {
      heading.style.visibility = parseFloat(heading.style.top) < top ? "hidden" : "";
    }
  }

  #fillLabels() {
    const { lanes, threads } = this.#state.timeline;
    /** @type {(top: number, height: number) => string} */
    const at = (top, height) => `top:${HEADER_HEIGHT + top}px;height:${height}px`;
    const selected = new Set(this.#state.now.lanes);
    let free = 0;
    const labels = this.#boxes.map((box) => {
      const style = at(box.top - HEADING_HEIGHT, HEADING_HEIGHT);
      const heading = box.heading && html("b", { style }, box.heading);
      // Thin lanes have room for only some of their labels.
      if (box.top < free && !this.#state.now.opened.includes(box.lane)) return heading;
      const height = Math.max(box.strip, LABEL_HEIGHT);
      free = box.top + height;
      const isOpen = box.rowHeight >= READABLE_ROW;
      const attributes = {
        style: at(box.top, height),
        title: `${lanes[box.lane].label}: ${isOpen ? "hide" : "show"} its nested events. Ctrl + click selects it.`,
        class: selected.has(box.lane) && "selected",
        "aria-expanded": String(isOpen),
        "data-lane": box.lane,
      };
      const button = html("button", attributes, lanes[box.lane].label);
      button.addEventListener("click", ({ ctrlKey, metaKey }) => {
        if (!ctrlKey && !metaKey) return this.#open(box.lane, !isOpen);
        const lanes = including(this.#state.now.lanes, box.lane, !selected.has(box.lane));
        return this.#state.set({ lanes });
      });
      return [heading, button];
    });
    const focused = this.#labels.querySelector(":focus")?.getAttribute("data-lane");
    const style = `height:${HEADER_HEIGHT}px;padding-top:${AXIS_HEIGHT}px`;
    const scale = html(
      "div",
      { style: `height:${CHART_HEIGHT}px` },
      html("small", {}, String(threads.length)),
      "All threads",
      html("small", {}, "0"),
    );
    fill(this.#labels, html("div", { class: "chart-label", style }, scale), labels);
    this.#labels.style.height = `${HEADER_HEIGHT + (this.#boxes.at(-1)?.bottom ?? 0)}px`;
    const successor = this.#labels.querySelector(`[data-lane="${focused}"]`);
    if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  }

  /**
   * @param {number} lane
   * @param {boolean} isOpen
   */
  #open(lane, isOpen) {
    const { opened, closed } = this.#state.now;
    this.#state.set({
      opened: including(opened, lane, isOpen),
      closed: including(closed, lane, !isOpen),
    });
  }

  #followSelection() {
    const { events } = this.#state.timeline;
    const { event } = this.#state.now;
    if (event === NO_EVENT || !this.#raster) return;
    const [lane, row] = [events.lane[event], events.row[event]];
    const box = this.#boxes[lane];
    if (row >= box.rows && (box.rows > 0 || box.strip < LABEL_HEIGHT)) this.#open(lane, true);
    const { top, height } = rowExtent(this.#boxes[lane], row);
    const room = this.#raster.height - HEADER_HEIGHT;
    const { scrollTop } = this.element;
    if (top < scrollTop || top + height > scrollTop + room) {
      this.element.scrollTop = top - (room - FULL_ROW) / 2;
    }
  }

  #requestDraw() {
    if (this.#isDrawPending) return;
    this.#isDrawPending = true;
    requestAnimationFrame(() => {
      this.#isDrawPending = false;
      this.#draw();
    });
  }

  get #offset() {
    return HEADER_HEIGHT - Math.round(this.element.scrollTop);
  }

  #draw() {
    const raster = this.#raster;
    if (!raster) return;
    const { timeline, now } = this.#state;
    const [palette, boxes, offset] = [this.#palette, this.#boxes, this.#offset];
    const scene = { timeline, palette, raster, boxes, view: now.view, offset };
    const { captions, summarised } = paintScene(scene);
    contextOf(this.#buffer).putImageData(raster.image, 0, 0);

    const context = contextOf(this.canvas);
    const { width, height } = this.canvas;
    context.setTransform(width / raster.width, 0, 0, height / raster.height, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(this.#buffer, 0, 0);
    const marks = new Marks(context, scene, this.#inks());
    marks.axis();
    marks.summaryBand(summarised);
    marks.withinLanes(() => {
      marks.folds();
      marks.captions(captions);
      if (now.path) marks.criticalPath();
    });
    if (now.range) marks.range(now.range);
    if (now.event !== NO_EVENT)
      marks.withinLanes(() => marks.selection(now.event, this.#relatives));
  }

  /**
   * @param {MouseEvent} pointer
   * @returns {Spot}
   */
  spotAt({ clientX, clientY }) {
    const { events } = this.#state.timeline;
    const bounds = this.canvas.getBoundingClientRect();
    const pixel = this.#state.span / bounds.width;
    const x = Math.max(0, Math.min(clientX - bounds.left, bounds.width));
    const time = this.#state.now.view.from + x * pixel;
    const spot = { time, pixel, lane: undefined, inRows: false, event: NO_EVENT };
    if (clientY - bounds.top < HEADER_HEIGHT) return spot;
    const y = clientY - bounds.top - this.#offset;
    const box = this.#boxes.find(({ top, bottom }) => top <= y && y < bottom);
    if (!box) return { ...spot, inRows: true };
    const { lane } = box;
    if (box.rows === 0 || y < box.rowsTop) {
      return { ...spot, lane, event: events.innermostAt(lane, time) };
    }
    const row = Math.floor((y - box.rowsTop) / box.rowHeight);
    const event = row < box.rows ? events.at(lane, row, time, 2 * pixel) : NO_EVENT;
    return { ...spot, lane, inRows: true, event };
  }
}
