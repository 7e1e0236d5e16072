// The plots that suit a version.

import { fill, h } from "../core/dom.js";
import { quoted } from "../core/format.js";
import { hasLabels, hasPositive, isRegression, judged, judgedRows } from "../core/versions.js";
import { field, select } from "../widgets/fields.js";
import { hint } from "../widgets/parts.js";
import { calibrationCard } from "./calibration.js";
import { confusionCard } from "./confusion.js";
import { curveCard } from "./curve.js";
import { decilesCard } from "./deciles.js";
import { errorCards } from "./errors.js";
import { lossCard, searchCard } from "./fitting.js";
import { pathCard } from "./path.js";
import { trainingSample } from "./sample.js";
import { thresholdCard } from "./threshold.js";

function oneClassCards(version, metrics, threshold, subject, signal) {
  return [
    metrics.curve && thresholdCard(version, metrics, threshold, subject, signal),
    calibrationCard(metrics.calibration, subject, judgedRows(version), signal),
  ];
}

function labelCards(version, signal) {
  const labels = Object.entries(judged(version).per_label);
  const { threshold } = version.options;
  const place = h("div", { class: "contents" });
  let shown = new AbortController();
  signal.addEventListener("abort", () => shown.abort());

  function draw() {
    shown.abort();
    shown = new AbortController();
    const [name, metrics] = labels[choice.selectedIndex];
    const own = typeof threshold === "number" ? threshold : threshold[name];
    fill(place, oneClassCards(version, metrics, own, quoted(name), shown.signal));
  }

  const choice = select(labels.map(([name]) => name), null, { onchange: draw });
  draw();
  const noCurves = !labels[0][1].curve && hint("A version with this many labels keeps no ROC or threshold curves.");
  return [h("div", { class: "full row inline" }, field("Label to plot", choice), noCurves), place];
}

function classCards(version, signal) {
  if (hasLabels(version)) return labelCards(version, signal);
  const { positive, threshold } = version.options;
  const subject = hasPositive(version) ? quoted(positive) : "each row’s likeliest class";
  return [oneClassCards(version, judged(version), threshold, subject, signal), confusionCard(version)];
}

export function plotCards(version, signal) {
  const sample = isRegression(version) ? trainingSample(version, signal) : null;
  return h(
    "div",
    { class: "plots" },
    sample ? errorCards(version, sample, signal) : classCards(version, signal),
    decilesCard(version, signal),
    curveCard(version, sample, signal),
    searchCard(version, signal),
    pathCard(version, signal),
    lossCard(version, signal),
  );
}
