// Keeps a page current, and says plainly when it cannot.
import { showFailure } from "./actions.js";
import { Problem, unreachable } from "./api.js";
import { now, t } from "./context.js";
import { byId, fill, h } from "./dom.js";
import { siteTime } from "./format.js";
import { link } from "./mines.js";

export const EVERY_MS = 2000;
export const PATIENCE_MS = 10_000;

/** Changes only what differs, so that a click, the focus and a scrolled table outlive an update. */
function mend(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const alike = old.cloneNode().isEqualNode(fresh.cloneNode()) && old.nodeName !== "BUTTON";
  if (alike) mendChildren(old, fresh);
  else old.replaceWith(fresh);
}

function mendChildren(old, fresh) {
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, index) => (olds[index] ? mend(olds[index], child) : old.append(child)));
  for (const spare of olds.slice(freshes.length)) spare.remove();
}

export const update = (element, ...children) => mendChildren(element, h("div", children));

/** Calls `load` again and again. It gets a signal that ends its requests when patience runs out. */
export function keepCurrent(load) {
  let heard = null;
  let timer;
  let running = Promise.resolve();

  function lose({ code, message }) {
    const signedOut = code === "unauthorized";
    const heading = { unauthorized: "contact.signed_out", unreachable: "contact.lost" }[code] ?? "contact.refused";
    document.body.classList.add("lost");
    update(byId("contact"), h("div.contact",
      h("strong", t(heading)),
      h("span", heard && t("contact.since", { time: siteTime(heard) }), " ",
        signedOut ? h("a", { href: link(location.pathname) }, t("page.sign_in")) : [message, " ", t("contact.retrying")])));
  }

  async function poll() {
    clearTimeout(timer);
    try {
      const signal = AbortSignal.timeout(PATIENCE_MS);
      await Promise.race([load(signal), new Promise((_, reject) => (signal.onabort = () => reject(unreachable())))]);
      heard = now();
      document.body.classList.remove("lost");
      fill(byId("contact"));
    } catch (error) {
      if (error.status === 404 && !heard) return showFailure(error);
      if (!(error instanceof Problem)) reportError(error);
      lose(error instanceof Problem ? error : { message: t("problem.page") });
    }
    timer = setTimeout(refresh, EVERY_MS);
  }

  // One at a time, so that an older answer never overwrites a newer.
  const refresh = () => (running = running.then(poll));
  // A phone that wakes shows what it held when it fell asleep.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden || !heard) return;
    if (now() - heard > PATIENCE_MS) lose({});
    refresh();
  });
  refresh();
  return refresh;
}
