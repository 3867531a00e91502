// The page of `gomprof diff`.

import { booksBars, termsUsed, totalOf } from "#books";
import { tiles } from "#cards";
import { html, section } from "#dom";
import { baseName, count, counted, seconds, siteKind, times, UNKNOWN } from "#format";
import { labelled } from "#palette";
import { names, numbers, table } from "#table";

/** @import { Term } from "#books" */
/** @import { Tile } from "#cards" */
/** @import { Column } from "#table" */
/** @import { Diff, Pair, SiteDiff } from "./report.d.ts" */

/** @param {number} difference In seconds. */
function signed(difference) {
  return `${["−", "", "+"][Math.sign(difference) + 1]}${seconds(Math.abs(difference))}`;
}

/**
 * A column that shows a change, over the two values.
 * @param {string} title
 * @param {(site: SiteDiff) => Pair<number>} pairOf
 * @returns {Column<SiteDiff>}
 */
function change(title, pairOf) {
  /** @param {SiteDiff} site */
  const value = (site) => pairOf(site)[1] - pairOf(site)[0];
  /** @param {SiteDiff} site */
  const cell = (site) =>
    pairOf(site).some(Boolean) && [
      html("div", {}, signed(value(site))),
      html("small", { class: "muted" }, pairOf(site).map(seconds).join(" → ")),
    ];
  return { title, value, cell };
}

/** @param {Diff} diff */
function runTimes({ files, threads, finished, seconds: lengths }) {
  /** @type {(title: string, at: number) => Tile} */
  const run = (title, at) => [
    title,
    (finished[at] ? "" : "≥ ") + seconds(lengths[at]),
    `${files[at]}, ${counted(threads[at], "thread")}`,
  ];
  return [run("Before", 0), run("After", 1)];
}

/**
 * @param {Diff} diff
 * @returns {Tile}
 */
function verdict({ finished, seconds: [before, after] }) {
  if (!finished.every(Boolean)) return ["Change", UNKNOWN, "Unknown, since a run did not finish."];
  if (before <= 0 || after <= 0)
    return ["Change", UNKNOWN, "Unknown, since a run has no measured time."];
  const ratio = times(Math.max(before / after, after / before));
  const direction = ratio === times(1) ? "" : after < before ? " faster" : " slower";
  return ["Change", ratio + direction, signed(after - before)];
}

/**
 * @param {Diff} diff
 * @param {Term[]} terms
 */
export function diffPage(diff, terms) {
  const { files, books, sites } = diff;
  const figures = tiles([...runTimes(diff), verdict(diff)]);
  const bars = ["Before", "After"].map((label, at) => {
    return { label, books: books[at], figure: seconds(totalOf(books[at])) };
  });
  const ofTerms = table("Books", termsUsed(terms, books), [
    { title: "", cell: labelled },
    numbers("Before", ({ key }) => books[0][key], seconds),
    numbers("After", ({ key }) => books[1][key], seconds),
    numbers("Change", ({ key }) => books[1][key] - books[0][key], signed),
  ]);
  const ofSites = table("Sites", sites, [
    names("Site", (site) => site.name),
    { title: "Kind", cell: (site) => siteKind(site.kind) },
    {
      title: "Count",
      value: (site) => site.count[1] - site.count[0],
      cell: (site) => [...new Set(site.count)].map(count).join(" → "),
    },
    change("Work", (site) => site.work_seconds),
    change("Wait", (site) => site.wait_seconds),
    change("Idle caused", (site) => site.idle_caused_seconds),
  ]);
  const content = html(
    "div",
    { class: "document" },
    figures,
    section("Where the threads' time went", booksBars(terms, bars), ofTerms),
    sites.length > 0 && section("Sites, largest change first", ofSites),
  );
  return { title: `diff ${files.map(baseName).join(" → ")}`, content };
}
