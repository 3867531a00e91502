// The table of functions. A row opens to what its function calls, or bottom-up to its callers.

import { html, link, refill } from "#dom";
import { count, duration, percent } from "#format";
import { origin } from "#profile";

/** @import { Branch, CallTree } from "#call-tree" */
/** @import { Times } from "#profile" */
/** @import { State } from "#state" */
/** @typedef {{branch: Branch, own: number, total: number | null}} Row */

const FIRST_ROWS = 15;
const MORE_ROWS = 200;
/** Top-down, a row with this share of the time is open from the start. */
const OPEN_SHARE = 0.3;
/** So that a deep row keeps room for its name. */
const MOST_INDENTS = 14;

export class FunctionTable {
  #body = html("tbody");
  #head = html("tr");
  element = html(
    "div",
    { class: "table calls" },
    html("table", { "aria-label": "Functions" }, html("thead", {}, this.#head), this.#body),
  );
  /** @type {Map<string, number>} By path: how many children are shown, where the reader chose. */
  #shown = new Map();
  #redraw = () => {};
  #state;
  #choose;

  /**
   * @param {State} state
   * @param {(callee: number) => void} choose Called with the function whose name is clicked.
   */
  constructor(state, choose) {
    this.#state = state;
    this.#choose = choose;
  }

  /**
   * @param {CallTree} tree
   * @param {Times} byFunction
   * @param {boolean[] | null} matches By function, during a search.
   */
  show(tree, { own, total }, matches) {
    /** @param {number} callee */
    const isWanted = (callee) => total[callee] > 0 && (matches?.[callee] ?? true);
    /** @type {Row[]} */
    let first;
    if (tree.direction === "up") {
      const branches = new Map(tree.childrenOf(tree.root).map((it) => [it.function, it]));
      first = Array.from(total.keys())
        .filter(isWanted)
        .map((at) => {
          const branch = branches.get(at) ?? {
            function: at,
            time: 0,
            own: 0,
            nodes: [],
            times: [],
          };
          return { branch, own: own[at], total: total[at] };
        });
    } else {
      const branches = matches ? tree.callsOf(isWanted) : tree.childrenOf(tree.root);
      first = branches.map((branch) => ({ branch, own: branch.own, total: branch.time }));
    }
    this.#redraw = () => {
      this.#fillHead();
      const none = html("tr", {}, html("td", { class: "name muted" }, "No function matches."));
      refill(this.#body, first.length > 0 ? this.#level(tree, first, [tree.direction]) : none);
    };
    this.#redraw();
  }

  /** The column that the rows are sorted by. */
  get #order() {
    const { tree, by } = this.#state.now;
    return by || (tree === "up" ? "own" : "total");
  }

  #fillHead() {
    /** @type {(by: "own" | "total", text: string, title: string) => HTMLElement} */
    const heading = (by, text, title) =>
      html(
        "th",
        { class: "number", colspan: 2, title, "aria-sort": this.#order === by && "descending" },
        html("button", { click: () => this.#state.set({ by }) }, text),
      );
    refill(
      this.#head,
      html("th", { class: "name" }, "Function"),
      heading("own", "Self", "In the function's own code"),
      heading("total", "Total", "With all that it calls, and all that its regions run"),
    );
  }

  /**
   * @param {CallTree} tree
   * @param {Row[]} rows
   * @param {(string | number)[]} path
   * @returns {HTMLElement[]}
   */
  #level(tree, rows, path) {
    const order = this.#order;
    const sorted = rows.toSorted(
      (a, b) => (b[order] ?? b.own) - (a[order] ?? a.own) || (b.total ?? 0) - (a.total ?? 0),
    );
    const shown = this.#shown.get(path.join()) ?? FIRST_ROWS;
    const lines = sorted.slice(0, shown).flatMap((row) => this.#lines(tree, row, path));
    if (shown >= rows.length) return lines;
    const more = link(`Show more of the ${count(rows.length)}`, () =>
      this.#show(path, shown + MORE_ROWS),
    );
    return [...lines, html("tr", {}, html("td", { colspan: 5, style: indent(path) }, more))];
  }

  /**
   * @param {(string | number)[]} path
   * @param {number} rows
   */
  #show(path, rows) {
    this.#shown.set(path.join(), rows);
    this.#redraw();
  }

  /**
   * A row, and those below it if it is open.
   * @param {CallTree} tree
   * @param {Row} row
   * @param {(string | number)[]} above
   */
  #lines(tree, { branch, own, total }, above) {
    const [path, isDown] = [[...above, branch.function], tree.direction === "down"];
    const callee = this.#state.timeline.profile.functions[branch.function];
    const children = tree.childrenOf(branch);
    const isLarge = isDown && branch.time >= OPEN_SHARE * tree.root.time;
    const isOpen = (this.#shown.get(path.join()) ?? Number(isLarge)) > 0;
    const toggle = html("button", {
      class: "link toggle",
      disabled: children.length === 0,
      "aria-expanded": String(isOpen),
      "aria-label": isDown ? "What it calls" : "Its callers",
      click: () => this.#show(path, isOpen ? 0 : FIRST_ROWS),
    });
    const name = link(callee.shortName, () => this.#choose(branch.function));
    name.title = callee.name;
    name.ariaCurrent = branch.function === this.#state.now.function ? "true" : null;
    const place = html("span", { class: "muted aside" }, ` ${origin(callee)}`);
    /** @param {number | null} time */
    const cells = (time) => [
      html("td", { class: "number" }, time !== null && duration(time)),
      html("td", { class: "number muted" }, Boolean(time) && percent((time ?? 0) / tree.root.time)),
    ];
    const label = html("div", {}, toggle, html("div", {}, name, place));
    const line = html(
      "tr",
      {},
      html("td", { class: "name", style: indent(above) }, label),
      cells(own),
      cells(total),
    );
    /** @param {Branch} it */
    const rowOf = (it) => ({
      branch: it,
      own: isDown ? it.own : it.time,
      total: isDown ? it.time : null,
    });
    return isOpen ? [line, ...this.#level(tree, children.map(rowOf), path)] : [line];
  }
}

/** @param {unknown[]} path */
function indent(path) {
  return `--depth:${Math.min(path.length - 1, MOST_INDENTS)}`;
}
