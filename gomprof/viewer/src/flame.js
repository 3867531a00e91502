// The flame graph. Its root is at the top, and a frame is as wide as its share of the time.

import { NONE } from "#choices";
import { fill, html } from "#dom";
import { duration, percent } from "#format";
import { origin } from "#profile";

/** @import { Branch, CallTree } from "#call-tree" */
/** @import { Callee } from "#profile" */
/** @import { State } from "#state" */
/** @typedef {{branch: Branch, above: Frame | null, depth: number, left: number, width: number}} Frame */

const ROW_HEIGHT = 20;
/** As a fraction of the graph's width. Zooming in shows narrower frames. */
const NARROWEST = 0.0015;
const MOST_FRAMES = 3000;
/** Hues that stay apart, for the libraries in the order in which they are met. */
const HUES = [208, 150, 268, 48, 335, 180, 22, 95];

/**
 * @param {CallTree} tree
 * @param {Branch[]} path From the root to the branch that fills the width.
 */
function layOut(tree, path) {
  /** @type {Frame[]} */
  const frames = [];
  for (const branch of path) {
    frames.push({ branch, above: frames.at(-1) ?? null, depth: frames.length, left: 0, width: 1 });
  }
  const whole = path[path.length - 1].time;
  for (let at = path.length - 1; at < frames.length && frames.length < MOST_FRAMES; at++) {
    const above = frames[at];
    let { left } = above;
    for (const branch of tree.childrenOf(above.branch)) {
      const width = branch.time / whole;
      if (width < NARROWEST) break;
      frames.push({ branch, above, depth: above.depth + 1, left, width });
      left += width;
    }
  }
  return frames;
}

/**
 * @param {Frame} frame
 * @returns {number[]}
 */
function pathTo({ branch, above }) {
  return above ? [...pathTo(above), branch.function] : [];
}

/**
 * Whether it is the widest callee of a wide frame, and yet has much less than all of its time.
 * @param {Frame} frame
 */
function isFork({ above, depth, left, width }) {
  return (
    above && depth > 1 && above.width > 0.2 && left === above.left && width < 0.7 * above.width
  );
}

/**
 * Its module, or for a function of Python its installed package or else its folder.
 * @param {Callee} callee
 */
function libraryOf({ module, file }) {
  return module ?? file?.replace(/(-packages\/[^/]+).*|[^/]*$/, "$1");
}

/**
 * Python calls many a function `<module>` or `<lambda>`.
 * @param {Callee} callee
 */
function labelOf(callee) {
  return callee.name.startsWith("<") ? `${origin(callee)} ${callee.shortName}` : callee.shortName;
}

export class FlameGraph {
  #frames = html("div");
  element = html("div", { class: "flame", role: "group", "aria-label": "Frames" }, this.#frames);
  /** @type {Map<string | undefined, number>} */
  #hues = new Map();
  #state;

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
  }

  /**
   * Functions of one library share a hue.
   * @param {number} callee
   */
  #colour(callee) {
    const library = libraryOf(this.#state.timeline.profile.functions[callee]);
    const hue = this.#hues.get(library) ?? HUES[this.#hues.size % HUES.length];
    this.#hues.set(library, hue);
    return `--hue:${hue};--shade:${((callee * 7) % 5) * 2.5}%`;
  }

  /**
   * @param {Frame} frame
   * @param {number} whole
   * @param {boolean[] | null} matches By function, during a search.
   * @param {number} zoom The depth of the frame that fills the width.
   */
  #draw(frame, whole, matches, zoom) {
    const { branch, depth, left, width } = frame;
    const { now, timeline } = this.#state;
    const callee = timeline.profile.functions[branch.function];
    const share = `${duration(branch.time)}, ${percent(branch.time / whole)}`;
    const place = `top:${depth * ROW_HEIGHT}px;left:${100 * left}%;width:${100 * width}%`;
    const found = matches !== null && (matches[branch.function] ? "match" : "dim");
    const label = callee ? labelOf(callee) : "All";
    const attributes = {
      style: callee ? `${place};${this.#colour(branch.function)}` : place,
      class: !callee || depth < zoom ? "outer" : found,
      title: callee ? `${callee.name}\n${origin(callee)}\n${share}` : share,
      "aria-current": callee && branch.function === now.function && "true",
      tabindex: callee && -1,
      click: () => this.#state.jump({ focus: pathTo(frame), function: branch.function }),
    };
    return html(
      "button",
      attributes,
      html("span", {}, depth <= zoom ? `${label}: ${share}` : label),
    );
  }

  /**
   * @param {CallTree} tree
   * @param {boolean[] | null} matches
   */
  show(tree, matches) {
    const path = tree.descend(this.#state.now.focus);
    const frames = layOut(tree, path);
    fill(
      this.#frames,
      ...frames.map((frame) => this.#draw(frame, tree.root.time, matches, path.length - 1)),
    );
    this.#frames.style.height = `${(frames[frames.length - 1].depth + 1) * ROW_HEIGHT}px`;
    if (this.#state.now.function !== NONE) return;
    // A notebook's or a framework's first dozens of frames all look alike.
    const firstFork = frames.find(isFork)?.depth ?? 0;
    requestAnimationFrame(() => {
      const below = firstFork * ROW_HEIGHT - this.element.clientHeight * 0.6;
      this.element.scrollTop = Math.max(below, 0);
    });
  }
}
