// How the fit was found: the search over alpha and degree, and the solver's loss.

import { count, number } from "../core/format.js";
import { card, hint } from "../widgets/parts.js";
import { plot } from "./plot.js";

function lossAxis(title, losses) {
  const [least, most] = losses.reduce(([low, high], loss) => [Math.min(low, loss), Math.max(high, loss)], [Infinity, -Infinity]);
  if (!(least > 0 && most / least > 30)) return { title };
  return { title, type: "log", dtick: most / least < 1000 ? "D2" : Math.ceil(Math.log10(most / least) / 6), minorloglabels: "complete" };
}

export function searchCard({ search }, signal) {
  if (!search || search.length < 2) return null;
  const distinct = (key) => [...new Set(search.map((point) => point[key]))].sort((a, b) => a - b);
  const [degrees, alphas] = [distinct("degree"), distinct("alpha")];
  const byAlpha = search.length > degrees.length;
  // A logarithmic axis has no place for 0, so then the alphas are spaced evenly.
  const evenly = byAlpha && alphas[0] === 0;
  const at = (point) => (evenly ? alphas.indexOf(point.alpha) : byAlpha ? point.alpha : point.degree);
  const ticks = [...alphas.keys()].filter((index) => index % Math.ceil(alphas.length / 8) === 0);
  const alphaAxis = evenly
    ? { tickvals: ticks, ticktext: ticks.map((index) => number(alphas[index])) }
    : { type: "log", exponentformat: "e", dtick: alphas.at(-1) / alphas[0] > 50 ? Math.ceil(Math.log10(alphas.at(-1) / alphas[0]) / 6) : undefined };
  const groups = byAlpha ? degrees.map((degree) => search.filter((point) => point.degree === degree)) : [search];
  const chosen = search.find((point) => point.chosen);

  const trace = (points) => ({
    x: points.map(at),
    y: points.map(({ loss }) => loss),
    text: points.map(({ degree, alpha, loss }) => `Degree ${degree}, alpha ${number(alpha)}<br>Loss ${number(loss)}`),
    hoverinfo: "text",
  });
  const describe = (colours) => ({
    traces: [
      ...groups.map((points) => ({
        ...trace(points.toSorted((a, b) => at(a) - at(b))),
        name: `Degree ${points[0].degree}`,
        mode: "lines+markers",
        marker: { size: 4 },
        showlegend: groups.length > 1,
      })),
      { ...trace([chosen]), name: "Chosen", mode: "markers", marker: { size: 14, symbol: "circle-open", color: colours.text, line: { width: 2 } } },
    ],
    x: byAlpha ? { title: "Alpha", ...alphaAxis } : { title: "Degree", dtick: 1 },
    y: lossAxis("Held-out loss", search.map(({ loss }) => loss)),
    legend: true,
  });
  const title = !byAlpha ? "Degree search" : degrees.length > 1 ? "Alpha and degree search" : "Alpha search";
  const summary = `Of ${count(search.length, "candidate")}, validation chose degree ${chosen.degree} and alpha ${number(chosen.alpha)}.`;
  return card(title, plot(title, describe, signal).element, hint(summary));
}

export function lossCard({ solver }, signal) {
  const losses = solver.loss_curve;
  if (losses.length < 2) return null;
  const isWhole = losses.length === solver.iterations + 1;
  const describe = () => ({
    traces: [{ y: losses, mode: losses.length > 60 ? "lines" : "lines+markers", hoverinfo: "x+y" }],
    x: { title: isWhole ? "Iteration" : "Recorded step", dtick: losses.length < 12 ? 1 : undefined },
    y: lossAxis("Training objective", losses),
  });
  const end = solver.converged ? "converged in" : "had not converged after";
  return card("Loss curve", plot("Loss curve", describe, signal).element, hint(`The solver ${solver.name} ${end} ${count(solver.iterations, "iteration")}.`));
}
