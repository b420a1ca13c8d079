import { showFailure } from "../actions.js";
import { alertsTable } from "../alerts.js";
import { all, get, path } from "../api.js";
import { badge } from "../checks.js";
import { context, now, t } from "../context.js";
import { byId, empty, figures, fill, h, quiet, table } from "../dom.js";
import { factorValue } from "../faces.js";
import { columnsOf, list, siteTime, title } from "../format.js";
import { link, mineName, minesMatter } from "../mines.js";
import { timeAtWarnings } from "../periods.js";
import { drawTrends } from "../trends.js";

const here = path`/faces/${context.id}`;
const day = byId("day");
const PAPER_CHART = { width: 310, height: 170 };

function duration(milliseconds) {
  const minutes = Math.round(milliseconds / 60_000);
  if (!minutes) return t("report.moment");
  return minutes < 60 ? t("report.minutes", { minutes }) : t("report.hours", { hours: Math.floor(minutes / 60), minutes: minutes % 60 });
}

function readingsTable(trend) {
  const figure = (read) => (factor) => factorValue({ ...factor, value: read(factor) });
  const extreme = (pick, side) => figure((factor) => {
    const values = factor.points.map((point) => point[side]).filter((one) => one != null);
    return values.length ? pick(...values) : null;
  });
  return table([
    [t("face.factor"), (factor) => [title(factor), factor.points.some((point) => point.over_range) && h("b", " · ", t("factor_state.over_range"))], "wraps"],
    [t("trend.lowest"), extreme(Math.min, "low"), "number"],
    [t("trend.highest"), extreme(Math.max, "high"), "number"],
    [t("checks.limit"), figure((factor) => factor.limit), "number"],
  ], Object.values(trend.factors));
}

async function show() {
  const date = day.value;
  // With no zone, the service reads these as the site's.
  const next = new Date(Date.parse(date) + 86_400_000).toISOString().slice(0, 10);
  const span = { since: `${date}T00:00:00`, until: `${next}T00:00:00` };
  fill(byId("report"), empty(t("report.loading")));
  const face = await get(here, { unwatched: true });
  const [trend, alerts, during, before, models] = await Promise.all([
    get(`${here}/trend`, span),
    all("/alerts", { ...span, face: context.id }),
    all(`${here}/assessments`, span),
    get(`${here}/assessments`, { until: span.since, limit: 1 }),
    all("/models"),
  ]);
  if (date !== day.value) return;
  const assessments = [...during, ...before.items].reverse();
  const until = Math.min(Date.parse(trend.until), Math.max(now(), ...during.slice(0, 1).map((one) => Date.parse(one.time) + 1)));
  const column = columnsOf(...models, ...models.filter((model) => face.models.includes(model.id)));
  const surveyed = Object.entries(assessments.at(-1)?.factors ?? {}).filter(([name]) => !(name in trend.factors))
    .map(([name, value]) => `${title(column(name))} ${factorValue({ ...column(name), value }, column(name))}`);
  const trends = h("div.trends");
  document.title = `${face.name} ${date} · Seamwatch`;
  fill(byId("report"),
    h("header", h("h1", t("report.title", face)), minesMatter() && h("p", mineName(face.mine)),
      quiet(t("report.about", { date, zone: context.zone, time: siteTime(now()) }))),
    h("h2", t("report.warnings")),
    figures(timeAtWarnings(assessments, Date.parse(trend.since), until, face.stale_after_s).map(([warning, length]) => [badge(warning), duration(length)])),
    h("h2", t("history.readings")),
    Object.keys(trend.factors).length > 0 && readingsTable(trend),
    trends,
    surveyed.length > 0 && quiet(t("report.surveyed", { factors: list(surveyed) })),
    h("h2", t("history.alerts")),
    alerts.length ? alertsTable(alerts.reverse()) : quiet(t("report.no_alerts")),
    h("div.signatures", ["duty", "engineer", "chief"].map((role) => h("span", t(`signature.${role}`)))));
  await drawTrends(trends, trend, face, PAPER_CHART);
}

day.max = siteTime(now()).slice(0, 10);
day.value = new URLSearchParams(location.search).get("day");
day.value ||= day.max;
day.onchange = () => {
  // Typing a year passes through 0002 and 0020.
  if (!day.value.startsWith("2") || !day.validity.valid) return;
  history.replaceState(null, "", link(location.pathname, { day: day.value }));
  fill(byId("failure"));
  show().catch(showFailure);
};
byId("print").onclick = () => print();
show().catch(showFailure);
