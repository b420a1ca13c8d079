import { action } from "../actions.js";
import { Problem, send } from "../api.js";
import { t } from "../context.js";
import { byId } from "../dom.js";

byId("sign-in").onsubmit = action(async () => {
  await send("POST", "/console/session", { key: byId("key").value }).catch((problem) => {
    throw problem.code === "unauthorized" ? new Problem({ detail: t("sign_in.refused") }) : problem;
  });
  // Not a reload: after a link from another site, that would go without the strict cookie.
  location.replace(location.href.split("#")[0]);
}, byId("problem"));
