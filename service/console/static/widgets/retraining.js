// What a retraining adds to a version: the verdict of `promote_if_better`, and the lines of a recalibration.

import { h } from "../core/dom.js";
import { number, plain, titled } from "../core/format.js";
import { versionLink } from "../core/versions.js";
import { card, facts, hint, link } from "./parts.js";
import { numberColumn, table, textColumn } from "./table.js";

export function promotionCard({ model, promotion }) {
  if (!promotion) return null;
  const { promoted, reason, incumbent, trial } = promotion;
  if (!promoted && !trial) return null; // Its warning says all that there is.
  return card(
    "Promotion",
    promoted && h("p", { class: "message good" }, reason),
    trial && facts([
      ["Against", link(versionLink(model, incumbent), `Version ${incumbent}`)],
      ["Rows that neither saw", number(trial.rows)],
      ["Groups", trial.groups && number(trial.groups)],
      [`${titled(trial.loss)}, this version`, number(trial.challenger_loss)],
      [`${titled(trial.loss)}, version ${incumbent}`, number(trial.incumbent_loss)],
      ["Difference, 95% bounds", `${number(trial.lower)} to ${number(trial.upper)}`],
    ]),
  );
}

export function recalibrationCard({ calibration_lines: lines, request }) {
  if (!lines) return null;
  const columns = [
    lines.length > 1 && textColumn("Score of", (line) => plain(line.quantile ?? line.class)),
    numberColumn("Intercept", (line) => line.intercept, number),
    numberColumn("Slope", (line) => line.slope, number),
  ];
  return card(
    "Recalibration",
    hint(`Each score is the intercept plus the slope times that of version ${request.like}. The coefficients include this.`),
    table("Calibration lines", columns.filter(Boolean), lines, { pageSize: 10 }),
  );
}
