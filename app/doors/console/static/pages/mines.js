import { askingButton } from "../actions.js";
import { Problem, all, call, path } from "../api.js";
import { context, t } from "../context.js";
import { h, table, tag } from "../dom.js";
import { checkedId } from "../fields.js";
import { link, mineName } from "../mines.js";
import { choiceField, listing, offerNew, textField } from "../settings.js";

/** Only the group makes and deletes mines. */
const forGroup = !context.mine;

/** The API names a mine by its id if it has no name. */
const givenName = (mine) => (mine.name === mine.id ? null : mine.name);

const controls = (mine = {}) => [
  textField(t("setting.name"), "name", { maxLength: 100, value: givenName(mine) ?? "" }),
  textField(t("mines_page.code"), "code", { maxLength: 12, value: mine.code ?? "" }),
  choiceField(t("mines_page.grade"), "grade", [["", t("mines_page.no_grade")], ...context.grades.map((one) => [one, t(`grade.${one}`)])], mine.grade ?? ""),
];

// Each page's top bar names the mines, so it is loaded anew.
const change = (method, id, body) => call(method, path`/mines/${id}`, { body }).then(() => location.assign(link("/mines")));

/** Only what was changed here is sent, so that it undoes nobody else's change. */
function save(mine, form) {
  const before = { ...mine, name: givenName(mine) };
  const entered = ["name", "code", "grade"].map((part) => [part, form[part].trim() || null]);
  return change("PUT", mine.id, Object.fromEntries(entered.filter(([part, value]) => value !== before[part])));
}

listing("/mines", (mines) => table([
  [t("mines.mine"), (mine) => [mineName(mine.id), mine.id !== context.default_mine && h("small", mine.id)], "wraps"],
  [t("mines_page.code"), (mine) => mine.code],
  [t("mines_page.grade"), (mine) => mine.grade && t(`grade.${mine.grade}`)],
  [t("page.receivers"), (mine) => mine.receivers || tag(t("mines_page.nobody"), "bad")],
  ["", (mine) => h("div.row",
    askingButton(t("common.change"), mineName(mine.id), (form) => save(mine, form), () => controls(mine)),
    forGroup && mine.id !== context.default_mine &&
      askingButton(t("common.delete"), t("mines_page.delete_question", mine), () => change("DELETE", mine.id)))],
], mines));

if (forGroup) {
  offerNew("mines", async (form) => {
    const id = checkedId(form.id);
    // The same request would change the mine that has this id.
    const holder = (await all("/mines")).find((mine) => mine.id === id);
    if (holder) throw new Problem({ detail: t("mines_page.taken", { name: givenName(holder) ?? mineName(id) }) });
    await save({ id }, form);
  }, () => [textField(t("common.id"), "id", { required: true, maxLength: 64 }), controls()]);
}
