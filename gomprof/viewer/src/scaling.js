// How far a run can scale.

import { html, remark, section } from "#dom";
import { count, seconds, times } from "#format";

/** @import { Prediction, Report } from "./report.d.ts" */

/** @param {Prediction[]} predictions */
function predictionTable(predictions) {
  /** @type {(title: string, text: (row: Prediction) => string) => HTMLElement} */
  const line = (title, text) =>
    html(
      "tr",
      {},
      html("th", { scope: "row", class: "unbroken" }, title),
      predictions.map((row) => html("td", { class: "number" }, text(row))),
    );
  const lines = [
    line("Threads", (row) => count(row.threads) + (row.is_lower_bound ? " or more" : "")),
    line("Speedup", (it) => (it.is_lower_bound ? "≥ " : "") + times(it.calibrated_speedup)),
  ];
  return html("div", { class: "table" }, html("table", { "aria-label": "Predictions" }, lines));
}

/**
 * The parallelism is given only where it bounds the predictions. It does not if more threads would
 * divide a static loop more finely, or if the sequential version has more work.
 * @param {Report} report
 * @param {Prediction[]} predictions
 */
function limit({ parallelism, parallelism_is_lower_bound: isBound, ...report }, predictions) {
  if (predictions.some((it) => isBound || it.calibrated_speedup > (parallelism ?? 0))) return null;
  const figure = html("b", { "data-fact": "Parallelism" }, times(parallelism));
  return html(
    "p",
    {},
    `Of ${seconds(report.work_seconds)} of work, ${isBound ? "at most " : ""}`,
    `${seconds(report.span_seconds)} lies on the critical path and has to run in order. So `,
    isBound ? "its parallelism is at least " : "the most that any number of threads could gain is ",
    figure,
    ".",
  );
}

/**
 * @param {Report} report
 * @param {string[]} remarks What the predictions suppose.
 */
export function scaling(report, remarks) {
  // Past the first bound, the figures would level off where the program may not.
  const all = report.predictions.slice(1);
  const predictions = all.slice(0, all.findIndex((it) => it.is_lower_bound) + 1 || all.length);
  return section(
    "How far it can scale",
    limit(report, predictions),
    predictions.length > 0 && [
      html("p", {}, "Predicted from this run:"),
      predictionTable(predictions),
      remarks.length > 0 && remark(`(${remarks.join("; ")})`),
    ],
  );
}
