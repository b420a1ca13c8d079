import { exportButtons } from "../actions.js";
import { alertCards } from "../alerts.js";
import { all } from "../api.js";
import { severity } from "../checks.js";
import { context, now, t } from "../context.js";
import { byId, empty, fill, h } from "../dom.js";
import { siteTime } from "../format.js";
import { keepCurrent, update } from "../live.js";
import { mineName, mixed, names } from "../mines.js";
import { faceTile, mineTile, tally } from "../tiles.js";

const CROWD = 9;

/** The group's mines, or else the faces of one. A screen that stays open must notice a new mine. */
async function watched(signal) {
  if (!context.mine) {
    const mines = await all("/mines", {}, signal);
    names.clear();
    for (const mine of mines) names.set(mine.id, mine.name);
    if (mixed()) return mines.sort((a, b) => b.open_alerts - a.open_alerts);
  }
  return all("/faces", {}, signal);
}

const refresh = keepCurrent(async (signal) => {
  const [things, alerts] = await Promise.all([watched(signal), all("/alerts", { state: "live" }, signal)]);
  const open = alerts.filter((alert) => alert.state === "open").length;
  document.title = `${open ? `(${open}) ` : ""}${context.mine ? mineName(context.mine) : t("page.overview")} · Seamwatch`;
  document.body.classList.toggle("crowded", things.length > CROWD);
  byId("welcome").hidden = things.length > 0;
  byId("watch").hidden = !things.length && !alerts.length;
  update(byId("watched"), t(mixed() ? "overview.mines" : "overview.faces"));
  update(byId("tally"), tally((warning) => things.filter((one) => one.warning === warning).length),
    open > 0 && h("a.tag.bad", { href: "#alerts" }, t("overview.open", { open })));
  update(byId("tiles"), things.sort((a, b) => severity(b.warning) - severity(a.warning)).map(mixed() ? mineTile : faceTile));
  update(byId("alerts"), alerts.length ? alertCards(alerts, refresh, true) : h("div.card.when-current", empty(t("alerts.none"))));
  update(byId("updated"), t("overview.updated", { time: siteTime(now()).slice(11) }));
});

fill(byId("export"), exportButtons("/alerts/export"));
