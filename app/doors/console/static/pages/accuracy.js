import { FAINT, SERIES, chart, figure, line } from "../charts.js";
import { spoken, t, term } from "../context.js";
import { aside, card, figures, h, headed, notice, quiet, table, tag } from "../dom.js";
import { columnsOf, list, number, percent, title, value } from "../format.js";
import { showVersion } from "../model.js";
import { predictedAgainstActual } from "../pictures.js";

const MEASURES = ["missed", "false_alarms", "auc", "sauc", "accuracy", "log_loss", "mae", "mse", "r2", "coverage"];
const SHARES = ["missed", "false_alarms", "accuracy", "coverage"];
const aligned = (figure) => (figure >= 0.01 && figure < 10 ? figure.toFixed(3) : number(figure, 4));
const shown = (name, figure) => (SHARES.includes(name) ? percent(figure) : aligned(figure));
// A guess is set to miss as many hazards, and to cover as many outcomes, as the model.
const SAME_AS_GUESS = ["missed", "coverage"];
const measuresOf = (evaluation) => MEASURES.filter((name) => name in evaluation.measures);

/** A report from before the counts has only the aim. */
function counts(alarm) {
  const { cases, repeats } = alarm;
  return h("p",
    cases && h("b", t("learning_alarm.counts", cases)), " ",
    repeats?.hazards + repeats?.safe > 0 && t("accuracy.repeats", repeats), " ",
    t("accuracy.aim", { rate: percent(alarm.promised_miss_rate) }));
}

function heldOut({ evaluation, few_samples: few, alarm }) {
  return card(t("accuracy.title"),
    quiet(t(`scheme.${evaluation.scheme}`, evaluation), " ", t("accuracy.corrected")),
    !evaluation.skill && notice("bad", t("accuracy.no_skill")),
    alarm && counts(alarm),
    few && notice("plain", t("flag.few_samples")),
    evaluation.note && notice("plain", headed(t("accuracy.not_forward"), evaluation, "note")),
    figures(measuresOf(evaluation).map((name) => {
      const { value: own, low, high, baseline } = evaluation.measures[name];
      return [t(`measure.${name}`), shown(name, own),
        t("accuracy.interval", { low: shown(name, low), high: shown(name, high) }),
        !SAME_AS_GUESS.includes(name) && t("accuracy.baseline", { baseline: shown(name, baseline) })];
    })));
}

function tradeOff(alarm) {
  const axis = (name) => ({ title: t(`measure.${name}`), tickformat: ".0%", hoverformat: ".1%", rangemode: "tozero" });
  return chart(t("accuracy.trade_off"),
    t("accuracy.trade_off_about", { rate: percent(alarm.promised_miss_rate), threshold: percent(alarm.threshold) }), [
      line(t("accuracy.other_thresholds"), alarm.curve.map((point) => point.missed), alarm.curve.map((point) => point.false_alarms),
        { mode: "lines+markers", line: { color: FAINT }, cliponaxis: false }),
      line(t("accuracy.in_use"), [alarm.missed], [alarm.false_alarms],
        { mode: "markers", marker: { size: 14, color: SERIES[0] }, cliponaxis: false }),
    ], { x: axis("missed"), y: axis("false_alarms") });
}

function confusion(target, { levels, counts }) {
  const cell = (column) => (row) => h(row === column ? "b" : "span", counts[row][column]);
  return figure(t("accuracy.confusion"), t("accuracy.confusion_about"), h("div.matrix", table([
    [t("accuracy.actual"), (row) => value(target, levels[row])],
    ...levels.map((level, column) => [value(target, level), cell(column)]),
  ], [...levels.keys()])));
}

function leaderboard({ leaderboard: entries, evaluation }, active) {
  const name = (entry) => [
    term("method", entry.method), " ",
    entry.winner && (active ? tag(t("leaderboard.serves"), "good") : tag(t("leaderboard.best"))), " ",
    entry.paper && tag(t("leaderboard.paper")),
    entry.published && h("small", t("leaderboard.copy", { score: aligned(entry.published.score), rate: percent(entry.reversals) })),
    entry.failure && [tag(t("leaderboard.failed"), "bad"), aside(entry, "failure")],
    entry.members && h("small", list(Object.entries(entry.members).map(([member, share]) => `${term("method", member)} ${percent(share)}`))),
  ];
  const measures = new Set([evaluation.score, ...measuresOf(evaluation)]);
  return card(t("leaderboard.title"), quiet(t("leaderboard.about", { score: t(`measure.${evaluation.score}`) })), table([
    [t("predict.method"), name, "prose"],
    ...[...measures].map((measure) => [t(`measure.${measure}`), (entry) => shown(measure, entry.measures[measure]), "number"]),
  ], entries, (entry) => entry.winner));
}

function trackRecord({ track_record: record, target }) {
  const counted = (name, count, among) => [t(`measure.${name}`), `${count} / ${among}`];
  return card(t("record.title"), record.outcomes || record.treated ? figures([
    [t("record.outcomes"), record.outcomes],
    target.safe && counted("missed", record.missed, record.missed + record.caught),
    target.safe && counted("false_alarms", record.false_alarms, record.false_alarms + record.quiet),
    ...["unassessed", "treated"].map((name) => record[name] > 0 && [t(`record.${name}`), record[name]]),
    ...["accuracy", "mae", "coverage"].map((name) => record[name] != null && [t(`measure.${name}`), shown(name, record[name])]),
  ]) : quiet(t("record.none")));
}

function inputs(model, { features }) {
  const nameOf = (name) => title(columnsOf(model)(name));
  const verdict = model.drift?.verdict ?? "too_few";
  const leftOut = Object.keys(features.left_out).map((name) =>
    t("inputs.why", { name: nameOf(name), reason: spoken(features, "left_out")[name] }));
  const imputed = Object.entries(features.imputed).map(([name, count]) => `${nameOf(name)} ${count}`);
  return card(t("inputs.title"),
    notice(verdict === "drifted" ? "bad" : "plain", t(`drift.${verdict}`, { names: list(model.drift?.drifted.map(nameOf) ?? []) })),
    leftOut.length > 0 && quiet(t("inputs.left_out", { names: list(leftOut) })),
    imputed.length > 0 && quiet(t("inputs.imputed", { names: list(imputed) })));
}

showVersion((model, { report, active }) => [
  heldOut(report),
  h("div.pair", [
    report.alarm && tradeOff(report.alarm),
    report.evaluation.confusion && confusion(model.target, report.evaluation.confusion),
    report.predicted_against_actual && predictedAgainstActual(model, report),
  ].filter(Boolean).map((picture) => h("section.card", picture))),
  leaderboard(report, active),
  h("div.pair", trackRecord(model), inputs(model, report)),
]);
