// The options that `predict` and `score` share.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { hasIntervals, hasThreshold } from "../core/versions.js";
import { checkbox, field, select, textInput } from "./fields.js";
import { standsFor } from "./option-names.js";

const LEVELS = [["", "None"], ["0.8", "80%"], ["0.9", "90%"], ["0.95", "95%"], ["0.99", "99%"]];

/** The two that `evaluate` takes as well, where the version has them. */
export function intervalAndThreshold(version, saved = {}) {
  const own = version.options.threshold;
  const interval = select(LEVELS, saved.interval);
  const threshold = textInput(saved.threshold, { inputmode: "decimal", placeholder: typeof own === "number" ? number(own) : "By label" });
  return {
    fields: [
      hasIntervals(version) && standsFor("interval", field("Prediction interval", interval)),
      hasThreshold(version) && standsFor("threshold", field("Threshold", threshold, "Blank for the version’s own.")),
    ],
    read: () => ({ interval: hasIntervals(version) ? interval.value : "", threshold: hasThreshold(version) ? threshold.value.trim() : "" }),
  };
}

/** `read()` gives the query, which is also the shape of `saved`. */
export function answerOptions(version, saved = {}) {
  const shared = intervalAndThreshold(version, saved);
  const topK = textInput(saved.top_k, { inputmode: "numeric", placeholder: "All" });
  const hasMany = version.classes?.length > 2;
  const reasons = textInput(saved.reasons, { inputmode: "numeric", placeholder: "None" });
  const explain = checkbox("Add each feature’s contribution", Boolean(saved.explain));
  return {
    element: h(
      "div",
      { class: "stack tight ruled" },
      h(
        "div",
        { class: "fields" },
        shared.fields,
        hasMany && standsFor("top_k", field("Likeliest classes", topK, "How many probabilities to give.")),
        standsFor("reasons", field("Reasons", reasons, "How many of the strongest features to name.")),
      ),
      explain.element,
    ),
    read: () => ({
      ...shared.read(),
      top_k: hasMany ? topK.value.trim() : "",
      reasons: reasons.value.trim(),
      explain: explain.input.checked ? "true" : "",
    }),
  };
}
