// Reads the table of events.

import { cells, enter, text } from "./browsers.js";
import { read } from "./figures.js";
import { diamond, taskSite } from "./programs.js";

/** @import { Page } from "puppeteer-core" */

const [type, task, parent, thread, start, end, elapsed, exclusive, site] = Array(9).keys();
export const COLUMN = { type, task, parent, thread, start, end, elapsed, exclusive, site };

/**
 * Filters the diamond's table to a site, and gives the rows in which its tasks run.
 * @param {Page} page
 * @param {string} comment
 */
export async function runsOf(page, comment) {
  await enter(page, "Filter events", taskSite(diamond().report, comment).name);
  return (await cells(page, "Events")).filter((row) => /^(Queued task|Task in)/.test(row[type]));
}

/**
 * How many events pass the filter.
 * @param {Page} page
 */
export async function listed(page) {
  return read(await text(page, ".events [role=status]")).value;
}
