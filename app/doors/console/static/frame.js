// The clock and the sign-out button of every page.
import { action } from "./actions.js";
import { send } from "./api.js";
import { now } from "./context.js";
import { byId } from "./dom.js";
import { siteTime } from "./format.js";

const tick = () => (byId("clock").textContent = siteTime(now()));
tick();
setInterval(tick, 1000);

byId("sign-out")?.addEventListener("click", action(async () => {
  await send("DELETE", "/console/session");
  location.reload();
}));
