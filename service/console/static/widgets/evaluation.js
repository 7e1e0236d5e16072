// Judging a version, and perhaps a second, on the rows of one new file.

import { fill, h } from "../core/dom.js";
import { count, number, percent, plain, titled } from "../core/format.js";
import { metricsIn } from "../core/metrics.js";
import { isAdmin } from "../core/role.js";
import { action, outlet } from "./actions.js";
import { intervalAndThreshold } from "./answer-options.js";
import { metricsSideBySide } from "./comparison.js";
import { field, textInput } from "./fields.js";
import { warningList } from "./messages.js";
import { standsFor } from "./option-names.js";
import { card, disclosure, hint, row } from "./parts.js";
import { numberColumn, table, textColumn } from "./table.js";
import { chooseFirst, tableUpload } from "./upload.js";

const DRIFT_COLUMNS = [
  textColumn("Feature", (own) => own.feature),
  numberColumn("Stability index", (own) => own.psi, (psi) => number(psi, 2)),
  numberColumn("Missing", (own) => own.missing_rate, percent),
  numberColumn("Missing in training", (own) => own.training_missing_rate, percent),
  numberColumn("New levels", (own) => own.unseen_rate, percent),
];

export const driftTable = (version, drift) =>
  disclosure(
    `Drift from the training rows of version ${version}`,
    hint("A stability index above 0.25 is a large shift."),
    table("Drift", DRIFT_COLUMNS, drift, { pageSize: 10, textOf: (own) => own.feature }),
  );

export function verdict({ version, against }, source = "this file") {
  const { difference, lower, upper, loss, rows } = against;
  // On rows of training, the other version's lead may be overfitting too.
  const winner = against.better ? version : rows && lower > 0 ? against.version : null;
  return h(
    "div",
    { class: winner ? "message good" : "message" },
    h("strong", {}, winner ? `Version ${winner} is better on ${source}` : `${titled(source)} doesn’t tell them apart`),
    h(
      "p",
      {},
      `On ${rows ? count(rows, "unseen row") : "rows that were all in training"}, the mean ${loss.replace("_", " ")} of version ${version} minus that of version ${against.version} is ${number(difference)}`,
      lower === null ? "." : `, with 95% bounds of ${number(lower)} to ${number(upper)}.`,
    ),
  );
}

function segmentsTable({ by, segments, interval, version, against }) {
  const nameOf = ({ value }) => (value === null ? "(missing)" : plain(value));
  const columns = [
    textColumn(by, nameOf),
    numberColumn("Rows", (own) => own.rows),
    ...metricsIn(...segments.map((own) => own.metrics)).map(({ key, name }) => numberColumn(name, (own) => own.metrics?.[key])),
    interval && numberColumn("Coverage", (own) => own.interval?.coverage, percent),
    interval && numberColumn("Mean width", (own) => own.interval?.mean_width),
  ];
  const shown = (label, rows, own) => [h("h3", { class: "part" }, label), table(label, own.filter(Boolean), rows, { textOf: nameOf })];
  const rivals = segments.map((own) => ({ ...own, metrics: own.against }));
  return [
    shown(`Version ${version} by ${by}`, segments, columns),
    against && shown(`Version ${against.version} by ${by}`, rivals, interval ? columns.slice(0, -2) : columns),
  ];
}

/** One reply of `evaluate`. Without a second version, its metrics stand beside those of `validation`. */
export function evaluationResult(result, validation) {
  const { version, metrics, against, interval } = result;
  const sides = against ? [result, against].map((own) => [`Version ${own.version}`, own.metrics]) : [["This file", metrics], ["Validation", validation]];
  const drift = driftTable(version, result.drift);
  drift.open = !metrics;
  return [
    warningList(result.warnings),
    against && verdict(result),
    result.threshold != null && hint(`At a threshold of ${number(result.threshold)}.`),
    metrics ? metricsSideBySide("Metrics on the file", sides, Boolean(against)) : h("p", {}, "No row has the target, so only drift was measured."),
    interval && h("p", {}, `The ${percent(interval.level)} intervals held ${percent(interval.coverage)} of the values, with a mean width of ${number(interval.mean_width)}.`),
    result.segments && segmentsTable(result),
    drift,
  ];
}

/** Options: `second`, a version to compare with, and `onKept`, which is called after each evaluation. */
export function evaluationCard(version, signal, { second, onKept } = {}) {
  if (!isAdmin()) return null;
  const output = outlet();
  const upload = tableUpload({ onChoose: () => fill(output) });
  const by = textInput("", { suggestions: version.features.filter((own) => own.levels).map((own) => own.name) });
  const shared = intervalAndThreshold(version);

  async function evaluate() {
    if (!upload.file) return chooseFirst();
    const query = { version: version.version, against: second?.version, by: by.value, ...shared.read() };
    const result = await upload.send(`models/${version.model}/evaluate`, query, signal);
    onKept?.();
    return evaluationResult(result, version.metrics.validation);
  }

  const about = second
    ? "The fairest test: a file with the target, which neither version was trained on."
    : "A file with the target gives metrics and drift, and one without it gives drift alone.";
  const options = h("div", { class: "fields" }, standsFor("by", field("Segment by", by, "Any column of up to 100 values.")), shared.fields);
  return card(
    second ? "On the same new rows" : "Evaluate on a file",
    hint(`${about} The result is kept with version ${version.version}, and the file is not.`),
    h("form", { class: "stack", onsubmit: action(output, evaluate) }, upload.element, options, row(h("button", { class: "primary" }, second ? "Evaluate both" : "Evaluate")), output),
  );
}
