// Charts, by plotly.js, which is fetched only once a page has one to draw.
import { showFailure } from "./actions.js";
import { context } from "./context.js";
import { h, quiet } from "./dom.js";

export const SERIES = ["#0f6466", "#a8552f", "#5b5ea6", "#7a8a2e", "#8b4a78", "#55656f"];
export const LIMIT = "#b3201a";
export const FAINT = "#aebbc2";

/** plotly.js reads tags and entities in every text. */
export const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

let loading;
function plotly() {
  return (loading ??= new Promise((resolve, reject) => {
    // Finding this id taken, plotly.js leaves out its styles for maps, which the page's policy would refuse.
    const maps = h("meta", { id: "17ae9e42e4fa3e7c06fe95ec91b1119e5a4c05dc79afabe050bbaba88da47580" });
    const script = h("script", { src: context.plotly, onload: () => resolve(window.Plotly), onerror: reject });
    document.head.append(maps, script);
  }));
}

const axis = ({ title = "", ...rest } = {}) => ({
  title: { text: plain(title), standoff: 8 },
  gridcolor: "#e9eef0", linecolor: FAINT, zeroline: false, automargin: true, fixedrange: true, ...rest,
});

export async function draw(element, traces, { x, y, ...layout }) {
  const Plotly = await plotly();
  await Plotly.react(element, traces, {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#3c4b54" },
    colorway: SERIES,
    margin: { l: 10, r: 14, t: 10, b: 10 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    dragmode: false,
    xaxis: axis(x),
    yaxis: axis(y),
    ...layout,
  }, { displayModeBar: false, responsive: true });
}

export const line = (name, x, y, more = {}) => ({ name: plain(name), x, y, mode: "lines", ...more });

export const figure = (caption, about, content) =>
  h("figure", h("figcaption", h("h3", caption), about && quiet(about)), content);

export function chart(caption, about, traces, layout) {
  const element = h("div.chart", { role: "img", ariaLabel: caption });
  // It must be in the page to know its size.
  new ResizeObserver((_, observer) => {
    observer.disconnect();
    draw(element, traces, layout).catch(showFailure);
  }).observe(element);
  return figure(caption, about, element);
}
