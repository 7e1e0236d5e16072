// Draws with Plotly, which is loaded when first needed.

import { Problem } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { shorten } from "../core/format.js";
import { problemBox } from "../widgets/messages.js";

const dark = matchMedia("(prefers-color-scheme: dark)");
const touch = matchMedia("(pointer: coarse)");

// Plotly's toolbar has a button that uploads the chart to its cloud.
const CONFIG = { displayModeBar: false, showSendToCloud: false, plotlyServerURL: "", typesetMath: false, showTips: false };

// Plotly adds its maps' styles inline, against the content policy, unless an element has this id. We draw no maps.
const MAP_STYLES = "17ae9e42e4fa3e7c06fe95ec91b1119e5a4c05dc79afabe050bbaba88da47580";

const MOST_LINES = 3;

/**
 * In lines of up to `width` letters, broken after a space or a mark where there is one.
 * Plotly reads tags, entities, `%{templates}` and `$formulas$` in any text, so a user's must pass through here.
 */
export function label(text, width = 28) {
  const line = new RegExp(`.{1,${width}}$|.{${width >> 1},${width - 1}}[ _.:-]|.{${width}}`, "gsu");
  const lines = shorten(text, MOST_LINES * width).match(line) ?? [];
  return lines.map((own) => own.replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`)).join("<br>");
}

let loading = null;

function loadPlotly() {
  return (loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Problem({ detail: "The charting library didn’t load. Check that the server is running, and reload." }));
    };
    if (!document.getElementById(MAP_STYLES)) document.head.append(h("template", { id: MAP_STYLES }));
    document.head.append(h("script", { src: "static/vendor/plotly.min.js", onload: () => resolve(window.Plotly), onerror }));
  }));
}

function palette() {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  const names = ["text", "muted", "line", "surface", "band"];
  const series = [1, 2, 3, 4, 5, 6, 7, 8].map((index) => read(`series-${index}`));
  return { ...Object.fromEntries(names.map((name) => [name, read(name)])), series, font: style.fontFamily };
}

function layoutOf({ x, y, behind, legend = false }, colours, element) {
  const axis = ({ title, ...own }) => ({
    title: { text: title, standoff: 10, font: { size: 12 } },
    gridcolor: colours.line,
    zeroline: false,
    automargin: true,
    ticklabelstandoff: 4,
    exponentformat: "B",
    minexponent: 4,
    ...own,
  });
  return {
    xaxis: axis(x),
    yaxis: axis(behind ? { ...y, overlaying: "y2", tickmode: "auto" } : y),
    ...(behind && { yaxis2: { range: behind.range, visible: false, fixedrange: true } }),
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { l: 10, r: 12, t: 10, b: 10 },
    font: { family: colours.font, size: 12, color: colours.muted },
    colorway: colours.series,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: legend,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
    hovermode: "closest",
    hoverlabel: { bgcolor: colours.surface, bordercolor: colours.muted, font: { color: colours.text } },
    dragmode: touch.matches ? false : "zoom", // A finger must be able to scroll past a plot.
  };
}

/**
 * `describe(colours)` gives {traces, x, y, legend, behind}, where `behind` is a {trace, range} on a hidden scale of its own.
 * It is called again by `redraw`, and when the theme or width changes.
 */
export function plot(summary, describe, signal) {
  const element = h("div", { class: "plot", role: "img", "aria-label": summary });
  const frame = h("div", {}, element);

  async function redraw() {
    try {
      const Plotly = await loadPlotly();
      if (signal.aborted || !element.clientWidth) return;
      const colours = palette();
      const chart = describe(colours);
      const backdrop = chart.behind ? [{ ...chart.behind.trace, yaxis: "y2", hoverinfo: "skip" }] : [];
      await Plotly.react(element, [...chart.traces, ...backdrop], layoutOf(chart, colours, element), CONFIG);
    } catch (error) {
      fill(frame, problemBox(error));
    }
  }

  function release() {
    observer.disconnect();
    dark.removeEventListener("change", redraw);
    window.Plotly?.purge(element);
  }

  const observer = new ResizeObserver(() => requestAnimationFrame(redraw));
  observer.observe(element);
  dark.addEventListener("change", redraw);
  signal.addEventListener("abort", release);
  return { element: frame, redraw };
}

export const guide = (x, y, colours) => ({
  x,
  y,
  mode: "lines",
  line: { color: colours.muted, width: 1, dash: "dash" },
  hoverinfo: "skip",
  showlegend: false,
});

export const SHARE_AXIS = { range: [-0.03, 1.03], dtick: 0.2 };
