// The prediction along one feature, with the others held still.

import { fill, h } from "../core/dom.js";
import { count, number, plain, shorten } from "../core/format.js";
import { entryFor, hasPositive, isRegression, offsetsOf, predict, predictWithBounds } from "../core/versions.js";
import { awaited } from "../widgets/actions.js";
import { field, select } from "../widgets/fields.js";
import { card, hint } from "../widgets/parts.js";
import { dots } from "./errors.js";
import { SHARE_AXIS, label, plot } from "./plot.js";

const STEPS = 80;
const MOST_LINES = 8;
const MOST_NAMED = 4;
const DAY_MS = 86_400_000;

function gridOf({ type, min, max }) {
  const values = Array.from({ length: STEPS + 1 }, (_, step) => min * (1 - step / STEPS) + max * (step / STEPS));
  return type === "date" ? values.map((days) => new Date(days * DAY_MS).toISOString().slice(0, 19)) : values;
}

function quantileTraces(grid, predictions, colours) {
  const levels = Object.keys(predictions[0].quantiles).sort((a, b) => a - b);
  return levels.map((level, index) => ({
    x: grid,
    y: predictions.map(({ quantiles }) => quantiles[level]),
    mode: "lines",
    name: `Quantile ${level}`,
    line: { color: colours.series[index % colours.series.length], width: 2 },
    hoverinfo: "x+y+name",
  }));
}

function valueTraces(grid, predictions, points, colours) {
  const along = (key) => ({ x: grid, y: predictions.map((own) => own[key]), mode: "lines" });
  const edge = { line: { width: 0 }, hoverinfo: "skip" };
  const band = [
    { ...along("lower"), ...edge, showlegend: false },
    { ...along("upper"), ...edge, fill: "tonexty", fillcolor: colours.band, name: "95% prediction interval" },
  ];
  const fit = { ...along("value"), name: "Fit", line: { color: colours.series[0], width: 2.5 }, hoverinfo: "x+y" };
  return [
    ...(predictions[0].lower == null ? [] : band),
    ...(points ? [{ ...dots(...points, colours.muted, "%{x}, %{y}"), name: "Rows" }] : []),
    ...(predictions[0].quantiles ? quantileTraces(grid, predictions, colours) : [fit]),
  ];
}

/** Each class's probabilities along the grid; the likeliest if there are many. */
function probabilityLines(version, predictions) {
  const classes = hasPositive(version) ? [version.options.positive] : version.classes;
  const lines = classes.map((own) => ({ name: plain(own), y: predictions.map(({ probabilities }) => entryFor(probabilities, own)) }));
  if (lines.length > MOST_LINES) lines.sort((a, b) => Math.max(...b.y) - Math.max(...a.y));
  return lines.slice(0, MOST_LINES);
}

function heldText(version, feature) {
  const others = version.features.filter((own) => own !== feature);
  if (!others.length) return "";
  const example = version.example.rows[0];
  const spell = ({ name, type }) => (type === "number" ? number(example[name]) : shorten(plain(example[name]), 80));
  const named = others.slice(0, MOST_NAMED).map((own) => `${shorten(own.name, 120)} = ${spell(own)}`);
  const more = others.length > MOST_NAMED ? `, and ${count(others.length - MOST_NAMED, "other")} at typical values` : "";
  return `With ${named.join(", ")}${more}. `;
}

/** The actual values, scaled to the exposure and the offset at which the curve is drawn. */
function atExample({ options: { exposure, offset }, example }, { rows, actual }) {
  const size = (row) => (exposure == null ? 1 : row[exposure]) * (offset == null ? 1 : Math.exp(row[offset]));
  return actual.map((value, index) => (value * size(example.rows[0])) / size(rows[index]));
}

async function curve(version, feature, sample, signal) {
  const grid = gridOf(feature);
  const json = { rows: grid.map((value) => ({ ...version.example.rows[0], [feature.name]: value })) };
  const x = { title: label(feature.name) };
  const held = heldText(version, feature);
  const summary = `Fitted curve along ${feature.name}`;
  if (!isRegression(version)) {
    const lines = probabilityLines(version, (await predict(version, json, {}, signal)).predictions);
    const traces = lines.map(({ name, y }) => ({ x: grid, y, name: label(name, 20), mode: "lines", line: { width: 2.5 } }));
    const chart = { traces, x, y: { title: "Probability", ...SHARE_AXIS }, legend: true };
    const some = version.classes.length > MOST_LINES && `The ${MOST_LINES} likeliest of ${version.classes.length}.`;
    return [plot(summary, () => structuredClone(chart), signal).element, hint(held, some)];
  }
  // The cards beside this one say why, if the rows can't be had.
  const [{ predictions }, seen] = await Promise.all([predictWithBounds(version, json, signal), sample.catch(() => null)]);
  const points = seen && [seen.rows.map((row) => row[feature.name]), atExample(version, seen)];
  const y = { title: label(version.target) };
  const describe = (colours) => ({ traces: valueTraces(grid, predictions, points, colours), x, y, legend: true });
  const scaled = offsetsOf(version).length > 0 && "They are scaled to the curve’s exposure. ";
  return [
    plot(summary, describe, signal).element,
    hint(held, seen && [held && "The dots vary in the other features too. ", scaled, seen.caption]),
  ];
}

export function curveCard(version, sample, signal) {
  const features = version.features.filter(({ name, type, levels, min, max }) => type !== "vector" && !levels && min < max && !offsetsOf(version).includes(name));
  if (!features.length) return null;
  const place = h("div");
  const draw = () => fill(place, awaited(curve(version, features[choice.selectedIndex], sample, signal)));
  const choice = select(features.map(({ name }) => name), null, { onchange: draw });
  draw();
  return card("Fitted curve", features.length > 1 && h("div", { class: "corner" }, field("Feature", choice)), place);
}
