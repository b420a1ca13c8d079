// The form that answers a whole file.
import { action } from "./actions.js";
import { download } from "./api.js";
import { t } from "./context.js";
import { byId, fill, notice } from "./dom.js";
import { LedgerPicker } from "./ledger.js";
import { here } from "./model.js";

export function offerFilePrediction(factors, nameOf) {
  const outcome = byId("file-result");
  const picker = new LedgerPicker(byId("ledger"), factors, () => fill(outcome));
  byId("predict-file").onsubmit = action(async () => {
    const send = (body) => download(`${here}/predict/file`, { method: byId("method").value }, body);
    const { name, headers } = await picker.submit(send);
    const columns = decodeURIComponent(headers.get("Seamwatch-Unused-Columns") ?? "");
    fill(outcome, notice("good", t("predict.file_done", { name })), columns !== "" && notice("bad", t("ledger.unused", { columns })));
  }, outcome, nameOf);
}
