// The Functions tab, against `report --json`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cells, choose, click, coloursAt, dragRange, enter, fact, goBack } from "./browsers.js";
import { legendColour, pointAt, press, text, texts, visit } from "./browsers.js";
import { assertShows, read } from "./figures.js";
import { computing, lineOf, longNames, pageOf, record, shapes } from "./programs.js";

/** @import { Page } from "puppeteer-core" */

/**
 * Each frame of the flame graph, with the names above it and its share of the graph's width.
 * @param {Page} page
 */
async function frames(page) {
  const all = await page.$$eval(".flame button:not(:first-child)", (buttons) =>
    buttons.map(({ title, style }) => ({
      name: title.split("\n")[0],
      top: parseFloat(style.top),
      left: parseFloat(style.left) / 100,
      width: parseFloat(style.width) / 100,
    })),
  );
  return all.map((frame) => {
    const middle = frame.left + frame.width / 2;
    const above = all.filter(
      (it) => it.top < frame.top && it.left < middle && middle < it.left + it.width,
    );
    return { ...frame, above: above.map(({ name }) => name) };
  });
}

/**
 * The share of the frames of a function, of which a recursion counts once.
 * @param {Awaited<ReturnType<typeof frames>>} all
 * @param {string} wanted
 */
function shareOf(all, wanted) {
  const outermost = all.filter(({ name, above }) => name === wanted && !above.includes(wanted));
  return outermost.reduce((sum, { width }) => sum + width, 0);
}

/** @param {Page} page */
async function rows(page) {
  const all = await cells(page, "Functions");
  return all.map(([label, own, , total]) => ({ name: label.split(" ")[0], own, total }));
}

/** @param {string} wanted */
function reported(wanted) {
  const found = computing().report.functions.find(({ name }) => name === wanted);
  assert(found, wanted);
  return found;
}

const NAMES = ["main", "prepare", "two_lines", "descend", "shared_leaf"];

test("the flame graph's and the table's totals are the report's, for CPU and idle time", () => {
  const { report, file } = computing();
  return visit(file, "functions", async (page) => {
    for (const [measure, own, total] of /** @type {const} */ ([
      ["CPU time", "self_seconds", "total_seconds"],
      ["Idle time caused", "idle_caused_seconds", "total_idle_caused_seconds"],
    ])) {
      await choose(page, "Measure", measure);
      const whole = report.functions.reduce((sum, it) => sum + it[own], 0);
      assertShows(await fact(page, "Sampled time"), whole);
      await choose(page, "Direction of the flame graph", "Top-down");
      const [down, table] = [await frames(page), await rows(page)];
      await choose(page, "Direction of the flame graph", "Bottom-up");
      const leaves = (await frames(page)).filter(({ above }) => above.length === 0);
      for (const it of NAMES.map(reported).filter((it) => it[total] > whole / 100)) {
        // The graph leaves out frames of under 0.15%.
        const slack = measure === "CPU time" ? 1e-5 : 0.01;
        assert(Math.abs(shareOf(down, it.name) - it[total] / whole) < slack, it.name);
        assert(Math.abs(shareOf(leaves, it.name) - it[own] / whole) < slack, it.name);
        const row = table.find(({ name }) => name === it.name);
        assertShows(row?.own ?? "", it[own]);
        assertShows(row?.total ?? "", it[total]);
      }
    }
    assert(reported("prepare").idle_caused_seconds > 0.05);
  });
});

test("the table opens to callers bottom-up, and to callees top-down", () =>
  visit(computing().file, "functions", async (page) => {
    await enter(page, "Search functions", " SHARED_l");
    assert.deepEqual(await texts(page, ".flame .match"), ["shared_leaf", "shared_leaf"]);
    const { self_seconds: own, total_seconds: total } = reported("shared_leaf");
    assertShows(
      await text(page, ".heading .muted"),
      total / (computing().report.samples?.seconds ?? 0),
    );
    await click(page, ".toggle");
    const [leaf, ...callers] = await rows(page);
    assert.equal(leaf.name, "shared_leaf");
    assert.deepEqual(callers.map(({ name }) => name).sort(), ["descend", "two_lines"]);
    assertShows(callers[0].own, own - read(callers[1].own).value, 1e-4);

    await choose(page, "Direction of the table", "Top-down");
    assertShows((await rows(page))[0].total, total);
    await enter(page, "Search functions", "");
    const names = (await rows(page)).map(({ name }) => name);
    assert.deepEqual(names.slice(0, 3), ["main", "computing", "two_lines"]);
  }));

test("a frame leads to its source lines with their shares, and Back undoes its zoom", () =>
  visit(computing().file, "functions", async (page) => {
    const before = await frames(page);
    await click(page, ".flame button", "two_lines");
    assert.equal(shareOf(await frames(page), "two_lines"), 1);
    const { lines, total_seconds: total } = reported("two_lines");
    const hot = lines.find(({ line }) => line === lineOf("hot line"));
    assert.match(await text(page, ".source .here"), /hot line/);
    assertShows(await text(page, ".source .here .margin"), (hot?.total_seconds ?? 0) / total);
    await goBack(page);
    assert.deepEqual(await frames(page), before);

    await click(page, ".calls .link", "descend");
    assert.equal(await text(page, ":focus"), "descend");
    const shares = (await texts(page, ".source .margin > span")).map(String);
    const recursion = reported("descend");
    assert.equal(shares.length, recursion.lines.length);
    recursion.lines.forEach((it, at) =>
      assertShows(shares[at], it.total_seconds / recursion.total_seconds),
    );
  }));

test("the functions follow the selected threads and range, and colour the timeline", () => {
  const { report, file } = computing();
  return visit(file, "functions", async (page) => {
    await choose(page, "Thread", "Thread 1");
    const ofWorker = await rows(page);
    assert(!ofWorker.some(({ name }) => name === "two_lines" || name === "prepare"));
    const descend = ofWorker.find(({ name }) => name === "descend");
    assertShows(descend?.total ?? "", reported("descend").total_seconds, 1e-4);
    await press(page, "Clear the selection");

    await press(page, "Timeline");
    const [from, to] = [report.regions[0].end_seconds, report.regions[1].start_seconds];
    await choose(page, "Colour", "Colour by function");
    // The next function's first sample also colours a little of the time before it.
    const [left, right] = [await pointAt(page, 0, from), await pointAt(page, 0, (from + to) / 2)];
    const colours = await coloursAt(page, { x: left.x + 2, y: left.top + 5 }, right.x - left.x - 4);
    assert(colours.includes(await legendColour(page, "prepare")));
    assert(!colours.includes(await legendColour(page, "two_lines")));
    await dragRange(page, from + (to - from) * 0.1, to - (to - from) * 0.1);
    assert.equal((await cells(page, "Time by function"))[0][0], "prepare");
    await press(page, "Functions");
    const inRange = await frames(page);
    assert(shareOf(inRange, "prepare") > 0.999);
    assert(
      read(await fact(page, "Sampled time")).value <= reported("prepare").total_seconds + 1e-3,
    );
  });
});

test("a thread's samples in a window's page are said to be of that window", () =>
  visit(pageOf(computing().trace, "--to", "50ms"), "functions&lanes=0", async (page) => {
    assert.match(await text(page, ".functions [role=status]"), /of CPU time from 0 to 50\.0 ms/);
  }));

test("in a narrow window, a click in the table brings the function's source into view", () =>
  visit(
    computing().file,
    "functions",
    async (page) => {
      await click(page, ".calls .link", "two_lines");
      const { top, bottom } = await page.$eval(".source .here", (line) => {
        const { top, bottom } = line.getBoundingClientRect();
        return { top, bottom: bottom - innerHeight };
      });
      assert(top > 0 && bottom < 0);
    },
    { width: 390 },
  ));

test("a template's name stays text", () =>
  visit(longNames().file, "functions", async (page) => {
    await click(page, ".flame button", "void solve<img>");
    assert.equal(await text(page, "aside h3"), "void solve<img>(img)");
    assert.equal(await page.$("img"), null);
  }));

test("a run with no samples says so", () =>
  visit(
    pageOf(record([shapes(), "trees", "5"], { GOMP_RS_SAMPLES: "0" })),
    "functions",
    async (page) => {
      assert.match(await text(page, "main"), /There are no samples/);
    },
  ));
