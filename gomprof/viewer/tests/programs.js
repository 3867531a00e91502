// Records real programs, and makes their pages. scripts/test-viewer sets the variables.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** @import { Report } from "../src/report.d.ts" */

export const { GOMPROF = "" } = process.env;
assert(GOMPROF, "run scripts/test-viewer, or set GOMPROF");

export const SHAPES = fileURLToPath(new URL("shapes.c", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "gomprof-viewer-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/**
 * @param {string} program
 * @param {string[]} args
 * @param {Record<string, string>} variables
 */
export function attempt(program, args, variables) {
  const ours = Object.entries(process.env).filter(([name]) => !/^G?OMP_/.test(name));
  const env = { ...Object.fromEntries(ours), ...variables };
  const outcome = spawnSync(program, args, {
    env,
    cwd: scratch,
    encoding: "utf8",
    timeout: 120_000,
    maxBuffer: 1 << 28,
  });
  assert.ifError(outcome.error);
  return outcome;
}

/**
 * @param {string[]} args
 * @param {Record<string, string>} variables
 */
export function tryGomprof(args, variables = {}) {
  return attempt(GOMPROF, args, variables);
}

/**
 * @param {string[]} args
 * @param {Record<string, string>} variables
 */
export function gomprof(args, variables = {}) {
  const { status, stdout, stderr } = tryGomprof(args, variables);
  assert.equal(status, 0, stderr);
  return stdout;
}

/**
 * @param {string} source
 * @param {string[]} moreFlags
 */
export function compile(source, program = newPath("out"), moreFlags = []) {
  const include = fileURLToPath(new URL("../../../include", import.meta.url));
  const flags = ["-O1", "-g", "-fopenmp", "-Wall", "-Wextra", "-Werror", "-I", include];
  const compiler = source.endsWith(".cc") ? "g++" : "gcc";
  const { status, stderr } = attempt(compiler, [...flags, ...moreFlags, source, "-o", program], {});
  assert.equal(status, 0, stderr);
  return program;
}

let files = 0;

/** @param {string} extension */
export function newPath(extension) {
  return join(scratch, `${files++}.${extension}`);
}

/**
 * @param {string[]} command
 * @param {Record<string, string>} variables
 */
export function record(command, variables = {}, trace = newPath("gomptrace")) {
  gomprof(["run", "-o", trace, "--", ...command], variables);
  return trace;
}

/**
 * @param {string} trace
 * @returns {Report}
 */
export function reportOf(trace) {
  return JSON.parse(gomprof(["report", trace, "--json"]));
}

/**
 * Records a shape that never ends. A busy machine gets more time, until it has come far enough.
 * @param {string[]} args
 * @param {(report: Report) => boolean} isFarEnough
 */
export function stopped(args, isFarEnough = (report) => report.unfinished.length > 0) {
  const trace = newPath("gomptrace");
  for (const seconds of ["0.5", "4", "32"]) {
    tryGomprof(["run", "--timeout", seconds, "-o", trace, "--", shapes(), ...args]);
    if (existsSync(trace) && isFarEnough(reportOf(trace))) break;
  }
  return trace;
}

/**
 * @param {string} trace
 * @param {string[]} flags
 */
export function pageOf(trace, ...flags) {
  const page = newPath("html");
  gomprof(["view", trace, "-o", page, ...flags]);
  return page;
}

/**
 * Makes a value when it is first needed, so that a test which is not run costs nothing.
 * @template T
 * @param {() => T} make
 */
export function once(make) {
  /** @type {T | undefined} */
  let value;
  return () => (value ??= make());
}

export const shapes = once(() => compile(SHAPES, join(scratch, "shapes")));
/** It has no lines, and of its functions only `main` has a symbol. */
export const stripped = once(() => {
  const program = newPath("out");
  assert.equal(attempt("strip", ["--keep-symbol=main", shapes(), "-o", program], {}).status, 0);
  return program;
});

/**
 * A run of one of the shapes, with its report and its page.
 * @param {string[]} args
 * @param {Record<string, string>} variables
 */
export function recorded(args, variables = {}) {
  return once(() => {
    const trace = record([shapes(), ...args], variables);
    return { trace, report: reportOf(trace), file: pageOf(trace) };
  });
}

/** @param {string} comment The one that ends a line of the shapes. */
export function lineOf(comment) {
  const lines = readFileSync(SHAPES, "utf8").split("\n");
  const line = lines.findIndex((text) => text.endsWith(`/* ${comment} */`)) + 1;
  assert(line > 0, `no line has the comment "${comment}"`);
  return line;
}

/** The arguments that make `taskset` allow one CPU. */
export function onOneCpu() {
  const status = readFileSync("/proc/self/status", "utf8");
  return ["-c", /Cpus_allowed_list:\s*(\d+)/.exec(status)?.[1] ?? ""];
}

export const NO_DISPLAY = { DISPLAY: "", WAYLAND_DISPLAY: "", BROWSER: "" };
export const FULL = { GOMP_RS_TRACE_DETAIL: "full" };
export const diamond = recorded(["diamond"], FULL);
export const loops = recorded(["loops", "step"], { OMP_NUM_THREADS: "4" });
export const waits = recorded(["waits"]);
export const computing = recorded(["computing"]);
export const fullTrees = recorded(["trees", "12"], { ...FULL, OMP_NUM_THREADS: "2" });
export const longNames = once(() => {
  const trace = record([compile(fileURLToPath(new URL("names.cc", import.meta.url)))]);
  return { report: reportOf(trace), file: pageOf(trace) };
});

/**
 * The task site whose directive has that comment.
 * @param {Report} report
 * @param {string} comment
 */
export function taskSite({ sites }, comment) {
  const site = sites.find(({ kind, line }) => kind === "task" && line === lineOf(comment));
  assert(site, `no task is "${comment}"`);
  return site;
}
