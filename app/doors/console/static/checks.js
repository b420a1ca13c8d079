// Warnings and statutory checks. A colour never appears without its words.
import { context, spoken, t, term } from "./context.js";
import { h, table, tag } from "./dom.js";
import { list, number, numberBeside, percent, title, value, withUnit } from "./format.js";

export const severity = (warning) => context.colours.indexOf(warning);
export const badge = (warning) => h(`span.badge.${warning}`, t(`warning.${warning}`));

function checkValue(check) {
  if (typeof check.value === "boolean") return value({}, check.value);
  if (check.value >= 1e18) return "∞";
  return withUnit(numberBeside(check.value, check.limit), check.unit);
}

const checkLimit = (check) => (check.limit == null ? null : withUnit(numberBeside(check.limit, check.value), check.unit));

export function checksTable(checks, skipped) {
  const rules = list(skipped.map(({ rule }) => term("rule", rule)));
  return [checks.length ? decided(checks) : h("p.quiet", t("checks.none")), rules.length > 0 && h("p.quiet", t("face.skipped", { rules }))];
}

function decided(checks) {
  return table([
    [t("checks.rule"), (check) => [term("rule", check.rule), h("small", check.local ? spoken(check, "source") : term("source", check.source))], "wraps"],
    [t("checks.value"), checkValue, "number"],
    [t("checks.limit"), checkLimit, "number"],
    [t("checks.result"), (check) =>
      check.exceeded ? h(check.warning === "none" ? "span.tag.plain" : `span.badge.${check.warning}`, t("checks.exceeded")) : tag(t("checks.within"))],
  ], checks);
}

/** What a model answered, as [label, figure, remark] for `figures`. */
export function answerFigures(target, answer) {
  if (answer.interval) {
    const [low, high] = answer.interval.map((end) => number(end));
    return [[title(target), withUnit(number(answer.value), target.unit), t("answer.interval", { low, high })]];
  }
  const likeliest = answer.probabilities[answer.label] >= Math.max(...Object.values(answer.probabilities));
  return [
    [title(target), value(target, answer.label), !likeliest && t("answer.not_likeliest")],
    answer.hazard != null &&
      [t("answer.hazard"), percent(answer.hazard), t("answer.threshold", { threshold: percent(answer.threshold) })],
  ].filter(Boolean);
}

export const flagList = (flags) => flags.length > 0 && h("ul.flags", flags.map((flag) => h("li", term("flag", flag))));
