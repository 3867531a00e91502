// The light and dark themes. The theme follows the system's until the reader chooses the other.

import { fill, html } from "#dom";

const KEY = "gomprof-theme";
const systemPrefersDark = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();

/**
 * A sandboxed frame, or the browser's settings, may refuse storage.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function isDark() {
  return document.documentElement.dataset.theme === "dark";
}

/** @param {() => void} listener */
export function onThemeChange(listener) {
  changes.addEventListener("change", listener);
}

export function themeButton() {
  let chosen = withStorage((storage) => storage.getItem(KEY));
  const ofSystem = () => (systemPrefersDark.matches ? "dark" : "light");
  const apply = () => {
    document.documentElement.dataset.theme = chosen ?? ofSystem();
    fill(button, isDark() ? "Light" : "Dark");
    changes.dispatchEvent(new Event("change"));
  };
  const click = () => {
    const other = isDark() ? "light" : "dark";
    chosen = other === ofSystem() ? null : other;
    withStorage((storage) => (chosen ? storage.setItem(KEY, chosen) : storage.removeItem(KEY)));
    apply();
  };
  const button = html("button", { title: "Change the theme", click });
  systemPrefersDark.addEventListener("change", apply);
  apply();
  return button;
}
