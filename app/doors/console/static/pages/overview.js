import { exportButtons } from "../actions.js";
import { alertCards } from "../alerts.js";
import { all, path } from "../api.js";
import { severity } from "../checks.js";
import { context, now, t } from "../context.js";
import { byId, empty, fill, h } from "../dom.js";
import { factorState, factorValue, freshness, limitWords, reasonList, warningWords } from "../faces.js";
import { siteTime, title } from "../format.js";
import { keepCurrent, update } from "../live.js";

const SHOWN_REASONS = 3;
const SHOWN_READINGS = 4;
const CROWD = 9;

function readings(face) {
  const sensed = Object.values(face.current).filter((factor) => factor.sensor);
  const shown = sensed.sort((a, b) => (b.limit != null) - (a.limit != null)).slice(0, SHOWN_READINGS);
  return shown.length > 0 && h("dl.readings", shown.map((factor) => h("div",
    h("dt", title(factor), factor.limit != null && h("small", limitWords(factor))),
    h("dd", factor.state !== "ok" && [factorState(factor), " "], h(factor.state === "ok" ? "b" : "span.quiet", factorValue(factor))))));
}

function tile(face) {
  return h("a.card.verdict.tile", { href: path`/faces/${face.id}` },
    h(`header.${face.warning}`, h("h2", face.name), warningWords(face.warning)),
    reasonList(face.reasons, SHOWN_REASONS),
    face.notices.length > 0 && h("p.quiet", t("face.sensors_down")),
    readings(face),
    freshness(face));
}

function tally(faces) {
  return [...context.colours].reverse().map((warning) => {
    const count = faces.filter((face) => face.warning === warning).length;
    return count > 0 && h(`span.badge.when-current.${warning}`, t("overview.count", { warning: t(`warning.${warning}`), count }));
  });
}

const refresh = keepCurrent(async (signal) => {
  const [faces, alerts] = await Promise.all([all("/faces", {}, signal), all("/alerts", { state: "live" }, signal)]);
  const open = alerts.filter((alert) => alert.state === "open").length;
  document.title = `${open ? `(${open}) ` : ""}${t("page.overview")} · Seamwatch`;
  document.body.classList.toggle("crowded", faces.length > CROWD);
  byId("welcome").hidden = faces.length > 0;
  byId("watch").hidden = !faces.length && !alerts.length;
  update(byId("tally"), tally(faces), open > 0 && h("a.tag.bad", { href: "#alerts" }, t("overview.open", { open })));
  update(byId("faces"), faces.sort((a, b) => severity(b.warning) - severity(a.warning)).map(tile));
  update(byId("alerts"), alerts.length ? alertCards(alerts, refresh, true) : h("div.card.when-current", empty(t("alerts.none"))));
  update(byId("updated"), t("overview.updated", { time: siteTime(now()).slice(11) }));
});

fill(byId("export"), exportButtons("/alerts/export"));
