// Typing a round. The holes are laid out like the last round's, and Enter leads from figure to figure.
import { action, showFailure } from "../actions.js";
import { call, get, path } from "../api.js";
import { context, t } from "../context.js";
import { byId, field, fill, h, table } from "../dom.js";
import { markInvalid, typedNumber } from "../fields.js";
import { label } from "../format.js";
import { link } from "../mines.js";
import { INDICES, SYMBOLS, fieldName, indexHeading, timeField } from "../rounds.js";

const here = path`/faces/${context.id}`;
const form = byId("round");
const control = (name) => form.elements[name];
const typed = (text) => (String(text ?? "").trim() ? typedNumber(String(text)) : undefined);
const FIRST_HOLES = [0, -25, 25].map((angle_deg) => ({ depth_m: 10, angle_deg }));
const DEEPEST = 100;
/** As typed: each has its depth, its angle, and a map from a metre to its indices. */
let holes = [];

const chosenIndices = () => INDICES.filter(({ name }) => byId("indices").querySelector(`[value=${name}]`).checked);
const anyTyped = (indices) => chosenIndices().some(({ name }) => typed(indices[name]) !== undefined);

/** Those that the depth calls for, and any other with a figure: nothing typed is dropped unseen. */
function metresOf(hole) {
  const whole = Array.from({ length: Math.min(Math.floor(Number(typed(hole.depth_m)) || 0), DEEPEST) - 1 }, (_, at) => at + 2);
  const filled = [...hole.metres].filter(([, indices]) => anyTyped(indices)).map(([metre]) => metre);
  return [...new Set([...whole, ...filled])].sort((a, b) => a - b);
}

function figure(owner, key, properties) {
  const input = h("input", { inputMode: "decimal", enterKeyHint: "next", value: owner[key] ?? "", ...properties });
  input.addEventListener("input", () => (owner[key] = input.value));
  return input;
}

function metresTable(hole, number) {
  const cell = (index) => (metre) => {
    if (!hole.metres.has(metre)) hole.metres.set(metre, {});
    // K1 and Δh2 are due every second metre.
    const due = metre % 2 === 0 || !["k1", "dh2"].includes(index.name);
    return figure(hole.metres.get(metre), index.name, { name: `${number}.${metre}.${index.name}`, className: due ? "due" : "",
      tabIndex: due ? 0 : -1, placeholder: due ? "" : "—", ariaLabel: t("rounds.cell", { hole: number, metre, index: SYMBOLS[index.name] }) });
  };
  return table([[t("round_field.at_m"), (metre) => metre], ...chosenIndices().map((index) => [indexHeading(index), cell(index)])], metresOf(hole));
}

function showHoles() {
  fill(byId("holes"), holes.map((hole, at) => {
    const metres = h("div", metresTable(hole, at + 1));
    const depth = figure(hole, "depth_m", { name: `holes.${at}.depth_m` });
    depth.addEventListener("input", () => fill(metres, metresTable(hole, at + 1)));
    return h("div.hole", h("h3", t("rounds.hole", { hole: at + 1 })),
      h("div.fields", field(t("round_field.depth_m"), depth),
        field(t("round_field.angle_deg"), figure(hole, "angle_deg", { name: `holes.${at}.angle_deg`, inputMode: "text" }))),
      metres);
  }));
}

function goOn(event) {
  if (event.key !== "Enter" || !event.target.matches("input")) return;
  event.preventDefault();
  const follows = (other) => event.target.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING;
  ([...form.querySelectorAll(".due")].find(follows) ?? byId("save")).focus();
}

const sentHole = (hole) => ({
  depth_m: typed(hole.depth_m),
  angle_deg: typed(hole.angle_deg),
  readings: metresOf(hole).filter((metre) => anyTyped(hole.metres.get(metre))).map((at_m) =>
    ({ at_m, ...Object.fromEntries(chosenIndices().map(({ name }) => [name, typed(hole.metres.get(at_m)[name])])) })),
});

async function save(time, supersedes) {
  const text = (name) => control(name).value.trim() || undefined;
  const flag = (name) => text(name) && text(name) === "true";
  const body = {
    time, supersedes, kind: text("kind"), chainage_m: typed(text("chainage_m")), signs: flag("signs"), wet: flag("wet"),
    tester: text("tester"), approver: text("approver"), ground: text("ground"), note: text("note"),
    measures_depth_m: text("kind") === "effect_check" ? typed(text("measures_depth_m")) : undefined,
    holes: holes.map(sentHole),
  };
  const cellName = (name) => name?.replace(/^holes\.(\d+)\.readings\.(\d+)/, (_, hole, at) => `${Number(hole) + 1}.${body.holes[hole].readings[at].at_m}`);
  const round = await call("POST", `${here}/rounds`, { body }).catch((problem) => {
    markInvalid(form, problem.errors.map((error) => ({ field: cellName(error.field) })));
    throw problem;
  });
  location.assign(link(`${here}/rounds/${round.id}`));
}

async function start() {
  const corrects = new URLSearchParams(location.search).get("corrects");
  const face = await get(here);
  const like = corrects ?? face.allowance?.round;
  const last = like && (await get(here + path`/rounds/${like}`));
  const owed = last && last.allowed_to_m === last.chainage_m && (last.kind === "effect_check" || last.result !== "incomplete");
  const given = corrects ? last : { kind: owed ? "effect_check" : "prediction", chainage_m: face.allowance?.chainage_m, tester: last?.tester };
  for (const name of ["kind", "chainage_m", "tester", "approver", "signs", "ground", "wet", "measures_depth_m", "note"]) control(name).value = given[name] ?? "";
  holes = (last?.holes.length || corrects ? last.holes : FIRST_HOLES).map(({ depth_m, angle_deg, readings }) =>
    ({ depth_m, angle_deg, metres: new Map(corrects ? readings.map((reading) => [reading.at_m, reading]) : []) }));
  const measured = Object.keys(last?.highest ?? {});
  fill(byId("indices"), INDICES.map((index) => h("label.tick",
    h("input", { type: "checkbox", value: index.name, checked: (measured.length ? measured : ["s", "k1"]).includes(index.name) }), label(index))));
  byId("title").append(` · ${face.name}`, corrects ? ` · ${t("rounds.corrects", last)}` : "");
  byId("indices").onchange = showHoles;
  byId("add").onclick = () => showHoles(holes.push({ depth_m: holes.at(-1)?.depth_m ?? 10, angle_deg: 0, metres: new Map() }));
  byId("remove").onclick = () => showHoles(holes.pop());
  control("kind").onchange = () => (byId("measures").hidden = control("kind").value !== "effect_check");
  control("kind").onchange();
  const when = timeField(control("time"), corrects && last.time);
  form.onkeydown = goOn;
  form.onsubmit = action(() => save(when(), corrects ? last.id : undefined), byId("problem"), fieldName);
  showHoles();
  form.hidden = false;
}

start().catch(showFailure);
