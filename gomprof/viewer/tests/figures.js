// Reads the numbers that a page shows.

import assert from "node:assert/strict";

/** @type {Record<string, number>} */
const UNITS = { s: 1, ms: 1e-3, µs: 1e-6, ns: 1e-9, "%": 0.01, "×": 1, "": 1 };

/**
 * Reads the first number in a text, in seconds or as a fraction, and the worth of its last digit.
 * @param {string} text
 */
export function read(text) {
  const match = /(-?\d[\d,]*(?:\.(\d+))?) ?(s\b|ms|µs|ns|%|×|)/.exec(text.replace("−", "-"));
  assert(match, `no number in "${text}"`);
  const [, digits, decimals = "", unit] = match;
  const value = Number(digits.replaceAll(",", "")) * UNITS[unit];
  return { value, step: (text === "0" ? 1e-9 : UNITS[unit]) / 10 ** decimals.length };
}

/**
 * Checks a time on the timeline, which may exceed the report's by what recording cost.
 * @param {string} text
 * @param {number | undefined} expected
 * @param {{recording: {thread_seconds: number}}} report
 */
export function assertShowsRecorded(text, expected, { recording }, slack = 0) {
  const half = recording.thread_seconds / 2;
  assertShows(text, (expected ?? NaN) + half, half + slack);
}

/**
 * Checks that a text is `expected`, rounded.
 * @param {string} text
 * @param {number | null | undefined} expected
 */
export function assertShows(text, expected, slack = 0) {
  const { value, step } = read(text);
  const isRight = Math.abs(value - (expected ?? NaN)) <= step * 0.501 + slack;
  assert(isRight, `"${text}" should show ${expected}`);
}
