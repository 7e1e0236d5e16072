// Facts about a version that several pages need.

import { Problem, post } from "./api.js";

export const isRegression = (version) => version.classes === null;
export const hasThreshold = (version) => version.options.threshold != null;
export const hasPositive = (version) => version.options.positive != null;
export const hasQuantiles = (version) => version.options.quantiles != null;
export const hasOrder = (version) => version.options.order != null;
export const hasIntervals = (version) => isRegression(version) && !hasQuantiles(version);
export const hasRatios = ({ coefficients }) => coefficients.some((row) => "ratio" in row);
export const hasLabels = (version) => "per_label" in version.metrics.train;
/** Whether each class or label has coefficients of its own. */
export const isByClass = (version) => hasLabels(version) || version.coefficients[0].class !== version.coefficients.at(-1).class;
/** The inputs that enter the score as given, with no coefficient. */
export const offsetsOf = ({ options }) => [options.exposure, options.offset].filter((name) => name != null);
export const versionLink = (model, number) => `#/models/${model}/versions/${number}`;

/** The held-out metrics, or those of the training rows if there was no validation. */
export const judged = (version) => version.metrics.validation ?? version.metrics.train;
export const judgedRows = (version) => (version.metrics.validation ? "held-out rows" : "training rows");

/** The entry for `label` in a map keyed by labels as text. Python and JavaScript spell some numbers apart. */
export function entryFor(map, label) {
  if (Object.hasOwn(map, String(label))) return map[String(label)];
  return Object.entries(map).find(([key]) => typeof label === "number" && Number(key) === label)?.[1];
}

/** Never logged, since the monitor would take a plot's rows or a person's what-ifs for traffic that has drifted. */
export const predict = (version, json, query, signal) =>
  post(`models/${version.model}/predict`, { json, query: { version: version.version, log: false, ...query }, signal });

/** With 95% bounds, if the version can give them. */
export async function predictWithBounds(version, json, signal) {
  if (!hasIntervals(version)) return predict(version, json, {}, signal);
  try {
    return await predict(version, json, { interval: 0.95 }, signal);
  } catch (error) {
    if (!(error instanceof Problem && error.status === 422)) throw error;
    return predict(version, json, {}, signal);
  }
}
