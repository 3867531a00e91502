// The page of one run, and its tabs. A tab is built when it is first opened.

import { html } from "#dom";
import { baseName } from "#format";
import { overviewTab } from "#overview";
import { sitesTab } from "#sites";
import { State } from "#state";
import { isDark, showPage } from "#theme";
import { unpackTimeline } from "#timeline";
import { timelineTab } from "#timeline-tab";

/** @import { Term } from "#books" */
/** @import { Sources } from "#sites" */
/** @import { PackedTimeline } from "#timeline" */
/** @import { Report } from "./report.d.ts" */
/** @typedef {{quoted_file: string, timeline: PackedTimeline, sources: Sources}} Recorded */
/** @typedef {{report: Report, recorded: Recorded}} RunData */

/**
 * A site that shares its name with an earlier one, as a loop may with its region, gets its kind too.
 * @param {Report} report
 */
function siteNames({ sites }) {
  const taken = new Set();
  return sites.map(({ id, name, kind }) => {
    const distinct = taken.has(name) ? `${name} (${kind})` : name;
    taken.add(name);
    return id === 0 ? "" : distinct;
  });
}

/**
 * @param {RunData} data
 * @param {Term[]} terms
 */
export async function showRun({ report, recorded: { quoted_file, timeline, sources } }, terms) {
  const state = new State(await unpackTimeline(timeline, siteNames(report)), isDark());
  showTabs(state, baseName(report.command[0] ?? report.file), [
    { title: "Overview", build: () => overviewTab(state, report, terms) },
    { title: "Timeline", build: () => timelineTab(state, quoted_file) },
    { title: "Sites", build: () => sitesTab(state, report, sources) },
  ]);
}

/**
 * @param {State} state
 * @param {string} heading
 * @param {{title: string, build: () => HTMLElement}[]} builders
 */
export function showTabs(state, heading, builders) {
  const tabs = builders.map(({ title, build }) => {
    const name = title.toLowerCase();
    const panel = html("div", { class: "tab", hidden: true });
    return { name, build, panel, anchor: html("a", { href: `#${name}` }, title) };
  });

  // The address names the tab, so that the browser's Back button returns to the one before.
  const named = () => (tabs.find(({ name }) => `#${name}` === location.hash) ?? tabs[0]).name;
  addEventListener("hashchange", () => named() === state.now.tab || state.set({ tab: named() }));
  state.set({ tab: named() });
  showPage({
    title: heading,
    navigation: html(
      "nav",
      {},
      tabs.map(({ anchor }) => anchor),
    ),
    content: tabs.map(({ panel }) => panel),
    onTheme: () => state.set({ dark: isDark() }),
  });
  state.watch(["tab"], () => {
    for (const { name, build, panel, anchor } of tabs) {
      panel.hidden = name !== state.now.tab;
      anchor.ariaCurrent = panel.hidden ? null : "page";
      if (!panel.hidden && !panel.firstChild) panel.append(build());
    }
    if (named() !== state.now.tab) location.hash = state.now.tab;
  });
}
