import { action } from "../actions.js";
import { Problem, send } from "../api.js";
import { t } from "../context.js";
import { byId } from "../dom.js";

byId("sign-in").onsubmit = action(async () => {
  await send("POST", "/console/session", { key: byId("key").value }).catch((problem) => {
    throw problem.code === "unauthorized" ? new Problem({ detail: t("sign_in.refused") }) : problem;
  });
  // Not a reload: after a link from another site, that would go without the strict cookie.
  // And from another address, or one with a `#` would only scroll.
  const wanted = location.href;
  history.replaceState(null, "", "?signed-in");
  location.replace(wanted);
}, byId("problem"));
