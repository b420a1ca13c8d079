// Every page sounds while an alert waits to be acknowledged, and says when the browser has muted it.
import { alertLink } from "./alerts.js";
import { get } from "./api.js";
import { t } from "./context.js";
import { byId, h } from "./dom.js";
import { EVERY_MS, PATIENCE_MS, update } from "./live.js";
import { link } from "./mines.js";

const LOUDNESS = 0.3;
/** Each is a loop of quarter seconds: a pitch in hertz, or 0 for a rest. */
const URGENT = [880, 660, 880, 660, 0, 0];
const GENTLE = [660, 0, 660, ...Array(13).fill(0)];

let audio;
let playing = { tune: null };
let alarm = { count: 0, worst: null };
/** Why this page cannot learn of new alerts. */
let deaf = null;

/** It loops in the audio thread, as a hidden tab's timers are slowed. */
function loop(tune) {
  const beat = Math.floor(audio.sampleRate / 4);
  const buffer = audio.createBuffer(1, beat * tune.length, audio.sampleRate);
  const wave = (_, at) => LOUDNESS * Math.sin((2 * Math.PI * tune[Math.floor(at / beat)] * (at % beat)) / audio.sampleRate);
  buffer.copyToChannel(Float32Array.from({ length: buffer.length }, wave), 0);
  const source = new AudioBufferSourceNode(audio, { buffer, loop: true });
  source.connect(audio.destination);
  source.start();
  return source;
}

/** A browser plays nothing until someone has touched the page. */
function openAudio() {
  audio = new AudioContext();
  audio.onstatechange = show;
  for (const touch of ["click", "keydown"]) addEventListener(touch, () => audio.resume(), true);
}

function show() {
  const { count, worst } = alarm;
  const tune = worst && (["orange", "red"].includes(worst.warning) ? URGENT : GENTLE);
  if (tune && !audio) openAudio();
  if (tune !== playing.tune) {
    playing.source?.stop();
    playing = { tune, source: tune && loop(tune) };
  }
  update(byId("alarm"),
    worst && h(`a.sounding.${worst.warning}`, { href: alertLink(worst) }, t("alarm.sounding", { count, warning: t(`warning.${worst.warning}`) })),
    deaf && h("p.deaf", t("alarm.deaf"), " ",
      deaf.code === "unauthorized" ? h("a", { href: link(location.pathname) }, t("page.sign_in")) : deaf.message),
    audio && audio.state !== "running" && h("button.muted", { type: "button" }, t("alarm.muted")));
}

export function sound(latest) {
  alarm = latest;
  show();
}

async function listen() {
  try {
    alarm = await get("/overview/alarm", {}, AbortSignal.timeout(PATIENCE_MS));
    deaf = null;
  } catch (problem) {
    deaf = problem; // The sound goes on as it was: nobody is known to have acknowledged.
  }
  setTimeout(listen, EVERY_MS);
  show();
}

// The overview's own answer holds the alarm. A control room must learn that it is muted before there is anything to hear.
if (document.body.classList.contains("overview")) openAudio();
else listen();
