// Inputs that stand for one of the reader's choices, and follow it when it is changed elsewhere.

import { fill, html, menu } from "#dom";
import { counted } from "#format";

/** @import { Choices } from "#choices" */
/** @import { State } from "#state" */

/**
 * @param {State} state
 * @param {"colour" | "nesting" | "type" | "measure" | "graph" | "tree"} key
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {Partial<Choices>} reset What a new choice makes void.
 */
export function choiceMenu(state, key, label, options, reset = {}) {
  const select = menu(label, options, (value) => state.set({ [key]: value, ...reset }));
  state.watch([key], () => (select.value = state.now[key]));
  return select;
}

/**
 * @param {State} state
 * @param {"filter" | "search"} key
 * @param {string} label
 * @param {string} placeholder
 */
export function searchBox(state, key, label, placeholder) {
  const input = () => state.set({ [key]: box.value });
  /** @type {HTMLInputElement} */
  const box = html("input", { type: "search", placeholder, "aria-label": label, input });
  state.watch([key], () => box.value === state.now[key] || (box.value = state.now[key]));
  return box;
}

/**
 * @param {State} state
 * @param {"path" | "table"} key
 * @param {string} label
 * @param {string} title
 */
export function checkbox(state, key, label, title, disabled = false) {
  const change = () => state.set({ [key]: box.checked });
  /** @type {HTMLInputElement} */
  const box = html("input", { type: "checkbox", disabled, change });
  state.watch([key], () => (box.checked = state.now[key]));
  return html("label", { title }, box, label);
}

/**
 * Offers each lane, and each group of lanes.
 * @param {State} state
 */
export function laneMenu(state) {
  const { lanes } = state.timeline;
  /** @type {Map<string, number[]>} */
  const groups = new Map();
  lanes.forEach(({ group }, lane) => groups.get(group)?.push(lane) ?? groups.set(group, [lane]));
  /** @type {[string, string][]} */
  const options = [...groups].flatMap(([group, members]) => {
    /** @type {[string, string][]} */
    const each = members.map((lane) => [String(lane), lanes[lane].label]);
    return groups.size > 1 && members.length > 1 ? [[members.join(), group], ...each] : each;
  });
  const select = menu("Thread", [["", "All threads"], ...options], (value) =>
    state.set({ lanes: value ? value.split(",").map(Number) : [] }),
  );
  const byHand = html("option");
  state.watch(["lanes"], () => {
    byHand.remove();
    select.value = byHand.value = state.now.lanes.join();
    if (select.selectedIndex >= 0) return;
    fill(byHand, counted(state.now.lanes.length, "thread"));
    select.append(byHand);
    byHand.selected = true;
  });
  return select;
}
