// The Overview tab, and the way from a finding to its evidence.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cells, click, fact, goBack, press, text, texts, viewOf, visit } from "./browsers.js";
import { assertShows, read } from "./figures.js";
import {
  computing,
  diamond,
  gomprof,
  loops,
  newPath,
  reportOf,
  pageOf,
  record,
  shapes,
  stripped,
  waits,
} from "./programs.js";

test("the overview shows the report's values", () => {
  const { trace, report, file } = diamond();
  return visit(file, "overview", async (page) => {
    const synchronization = Object.values(report.sync_overhead).reduce((a, b) => a + b);
    for (const [name, value] of Object.entries({
      "Sequential time": report.sequential_seconds,
      "Parallel time": report.parallel_seconds,
      "Total task time": report.tasks.total_seconds,
      Tasks: 6,
      Threads: 3,
      Speedup: report.unrecorded_speedup,
      "Run-time cut-off": report.cutoff_rate,
      "Average task time": report.average_task_seconds,
      "Extra parallel computation": report.extra_parallel_computation,
      "Synchronization overhead": synchronization,
      Parallelism: report.parallelism,
    })) {
      assertShows(await fact(page, name), value);
    }
    assert.equal(await fact(page, "Trace"), trace);
    assert.equal(await fact(page, "Command"), `${shapes()} diamond`);
    const [[, , start, end, elapsed]] = await cells(page, "Regions");
    assertShows(start, report.regions[0].start_seconds);
    assertShows(end, report.regions[0].end_seconds);
    assertShows(elapsed, report.regions[0].elapsed_seconds);
  });
});

test("it leads with the verdict and the hot spots, and has no cards for absent tasks", () => {
  const { report, file } = computing();
  return visit(file, "", async (page) => {
    assert((await text(page, "main")).startsWith(report.verdict.message));
    assert.deepEqual((await texts(page, "h2")).slice(0, 2), ["Findings", "Hot spots"]);
    const [[name, time]] = await cells(page, "Hot functions");
    assert(name.startsWith(`${report.functions[0].name} shapes.c:`), name);
    assertShows(time, report.functions[0].self_seconds);
    assert.doesNotMatch(await text(page, ".tiles"), /cut-off|task time/);
    await press(page, report.functions[0].name);
    assert.equal(await text(page, "aside h3"), report.functions[0].name);
  });
});

test("the speedup of the regions comes with that of the whole process", () => {
  const trace = newPath("gomptrace");
  gomprof(["run", "--baseline", "-o", trace, "--", shapes(), "waits"]);
  return visit(pageOf(trace), "", async (page) => {
    const [, whole] = (await text(page, ".tiles > div")).split("whole process");
    assertShows(whole, reportOf(trace).process_speedup);
  });
});

test("a hot function with no symbol is given with its caller", () =>
  visit(pageOf(record([stripped(), "computing"])), "", async (page) => {
    assert.match((await cells(page, "Hot functions"))[0][0], /^\d+\.out\+0x\w+ from main$/);
  }));

test("no limit that it states for a loop program lies below a prediction", () => {
  const { report, file } = loops();
  const best = Math.max(...report.predictions.map((it) => it.calibrated_speedup));
  assert(best > 2 * (report.parallelism ?? Infinity));
  return visit(file, "", async (page) => {
    const section = await text(page, '[aria-label="How far it can scale"]');
    assert.match(section, /if its static loops have iterations for every thread/);
    assert.doesNotMatch(section, /most|at least/);
    assertShows(
      (await cells(page, "Predictions"))[1].at(-1) ?? "",
      report.predictions.at(-1)?.calibrated_speedup,
    );
  });
});

test("a click on a finding zooms to it, and Back returns", () => {
  const { report, file } = loops();
  const finding = report.findings.find(({ kind }) => kind === "loop_imbalance");
  assert(finding);
  return visit(file, "overview", async (page) => {
    await click(page, ".findings p", finding.message);
    const { from, to } = await viewOf(page);
    const margin = (finding.to_seconds - finding.from_seconds) / 8;
    assertShows(String(from), finding.from_seconds, margin);
    assertShows(String(to), finding.to_seconds, margin);
    await goBack(page);
    assert((await text(page, "main")).includes(finding.message));
  });
});

test("a finding's site has the finding's total, and a way through its waits", () => {
  const { report, file } = waits();
  const at = report.findings.findIndex(({ kind }) => kind === "taskwait_pending");
  assert.match(report.findings[at]?.message, /during 25 waits/);
  return visit(file, "", async (page) => {
    await click(page, `.findings li:nth-child(${at + 1}) button`, "Show the site");
    assert((await text(page, "aside")).includes(report.findings[at].message));
    const { site, gain_seconds: gain } = report.findings[at];
    const listed = (await cells(page, "All sites")).find(([it]) => it === report.sites[site].name);
    assertShows(listed?.at(-1) ?? "", gain);
    const rows = await cells(page, "On the timeline");
    const row = rows.findIndex(([kind]) => kind === "Taskwait call");
    assertShows(rows[row][1], 25);
    await click(page, `[aria-label="On the timeline"] tbody tr:nth-child(${row + 1}) button`);
    for (let step = 0; step < 24; step++) await page.keyboard.press("p");
    assert.equal(await fact(page, "Like it"), "1 of 25 like it");
    const first = read(await fact(page, "Start")).value;
    await press(page, "Next");
    assert.equal(await fact(page, "Like it"), "2 of 25 like it");
    const second = read(await fact(page, "Start")).value;
    const { from, to } = await viewOf(page);
    assert(first + 0.007 < second && from < second && second < to);
  });
});

test("PageDown scrolls the overview, also after a click on its tab", () =>
  visit(diamond().file, "sites", async (page) => {
    await press(page, "Overview");
    await page.keyboard.press("PageDown");
    await page.waitForFunction(() => scrollY > 100);
    await page.reload();
    await page.waitForSelector("main");
    await page.evaluate(() => scrollTo(0, 0));
    await page.keyboard.press("PageDown");
    await page.waitForFunction(() => scrollY > 100);
  }));
