import { action, showFailure } from "../actions.js";
import { call, get } from "../api.js";
import { answerFigures, badge, checksTable, flagList } from "../checks.js";
import { context, spoken, t, term } from "../context.js";
import { bars, byId, card, empty, figures, fill, h, notice, quiet, table, tag } from "../dom.js";
import { controls, factorField, featureField, markInvalid, readFactors } from "../fields.js";
import { columnsOf, list, number, percent, sampleColumns, title, value, withUnit } from "../format.js";
import { homeOf, mineName, mixed } from "../mines.js";
import { followModel, here } from "../model.js";
import { offerFilePrediction } from "../predict_file.js";

const SHOWN_CONTRIBUTIONS = 12;
const form = byId("predict");
const result = byId("answer");

const verdict = (warning, ...children) =>
  h("section.card.verdict", h(`header.${warning}`, h("strong", t(`warning.${warning}`))), children);

function contributions(model, answer, features) {
  const column = columnsOf(model);
  const { target } = model;
  const ranked = Object.entries(answer.contributions).filter(([, size]) => size).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(Math.abs(ranked[0]?.[1] ?? 1))), 0), 8);
  const amount = (size) => (answer.interval ? size.toFixed(decimals) : t("explain.points", { points: (100 * size).toFixed(1) }));
  const rows = ranked.map(([name, size]) => {
    const given = name in features ? withUnit(value(column(name), features[name]), column(name).unit) : t("explain.imputed");
    return [[title(column(name)), " ", h("small.whole", given)], size];
  });
  const rest = rows.splice(SHOWN_CONTRIBUTIONS);
  if (rest.length) rows.push([t("explain.others", { count: rest.length }), rest.reduce((sum, [, size]) => sum + size, 0)]);
  const baseline = answer.interval ? withUnit(number(answer.baseline), target.unit) : percent(answer.baseline);
  return card(t("explain.title"), quiet(t("explain.about", { what: spoken(answer, "explains"), baseline })),
    bars(rows.map(([name, size]) => [name, size, (size > 0 ? "+" : "−") + amount(Math.abs(size)), size > 0 ? "up" : ""])));
}

function explanation(model, answer, features) {
  const { target } = model;
  const column = columnsOf(model);
  const named = ([name, filled]) => `${title(column(name))} ${withUnit(value(column(name), filled), column(name).unit)}`;
  const shares = target.levels.map((level) => [value(target, level), answer.probabilities[level], percent(answer.probabilities[level])]);
  return [
    verdict(answer.warning,
      figures([...answerFigures(target, answer), [t("answer.model_alone"), badge(answer.model_warning)]]),
      shares.length > 0 && bars(shares, 1),
      flagList(answer.flags),
      answer.filled && quiet(t("predict.filled", { values: list(Object.entries(answer.filled).map(named)) })),
      answer.as_published && notice("plain", t("predict.as_published")),
      quiet(t("answer.by", { method: term("method", answer.method), version: answer.version })),
      quiet(t(answer.warning === "red" ? "answer.red_rule" : "answer.rule"))),
    card(t("checks.title"), checksTable(answer.checks, answer.skipped)),
    contributions(model, answer, features),
    answer.similar_cases.length > 0 && card(t("explain.similar"), table([
      [t("samples.number"), (sample) => [`#${sample.id} `, sample.retired && tag(t("sample_status.retired"), "bad")]],
      [t("samples.similarity"), (sample) => percent(sample.similarity), "number"],
      ...sampleColumns(model, answer.similar_cases),
    ], answer.similar_cases)),
  ];
}

async function predict(model) {
  const features = readFactors(form);
  markInvalid(form, []);
  let shown;
  try {
    const answer = await call("POST", `${here}/explain`, { query: { method: byId("method").value }, body: { features } });
    shown = explanation(model, answer, features);
  } catch (problem) {
    markInvalid(form, problem.errors ?? []);
    if (problem.code !== "model_not_trained") throw problem;
    shown = [verdict(problem.warning, quiet(t("answer.untrained"))), card(t("checks.title"), checksTable(problem.checks, problem.skipped))];
  }
  if (result.hasChildNodes()) return; // the form was edited meanwhile
  fill(result, shown);
  result.firstChild.scrollIntoView({ block: "nearest" });
}

async function showServing(model) {
  const version = model.active_version && (await get(`${here}/versions/${model.active_version}`));
  const methods = version?.methods ?? [];
  fill(byId("skill"), version && !version.report.evaluation.skill && notice("bad", t("accuracy.no_skill")));
  fill(byId("method"), h("option", { value: "" }, t("predict.best")), methods.map((name) => h("option", { value: name }, term("method", name))));
}

async function start() {
  const model = await followModel(showServing);
  const column = columnsOf(model);
  const nameOf = (name) => title(column(name));
  const others = context.factors.filter((factor) => column(factor.name) === factor || factor.name === model.target.name);
  fill(byId("home"), mixed() && t("predict.mine", { mine: mineName(homeOf(model)) }));
  fill(byId("fields"), model.features.map(featureField));
  fill(byId("check-fields"), others.map((factor) => factorField(factor)));
  // An answer must never stand beside figures that it was not given for.
  form.oninput = () => fill(result, h("div.card", empty(t("predict.waiting"))));
  form.oninput();
  form.onsubmit = action(() => predict(model), result, nameOf);
  byId("example").hidden = model.features.every((feature) => feature.example == null);
  byId("example").onclick = () => {
    for (const control of controls(byId("fields"))) {
      control.value = column(control.name).example ?? "";
      control.dispatchEvent(new Event("input", { bubbles: true }));
    }
  };

  offerFilePrediction([...model.features, ...others], nameOf);
  await showServing(model);
}

start().catch(showFailure);
