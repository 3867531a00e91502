// Opens pages in Chromium and in Firefox, and reads and works them as a user would.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { launch } from "puppeteer-core";
import { read } from "./figures.js";

/** @import { Page } from "puppeteer-core" */
/** @typedef {{x: number, y: number}} Point */

const { CHROMIUM, FIREFOX } = process.env;
assert(CHROMIUM && FIREFOX, "run scripts/test-viewer, or set CHROMIUM and FIREFOX");

// Reporting each module's load takes longer than the tests. The page's policy refuses any other
// request, and the console then says so.
const quiet = { networkEnabled: false };
// Neither browser may look up a name or use a proxy, so that their own services reach nothing.
const browsers = await Promise.all([
  launch({
    ...quiet,
    executablePath: CHROMIUM,
    args: [
      "--no-sandbox",
      "--disable-gpu",
      "--disable-quic",
      "--disable-component-update",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND",
    ],
  }),
  launch({
    ...quiet,
    executablePath: FIREFOX,
    browser: "firefox",
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.proxy.type": 0,
      "network.trr.mode": 5,
    },
  }),
]);

/** Every visit uses these, since starting another takes longer than most tests. */
export const windows = await Promise.all(
  browsers.map(async (browser) => ({
    name: await browser.version(),
    page: await browser.newPage(),
  })),
);

export function closeBrowsers() {
  return Promise.all(browsers.map((browser) => browser.close()));
}

let visits = 0;

/**
 * Opens a file for `use`, and fails if it logs or throws anything.
 * @template T
 * @param {(typeof windows)[number]} window
 * @param {string} file
 * @param {string} view What follows the "#".
 * @param {(page: Page) => Promise<T>} use
 */
export async function visitIn(
  { name, page },
  file,
  view,
  use,
  { width = 1440, ready = "main" } = {},
) {
  // A new query makes even the same file load afresh.
  const address = `${pathToFileURL(file).href}?${visits++}`;
  /** @type {string[]} */
  const faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error)));
  try {
    if (page.viewport()?.width !== width) await page.setViewport({ width, height: 900 });
    await page.goto(`${address}#${view}`);
    await page.waitForSelector(ready);
    const result = await use(page);
    assert.deepEqual(faults, []);
    return result;
  } catch (cause) {
    throw new Error([`in ${name}`, ...faults].join("\n"), { cause });
  } finally {
    await page.mouse.move(0, 0);
    page.off("console").off("pageerror");
  }
}

/**
 * Visits a file in every browser at once, and gives the first one's result.
 * @template T
 * @param {string} file
 * @param {string} view
 * @param {(page: Page) => Promise<T>} use
 * @param {{width?: number, ready?: string}} [options]
 */
export async function visit(file, view, use, options) {
  const results = windows.map((window) => visitIn(window, file, view, use, options));
  await Promise.allSettled(results);
  return (await Promise.all(results))[0];
}

/**
 * Waits until what has been asked for is drawn.
 * @param {Page} page
 */
export function drawn(page) {
  return page.evaluate(async () => {
    for (let frames = 0; frames < 2; frames++) await new Promise(requestAnimationFrame);
  });
}

/** @param {string} label */
export function labelled(label) {
  return `[aria-label="${label}"]`;
}

/**
 * The text of each visible element that a selector finds.
 * @param {Page | import("puppeteer-core").Frame} page
 * @param {string} selector
 */
export function texts(page, selector) {
  return page.evaluate((selector) => {
    const shown = [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
    return shown.map((it) => (it instanceof HTMLElement ? it.innerText : it.textContent));
  }, selector);
}

/**
 * @param {Page} page
 * @param {string} selector
 */
export async function text(page, selector) {
  const [first] = await texts(page, selector);
  assert(first !== undefined, `nothing shows as ${selector}`);
  return first;
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function fact(page, name) {
  return text(page, `[data-fact="${name}"]`);
}

/**
 * The text of each cell of a table or grid, but for its heading.
 * @param {Page} page
 * @param {string} label
 */
export function cells(page, label) {
  return page.evaluate(
    (table) => {
      const rows = [...document.querySelectorAll(`${table} :is(tr:not(thead tr), .rows .row)`)];
      const shown = rows.filter((row) => row.checkVisibility());
      return shown.map((row) => Array.from(row.children, (cell) => cell.textContent));
    },
    `:is(table, .grid)${labelled(label)}`,
  );
}

/**
 * Scrolls to the first visible element that a selector finds and whose text starts so.
 * @param {Page} page
 * @param {string} selector
 */
export async function boxOf(page, selector, start = "") {
  const box = await page.evaluate(
    (selector, start) => {
      const element = [...document.querySelectorAll(selector)].find(
        (it) => it.checkVisibility() && it.textContent.startsWith(start),
      );
      element?.scrollIntoView({ block: "nearest" });
      const { x, y, width, height } = element?.getBoundingClientRect() ?? new DOMRect();
      return element && { x, y, width, height };
    },
    selector,
    start,
  );
  assert(box, `nothing shows as ${selector} with "${start}"`);
  return box;
}

/**
 * @param {Page} page
 * @param {string} selector
 */
export async function click(page, selector, start = "") {
  const { x, y, width, height } = await boxOf(page, selector, start);
  await page.mouse.click(x + width / 2, y + height / 2);
  await drawn(page);
}

/**
 * Clicks the button or tab whose text starts so.
 * @param {Page} page
 * @param {string} start
 */
export function press(page, start) {
  return click(page, "button, nav a", start);
}

/**
 * Chooses from a menu, which keeps the focus.
 * @param {Page} page
 * @param {string} label
 * @param {string} option
 */
export function choose(page, label, option) {
  return page.evaluate(
    (selector, option) => {
      const menu = [...document.querySelectorAll(selector)].find((it) => it.checkVisibility());
      if (!(menu instanceof HTMLSelectElement)) throw new Error(`no ${selector}`);
      menu.focus();
      menu.selectedIndex = [...menu.options].findIndex(({ text }) => text === option);
      if (menu.selectedIndex < 0) throw new Error(`no option ${option}`);
      menu.dispatchEvent(new Event("change"));
    },
    `select${labelled(label)}`,
    option,
  );
}

/**
 * Replaces the text of an input, as by pasting.
 * @param {Page} page
 * @param {string} label
 * @param {string} value
 */
export function enter(page, label, value) {
  return page.$eval(
    `input${labelled(label)}`,
    (input, value) => Object.assign(input, { value }).dispatchEvent(new Event("input")),
    value,
  );
}

/** @param {Page} page */
export async function goBack(page) {
  await page.evaluate(async () => {
    history.back();
    await new Promise((done) => addEventListener("popstate", done));
  });
  await drawn(page);
}

/**
 * The timeline's view, in seconds.
 * @param {Page} page
 */
export async function viewOf(page) {
  await drawn(page);
  const ends = (await text(page, labelled("In view"))).split(" to ");
  const [from, to] = ends.map((end) => read(end).value);
  return { from, to, span: to - from };
}

/**
 * Where on the screen a lane's strip shows a time.
 * @param {Page} page
 * @param {number} lane
 * @param {number} time In seconds.
 */
export async function pointAt(page, lane, time) {
  const { from, span } = await viewOf(page);
  const canvas = await boxOf(page, ".plot canvas");
  const label = await boxOf(page, `[data-lane="${lane}"]`);
  const x = Math.round(canvas.x + ((time - from) / span) * canvas.width);
  return { x, y: Math.round(label.y + label.height / 2), top: label.y };
}

/**
 * Selects a time range with Shift and a drag.
 * @param {Page} page
 * @param {number} from In seconds.
 * @param {number} to
 */
export async function dragRange(page, from, to) {
  const [start, end] = [await pointAt(page, 0, from), await pointAt(page, 0, to)];
  await page.keyboard.down("Shift");
  await page.mouse.move(start.x, start.y);
  await page.mouse.down();
  await page.mouse.move(end.x, end.y, { steps: 2 });
  await page.mouse.up();
  await page.keyboard.up("Shift");
}

/**
 * The colours that the timeline has at a point of the screen and to the right of it. Of two
 * neighbours, at most one lies on a line of hatching.
 * @param {Page} page
 * @param {Point} point
 */
export async function coloursAt(page, { x, y }, width = 2) {
  await drawn(page);
  return page.$eval(
    ".plot canvas",
    (canvas, { x, y, width }) => {
      const { left, top } = canvas.getBoundingClientRect();
      // Reading from a copy spares the page's own canvas a warning about slow reads.
      const copy = new OffscreenCanvas(width, 1).getContext("2d");
      copy?.drawImage(canvas, Math.round(left - x), Math.round(top - y));
      const data = copy?.getImageData(0, 0, width, 1).data ?? new Uint8Array();
      return Array.from(
        { length: width },
        (_, at) => `rgb(${data.slice(4 * at, 4 * at + 3).join(", ")})`,
      );
    },
    { x, y, width },
  );
}

/**
 * @param {Page} page
 * @param {string} label
 */
export function legendColour(page, label) {
  return page.$$eval(
    ".legend .swatch",
    (swatches, label) => {
      const swatch = swatches.find((it) => it.parentElement?.textContent === label);
      return swatch ? getComputedStyle(swatch).backgroundColor : `no colour for ${label}`;
    },
    label,
  );
}

/**
 * The text of every tab, none of which may show a value that is missing.
 * @param {Page} page
 */
export async function tour(page) {
  const all = [];
  for (const name of ["Overview", "Timeline", "Functions", "Sites"]) {
    await press(page, name);
    all.push(await text(page, "body"));
  }
  assert.doesNotMatch(all.join(), /NaN|undefined|Infinity|\bnull\b/);
  return all;
}
