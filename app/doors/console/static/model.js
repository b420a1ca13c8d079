// What the pages of one model share: its heading, which follows a rebuild, and the version on show.
import { showFailure } from "./actions.js";
import { call, get, path } from "./api.js";
import { chinese, context, spoken, t } from "./context.js";
import { aside, byId, empty, fill, h, headed, notice, quiet, tag } from "./dom.js";
import { title } from "./format.js";
import { EVERY_MS, PATIENCE_MS } from "./live.js";
import { link, mineName, ownerTag } from "./mines.js";

export const here = path`/models/${context.id}`;

export const mayChange = (model) => context.engineer && (Boolean(model.mine) || !context.key_mine);
/** With the key's whole scope: narrowed to a mine, it could not change a model of the group. */
export const changeModel = (method, where, body) => call(method, where, { body, query: { mine: null } });

export function statusTags(model) {
  const tone = { ready: "good", failed: "bad" }[model.status];
  const doubts = model.flags.filter((flag) => flag !== "demo_data").map((flag) => tag(t(`model.${flag}`), "bad"));
  return [tag(t(`status.${model.status}`), tone), ...doubts, model.rebuild_pending && tag(t("model.rebuilding")), ownerTag(model)];
}

/** Seen from one mine, a group's model counts that mine's samples alone. */
const seenInPart = (model) => Boolean(context.mine) && !model.mine;

function statusNotice(model) {
  const { status, status_reason: reason, samples, min_samples: least } = model;
  if (status === "failed") return notice("bad", h("b", t("model.failed")), aside(model, "status_reason"));
  if (status === "untrained" && samples.accepted < least) {
    const lacks = seenInPart(model) ? !model.rebuild_pending && spoken(model, "status_reason") : t("model.lacks", { least, count: samples.accepted });
    return lacks && notice("plain", h("span", lacks, " ",
      context.engineer && !location.pathname.endsWith("/samples") && h("a.whole", { href: link(`${here}/samples`) }, t("upload.title"))));
  }
  if (model.flags.includes("learning_stalled")) return notice("bad", spoken(model, "status_reason"));
  return reason && !model.rebuild_pending && notice("plain", headed(t("model.held"), model, "status_reason"));
}

let timer;

/** A cut in the network is shown while it lasts, and does not end the following. */
function followLater(settled, delay) {
  timer = setTimeout(() => followModel(settled, true).catch((error) => {
    showFailure(error, byId("model").lastChild);
    if (error.code === "unreachable" || error.status >= 429) followLater(settled, EVERY_MS);
  }), delay);
}

/** Draws the heading, again and again while a rebuild is owed, and calls `settled` when that ends. */
export async function followModel(settled, wasPending = false) {
  const model = await get(here, {}, AbortSignal.timeout(PATIENCE_MS));
  document.title = `${title(model)} · Seamwatch`;
  document.body.classList.toggle("group-model", !model.mine);
  const facts = [
    model.active_version && t("model.version", { version: model.active_version }),
    t(seenInPart(model) ? "model.samples_of" : "model.samples", { ...model.samples, mine: mineName(context.mine) }),
  ];
  fill(byId("model"), h("div.stack",
    h("div",
      h("div.row", h("h1", title(model)), statusTags(model)),
      quiet(facts.filter(Boolean).join(" · ")),
      // It has one language, and that of a built-in model or its copy is English.
      (!chinese || /\p{Script=Han}/u.test(model.description)) && quiet(model.description)),
    statusNotice(model)), h("div"));
  clearTimeout(timer);
  if (model.rebuild_pending) followLater(settled, 1000);
  else if (wasPending) await settled(model);
  return model;
}

/** Fills the tab with `draw(model, version)`, for the active version or the one that the address names. */
export function showVersion(draw) {
  async function show(model) {
    const wanted = new URLSearchParams(location.search).get("version") ?? model.active_version;
    if (!wanted) return fill(byId("tab"), h("div.card", empty(t("model.no_version"))));
    const version = await get(here + path`/versions/${wanted}`);
    fill(byId("tab"), !version.active && notice("plain", t("model.not_serving", version)), await draw(model, version));
  }
  followModel(show).then(show).catch(showFailure);
}
