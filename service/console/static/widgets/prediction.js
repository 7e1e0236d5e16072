// One prediction, and what led to it.

import { h, styled } from "../core/dom.js";
import { count, listed, number, percent, plain, quoted } from "../core/format.js";
import { entryFor, hasLabels, hasOrder, hasPositive } from "../core/versions.js";
import { facts, hint } from "./parts.js";
import { table } from "./table.js";

const precise = (value) => number(value, 7);
const range = (lower, upper) => lower != null && `${precise(lower)} to ${precise(upper)}`;

function bar(from, to, kind = "") {
  return styled(h("span", { class: `bar ${kind}`, "aria-hidden": "true" }), { "--from": `${from * 100}%`, "--to": `${to * 100}%` });
}

function bars(label, titles, entries, format, draw) {
  const columns = [
    { title: titles[0], class: "name", cell: ([name]) => name },
    { title: "", class: "wide", cell: ([, value]) => draw(value) },
    { title: titles[1], numeric: true, cell: ([, value]) => format(value) },
  ];
  return table(label, columns, entries, { pageSize: 8, textOf: ([name]) => name });
}

const signed = (value) => (value > 0 ? "+" : "") + number(value);

/** Where each class has a score of its own, the one to explain. */
const likeliest = ({ label, probabilities }) => label ?? Object.entries(probabilities).reduce((best, own) => (own[1] > best[1] ? own : best))[0];

function reasonList(prediction) {
  const isByClass = !Array.isArray(prediction.reasons);
  const reasons = isByClass ? entryFor(prediction.reasons, likeliest(prediction)) : prediction.reasons;
  const item = ({ feature, contribution }) => h("li", {}, h("bdi", {}, feature), " ", h("strong", {}, signed(contribution)));
  return [
    h("h3", { class: "part" }, "Strongest reasons", isByClass && ` for ${quoted(likeliest(prediction))}`),
    h("ol", { "aria-label": "Strongest reasons" }, reasons.map(item)),
  ];
}

function explanation(version, prediction) {
  let { base, contributions } = prediction;
  let subject = hasPositive(version) ? `the log-odds of ${quoted(version.options.positive)}` : "the prediction";
  if (hasOrder(version)) subject = `the log-odds of a class above ${quoted(version.classes[0])}`;
  if (typeof base === "object") {
    const top = likeliest(prediction);
    [base, contributions] = [entryFor(base, top), entryFor(contributions, top)];
    subject = `the ${hasLabels(version) ? "log-odds" : "score"} of ${quoted(top)}`;
  }
  const entries = Object.entries(contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  if (!entries.length) return null;
  const reach = 2 * Math.abs(entries[0][1]) || 1;
  const draw = (value) => bar(0.5 + Math.min(value, 0) / reach, 0.5 + Math.max(value, 0) / reach, value < 0 ? "negative" : "");
  return [
    bars("Contributions", ["Feature", "Contribution"], entries, signed, draw),
    hint(`With a base of ${number(base)}, these sum to ${subject}.`),
  ];
}

function headline({ value, label, labels }) {
  if (labels) return labels.length > 12 ? `${listed(labels.slice(0, 12))} and ${count(labels.length - 12, "other")}` : listed(labels) || "No label";
  return value === undefined ? plain(label) : precise(value);
}

export function predictionView(version, prediction, { interval, threshold }) {
  const { probabilities, quantiles, lower, upper, mean_lower: meanLower, mean_upper: meanUpper } = prediction;
  const place = ([key]) => version.classes.findIndex((label) => entryFor({ [key]: true }, label));
  const ranked = probabilities && Object.entries(probabilities).sort((a, b) => (hasOrder(version) ? place(a) - place(b) : b[1] - a[1]));
  const share = `${number(interval * 100)}%`;
  return [
    h("p", { class: "answer" }, h("span", { class: "hint" }, listed(version.target)), h("output", {}, headline(prediction))),
    threshold ? hint(`At a threshold of ${threshold}, in place of the version’s own.`) : null,
    lower != null && facts([[`${share} prediction interval`, range(lower, upper)], [`${share} bounds of the mean`, range(meanLower, meanUpper)]]),
    quantiles && facts(Object.entries(quantiles).map(([key, value]) => [`Quantile ${key}`, precise(value)])),
    ranked && bars("Probabilities", [hasLabels(version) ? "Label" : "Class", "Probability"], ranked, percent, (p) => bar(0, p)),
    prediction.reasons && reasonList(prediction),
    prediction.contributions && explanation(version, prediction),
  ];
}
