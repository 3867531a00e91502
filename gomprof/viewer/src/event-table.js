// The table of events. Only the rows on screen exist, so its length does not matter.

import { choiceMenu, laneMenu, searchBox } from "#controls";
import { fill, html, link } from "#dom";
import { NO_EVENT, NO_TASK } from "#events";
import { contains, count, counted, duration } from "#format";
import { swatch } from "#palette";

/** @import { Child } from "#dom" */
/** @import { State } from "#state" */
/** @import { Timeline } from "#timeline" */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} style The class that gives it its width, and hides it where room is short.
 * @property {string} [hint]
 * @property {"number" | "time"} [holds] Times sort longest first.
 * @property {() => Float64Array} keys By event.
 * @property {(event: number) => Child} cell
 */

const ROW_HEIGHT = 22;
/** Events are in order of start until the reader chooses. */
const USUAL_COLUMN = 4;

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
 * Where room is short, the functions' names are cut first and then the files', but never a line.
 * @param {string} name
 */
function siteParts(name) {
  const parts = name.split(/(\S+)(:\d+(?:-\d+)?)(?= |$)/);
  return parts.map((part, at) => html("span", { class: ["", "file", "line"][at % 3] }, part));
}

/**
 * @param {Timeline} timeline
 * @returns {Column[]}
 */
function columnsOf({ events, kinds, sites, lanes }) {
  const { kind, task, parent, elapsed, exclusive, site } = events.columns;
  /** @type {(title: string, style: string, keys: Float64Array, text: (key: number) => string) => Column} */
  const numeric = (title, style, keys, text) => {
    return { title, style, holds: "number", keys: () => keys, cell: (event) => text(keys[event]) };
  };
  const labels = kinds.map(({ label }) => label);
  return [
    {
      title: "Type",
      style: "type",
      keys: () => alphabetical(kind, labels),
      cell: (event) => [swatch(kinds[kind[event]]), labels[kind[event]]],
    },
    {
      ...numeric("Task", "id minor", task, (key) => events.taskId(key)),
      hint: "Each thread numbers its own tasks. A prefix, as in 2.17, tells the threads apart",
    },
    numeric("Parent", "id minor", parent, (key) => events.taskId(key)),
    { ...numeric("Thread", "lane minor", events.lane, (at) => lanes[at].label), holds: undefined },
    numeric("Start (ms)", "moment", events.start, milliseconds),
    numeric("End (ms)", "moment spare", events.end, milliseconds),
    { ...numeric("Elapsed", "length", elapsed, duration), holds: "time" },
    {
      ...numeric("Exclusive", "length minor", exclusive, duration),
      holds: "time",
      hint: "Elapsed time, less that of the events nested in it",
    },
    {
      title: "Site",
      style: "site",
      keys: () => alphabetical(site, sites),
      cell: (event) => siteParts(sites[site[event]]),
    },
  ];
}

/** @param {Column} column */
function classOf({ style, holds }) {
  return holds ? `${style} number` : style;
}

/**
 * Tests whether an event's type, detail or site holds `text`, or its task or parent is that id.
 * @param {Timeline} timeline
 * @param {string} text
 * @returns {(event: number) => boolean}
 */
function matcher({ events, kinds, sites, notes }, text) {
  const { kind, site, note, task, parent } = events.columns;
  const holds = contains(text);
  const ofKind = kinds.map(({ label, name }) => holds(label) || holds(name));
  const [ofSite, ofNote] = [sites.map(holds), notes.map(holds)];
  const id = events.taskWithId(text.trim());
  return (event) =>
    ofKind[kind[event]] ||
    ofSite[site[event]] ||
    ofNote[note[event]] ||
    (id !== NO_TASK && (task[event] === id || parent[event] === id));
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
  #lost = html("span", { class: "lost", role: "note" });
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
    const { events, lanes, to } = state.timeline;
    /** @type {(name: string, texts: string[], least: number) => void} */
    const fitColumn = (name, texts, least) => {
      const width = texts.reduce((most, { length }) => Math.max(most, length + 2), least);
      this.#grid.style.setProperty(name, `${width}ch`);
    };
    // Ids are in order, so each thread's longest comes just before the next thread's first.
    const { idHigh } = events.columns;
    const lasts = Array.from(idHigh.keys()).filter((at) => idHigh[at] !== idHigh[at + 1]);
    fitColumn(
      "--id",
      lasts.map((task) => events.taskId(task)),
      9,
    );
    fitColumn(
      "--lane",
      lanes.map(({ label }) => label.slice(0, 18)),
      10,
    );
    fitColumn("--moment", [milliseconds(to)], 12);
    state.watch(["sort"], () => this.#applySort());
    state.watch(["sort", "range", "lanes", "filter", "type"], () => this.#applyFilter());
    state.watch(["event"], () => this.#followSelection());
    this.#grid.addEventListener("scroll", () => this.#fillRows());
    this.#grid.addEventListener("keydown", (key) => this.#pressKey(key));
    new ResizeObserver(() => this.#followSelection()).observe(this.#grid);
  }

  #controls() {
    const { events, kinds } = this.#state.timeline;
    const present = new Set(events.columns.kind);
    /** @type {[string, string][]} */
    const types = kinds.filter((_, kind) => present.has(kind)).map((it) => [it.name, it.label]);
    const unfilter = () => this.#state.jump({ range: null, lanes: [], filter: "", type: "" });
    fill(this.#lost, "The selected event is filtered out. ", link("List all", unfilter));
    return html(
      "div",
      { class: "toolbar" },
      searchBox(this.#state, "filter", "Filter events", "Filter by site, line, type or task"),
      choiceMenu(this.#state, "type", "Type", [["", "All types"], ...types]),
      laneMenu(this.#state),
      this.#lost,
      this.#tally,
    );
  }

  #applySort() {
    const { sort } = this.#state.now;
    const chosen = this.#columns.find(({ title }) => title === sort.replace(/^-/, ""));
    const descending = chosen !== undefined && sort.startsWith("-");
    const column = chosen ?? this.#columns[USUAL_COLUMN];
    const keys = column.keys();
    const sign = descending ? -1 : 1;
    // An array's sort is stable, and quick on the runs that the lanes already form.
    const order = Array.from(keys, (_, event) => event).sort((a, b) => sign * (keys[a] - keys[b]));
    this.#sorted = Uint32Array.from(order);
    const headers = this.#columns.map((it, at) => {
      const click = () => {
        const descends = it === column ? !descending : it.holds === "time";
        this.#state.set({ sort: descends ? `-${it.title}` : it.title });
        this.#head.querySelectorAll("button")[at].focus();
      };
      const sorted = it === column && (descending ? "descending" : "ascending");
      const attributes = { role: "columnheader", class: classOf(it), "aria-sort": sorted };
      return html("div", attributes, html("button", { click, title: it.hint }, it.title));
    });
    fill(this.#head, headers);
  }

  #applyFilter() {
    const { timeline, now } = this.#state;
    const { events, kinds } = timeline;
    const [matches, lanes] = [matcher(timeline, now.filter), new Set(now.lanes)];
    const kind = now.type ? kinds.findIndex(({ name }) => name === now.type) : -1;
    const { from, to } = now.range ?? { from: -Infinity, to: Infinity };
    this.#shown = this.#sorted.filter(
      (event) =>
        events.end[event] > from &&
        events.start[event] < to &&
        (kind < 0 || events.columns.kind[event] === kind) &&
        (lanes.size === 0 || lanes.has(events.lane[event])) &&
        matches(event),
    );
    const part = this.#shown.length < events.length ? `${count(this.#shown.length)} of ` : "";
    const scope = now.range ? ", in the selected range" : "";
    fill(this.#tally, `${part}${counted(events.length, "event")}${scope}`);
    this.#body.style.height = `${this.#shown.length * ROW_HEIGHT}px`;
    this.#grid.setAttribute("aria-rowcount", String(this.#shown.length + 1));
    this.#grid.scrollTop = 0;
    this.#followSelection();
  }

  #followSelection() {
    const top = this.#shown.indexOf(this.#state.now.event) * ROW_HEIGHT;
    this.#lost.hidden = top >= 0 || this.#state.now.event === NO_EVENT;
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
      const cells = this.#columns.map((it) => {
        const element = html("div", { role: "gridcell", class: classOf(it) }, it.cell(event));
        element.title = element.textContent;
        return element;
      });
      return html("div", attributes, cells);
    });
    fill(this.#body, rows);
  }
}
