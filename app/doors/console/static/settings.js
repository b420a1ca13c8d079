// What the pages of keys, receivers, webhooks and mines share.
import { askingButton, paged, showFailure } from "./actions.js";
import { context, t } from "./context.js";
import { byId, field, fill, h, notice, select } from "./dom.js";
import { mineName, minesMatter, mixed, names } from "./mines.js";

export const textField = (label, name, properties = {}) => field(label, h("input", { name, autocomplete: "off", ...properties }));
export const choiceField = (label, name, options, value = options[0][0]) => field(label, select(options, value, { name }));
export const tickField = (label, name, checked = false) => h("label.tick", h("input", { type: "checkbox", name, checked }), label);

/** With a mine chosen, or a mine's key, the API makes a new thing that mine's. */
export const ownerField = () => mixed() && choiceField(t("mines.mine"), "mine", [["", t("mines.all")], ...names]);
export const ownerColumn = () => minesMatter() && [t("mines.mine"), (row) => (row.mine ? mineName(row.mine) : t("mines.all"))];

export function showSecret(about, secret) {
  fill(byId("result"), notice("good", h("b", about), h("code.secret", secret), t("settings.once")));
  byId("result").scrollIntoView({ block: "nearest" });
}

/** Draws the page's list, and returns a function that draws it again. */
export function listing(where, draw) {
  const refresh = () => paged(byId("list"), where, { limit: 50 }, draw);
  refresh().catch(showFailure);
  return refresh;
}

export function offerNew(page, create, controls) {
  const button = askingButton(t(`${page}_page.add`), context.mine ? t("setup.mine", { mine: mineName(context.mine) }) : "", create, controls);
  button.className = "primary";
  fill(byId("add"), button);
}
