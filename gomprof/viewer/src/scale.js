// The page of `gomprof scale`.

import { booksBars, termsUsed, totalOf } from "#books";
import { findingList, tiles, verdictText } from "#cards";
import { facts, html, section, svg } from "#dom";
import { baseName, commandLine, count, counted, percent, roundStep, seconds, times } from "#format";
import { legend } from "#palette";
import { numbers, table } from "#table";

/** @import { Term } from "#books" */
/** @import { Scale, ScaleRow } from "./report.d.ts" */

const [WIDTH, HEIGHT] = [400, 260];

/** @type {{name: string, of: (row: ScaleRow) => number | null}[]} */
const SERIES = [
  { name: "ideal", of: (row) => row.threads },
  { name: "predicted", of: (row) => row.predicted_speedup },
  { name: "measured", of: (row) => row.speedup },
];

/**
 * Speedups count from the first run. If that had several threads, its own is not measured.
 * @param {ScaleRow[]} rows
 */
function assumedRow([first]) {
  return first.threads > 1 ? first : null;
}

/** @param {ScaleRow[]} rows */
function keys(rows) {
  const lines = SERIES.toReversed().map(({ name }, at) => [
    svg(
      "g",
      { class: `series ${name}` },
      svg("polyline", { points: `${at * 105},-22 ${at * 105 + 26},-22` }),
    ),
    svg("text", { x: at * 105 + 32, y: -18 }, name),
  ]);
  const dot = svg("circle", { class: "assumed", cx: 310, cy: -22, r: 4 });
  const assumed = [
    svg("g", { class: "series measured" }, dot),
    svg("text", { x: 320, y: -18 }, "assumed"),
  ];
  return [lines, assumedRow(rows) && assumed];
}

/** @param {ScaleRow[]} rows */
function speedupChart(rows) {
  const mostThreads = Math.max(...rows.map((row) => row.threads));
  const highest = Math.max(...rows.flatMap((row) => SERIES.map(({ of }) => of(row) ?? 0)));
  const step = roundStep(highest / 6);
  const steps = Math.ceil(highest / step);
  /** @param {number} threads */
  const x = (threads) => (threads / mostThreads) * WIDTH;
  /** @param {number} speedup */
  const y = (speedup) => HEIGHT * (1 - speedup / (steps * step));

  const grid = Array.from({ length: steps + 1 }, (_, at) => [
    svg("line", { class: "rule", x2: WIDTH, y1: y(at * step), y2: y(at * step) }),
    svg(
      "text",
      { x: -8, y: y(at * step) + 4, "text-anchor": "end" },
      `${+(at * step).toFixed(1)}×`,
    ),
  ]);
  let free = Infinity;
  const ticks = rows
    .toSorted((a, b) => b.threads - a.threads)
    .map(({ threads }) => {
      if (x(threads) > free) return null;
      free = x(threads) - 22;
      return svg(
        "text",
        { x: x(threads), y: HEIGHT + 17, "text-anchor": "middle" },
        count(threads),
      );
    });
  const lines = SERIES.map(({ name, of }) => {
    const points = rows
      .toSorted((a, b) => a.threads - b.threads)
      .flatMap((row) => (of(row) === null ? [] : [{ threads: row.threads, value: of(row) ?? 0 }]));
    const dots = points.map(({ threads, value }) => {
      const how = threads === assumedRow(rows)?.threads ? "assumed" : name;
      const title = svg("title", {}, `${counted(threads, "thread")}: ${times(value)} ${how}`);
      return svg("circle", { class: how, cx: x(threads), cy: y(value), r: 4 }, title);
    });
    const path = points.map(({ threads, value }) => `${x(threads)},${y(value)}`).join(" ");
    return svg("g", { class: `series ${name}` }, svg("polyline", { points: path }), dots);
  });
  const caption = svg("text", { x: WIDTH / 2, y: HEIGHT + 35, "text-anchor": "middle" }, "threads");
  const viewBox = `-42 -34 ${WIDTH + 58} ${HEIGHT + 76}`;
  const attributes = { class: "chart", viewBox, role: "img", "aria-label": "Speedup by threads" };
  return svg("svg", attributes, grid, ticks, caption, keys(rows), lines);
}

/**
 * @param {ScaleRow[]} rows
 * @param {Term[]} terms
 */
function losses(rows, terms) {
  const bars = rows.map(({ threads, books, extra_computation_seconds }) => {
    const extra = Math.max(extra_computation_seconds, 0);
    return {
      label: counted(threads, "thread"),
      books: /** @type {Record<string, number>} */ ({
        ...books,
        work: books.work - extra,
        extra_computation: extra,
      }),
      figure: seconds(totalOf(books)),
    };
  });
  const used = termsUsed(
    terms,
    bars.map(({ books }) => books),
  );
  /** @type {import("#table").Column<(typeof bars)[number]>[]} */
  const shares = used.map(({ key, label, meaning }) =>
    numbers(label, ({ books }) => books[key] / totalOf(books), percent, meaning),
  );
  return section(
    "Losses",
    html(
      "p",
      { class: "muted" },
      "Each bar is the time of all threads together. With perfect scaling, all would be as long ",
      "as the first; whatever makes one longer is a loss.",
    ),
    legend(used),
    booksBars(terms, bars),
    table("Losses", bars, [
      { title: "", cell: ({ label }) => html("span", { class: "unbroken" }, label) },
      ...shares,
    ]),
  );
}

/**
 * @param {Scale} scale
 * @param {Term[]} terms
 */
export function scalePage({ command, rows, growing_loss, findings, verdict }, terms) {
  const best = rows.reduce((best, row) => (row.seconds < best.seconds ? row : best));
  const title = `scale ${baseName(command[0] ?? "")}`;
  const heading = facts([["Command", html("code", {}, commandLine(command))]]);
  if (rows.every((row) => row.seconds === 0)) {
    return { title, content: html("div", { class: "document" }, heading) };
  }
  const assumed = assumedRow(rows);
  const basis = assumed ? ` Supposes ${times(assumed.speedup)} with ${assumed.threads}.` : "";
  const loss = terms.find(({ key }) => key === growing_loss);
  const figures = tiles([
    [
      "Best speedup",
      times(best.speedup),
      `With ${counted(best.threads, "thread")}, in ${seconds(best.seconds)}.${basis}`,
    ],
    ["Efficiency there", percent(best.speedup / best.threads), "Speedup over threads."],
    ["Loss that grows most", loss?.label ?? "None", loss?.meaning ?? ""],
  ]);
  const speedups = table("Speedup", rows, [
    numbers("Threads", (row) => row.threads, count),
    numbers("Time", (row) => row.seconds, seconds),
    {
      ...numbers("Speedup", (row) => row.speedup, times),
      cell: (row) => (row === assumed ? "assumed " : "") + times(row.speedup),
    },
    {
      ...numbers(
        "Predicted",
        (row) => row.predicted_speedup,
        times,
        "From the first run's task graph",
      ),
      cell: (row) => (row.prediction_is_lower_bound ? "≥ " : "") + times(row.predicted_speedup),
    },
    numbers("Efficiency", (row) => row.speedup / row.threads, percent, "Speedup over threads"),
  ]);
  const content = html(
    "div",
    { class: "document" },
    heading,
    figures,
    section("Speedup", html("div", { class: "columns" }, speedupChart(rows), speedups)),
    losses(rows, terms),
    section(
      "Findings with the most threads",
      verdictText(verdict),
      findingList(findings, { verdict }),
    ),
  );
  return { title, content };
}
