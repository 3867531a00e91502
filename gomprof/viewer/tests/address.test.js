// The address holds the view, and a page works where there is none.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { choose, click, dragRange, drawn, enter, fact, goBack, press } from "./browsers.js";
import { text, texts, tour, viewOf, visit } from "./browsers.js";
import { computing, newPath, waits } from "./programs.js";

/** @import { Page } from "puppeteer-core" */

/**
 * All that the tabs show, and what their inputs hold.
 * @param {Page} page
 */
async function everything(page) {
  const tab = await text(page, "nav [aria-current]");
  const shown = await tour(page);
  const marks = await page.$$eval("input, select, [aria-sort], [aria-selected=true]", (all) =>
    all.map((it) => JSON.stringify([it.textContent, it.ariaSort, "value" in it && it.value])),
  );
  await press(page, tab);
  return { tab, shown, marks };
}

/** @param {Page} page */
async function reload(page) {
  await page.reload();
  await page.waitForSelector("main");
  await drawn(page);
}

test("a reload restores the tab, zoom, selection, filter, sort, function and site", () =>
  visit(computing().file, "timeline", async (page) => {
    const { span } = await viewOf(page);
    await dragRange(page, 0.1 * span, 0.9 * span);
    await enter(page, "Filter events", "shapes.c:");
    await choose(page, "Thread", "Thread 0");
    await choose(page, "Colour", "Colour by function");
    await press(page, "Elapsed");
    await click(page, ".rows .row");
    await page.keyboard.press("+");
    await press(page, "Functions");
    await enter(page, "Search functions", "a&b=c #%");
    await click(page, ".flame button", "two_lines");
    await press(page, "Sites");
    await click(page, '[aria-label="All sites"] th button', "Count");
    await click(page, '[aria-label="All sites"] tr:nth-child(2) .link');
    const before = await everything(page);
    await reload(page);
    assert.deepEqual(await everything(page), before);
  }));

test("Back undoes a jump within a tab, but not each step of a zoom", () =>
  visit(computing().file, "timeline", async (page) => {
    const whole = await viewOf(page);
    await press(page, "All");
    await page.keyboard.press("+");
    await page.keyboard.press("+");
    const zoomed = await viewOf(page);
    await click(page, ".rows .row");
    const jumped = await viewOf(page);
    assert.notDeepEqual(jumped, zoomed);
    await page.keyboard.press("0");
    assert.deepEqual(await viewOf(page), whole);
    await goBack(page);
    assert.deepEqual(await viewOf(page), jumped);
    await goBack(page);
    assert.deepEqual(await viewOf(page), zoomed);
    assert.deepEqual(await texts(page, ".row[aria-selected=true]"), []);
  }));

test("a key that is held down makes one step for Back", () =>
  visit(waits().file, "timeline&filter=taskwait+call", async (page) => {
    await viewOf(page);
    await click(page, ".rows .row");
    const first = await fact(page, "Like it");
    for (let repeats = 0; repeats < 4; repeats++) await page.keyboard.down("n");
    await page.keyboard.up("n");
    assert.match(await fact(page, "Like it"), /^5 of/);
    await goBack(page);
    assert.equal(await fact(page, "Like it"), first);
  }));

test("an address that fits another page, or none, gives the usual view", () => {
  const odd =
    "nowhere&view=9-3&range=1e99-x&event=999999&site=-1&function=1e3&focus=9999.x&lanes=7-99999999999" +
    "&sort=-&sort.Tasks=x&colour=constructor&type=%E0&nesting=toString";
  return visit(computing().file, "", async (page) => {
    const usual = await tour(page);
    await page.evaluate((hash) => (location.hash = hash), odd);
    await page.waitForSelector("nav [aria-current][href='#overview']");
    assert.deepEqual(await tour(page), usual);
  });
});

test("the theme is remembered", () =>
  visit(computing().file, "", async (page) => {
    await press(page, "Dark");
    await reload(page);
    assert.equal(await page.evaluate(() => document.documentElement.dataset.theme), "dark");
    await press(page, "Light");
  }));

test("a page works in a sandboxed frame, and leaves its host's history alone", () => {
  const source = readFileSync(computing().file, "utf8");
  const escaped = source.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  const host = newPath("html");
  writeFileSync(
    host,
    `<!doctype html><meta charset=utf-8><link rel=icon href="data:,">
     <iframe sandbox=allow-scripts width=1000 height=700 srcdoc="${escaped}"></iframe>`,
  );
  /** @param {Page} page */
  const use = async (page) => {
    const place = () => page.evaluate(() => [location.href, history.length]);
    const [before, frame] = [await place(), await (await page.$("iframe"))?.contentFrame()];
    assert(frame);
    await frame.waitForSelector("main");
    for (const [selector, next] of [
      ['[href="#timeline"]', ".rows .row"],
      [".rows .row", "[aria-selected=true]"],
      ['[title="Change the theme"]', "[data-theme=dark]"],
      ['[href="#functions"]', ".flame button"],
    ]) {
      await frame.$eval(selector, (it) => it instanceof HTMLElement && it.click());
      await frame.waitForSelector(next);
    }
    assert.deepEqual(await place(), before);
  };
  return visit(host, "", use, { ready: "iframe" });
});
