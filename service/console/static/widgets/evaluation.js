// Judging two versions on the rows of one new file.

import { fill, h } from "../core/dom.js";
import { count, number, percent } from "../core/format.js";
import { action, outlet } from "./actions.js";
import { metricsSideBySide } from "./comparison.js";
import { warningList } from "./messages.js";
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

function verdict({ version, metrics, against }) {
  const { difference, lower, upper, loss } = against;
  const winner = against.better ? version : lower > 0 ? against.version : null;
  return h(
    "div",
    { class: winner ? "message good" : "message" },
    h("strong", {}, winner ? `Version ${winner} is better on this file` : "This file doesn’t tell them apart"),
    h(
      "p",
      {},
      `On ${count(metrics.rows, "row")}, the mean ${loss.replace("_", " ")} of version ${version} minus that of version ${against.version} is ${number(difference)}`,
      lower === null ? "." : `, with 95% bounds of ${number(lower)} to ${number(upper)}.`,
    ),
  );
}

export function evaluationCard(first, second, signal) {
  const output = outlet();
  const upload = tableUpload({ onChoose: () => fill(output) });

  async function evaluate() {
    if (!upload.file) return chooseFirst();
    const result = await upload.send(`models/${first.model}/evaluate`, { version: first.version, against: second.version }, signal);
    const sides = [result, result.against].map(({ version, metrics }) => [`Version ${version}`, metrics]);
    return [
      warningList(result.warnings),
      verdict(result),
      metricsSideBySide("Metrics on the file", sides, true),
      disclosure(
        `Drift from the training rows of version ${first.version}`,
        hint("A stability index above 0.25 is a large shift."),
        table("Drift", DRIFT_COLUMNS, result.drift, { pageSize: 10, textOf: (own) => own.feature }),
      ),
    ];
  }

  return card(
    "On the same new rows",
    hint("The fairest test: a file with the target, which neither version was trained on. Nothing is stored."),
    h("form", { class: "stack", onsubmit: action(output, evaluate) }, upload.element, row(h("button", { class: "primary" }, "Evaluate both")), output),
  );
}
