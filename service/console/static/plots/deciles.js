// Actual against expected, from the lowest tenth of the predictions to the highest.

import { number, quoted } from "../core/format.js";
import { hasPositive, judged, judgedRows, offsetsOf } from "../core/versions.js";
import { card, hint } from "../widgets/parts.js";
import { label, plot } from "./plot.js";

const TITLE = "Actual against expected";

function measureOf(version) {
  const { positive, exposure } = version.options;
  if (hasPositive(version)) return label(`Share of ${quoted(positive)}`);
  if (!offsetsOf(version).length) return label(`Mean ${version.target}`);
  return label(`${version.target} per ${exposure ?? "exp(offset)"}`);
}

export function decilesCard(version, signal) {
  const { deciles } = judged(version);
  if (!deciles) return null;
  const text = deciles.map(({ actual, expected, lift }) =>
    [`Actual ${number(actual)}`, `Expected ${number(expected)}`, lift != null && `Lift ${number(lift, 3)}`].filter(Boolean).join("<br>"),
  );
  const along = (key, name) => ({ x: deciles.map((_, index) => index + 1), y: deciles.map((own) => own[key]), name, text, hoverinfo: "text" });
  const describe = (colours) => ({
    traces: [
      { ...along("expected", "Expected"), mode: "lines", line: { color: colours.series[0], width: 2.5 } },
      { ...along("actual", "Actual"), mode: "markers", marker: { color: colours.series[1], size: 9 } },
    ],
    x: { title: "Decile of the prediction", dtick: 1 },
    y: { title: measureOf(version) },
    legend: true,
  });
  const tenth = offsetsOf(version).length ? "the exposure, ranked by the predicted rate" : "them";
  const note = `On ${judgedRows(version)}. Each dot is a tenth of ${tenth}. A sound model keeps the dots near the line, and a useful one makes the line steep.`;
  return card(TITLE, plot(TITLE, describe, signal).element, hint(note));
}
