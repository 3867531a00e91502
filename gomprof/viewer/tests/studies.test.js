// The pages of `scale` and `diff`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cells, fact, press, text, texts, visit } from "./browsers.js";
import { assertShows } from "./figures.js";
import { attempt, GOMPROF, gomprof, loops, newPath, onOneCpu } from "./programs.js";
import { record, shapes, stopped } from "./programs.js";

/** @import { Page } from "puppeteer-core" */
/** @import { Diff, Scale } from "../src/report.d.ts" */

/**
 * @param {Page} page
 * @param {string} series
 */
function dots(page, series) {
  return page.$$eval(`.${series} circle title`, (all) => all.map((it) => it.textContent));
}

test("scale's page plots each run against the ideal and the prediction", () => {
  const file = newPath("html");
  const flags = ["--threads", "1,2,4", "--json", "--html", file];
  /** @type {Scale} */
  const { rows } = JSON.parse(gomprof(["scale", ...flags, "--", shapes(), "loops", "step"]));
  return visit(
    file,
    "",
    async (page) => {
      const [table, losses] = [await cells(page, "Speedup"), await cells(page, "Losses")];
      const headings = await texts(page, 'table[aria-label="Losses"] th');
      const [measured, predicted] = [await dots(page, "measured"), await dots(page, "predicted")];
      assert.equal(table.length, 3);
      rows.forEach((row, at) => {
        assertShows(table[at][1], row.seconds);
        assertShows(table[at][2], row.speedup);
        assertShows(measured[at].split(": ")[1], row.speedup);
        assertShows(predicted[at].split(": ")[1], row.predicted_speedup);
        const share = row.books.barrier / (row.seconds * row.threads);
        assertShows(losses[at][headings.indexOf("Barrier wait")], share, 0.002);
      });
      assert.equal((await texts(page, ".bars .bar")).length, 3);
      assert.doesNotMatch(await text(page, "main"), /assumed/);
      assert(await page.$eval("html", (all) => all.scrollWidth <= innerWidth));
    },
    { width: 390 },
  );
});

test("scale's page says that a speedup is assumed, and that threads shared CPUs", () => {
  const file = newPath("html");
  const scale = ["scale", "--threads", "2,4", "--html", file, "--", shapes(), "loops", "step"];
  const { stdout } = attempt("taskset", [...onOneCpu(), GOMPROF, ...scale], {});
  return visit(file, "", async (page) => {
    const notices = (await texts(page, ".notices p")).join("\n");
    assert.match(notices, /speedup on 2 is taken to be 2/);
    assert.match(notices, /4 threads shared 1 CPU/);
    const [first, second] = await dots(page, "measured");
    assert.deepEqual([first, second.split(" ").at(-1)], ["2 threads: 2.00× assumed", "measured"]);
    assert.equal((await cells(page, "Speedup"))[0][2], "assumed 2.00×");
    await press(page, "Text");
    assert.equal((await text(page, "#text")).trim(), stdout.slice(stdout.indexOf(shapes())).trim());
  });
});

test("diff's page shows both runs and what changed", () => {
  const traces = [record([shapes(), "loops", "step"], { OMP_NUM_THREADS: "1" }), loops().trace];
  const file = newPath("html");
  /** @type {Diff} */
  const diff = JSON.parse(gomprof(["diff", ...traces, "--json", "--html", file]));
  const { sites } = loops().report;
  const waited = sites.reduce((sum, it) => sum + it.wait_seconds + it.start_wait_seconds, 0);
  assert(Math.abs(diff.sites.reduce((sum, it) => sum + it.wait_seconds[1], -waited)) < 1e-9);
  return visit(file, "", async (page) => {
    assertShows(await fact(page, "Before"), diff.seconds[0]);
    assertShows(await fact(page, "After"), diff.seconds[1]);
    assertShows(await fact(page, "Change"), Math.max(...diff.seconds) / Math.min(...diff.seconds));
    const barrier = (await cells(page, "Books")).find(([term]) => term === "Barrier wait") ?? [];
    assertShows(barrier[3], diff.books[1].barrier - diff.books[0].barrier);
    const names = (await cells(page, "Sites")).map(([name]) => name);
    assert.deepEqual(
      names,
      diff.sites.map(({ name }) => name),
    );
    await press(page, "Count");
    await page.waitForFunction(() => location.hash !== "");
    await page.reload();
    await page.waitForSelector("[aria-sort]");
  });
});

test("diff's page gives no verdict on a run that was stopped, and says why", () => {
  const [cut, file] = [stopped(["endless", "step"]), newPath("html")];
  /** @type {Diff} */
  const diff = JSON.parse(gomprof(["diff", loops().trace, cut, "--json", "--html", file]));
  return visit(file, "", async (page) => {
    assert.deepEqual(await texts(page, ".notices p"), diff.notices);
    assert(diff.notices.some((it) => it.startsWith(cut) && it.includes("truncated")));
    assert.doesNotMatch(await text(page, "main"), /faster|slower/);
  });
});

test("a study of a run with no region says so, and states no change", async () => {
  const [diff, scale] = [newPath("html"), newPath("html")];
  gomprof(["diff", loops().trace, record([shapes(), "empty"]), "--html", diff]);
  gomprof(["scale", "--threads", "1,2", "--html", scale, "--", shapes(), "empty"]);
  for (const file of [diff, scale]) {
    await visit(file, "", async (page) => {
      assert.match(await text(page, ".notices"), /no parallel region/i);
      assert.doesNotMatch(await text(page, "main"), /×|No known fault/);
    });
  }
});
