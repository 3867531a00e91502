// What every page has: its heading, the terminal's notices and text, and the choice of theme.

import { fill, html, prose } from "#dom";
import { counted } from "#format";
import { themeButton } from "#theme";

/** @import { Child } from "#dom" */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {Child} content
 * @property {Child} [navigation]
 * @property {string[]} [notices] Of the page itself.
 */

const noticeList = html("details", { class: "notices", open: true });

/**
 * Cuts each notice to one line, on a tab that needs the room, or opens them.
 * @param {boolean} isOpen
 */
export function openNotices(isOpen) {
  noticeList.open = isOpen;
}

/**
 * @param {Page} page
 * @param {{notices: string[], text: string}} terminal What the command prints.
 */
export function showPage({ title, navigation, content, notices = [] }, terminal) {
  document.title = `${title} · gomprof`;
  const all = [...terminal.notices, ...notices];
  const starts = all.map((notice) => html("span", { title: notice }, notice));
  fill(
    noticeList,
    html("summary", {}, html("b", {}, counted(all.length, "note")), html("span", {}, starts)),
    all.map((notice) => html("p", { role: "note" }, prose(notice))),
  );
  const header = html(
    "header",
    {},
    html("h1", { title }, html("span", { class: "muted" }, "gomprof "), title),
    navigation,
    html("button", { popovertarget: "text", title: "What the terminal prints" }, "Text"),
    themeButton(),
  );
  const text = html(
    "pre",
    { id: "text", class: "sheet", popover: "auto", tabindex: -1 },
    terminal.text,
  );
  // So that the keyboard scrolls it, and not the page behind it.
  text.addEventListener("toggle", () => text.focus());
  fillPage(header, text, all.length > 0 && noticeList, html("main", {}, content));
}

/** @param {Child[]} children */
export function fillPage(...children) {
  fill(document.getElementById("page") ?? document.body, children);
}
