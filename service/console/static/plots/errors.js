// A regression's errors on its training rows.

import { awaited } from "../widgets/actions.js";
import { card, hint } from "../widgets/parts.js";
import { guide, label, plot } from "./plot.js";
import { whyNoRows } from "./sample.js";

const extent = (values) => [Math.min(...values), Math.max(...values)];

export const dots = (x, y, colour, hovertemplate) => ({
  x,
  y,
  mode: "markers",
  marker: { color: colour, size: x.length > 500 ? 4 : 6, opacity: x.length > 500 ? 0.35 : 0.55 },
  hovertemplate: `${hovertemplate}<extra></extra>`,
});

export function errorCards(version, sample, signal) {
  const x = { title: label(`Predicted ${version.target}`) };

  const againstActual = ({ predicted, actual }, colours) => {
    const ends = extent([...predicted, ...actual]);
    const points = dots(predicted, actual, colours.series[0], "Predicted %{x:,.6~r}<br>Actual %{y:,.6~r}");
    return { traces: [guide(ends, ends, colours), points], x, y: { title: label(`Actual ${version.target}`) } };
  };

  const residuals = ({ predicted, actual }, colours) => {
    const errors = actual.map((value, index) => value - predicted[index]);
    const points = dots(predicted, errors, colours.series[0], "Predicted %{x:,.6~r}<br>Residual %{y:,.4~r}");
    return { traces: [guide(extent(predicted), [0, 0], colours), points], x, y: { title: "Actual − predicted" } };
  };

  return [["Predicted against actual", againstActual], ["Residuals", residuals]].map(([title, describe]) => {
    const draw = (rows) => [plot(title, (colours) => describe(rows, colours), signal).element, hint(rows.caption)];
    return card(title, awaited(sample.then(draw), whyNoRows));
  });
}
