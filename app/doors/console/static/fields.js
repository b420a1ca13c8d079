// Form controls for factors. None has a default: a factor left alone is a gap, and never a quiet "no" or 0.
import { Problem } from "./api.js";
import { t } from "./context.js";
import { field, h, select } from "./dom.js";
import { label, value } from "./format.js";

/** Text that is no number is sent as it is, so that the service refuses it by name. */
export function typedNumber(text) {
  const plain = text.normalize("NFKC").trim();
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?$/i.test(plain) ? Number(plain) : text;
}

/** The id of a new face, model or mine. */
export function checkedId(text) {
  if (!/^[a-z\d][\w.-]*$/i.test(text.trim())) throw new Problem({ detail: t("setup.bad_id") });
  return text.trim();
}

export function factorField(column, given = "", remark = null) {
  const choices = column.type === "flag" ? [false, true] : column.categories;
  const control = choices?.length
    ? select([["", ""], ...choices.map((choice) => [choice, value(column, choice)])], String(given))
    : h("input", { inputMode: "decimal", autocomplete: "off", value: given });
  control.name = column.name;
  control.dataset.type = column.type ?? "number"; // a face may still hold a factor of a deleted model
  return field([label(column), remark && h("small", " ", remark)], control);
}

export const featureField = (feature) => factorField(feature, "", feature.optional ? t("common.optional") : null);

const PARSERS = { number: typedNumber, flag: (text) => text === "true", category: String };
export const controls = (container) => [...container.querySelectorAll("[data-type]")];

export function readFactors(container) {
  const filled = controls(container).filter((control) => control.value.trim());
  return Object.fromEntries(filled.map((control) => [control.name, PARSERS[control.dataset.type](control.value)]));
}

export function markInvalid(container, errors) {
  for (const control of container.querySelectorAll("[name]")) {
    control.ariaInvalid = errors.some((error) => error.field === control.name) ? "true" : null;
    if (control.ariaInvalid) control.closest("details")?.setAttribute("open", "");
  }
}
