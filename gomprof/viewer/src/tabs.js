// The page of a recording: its tabs, each of which is built when it is first opened.

import { html } from "#dom";
import { interval } from "#format";
import { openNotices } from "#frame";

/** @import { Page } from "#frame" */
/** @import { State } from "#state" */

/**
 * @param {State} state
 * @param {string} title
 * @param {Record<string, () => HTMLElement>} builders By the tab's title.
 * @param {string[]} notices Those that the terminal has no need of.
 * @returns {Page}
 */
export function tabbedPage(state, title, builders, notices = []) {
  const tabs = Object.entries(builders).map(([title, build]) => {
    const name = title.toLowerCase();
    const anchor = html("a", { href: `#${name}` }, title);
    anchor.addEventListener("click", (click) => {
      // The link alone would forget all other choices, and in a frame it would leave the page.
      click.preventDefault();
      state.jump({ tab: name });
    });
    return { name, build, anchor, panel: html("div", { class: "tab", hidden: true }), scrollY: 0 };
  });
  const show = () => {
    const next = tabs.find(({ name }) => name === state.now.tab) ?? tabs[0];
    const last = tabs.find(({ panel }) => !panel.hidden);
    if (next === last) return;
    if (last) last.scrollY = scrollY;
    for (const { panel, anchor } of tabs) {
      panel.hidden = panel !== next.panel;
      anchor.ariaCurrent = panel.hidden ? null : "page";
    }
    openNotices(next.name !== "timeline");
    if (!next.panel.firstChild) next.panel.append(next.build());
    if (last) scrollTo(0, next.scrollY);
  };
  state.watch(["tab"], show);
  const { from, to } = state.timeline;
  const part = `The timeline holds only ${interval(from, to)}. With nothing selected, other tabs are of the whole run.`;
  return {
    title,
    navigation: html("nav", {}, ...tabs.map(({ anchor }) => anchor)),
    content: tabs.map(({ panel }) => panel),
    notices: state.isWindow ? [...notices, part] : notices,
  };
}
