// The Sites tab, and that no tab is wider than its window.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { cells, click, fact, press, text, visit } from "./browsers.js";
import { assertShows, read } from "./figures.js";
import { computing, diamond, longNames, loops, pageOf, recorded, taskSite } from "./programs.js";

test("a site shows its figures, histogram and source, unless that is left out", async () => {
  const { trace, report, file } = diamond();
  const site = taskSite(report, "child");
  await visit(file, "sites", async (page) => {
    const row = (await cells(page, "Tasks")).find(([name]) => name === site.name) ?? [];
    assertShows(row[1], 2);
    assertShows(row[3], site.tasks?.total_seconds);
    await click(page, `[data-site="${site.id}"]`);
    assert.match(await text(page, ".source .here"), /omp task \/\* child/);
    const bars = await page.$$eval('[aria-label^="Histogram"] title', (all) =>
      all.map((title) => title.textContent),
    );
    assert.deepEqual(
      bars.map((bar) => read(bar).value),
      site.tasks?.histogram.map((it) => it.count),
    );
    await click(page, '[aria-label="On the timeline"] .link');
    assert.equal(await fact(page, "Site"), site.name);
  });
  const bare = pageOf(trace, "--no-source");
  assert(!readFileSync(bare, "utf8").includes("#pragma"));
  await visit(bare, "sites", async (page) => {
    assert.match(await text(page, "aside"), /source was left out/);
  });
});

test("a region shows its teams under OMP_DYNAMIC", () => {
  const { report, file } = recorded(["loops", "step"], { OMP_DYNAMIC: "true" })();
  const site = report.sites.find(({ dynamic }) => dynamic);
  return visit(file, `sites&site=${site?.id}`, async (page) => {
    const [[threads, runs, time]] = await cells(page, "Team sizes");
    const [size] = site?.dynamic?.sizes ?? [];
    assert.deepEqual([threads, runs], [String(size.threads), "1"]);
    assertShows(time, size.elapsed_seconds);
  });
});

const foldedTrees = recorded(["trees", "27"], { OMP_NUM_THREADS: "2" });
for (const [name, run] of Object.entries({
  "folded tasks": foldedTrees,
  loops,
  "serial code": computing,
})) {
  test(`work by site is the same in Timeline and in Sites, for ${name}`, () => {
    assert.equal(run().report.tasks.folded > 0, run === foldedTrees);
    return visit(run().file, "timeline", async (page) => {
      const ofTimeline = (await cells(page, "Work by site")).slice(0, 2);
      await press(page, "Sites");
      const ofSites = (await cells(page, "All sites")).filter(([, kind]) => kind !== "User");
      ofSites.sort((a, b) => read(b[3]).value - read(a[3]).value);
      assert.deepEqual(
        new Map(ofTimeline.map(([site, work]) => [site, work])),
        new Map(ofSites.slice(0, 2).map(([site, , , work]) => [site, work])),
      );
    });
  });
}

test("folding elsewhere does not change a site's work in a range", () =>
  visit(recorded(["phases"])().file, "", async (page) => {
    await click(page, '[aria-label="Regions"] tr:nth-child(2) td:last-child .link');
    const [[, work]] = await cells(page, "Work by site");
    const [[, task]] = await cells(page, "Time by kind");
    assert.equal(work, task);
  }));

for (const width of [1280, 920, 390]) {
  test(`long names push no figure out of view at ${width} px`, () =>
    visit(
      longNames().file,
      "",
      async (page) => {
        for (const name of ["Overview", "Timeline", "Functions", "Sites"]) {
          await press(page, name);
          const boxes = "html, aside, .source, .table:has(.name), .table td";
          const wide = await page.$$eval(boxes, (all) =>
            all
              .filter((it) => it.scrollWidth > Math.min(it.clientWidth + 1, innerWidth))
              .map((it) => it.textContent.slice(0, 80)),
          );
          assert.deepEqual(wide, [], name);
        }
      },
      { width },
    ));
}
