// Shows where threads' time went, as stacked bars.

import { html } from "#dom";
import { percent, seconds } from "#format";
import { paintStyle } from "#palette";

/** @import { Paint } from "#palette" */
/** @import { Books } from "./report.d.ts" */
/** @typedef {Paint & {key: string}} Term */

/** @param {Books} books */
export function totalOf(books) {
  return Object.values(books).reduce((sum, time) => sum + time, 0);
}

/**
 * The terms that have time in any of the books.
 * @param {Term[]} terms
 * @param {Books[]} allBooks
 */
export function termsUsed(terms, allBooks) {
  return terms.filter(({ key }) => allBooks.some((books) => books[key] > 0));
}

/**
 * @param {Term[]} terms
 * @param {Books} books
 * @param {number} full The seconds that fill the bar's width.
 */
export function booksBar(terms, books, full) {
  const total = totalOf(books);
  const parts = termsUsed(terms, [books]).map((term) => {
    const time = books[term.key];
    return html("span", {
      class: `paint ${term.class}`,
      style: `${paintStyle(term)};width:${(100 * time) / full}%`,
      title: `${term.label}: ${seconds(time)}, ${percent(time / total)}`,
    });
  });
  const description = parts.map(({ title }) => title).join("; ");
  return html("div", { class: "bar", role: "img", "aria-label": description }, parts);
}

/**
 * Bars on one scale, each between a label and a figure.
 * @param {Term[]} terms
 * @param {{label: string, books: Books, figure: string, group?: string}[]} rows Groups are named if
 *   there are several.
 */
export function booksBars(terms, rows) {
  const full = Math.max(...rows.map(({ books }) => totalOf(books)));
  const hasGroups = rows.some(({ group }) => group !== rows[0].group);
  const cells = rows.map(({ label, books, figure, group }, at) => [
    hasGroups && group !== rows[at - 1]?.group && html("b", {}, group),
    html("span", {}, label),
    booksBar(terms, books, full),
    html("span", { class: "number muted" }, figure),
  ]);
  return html("div", { class: "bars" }, cells);
}
