import { path } from "../api.js";
import { badge } from "../checks.js";
import { context, t } from "../context.js";
import { byId, fill, h, quiet, table } from "../dom.js";
import { mineChoice, mineName, mixed } from "../mines.js";
import { alertsPart, analysisPart, duration, heading, notesPart, pointsPart, secondsSoFar, showReports, signatures } from "../reports.js";

/** A mine may have hundreds of places, and those that were calm all day are only counted. */
function warningsPart(report) {
  const listed = report.faces.filter((face) => face.kind !== "place" || face.warning !== "none");
  const calm = report.faces.length - listed.length;
  const spent = (warning) => [t(`warning.${warning}`), (face) => {
    const seconds = new Map(secondsSoFar(report, face)).get(warning);
    return seconds ? duration(seconds) : null;
  }, "number"];
  return [
    h("h2", t("daily_part.warnings")),
    listed.length > 0 && table([
      [t("daily_column.face"), (face) => face.name, "wraps"],
      [t("daily_column.highest"), (face) => badge(face.warning)],
      ...context.colours.toReversed().map(spent),
    ], listed),
    calm > 0 && quiet(t("daily.calm_places", { count: calm })),
    !report.faces.length && quiet(t("daily.no_faces")),
  ];
}

function draw(report) {
  document.title = `${mineName(report.mine)} ${report.day} · Seamwatch`;
  fill(byId("report"),
    heading(report, t("daily.mine_title", { name: mineName(report.mine) })),
    warningsPart(report),
    [alertsPart, analysisPart, pointsPart, notesPart].map((part) => part(report, report.faces)),
    signatures());
}

if (mixed()) {
  byId("choices").hidden = true;
  fill(byId("report"), mineChoice(t("daily.which_mine")));
} else {
  showReports(path`/mines/${context.mine ?? context.default_mine}/report`, draw);
}
