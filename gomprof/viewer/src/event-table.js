// The table of events. Only the rows on screen exist, so its length does not matter.

import { fill, html, menu } from "#dom";
import { NO_EVENT, NO_TASK } from "#events";
import { count, counted, duration } from "#format";
import { swatch } from "#palette";

/** @import { Child } from "#dom" */
/** @import { State } from "#state" */
/** @import { Timeline } from "#timeline" */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [hint]
 * @property {"number" | "time"} [holds] Times sort longest first.
 * @property {() => Float64Array} keys By event.
 * @property {(event: number) => Child} cell
 */

const ROW_HEIGHT = 22;

/** @param {number} nanoseconds */
function milliseconds(nanoseconds) {
  return (nanoseconds / 1e6).toFixed(6);
}

/**
 * Sort keys that put events in the alphabetical order of their names.
 * @param {Float64Array} column
 * @param {string[]} names
 */
function alphabetical(column, names) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const rank = new Float64Array(names.length);
  const order = Array.from(names.keys()).sort((a, b) => compare(names[a], names[b]));
  order.forEach((name, place) => (rank[name] = place));
  return column.map((name) => rank[name]);
}

/**
 * @param {Timeline} timeline
 * @returns {Column[]}
 */
function columnsOf({ events, kinds, sites, lanes }) {
  const { kind, task, parent, elapsed, exclusive, site } = events.columns;
  /** @type {(title: string, keys: Float64Array, text: (key: number) => string) => Column} */
  const numeric = (title, keys, text) => {
    return { title, holds: "number", keys: () => keys, cell: (event) => text(keys[event]) };
  };
  const labels = kinds.map(({ label }) => label);
  return [
    {
      title: "Type",
      keys: () => alphabetical(kind, labels),
      cell: (event) => [swatch(kinds[kind[event]]), labels[kind[event]]],
    },
    numeric("Task", task, (key) => events.taskId(key)),
    numeric("Parent", parent, (key) => events.taskId(key)),
    { ...numeric("Thread", events.lane, (lane) => lanes[lane].label), holds: undefined },
    numeric("Start (ms)", events.start, milliseconds),
    numeric("End (ms)", events.end, milliseconds),
    { ...numeric("Elapsed", elapsed, duration), holds: "time" },
    {
      ...numeric("Exclusive", exclusive, duration),
      holds: "time",
      hint: "Elapsed time, less that of the events nested in it",
    },
    { title: "Site", keys: () => alphabetical(site, sites), cell: (event) => sites[site[event]] },
  ];
}

/**
 * Tests whether an event's type, detail or site holds `text`, or its task or parent is that id.
 * @param {Timeline} timeline
 * @param {string} text
 * @returns {(event: number) => boolean}
 */
function matcher({ events, kinds, sites, notes }, text) {
  const wanted = text.trim().replace(/\s+/g, " ").toLowerCase();
  const { kind, site, note, task, parent } = events.columns;
  /** @param {string} name */
  const holds = (name) => name.replace(/\s+/g, " ").toLowerCase().includes(wanted);
  const ofKind = kinds.map(({ label, name }) => holds(label) || holds(name));
  const [ofSite, ofNote] = [sites.map(holds), notes.map(holds)];
  const id = /^\d+$/.test(wanted) ? events.taskWithId(wanted) : NO_TASK;
  if (id !== NO_TASK) return (event) => task[event] === id || parent[event] === id;
  return (event) => ofKind[kind[event]] || ofSite[site[event]] || ofNote[note[event]];
}

export class EventTable {
  #head = html("div", { class: "row head", role: "row" });
  #body = html("div", { class: "rows", role: "rowgroup" });
  #grid = html(
    "div",
    { class: "grid", role: "grid", tabindex: 0, "aria-label": "Events" },
    this.#head,
    this.#body,
  );
  #tally = html("span", { class: "muted", role: "status" });
  #filter = { text: "", kind: "", lane: "" };
  #sort = { column: 4, descending: false };
  /** @type {Uint32Array} Every event, in the order chosen. */
  #sorted = new Uint32Array();
  /** @type {Uint32Array} Those that pass the filter. */
  #shown = new Uint32Array();
  #columns;
  #state;

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
    this.#columns = columnsOf(state.timeline);
    this.element = html("div", { class: "events" }, this.#controls(), this.#grid);
    const { events, to } = state.timeline;
    /** @type {(name: string, widest: string, least: number) => void} */
    const fitColumn = (name, widest, least) =>
      this.#grid.style.setProperty(name, `${Math.max(widest.length + 2, least)}ch`);
    fitColumn("--id", events.taskId(events.columns.idLow.length - 1), 9);
    fitColumn("--moment", milliseconds(to), 12);
    this.#applySort();
    state.watch(["range"], () => this.#applyFilter());
    state.watch(["event"], () => this.#followSelection());
    this.#grid.addEventListener("scroll", () => this.#fillRows());
    this.#grid.addEventListener("keydown", (key) => this.#pressKey(key));
    new ResizeObserver(() => this.#followSelection()).observe(this.#grid);
  }

  #controls() {
    const { events, kinds, lanes } = this.#state.timeline;
    /** @type {(name: "text" | "kind" | "lane") => (value: string) => void} */
    const filterBy = (name) => (value) => {
      this.#filter[name] = value;
      this.#applyFilter();
    };
    /** @type {HTMLInputElement} */
    const search = html("input", {
      type: "search",
      placeholder: "Filter by site, type or task id",
      "aria-label": "Filter events",
      input: () => filterBy("text")(search.value),
    });
    const present = new Set(events.columns.kind);
    /** @type {(items: {label: string}[]) => [string, string][]} */
    const options = (items) => items.map(({ label }, at) => [String(at), label]);
    const kindOptions = options(kinds).filter((_, kind) => present.has(kind));
    return html(
      "div",
      { class: "toolbar" },
      search,
      menu("Type", [["", "All types"], ...kindOptions], filterBy("kind")),
      menu("Thread", [["", "All threads"], ...options(lanes)], filterBy("lane")),
      this.#tally,
    );
  }

  #applySort() {
    const { column, descending } = this.#sort;
    const keys = this.#columns[column].keys();
    const sign = descending ? -1 : 1;
    // An array's sort is stable, and quick on the runs that the lanes already form.
    const order = Array.from(keys, (_, event) => event).sort((a, b) => sign * (keys[a] - keys[b]));
    this.#sorted = Uint32Array.from(order);
    const headers = this.#columns.map(({ title, hint, holds }, at) => {
      const click = () => {
        this.#sort = { column: at, descending: at === column ? !descending : holds === "time" };
        this.#applySort();
        this.#applyFilter();
        this.#head.querySelectorAll("button")[at].focus();
      };
      const sorted = at === column && (descending ? "descending" : "ascending");
      const attributes = { role: "columnheader", class: holds && "number", "aria-sort": sorted };
      return html("div", attributes, html("button", { click, title: hint }, title));
    });
    fill(this.#head, headers);
  }

  #applyFilter() {
    const { timeline, now } = this.#state;
    const { events } = timeline;
    const matches = matcher(timeline, this.#filter.text);
    const [kind, lane] = [this.#filter.kind, this.#filter.lane].map((text) => Number(text || -1));
    const { from, to } = now.range ?? { from: -Infinity, to: Infinity };
    this.#shown = this.#sorted.filter(
      (event) =>
        events.end[event] > from &&
        events.start[event] < to &&
        (kind < 0 || events.columns.kind[event] === kind) &&
        (lane < 0 || events.lane[event] === lane) &&
        matches(event),
    );
    const part = this.#shown.length < events.length ? `${count(this.#shown.length)} of ` : "";
    const scope = now.range ? ", in the selected range" : "";
    fill(this.#tally, `${part}${counted(events.length, "event")}${scope}`);
    this.#body.style.height = `${this.#shown.length * ROW_HEIGHT}px`;
    this.#grid.setAttribute("aria-rowcount", String(this.#shown.length + 1));
    this.#grid.scrollTop = 0;
    this.#fillRows();
  }

  #followSelection() {
    const top = this.#shown.indexOf(this.#state.now.event) * ROW_HEIGHT;
    const room = this.#grid.clientHeight - this.#head.offsetHeight - ROW_HEIGHT;
    const { scrollTop } = this.#grid;
    if (top >= 0 && (top < scrollTop - ROW_HEIGHT || top > scrollTop + room + ROW_HEIGHT)) {
      this.#grid.scrollTop = top - room / 2;
    } else if (top >= 0) {
      this.#grid.scrollTop = Math.min(top, Math.max(scrollTop, top - room));
    }
    this.#fillRows();
  }

  /** @param {KeyboardEvent} key */
  #pressKey(key) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[key.key];
    if (!step) return;
    key.preventDefault();
    const event = this.#shown[this.#shown.indexOf(this.#state.now.event) + step] ?? NO_EVENT;
    if (event !== NO_EVENT) this.#state.showEvent(event);
  }

  #fillRows() {
    const first = Math.floor(this.#grid.scrollTop / ROW_HEIGHT);
    const onScreen = this.#shown.subarray(first, first + this.#grid.clientHeight / ROW_HEIGHT + 2);
    const rows = Array.from(onScreen, (event, at) => {
      const attributes = {
        class: "row",
        role: "row",
        style: `top:${(first + at) * ROW_HEIGHT}px;height:${ROW_HEIGHT}px`,
        "aria-rowindex": first + at + 2,
        "aria-selected": String(event === this.#state.now.event),
        click: () => this.#state.showEvent(event),
      };
      const cells = this.#columns.map(({ holds, cell }) => {
        const element = html("div", { role: "gridcell", class: holds && "number" }, cell(event));
        element.title = element.textContent;
        return element;
      });
      return html("div", attributes, cells);
    });
    fill(this.#body, rows);
  }
}
