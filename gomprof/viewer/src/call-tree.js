// The trees that the flame graph and the table of functions show. Paths that differ only in their
// lines are one branch, and a branch's children are worked out when they are first asked for.

import { NONE } from "#choices";
import { ROOT } from "#profile";

/** @import { Direction } from "#choices" */
/** @import { Profile, Times } from "#profile" */

/**
 * @typedef {object} Branch
 * @property {number} function `NONE` at the root.
 * @property {number} time What the branch and all below it stand for.
 * @property {number} own Top-down, the part of that in the function's own code.
 * @property {number[]} nodes
 * @property {number[]} times Each node's part of `time`.
 * @property {Branch[]} [children]
 */

export class CallTree {
  #profile;
  #byNode;

  /**
   * @param {Profile} profile
   * @param {Times} byNode
   * @param {Direction} direction
   */
  constructor(profile, byNode, direction) {
    this.#profile = profile;
    this.#byNode = byNode;
    this.direction = direction;
    const time = byNode.total[ROOT];
    /** @type {Branch} */
    this.root = { function: NONE, time, own: 0, nodes: [ROOT], times: [time] };
  }

  /**
   * Makes a branch for each function among the nodes that `gather` adds. The largest comes first.
   * @param {(add: (node: number, time: number) => void) => void} gather
   */
  #branches(gather) {
    /** @type {Map<number, Branch>} */
    const branches = new Map();
    gather((node, time) => {
      if (node === ROOT || time === 0) return;
      const callee = this.#profile.function[node];
      let branch = branches.get(callee);
      if (!branch) {
        branches.set(
          callee,
          (branch = { function: callee, time: 0, own: 0, nodes: [], times: [] }),
        );
      }
      branch.time += time;
      branch.own += this.#byNode.own[node];
      branch.nodes.push(node);
      branch.times.push(time);
    });
    return [...branches.values()].sort((a, b) => b.time - a.time || a.function - b.function);
  }

  /**
   * Top-down, what a branch calls. Bottom-up, what calls it.
   * @param {Branch} branch
   */
  childrenOf(branch) {
    const [profile, { own, total }] = [this.#profile, this.#byNode];
    branch.children ??= this.#branches((add) => {
      if (this.direction === "down") {
        for (const node of branch.nodes) {
          for (const child of profile.childrenOf(node)) add(child, total[child]);
        }
      } else if (branch === this.root) {
        own.forEach((time, node) => add(node, time));
      } else {
        branch.nodes.forEach((node, at) => add(profile.parent[node], branch.times[at]));
      }
    });
    return branch.children;
  }

  /**
   * A branch for each of some functions, with all the calls of it, wherever they are made.
   * @param {(callee: number) => boolean} isWanted
   */
  callsOf(isWanted) {
    const profile = this.#profile;
    return this.#branches((add) =>
      this.#byNode.total.forEach((time, node) => {
        if (profile.isOutermost[node] && isWanted(profile.function[node])) add(node, time);
      }),
    );
  }

  /**
   * The branches from the root along some functions, as far as those have time.
   * @param {number[]} functions
   */
  descend(functions) {
    const path = [this.root];
    for (const wanted of functions) {
      const next = this.childrenOf(path[path.length - 1]).find((it) => it.function === wanted);
      if (!next) break;
      path.push(next);
    }
    return path;
  }
}
