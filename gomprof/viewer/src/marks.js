// Draws text and lines over the raster: the axis, captions, the selection and the critical path.

import { moment, roundStep } from "#format";
import { AXIS_HEIGHT, CHART_HEIGHT, HEADER_HEIGHT, rowExtent } from "#layout";

/** @import { Events } from "#events" */
/** @import { Caption, Scene } from "#scene" */
/** @import { Range } from "#choices" */
/** @typedef {Record<"background" | "text" | "muted" | "line" | "accent" | "path", string>} Inks */

const FONT = "11px system-ui, sans-serif";
const MOST_ARROWS = 100;

export class Marks {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Scene} scene
   * @param {Inks} inks
   */
  constructor(context, scene, inks) {
    this.context = context;
    this.scene = scene;
    this.inks = inks;
    this.width = scene.raster.width;
    this.height = scene.raster.height;
    context.font = FONT;
    context.textBaseline = "middle";
  }

  /**
   * Kept near the canvas, since far coordinates are slow and imprecise.
   * @param {number} time
   */
  #x(time) {
    const { from, to } = this.scene.view;
    return Math.max(-20, Math.min(((time - from) / (to - from)) * this.width, this.width + 20));
  }

  axis() {
    const { context, inks } = this;
    const { from, to } = this.scene.view;
    const room = context.measureText(moment(to, (to - from) / 20)).width + 36;
    const step = Math.max(roundStep(((to - from) * room) / this.width), 1);
    for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
      const x = Math.round(this.#x(tick * step));
      const label = moment(tick * step, step, to);
      context.fillStyle = inks.line;
      context.fillRect(x, 4, 1, AXIS_HEIGHT - 4);
      context.fillStyle = inks.muted;
      if (x + 4 + context.measureText(label).width < this.width) context.fillText(label, x + 4, 12);
    }
  }

  /** @param {Uint8Array} summarised By column. */
  summaryBand(summarised) {
    this.context.fillStyle = this.inks.muted;
    for (let x = 0; x < this.width; x += 3) {
      if (summarised.subarray(x, x + 3).includes(1)) {
        this.context.fillRect(x, AXIS_HEIGHT + CHART_HEIGHT + 3, 1, 5);
      }
    }
  }

  /** Draws a dashed line along the top of each lane, where the recorder folded its events. */
  folds() {
    const { context, inks } = this;
    const { timeline, boxes, view, offset } = this.scene;
    const { lane, start, end } = timeline.folds;
    /** @type {Map<number, Uint8Array>} By lane, and then by column. */
    const marked = new Map();
    for (let at = 0; at < lane.length; at++) {
      if (end[at] <= view.from || start[at] >= view.to) continue;
      const columns = marked.get(lane[at]) ?? new Uint8Array(this.width + 1);
      marked.set(lane[at], columns);
      columns.fill(1, Math.max(this.#x(start[at]), 0), Math.min(this.#x(end[at]) + 1, this.width));
    }
    const [whole, dashes] = [new Path2D(), new Path2D()];
    for (const [at, columns] of marked) {
      const [top, height] = [boxes[at].top + offset, Math.min(Math.ceil(boxes[at].strip / 6), 3)];
      if (top < 0 || top > this.height) continue;
      for (let left, right = 0; (left = columns.indexOf(1, right)) >= 0;) {
        right = columns.indexOf(0, left);
        whole.rect(left, top, right - left, height);
        for (let x = left; x < right; x += 8) dashes.rect(x, top, Math.min(right - x, 5), height);
      }
    }
    context.fillStyle = inks.background;
    context.fill(whole);
    context.fillStyle = inks.text;
    context.fill(dashes);
  }

  /**
   * Runs `draw` so that it leaves the header alone.
   * @param {() => void} draw
   */
  withinLanes(draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(0, HEADER_HEIGHT, this.width, this.height);
    this.context.clip();
    draw();
    this.context.restore();
  }

  /** @param {Caption[]} captions */
  captions(captions) {
    const { context } = this;
    for (const { texts, left, right, middle, ink } of captions) {
      const room = right - left - 8;
      const text = texts.find((it) => context.measureText(it).width <= room);
      if (!text) continue;
      context.fillStyle = ink;
      context.fillText(text, left + 4, middle);
    }
  }

  /** @param {Range} range */
  range({ from, to }) {
    const { context, inks } = this;
    const [left, right] = [Math.round(this.#x(from)), Math.round(this.#x(to))];
    context.fillStyle = `${inks.background}99`;
    context.fillRect(-20, AXIS_HEIGHT, left + 20, this.height);
    context.fillRect(right, AXIS_HEIGHT, this.width + 20 - right, this.height);
    context.fillStyle = inks.accent;
    context.fillRect(left - 1, AXIS_HEIGHT - 3, 2, this.height);
    context.fillRect(right - 1, AXIS_HEIGHT - 3, 2, this.height);
    context.fillRect(left, AXIS_HEIGHT - 3, right - left, 3);
  }

  /** Dims the lanes, and draws the path along their strips. */
  criticalPath() {
    const { context, inks } = this;
    const { timeline, boxes, view, offset } = this.scene;
    const { lane, start, elapsed } = timeline.criticalPath;
    context.fillStyle = `${inks.background}a6`;
    context.fillRect(0, 0, this.width, this.height);
    context.fillStyle = inks.path;
    context.strokeStyle = inks.path;
    context.lineWidth = 1;
    context.beginPath();
    /** @param {number} step */
    const y = (step) => boxes[lane[step]].top + offset + boxes[lane[step]].strip / 2;
    // Steps and links that fall on pixels already drawn are skipped.
    const paintedTo = new Float64Array(boxes.length).fill(-Infinity);
    let linkedTo = -Infinity;
    for (let step = 0; step < lane.length; step++) {
      const end = start[step] + elapsed[step];
      const left = Math.floor(this.#x(start[step]));
      const right = Math.max(Math.ceil(this.#x(end)), left + 1);
      if (step > 0 && left >= linkedTo + 4) {
        context.moveTo(this.#x(start[step - 1] + elapsed[step - 1]), y(step - 1));
        context.lineTo(left, y(step));
        linkedTo = left;
      }
      if (start[step] > view.to) break;
      if (right <= paintedTo[lane[step]]) continue;
      const thickness = Math.max(boxes[lane[step]].strip / 3, 2);
      context.fillRect(left, y(step) - thickness / 2, right - left, thickness);
      paintedTo[lane[step]] = right;
    }
    context.stroke();
  }

  /** @param {number} event */
  #extent(event) {
    const { timeline, boxes, offset } = this.scene;
    const { events } = timeline;
    const { top, height } = rowExtent(boxes[events.lane[event]], events.row[event]);
    const left = this.#x(events.start[event]);
    const right = Math.max(this.#x(events.end[event]), left + 2);
    return { left, right, top: top + offset, height, middle: top + offset + height / 2 };
  }

  /**
   * Strokes the current path, with a halo that keeps it visible on any colour.
   * @param {number} width
   * @param {number[]} dashes
   */
  #stroke(width, dashes = []) {
    const { context, inks } = this;
    context.lineWidth = width + 2;
    context.strokeStyle = `${inks.background}cc`;
    context.stroke();
    context.setLineDash(dashes);
    context.lineWidth = width;
    context.strokeStyle = inks.text;
    context.stroke();
    context.setLineDash([]);
  }

  /**
   * @param {number} event
   * @param {number} width
   */
  #outline(event, width) {
    const { left, right, top, height } = this.#extent(event);
    this.context.beginPath();
    this.context.rect(left, top, right - left, height - 1);
    this.#stroke(width);
  }

  /**
   * @param {number} fromTime
   * @param {number} source
   * @param {number} target
   * @param {number[]} dashes
   */
  #arrow(fromTime, source, target, dashes) {
    const { context } = this;
    const [x, y] = [this.#x(fromTime), this.#extent(source).middle];
    const { left, middle } = this.#extent(target);
    const angle = Math.atan2(middle - y, left - x);
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(left, middle);
    this.#stroke(1.25, dashes);
    context.beginPath();
    context.moveTo(left, middle);
    for (const side of [angle - 0.4, angle + 0.4]) {
      context.lineTo(left - 8 * Math.cos(side), middle - 8 * Math.sin(side));
    }
    context.fillStyle = this.inks.text;
    context.fill();
  }

  /**
   * Solid arrows lead from where a task was created, and dashed ones from what it depends on.
   * @param {number} event
   * @param {ReturnType<Events["relatives"]>} relatives
   */
  selection(event, { parent, children, predecessors, successors }) {
    const { events } = this.scene.timeline;
    /** @type {(source: number, target: number) => void} */
    const created = (source, target) => {
      const creation = events.creation[events.columns.task[target]];
      const time = events.start[creation < 0 ? target : creation];
      this.#arrow(Math.min(time, events.end[source]), source, target, []);
    };
    /** @type {(source: number, target: number) => void} */
    const depends = (source, target) => this.#arrow(events.end[source], source, target, [4, 3]);
    /** @type {(others: number[], connect: (other: number) => void) => void} */
    const mark = (others, connect) => {
      for (const other of others.slice(0, MOST_ARROWS)) {
        this.#outline(other, 1);
        connect(other);
      }
    };
    mark(parent, (other) => created(other, event));
    mark(children, (other) => created(event, other));
    mark(predecessors, (other) => depends(other, event));
    mark(successors, (other) => depends(event, other));
    this.#outline(event, 2.5);
  }
}
