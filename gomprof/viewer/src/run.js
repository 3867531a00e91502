// The page of one run.

import { baseName, shortCommand } from "#format";
import { functionsTab } from "#functions-tab";
import { overviewTab } from "#overview";
import { sitesTab } from "#sites";
import { State } from "#state";
import { tabbedPage } from "#tabs";
import { unpackTimeline } from "#timeline";
import { timelineTab } from "#timeline-tab";

/** @import { Term } from "#books" */
/** @import { Recorded } from "#timeline" */
/** @import { Report } from "./report.d.ts" */

/**
 * @typedef {object} RunData
 * @property {Report} report
 * @property {string} ending
 * @property {string[]} prediction_remarks
 * @property {number[]} busiest_sites
 * @property {boolean} is_task_overhead_typical
 * @property {Recorded} recorded
 */

/**
 * A site that shares its name with an earlier one, as a loop may with its region, gets its kind too,
 * and if need be a number.
 * @param {Report} report
 */
function siteNames({ sites }) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  /** @param {string} key */
  const use = (key) => uses.set(key, (uses.get(key) ?? 0) + 1).get(key);
  return sites.map(({ id, name, kind }) => {
    if (id === 0) return "";
    const [ofName, ofKind] = [use(name), use(`${name} (${kind})`)];
    return ofName === 1 ? name : `${name} (${kind}${ofKind === 1 ? "" : ` ${ofKind}`})`;
  });
}

/**
 * @param {RunData} data
 * @param {Term[]} terms
 */
export async function runPage(data, terms) {
  const { report, recorded } = data;
  const state = new State(await unpackTimeline(recorded, siteNames(report)));
  return tabbedPage(state, shortCommand(report.command) || baseName(report.file), {
    Overview: () => overviewTab(state, data, terms),
    Timeline: () => timelineTab(state, recorded),
    Functions: () => functionsTab(state, recorded.sources),
    Sites: () => sitesTab(state, report, recorded.sources),
  });
}
