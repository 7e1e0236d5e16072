// The lasso's path: each coefficient as the penalty falls.

import { count, number, plain } from "../core/format.js";
import { card, hint } from "../widgets/parts.js";
import { guide, label, plot } from "./plot.js";

export function pathCard({ path, options }, signal) {
  if (!path?.terms.length) return null;
  const { alphas, nonzero, terms } = path;
  const nameOf = (own) => (own.class == null ? own.term : `${own.term}, ${plain(own.class)}`);
  const [low, high] = terms.flatMap((own) => own.estimates).reduce(([a, b], y) => [Math.min(a, y), Math.max(b, y)], [0, 0]);
  const span = alphas[0] / alphas.at(-1);

  const describe = (colours) => ({
    traces: [
      ...terms.map((own, index) => ({
        x: alphas,
        y: own.estimates,
        name: label(nameOf(own), 18),
        text: own.estimates.map((y, at) => `${label(nameOf(own))}: ${number(y)}<br>Alpha ${number(alphas[at])}, ${nonzero[at]} not zero`),
        hoverinfo: "text",
        mode: "lines",
        // A colour that came round again would name two terms.
        line: index < colours.series.length ? { width: 2 } : { width: 1, color: colours.muted },
        showlegend: index < colours.series.length,
        zorder: index < colours.series.length ? 1 : 0,
      })),
      options.alpha > 0 && guide([options.alpha, options.alpha], [low, high], colours),
    ].filter(Boolean),
    x: { title: "Alpha", type: "log", exponentformat: "e", dtick: span > 50 ? Math.ceil(Math.log10(span) / 6) : undefined },
    y: { title: options.standardize ? "Standardised coefficient" : "Coefficient" },
    legend: true,
  });
  const kept = nonzero[alphas.indexOf(options.alpha)];
  const chosen = kept != null && `The dashed line is the chosen alpha, which keeps ${count(kept, "coefficient")}. `;
  const shown = Math.max(...nonzero) > terms.length && `The first ${terms.length} to leave zero are shown.`;
  return card("Coefficient path", plot("Coefficient path", describe, signal).element, hint(chosen, shown));
}
