// What a version's prediction form holds, which the threshold slider sets too.

import { recall, remember } from "./memory.js";

const nameOf = (version) => `predicting ${version.model} ${version.version} ${version.created_at}`;

/** Gives {texts, query}. */
export function draftOf(version) {
  const hasIntervals = version.metrics.validation?.coverage || version.inference.distribution === "t";
  return recall(nameOf(version)) ?? { query: { interval: hasIntervals ? "0.95" : "", explain: true } };
}

export const keepDraft = (version, draft) => remember(nameOf(version), draft);

/** `threshold` is text; blank for the version's own. */
export function keepThreshold(version, threshold) {
  const draft = draftOf(version);
  keepDraft(version, { ...draft, query: { ...draft.query, threshold } });
}
