// The page of a job. Slurm's variables make ranks of a plain program, so this needs no MPI.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { assertShows, browser, cells, compile, drawn, fact, gomprof } from "./support.js";
import { newPath, pageOf, record, visit } from "./support.js";

/** @import { JobReport } from "../src/report.d.ts" */

after(() => browser.close());

test("a job's page has its efficiency, a row for each rank, and each rank's lanes", async () => {
  const [program, folder] = [compile(), newPath("job")];
  for (const rank of ["0", "2"]) {
    const variables = { SLURM_PROCID: rank, SLURM_STEP_NUM_TASKS: "3", OMP_NUM_THREADS: "2" };
    record([program, "loops", "step"], variables, folder);
  }
  /** @type {JobReport} */
  const job = JSON.parse(gomprof(["report", folder, "--json"]));
  await visit(pageOf(`${folder}/`), "", async (page) => {
    assertShows(await fact(page, "Parallel efficiency"), job.efficiency?.parallel ?? NaN);
    assert.match((await page.getByRole("note").first().textContent()) ?? "", /^Rank 1: no trace/);
    const ranks = await cells(page, "Ranks");
    assert.deepEqual([ranks.length, ranks[1][0]], [2, "2"]);
    assertShows(ranks[1][6], job.ranks[1].work_seconds);

    await page.getByRole("link", { name: "Sites" }).click();
    assert.equal((await cells(page, "Sites"))[0][0], job.sites[0].name);
    await page.getByRole("link", { name: "Timeline" }).click();
    await drawn(page);
    await page.getByText("of 4 threads at work").waitFor();
  });
});
