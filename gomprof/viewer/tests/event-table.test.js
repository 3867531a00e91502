// The table of events.

import assert from "node:assert/strict";
import { test } from "node:test";
import { boxOf, cells, choose, click, enter, fact, press } from "./browsers.js";
import { text, texts, viewOf, visit } from "./browsers.js";
import { COLUMN, listed } from "./events.js";
import { read } from "./figures.js";
import { diamond, fullTrees, longNames } from "./programs.js";

test("the table sorts and filters, and a click on a row finds its event", () => {
  const { report, file } = diamond();
  return visit(file, "timeline", async (page) => {
    /** @type {(column: number, sign: number) => Promise<void>} */
    const assertSorted = async (column, sign) => {
      const values = (await cells(page, "Events")).map((row) => sign * read(row[column]).value);
      assert(new Set(values).size > 2);
      assert.deepEqual(
        values,
        values.toSorted((a, b) => a - b),
      );
    };
    await viewOf(page);
    await assertSorted(COLUMN.start, 1);
    await press(page, "Exclusive");
    await assertSorted(COLUMN.exclusive, -1);
    await press(page, "Exclusive");
    await assertSorted(COLUMN.exclusive, 1);

    await enter(page, "Filter events", "  task_ENQUE ");
    assert.equal(await listed(page), report.tasks.enqueued);
    await enter(page, "Filter events", "");
    await choose(page, "Type", "Region code");
    assert.equal(await listed(page), 3);
    await choose(page, "Thread", "Thread 2");
    const threads = (await cells(page, "Events")).map((row) => row[COLUMN.thread]);
    assert.deepEqual(threads, ["Thread 2"]);

    await choose(page, "Thread", "All threads");
    await choose(page, "Type", "Task creation");
    const [row] = await cells(page, "Events");
    await click(page, ".rows .row");
    assert.equal(await fact(page, "Elapsed"), row[COLUMN.elapsed]);
    const { from, to, span } = await viewOf(page);
    assert(from <= Number(row[COLUMN.start]) / 1e3 && Number(row[COLUMN.end]) / 1e3 <= to);
    assert(span < 4 * read(row[COLUMN.elapsed]).value);
  });
});

test("a number finds both the task and the line", () => {
  const { report, file } = fullTrees();
  const site = report.sites.find(({ kind, count }) => kind === "task" && count > 100);
  const number = String(site?.line);
  return visit(file, "timeline&sort=Task", async (page) => {
    await viewOf(page);
    await enter(page, "Filter events", `shapes.c:${number}`);
    const ofLine = await listed(page);
    await enter(page, "Filter events", number);
    assert(ofLine > 100 && (await listed(page)) >= ofLine);
    await enter(page, "Filter events", "7");
    assert((await cells(page, "Events")).some((row) => row[COLUMN.task] === "7"));
  });
});

test("task ids are short, and the filter takes them in either form", () =>
  visit(fullTrees().file, "timeline&sort=-Task", async (page) => {
    await viewOf(page);
    const [{ [COLUMN.task]: id }] = await cells(page, "Events");
    assert.match(id, /^1\.\d{1,4}$/);
    await click(page, ".rows .row");
    const full = await page.$eval('[data-fact="Task"] span', ({ title }) => title.split(": ")[1]);
    assert.equal(full, String(2 ** 44 + Number(id.slice(2))));
    for (const form of [id, full]) {
      await enter(page, "Filter events", form);
      const ids = (await cells(page, "Events")).map((row) => row[COLUMN.task]);
      assert.deepEqual([...new Set(ids)], [id]);
    }
  }));

test("the selected row stays in view through a sort and a filter, or the table says why not", () =>
  visit(fullTrees().file, "timeline&type=TASK_ENQUEUE&sort=-Task", async (page) => {
    await viewOf(page);
    await click(page, ".rows .row");
    const selected = ".row[aria-selected=true]";
    const row = await text(page, selected);
    const assertInView = async () => {
      const grid = await boxOf(page, ".grid");
      // Scrolling replaces the rows, so the row is found and measured at once.
      const top = await page.evaluate(
        (row) => document.querySelector(row)?.getBoundingClientRect().top ?? NaN,
        selected,
      );
      assert(grid.y + 20 < top && top < grid.y + grid.height - 20);
      assert.equal(await text(page, selected), row);
      assert.deepEqual(await texts(page, ".lost"), []);
    };
    await press(page, "Task");
    await assertInView();
    await choose(page, "Type", "All types");
    await assertInView();
    await enter(page, "Filter events", "region");
    assert.match(await text(page, ".lost"), /selected event is filtered out/);
    await press(page, "List all");
    await assertInView();
  }));

for (const width of [1280, 390]) {
  test(`a long site's line and the figures are in view at ${width} px`, () =>
    visit(
      longNames().file,
      "timeline",
      async (page) => {
        await viewOf(page);
        const [grid, line] = [await boxOf(page, ".grid"), await boxOf(page, ".rows .line", ":14")];
        assert(line.width > 10 && line.x + line.width <= grid.x + grid.width);
        const cut = await page.$$eval(".grid, .rows .number, .rows .site", (all) =>
          all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.textContent),
        );
        assert.deepEqual(cut, []);
      },
      { width },
    ));
}
