// The frame of every page, and its light and dark themes.

import { fill, html } from "#dom";

/** @import { Child } from "#dom" */

const systemPrefersDark = matchMedia("(prefers-color-scheme: dark)");

export function isDark() {
  const { theme } = document.documentElement.dataset;
  return theme ? theme === "dark" : systemPrefersDark.matches;
}

/**
 * Replaces the page's content. The theme follows the system's until the reader changes it.
 * @param {{title: string, navigation?: Child, content: Child, onTheme?: () => void}} page
 */
export function showPage({ title, navigation, content, onTheme }) {
  /** @param {boolean} dark */
  const choose = (dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    fill(toggle, dark ? "Light" : "Dark");
    onTheme?.();
  };
  /** @type {HTMLButtonElement} */
  const toggle = html("button", { title: "Change the theme", click: () => choose(!isDark()) });
  systemPrefersDark.addEventListener("change", ({ matches }) => choose(matches));
  choose(isDark());
  document.title = `${title} · gomprof`;
  const heading = html("h1", { title }, html("span", { class: "muted" }, "gomprof "), title);
  fill(document.body, html("header", {}, heading, navigation, toggle), html("main", {}, content));
}
