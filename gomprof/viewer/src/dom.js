// Builds elements. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node | string | null | undefined | false | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | (() => void)>} Attributes */

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) fragment.append(child);
  };
  add(children);
  element.replaceChildren(fragment);
}

/**
 * As `fill`. If a button had the focus, the one in its place gets it.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const buttons = () => [...element.querySelectorAll("button")];
  const focused = buttons().findIndex((button) => button === document.activeElement);
  fill(element, children);
  buttons()[focused]?.focus({ preventScroll: true });
}

/**
 * A function listens for the event of its name. `false` and `undefined` are left out.
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function complete(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return complete(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return complete(element, attributes, children);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
  return html("section", { "aria-label": title }, html("h2", {}, title), children);
}

/**
 * A list of terms and their values. Rows with no value are left out.
 * @param {[string, Child][]} rows
 */
export function facts(rows) {
  const items = rows
    .filter(([, value]) => value)
    .map(([term, value]) => [html("dt", {}, term), html("dd", { "data-fact": term }, value)]);
  return html("dl", { class: "facts" }, items);
}

/**
 * A button that looks like a link.
 * @param {Child} text
 * @param {() => void} click
 */
export function link(text, click) {
  return html("button", { class: "link", click }, text);
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {(value: string) => void} choose
 */
export function menu(label, options, choose) {
  /** @type {HTMLSelectElement} */
  const select = html(
    "select",
    { "aria-label": label, change: () => choose(select.value) },
    options.map(([value, text]) => html("option", { value }, text)),
  );
  return select;
}

/**
 * A message, in which no line ends within a flag such as `--baseline`.
 * @param {string} text
 */
export function prose(text) {
  const parts = text.split(/(?<= )(--?[a-z][\w-]*)/);
  return parts.map((part, at) => (at % 2 ? html("span", { class: "unbroken" }, part) : part));
}

/** @param {Child[]} text */
export function remark(...text) {
  return html("p", { class: "muted" }, text);
}
