// A version's metrics, beside those of its training rows and of a constant guess.

import { h } from "../core/dom.js";
import { count, number, percent, quoted } from "../core/format.js";
import { metricsIn } from "../core/metrics.js";
import { hasPositive, judged, judgedRows, offsetsOf } from "../core/versions.js";
import { card, hint } from "./parts.js";
import { numberColumn, table, textColumn } from "./table.js";

function tile(name, value, meaning, ...notes) {
  return h("div", { class: "tile" }, h("dt", { title: meaning }, name), h("dd", { class: "figure" }, value), notes.map((note) => note && h("dd", { class: "hint" }, note)));
}

function scope(version) {
  const { validation, train } = version.metrics;
  const { positive, threshold } = version.options;
  return [
    validation
      ? `On ${count(validation.rows, "row")}, each predicted by a fit that had not seen it.`
      : `There was no validation. These are of the ${count(train.rows, "training row")}, and flatter the model.`,
    validation?.tuned && " These rows also chose a setting, so the figures are a little hopeful.",
    hasPositive(version) && ` A row is called ${quoted(positive)} above a probability of ${number(threshold)}.`,
    "per_class" in train && " Precision, recall, F1 and AUC are means over the classes.",
    ` The baseline predicts the same ${offsetsOf(version).length ? "rate " : ""}for every row.`,
  ];
}

export function metricsCard(version) {
  const { validation, train, baseline } = version.metrics;
  const own = judged(version);
  const tiles = metricsIn(own).map(({ key, name, better, meaning }) =>
    tile(
      name,
      number(own[key]),
      `${meaning}; ${better} is better.`,
      validation && `Training ${number(train[key], 3)}`,
      `Baseline ${number(baseline[key], 3)}`,
    ),
  );
  const { coverage } = own;
  return card(
    validation ? "Held-out metrics" : "Training metrics",
    hint(scope(version)),
    h(
      "dl",
      { class: "tiles" },
      tiles,
      coverage && tile("Interval coverage", percent(coverage.overall), null, `Rows within their ${number(coverage.level * 100)}% prediction interval`),
    ),
  );
}

export function perQuantileCard(version) {
  const { per_quantile: each } = judged(version);
  if (!each) return null;
  const columns = [
    textColumn("Quantile", ([level]) => level),
    numberColumn("Coverage", ([, own]) => own.coverage, percent),
    numberColumn("Pinball loss", ([, own]) => own.pinball_loss),
  ];
  const note = hint(`On ${judgedRows(version)}. Coverage is the share of values at or below a quantile, and should be near its level.`);
  return card("By quantile", note, table("By quantile", columns, Object.entries(each), { pageSize: 10, textOf: ([level]) => level }));
}

export function perClassCard(version) {
  const { per_class: classes, per_label: labels } = judged(version);
  if (!classes && !labels) return null;
  const rows = Object.entries(classes ?? labels);
  const title = classes ? "By class" : "By label";
  const columns = [
    textColumn(classes ? "Class" : "Label", ([name]) => name),
    numberColumn("Support", ([, own]) => own.support),
    ...metricsIn(rows[0][1]).map(({ key, name }) => numberColumn(name, ([, own]) => own[key], (value) => number(value, 3))),
  ];
  return card(title, hint(`On ${judgedRows(version)}.`), table(title, columns, rows, { pageSize: 10, textOf: ([name]) => name }));
}

export function periodsCard({ periods, options }) {
  if (!periods) return null;
  const shown = metricsIn(periods[0].metrics);
  const columns = [
    textColumn("From", (own) => String(own.start)),
    textColumn("To", (own) => String(own.end)),
    numberColumn("Rows", (own) => own.rows),
    numberColumn("Trained on", (own) => own.training_rows),
    ...shown.map(({ key, name }) => numberColumn(name, (own) => own.metrics[key], (value) => number(value, 3))),
    numberColumn(`Baseline ${shown[0].name}`, (own) => own.baseline[shown[0].key], (value) => number(value, 3)),
  ];
  return card("By period", hint(`Each period of ${quoted(options.time)}, predicted by a fit on the rows before it.`), table("By period", columns, periods));
}
