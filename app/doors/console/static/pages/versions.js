import { askingButton, button, paged, showFailure } from "../actions.js";
import { call, path } from "../api.js";
import { context, t, term } from "../context.js";
import { aside, byId, empty, field, fill, h, notice, quiet, tag } from "../dom.js";
import { time } from "../format.js";
import { link, mineName } from "../mines.js";
import { changeModel, followModel, here, mayChange } from "../model.js";

const refresh = async () => show(await followModel(show));

const change = (...request) => changeModel(...request).then(refresh);

function copying(model) {
  const id = () => h("input", { name: "id", maxLength: 64, required: true, value: `${model.id}-${context.mine}`.slice(0, 64) });
  return askingButton(t("versions.copy"), t("versions.copy_question", { mine: mineName(context.mine) }), async (body) => {
    const copy = await call("POST", `${here}/copy`, { body });
    location.assign(link(path`/models/${copy.id}/versions`));
  }, () => field(t("common.id"), id()));
}

function groupNotice(model) {
  return context.engineer && context.mine && !model.mine &&
    notice("plain", h("div.heading", h("span", t(mayChange(model) ? "versions.every_mine" : "versions.group_only")), copying(model)));
}

function gate(criteria) {
  return criteria.map((check) => h("div.gate",
    tag(t(check.passed ? "versions.passed" : "versions.failed"), check.passed ? "good" : "bad"), " ",
    term("gate", check.name), aside(check, "detail")));
}

function activation(model, version) {
  const back = version.version < model.active_version;
  const failed = version.gate.filter((check) => !check.passed);
  const warning = () => failed.length > 0 && [
    notice("bad", h("b", t("versions.failed_gate", version)), gate(failed)),
    h("label.tick", h("input", { type: "checkbox", required: true }), t("versions.all_the_same")),
  ];
  return askingButton(t(back ? "versions.roll_back" : "versions.activate"),
    t(back ? "versions.roll_back_question" : "versions.activate_question", version),
    () => change("POST", `${here}/versions/${version.version}/activate`), warning);
}

function promotionSwitch(model) {
  const set = (promotion) => () => change("PATCH", here, { promotion });
  if (model.promotion === "auto") return button(t("promotion.set_manual"), set("manual"));
  return askingButton(t("promotion.set_auto"), t("promotion.auto_question"), set("auto"), () => aside(model, "status_reason"));
}

function entry(model, version) {
  const facts = [t("versions.samples", version), term("method", version.method)];
  return h("article.version",
    h("div",
      h("div.row",
        h("h3", h("a", { href: link(`${here}/accuracy`, { version: version.version }) }, t("model.version", version))),
        version.active && tag(t("leaderboard.serves"), "good")),
      quiet(time(version.created_at)), quiet(facts.join(" · "))),
    h("div", quiet(t("versions.gate")), gate(version.gate)),
    h("div", mayChange(model) && !version.active && activation(model, version)));
}

async function show(model) {
  const versions = h("div");
  await paged(versions, `${here}/versions`, { order: "newest" }, (items) =>
    (items.length ? items.map((version) => entry(model, version)) : empty(t("model.no_version"))));
  fill(byId("tab"), groupNotice(model), h("section.card",
    h("div.heading", h("h2", t("page.versions")), mayChange(model) && h("div.row",
      promotionSwitch(model),
      button(t("versions.rebuild"), () => change("POST", `${here}/rebuild`)))),
    quiet(t(`promotion.${model.promotion}`)),
    versions));
}

refresh().catch(showFailure);
