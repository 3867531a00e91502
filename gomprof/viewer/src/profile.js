// The samples, as src/view/profile.rs writes them. Times are nanoseconds.
//
// A node is a call path, which ends in a function and a line. Its parent comes before it. Each has
// its exact time in the whole run, and the listed samples say when and on which lane it was seen.

import { firstAbove, offsets, unpackColumns } from "#columns";
import { baseName } from "#format";

/** @import { PackedColumn } from "#columns" */
/** @import { Range } from "#choices" */
/** @typedef {{name: string, shortName: string, file: string | null, module: string | null}} Callee */
/** @typedef {"up" | "function" | "line" | "cpu" | "idle"} NodeColumn */
/** @typedef {"perLane" | "timeStep" | "node" | "cpu" | "idle"} SampleColumn */
/** @typedef {{own: Float64Array, total: Float64Array}} Times Without and with what is called. */
/** @typedef {{range: Range | null, lanes: number[]}} Scope No lanes stand for all. */

/**
 * @typedef {object} PackedProfile
 * @property {Callee[]} functions
 * @property {number} stride Each listed sample stands for this many.
 * @property {number} untimed The functions' time that no listed sample has.
 * @property {Record<NodeColumn, PackedColumn>} nodes
 * @property {Record<SampleColumn, PackedColumn>} samples
 */

/** The node above all calls. Its own time is the runtime's. */
export const ROOT = 0;
/** @type {Scope} */
export const WHOLE_RUN = { range: null, lanes: [] };

/**
 * A function with no symbol is called by its module and an offset.
 * @param {Callee} callee
 */
function isUnnamed({ name, module }) {
  return name.startsWith(`${baseName(module ?? "")}+0x`);
}

/**
 * Its file or else its module, unless its name says that. Python's are named as they are imported.
 * @param {Callee} callee
 */
export function origin(callee) {
  const path = (callee.file ?? callee.module ?? "").replace(/\/__init__\.py$|\.cpython-[^/]*$/, "");
  return isUnnamed(callee) ? "" : baseName(path);
}

/**
 * Numbers the functions that would look alike, as a template's instances do.
 * @param {Callee[]} functions
 */
function toldApart(functions) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  return functions.map((callee) => {
    const key = `${callee.shortName} ${callee.file ?? callee.module}`;
    const number = (uses.get(key) ?? 0) + 1;
    uses.set(key, number);
    return number > 1 ? { ...callee, shortName: `${callee.shortName} (${number})` } : callee;
  });
}

export class Profile {
  #whole;
  #firstChild;
  #children;
  /** By node: whether its function is not among its callers. A recursion counts once. */
  isOutermost;

  /**
   * @param {PackedProfile} packed
   * @param {Record<NodeColumn, Float64Array>} nodes
   * @param {Record<SampleColumn, Float64Array>} samples
   */
  constructor({ functions, stride, untimed }, nodes, samples) {
    this.functions = toldApart(functions);
    this.stride = stride;
    this.untimed = untimed;
    this.#whole = { cpu: nodes.cpu, idle: nodes.idle };
    this.parent = new Uint32Array(nodes.up.map((up, node) => node - up));
    this.function = new Uint32Array(nodes.function);
    this.line = nodes.line;
    const counts = new Uint32Array(this.parent.length);
    for (let node = 1; node < counts.length; node++) counts[this.parent[node]]++;
    this.#firstChild = offsets(counts);
    this.#children = new Uint32Array(counts.length);
    for (let node = counts.length - 1; node > ROOT; node--) {
      const parent = this.parent[node];
      this.#children[this.#firstChild[parent] + --counts[parent]] = node;
    }
    this.isOutermost = this.#findOutermost();

    this.firstSample = offsets(samples.perLane);
    this.samples = {
      time: samples.timeStep.map((microseconds) => microseconds * 1e3),
      node: new Uint32Array(samples.node),
      cpu: samples.cpu.map((microseconds) => microseconds * 1e3),
      idle: samples.idle.map((microseconds) => microseconds * 1e3),
    };
    const { time } = this.samples;
    for (let lane = 0; lane < samples.perLane.length; lane++) {
      const past = this.firstSample[lane + 1];
      for (let at = this.firstSample[lane] + 1; at < past; at++) time[at] += time[at - 1];
    }
    /** Whether any function was seen within the timeline. */
    this.hasTimes = this.samples.node.some((node) => node !== ROOT);
  }

  /** @param {PackedProfile} packed */
  static async unpack(packed) {
    const [nodes, samples] = [unpackColumns(packed.nodes), unpackColumns(packed.samples)];
    return new Profile(packed, await nodes, await samples);
  }

  #findOutermost() {
    const isOutermost = new Uint8Array(this.parent.length);
    const open = new Uint32Array(this.functions.length);
    // A negative entry leaves its node.
    const pending = Array.from(this.childrenOf(ROOT));
    for (let node; (node = pending.pop());) {
      if (node < 0) {
        open[this.function[-node]]--;
        continue;
      }
      isOutermost[node] = Number(open[this.function[node]]++ === 0);
      pending.push(-node);
      for (let at = this.#firstChild[node]; at < this.#firstChild[node + 1]; at++) {
        pending.push(this.#children[at]);
      }
    }
    return isOutermost;
  }

  /** @param {number} node */
  childrenOf(node) {
    return this.#children.subarray(this.#firstChild[node], this.#firstChild[node + 1]);
  }

  /**
   * Calls `visit` with each listed sample within a scope.
   * @param {Scope} scope
   * @param {(sample: number) => void} visit
   */
  forEachSample({ range, lanes }, visit) {
    const { time } = this.samples;
    const { from, to } = range ?? { from: -Infinity, to: Infinity };
    for (const lane of lanes.length > 0 ? lanes : this.firstSample.subarray(1).keys()) {
      const past = this.firstSample[lane + 1];
      const first = firstAbove(time, from, this.firstSample[lane], past);
      for (let at = first; at < past && time[at] <= to; at++) visit(at);
    }
  }

  /**
   * @param {Scope} scope
   * @param {"cpu" | "idle"} measure
   * @returns {Times} By node. The root's total leaves out its own time.
   */
  byNode(scope, measure) {
    let own = this.#whole[measure];
    if (scope.range || scope.lanes.length > 0) {
      const [{ node }, time] = [this.samples, this.samples[measure]];
      own = new Float64Array(own.length);
      this.forEachSample(scope, (sample) => (own[node[sample]] += time[sample]));
    }
    const total = own.slice();
    total[ROOT] = 0;
    for (let node = total.length - 1; node > ROOT; node--) total[this.parent[node]] += total[node];
    return { own, total };
  }

  /**
   * @param {Times} byNode
   * @returns {Times}
   */
  byFunction(byNode) {
    const [own, total] = [0, 1].map(() => new Float64Array(this.functions.length));
    for (let node = 1; node < this.parent.length; node++) {
      own[this.function[node]] += byNode.own[node];
      if (this.isOutermost[node]) total[this.function[node]] += byNode.total[node];
    }
    return { own, total };
  }

  /**
   * The lines of a function that have time, in order.
   * @param {Times} byNode
   * @param {number} wanted
   */
  byLine(byNode, wanted) {
    /** @type {Map<number, {line: number, own: number, total: number}>} */
    const lines = new Map();
    for (let node = 1; node < this.parent.length; node++) {
      const line = this.line[node];
      if (this.function[node] !== wanted || line === 0 || byNode.total[node] === 0) continue;
      const times = lines.get(line) ?? { line, own: 0, total: 0 };
      lines.set(line, times);
      times.own += byNode.own[node];
      if (!this.#recursThroughLine(node)) times.total += byNode.total[node];
    }
    return [...lines.values()].sort((a, b) => a.line - b.line);
  }

  /** @param {number} node */
  #recursThroughLine(node) {
    if (this.isOutermost[node]) return false;
    for (let caller = this.parent[node]; caller !== ROOT; caller = this.parent[caller]) {
      const isSame = this.function[caller] === this.function[node];
      if (isSame && this.line[caller] === this.line[node]) return true;
    }
    return false;
  }

  /**
   * For a function with no symbol, the nearest caller with one on its path with most time.
   * @param {Times} byNode
   * @param {number} wanted
   */
  namedCaller({ own }, wanted) {
    if (!isUnnamed(this.functions[wanted])) return null;
    let node = ROOT;
    for (let other = 1; other < own.length; other++) {
      const isMore = node === ROOT || own[other] > own[node];
      if (this.function[other] === wanted && isMore) node = other;
    }
    while (node !== ROOT && isUnnamed(this.functions[this.function[node]]))
      node = this.parent[node];
    return node === ROOT ? null : this.functions[this.function[node]];
  }

  /**
   * The functions with most time of their own, the most first.
   * @param {Float64Array} own By function.
   * @param {number} most
   */
  hottest(own, most) {
    const seen = Array.from(own.keys()).filter((at) => own[at] > 0);
    return seen.sort((a, b) => own[b] - own[a]).slice(0, most);
  }

  /**
   * When the time that a sample stands for starts. Samples come at the kernel's ticks, so they are
   * given some slack; a longer gap is time that the thread spent off the CPU.
   * @param {number} sample
   */
  startOf(sample) {
    return this.samples.time[sample] - 2 * this.samples.cpu[sample];
  }

  /**
   * The function in which a lane was seen around a time.
   * @param {number} lane
   * @param {number} time
   */
  functionAt(lane, time) {
    const past = this.firstSample[lane + 1];
    const sample = firstAbove(this.samples.time, time, this.firstSample[lane], past);
    const node = sample < past && this.startOf(sample) <= time ? this.samples.node[sample] : ROOT;
    return node === ROOT ? undefined : this.functions[this.function[node]];
  }
}
