// The page of a Python program.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { cells, click, fact, press, text, visit } from "./browsers.js";
import { compile, newPath, pageOf, record, reportOf, SHAPES } from "./programs.js";

test("a script's frames have their files and source, and its serial code its lines", () => {
  const script = fileURLToPath(new URL("script.py", import.meta.url));
  const trace = record(["python3", script, compile(SHAPES, newPath("so"), ["-shared", "-fPIC"])]);
  const serial = reportOf(trace).sites.find((site) => site.blocked_at);
  return visit(pageOf(trace), `functions&site=${serial?.id}`, async (page) => {
    await click(page, ".flame button", "script.py <module>");
    assert.match(await text(page, ".source .here"), /compute\(0\.1\)/);
    await press(page, "Sites");
    assert.match(await fact(page, "Of that, blocked"), /most at script\.py:19$/);
    assert.match((await cells(page, "Sampled in"))[0][0], /^compute script\.py:1[0-2]$/);
  });
});
