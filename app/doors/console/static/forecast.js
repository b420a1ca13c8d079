// The methane forecast: ahead of each sensor's curve, in figures, and how it has done so far.
import { SERIES, line } from "./charts.js";
import { spoken, t } from "./context.js";
import { card, h, notice, quiet, table } from "./dom.js";
import { list, number, percent, siteTime } from "./format.js";

const HORIZONS = [180, 600];
const COLOUR = SERIES[1];
const ahead = (forecast, seconds) => new Date(forecast.time).getTime() + 1000 * seconds;
const methane = (value) => (value == null ? "—" : `${number(value)}%`);

export const forecastEnd = (forecast) => (forecast?.forecasts.length ? ahead(forecast, HORIZONS.at(-1)) : null);

/** From the last reading to the highest to expect by each horizon, within its interval. */
export function forecastTraces(forecast, curve) {
  const own = forecast?.forecasts.filter((one) => curve.factor === "methane" && one.sensor === curve.sensor) ?? [];
  if (!own.length) return [];
  const x = [0, ...own.map((one) => one.horizon_s)].map((seconds) => siteTime(ahead(forecast, seconds)));
  const y = (figure) => [own[0].reading, ...own.map(figure)];
  const outline = [...y((one) => one.interval[1]), ...y((one) => one.interval[0]).reverse()];
  return [
    line(t("forecast_page.band"), [...x, ...[...x].reverse()], outline,
      { fill: "toself", fillcolor: `${COLOUR}33`, line: { width: 0 }, hoverinfo: "skip", showlegend: false }),
    line(t("forecast_page.curve"), x, y((one) => one.value),
      { mode: "lines+markers", marker: { size: 4 }, line: { color: COLOUR, width: 2, dash: "dot" } }),
  ];
}

const expected = (one) => [
  h("b", methane(one.value)),
  h("small", `${t("forecast_page.band")}: `, t("forecast_page.range", { low: methane(one.interval[0]), high: methane(one.interval[1]) })),
  one.limits.map(({ limit, probability }) => h("small", t("forecast_page.chance", { limit, chance: percent(probability) }))),
];

function forecastTable({ forecasts }) {
  const at = (first, horizon) => forecasts.find((one) => one.sensor === first.sensor && one.horizon_s === horizon);
  return table([
    [t("sensors.sensor"), (one) => [one.sensor, one.without.length > 0 && h("small", t("forecast_page.without", { sensors: list(one.without) }))], "wraps"],
    [t("checks.value"), (one) => methane(one.reading), "number"],
    ...HORIZONS.map((horizon) => [t("forecast_page.within", { minutes: horizon / 60 }), (one) => expected(at(one, horizon))]),
  ], forecasts.filter((one) => one.horizon_s === HORIZONS[0]));
}

const scoreTable = (scores) => table([
  [t("sensors.sensor"), (one) => one.sensor],
  [t("forecast_page.crossings"), (one) => t("forecast_page.share", { some: one.warned, all: one.crossings })],
  [t("forecast_page.lead"), (one) => one.median_lead_s && t("forecast_page.minutes", { minutes: number(one.median_lead_s / 60, 2) })],
  [t("forecast_page.false_alerts"), (one) => [
    t("forecast_page.in_hours", { count: one.false_alerts, hours: Number((one.watched_s / 3600).toFixed(1)) }),
    one.watched_s > 86_400 && h("small", t("forecast_page.a_day", { count: number(one.false_alerts_per_day, 2) }))]],
  ...HORIZONS.map((horizon, index) => [t("forecast_page.error", { minutes: horizon / 60 }), ({ horizons }) =>
    [methane(horizons[index].mae), h("small", t("forecast_page.same_as_now", { error: methane(horizons[index].same_as_now_mae) }))]]),
], scores);

export const forecastCard = (forecast) => card(t("forecast_page.title"),
  forecast.status_reason && quiet(spoken(forecast, "status_reason")),
  forecast.forecasts.length > 0 && forecastTable(forecast),
  forecast.withheld.map((one) => quiet(spoken(one, "message"))),
  forecast.status === "ready" && forecast.false_alerts_left === 0 && notice("plain", t("forecast_page.spent")),
  forecast.scores.length > 0 && [h("h3", t("forecast_page.score")), scoreTable(forecast.scores)]);
