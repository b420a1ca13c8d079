// Builds elements. A string is always text and never markup, whoever wrote it.
import { chinese, spoken, t } from "./context.js";

export const byId = (id) => document.getElementById(id);

const nodes = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** `h("a.button", { href }, "Text")`. Properties are optional; null and false children are left out. */
export function h(selector, ...children) {
  const [tagName, ...classes] = selector.split(".");
  const element = document.createElement(tagName);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...nodes(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...nodes(children));
export const card = (title, ...children) => h("section.card", h("h2", title), children);
export const quiet = (...text) => h("p.quiet", text);
export const empty = (...text) => h("p.empty", text);
export const tag = (text, tone = "plain") => h(`span.tag.${tone}`, text);
export const notice = (tone, ...children) => h(`div.notice.${tone}`, children);
export const field = (label, control) => h("label.field", h("span", label), control);

const untranslated = (item, name) => chinese && !item[`${name}_zh`];
/** An explanation from the service, in small type. A Chinese page folds away one that is only in English, as old versions' are. */
export const aside = (item, name) => item[name] && (untranslated(item, name)
  ? h("details.original", h("summary", t("common.original")), h("small", { lang: "en" }, item[name]))
  : h("small", spoken(item, name)));
/** The same in full size. A Chinese page puts one that is only in English beneath a Chinese heading. */
export const headed = (heading, item, name) => (untranslated(item, name) ? [h("span", heading), aside(item, name)] : spoken(item, name));

/** `options` are [value, text] pairs. */
export function select(options, value = "", properties = {}) {
  const element = h("select", properties, options.map(([own, text]) => h("option", { value: own }, text)));
  element.value = value;
  return element;
}

/** `columns` are [heading, cell of a row, class]; false ones are left out. */
export function table(columns, rows, chosen = () => false) {
  if (!rows.length) return empty(t("common.nothing"));
  columns = columns.filter(Boolean);
  const line = (row) => columns.map(([, cell, className = ""]) => h("td", { className }, cell(row) ?? "—"));
  return h("div.scroll", { tabIndex: 0 }, h("table",
    h("thead", h("tr", columns.map(([heading, , className = ""]) => h("th", { className }, heading)))),
    h("tbody", rows.map((row) => h(chosen(row) ? "tr.chosen" : "tr", line(row))))));
}

/** `items` are [label, figure, ...remarks]. */
export function figures(items) {
  return h("dl.figures", items.filter(Boolean).map(([label, figure, ...remarks]) =>
    h("div", h("dt", label), h("dd", h("b", figure), remarks.map((remark) => h("small", remark))))));
}

/** `items` are [label, value, the value in words, class]. Negative values reach left. */
export function bars(items, full = 0) {
  const values = items.map(([, value]) => value);
  const low = Math.min(0, ...values);
  const share = (length) => `${(100 * length) / (Math.max(full, ...values) - low || 1)}%`;
  return h("div.bars", items.map(([label, value, text, className = ""]) => {
    const bar = h("i", { className });
    Object.assign(bar.style, { left: share(Math.min(value, 0) - low), width: share(Math.abs(value)) });
    return [h("span", label), h("span.track", bar), h("span", text)];
  }));
}
