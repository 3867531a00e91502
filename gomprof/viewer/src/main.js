// Reads the data that src/view/mod.rs put in the page, and shows it.

import { diffPage } from "#diff";
import { html } from "#dom";
import { fillPage, showPage } from "#frame";
import { jobPage } from "#job";
import { runPage } from "#run";
import { scalePage } from "#scale";

/** @import { Term } from "#books" */
/** @import { JobData } from "#job" */
/** @import { RunData } from "#run" */
/** @import { Diff, Scale } from "./report.d.ts" */

/**
 * @typedef {{terms: Term[], notices: string[], text: string} & (
 *   | {page: "run"} & RunData
 *   | {page: "job"} & JobData
 *   | {page: "scale", scale: Scale}
 *   | {page: "diff", diff: Diff}
 * )} Data
 */

/** @param {Data} data */
function pageOf(data) {
  if (data.page === "run") return runPage(data, data.terms);
  if (data.page === "job") return jobPage(data);
  if (data.page === "scale") return scalePage(data.scale, data.terms);
  return diffPage(data.diff, data.terms);
}

/** @type {Data | undefined} */
let data;
try {
  data = /** @type {Data} */ (JSON.parse(document.getElementById("data")?.textContent ?? ""));
  showPage(await pageOf(data), data);
} catch (error) {
  const message = data
    ? "This page cannot be shown. If a new copy fails too, that is a fault of gomprof's."
    : "This file is incomplete or damaged. Copy it again, or make it anew.";
  fillPage(
    html("div", { class: "document" }, html("p", { role: "alert" }, message), String(error)),
  );
}
