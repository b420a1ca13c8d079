// What the pages of keys, receivers, webhooks and mines share.
import { askingButton, button, paged, showFailure } from "./actions.js";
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
  const hide = () => fill(byId("result"));
  // Back may bring the page out of the browser's memory, just as it was left.
  addEventListener("pagehide", hide, { once: true });
  fill(byId("result"), notice("good", h("b", about), h("code.secret", secret), t("settings.once"), h("div.row", button(t("settings.hide"), hide))));
  byId("result").scrollIntoView({ block: "nearest" });
}

/** Draws the page's list, and returns a function that draws it again. Its failure is never that of the change before it. */
export function listing(where, draw) {
  const refresh = () => paged(byId("list"), where, { limit: 50 }, draw).then(() => fill(byId("failure")), showFailure);
  refresh();
  return refresh;
}

export function offerNew(page, create, controls) {
  const adding = askingButton(t(`${page}_page.add`), context.mine ? t("setup.mine", { mine: mineName(context.mine) }) : "", create, controls);
  adding.className = "primary";
  fill(byId("add"), adding);
}
