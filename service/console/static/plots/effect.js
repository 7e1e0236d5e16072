// One effect of a smooth model as a chart: a curve, steps or levels over the rows' density, or a surface.

import { number, percent } from "../core/format.js";
import { label } from "./plot.js";

export const MOST_LEVELS = 24;
const MOST_TICKS = 7;
const CELLS_A_KNOT = 8;
/** The rows take the bottom fifth of a plot. */
const ROWS_HEADROOM = 5;
const MONTHS = { tickvals: [0, 59, 120, 181, 243, 304], ticktext: ["Jan", "Mar", "May", "Jul", "Sep", "Nov"] };
const CYCLES = { hour: { end: 24, ticks: { dtick: 6 } }, "day of year": { end: 365.2425, ticks: MONTHS } };

export const axisName = ({ feature, cycle }) => (cycle ? `${feature}: ${cycle}` : feature);
const placeText = (place, most) => label(typeof place === "number" ? number(place) : place, most);

const BIN = /^[[(](.+), .+\)$/;

/** Ticks by position. Bins are marked at the edges between them, and dates by their months if they span years. */
function ticksOf({ kind, cycle }, places, most) {
  const shownAs = (text) => (Number.isFinite(Number(text)) ? number(Number(text)) : label(text, 14));
  const inYears = kind === "curve" && typeof places[0] === "string" && parseInt(places.at(-1)) - parseInt(places[0]) > 1;
  const ticks =
    kind === "steps" && !cycle
      ? places.slice(1).map((place, k) => [k + 0.5, shownAs(place.match(BIN)[1])])
      : places.map((place, k) => [k, inYears ? place.slice(0, 7) : placeText(place, 14)]);
  const kept = ticks.filter((_, k) => k % Math.ceil(ticks.length / most) === 0);
  return { tickvals: kept.map(([at]) => at), ticktext: kept.map(([, text]) => text), showgrid: false };
}

/** Each place with the index of its value. A cycle's curve ends where it began. */
function pointsOf({ kind, cycle, places }) {
  const points = places.map((place, index) => ({ place, index }));
  return kind === "curve" && cycle ? [...points, { place: CYCLES[cycle].end, index: 0 }] : points;
}

function hoverText({ values, lower, upper }, index, where, { ratio }) {
  const bounds = `${number(values[index], 3)} (${number(lower[index], 3)} to ${number(upper[index], 3)})`;
  return [where, bounds, ratio && `${ratio} × ${number(Math.exp(values[index]), 3)}`].filter(Boolean).join("<br>");
}

/** Knots crowd where the rows do, so a share says little until it is spread over the stretch that is nearest its knot. */
function densityOf({ cycle, shares }, points) {
  const isDate = typeof points[0].place === "string";
  const at = points.map(({ place }) => (isDate ? Date.parse(place.includes("T") ? `${place}Z` : place) : place));
  const edges = [at[0], ...at.slice(1).map((own, k) => (own + at[k]) / 2), at.at(-1)];
  const heights = points.map(({ index }, k) => shares[index] / (cycle && index === 0 ? 2 : 1) / (edges[k + 1] - edges[k]));
  // One value that fills many rows would flatten all the others.
  const most = Math.min(Math.max(...heights), 3 * heights.toSorted((a, b) => a - b)[Math.floor(0.75 * (heights.length - 1))]);
  return { x: isDate ? edges.map((own) => new Date(own).toISOString()) : edges, y: [...heights, heights.at(-1)].map((own) => Math.min(own / most, 1)) };
}

function curveChart(effect, scale, colours) {
  const [axis] = effect.axes;
  const points = pointsOf(axis);
  const along = (key) => ({ x: points.map(({ place }) => place), y: points.map(({ index }) => effect[key][index]), mode: "lines" });
  const edge = { line: { width: 0 }, hoverinfo: "skip" };
  const text = points.map(({ place, index }) => hoverText(effect, index, placeText(place), scale));
  return {
    rows: axis.shares.length > 0 && { ...densityOf(axis, points), mode: "lines", line: { width: 0, shape: "hv" }, fill: "tozeroy", fillcolor: colours.line },
    traces: [
      { ...along("lower"), ...edge },
      { ...along("upper"), ...edge, fill: "tonexty", fillcolor: colours.band },
      { ...along("values"), line: { color: colours.series[0], width: 2.5 }, text, hoverinfo: "text" },
    ],
    x: axis.cycle ? CYCLES[axis.cycle].ticks : scale.logged.includes(axis.feature) ? { type: "log", dtick: points.at(-1).place / points[0].place > 300 ? 1 : "D2", minorloglabels: "complete" } : {},
  };
}

/** By position, since two long names may shorten to one. */
function placesChart(effect, scale, colours) {
  const [{ feature, kind, places, shares }] = effect.axes;
  const { values, lower, upper } = effect;
  let shown = [...places.keys()];
  const claim = (index) => (scale.worded.includes(feature) ? Math.abs(values[index]) : shares[index]);
  if (kind === "levels") shown = shown.sort((a, b) => claim(b) - claim(a)).slice(0, MOST_LEVELS).sort((a, b) => values[a] - values[b]);
  const [x, read] = [[...shown.keys()], (all) => shown.map((index) => all[index])];
  const text = shown.map((index) => hoverText(effect, index, `${placeText(places[index])}, ${percent(shares[index])} of rows`, scale));
  const ink = colours.series[0];
  const dots = { x, y: read(values), text, hoverinfo: "text", mode: "markers", marker: { color: ink, size: kind === "levels" ? 9 : 5 } };
  const stairs = (all) => ({ x: x.flatMap((k) => [k - 0.5, k + 0.5]), y: read(all).flatMap((y) => [y, y]), mode: "lines", line: { width: 0 }, hoverinfo: "skip" });
  const margins = { array: shown.map((index) => upper[index] - values[index]), arrayminus: shown.map((index) => values[index] - lower[index]) };
  return {
    rows: { type: "bar", x, y: read(shares).map((own) => own / Math.max(...shares)), marker: { color: colours.line } },
    traces:
      kind === "levels"
        ? [{ ...dots, error_y: { ...margins, color: ink, width: 0 } }]
        : [stairs(lower), { ...stairs(upper), fill: "tonexty", fillcolor: colours.band }, { ...stairs(values), line: { color: ink, width: 2.5 } }, dots],
    x: { ...ticksOf(effect.axes[0], read(places), kind === "levels" ? MOST_LEVELS : MOST_TICKS), range: [-0.5, x.length - 0.5] },
  };
}

/** Knots are spaced evenly, so the area goes to where the rows are. A curve's cell mixes the knots on either side of it. */
function gridOf(axis) {
  const points = pointsOf(axis);
  const isCurve = axis.kind === "curve";
  const cells = Array.from({ length: isCurve ? (points.length - 1) * CELLS_A_KNOT : points.length }, (_, k) => {
    const at = isCurve ? (k + 0.5) / CELLS_A_KNOT : k;
    const [left, right, nearest] = [Math.floor, Math.ceil, Math.round].map((round) => points[round(at)]);
    return { at, nearest, mix: isCurve ? [[left.index, 1 - (at % 1)], [right.index, at % 1]] : [[nearest.index, 1]] };
  });
  const places = points.map(({ place }) => (axis.cycle && isCurve ? Math.round(place) : place));
  const ticks = ticksOf(axis, places, axis.kind === "levels" ? MOST_LEVELS : MOST_TICKS);
  return { cells, gap: isCurve ? 0 : 1, axis: { title: label(axisName(axis), 30), ...ticks } };
}

function surfaceChart(effect, scale, colours) {
  const [across, up] = effect.axes.map(gridOf);
  const indexOf = (i, j) => i * effect.axes[1].places.length + j;
  const overCells = (read) => up.cells.map((y) => across.cells.map((x) => read(x, y)));
  const height = (x, y) => x.mix.flatMap(([i, a]) => y.mix.map(([j, b]) => a * b * effect.values[indexOf(i, j)])).reduce((a, b) => a + b);
  const describe = ({ nearest: x }, { nearest: y }) => hoverText(effect, indexOf(x.index, y.index), `At ${placeText(x.place)} and ${placeText(y.place)}`, scale);
  const map = {
    type: "heatmap",
    x: across.cells.map(({ at }) => at),
    y: up.cells.map(({ at }) => at),
    z: overCells(height),
    text: overCells(describe),
    hoverinfo: "text",
    // With neither gaps nor smoothing, Plotly sharpens the cells by a style that the content policy forbids.
    xgap: across.gap,
    ygap: up.gap,
    zsmooth: across.gap || up.gap ? false : "fast",
    zmid: 0,
    colorscale: [[0, colours.series[1]], [0.5, colours.surface], [1, colours.series[0]]],
    colorbar: { thickness: 8, outlinewidth: 0, xpad: 4, exponentformat: "B" },
  };
  return { traces: [map], x: across.axis, y: up.axis };
}

/** `scale` is {title, ratio, logged, worded}: the score's name, what its exponential multiplies, and the columns in `log` and `text`. */
export function effectChart(effect, scale, colours) {
  if (effect.axes.length > 1) return surfaceChart(effect, scale, colours);
  const { rows, traces, x } = (effect.axes[0].kind === "curve" ? curveChart : placesChart)(effect, scale, colours);
  return {
    traces,
    behind: rows && { trace: rows, range: [0, ROWS_HEADROOM] },
    x,
    y: { title: label(scale.title, 26), zeroline: true, zerolinecolor: colours.muted },
  };
}
