// A sensor's settings: in words, and in the dialogs that add it, change them or move its point to a face.
import { askingButton } from "./actions.js";
import { Problem, call, get, path } from "./api.js";
import { context, t, term } from "./context.js";
import { field, fill, h, quiet, select } from "./dom.js";
import { typedNumber } from "./fields.js";
import { columnsOf, label, list, number, title } from "./format.js";

const SIDES = ["high", "high_cutoff", "restore", "low", "low_cutoff"];
const SETUP = ["name", "kind", "section_m2", "sensors", "models", "factors", "limits", "approval", "stale_after_s",
  "test_rounds", "surveyed_at", "valid_days"];

export const limitLines = (limits = {}) => [
  ...SIDES.filter((side) => limits[side] != null).map((side) => `${t(`sensor_limit.${side}`)} ${number(limits[side], 6)}`),
  ...(limits.rate ? [t("sensor_limit.rate", limits.rate)] : []),
];

export const sensorWords = (sensor, column) => list([
  title(column(sensor.factor)), sensor.position && term("position", sensor.position), sensor.point, ...limitLines(sensor.limits),
  sensor.stale_after_s && t("sensor_form.stale_after", sensor),
].filter(Boolean));

/** Text that is no number goes as it is, for the service to refuse. */
const typed = (text) => (text.trim() ? typedNumber(text) : undefined);

function entered(form, { factor, point }) {
  const rate = { change: typed(form.change), within_s: typed(form.within_s) };
  const limits = Object.fromEntries(SIDES.map((side) => [side, typed(form[side])]));
  if (Object.values(rate).some((one) => one !== undefined)) limits.rate = rate;
  const anyLimit = Object.values(limits).some((one) => one !== undefined);
  return { factor, point, position: form.position || null, limits: anyLimit ? limits : null, stale_after_s: typed(form.stale_after_s) };
}

function settingFields(factor, own = {}) {
  const figure = (text, name, value) => field(text, h("input", { name, inputMode: "decimal", autocomplete: "off", value: value ?? "" }));
  const positions = [["", t("sensor_form.no_position")], ...context.positions.map((one) => [one, t(`position.${one}`)])];
  return [
    factor === "methane" && field(t("sensor_form.position"), select(positions, own.position ?? "", { name: "position" })),
    h("div.fields",
      SIDES.map((side) => figure(t(`sensor_limit.${side}`), side, own.limits?.[side])),
      figure(t("sensor_form.change"), "change", own.limits?.rate?.change),
      figure(t("sensor_form.within_s"), "within_s", own.limits?.rate?.within_s),
      figure(t("setting.stale_after_s"), "stale_after_s", own.stale_after_s)),
    quiet(t("sensor_form.about")),
  ];
}

function controls(holder, sensor, others) {
  const faces = select([holder, ...others].map((face) => [face.id, face.name]), holder.id, { name: "face" });
  // Under a new name on the same face, it would be a new sensor with no history.
  const name = h("input", { name: "sensor", maxLength: 100, value: sensor.sensor, required: true, readOnly: true });
  faces.onchange = () => {
    name.readOnly = faces.value === holder.id;
    name.value = name.readOnly ? sensor.sensor : "";
  };
  return [
    others.length > 0 && h("div.fields", field(t("page.face"), faces), field(t("sensor_form.name"), name)),
    others.length > 0 && holder.kind !== "place" && quiet(t("sensor_form.missed")),
    settingFields(sensor.factor, holder.sensors[sensor.sensor]),
  ];
}

function putSensor(face, name, sensor) {
  const body = Object.fromEntries(SETUP.map((part) => [part, face[part]]));
  body.sensors = { ...face.sensors, [name]: sensor };
  return call("PUT", path`/faces/${face.id}`, { body, headers: { "If-Match": `"${face.revision}"` } });
}

/** Lists a sensor before its first reading, so that the face misses it if none comes. `factors` gives the choice. */
export function addSensorButton(id, factors, saved) {
  async function save(form) {
    const [face, name] = [await get(path`/faces/${id}`), form.sensor.trim()];
    if (Object.hasOwn(face.sensors, name)) throw new Problem({ detail: t("sensor_form.taken", { name }) });
    await putSensor(face, name, entered(form, { factor: form.factor }));
    await saved();
  }
  return askingButton(t("sensors.add"), t("sensors.add_about"), save, () => {
    const settings = h("div.stack", settingFields("methane"));
    const onchange = ({ target }) => fill(settings, settingFields(target.value));
    return [h("div.fields",
      field(t("sensors.name"), h("input", { name: "sensor", maxLength: 100, autocomplete: "off", required: true })),
      field(t("face.factor"), select(factors().map((one) => [one.name, label(one)]), "methane", { name: "factor", onchange }))), settings];
  });
}

/** `sensor` has its name, factor and point on the face `holder`. It may be moved to one of `others`. */
export function sensorButton(text, holder, sensor, saved, others = []) {
  async function save(form) {
    const face = others.find((one) => one.id === form.face) ?? holder;
    const name = face === holder ? sensor.sensor : form.sensor.trim();
    // A sensor that awaits a point takes this one, and keeps the settings that are left empty here.
    const awaiting = face !== holder && Object.hasOwn(face.sensors, name) ? face.sensors[name] : null;
    if (awaiting && (awaiting.point || awaiting.factor !== sensor.factor)) throw new Problem({ detail: t("sensor_form.taken", { name }) });
    const given = Object.entries(entered(form, sensor)).filter(([, value]) => value != null);
    await putSensor(face, name, { ...awaiting, ...Object.fromEntries(given) });
    await saved();
  }
  const about = `${sensor.location || sensor.sensor} · ${label(columnsOf()(sensor.factor))}`;
  return askingButton(text, about, save, () => controls(holder, sensor, others));
}
