// The flags of `gomprof view`.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fullTrees, gomprof, newPath, NO_DISPLAY, scratch, tryGomprof } from "./programs.js";

test("with no -o, the page lands beside the trace", () => {
  const { status, stderr } = tryGomprof(["view", fullTrees().trace], NO_DISPLAY);
  assert.equal(status, 0);
  assert(
    stderr.includes(`${fullTrees().trace}.html`) && existsSync(`${fullTrees().trace}.html`),
    stderr,
  );
});

test("with a display, the system is asked to open the page", async () => {
  const folder = newPath("bin");
  const asked = join(folder, "asked");
  mkdirSync(folder);
  writeFileSync(join(folder, "xdg-open"), `#!/bin/sh\nprintf %s "$1" >"${asked}"\n`, {
    mode: 0o755,
  });
  gomprof(["view", fullTrees().trace], { PATH: folder, DISPLAY: "none" });
  for (let tries = 0; tries < 400 && !statSync(asked, { throwIfNoEntry: false })?.size; tries++) {
    await new Promise((done) => setTimeout(done, 50));
  }
  assert.equal(readFileSync(asked, "utf8"), `${fullTrees().trace}.html`);
});

test("bad flags are refused by name, and the trace is left alone", () => {
  const before = readFileSync(fullTrees().trace);
  /** @type {[string[], RegExp][]} */
  const cases = [
    [["-o", fullTrees().trace], /is the trace itself/],
    [["-o", join(scratch, "absent", "page.html")], /cannot write .*absent/],
    [["--from", "2ms", "--to", "1ms"], /--to must be later/],
    [["--from", "1000s"], /past the end of the trace/],
    [["--to", "soon"], /expected a time/],
  ];
  for (const [flags, message] of cases) {
    const { status, stderr } = tryGomprof(["view", fullTrees().trace, ...flags]);
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
  assert.deepEqual(readFileSync(fullTrees().trace), before);
});
