// Reads the data that src/view/mod.rs put in the page, and shows it.

import { showDiff } from "#diff";
import { showJob } from "#job";
import { showRun } from "#run";
import { showScale } from "#scale";

/** @import { Term } from "#books" */
/** @import { JobData } from "#job" */
/** @import { RunData } from "#run" */
/** @import { Diff, Scale } from "./report.d.ts" */

/**
 * @type {{terms: Term[]} & (
 *   | {page: "run"} & RunData
 *   | {page: "job"} & JobData
 *   | {page: "scale", scale: Scale}
 *   | {page: "diff", diff: Diff}
 * )}
 */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

if (data.page === "run") await showRun(data, data.terms);
else if (data.page === "job") await showJob(data);
else if (data.page === "scale") showScale(data.scale, data.terms);
else showDiff(data.diff, data.terms);
