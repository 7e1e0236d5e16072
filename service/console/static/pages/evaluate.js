// Evaluating one version, and the results that are kept with it.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { when } from "../core/format.js";
import { metricsIn } from "../core/metrics.js";
import { actionButton, awaited, outlet } from "../widgets/actions.js";
import { evaluationCard, evaluationResult } from "../widgets/evaluation.js";
import { warningBadges } from "../widgets/messages.js";
import { card, facts, hint, row } from "../widgets/parts.js";
import { numberColumn, table, textColumn } from "../widgets/table.js";

const HEADLINES = 3;

const nameOf = (own) => own.table_name ?? own.dataset ?? "Unnamed";

async function keptEvaluations(version, signal) {
  // A version keeps no more than one page holds.
  const { items } = await get(`models/${version.model}/versions/${version.version}/evaluations`, { query: { limit: 1000 }, signal });
  if (!items.length) return hint("None yet.");
  const output = outlet();
  const details = (own) => [
    h("h3", { class: "part" }, nameOf(own)),
    facts([["Evaluated", when(own.created_at)], ["By", own.actor], ["Fingerprint", own.table_fingerprint]]),
    evaluationResult(own, version.metrics.validation),
  ];
  const columns = [
    { title: "When", cell: (own) => when(own.created_at), sortBy: (own) => own.created_at },
    textColumn("Table", nameOf),
    items.some((own) => own.actor) && textColumn("By", (own) => own.actor),
    numberColumn("Rows", (own) => own.rows),
    ...metricsIn(version.metrics.train).slice(0, HEADLINES).map(({ key, name }) => numberColumn(name, (own) => own.metrics?.[key])),
    { title: "Warnings", cell: (own) => row(warningBadges(own.warnings)) },
    { title: "Result", cell: (own) => actionButton("Show", output, () => details(own), { class: "small" }) },
  ];
  return [table("Kept evaluations", columns.filter(Boolean), items, { pageSize: 10, textOf: nameOf }), output];
}

export function evaluateTab(version, signal) {
  const kept = h("div");
  const list = () => fill(kept, awaited(keptEvaluations(version, signal)));
  return [evaluationCard(version, signal, { onKept: list }), card("Kept evaluations", list())];
}
