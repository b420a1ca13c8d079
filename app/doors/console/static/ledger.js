// Choosing a spreadsheet, its sheet or encoding, and which column holds what.
import { Problem } from "./api.js";
import { spoken, t } from "./context.js";
import { field, fill, h, select, tag } from "./dom.js";
import { label } from "./format.js";

const DETAILS = ["observed_at", "external_id", "serial"];
/** No field's name holds a control character. */
const BY_HEADER = "\t";

const ENCODINGS = [["utf-8", "UTF-8"], ["gb18030", "GBK"], ["utf-16", "UTF-16"], ["big5", "Big5"], ["cp1252", "Windows-1252"]];

const letterOf = (index) => (index >= 26 ? letterOf(Math.floor(index / 26) - 1) : "") + String.fromCharCode(65 + (index % 26));

export class LedgerPicker {
  file = null;
  #sheet = "";
  #encoding = "";
  /** From a column's letter to a field, or to "" to ignore it. */
  #mapping = new Map();
  #choices = h("div.stack");
  #name = h("span");
  #fields;
  #changed;

  /** `fields` are what a column can be mapped to. */
  constructor(element, fields, changed) {
    this.#fields = fields;
    this.#changed = changed;
    const input = h("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx,.xls" });
    input.onchange = () => {
      if (!input.files.length) return;
      this.choose(input.files[0]);
      input.value = ""; // so that the same file, mended, can be chosen again
      changed();
    };
    fill(element, h("label.drop", this.#name, h("small", t("ledger.kinds")), input), this.#choices);
    this.choose(null);
  }

  choose(file) {
    this.file = file;
    this.#sheet = this.#encoding = "";
    this.#mapping.clear();
    this.#name.textContent = file?.name ?? t("ledger.choose");
    fill(this.#choices);
  }

  /** Runs `send` on the form. If the file is refused, it offers the choices that may mend that. */
  async submit(send, more = {}) {
    const { file } = this;
    if (!file) throw new Problem({ detail: t("ledger.none") });
    // A browser refuses to send a file that was saved again since it was chosen.
    await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new Problem({ detail: t("ledger.saved_since") })));
    const form = new FormData();
    const mapping = this.#mapping.size > 0 && JSON.stringify(Object.fromEntries(this.#mapping));
    for (const [name, given] of [more, { file, sheet: this.#sheet, encoding: this.#encoding, mapping }].flatMap(Object.entries)) {
      if (given) form.set(name, given);
    }
    try {
      return await send(form);
    } catch (problem) {
      if (problem.sheets && file === this.file) {
        const columns = problem.headers.map((header, index) => {
          const letter = letterOf(index);
          return { letter, header, read_as: this.#mapping.get(letter) ?? BY_HEADER };
        });
        this.offer({ sheet: this.#sheet, sheets: problem.sheets, encoding: problem.encoding, columns });
      }
      throw problem;
    }
  }

  offer({ sheet, sheets, encoding, columns = [] }) {
    const onchange = (event) => {
      this.#sheet = event.target.value;
      this.#mapping.clear();
      this.#changed();
    };
    const names = [["", ""], ...sheets.map((name) => [name, name])];
    const recode = (event) => {
      this.#encoding = event.target.value;
      this.#changed();
    };
    fill(this.#choices,
      sheets.length === 0 &&
        h("div.fields", field(t("ledger.encoding"), select([["", ""], ...ENCODINGS], this.#encoding || encoding || "", { onchange: recode }))),
      sheets.length > 1 && h("div.fields", field(t("ledger.sheet"), select(names, sheet, { onchange }))),
      this.#fields.length > 0 && columns.length > 0 &&
        [h("h3", t("ledger.columns")), h("div.columns", columns.map((column) => this.#choice(column)))]);
  }

  #choice(column) {
    const { letter, header, read_as: name, conversion } = column;
    const options = [
      [BY_HEADER, t("ledger.by_header")],
      ["", t("ledger.ignore")],
      ...this.#fields.map((one) => [one.name, label(one)]),
      ...DETAILS.map((detail) => [detail, t(`detail.${detail}`)]),
    ];
    return h("label.field",
      h("span", tag(letter), " ", header),
      select(options, name ?? "", { onchange: (event) => this.#map(letter, event.target.value) }),
      h("small", conversion ? t("ledger.converted", { conversion }) : spoken(column, "note")));
  }

  /** A field is read from one column, so mapping it here unmaps it elsewhere. */
  #map(letter, name) {
    for (const [other, held] of this.#mapping) if (other === letter || (name && held === name)) this.#mapping.delete(other);
    if (name !== BY_HEADER) this.#mapping.set(letter, name);
    this.#changed();
  }
}
