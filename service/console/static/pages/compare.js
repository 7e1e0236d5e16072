// Two versions of a model, side by side.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { listed, number, plain, shorten, titled } from "../core/format.js";
import { versionLink } from "../core/versions.js";
import { outlet } from "../widgets/actions.js";
import { promoteButton } from "../widgets/aliases.js";
import { metricsSideBySide } from "../widgets/comparison.js";
import { evaluationCard } from "../widgets/evaluation.js";
import { warningBadges } from "../widgets/messages.js";
import { aliasBadges, badge, card, disclosure, hint, link, pageHead, row } from "../widgets/parts.js";
import { numberColumn, table, textColumn } from "../widgets/table.js";

const titleOf = ({ version }) => `Version ${version}`;
const same = (versions, read) => JSON.stringify(read(versions[0])) === JSON.stringify(read(versions[1]));

function summary(model, version, output, refresh) {
  const warnings = warningBadges(version.warnings);
  return h(
    "section",
    { class: "card" },
    h("h2", {}, link(versionLink(model.name, version.version), titleOf(version)), " ", aliasBadges(model, version.version)),
    hint(`${titled(version.type)} model of ${shorten(listed(version.target), 120)}, on ${number(version.rows_used)} rows`),
    row(warnings.length ? warnings : badge("No warnings")),
    model.aliases.production !== version.version && row(promoteButton(model, version.version, output, refresh)),
  );
}

// What must agree for metrics to be compared. A file uploaded twice is two datasets with one fingerprint.
const GROUNDS = [
  ["table", (own) => own.table_fingerprint ?? own.dataset ?? own.version],
  ["number of rows", (own) => own.rows_used],
  ["target", ({ target, classes, options }) => [target, classes, options.positive, options.quantiles]],
  ["weights", ({ options }) => [options.weights, options.frequency]],
  ["validation", ({ options, metrics }) => [options.group, options.time, metrics.validation === null]],
];

function metricsCard(versions) {
  const differences = GROUNDS.filter(([, read]) => !same(versions, read)).map(([name]) => name);
  const comparable = differences.length === 0;
  const sides = versions.map((version) => [titleOf(version), version.metrics.validation]);
  return card(
    "Held-out metrics",
    hint(comparable ? "Both were validated on the same table. A small difference may be chance." : `They differ in their ${new Intl.ListFormat("en-GB").format(differences)}, so neither is marked as better.`),
    sides.some(([, metrics]) => metrics) ? metricsSideBySide("Held-out metrics", sides, comparable) : h("p", {}, "Neither version was validated."),
  );
}

function optionsCard(versions) {
  const names = Object.keys(versions[0].options).filter((name) => !same(versions, ({ options }) => options[name]));
  const columns = versions.map((version) => textColumn(titleOf(version), (name) => shorten(plain(version.options[name] ?? "–"), 300)));
  return card("Options that differ", names.length ? table("Options that differ", [textColumn("Option", (name) => name), ...columns], names) : hint("None."));
}

function coefficientsCard(versions) {
  const terms = new Map();
  for (const [side, { coefficients }] of versions.entries()) {
    for (const { term, class: own, estimate } of coefficients) {
      const key = JSON.stringify([term, own]);
      if (!terms.has(key)) terms.set(key, { term, label: own === null ? "" : plain(own), estimates: [] });
      terms.get(key).estimates[side] = estimate;
    }
  }
  const columns = [
    textColumn("Term", (own) => own.term),
    versions.some(({ classes }) => classes) && textColumn("Class", (own) => own.label),
    ...versions.map((version, side) => numberColumn(titleOf(version), (own) => own.estimates[side], (value) => number(value, 5))),
  ];
  const textOf = (own) => `${own.term} ${own.label}`;
  const all = table("Coefficients", columns.filter(Boolean), [...terms.values()], { pageSize: 15, textOf });
  return card("Coefficients", versions.some(({ effects }) => effects) ? disclosure("Show them, with those of the knots", all) : all);
}

export async function comparePage({ signal, refresh }, name, ...numbers) {
  const paths = [`models/${name}`, ...numbers.map((own) => `models/${name}/versions/${own}`)];
  const [model, ...versions] = await Promise.all(paths.map((path) => get(path, { signal })));
  const output = outlet();
  return [
    pageHead([link(`#/models/${name}`, name), ` version ${numbers[0]} against ${numbers[1]}`]),
    h("div", { class: "columns" }, versions.map((version) => summary(model, version, output, refresh))),
    output,
    h("div", { class: "columns" }, metricsCard(versions), optionsCard(versions)),
    coefficientsCard(versions),
    evaluationCard(versions[0], signal, { second: versions[1] }),
  ];
}
