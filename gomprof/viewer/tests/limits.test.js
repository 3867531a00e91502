// Large, folded, wide, empty and cut traces and pages, and odd names.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { boxOf, cells, choose, click, coloursAt, drawn, enter, fact } from "./browsers.js";
import { pointAt, press, text, texts, tour, viewOf, visit } from "./browsers.js";
import { listed } from "./events.js";
import { assertShows, read } from "./figures.js";
import { compile, FULL, fullTrees, gomprof, newPath, pageOf, record } from "./programs.js";
import {
  NO_DISPLAY,
  reportOf,
  scratch,
  SHAPES,
  shapes,
  stopped,
  stripped,
  tryGomprof,
} from "./programs.js";

/** @import { Page } from "puppeteer-core" */

test("a large trace is summarised, and the suggested command makes a new, full page", async () => {
  const trace = record([shapes(), "trees", "24"], { ...FULL, OMP_NUM_THREADS: "2" });
  const { tasks } = reportOf(trace);
  gomprof(["view", trace], NO_DISPLAY);
  const whole = readFileSync(`${trace}.html`);
  const command = await visit(`${trace}.html`, "timeline", async (page) => {
    const rows = await listed(page);
    assert(rows + read(await text(page, ".summary-note")).value > tasks.created);
    await page.$eval(".grid", (grid) => (grid.scrollTop = grid.scrollHeight));
    await page.waitForSelector(`.row[aria-rowindex="${rows + 1}"]`);
    for (let step = 0; step < 7; step++) await page.keyboard.press("+");
    await drawn(page);
    return (await text(page, ".summary-note code")).split(" ").slice(1);
  });
  const [, written] = /wrote (.*);/.exec(tryGomprof(command, NO_DISPLAY).stderr) ?? [];
  assert(readFileSync(`${trace}.html`).equals(whole));
  await visit(written, "timeline", async (page) => {
    const { from, to, span } = await viewOf(page);
    assertShows(command[3], from, span / 50);
    assertShows(command[5], to, span / 50);
    assert((await listed(page)) > 0);
    assert.deepEqual(await texts(page, ".summary-note, .fold-note"), []);
    assert.match((await tour(page))[0], /timeline holds only/);
  });
});

/**
 * Whether the top of the first lane has the dashes of a fold anywhere in a part of the view.
 * @param {Page} page
 * @param {number} from In seconds.
 * @param {number} to
 */
async function isMarked(page, from, to) {
  const [left, right] = [await pointAt(page, 0, from), await pointAt(page, 0, to)];
  const colours = await coloursAt(page, { x: left.x, y: left.top + 1 }, right.x - left.x);
  return colours.includes("rgb(27, 32, 40)");
}

for (const [what, shape] of Object.entries({ tasks: ["trees", "27"], holds: ["locking"] })) {
  test(`a window marks where ${what} were folded`, async () => {
    const trace = record([shapes(), ...shape], { OMP_NUM_THREADS: "1" });
    const [folded, calm] = reportOf(trace).regions;
    const [from, to] = [0.5, 0.8].map((at) => folded.start_seconds + at * folded.elapsed_seconds);
    const window = ["--from", from.toFixed(6), "--to", (calm?.end_seconds ?? to).toFixed(6)];
    await visit(pageOf(trace, ...window), "timeline", async (page) => {
      assert.match(await text(page, ".fold-note"), new RegExp(`${what}.*DETAIL=full`));
      assert(await isMarked(page, from, to));
      if (calm) assert(!(await isMarked(page, calm.end_seconds - 0.04, calm.end_seconds - 0.01)));
    });
  });
}

test("a loop that was stopped has its folded chunks marked, and no prediction", () => {
  const trace = stopped(["chunks"]);
  return visit(pageOf(trace), "timeline", async (page) => {
    assert.match(await text(page, ".fold-note"), /loop chunks/);
    await press(page, "Overview");
    assert.doesNotMatch(await text(page, "main"), /How far it can scale/);
  });
});

test("256 lanes can be scrolled, and one opened", () =>
  visit(
    pageOf(record([shapes(), "trees", "6"], { OMP_NUM_THREADS: "256" })),
    "timeline",
    async (page) => {
      await drawn(page);
      await choose(page, "Thread", "Thread 255");
      await click(page, ".rows .row");
      const top = await page.$eval(
        '[data-lane="255"][aria-expanded=true]',
        (it) => it.getBoundingClientRect().y,
      );
      const plot = await boxOf(page, ".plot");
      assert(top > plot.y && top < plot.y + plot.height);
      assert.equal(await fact(page, "Thread"), "Thread 255");
      await tour(page);
    },
  ));

test("a device has lanes of its own, which do not count as threads", () => {
  const trace = record([shapes(), "offload"], { GOMP_RS_DEVICES: "emulated" });
  const { devices } = reportOf(trace);
  return visit(pageOf(trace), "timeline", async (page) => {
    await drawn(page);
    assert.deepEqual(await texts(page, ".lane-labels b"), ["Threads", "Devices"]);
    assert.match(await text(page, ".details"), / of 1 thread at work/);
    await choose(page, "Type", "Kernel");
    assert.equal((await cells(page, "Events")).length, devices[0].kernels);
    await tour(page);
  });
});

test("an empty trace says so", () =>
  visit(pageOf(record([shapes(), "empty"])), "overview", async (page) => {
    assert.match((await tour(page))[0], /no parallel region/);
  }));

test("a killed program's page says where its threads were, and has its notices on every tab", () => {
  const trace = newPath("gomptrace");
  tryGomprof(["run", "-o", trace, "--", stripped(), "killed"]);
  const [report, printed] = [reportOf(trace), gomprof(["report", trace])];
  return visit(pageOf(trace), "overview", async (page) => {
    assert.equal((await cells(page, "Unfinished")).length, report.unfinished.length);
    assert.deepEqual(await texts(page, ".notices p"), report.notices);
    const tabs = await tour(page);
    assert(report.notices.length > 1 && report.notices.some((it) => it.includes("truncated")));
    for (const tab of tabs) assert(report.notices.every((notice) => tab.includes(notice)));
    assert.match(tabs[1], /Region code/);
    await press(page, "Text");
    assert.equal((await text(page, "#text")).trim(), printed.trim());
    await page.waitForSelector("#text:focus");
  });
});

test("a stopped program's page says which thread another waits for", () => {
  const trace = stopped(["stuck"], (report) => report.deadlock.length > 0);
  return visit(pageOf(trace), "", async (page) => {
    const awaited = (await cells(page, "Unfinished")).map((row) => row.at(-1));
    assert.equal(awaited[0], "Thread 1");
    assert.match(awaited[1] ?? "", /^Thread 0, which took it at stuck shapes\.c:/);
  });
});

test("a trace that is cut anywhere gives a page with a notice", async () => {
  const bytes = readFileSync(fullTrees().trace);
  for (const length of [13, bytes.length >> 1]) {
    const trace = newPath("gomptrace");
    writeFileSync(trace, bytes.subarray(0, length));
    await visit(pageOf(trace), "overview", async (page) => {
      assert.match((await tour(page))[0], /truncated/);
    });
  }
});

test("a page that is cut anywhere says so", async () => {
  const bytes = readFileSync(fullTrees().file);
  const within = ["<style>", '"importmap"', 'id="data"'].map((start) => bytes.indexOf(start) + 500);
  for (const length of [...within, bytes.length - 40]) {
    const file = newPath("html");
    writeFileSync(file, bytes.subarray(0, length));
    /** @param {Page} page */
    const use = async (page) => assert.match(await text(page, "body"), /file is incomplete/);
    await visit(file, "", use, { ready: "p" });
  }
});

test("names that look like markup stay text", async () => {
  const name = "</script><img src=x onerror=console.error(1)><!--";
  const stem = join(scratch, name);
  mkdirSync(dirname(stem));
  const source = readFileSync(SHAPES, "utf8").replaceAll(
    /^(#pragma|.*COMPUTE\(\d).*/gm,
    `$& // ${name}`,
  );
  writeFileSync(`${stem}.c`, source);
  const command = [compile(`${stem}.c`, stem), "loops", name];
  const trace = record(command, { OMP_NUM_THREADS: "4" }, `${stem}.gomptrace`);
  const [scale, diff] = [newPath("html"), newPath("html")];
  gomprof(["scale", "--threads", "4", "--html", scale, "--", ...command]);
  gomprof(["diff", trace, trace, "--html", diff]);
  await visit(pageOf(trace), "timeline&colour=site", async (page) => {
    await drawn(page);
    await enter(page, "Filter events", name);
    await click(page, ".rows .row");
    assert((await fact(page, "Site")).startsWith(name));
    const [overview, timeline, , sites] = await tour(page);
    for (const tab of [overview, timeline, sites]) assert(tab.includes(name));
    assert((await text(page, ".source")).includes(name));
    assert.equal(await page.$("img"), null);
  });
  for (const [file, view] of [
    [pageOf(record([stem, "computing"])), "functions"],
    [scale, ""],
    [diff, ""],
  ]) {
    await visit(file, view, async (page) => {
      assert((await text(page, "main")).includes(name));
      assert.equal(await page.$("img"), null);
    });
  }
});
