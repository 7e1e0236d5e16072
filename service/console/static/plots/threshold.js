// ROC, and precision and recall, with a slider for the threshold.

import { fill, h } from "../core/dom.js";
import { draftOf, keepThreshold } from "../core/draft.js";
import { number, percent } from "../core/format.js";
import { hasLabels, judgedRows, versionLink } from "../core/versions.js";
import { field } from "../widgets/fields.js";
import { card, facts, hint, link } from "../widgets/parts.js";
import { SHARE_AXIS, guide, plot } from "./plot.js";

/** The version's own threshold as a point. Any point with false positives gives the ratio of the classes. */
function ownPoint({ curve, precision, recall }, threshold) {
  const wrongPerPositive = (point) => (point.recall * (1 - point.precision)) / point.precision;
  const known = curve.find((point) => point.precision > 0 && point.false_positive_rate > 0);
  const point = { threshold, precision, recall, isOwn: true, false_positive_rate: null };
  if (known && precision > 0) {
    point.false_positive_rate = (wrongPerPositive(point) * known.false_positive_rate) / wrongPerPositive(known);
  }
  return point;
}

const f1 = ({ precision, recall }) => (2 * precision * recall) / (precision + recall || 1);

/** `metrics` are of one class or label, called `subject`. */
export function thresholdCard(version, metrics, threshold, subject, signal) {
  // The slider stops only where the server measured, so that no figure is interpolated.
  const points = [...metrics.curve.filter((point) => point.threshold !== threshold), ownPoint(metrics, threshold)];
  points.sort((a, b) => a.threshold - b.threshold);
  const slider = h("input", { type: "range", min: 0, max: points.length - 1, step: 1, oninput: move });
  const kept = points.findIndex((point) => String(point.threshold) === draftOf(version).query.threshold);
  slider.value = kept < 0 ? points.findIndex((point) => point.isOwn) : kept;
  const readout = h("div", { class: "readout" });
  const current = () => points[slider.value];
  const line = (x, y, own) => ({ x: metrics.curve.map((point) => point[x]), y: metrics.curve.map((point) => point[y]), mode: "lines", line: { width: 2.5 }, hoverinfo: "x+y", ...own });

  const roc = (colours) => {
    const curve = line("false_positive_rate", "recall", { line: { width: 2.5, color: colours.series[0] } });
    const marker = { size: 11, color: colours.text, line: { color: colours.surface, width: 2 } };
    return {
      traces: [
        guide([0, 1], [0, 1], colours),
        { ...curve, x: [...curve.x, 0], y: [...curve.y, 0], name: `ROC, with an area of ${number(metrics.roc_auc, 3)}` },
        { x: [current().false_positive_rate], y: [current().recall], mode: "markers", marker, hoverinfo: "skip", showlegend: false },
      ],
      x: { title: "False positive rate", ...SHARE_AXIS },
      y: { title: "Recall", ...SHARE_AXIS },
      legend: true,
    };
  };
  const tradeOff = (colours) => ({
    traces: [
      line("threshold", "precision", { name: "Precision" }),
      line("threshold", "recall", { name: "Recall" }),
      guide([current().threshold, current().threshold], [0, 1], colours),
    ],
    x: { title: "Threshold", ...SHARE_AXIS },
    y: { title: "Share", ...SHARE_AXIS },
    legend: true,
  });
  const plots = [plot("ROC curve", roc, signal), plot("Precision and recall by threshold", tradeOff, signal)];

  function describe() {
    const point = current();
    const precision = point.recall || point.false_positive_rate ? percent(point.precision) : "–";
    const pairs = [
      [point.isOwn ? "Own threshold" : "Threshold", number(point.threshold)],
      ["Precision", precision],
      ["Recall", percent(point.recall)],
      ["F1", number(f1(point), 3)],
      ["False positive rate", percent(point.false_positive_rate)],
    ];
    fill(readout, facts(pairs));
    slider.ariaValueText = pairs.map((pair) => pair.join(" ")).join(", ");
  }

  function move() {
    keepThreshold(version, current().isOwn ? "" : String(current().threshold));
    describe();
    for (const own of plots) own.redraw();
  }

  describe();
  const element = card(
    "ROC, precision and recall",
    hint(
      `For ${subject}, on ${judgedRows(version)}. The slider changes nothing in the model. It sets the threshold of the `,
      link(`${versionLink(version.model, version.version)}/predict`, "prediction form"),
      hasLabels(version) ? ", where one threshold serves every label." : ".",
    ),
    h("div", { class: "slider" }, field("Threshold", slider), readout),
    h("div", { class: "columns" }, plots.map((own) => own.element)),
  );
  element.classList.add("full");
  return element;
}
