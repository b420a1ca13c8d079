// Each paper's own pictures, from a version's report.
import { FAINT, SERIES, chart, figure, line, plain } from "./charts.js";
import { t, term } from "./context.js";
import { bars, empty, h, headed, notice, table, tag } from "./dom.js";
import { columnsOf, label, number, percent, title, value, withUnit } from "./format.js";

const SEVERITY = [SERIES[0], "#c9a227", SERIES[1], "#5c1f3d"];
const AXIS_WIDTH_PX = 84;
const counting = (values) => values.map((_, index) => index + 1);
const ranked = (figures) => Object.entries(figures).sort((a, b) => b[1] - a[1]);

/** A method's input is a feature, or one category of it, written `feature=category`. */
function inputOf(model, name) {
  const feature = model.features.find((one) => one.categories.length && name.startsWith(`${one.name}=`));
  if (!feature) {
    const column = columnsOf(model)(name);
    return { ...column, text: title(column), read: (sample) => Number(sample.features[name] ?? NaN) };
  }
  const category = name.slice(feature.name.length + 1);
  const read = (sample) => Number(sample.features[feature.name] === category);
  return { type: "flag", text: `${title(feature)}: ${value(feature, category)}`, read };
}

/** Coefficients from -1 to 1, shaded by their size. */
function shadedTable(rows, headings, coefficient) {
  function cell(row, column) {
    const size = coefficient(row, column);
    const element = h("span.shade", size?.toFixed(2) ?? "—");
    element.style.background = `${SERIES[size < 0 ? 1 : 0]}${Math.round(Math.abs(size) * 110).toString(16).padStart(2, "0")}`;
    return element;
  }
  return h("div.matrix.shaded", table([
    ["", (row) => rows[row]],
    ...headings.map((heading, column) => [heading, (row) => cell(row, column)]),
  ], [...rows.keys()]));
}

function parallelCoordinates(model, paper, samples) {
  const names = Object.keys(paper.means).slice(0, 25);
  const inputs = names.map((name) => inputOf(model, name));
  const scales = names.map((name, index) => {
    const values = [...paper.means[name], ...samples.map(inputs[index].read)].filter(Number.isFinite);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (given) => (Number.isFinite(given) ? (given - low) / (high - low || 1) : null);
  });
  const places = [...names.keys()];
  const traces = paper.classes.flatMap((code, at) => {
    const level = model.target.levels[code];
    const color = model.target.safe && paper.classes.length <= SEVERITY.length ? SEVERITY[at] : SERIES[at % SERIES.length];
    const own = samples.filter((sample) => sample.outcome === level);
    const means = names.map((name) => paper.means[name][at]);
    return [
      line("", own.flatMap(() => [...places, null]), own.flatMap((sample) => [...inputs.map((input, i) => scales[i](input.read(sample))), null]),
        { line: { color, width: 1 }, opacity: 0.22, hoverinfo: "skip", showlegend: false, legendgroup: level, zorder: -1 }),
      line(value(model.target, level), places, means.map((mean, i) => scales[i](mean)), {
        mode: "lines+markers", line: { color, width: 3 }, legendgroup: level, hoverinfo: "text+name",
        text: means.map((mean, i) => plain(withUnit(number(mean), inputs[i].unit))),
      }),
    ];
  });
  const wrapped = (text) => (text.match(/\p{Script=Han}/u.test(text) ? /.{1,4}/gu : /\S.{0,9}(?=\s|$)|\S+/g) ?? []).map(plain).join("<br>");
  const withheld = names.some((name) => paper.means[name].includes(null));
  const picture = chart(t("picture.parallel"), [t("picture.parallel_about"), withheld && [" ", t("picture.rare_level")]], traces, {
    x: { tickvals: places, ticktext: inputs.map((input) => wrapped(input.text)), gridcolor: FAINT, tickfont: { size: 11 }, tickangle: 0 },
    y: { tickvals: [0, 1], ticktext: [t("picture.lowest"), t("picture.highest")] },
  });
  // Each axis gets room for its name, and the picture scrolls where the screen has none.
  picture.lastChild.style.minWidth = `${AXIS_WIDTH_PX * (names.length + 1)}px`;
  picture.append(h("div.scroll", { tabIndex: 0 }, picture.lastChild));
  picture.classList.toggle("parallel", names.length > 5);
  return picture;
}

const weightedBayes = (model, paper, { samples }) => [
  figure(t("picture.weights"), t("picture.weights_about"),
    bars(ranked(paper.weights).map(([name, weight]) => [inputOf(model, name).text, weight, weight.toFixed(3)]))),
  parallelCoordinates(model, paper, samples),
];

function factorForest(model, paper) {
  const text = (name) => inputOf(model, name).text;
  const { features, spearman } = paper.correlations;
  const tests = paper.kmo != null && t("picture.tests", {
    kmo: number(paper.kmo),
    chi: number(paper.bartlett?.chi_square),
    p: paper.bartlett?.p_value < 0.001 ? "< 0.001" : `= ${number(paper.bartlett?.p_value)}`,
  });
  const kept = counting(paper.scree).map((place) => (place <= paper.factors.length ? SERIES[0] : FAINT));
  return [
    paper.scree.length > 0 && chart(t("picture.scree"), tests,
      [line("", counting(paper.scree), paper.scree, { mode: "lines+markers", line: { color: FAINT }, marker: { size: 11, color: kept } })],
      { x: { title: t("picture.component"), dtick: 1 }, y: { title: t("picture.eigenvalue"), rangemode: "tozero" } }),
    figure(t("picture.loadings"), t("picture.loadings_about"), paper.factored
      ? shadedTable(paper.group.map(text), paper.factors.map((name, at) => `${name} (${percent(paper.explained_variance[at])})`),
        (row, column) => paper.loadings[paper.group[row]][column])
      : notice("plain", headed(t("picture.not_factored"), paper, "reason"))),
    figure(t("picture.correlations"), null,
      shadedTable(features.map((name, at) => `${at + 1} ${text(name)}`), counting(features), (row, column) => spearman[row][column])),
    chart(t("picture.out_of_bag"), null, [line("", counting(paper.oob_error), paper.oob_error)],
      { x: { title: t("picture.trees") }, y: { title: t("picture.error"), tickformat: ".0%", rangemode: "tozero" } }),
  ];
}

export function predictedAgainstActual({ target }, { predicted_against_actual: cases, method }) {
  // A mine sees only its own cases of a group's model.
  if (!cases?.length) return figure(t("picture.against"), null, empty(t("picture.no_cases")));
  const inside = (one) => one.low <= one.actual && one.actual <= one.high;
  const dots = (name, some, marker) =>
    line(name, some.map((one) => one.actual), some.map((one) => one.predicted), { mode: "markers", marker });
  const ends = [cases[0].actual, cases.at(-1).actual];
  return chart(t("picture.against"), t("picture.against_about", { method: term("method", method), target: label(target) }), [
    line("", ends, ends, { line: { color: FAINT, dash: "dash" }, showlegend: false, hoverinfo: "skip" }),
    dots(t("picture.inside"), cases.filter(inside), { color: SERIES[0], opacity: 0.65 }),
    dots(t("picture.outside"), cases.filter((one) => !inside(one)), { color: SERIES[1], symbol: "diamond" }),
  ], { x: { title: t("accuracy.actual") }, y: { title: t("picture.predicted") } });
}

function modelTree(model, paper, { report }) {
  function leaf(node) {
    const { samples, mean, mae } = paper.rules[node.rule];
    return h("small", t("picture.leaf", { samples, mean: withUnit(number(mean), model.target.unit), mae: number(mae) }));
  }
  function branches(node) {
    const input = inputOf(model, node.feature);
    return [node.below, node.above].map((child, above) => h("li", drawn(child, [input.text, " ", input.type === "flag"
      ? `= ${value(input, Boolean(above))}`
      : `${above ? ">" : "≤"} ${withUnit(number(node.threshold, 4), input.unit)}`])));
  }
  const drawn = (node, words) =>
    (node.feature ? [h("div.node", h("b", words)), h("ul", branches(node))] : h("div.node.leaf", h("b", words), leaf(node)));
  const root = paper.tree;
  return [
    figure(t("picture.tree"), t(root.feature ? "picture.tree_about" : "picture.one_leaf"),
      h("div.scroll.tree", drawn(root, t("picture.root", root)))),
    predictedAgainstActual(model, report),
  ];
}

const boundaryEnsemble = (model, paper) => paper.committees.map((committee) =>
  chart(t("picture.sauc"), t("picture.sauc_about", { ...committee, level: value(model.target, model.target.levels[committee.hazard]) }),
    ["sauc", "recall", "false_alarms"].map((name, at) =>
      line(t(`measure.${name}`), counting(committee[name]), committee[name], { line: { width: at ? 1.5 : 3 } })),
    { x: { title: t("picture.members") }, y: { range: [0, 1.03] } }));

const adaptiveSelection = (model, paper) => [
  chart(t("picture.fitness"), t("picture.fitness_about", paper),
    ["best_fitness", "mean_fitness"].map((name) => line(t(`picture.${name}`), counting(paper[name]), paper[name])),
    { x: { title: t("picture.generation") }, y: { title: t("picture.fitness_axis") } }),
  figure(t("picture.chosen"), t("picture.chosen_about"), bars(ranked(paper.information).map(([name, information]) => {
    const chosen = paper.selected.includes(name);
    return [inputOf(model, name).text, information, [chosen && tag(t("picture.kept"), "good"), " ", information.toFixed(2)], chosen ? "" : "faint"];
  }))),
];

export const PICTURES = {
  weighted_bayes: weightedBayes,
  factor_forest: factorForest,
  model_tree: modelTree,
  boundary_ensemble: boundaryEnsemble,
  adaptive_selection: adaptiveSelection,
};
