import { askingButton, button, paged, showFailure } from "../actions.js";
import { call } from "../api.js";
import { context, t, term } from "../context.js";
import { byId, empty, fill, h, original, quiet, tag } from "../dom.js";
import { time } from "../format.js";
import { followModel, here } from "../model.js";

const refresh = async () => show(await followModel(show));

function gate(version) {
  return version.gate.map((check) => h("div.gate",
    tag(t(check.passed ? "versions.passed" : "versions.failed"), check.passed ? "good" : "bad"), " ",
    term("gate", check.name), original(check.detail)));
}

function activation(model, version) {
  const back = version.version < model.active_version;
  return askingButton(t(back ? "versions.roll_back" : "versions.activate"),
    t(back ? "versions.roll_back_question" : "versions.activate_question", version),
    () => call("POST", `${here}/versions/${version.version}/activate`).then(refresh));
}

function entry(model, version) {
  const facts = [t("versions.samples", version), term("method", version.method)];
  return h("article.version",
    h("div",
      h("div.row",
        h("h3", h("a", { href: `${here}/accuracy?version=${version.version}` }, t("model.version", version))),
        version.active && tag(t("leaderboard.serves"), "good")),
      quiet(time(version.created_at)), quiet(facts.join(" · "))),
    h("div", quiet(t("versions.gate")), gate(version)),
    h("div", context.engineer && !version.active && activation(model, version)));
}

async function show(model) {
  const versions = h("div");
  await paged(versions, `${here}/versions`, { order: "newest" }, (items) =>
    (items.length ? items.map((version) => entry(model, version)) : empty(t("model.no_version"))));
  const other = model.promotion === "auto" ? "manual" : "auto";
  fill(byId("tab"), h("section.card",
    h("div.heading", h("h2", t("page.versions")), context.engineer && h("div.row",
      button(t(`promotion.set_${other}`), () => call("PATCH", here, { body: { promotion: other } }).then(refresh)),
      button(t("versions.rebuild"), () => call("POST", `${here}/rebuild`).then(refresh)))),
    quiet(t(`promotion.${model.promotion}`)),
    versions));
}

refresh().catch(showFailure);
