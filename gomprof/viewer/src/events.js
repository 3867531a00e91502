// The listed events, as src/view/listing.rs lays them out: by lane, then by row, then by start.
// Events in a row do not overlap, and a nested event lies one row below the one around it.
// An event is its index in the columns, and a task its index among the ids.

import { firstAbove, offsets } from "#columns";

/** @import { Kind } from "#timeline" */
/**
 * @typedef {"rows" | "perRow" | "startStep" | "elapsed" | "exclusive" | "kind" | "site" | "task"
 *   | "parent" | "note" | "folded" | "idHigh" | "idLow" | "predecessor" | "successor" | "omitted"
 *   | "peer" | "bytes"
 * } EventColumn
 */

export const NO_EVENT = -1;
export const NO_TASK = 0;
/** Each thread hands out ids of its own, which differ from other threads' from this bit up. */
const THREAD_SHIFT = 44n;

export class Events {
  #firstRow;
  #firstEvent;

  /**
   * @param {Record<EventColumn, Float64Array>} columns
   * @param {Kind[]} kinds
   */
  constructor(columns, kinds) {
    this.columns = columns;
    this.length = columns.elapsed.length;
    /** By lane. */
    this.rows = Array.from(columns.rows);
    this.#firstRow = offsets(columns.rows);
    this.#firstEvent = offsets(columns.perRow);
    this.start = new Float64Array(this.length);
    this.end = new Float64Array(this.length);
    this.lane = new Float64Array(this.length);
    this.row = new Uint32Array(this.length);
    this.rows.forEach((rows, lane) => {
      for (let row = 0; row < rows; row++) this.#place(lane, row);
    });
    /** By task. */
    this.run = new Int32Array(columns.idLow.length).fill(NO_EVENT);
    this.creation = this.run.slice();
    for (let event = 0; event < this.length; event++) {
      const task = columns.task[event];
      const { role } = kinds[columns.kind[event]];
      if (task !== NO_TASK && role) (role === "runs" ? this.run : this.creation)[task] = event;
    }
  }

  /**
   * @param {number} lane
   * @param {number} row
   */
  #place(lane, row) {
    const at = this.#firstRow[lane] + row;
    let now = 0;
    for (let event = this.#firstEvent[at]; event < this.#firstEvent[at + 1]; event++) {
      now += this.columns.startStep[event];
      this.start[event] = now;
      this.end[event] = now + this.columns.elapsed[event];
      this.lane[event] = lane;
      this.row[event] = row;
    }
  }

  /**
   * The events of a row that reach into `from..to`: the first, and the one past the last.
   * @param {number} lane
   * @param {number} row
   * @param {number} from
   * @param {number} to
   */
  within(lane, row, from, to) {
    const at = this.#firstRow[lane] + row;
    const first = firstAbove(this.end, from, this.#firstEvent[at], this.#firstEvent[at + 1]);
    return [first, firstAbove(this.start, to, first, this.#firstEvent[at + 1])];
  }

  /**
   * The event of a row at `time`, or else one within `slack` of it.
   * @param {number} lane
   * @param {number} row
   * @param {number} time
   * @returns {number}
   */
  at(lane, row, time, slack = 0) {
    for (const reach of [0, slack]) {
      const [first, past] = this.within(lane, row, time - reach, time + reach);
      if (first < past) return first;
    }
    return NO_EVENT;
  }

  /**
   * @param {number} lane
   * @param {number} time
   */
  innermostAt(lane, time) {
    for (let row = this.rows[lane] - 1; row >= 0; row--) {
      const event = this.at(lane, row, time);
      if (event !== NO_EVENT) return event;
    }
    return NO_EVENT;
  }

  /**
   * The id that the runtime gave the task, and that exports have. It may need all of 64 bits.
   * @param {number} task
   */
  fullId(task) {
    const { idHigh, idLow } = this.columns;
    return (BigInt(idHigh[task]) << 32n) + BigInt(idLow[task]);
  }

  /**
   * The same for reading: "2.17" is the 17th id of the third thread to hand any out.
   * @param {number} task
   */
  taskId(task) {
    if (task === NO_TASK) return "";
    const id = this.fullId(task);
    const [thread, number] = [id >> THREAD_SHIFT, BigInt.asUintN(Number(THREAD_SHIFT), id)];
    return thread > 0n ? `${thread}.${number}` : String(number);
  }

  /** @param {string} text An id in either form, or anything else. */
  taskWithId(text) {
    const [, thread = 0, number = 0] = /^(?:(\d+)\.)?(\d+)$/.exec(text) ?? [];
    const wanted = (BigInt(thread) << THREAD_SHIFT) + BigInt(number);
    const [high, low] = [Number(wanted >> 32n), Number(wanted & 0xffffffffn)];
    const { idHigh, idLow } = this.columns;
    const task = idLow.findIndex((value, at) => value === low && idHigh[at] === high);
    return Math.max(task, NO_TASK);
  }

  /**
   * The events of a site, by kind, each in order of start.
   * @param {number} site
   */
  ofSite(site) {
    /** @type {Map<number, number[]>} */
    const byKind = new Map();
    for (let event = 0; event < this.length; event++) {
      const kind = this.columns.kind[event];
      if (this.columns.site[event] !== site) continue;
      if (!byKind.get(kind)?.push(event)) byKind.set(kind, [event]);
    }
    for (const some of byKind.values()) some.sort((a, b) => this.start[a] - this.start[b]);
    return byKind;
  }

  /**
   * The events of the same kind and site as one, and its place among them.
   * @param {number} event
   */
  like(event) {
    const all = this.ofSite(this.columns.site[event]).get(this.columns.kind[event]) ?? [];
    return { all, at: all.indexOf(event) };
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
    if (event === NO_EVENT) return found;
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
