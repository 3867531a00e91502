// The list of findings, and the tiles of figures, which a run and the studies share.

import { html, prose, remark } from "#dom";
import { baseName, seconds, words } from "#format";

/** @import { Child } from "#dom" */
/** @import { Advice, Verdict } from "./report.d.ts" */

/** These have a site only to show an example. No change to its code would help. */
const OF_WHOLE_RUN = ["busy_machine", "oversubscribed", "second_runtime", "shared_core"];

/** @param {Advice} finding */
export function isOfPlace({ kind }) {
  return !OF_WHOLE_RUN.includes(kind);
}

/**
 * @template {Advice} Finding
 * @param {Finding[]} findings
 * @param {{verdict?: Verdict, interaction?: (it: Finding) => {actions: Child, click?: () => void}}} more
 */
export function findingList(findings, { verdict, interaction } = {}) {
  if (findings.length === 0) {
    return remark(
      verdict?.is_unexplained
        ? "The loss is unexplained. It matches no fault that gomprof knows."
        : "No known fault costs a tenth of the run.",
    );
  }
  const items = findings.map((finding) => {
    const { kind, file, line, gain_seconds, message } = finding;
    const { actions, click } = interaction?.(finding) ?? {};
    const title = html(
      "h3",
      {},
      words(kind),
      isOfPlace(finding) &&
        file &&
        html("span", { class: "muted" }, ` at ${baseName(file)}${line ? `:${line}` : ""}`),
    );
    const gain = gain_seconds > 0 && html("span", {}, `could save ${seconds(gain_seconds)}`);
    const body = html(
      "div",
      { class: click && "clickable", click },
      html("header", {}, title, gain),
      html("p", {}, prose(message)),
    );
    return html("li", {}, body, actions && html("p", { class: "actions" }, actions));
  });
  return html("ol", { class: "findings" }, items);
}

/** @param {Verdict} verdict */
export function verdictText({ message }) {
  return message && html("p", { class: "verdict", "data-fact": "Verdict" }, prose(message));
}

/** @typedef {[title: string, value: string, meaning: string]} Tile */

/** @param {Tile[]} figures */
export function tiles(figures) {
  const items = figures.map(([title, value, meaning]) =>
    html(
      "div",
      {},
      html("dt", {}, title),
      html("dd", { class: "figure", "data-fact": title }, value),
      html("dd", { class: "muted" }, prose(meaning)),
    ),
  );
  return html("dl", { class: "tiles" }, items);
}
