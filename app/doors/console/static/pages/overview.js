import { exportButtons } from "../actions.js";
import { alertCards } from "../alerts.js";
import { all, get, path } from "../api.js";
import { severity } from "../checks.js";
import { context, now, t } from "../context.js";
import { byId, empty, fill, h, notice } from "../dom.js";
import { siteTime } from "../format.js";
import { keepCurrent, update } from "../live.js";
import { link, mineName, mixed, names } from "../mines.js";
import { faceTile, mineTile, placeLine, tally } from "../tiles.js";

const CROWD = 9;
const PLACE_TILES = 6;
const HOUR_MS = 3_600_000;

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

/** A mine may have hundreds of places. Only the worst get a tile, and calm ones are folded away. */
function showThings(things) {
  things.sort((a, b) => severity(b.warning) - severity(a.warning));
  const places = things.filter((one) => one.kind === "place");
  const calm = places.filter((one) => one.warning === "none");
  const listed = places.filter((one) => one.warning !== "none").slice(PLACE_TILES);
  const tiled = things.filter((one) => !calm.includes(one) && !listed.includes(one));
  document.body.classList.toggle("crowded", tiled.length > CROWD);
  update(byId("tiles"), tiled.map(mixed() ? mineTile : faceTile));
  update(byId("troubled"), listed.map(placeLine));
  byId("calm").hidden = !calm.length;
  update(byId("calm").firstChild, h("span.when-current", t("places.calm", { count: calm.length })), h("span.when-lost", t("contact.unknown")));
  update(byId("calm").lastChild, calm.map(placeLine));
}

/** A mine whose files are all refused has no face that could say so. */
async function refusedLately(signal) {
  if (mixed()) return false;
  const { items } = await get(path`/mines/${context.mine ?? context.default_mine}/exchange/refusals`, { limit: 1 }, signal);
  return items.some((one) => now() - new Date(one.last_at) < HOUR_MS);
}

const refresh = keepCurrent(async (signal) => {
  const [things, alerts, refused] = await Promise.all([watched(signal), all("/alerts", { state: "live" }, signal), refusedLately(signal)]);
  const open = alerts.filter((alert) => alert.state === "open").length;
  document.title = `${open ? `(${open}) ` : ""}${context.mine ? mineName(context.mine) : t("page.overview")} · Seamwatch`;
  update(byId("refused"), refused && notice("bad", h("a", { href: link("/points") }, t("places.refused"))));
  byId("welcome").hidden = things.length > 0;
  byId("watch").hidden = !things.length && !alerts.length;
  update(byId("watched"), t(mixed() ? "overview.mines" : "overview.faces"));
  update(byId("tally"), tally((warning) => things.filter((one) => one.warning === warning).length),
    open > 0 && h("a.tag.bad", { href: "#alerts" }, t("overview.open", { open })));
  showThings(things);
  update(byId("alerts"), alerts.length ? alertCards(alerts, refresh, true) : h("div.card.when-current", empty(t("alerts.none"))));
  update(byId("updated"), t("overview.updated", { time: siteTime(now()).slice(11) }));
});

fill(byId("export"), exportButtons("/alerts/export"));
