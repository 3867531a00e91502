// Links from one tab to a site or a function on another.

import { link } from "#dom";

/** @import { Choices } from "#choices" */
/** @import { State } from "#state" */

/**
 * @param {State} state
 * @param {number} site
 */
export function siteLink(state, site) {
  const name = state.timeline.sites[site];
  return name && link(name, () => state.jump({ tab: "sites", site }));
}

/**
 * @param {State} state
 * @param {number} callee
 * @param {Partial<Choices>} scope The selection that the link's figures are of.
 */
export function functionLink(state, callee, scope) {
  const { name, shortName } = state.timeline.profile.functions[callee];
  const shown = { tab: "functions", function: callee, focus: [], search: "" };
  const button = link(shortName, () => state.jump({ ...shown, measure: "cpu", ...scope }));
  button.title = name;
  return button;
}
