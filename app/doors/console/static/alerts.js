// Alerts: the live ones as cards to act on, and their record as a table.
import { askingButton } from "./actions.js";
import { call, path } from "./api.js";
import { badge, severity } from "./checks.js";
import { context, spoken, t, term } from "./context.js";
import { field, h, table, tag } from "./dom.js";
import { ago, time } from "./format.js";
import { link, mineName, mixed } from "./mines.js";

const stateTag = (alert) => tag(t(`alert_state.${alert.state}`), alert.state === "open" ? "bad" : "plain");
const place = (alert) => (mixed() ? `${mineName(alert.mine)} · ${alert.face_name}` : alert.face_name);
const remarks = (step) => [step.action, step.note].filter(Boolean).join(" · ");

function buttons(alert, changed) {
  // The dialog quotes the alert as it is when opened; the button may be older than that.
  const question = (event) => event.target.closest("article").querySelector(".message").textContent;
  const step = (route, required) => askingButton(t(`alerts.${route}`), (event) => `${place(alert)}: ${question(event)}`,
    (remark) => call("POST", `/alerts/${alert.id}/${route}`, { body: remark }).then(changed),
    () => field(t(required ? "alerts.action" : "alerts.action_optional"), h("textarea", { name: "action", rows: 3, maxLength: 2000 })));
  const first = alert.state === "open" ? step("acknowledge") : step("actions", true);
  first.classList.toggle("primary", alert.state === "open");
  return h("div.row", first, alert.cleared_at && step("close"));
}

function alertCard(alert, changed, named) {
  const last = alert.steps.findLast((step) => step.event === "acknowledged" || step.event === "action");
  return h(`article.card.alert.${alert.warning}.${alert.cleared_at ? "cleared" : "lasting"}`, { id: `alert-${alert.id}` },
    h("div.row", badge(alert.warning), stateTag(alert), alert.cleared_at && tag(t("event.cleared"), "good")),
    named && h("a", { href: link(path`/faces/${alert.face}`) }, place(alert)),
    h("p.message", spoken(alert, "message")),
    last && h("small", `${last.caller}: ${remarks(last) || t(`event.${last.event}`)}`),
    h("div.heading", h("small", t("alerts.raised", { ago: ago(alert.raised_at) })), context.dispatcher && buttons(alert, changed)));
}

/** First those whose cause lasts, and among them those that nobody has acknowledged, worst first. */
export function alertCards(alerts, changed, named) {
  const urgency = (alert) => 100 * !alert.cleared_at + 10 * (alert.state === "open") + severity(alert.warning);
  return [...alerts].sort((a, b) => urgency(b) - urgency(a)).map((alert) => alertCard(alert, changed, named));
}

function stepLine(step) {
  const rose = ["raised", "escalated", "returned", "eased"].includes(step.event);
  const said = [term("event", step.event), rose ? t(`warning.${step.warning}`) : step.caller !== "seamwatch" && step.caller, remarks(step)];
  return h("div", h("span.quiet", time(step.time)), " ", said.filter(Boolean).join(" · "));
}

export const alertsTable = (alerts) => table([
  [t("alerts.peak"), (alert) => h("div.labels", badge(alert.peak), stateTag(alert))],
  [t("alerts.cause"), (alert) => spoken(alert, "message"), "prose"],
  [t("alerts.steps"), (alert) => alert.steps.map(stepLine), "prose steps-taken"],
], alerts);
