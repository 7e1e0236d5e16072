// Whether the probabilities come true as often as they say.

import { count, percent } from "../core/format.js";
import { card, hint } from "../widgets/parts.js";
import { SHARE_AXIS, guide, plot } from "./plot.js";

export function calibrationCard(bins, subject, rows, signal) {
  if (!bins?.length) return null;
  const most = Math.max(...bins.map((bin) => bin.rows));
  const describe = (colours) => ({
    traces: [
      guide([0, 1], [0, 1], colours),
      {
        x: bins.map((bin) => bin.predicted),
        y: bins.map((bin) => bin.observed),
        text: bins.map((bin) => `${count(bin.rows, "row")}<br>Predicted ${percent(bin.predicted)}<br>Observed ${percent(bin.observed)}`),
        hoverinfo: "text",
        mode: "lines+markers",
        line: { color: colours.series[0], width: 1.5 },
        marker: { size: bins.map((bin) => 5 + 13 * Math.sqrt(bin.rows / most)), opacity: 1, line: { color: colours.surface } },
      },
    ],
    x: { title: "Predicted probability", ...SHARE_AXIS },
    y: { title: "Share that came true", ...SHARE_AXIS },
  });
  const note = `For ${subject}, on ${rows}. Sound probabilities lie on the dashed line. A larger dot has more rows.`;
  return card("Calibration", plot("Calibration", describe, signal).element, hint(note));
}
