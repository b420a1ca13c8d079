// Asks for a receiver in its own terms, and writes the URL that the API takes.
import { t } from "./context.js";
import { fill, h, quiet } from "./dom.js";
import { choiceField, textField } from "./settings.js";

const text = (name, properties = { required: true }) => textField(t(`receivers_page.${name}`), name, properties);
const secret = (name) => text(name, { type: "password", autocomplete: "new-password" });
const escaped = encodeURIComponent;

function mailUrl(form) {
  const [user, to] = [form.user.trim(), form.to.split(/[\s,;，；、]+/).filter(Boolean)];
  const [login, port] = [user && `${escaped(user)}:${escaped(form.password)}@`, form.port.trim() && `:${escaped(form.port.trim())}`];
  const server = escaped(form.server.trim());
  // Without `smtp`, Apprise would put its own guess in place of a well-known domain's server.
  const query = `smtp=${server}&mode=${form.mode}&from=${escaped(form.from.trim())}&to=${to.map(escaped).join(",")}`;
  return `${form.mode === "insecure" ? "mailto" : "mailtos"}://${login}${server}${port}?${query}`;
}

const WAYS = {
  robot: {
    fields: () => [text("robot_address"), secret("signature"), quiet(t("receivers_page.robot_about"))],
    url: (form) => form.robot_address.trim() + (form.signature.trim() && `&secret=${escaped(form.signature.trim())}`),
  },
  mail: {
    fields: () => [text("to"), h("div.fields",
      text("server"), text("port", { inputMode: "numeric" }),
      choiceField(t("receivers_page.mode"), "mode", ["ssl", "starttls", "insecure"].map((mode) => [mode, t(`mail_mode.${mode}`)])),
      text("from"), text("user", {}), secret("password"))],
    url: mailUrl,
  },
  sms: {
    fields: () => [text("gateway"), quiet(t("receivers_page.gateway_about"), " ", h("code", "smseagles://…@192.168.0.9/13800000000"))],
    url: (form) => form.gateway.trim(),
  },
};

export const receiverUrl = (form) => WAYS[form.way].url(form);

export function wayFields() {
  const fields = h("div.stack", WAYS.robot.fields());
  const choice = choiceField(t("receivers_page.way"), "way", Object.keys(WAYS).map((way) => [way, t(`service.${way}`)]));
  choice.onchange = (event) => fill(fields, WAYS[event.target.value].fields());
  return [choice, fields];
}
