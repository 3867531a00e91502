// Measures the pages of traces of over ten million events, and prints a Markdown table.

import { rmSync, statSync } from "node:fs";
import { cpus } from "node:os";
import { browser, compile, drawn, pageOf, read, record, visit } from "./support.js";

/** @import { Page } from "playwright-core" */

const STEPS = 20;

/** @param {Page} page */
function draws(page) {
  return page.evaluate(() => performance.getEntriesByName("draw").map(({ duration }) => duration));
}

/**
 * Zooms in from the whole run to a thirtieth of it and out again, a step in each frame.
 * @param {Page} page
 * @returns {Promise<number[]>} The time from frame to frame, which includes the browser's own work.
 */
function zoom(page) {
  return page.locator(".plot canvas").evaluate(async (canvas, steps) => {
    const frame = () => new Promise(requestAnimationFrame).then(() => performance.now());
    const times = [await frame()];
    for (let step = 0; step < 2 * steps; step++) {
      const deltaY = step < steps ? -60 : 60;
      canvas.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: 700, cancelable: true }));
      times.push(await frame());
    }
    return times.slice(1).map((time, at) => time - times[at]);
  }, STEPS);
}

/** @param {number[]} times */
function medianAndWorst(times) {
  const sorted = times.toSorted((a, b) => a - b);
  return `${sorted[sorted.length >> 1].toFixed(0)} / ${sorted[sorted.length - 1].toFixed(0)} ms`;
}

const program = compile();
console.log(`${cpus()[0].model}, ${cpus().length} CPUs, Chromium ${browser.version()}, no GPU\n`);
console.log("| lanes | events | `view` | page | first draw | redraw | frame to frame |");
console.log("|---|---|---|---|---|---|---|");
for (const [threads, size] of [
  ["4", "30"],
  ["256", "20"],
]) {
  const variables = { OMP_NUM_THREADS: threads, GOMP_RS_TRACE_DETAIL: "full" };
  const trace = record([program, "trees", size], variables);
  const start = performance.now();
  const file = pageOf(trace);
  const made = performance.now() - start;
  rmSync(trace);
  const row = await visit(file, "timeline", async (page) => {
    await drawn(page);
    const firstDraw = await page.evaluate(() => performance.now());
    const texts = await page.locator(".events [role=status], .summary-note").allInnerTexts();
    const events = texts.reduce((sum, text) => sum + read(text).value, 0);
    await page.evaluate(() => performance.clearMeasures());
    const frames = await zoom(page);
    return [
      threads,
      `${(events / 1e6).toFixed(1)} million`,
      `${(made / 1e3).toFixed(1)} s`,
      `${(statSync(file).size / 1e6).toFixed(1)} MB`,
      `${(firstDraw / 1e3).toFixed(2)} s`,
      medianAndWorst(await draws(page)),
      medianAndWorst(frames),
    ];
  });
  console.log(`| ${row.join(" | ")} |`);
}
await browser.close();
