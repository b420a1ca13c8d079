import { action, askingButton, showFailure } from "../actions.js";
import { Problem, call, get } from "../api.js";
import { context, t, term } from "../context.js";
import { byId, card, fill, h, notice, quiet } from "../dom.js";
import { typedNumber } from "../fields.js";
import { number, title } from "../format.js";
import { link } from "../mines.js";
import { changeModel, followModel, here, mayChange } from "../model.js";
import { choiceField, textField, tickField } from "../settings.js";

const result = h("div");
const about = (field, text) => h("div", field, h("small", text));
const percentField = (model, name, max) => about(
  textField(t(`policy.${name}`), name, { type: "number", step: "any", min: 0.01, max, required: true, value: number(100 * model[name], 10) }),
  t(`policy.${name}_about`));

function entered(form, model, suitable) {
  const given = Object.fromEntries(new FormData(form));
  const ticked = suitable.filter((name) => name in given);
  if (!ticked.length) throw new Problem({ detail: t("policy.no_method") });
  // A method keeps the parameters that it was given through the API.
  const methods = ticked.map((name) => model.methods?.find((one) => one.name === name) ?? { name, params: {} });
  const plain = ticked.length === suitable.length && methods.every((one) => !Object.keys(one.params).length);
  const share = (name) => given[name] && Number(number(given[name] / 100, 10));
  return {
    title: given.title.trim() || null,
    title_zh: given.title_zh.trim() || null,
    hazard: given.hazard || null,
    miss_rate: share("miss_rate"),
    similarity_threshold: share("similarity_threshold"),
    min_samples: typedNumber(given.min_samples),
    update_rule: given.update_rule,
    methods: plain ? null : methods,
  };
}

function policyForm(model, suitable) {
  const hazards = [["", t("policy.no_hazard")], ...context.hazards.map((one) => [one, t(`hazard.${one}`)])];
  const form = h("form.card", { id: "policy" },
    h("h2", t("page.policy")),
    context.mine && !model.mine && notice("plain", t("versions.every_mine")),
    h("div.fields",
      ["title_zh", "title"].map((name) => textField(t(`policy.${name}`), name, { maxLength: 100, value: model[name] ?? "" })),
      choiceField(t("policy.hazard"), "hazard", hazards, model.hazard ?? "")),
    h("div.fields.explained",
      model.target.safe && percentField(model, "miss_rate", 50),
      about(textField(t("policy.min_samples"), "min_samples", { inputMode: "numeric", value: model.min_samples }), t("policy.min_samples_about")),
      percentField(model, "similarity_threshold", 100),
      about(choiceField(t("policy.update_rule"), "update_rule", ["weighted", "paper"].map((one) => [one, t(`update_rule.${one}`)]), model.update_rule),
        t("policy.update_rule_about"))),
    h("h3", t("policy.methods")),
    h("div.ticks", suitable.map((name) => tickField(term("method", name), name, model.methods?.some((one) => one.name === name) ?? true))),
    quiet(t("policy.refit")),
    result,
    h("div.row", h("button.primary", t("setup.save"))));
  // Only what was changed here is sent, so that it undoes nobody else's change.
  const before = entered(form, model, suitable);
  form.onsubmit = action(async () => {
    const changed = Object.entries(entered(form, model, suitable)).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]));
    if (changed.length) await changeModel("PATCH", here, Object.fromEntries(changed));
    await show();
    fill(result, notice("good", t("policy.saved")));
  }, result);
  return form;
}

const deletion = (model) => card(t("policy.delete"), quiet(t("policy.delete_about")), h("div.row",
  askingButton(t("policy.delete"), t("policy.delete_question", { name: title(model) }),
    () => changeModel("DELETE", here).then(() => location.assign(link("/models"))))));

async function show() {
  const [model, suitable] = await Promise.all([followModel(() => {}), get(`${here}/methods`)]);
  fill(byId("tab"), mayChange(model) ? [policyForm(model, suitable), !model.built_in && deletion(model)] : notice("plain", t("policy.group_only")));
}

show().catch(showFailure);
