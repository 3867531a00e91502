// The page of a job. Slurm's variables make ranks of a plain program, so this needs no MPI.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cells, choose, fact, press, text, texts, visit } from "./browsers.js";
import { assertShows } from "./figures.js";
import { gomprof, newPath, pageOf, record, reportOf, shapes } from "./programs.js";

/** @import { JobReport } from "../src/report.d.ts" */

test("a job's page has its notices and efficiency, and each rank's row, lanes and samples", () => {
  const folder = newPath("job");
  for (const [rank, shape] of Object.entries({ 0: "helped", 2: "computing" })) {
    record([shapes(), shape], { SLURM_PROCID: rank, SLURM_STEP_NUM_TASKS: "3" }, folder);
  }
  /** @type {JobReport} */
  const job = JSON.parse(gomprof(["report", folder, "--json"]));
  const sampled = job.ranks.map(({ file }) => reportOf(file).samples?.seconds ?? NaN);
  return visit(pageOf(`${folder}/`), "", async (page) => {
    assertShows(await fact(page, "Parallel efficiency"), job.efficiency?.parallel ?? NaN);
    assert.match(job.notices[0], /^Rank 1: no trace/);
    const notices = await texts(page, ".notices p");
    assert.deepEqual(notices.slice(0, job.notices.length), job.notices);
    assert.match(notices.join("\n"), /^Rank 0.*: Threads that made no OpenMP call/m);
    const ranks = await cells(page, "Ranks");
    assert.deepEqual([ranks.length, ranks[1][0]], [2, "2"]);
    assertShows(ranks[1][6], job.ranks[1].work_seconds);

    await press(page, "Sites");
    assert.equal((await cells(page, "Sites"))[0][0], job.sites[0].name);
    await press(page, "Timeline");
    assert.match(await text(page, ".details"), /of 3 threads at work/);
    await press(page, "Functions");
    assertShows(await fact(page, "Sampled time"), sampled[0] + sampled[1]);
    await choose(page, "Thread", `Rank 2 on ${job.ranks[1].host}`);
    assertShows(await fact(page, "Sampled time"), sampled[1], 0.02);
  });
});
