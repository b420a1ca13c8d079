// The overview's tiles: one for a face, or for a whole mine.
import { path } from "./api.js";
import { context, t } from "./context.js";
import { h, quiet, tag } from "./dom.js";
import { factorState, factorValue, freshness, limitWords, reasonList, warningWords } from "./faces.js";
import { title } from "./format.js";
import { link, mineName } from "./mines.js";

const tile = (href, { name, warning }, ...children) =>
  h("a.card.verdict.tile", { href }, h(`header.${warning}`, h("h2", name), warningWords(warning)), children);

function readings(shown) {
  return shown.length > 0 && h("dl.readings", shown.map((factor) => h("div",
    h("dt", title(factor), factor.limit != null && h("small", limitWords(factor))),
    h("dd", factor.state !== "ok" && [factorState(factor), " "], h(factor.state === "ok" ? "b" : "span.quiet", factorValue(factor))))));
}

/** A badge for each colour that `countOf` finds, worst first. */
export function tally(countOf) {
  return [...context.colours].reverse().filter(countOf).map((warning) =>
    h(`span.badge.when-current.${warning}`, t("overview.count", { warning: t(`warning.${warning}`), count: countOf(warning) })));
}

export const faceTile = (face) => tile(link(path`/faces/${face.id}`), face,
  reasonList(face.reasons, face.more_reasons),
  face.notices.map((code) => quiet(t(`notice.${code}`))),
  readings(face.readings),
  freshness(face));

export const placeLine = ({ id, name, warning }) => h("a", { href: link(path`/faces/${id}`) },
  h(`span.badge.when-current.${warning}`, t(`warning.${warning}`)), h("span.when-lost.tag", t("contact.unknown")), h("span", name));

export function mineTile(mine) {
  const count = Object.values(mine.faces).reduce((sum, some) => sum + some, 0);
  return tile(link("/", { mine: mine.id }), { ...mine, name: mineName(mine.id) },
    quiet(count ? t("overview.face_count", { count }) : t("overview.no_faces")),
    count > 0 && h("div.row", tally((warning) => mine.faces[warning])),
    mine.open_alerts > 0 && h("div", tag(t("overview.open", { open: mine.open_alerts }), "bad")));
}
