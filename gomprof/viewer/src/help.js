// How to read the timeline, and how to get around in it.

import { facts, html } from "#dom";

/** @type {[string, string][]} */
const READING = [
  ["Top chart", "All threads added up. The height of the blue is how many are at work."],
  [
    "Thick strip",
    "What a thread was doing. Where one pixel covers several things, each gets its share of the height.",
  ],
  ["Rows below it", "The thread's events, each under the one that it ran within."],
  [
    "Dashed line",
    "Along the top of a strip: the recorder folded events here, so some are missing.",
  ],
  ["Solid arrow", "From where a task was created to where it ran."],
  ["Dashed arrow", "From a task to one that depends on it."],
];

/** @type {[string, string][]} */
const CONTROLS = [
  ["Wheel, + −", "Zoom"],
  ["Drag, arrow keys", "Pan"],
  ["Click", "Select an event, or open a thread by its name"],
  ["Ctrl + click", "Select threads by their names"],
  ["N, P", "Go to the next or the previous event of the same kind and site"],
  ["Shift + drag", "Select a time range. A drag in the top chart does too"],
  ["F, double click", "Zoom to the selection"],
  ["0", "Show the whole run"],
  ["Esc", "Clear the selection"],
  ["Back", "Undo a jump. The address holds the view, so it can be sent with the file"],
];

export function helpButton() {
  const sheet = html(
    "div",
    { id: "help", class: "sheet help", popover: "auto" },
    html("h3", {}, "Reading the timeline"),
    facts(READING),
    html("h3", {}, "Getting around"),
    facts(CONTROLS),
  );
  return [html("button", { popovertarget: "help" }, "How to read this"), sheet];
}
