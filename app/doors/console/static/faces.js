// A face's warning, reasons and freshness, as the overview and its own page both show them.
import { badge } from "./checks.js";
import { spoken, t } from "./context.js";
import { h, tag } from "./dom.js";
import { ago, numberBeside, value, withUnit } from "./format.js";

/** While the server is lost, the style sheet shows the second text in place of the first. */
export function warningWords(warning) {
  const words = t(`warning.${warning}`);
  return [h("strong.when-current", words), h("span.when-lost", h("strong", t("contact.unknown")), t("contact.last", { warning: words }))];
}

export function reasonList(reasons, more = 0) {
  const mixed = reasons.some((reason) => reason.warning !== reasons[0].warning);
  return reasons.length > 0 && h("ul.reasons",
    reasons.map((reason) => h("li", mixed && [badge(reason.warning), " "], spoken(reason, "message"))),
    more > 0 && h("li.quiet", t("face.more", { count: more })));
}

export function hazardBadges({ hazards }) {
  const badges = Object.entries(hazards).map(([hazard, warning]) =>
    h(`span.badge.when-current.${warning}`, t("face.hazard", { hazard: t(`hazard.${hazard}`), warning: t(`warning.${warning}`) })));
  return badges.length > 0 && h("div.row", badges);
}

export function freshness(face) {
  return h("p.quiet.freshness",
    face.stale && tag(t("face.stale"), "bad"),
    face.last_reading_at
      ? t("face.last_reading", { ago: ago(face.last_reading_at) })
      : t("face.no_readings", { ago: ago(face.changed_at) }));
}

export function factorValue(factor, column = {}) {
  if (factor.value == null) return "—";
  const measured = typeof factor.value === "number";
  return withUnit(measured ? numberBeside(factor.value, factor.limit) : value(column, factor.value), factor.unit);
}

export const limitWords = ({ limit, danger, value: given }) =>
  t(danger === "low" ? "face.lower_limit" : "face.limit", { limit: numberBeside(limit, given) });

export function factorState(factor) {
  if (factor.state === "ok") return h("span.tag.plain.when-current", t("factor_state.ok"));
  const tone = ["surveyed", "calibrating"].includes(factor.state) ? "plain" : "bad";
  return tag(t(`factor_state.${factor.state}`), tone);
}
