// The functions and the sites that have most of a run's time.

import { html, section } from "#dom";
import { baseName, duration, percent, siteKind } from "#format";
import { functionLink, siteLink } from "#links";
import { origin, ROOT, WHOLE_RUN } from "#profile";
import { siteTimes } from "#sites";
import { names, numbers, table } from "#table";

/** @import { State } from "#state" */
/** @import { Site } from "./report.d.ts" */

/** These are the terminal's limits too. */
const MOST_ROWS = 5;
const LEAST_FUNCTION_SHARE = 0.005;
const LEAST_SAMPLED_NANOSECONDS = 20e6;

/** @param {State} state */
function hotFunctions(state) {
  const { profile } = state.timeline;
  const byNode = profile.byNode(WHOLE_RUN, "cpu");
  const [{ own }, whole] = [profile.byFunction(byNode), byNode.total[ROOT]];
  if (whole < LEAST_SAMPLED_NANOSECONDS) return null;
  /** @param {number} callee */
  const place = (callee) => {
    const caller = profile.namedCaller(byNode, callee);
    if (caller) return `from ${caller.shortName}`;
    const { file } = profile.functions[callee];
    const [hottest] = profile.byLine(byNode, callee).sort((a, b) => b.own - a.own);
    return file && hottest
      ? `${baseName(file)}:${hottest.line}`
      : origin(profile.functions[callee]);
  };
  const rows = profile
    .hottest(own, MOST_ROWS)
    .filter((at) => own[at] >= LEAST_FUNCTION_SHARE * whole);
  const places = new Map(rows.map((callee) => [callee, place(callee)]));
  return table("Hot functions", rows, [
    names("Function", (callee) => [
      functionLink(state, callee, WHOLE_RUN),
      html("span", { class: "muted" }, ` ${places.get(callee)}`),
    ]),
    numbers("Self", (callee) => own[callee], duration, "CPU time in its own code"),
    numbers("Of CPU time", (callee) => own[callee] / whole, percent),
  ]);
}

/**
 * @param {State} state
 * @param {Site[]} sites
 */
function busiestSites(state, sites) {
  return (
    sites.length > 0 &&
    table("Busiest sites", sites, [
      names("Site", (site) => [
        siteLink(state, site.id) || site.name,
        // A name that another site has too is shown with its kind already.
        state.timeline.sites[site.id] === site.name &&
          html("span", { class: "muted" }, ` ${siteKind(site.kind).toLowerCase()}`),
      ]),
      ...siteTimes(),
    ])
  );
}

/**
 * @param {State} state
 * @param {Site[]} sites The busiest.
 */
export function hotSpots(state, sites = []) {
  const tables = [hotFunctions(state), busiestSites(state, sites)];
  return tables.some(Boolean) && section("Hot spots", html("div", { class: "columns" }, tables));
}
