// Keeps what the reader has chosen in the page's address, as `#tab&name=value`, so that a reload,
// a link and the Back button restore it.

/** Browsers limit how often the address may change, so it waits for a drag or a zoom to pause. */
const SETTLING_MILLISECONDS = 150;
/** A frame that was given its source, as in a notebook, has no address of its own. */
const hasAddress = location.protocol !== "about:";

/** @type {Map<string, () => void>} */
const followers = new Map();
let values = parse();
let timer = 0;
let isJumping = false;
/** A key that is held down makes one step, and not so many that the browser refuses them. */
let isKeyRepeating = false;

function parse() {
  return new URLSearchParams(location.hash.slice(1).replace(/^[^&=]*(?=&|$)/, "tab=$&"));
}

/** @param {URLSearchParams} some */
function format(some) {
  const others = new URLSearchParams(some);
  others.delete("tab");
  others.sort();
  return [some.get("tab"), String(others)].filter(Boolean).join("&");
}

function write() {
  clearTimeout(timer);
  if (hasAddress && format(values) !== format(parse())) {
    history[isJumping ? "pushState" : "replaceState"](null, "", `#${format(values)}`);
  }
  isJumping = false;
}

/** @param {string} name */
export function recall(name) {
  return values.get(name) ?? "";
}

/**
 * @param {string} name
 * @param {string} value The address leaves out an empty one.
 */
export function remember(name, value) {
  if (value) values.set(name, value);
  else values.delete(name);
  clearTimeout(timer);
  timer = window.setTimeout(write, SETTLING_MILLISECONDS);
}

/** Makes the changes that the caller is about to make one step, which Back undoes. */
export function jump() {
  if (isJumping || isKeyRepeating) return;
  write();
  isJumping = true;
  queueMicrotask(write);
}

/**
 * Calls `restore` now, and whenever the reader goes to another address.
 * @param {string} name A later follower of this name takes its place.
 * @param {() => void} restore
 */
export function follow(name, restore) {
  followers.set(name, restore);
  restore();
}

addEventListener("keydown", ({ repeat }) => (isKeyRepeating = repeat), { capture: true });
addEventListener("pointerdown", () => (isKeyRepeating = false), { capture: true });
addEventListener("popstate", () => {
  clearTimeout(timer);
  values = parse();
  for (const restore of followers.values()) restore();
});
