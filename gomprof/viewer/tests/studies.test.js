// The pages of `scale` and `diff`.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { assertShows, browser, cells, compile, fact, gomprof } from "./support.js";
import { newPath, record, visit } from "./support.js";

/** @import { Diff, Scale } from "../src/report.d.ts" */

after(() => browser.close());
const command = [compile(), "loops", "step"];

test("scale's page plots each run against the ideal and the prediction", async () => {
  const file = newPath("html");
  const flags = ["--threads", "1,2,4", "--json", "--html", file];
  /** @type {Scale} */
  const { rows } = JSON.parse(gomprof(["scale", ...flags, "--", ...command]));
  await visit(file, "", async (page) => {
    const table = await cells(page, "Speedup");
    const losses = await cells(page, "Losses");
    const headings = await page.locator('table[aria-label="Losses"] th').allTextContents();
    /** @param {string} series */
    const dots = (series) => page.locator(`.${series} circle title`).allTextContents();
    const [measured, predicted] = [await dots("measured"), await dots("predicted")];
    assert.equal(table.length, 3);
    rows.forEach((row, at) => {
      assertShows(table[at][1], row.seconds);
      assertShows(table[at][2], row.speedup);
      assertShows(measured[at].split(": ")[1], row.speedup);
      assertShows(predicted[at].split(": ")[1], row.predicted_speedup);
      const share = row.books.barrier / (row.seconds * row.threads);
      assertShows(losses[at][headings.indexOf("Barrier wait")], share, 0.002);
    });
    assert.equal(await page.locator(".bars .bar").count(), 3);
  });
});

test("diff's page shows both runs and what changed", async () => {
  const traces = ["1", "4"].map((threads) => record(command, { OMP_NUM_THREADS: threads }));
  const file = newPath("html");
  /** @type {Diff} */
  const diff = JSON.parse(gomprof(["diff", ...traces, "--json", "--html", file]));
  await visit(file, "", async (page) => {
    assertShows(await fact(page, "Before"), diff.seconds[0]);
    assertShows(await fact(page, "After"), diff.seconds[1]);
    const barrier = (await cells(page, "Books")).find(([term]) => term === "Barrier wait") ?? [];
    assertShows(barrier[3], diff.books[1].barrier - diff.books[0].barrier);
    const names = (await cells(page, "Sites")).map(([name]) => name);
    assert.deepEqual(
      names,
      diff.sites.map(({ name }) => name),
    );
  });
});
