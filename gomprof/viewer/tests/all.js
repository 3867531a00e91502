// Runs all the tests in one process, since starting the browsers takes longer than most of them.

import { readdirSync } from "node:fs";
import { after, describe } from "node:test";
import { closeBrowsers } from "./browsers.js";

describe("the pages", () => {
  after(closeBrowsers);
  for (const file of readdirSync(new URL(".", import.meta.url))) {
    if (file.endsWith(".test.js")) describe(file, () => import(`./${file}`));
  }
});
