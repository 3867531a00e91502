// The processes of a run that has several.

import { html, link, section } from "#dom";
import { commandLine, count, counted, seconds, shortCommand, words } from "#format";
import { names, numbers, table } from "#table";

/** @import { State } from "#state" */
/** @import { Report } from "./report.d.ts" */

/**
 * @param {State} state
 * @param {Report} report
 */
export function processSection(state, { processes = [] }) {
  if (processes.length < 2) return null;
  /** @param {Report["processes"][number]} process */
  const show = ({ start_seconds: start, elapsed_seconds: elapsed, first_lane, lane_count }) => {
    const lanes = Array.from({ length: lane_count }, (_, at) => first_lane + at);
    const range = { from: start * 1e9, to: (start + elapsed) * 1e9 };
    return elapsed > 0 && state.reaches(range) && link("Show", () => state.showRange(range, lanes));
  };
  const list = table("Processes", processes, [
    numbers("Process", (row) => row.pid, String),
    names("Command", ({ command }) =>
      html("code", { class: "command", title: commandLine(command) }, shortCommand(command)),
    ),
    numbers("Start", (row) => row.start_seconds, seconds),
    numbers("Elapsed", (row) => row.elapsed_seconds, seconds),
    numbers("Threads", (row) => row.threads, count),
    numbers("Regions", (row) => row.region_count, count),
    numbers("Work", (row) => row.work_seconds, seconds, "Of all its threads"),
    { title: "End", cell: (row) => words(row.end) },
    { title: "", cell: show },
  ]);
  return section(counted(processes.length, "process"), list);
}
