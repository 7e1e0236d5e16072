// A version's coefficients, with their bounds.

import { h, styled } from "../core/dom.js";
import { count, number, pValue, plain, quoted, shorten } from "../core/format.js";
import { hasLabels, hasOrder, hasPositive, hasQuantiles, hasRatios, isByClass, isRegression } from "../core/versions.js";
import { prose } from "./option-names.js";
import { card, disclosure, hint } from "./parts.js";
import { numberColumn, table, textColumn } from "./table.js";

const MOST_CLASSES_ACROSS = 6;
const MOST_BASELINES = 40;

/** Each row has its own scale, since terms are in different units. Zero is in the middle. */
function boundsMark({ estimate, lower, upper }) {
  if (lower == null || upper == null) return null;
  const reach = Math.max(Math.abs(lower), Math.abs(upper)) || 1;
  const at = (value) => `${50 + (47 * value) / reach}%`;
  const spansZero = lower <= 0 && upper >= 0;
  const label = spansZero ? "Includes zero" : lower > 0 ? "Above zero" : "Below zero";
  const mark = h("span", { class: spansZero ? "bounds unsure" : "bounds", role: "img", "aria-label": label, title: label });
  return styled(mark, { "--lower": at(lower), "--upper": at(upper), "--estimate": at(estimate) });
}

const ratioName = (version) => (!isRegression(version) ? "Odds ratio" : version.options.exposure ? "Rate ratio" : "Ratio");

const ratioBounds = ({ ratio_lower: lower, ratio_upper: upper }) => (lower == null ? number(null) : `${number(lower)} to ${number(upper)}`);

function baselineNote({ baselines = {} }) {
  const all = Object.entries(baselines);
  const named = all.slice(0, MOST_BASELINES).map(([name, level]) => `${shorten(name, 120)} = ${quoted(level)}`);
  const more = all.length > MOST_BASELINES && `, and ${count(all.length - MOST_BASELINES, "other")}`;
  return all.length > 0 && hint(`Each level is against its baseline: ${named.join(", ")}`, more, ".");
}

function meaning(version) {
  const { options, target } = version;
  if (isRegression(version) && hasRatios(version) && !options.log.includes(target)) {
    const mean = options.exposure ? `${target} per ${options.exposure}` : `the mean of ${target}`;
    return `One unit of a term multiplies ${mean} by its ratio. The estimate is the ratio’s logarithm.`;
  }
  if (isRegression(version)) {
    return `The change in ${hasQuantiles(version) ? "each quantile of " : ""}${options.log.includes(target) ? `log(${target})` : target} for one unit of each term.`;
  }
  if (hasOrder(version)) return "The change in the log-odds of a higher class for one unit of each term, and then the cut points between classes.";
  if (hasPositive(version)) return `The change in the log-odds of ${quoted(options.positive)} for one unit of each term.`;
  return `The change in each ${hasLabels(version) ? "label’s log-odds" : "class’s score"} for one unit of each term.`;
}

/** A row for each term and a column for each class. */
function byClassTable({ coefficients, classes }) {
  const terms = coefficients.filter((own) => own.class === coefficients[0].class);
  const estimates = classes.map((label) => coefficients.filter((own) => own.class === label));
  const columns = [
    textColumn("Term", (index) => terms[index].term),
    ...classes.map((label, k) => numberColumn(plain(label), (index) => estimates[k][index]?.estimate, (value) => number(value, 5))),
  ];
  return table("Coefficients", columns, [...terms.keys()], { pageSize: 15, textOf: (index) => terms[index].term });
}

function longTable(version, hasBounds) {
  const byClass = isByClass(version);
  const precise = (title, key) => numberColumn(title, (row) => row[key], (value) => number(value, 5));
  const columns = [
    textColumn("Term", (row) => row.term),
    byClass && textColumn(hasLabels(version) ? "Label" : "Class", (row) => plain(row.class)),
    hasQuantiles(version) && numberColumn("Quantile", (row) => row.quantile, plain),
    precise("Estimate", "estimate"),
    hasBounds && [
      precise("Lower 95%", "lower"),
      precise("Upper 95%", "upper"),
      { title: "Against zero", cell: boundsMark, class: "centred" },
      numberColumn("Std. error", (row) => row.std_error),
      numberColumn("p-value", (row) => row.p_value, pValue),
    ],
    hasRatios(version) && [
      numberColumn(ratioName(version), (row) => row.ratio),
      hasBounds && { title: "Its 95% bounds", numeric: true, cell: ratioBounds },
    ],
  ];
  const textOf = (row) => (byClass ? `${row.term} ${plain(row.class)}` : row.term);
  return table("Coefficients", columns.flat().filter(Boolean), version.coefficients, { pageSize: 15, textOf });
}

export function coefficientsCard(version) {
  const { coefficients, inference, classes } = version;
  const hasBounds = coefficients.some((row) => row.std_error != null);
  const fitsAcross = !hasBounds && isByClass(version) && classes.length <= MOST_CLASSES_ACROSS;
  const reason = inference.reason && [" ", prose(inference.reason)];
  const all = fitsAcross ? byClassTable(version) : h("div", { class: !hasBounds && "narrow" }, longTable(version, hasBounds));
  if (!version.effects) return card("Coefficients", hint(meaning(version), reason), baselineNote(version), all);
  const knots = hint("A term such as x@3 is the height of x’s curve at 3.", reason);
  return card("Coefficients", disclosure(`Show the ${count(coefficients.length, "coefficient")} behind the effects`, knots, all));
}
