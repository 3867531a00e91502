// The timeline of a small run, of which every event is listed.

import assert from "node:assert/strict";
import { test } from "node:test";
import { boxOf, cells, choose, click, coloursAt, dragRange, enter, fact } from "./browsers.js";
import { legendColour, pointAt, press, text, viewOf, visit } from "./browsers.js";
import { COLUMN, runsOf } from "./events.js";
import { assertShowsRecorded, read } from "./figures.js";
import { diamond, taskSite } from "./programs.js";

/** @import { Page } from "puppeteer-core" */

/**
 * A point at which the long side of the diamond runs alone.
 * @param {Page} page
 */
async function longSide(page) {
  const [row] = await runsOf(page, "long side");
  await enter(page, "Filter events", "");
  const [lane, time] = [read(row[COLUMN.thread]).value, Number(row[COLUMN.end]) / 1e3 - 0.075];
  return { row, lane, time, point: await pointAt(page, lane, time) };
}

test("the timeline's own sums agree with the report's books", () => {
  const { report, file } = diamond();
  return visit(file, "overview", async (page) => {
    await click(page, '[aria-label="Regions"] button.link:not(.name *)');
    const rows = new Map((await cells(page, "Time by kind")).map(([kind, time]) => [kind, time]));
    for (const [kind, term] of [
      ["Insufficient tasks", "insufficient_tasks"],
      ["Barrier wait", "barrier"],
      ["Taskwait pending", "taskwait_pending"],
      ["Queue access", "global_queue"],
    ]) {
      assertShowsRecorded(rows.get(kind) ?? "0", report.books[term], report);
    }
  });
});

test("the wheel, a drag and the keyboard zoom and pan", () =>
  visit(diamond().file, "timeline", async (page) => {
    const whole = await viewOf(page);
    const time = whole.span * 0.6;
    const point = await pointAt(page, 1, time);
    await page.mouse.move(point.x, point.y);
    await page.mouse.wheel({ deltaY: -480 });
    await page.waitForFunction(() => !document.querySelector("output")?.value.startsWith("0 to"));
    const zoomed = await viewOf(page);
    /** @type {(actual: number, expected: number) => void} */
    const near = (actual, expected) =>
      assert(Math.abs(actual - expected) < whole.span / 100, `${actual} is not ${expected}`);
    near(zoomed.span, whole.span / 4);
    near(zoomed.from + 0.6 * zoomed.span, time);

    const target = await pointAt(page, 1, time - zoomed.span / 2);
    await page.mouse.down();
    await page.mouse.move(target.x, target.y, { steps: 3 });
    await page.mouse.up();
    near((await viewOf(page)).from, zoomed.from + zoomed.span / 2);
    await page.keyboard.press("ArrowLeft");
    near((await viewOf(page)).from, zoomed.from + zoomed.span * 0.3);
    await page.keyboard.press("+");
    near((await viewOf(page)).span, zoomed.span / 2);
    await page.keyboard.press("0");
    await page.keyboard.press("ArrowRight");
    assert.deepEqual(await viewOf(page), whole);
  }));

test("+ zooms after a colouring was chosen", () =>
  visit(diamond().file, "timeline", async (page) => {
    const whole = await viewOf(page);
    await choose(page, "Colour", "Colour by site");
    await page.keyboard.press("+");
    assert((await viewOf(page)).span < 0.6 * whole.span);
  }));

test("a double click in a selected range zooms to it, in the top chart and in a lane", () =>
  visit(diamond().file, "timeline", async (page) => {
    const { span } = await viewOf(page);
    await dragRange(page, 0.5 * span, 0.7 * span);
    const inLane = await pointAt(page, 0, 0.6 * span);
    for (const y of [(await boxOf(page, ".plot canvas")).y + 50, inLane.y]) {
      await page.mouse.click(inLane.x, y, { count: 2 });
      const zoomed = await viewOf(page);
      assert(
        Math.abs(zoomed.from / span - 0.49) < 0.01 && Math.abs(zoomed.to / span - 0.71) < 0.01,
      );
      assert.match(await text(page, ".details h3"), /^Selected range/);
      await page.keyboard.press("0");
    }
  }));

test("lanes have the legend's colours, by kind and by site, in both themes", () =>
  visit(diamond().file, "timeline", async (page) => {
    const { row, lane, time } = await longSide(page);
    /** @type {(lane: number, label: string) => Promise<string>} */
    const check = async (lane, label) => {
      const colour = await legendColour(page, label);
      assert((await coloursAt(page, await pointAt(page, lane, time))).includes(colour), label);
      return colour;
    };
    const colours = [];
    for (const next of ["Dark", "Light"]) {
      await choose(page, "Colour", "Colour by site");
      await check(lane, row[COLUMN.site]);
      await choose(page, "Colour", "Colour by kind");
      await check((lane + 1) % 3, "Insufficient tasks");
      colours.push(await check(lane, row[COLUMN.type]));
      await press(page, next);
    }
    assert.notEqual(colours[0], colours[1]);
  }));

test("a task can be hovered and clicked, and names its relatives", () => {
  const { report, file } = diamond();
  return visit(file, "timeline", async (page) => {
    const [[first], children, [last]] = [
      await runsOf(page, "first"),
      await runsOf(page, "child"),
      await runsOf(page, "last"),
    ];
    const { row, point } = await longSide(page);
    await page.mouse.move(point.x, point.y);
    await page.waitForSelector(".tooltip", { visible: true });
    assert((await text(page, ".tooltip")).includes(row[COLUMN.site]));
    await page.mouse.click(point.x, point.y);
    /** @param {string} name */
    const ids = (name) =>
      page.$$eval(`[data-fact="${name}"] button`, (links) =>
        links.map((link) => link.title.replace("Task ", "")).sort(),
      );
    assert.equal(await fact(page, "Task"), row[COLUMN.task]);
    assert.deepEqual(await ids("Parent"), [row[COLUMN.parent]]);
    assert.deepEqual(await ids("Children"), children.map((child) => child[COLUMN.task]).sort());
    assert.deepEqual(await ids("Depends on"), [first[COLUMN.task]]);
    assert.deepEqual(await ids("Needed by"), [last[COLUMN.task]]);
    const { work_seconds: work } = taskSite(report, "long side");
    assertShowsRecorded(await fact(page, "Exclusive"), work, report);
    const selected = await page.$$eval(".row[aria-selected=true] > div", (all) =>
      all.map((cell) => cell.textContent),
    );
    assert.deepEqual(selected, row);

    await click(page, `[title="Task ${last[COLUMN.task]}"]`);
    assert.equal((await ids("Depends on")).length, 2);
  });
});

test("the critical path is lit on the long side only", () =>
  visit(diamond().file, "timeline", async (page) => {
    const { lane, time, point } = await longSide(page);
    await click(page, "label", "Critical path");
    const lit = "rgb(194, 0, 107)";
    assert((await coloursAt(page, point)).includes(lit));
    assert(!(await coloursAt(page, await pointAt(page, (lane + 1) % 3, time))).includes(lit));
  }));

test("a dragged range has its own breakdown, and filters the table", () =>
  visit(diamond().file, "timeline", async (page) => {
    const { row, time } = await longSide(page);
    await dragRange(page, time, time + 0.03);
    const shares = (await cells(page, "Time by kind")).map(([kind, , share]) => [kind, share]);
    assert.deepEqual(shares, [
      ["Insufficient tasks", "66.7%"],
      [row[COLUMN.type], "33.3%"],
    ]);
    const rows = await cells(page, "Events");
    assert(rows.some((other) => other[COLUMN.task] === row[COLUMN.task]));
    assert(rows.every((other) => Number(other[COLUMN.end]) > time * 1e3 - 1));
  }));
