import { get } from "../api.js";
import { context, t, term } from "../context.js";
import { card, empty, h, quiet } from "../dom.js";
import { here, showVersion } from "../model.js";
import { PICTURES } from "../pictures.js";

const DRAWN_SAMPLES = 200;

showVersion(async (model, { report, samples: trained }) => {
  const papers = Object.entries(report.papers);
  if (!papers.length) return h("div.card", empty(t("papers.none")));
  let samples = [];
  if (context.engineer && report.papers.weighted_bayes) {
    const ids = new Set(trained.ids);
    samples = (await get(`${here}/samples`, { status: "all", limit: 1000 })).items.filter((sample) => ids.has(sample.id));
    samples = samples.filter((_, index) => index % Math.ceil(samples.length / DRAWN_SAMPLES) === 0);
  }
  return papers.map(([method, paper]) =>
    card(term("method", method), quiet(t(`paper.${method}`)), h("div.pair.spaced", PICTURES[method](model, paper, { report, samples }))));
});
