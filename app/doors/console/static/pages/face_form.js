import { action, askingButton, showFailure } from "../actions.js";
import { all, call, get, path } from "../api.js";
import { context, t, term } from "../context.js";
import { byId, fill, h, quiet, table } from "../dom.js";
import { checkedId, factorField, markInvalid, readFactors, typedNumber } from "../fields.js";
import { columnsOf, siteTime, title } from "../format.js";
import { link, mineChoice, mineName, minesMatter, mixed } from "../mines.js";
import { statusTags } from "../model.js";

const form = byId("face");
const input = (name) => form.querySelector(`.fields [name=${name}]`);
const chosenModels = () => [...byId("models").querySelectorAll(":checked")].map((box) => box.value);

/** The chosen models' factors come first. One that has a value stays in view, so that none is dropped unseen. */
function showFactors(models, values) {
  const chosen = models.filter((model) => chosenModels().includes(model.id));
  const column = columnsOf(...models, ...chosen);
  const own = new Set([...chosen.flatMap((model) => model.features.map((feature) => feature.name)), ...Object.keys(values)]);
  const ofRounds = ["seam_dip", "face_length"].filter((name) => column(name).type);
  const others = [...new Set([...context.factors.map((factor) => factor.name), ...ofRounds])].filter((name) => !own.has(name));
  const fields = (names) => h("div.fields", names.map((name) => factorField(column(name), values[name])));
  fill(byId("factors"), own.size > 0 && fields([...own]), h("details", h("summary", t("predict.more")), fields(others)));
}

/** By factor, as they are sent. A date is kept to the second until someone changes it. */
const surveys = { surveyed_at: {}, valid_days: {} };

function showDates(models) {
  const control = (part, name, properties, read) => h("input", { ...properties, name: `${part}.${name}`, ariaLabel: `${title(column(name))}: ${t(`setting.${part}`)}`,
    oninput: ({ target }) => (surveys[part][name] = target.value.trim() ? read(target.value) : undefined) });
  const column = columnsOf(...models);
  const day = (moment = "") => (moment.length > 10 ? siteTime(moment).slice(0, 10) : moment);
  fill(byId("dates"), table([
    [t("face.factor"), (name) => title(column(name)), "wraps"],
    [t("setting.surveyed_at"), (name) => control("surveyed_at", name, { type: "date", value: day(surveys.surveyed_at[name]) }, String)],
    [t("setting.valid_days"), (name) => control("valid_days", name, { inputMode: "decimal", size: 4, value: surveys.valid_days[name] ?? "" }, typedNumber)],
  ], Object.keys(readFactors(byId("factors")))));
}

const ofSurveyed = (part) => Object.fromEntries(Object.keys(readFactors(byId("factors"))).map((name) => [name, surveys[part][name]]));

async function save(face) {
  const id = checkedId(input("id").value);
  // The same request creates a face and replaces one, so it says which it means, and from what.
  const headers = face ? { "If-Match": `"${face.revision}"` } : { "If-None-Match": "*" };
  const approval = { by: input("by").value.trim(), document: input("document").value.trim() };
  // It names no mine, as that would move the face.
  const body = {
    name: input("name").value.trim() || null,
    kind: input("kind").value || null,
    section_m2: input("section_m2").value.trim() ? typedNumber(input("section_m2").value) : null,
    sensors: face?.sensors ?? {},
    approval: approval.by || approval.document ? approval : null,
    models: chosenModels(),
    factors: readFactors(byId("factors")),
    surveyed_at: ofSurveyed("surveyed_at"),
    valid_days: ofSurveyed("valid_days"),
    test_rounds: byId("test-rounds").checked,
    limits: readFactors(byId("limits")),
    stale_after_s: typedNumber(input("stale_after_s").value),
  };
  await call("PUT", path`/faces/${id}`, { body, headers }).catch((problem) => {
    markInvalid(byId("factors"), problem.errors);
    throw problem;
  });
  location.assign(link(path`/faces/${id}`));
}

async function start() {
  const here = path`/faces/${context.id}`;
  if (!context.id && mixed()) return fill(byId("owner"), mineChoice(t("setup.which_mine")));
  const face = context.id && (await get(here));
  const mine = face?.mine ?? context.mine;
  const models = await all("/models", { mine });
  fill(byId("owner"), minesMatter() && quiet(t("setup.mine", { mine: mineName(mine) })));
  fill(byId("models"), models.map((model) => h("label.tick",
    h("input", { type: "checkbox", value: model.id, checked: face?.models.includes(model.id) }), title(model), statusTags(model))));
  byId("models").onchange = () => showFactors(models, readFactors(byId("factors")));
  showFactors(models, face?.factors ?? {});
  if (face) Object.assign(surveys, { surveyed_at: face.surveyed_at, valid_days: face.valid_days });
  showDates(models);
  byId("factors").oninput = ({ target }) => {
    delete surveys.surveyed_at[target.name]; // a new value is a new survey
    showDates(models);
  };
  fill(byId("limits"), Object.entries(context.limit_units).map(([name, unit]) =>
    factorField({ name, unit, type: "number", title: term("rule", name) }, face?.limits[name])));
  if (face) {
    input("name").value = face.name;
    byId("test-rounds").checked = face.test_rounds;
    input("kind").value = face.kind ?? "";
    input("section_m2").value = face.section_m2 ?? "";
    for (const name of ["by", "document"]) input(name).value = face.approval?.[name] ?? "";
    input("stale_after_s").value = face.stale_after_s;
    byId("buttons").append(askingButton(t("setup.delete"), t("setup.delete_question", face),
      () => call("DELETE", here).then(() => location.assign(link("/")))));
  }
  const nameOf = (name) => (name.startsWith("limits.") ? term("rule", name.slice(7)) : term("setting", title(columnsOf(...models)(name))));
  form.onsubmit = action(() => save(face), byId("problem"), nameOf);
  form.hidden = false;
}

start().catch(showFailure);
