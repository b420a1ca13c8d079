import { button } from "../actions.js";
import { call } from "../api.js";
import { context, spoken, t } from "../context.js";
import { byId, fill, h, notice, table } from "../dom.js";
import { number } from "../format.js";
import { receiverUrl, wayFields } from "../receiver_url.js";
import { choiceField, listing, offerNew, ownerColumn, ownerField, textField } from "../settings.js";
import { healthColumn, leastColour, leastColourField, nameOf, targetButtons } from "../targets.js";

const minutes = (seconds) => ({ minutes: number(seconds / 60) });
const minutesField = (name, value, min) => textField(t(`receivers_page.${name}`), name, { type: "number", required: true, value, min, max: 1440 });

async function test(receiver) {
  fill(byId("result"));
  const tried = await call("POST", `/receivers/${receiver.id}/test`);
  const words = t(tried.delivered ? "receivers_page.delivered" : "receivers_page.undelivered", { name: nameOf(receiver) });
  fill(byId("result"), notice(tried.delivered ? "good" : "bad", h("b", words), spoken(tried, "error")));
  byId("result").scrollIntoView({ block: "nearest" });
  await refresh();
}

const refresh = listing("/receivers", (receivers) => table([
  [t("receivers_page.name"), (one) => [nameOf(one), h("small", `${t(`service.${one.service}`)} · ${t(`language.${one.language}`)}`)], "wraps"],
  ownerColumn(),
  [t("targets.told_of"), (one) => [
    leastColour(one.min_warning),
    one.unassessed && h("small", t("receivers_page.and_unassessed")),
    one.after_s > 0 && h("small", t("receivers_page.after", minutes(one.after_s))),
    h("small", t("receivers_page.repeat", minutes(one.repeat_s))),
  ], "wraps"],
  healthColumn,
  ["", (one) => h("div.row", button(t("receivers_page.test"), () => test(one)), targetButtons(`/receivers/${one.id}`, nameOf(one), refresh))],
], receivers));

offerNew("receivers", async (form) => {
  await call("POST", "/receivers", { body: {
    url: receiverUrl(form),
    name: form.name.trim(),
    mine: form.mine || null,
    min_warning: form.min_warning || null,
    unassessed: form.unassessed ? form.unassessed === "yes" : null,
    language: form.language,
    after_s: 60 * form.after_s,
    repeat_s: 60 * form.repeat_s,
  } });
  fill(byId("result"), notice("good", t("receivers_page.made")));
  await refresh();
}, () => [
  textField(t("receivers_page.name"), "name", { required: true, maxLength: 100 }),
  wayFields(),
  ownerField(),
  h("div.fields",
    minutesField("after_s", 0, 0),
    minutesField("repeat_s", 5, 1),
    leastColourField(["", t("receivers_page.usual")]),
    choiceField(t("receivers_page.unassessed"), "unassessed", [["", t("receivers_page.usual")], ["yes", t("common.yes")], ["no", t("common.no")]]),
    choiceField(t("receivers_page.language"), "language", ["zh", "en"].map((one) => [one, t(`language.${one}`)]), context.language)),
  h("p.quiet", t("receivers_page.usual_about")),
]);
