// What training found: warnings, then metrics, effects, coefficients and plots.

import { find } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, listed, number, plain, shorten } from "../core/format.js";
import { isAdmin } from "../core/role.js";
import { plotCards } from "../plots/choose.js";
import { coefficientsCard } from "../widgets/coefficients.js";
import { effectsCard } from "../widgets/effects.js";
import { inferenceCard } from "../widgets/inference.js";
import { warningList } from "../widgets/messages.js";
import { metricsCard, perClassCard, perQuantileCard, periodsCard } from "../widgets/metrics.js";
import { card, disclosure, facts, link } from "../widgets/parts.js";
import { promotionCard, recalibrationCard } from "../widgets/retraining.js";

/** A link once the dataset is known to be there. */
function datasetLink(id, signal) {
  const place = h("span", {}, id);
  const show = (dataset) => fill(place, dataset ? link(`#/datasets/${id}`, dataset.name ?? id) : `${id} (deleted)`);
  if (isAdmin()) find(`datasets/${id}`, { signal }).then(show, () => {});
  return place;
}

function trainingCard({ solver, request, options, effects, dataset, description, tags, actor, note, table_fingerprint: fingerprint, rows_used: used, rows_dropped: dropped }, signal) {
  const end = solver.iterations ? `${count(solver.iterations, "iteration")}, ${solver.converged ? "converged" : "not converged"}` : "no iterations";
  const tagTexts = Array.isArray(tags) ? tags : Object.entries(tags).map((pair) => pair.join(": "));
  const set = Object.entries(options).filter(([, value]) => value !== null && !["[]", "{}", ""].includes(plain(value)));
  return card(
    "Training",
    description && h("p", {}, description),
    facts([
      ["Rows", `${number(used)} used, ${number(dropped)} dropped`],
      ["Degree", !effects && options.degree],
      ["Alpha", options.alpha != null && number(options.alpha)],
      ["Solver", effects ? `${solver.name}, ${solver.converged ? "converged" : "not converged"}` : `${solver.name}, ${end}`],
      ["Solving time", `${number(solver.seconds, 2)} s`],
      ["Dataset", dataset && datasetLink(dataset, signal)],
      ["Data fingerprint", fingerprint],
      ["By", actor],
      ["Note", note],
      ["Tags", listed(tagTexts)],
    ]),
    request && disclosure("The request, as given", facts(Object.entries(request).map(([name, value]) => [name, shorten(plain(value), 400)]))),
    disclosure("Every option, as resolved", facts(set.map(([name, value]) => [name, shorten(plain(value), 400)]))),
  );
}

export function resultTab(version, signal) {
  return [
    warningList(version.warnings) ?? h("p", { class: "message good" }, "Training raised no warnings."),
    promotionCard(version),
    metricsCard(version),
    recalibrationCard(version),
    effectsCard(version, signal),
    perClassCard(version),
    perQuantileCard(version),
    periodsCard(version),
    coefficientsCard(version),
    inferenceCard(version),
    plotCards(version, signal),
    trainingCard(version, signal),
  ];
}
