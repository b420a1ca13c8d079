// Test rounds, as their three pages show them.
import { context, now, t, term } from "./context.js";
import { h, tag } from "./dom.js";
import { siteTime } from "./format.js";

export const SYMBOLS = { s: "S", s_litres: "S", k1: "K1", dh2: "Δh2", q: "q" };
/** In the order in which they are measured. */
export const INDICES = Object.keys(SYMBOLS).map((name) => context.indices.find((index) => index.name === name));
export const indexHeading = (index) => [SYMBOLS[index.name], h("small", index.unit)];
export const metres = (length) => (length == null ? "—" : `${length}\u00a0m`);
export const fieldName = (name) => (name.startsWith("holes.") ? "" : term("round_field", name));

export const resultTag = (round) => tag(t(`round_result.${round.result}`), round.passed ? "good" : "bad");

export function allowanceWords(round) {
  if (round.superseded_by) return t("rounds.superseded", { id: round.superseded_by });
  return round.allowed_to_m > round.chainage_m ? t("rounds.to", { allowed: round.allowed_to_m }) : t("rounds.no_advance");
}

/** Shows `moment` or now in a time field. Returns what to send: if it is left alone, that very instant. */
export function timeField(input, moment = null) {
  const shown = (input.value = siteTime(moment ?? now()).slice(0, 16).replace(" ", "T"));
  // Fixed at the first attempt, so that a second one is known as the same entry.
  return () => (input.value === shown ? (moment ??= new Date(now()).toISOString()) : input.value);
}
