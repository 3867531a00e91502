// The page of a run with several processes.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { cells, click, fact, press, text, texts, tour, viewOf, visit } from "./browsers.js";
import { assertShows } from "./figures.js";
import { attempt, GOMPROF, gomprof, NO_DISPLAY, newPath, onOneCpu, once } from "./programs.js";
import { pageOf, record, reportOf, FULL, shapes } from "./programs.js";

/**
 * A command that runs a shape in two processes at once.
 * @param {string[]} first
 * @param {string[]} second
 */
function both(first, second) {
  return ["sh", "-c", `"$0" ${first.join(" ")} & "$0" ${second.join(" ")}; wait`, shapes()];
}

const crowded = once(() => {
  const trace = newPath("gomptrace");
  const command = [GOMPROF, "run", "-o", trace, "--", ...both(["computing"], ["computing"])];
  assert.equal(attempt("taskset", [...onOneCpu(), ...command], {}).status, 0);
  return { report: reportOf(trace), file: pageOf(trace) };
});

test("each process has a row, a group of lanes, and its own samples", () => {
  const { report, file } = crowded();
  const groups = report.processes.map(({ pid }) => `Process ${pid}`);
  return visit(file, "", async (page) => {
    const rows = await cells(page, "Processes");
    assert.deepEqual(
      rows.map(([pid, command, , , , regions]) => [`Process ${pid}`, command, regions]),
      groups.map((group) => [group, "shapes computing", "2"]),
    );
    assert.deepEqual(await texts(page, ".bars > b"), groups);
    await press(page, "Functions");
    assertShows(await fact(page, "Sampled time"), report.samples?.seconds);

    await press(page, "Overview");
    await click(page, '[aria-label="Processes"] tr:nth-child(2) .link');
    await viewOf(page);
    assert.deepEqual(await texts(page, ".lane-labels b"), groups);
    assert.deepEqual(await texts(page, ".lane-labels .selected"), ["Thread 2", "Thread 3"]);
    await click(page, ".rows .row");
    assert.equal(await fact(page, "Group"), groups[1]);
    await tour(page);
  });
});

test("a finding about the machine blames no line", () => {
  const { report, file } = crowded();
  const at = report.findings.findIndex(({ kind }) => kind === "oversubscribed");
  const { site, message } = report.findings[at];
  return visit(file, `overview&site=${site}`, async (page) => {
    assert.equal(await text(page, `.findings li:nth-child(${at + 1}) h3`), "Oversubscribed");
    await press(page, "Sites");
    assert(!(await text(page, "aside")).includes(message));
  });
});

test("one process's page has a name of its own, and suggests a command for that process", () => {
  const trace = record(both(["trees", "23"], ["waits"]), { ...FULL, OMP_NUM_THREADS: "1" });
  const pid = reportOf(trace).processes.find(({ command }) => command[1] === "trees")?.pid;
  gomprof(["view", trace, "--process", String(pid)], NO_DISPLAY);
  assert(!existsSync(`${trace}.html`));
  return visit(`${trace}.process-${pid}.html`, "timeline", async (page) => {
    const command = await text(page, ".summary-note code");
    assert(command.startsWith(`gomprof view ${trace} --process ${pid} --from`), command);
  });
});
