// A small table that sorts by any column.

import { fill, html, link } from "#dom";
import { count, UNKNOWN } from "#format";

/** @import { Child } from "#dom" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [hint]
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => number | null} [value] Only a column of numbers has one, and sorts.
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
 * @param {string} label
 * @param {Row[]} rows In their first order.
 * @param {Column<Row>[]} columns
 */
export function table(label, rows, columns) {
  const holder = html("div", { class: "table" });
  let shown = rows.length <= FIRST_ROWS * 1.5 ? rows.length : FIRST_ROWS;
  let order = { column: -1, sign: -1 };

  /** @type {(column: Column<Row>, at: number) => HTMLElement} */
  const header = ({ title, hint, value }, at) => {
    if (!value) return html("th", { title: hint }, title);
    const click = () => {
      order = { column: at, sign: order.column === at ? -order.sign : -1 };
      rows = rows.toSorted((a, b) => order.sign * ((value(a) ?? -1) - (value(b) ?? -1)));
      update();
      holder.querySelectorAll("th")[at].querySelector("button")?.focus();
    };
    const sorted = order.column === at && (order.sign < 0 ? "descending" : "ascending");
    const attributes = { class: "number", title: hint, "aria-sort": sorted };
    return html("th", attributes, html("button", { click }, title));
  };
  /** @param {Row} row */
  const line = (row) => {
    const cells = columns.map(({ value, cell }) =>
      html("td", { class: value && "number" }, cell(row)),
    );
    return html("tr", {}, cells);
  };
  const showMore = () => {
    shown += MORE_ROWS;
    update();
  };
  const update = () => {
    const head = html("thead", {}, html("tr", {}, columns.map(header)));
    const body = html("tbody", {}, rows.slice(0, shown).map(line));
    const more = shown < rows.length && link(`Show more of the ${count(rows.length)}`, showMore);
    fill(holder, html("table", { "aria-label": label }, head, body), more);
  };
  update();
  return holder;
}
