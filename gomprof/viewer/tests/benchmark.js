// Measures the pages of traces of ten million events or more, and prints a Markdown table.

import assert from "node:assert/strict";
import { rmSync, statSync } from "node:fs";
import { cpus } from "node:os";
import { dirname, join } from "node:path";
import { closeBrowsers, drawn, texts, visitIn, windows } from "./browsers.js";
import { read } from "./figures.js";
import { attempt, FULL, GOMPROF, newPath, pageOf, record, shapes } from "./programs.js";

/** @import { Page } from "puppeteer-core" */

const STEPS = 20;

/**
 * The time from the start of loading until the tab is drawn.
 * @param {Page} page
 */
async function firstDraw(page) {
  await drawn(page);
  return `${((await page.evaluate(() => performance.now())) / 1e3).toFixed(2)} s`;
}

/**
 * Zooms in from the whole run to a thirtieth of it and out again, a step in each frame.
 * @param {Page} page
 * @returns {Promise<string>} The median and the worst time from frame to frame.
 */
async function zoom(page) {
  const times = await page.$eval(
    ".plot canvas",
    async (canvas, steps) => {
      const frame = () => new Promise(requestAnimationFrame).then(() => performance.now());
      const times = [await frame()];
      for (let step = 0; step < 2 * steps; step++) {
        const deltaY = step < steps ? -60 : 60;
        canvas.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: 700, cancelable: true }));
        times.push(await frame());
      }
      return times.slice(1).map((time, at) => time - times[at]);
    },
    STEPS,
  );
  times.sort((a, b) => a - b);
  return `${times[STEPS].toFixed(0)} / ${times[2 * STEPS - 1].toFixed(0)} ms`;
}

function madeUp() {
  const trace = newPath("gomptrace");
  const { status, stderr } = attempt(join(dirname(GOMPROF), "examples/sampled_trace"), [trace], {});
  assert.equal(status, 0, stderr);
  return trace;
}

const TRACES = {
  "a million samples, 64 lanes": madeUp,
  "Fibonacci, 256 lanes": () =>
    record([shapes(), "trees", "20"], { ...FULL, OMP_NUM_THREADS: "256" }),
};

console.log(`${cpus()[0].model}, ${cpus().length} CPUs, no GPU\n`);
console.log(
  "| trace | events | `view` | page | browser | Overview | Timeline | Functions | zoom |",
);
console.log("|---|---|---|---|---|---|---|---|---|");
for (const [title, make] of Object.entries(TRACES)) {
  const trace = make();
  const start = performance.now();
  const file = pageOf(trace);
  const made = `${((performance.now() - start) / 1e3).toFixed(1)} s`;
  rmSync(trace);
  const size = `${(statSync(file).size / 1e6).toFixed(1)} MB`;
  for (const window of windows) {
    // A browser that has just started is still busy with itself.
    await visitIn(window, file, "", drawn);
    const overview = await visitIn(window, file, "overview", firstDraw);
    const functions = await visitIn(window, file, "functions", firstDraw);
    const row = await visitIn(window, file, "timeline", async (page) => {
      const timeline = await firstDraw(page);
      const counts = await texts(page, ".events [role=status], .summary-note");
      const events = counts.reduce((sum, text) => sum + read(text).value, 0);
      const times = [overview, timeline, functions, await zoom(page)];
      return [title, `${(events / 1e6).toFixed(1)} million`, made, size, window.name, ...times];
    });
    console.log(`| ${row.join(" | ")} |`);
  }
}
await closeBrowsers();
