// The listed events, as src/view/events.rs lays them out: by lane, and then in order of start.
// An event is its index in the columns.

import { firstAbove, offsets } from "#columns";

/** @import { Kind } from "#timeline" */
/**
 * @typedef {"perLane" | "startStep" | "elapsed" | "exclusive" | "depth" | "kind" | "site" | "task"
 *   | "parent" | "note" | "folded" | "idHigh" | "idLow" | "predecessor" | "successor" | "omitted"
 * } EventColumn
 */

export const NO_EVENT = -1;
export const NO_TASK = 0;

export class Events {
  /**
   * @param {Record<EventColumn, Float64Array>} columns
   * @param {Kind[]} kinds
   */
  constructor(columns, kinds) {
    this.columns = columns;
    this.length = columns.elapsed.length;
    this.firstOfLane = offsets(columns.perLane);
    this.start = new Float64Array(this.length);
    this.end = new Float64Array(this.length);
    this.lane = new Float64Array(this.length);
    /** The listed event that each lies directly within. */
    this.enclosing = new Int32Array(this.length);
    /** By lane: how deep its events nest. */
    this.rows = Array.from(columns.perLane, (_, lane) => this.#placeLane(lane));
    /** By task. */
    this.run = new Int32Array(columns.idLow.length).fill(NO_EVENT);
    this.creation = this.run.slice();
    for (let event = 0; event < this.length; event++) {
      const task = columns.task[event];
      const { role } = kinds[columns.kind[event]];
      if (task !== NO_TASK && role) (role === "runs" ? this.run : this.creation)[task] = event;
    }
  }

  /** @param {number} lane */
  #placeLane(lane) {
    const { startStep, elapsed, depth } = this.columns;
    /** @type {number[]} */
    const latestAtDepth = [];
    let now = 0;
    for (let event = this.firstOfLane[lane]; event < this.firstOfLane[lane + 1]; event++) {
      now += startStep[event];
      this.start[event] = now;
      this.end[event] = now + elapsed[event];
      this.lane[event] = lane;
      this.enclosing[event] = depth[event] > 0 ? latestAtDepth[depth[event] - 1] : NO_EVENT;
      latestAtDepth[depth[event]] = event;
    }
    return latestAtDepth.length;
  }

  /**
   * The lane's first event that starts after `time`, and the earlier ones still open by then,
   * innermost first.
   * @param {number} lane
   * @param {number} time
   */
  around(lane, time) {
    const first = this.firstOfLane[lane];
    const next = firstAbove(this.start, time, first, this.firstOfLane[lane + 1]);
    const open = [];
    for (let event = next - 1; event >= first; event = this.enclosing[event]) {
      if (this.end[event] >= time) open.push(event);
    }
    return { next, open };
  }

  /**
   * The event in a row at `time`, or else one within `slack` of it.
   * @param {number} lane
   * @param {number} row
   * @param {number} time
   * @param {number} slack
   */
  inRow(lane, row, time, slack) {
    /** @param {number} event */
    const isInRow = (event) => this.columns.depth[event] === row;
    const exact = this.around(lane, time).open.find(isInRow);
    if (exact !== undefined) return exact;
    const { next, open } = this.around(lane, time - slack);
    for (let event = next; event < this.firstOfLane[lane + 1]; event++) {
      if (this.start[event] > time + slack) break;
      if (isInRow(event)) return event;
    }
    return open.find(isInRow) ?? NO_EVENT;
  }

  /**
   * The id that the runtime gave the task, which may need all of 64 bits.
   * @param {number} task
   */
  taskId(task) {
    if (task === NO_TASK) return "";
    const { idHigh, idLow } = this.columns;
    return String((BigInt(idHigh[task]) << 32n) + BigInt(idLow[task]));
  }

  /** @param {string} id */
  taskWithId(id) {
    const wanted = BigInt(id);
    const [high, low] = [Number(wanted >> 32n), Number(wanted & 0xffffffffn)];
    const { idHigh, idLow } = this.columns;
    const task = idLow.findIndex((value, at) => value === low && idHigh[at] === high);
    return Math.max(task, NO_TASK);
  }

  /**
   * The events in which the relatives of an event's task run, where those are listed.
   * @param {number} event
   */
  relatives(event) {
    const { task: tasks, parent, predecessor, successor } = this.columns;
    const task = tasks[event];
    /** @type {Record<"parent" | "children" | "predecessors" | "successors", number[]>} */
    const found = { parent: [], children: [], predecessors: [], successors: [] };
    /** @type {(list: number[], relative: number) => void} */
    const add = (list, relative) => {
      if (this.run[relative] !== NO_EVENT) list.push(this.run[relative]);
    };
    add(found.parent, parent[event]);
    if (task === NO_TASK) return found;
    for (let other = 0; other < this.length; other++) {
      if (parent[other] === task && this.run[tasks[other]] === other) found.children.push(other);
    }
    found.children.sort((a, b) => this.start[a] - this.start[b]);
    for (let edge = 0; edge < successor.length; edge++) {
      if (successor[edge] === task) add(found.predecessors, predecessor[edge]);
      if (predecessor[edge] === task) add(found.successors, successor[edge]);
    }
    return found;
  }
}
