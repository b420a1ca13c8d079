// Which mine a page shows, and the names of mines. The choice travels in the address.
import { context, t } from "./context.js";
import { h, notice, tag } from "./dom.js";

/** Of the mines that the key may see, by id. */
export const names = new Map(context.mines);
export const mineName = (id) => (id ? names.get(id) ?? id : t("mines.group"));

/** Whether the page shows the things of several mines together. */
export const mixed = () => !context.mine && names.size > 1;
/** A group with one mine need never hear of mines. */
export const minesMatter = () => Boolean(context.mine) || names.size > 1;

/** An address in the chosen mine, unless `query` names another. Every link and call goes through this. */
export function link(address, query = {}) {
  const given = Object.entries({ mine: context.chosen, ...query }).filter(([, value]) => value != null && value !== "");
  return given.length ? `${address}?${new URLSearchParams(given)}` : address;
}

export const ownerTag = (thing) => minesMatter() && tag(mineName(thing.mine), "mine");
export const mineColumn = () => mixed() && [t("mines.mine"), (row) => mineName(row.mine)];

/** The mine that gets a model's new samples and predictions, as the API decides it. */
export const homeOf = (model) => context.mine ?? model.mine ?? context.default_mine;

/** Stands in for a form that stores into a mine, until one is chosen. */
export const mineChoice = (question) => notice("plain", h("b", question),
  h("div.row", [...names].map(([mine, name]) => h("a.button", { href: link(location.pathname, { mine }) }, name))));
