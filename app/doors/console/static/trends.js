// Each factor's readings over time, against its limit.
import { LIMIT, SERIES, draw, figure, line } from "./charts.js";
import { t } from "./context.js";
import { fill, h } from "./dom.js";
import { limitWords } from "./faces.js";
import { label, siteTime } from "./format.js";

/** The line breaks where readings stopped: a silence must not look like a steady value. */
function series(points, longestGap) {
  const [x, y] = [[], []];
  points.forEach((point, index) => {
    if (index && new Date(point.time) - new Date(points[index - 1].time) > 1000 * longestGap) {
      x.push(siteTime(point.time));
      y.push(null);
    }
    x.push(siteTime(point.time));
    y.push(point.value);
  });
  return [x, y];
}

function traces(factor, trend, staleAfter) {
  const { points, limit } = factor;
  const over = points.filter((point) => point.over_range);
  const top = Math.max(limit ?? 0, ...points.map((point) => point.high));
  return [
    line(t(factor.danger === "low" ? "trend.lowest" : "trend.highest"), ...series(points, staleAfter + 1.5 * trend.step_s),
      { mode: "lines+markers", marker: { size: 3 }, line: { color: SERIES[0], width: 2 } }),
    limit != null && line(limitWords(factor), [trend.since, trend.until].map(siteTime), [limit, limit],
      { line: { color: LIMIT, dash: "dash", width: 1.5 }, hoverinfo: "skip" }),
    over.length > 0 && line(t("factor_state.over_range"), over.map((point) => siteTime(point.time)), over.map(() => top),
      { mode: "markers", marker: { color: LIMIT, symbol: "triangle-up", size: 9 }, hoverinfo: "x+name" }),
  ].filter(Boolean);
}

/** Draws into `element`, keeping the charts that are there already. `size` fixes them, for paper. */
export async function drawTrends(element, trend, face, size = {}) {
  const factors = Object.entries(trend.factors).map(([name, factor]) => ({ name, ...factor }));
  const names = JSON.stringify(factors.map((factor) => factor.name));
  if (element.dataset.factors !== names) {
    element.dataset.factors = names;
    for (const chart of element.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(chart);
    fill(element, factors.map((factor) => figure(label(factor), null, h("div.chart"))), !factors.length && h("p.quiet", t("trend.none")));
  }
  const charts = element.querySelectorAll(".chart");
  const days = new Date(trend.until) - new Date(trend.since) > 90_000_000;
  const x = {
    type: "date", automargin: false, range: [trend.since, trend.until].map(siteTime), nticks: 7, tickangle: 0,
    tickformat: days ? "%m-%d" : "%H:%M", hoverformat: "%m-%d %H:%M:%S",
  };
  const [y, margin] = [{ rangemode: "tozero", automargin: false }, { l: 44, r: 20, t: 32, b: 22 }];
  for (const [index, factor] of factors.entries()) {
    await draw(charts[index], traces(factor, trend, face.stale_after_s), { x, y, margin, showlegend: true, ...size });
  }
}
