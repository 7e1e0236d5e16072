// The fit as a whole, and each feature as a whole.

import { h } from "../core/dom.js";
import { number, pValue, plain } from "../core/format.js";
import { card, facts, hint } from "./parts.js";
import { numberColumn, table, textColumn } from "./table.js";

function testsTable({ tests, distribution }) {
  const columns = [
    textColumn("Feature", (row) => row.feature),
    "label" in tests[0] && textColumn("Label", (row) => plain(row.label)),
    numberColumn("Degrees of freedom", (row) => row.degrees_of_freedom),
    numberColumn(distribution === "t" ? "F" : "Chi-square", (row) => row.statistic),
    numberColumn("p-value", (row) => row.p_value, pValue),
  ];
  return [
    hint("Wald’s test that every term with the feature is zero."),
    h("div", { class: "narrow" }, table("Feature tests", columns.filter(Boolean), tests, { pageSize: 10, textOf: (row) => row.feature })),
  ];
}

export function inferenceCard({ inference, options }) {
  const figures = [
    ["Deviance", inference.deviance],
    ["Dispersion", inference.dispersion],
    ["AIC", inference.aic],
    ["Theta", options.theta],
    ["Variance power", options.power],
  ].filter(([, value]) => value != null);
  if (!figures.length && !inference.tests?.length) return null;
  return card(
    "Fit and tests",
    facts([...figures.map(([name, value]) => [name, number(value, 5)]), ["Standard errors", inference.standard_errors]]),
    inference.tests?.length > 0 && testsTable(inference),
  );
}
