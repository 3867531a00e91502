// Lines of the program's source.

import { html, remark } from "#dom";

/** @import { Child } from "#dom" */
/** @typedef {{lines: Record<number, string>, isNewer: boolean}} Excerpt */
/** @typedef {Record<string, Excerpt> | null} Sources By file; null if left out on request. */
/** @typedef {{line: number, isChosen: boolean, margin?: Child}} Marked */

/**
 * Shows some lines of a file, among their neighbours.
 * @param {Sources} sources
 * @param {string | null} file
 * @param {Marked[]} marked In order.
 * @param {{before: number, after: number}} around
 */
export function sourceLines(sources, file, marked, { before, after }) {
  if (!file)
    return remark("No source line is known: its module has no debug information, as -g gives.");
  if (marked.length === 0) return remark("No source line is known.");
  const excerpt = sources && Object.hasOwn(sources, file) ? sources[file] : null;
  const lines = excerpt?.lines ?? {};
  const byLine = new Map(marked.map((it) => [it.line, it]));
  const hasMargin = marked.some(({ margin }) => margin);
  const near = marked.flatMap(({ line }) =>
    Array.from({ length: before + 1 + after }, (_, at) => line - before + at),
  );
  const numbers = [...new Set(near)].filter((line) => line in lines || byLine.get(line)?.margin);
  const rows = numbers.map((line, at) => {
    const { isChosen, margin } = byLine.get(line) ?? {};
    const classes = [isChosen && "here", at > 0 && numbers[at - 1] < line - 1 && "after-gap"];
    return html(
      "div",
      { class: classes.filter(Boolean).join(" ") },
      hasMargin && html("span", { class: "margin" }, margin),
      html("span", { "data-line": line }, lines[line]),
    );
  });
  return [
    rows.length > 0 && html("pre", { class: "source", "aria-label": "Source" }, rows),
    !sources && remark("The source was left out of this page."),
    sources && !excerpt && remark("The source could not be read when this page was made."),
    excerpt?.isNewer && remark("The file has changed since the run, so its lines may have moved."),
  ];
}
