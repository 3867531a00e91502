// A small table that sorts by any column.

import { follow, recall, remember } from "#address";
import { html, link, refill } from "#dom";
import { count, UNKNOWN } from "#format";

/** @import { Child } from "#dom" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [hint]
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => number | null} [value] Only a column of numbers has one, and sorts.
 * @property {boolean} [isName] Its text may be of any length, and wraps wherever it must.
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 500;

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {(value: number) => string} format
 * @param {string} [hint]
 * @returns {Column<Row>}
 */
export function numbers(title, value, format, hint) {
  /** @param {Row} row */
  const cell = (row) => {
    const number = value(row);
    return number === null ? UNKNOWN : format(number);
  };
  return { title, hint, value, cell };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => Child} cell
 * @returns {Column<Row>}
 */
export function names(title, cell) {
  return { title, cell, isName: true };
}

/**
 * The address holds its order, as the title of a column after a "-" if that descends.
 * @template Row
 * @param {string} label No other table of the page has it.
 * @param {Row[]} rows In their first order.
 * @param {Column<Row>[]} columns
 */
export function table(label, rows, columns) {
  const [holder, key] = [html("div", { class: "table" }), `sort.${label}`];
  let shown = rows.length <= FIRST_ROWS * 1.5 ? rows.length : FIRST_ROWS;
  /** @type {string | undefined} */
  let order;

  /** @param {Column<Row>} column */
  const signOf = ({ title }) => Number(recall(key) === title) - Number(recall(key) === `-${title}`);
  /** @param {Column<Row>} column */
  const header = (column) => {
    const { title, hint, value, isName } = column;
    if (!value) return html("th", { class: isName && "name", title: hint }, title);
    const click = () => {
      remember(key, signOf(column) < 0 ? title : `-${title}`);
      update();
    };
    const sorted = ["descending", false, "ascending"][signOf(column) + 1];
    const attributes = { class: "number", title: hint, "aria-sort": sorted };
    return html("th", attributes, html("button", { click }, title));
  };
  /** @param {Row} row */
  const line = (row) => {
    const cells = columns.map(({ value, cell, isName }) =>
      html("td", { class: isName ? "name" : value && "number" }, cell(row)),
    );
    return html("tr", {}, cells);
  };
  const showMore = () => {
    shown += MORE_ROWS;
    update();
  };
  const update = () => {
    order = recall(key);
    const column = columns.find((it) => it.value && signOf(it) !== 0);
    const sign = column ? signOf(column) : 0;
    /** @param {Row} row */
    const value = (row) => column?.value?.(row) ?? -1;
    const sorted = rows.toSorted((a, b) => sign * (value(a) - value(b)));
    const head = html("thead", {}, html("tr", {}, columns.map(header)));
    const body = html("tbody", {}, sorted.slice(0, shown).map(line));
    const more = shown < rows.length && link(`Show more of the ${count(rows.length)}`, showMore);
    refill(holder, html("table", { "aria-label": label }, head, body), more);
  };
  follow(key, () => order === recall(key) || update());
  return holder;
}
