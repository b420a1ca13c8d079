import { showFailure } from "../actions.js";
import { all, path } from "../api.js";
import { context, t } from "../context.js";
import { byId, figures, fill, h, quiet } from "../dom.js";
import { title } from "../format.js";
import { link } from "../mines.js";
import { statusTags } from "../model.js";

function tile(model) {
  const needsSamples = context.engineer && !model.active_version;
  return h("a.card", { href: link(path`/models/${model.id}` + (needsSamples ? "/samples" : "")) },
    h("div", h("h2", title(model)), quiet(t("models.predicts", { target: title(model.target), count: model.features.length }))),
    h("div.row", statusTags(model)),
    figures([
      [t("sample_status.accepted"), model.samples.accepted],
      [t("sample_status.redundant"), model.samples.redundant],
      [t("versions.version"), model.active_version ?? "—"],
    ]));
}

all("/models").then((models) => fill(byId("models"), models.map(tile))).catch(showFailure);
