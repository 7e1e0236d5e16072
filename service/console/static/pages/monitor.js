// How a served model is doing, from its log.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { metricsIn } from "../core/metrics.js";
import { isAdmin } from "../core/role.js";
import { versionLink } from "../core/versions.js";
import { dayOf, driftCard, metricCard, rowsCard } from "../plots/monitor.js";
import { metricsSideBySide } from "../widgets/comparison.js";
import { driftTable, verdict } from "../widgets/evaluation.js";
import { field, select } from "../widgets/fields.js";
import { eraseCard, logDatasetCard, outcomesCard, settingsCard } from "../widgets/log-controls.js";
import { warningBadges, warningList } from "../widgets/messages.js";
import { prose } from "../widgets/option-names.js";
import { badge, card, disclosure, facts, hint, link, pageHead } from "../widgets/parts.js";
import { numberColumn, table, textColumn } from "../widgets/table.js";

const MOST_METRICS = 3;

function rangeForm(model, asked) {
  const day = (value) => h("input", { type: "date", value });
  const controls = { since: day(asked.since), until: day(asked.until), by: select([["day", "Day"], ["week", "Week"]], asked.by) };
  const open = (event) => {
    event.preventDefault();
    const given = Object.entries(controls).map(([name, control]) => [name, control.value]).filter(([, value]) => value);
    location.hash = `#/models/${model}/monitor?${new URLSearchParams(given)}`;
  };
  const check = () => {
    const { since, until } = controls;
    until.setCustomValidity(until.value && until.value <= since.value ? "This day is left out, so choose one after the first." : "");
  };
  const fields = [field("From (UTC)", controls.since), field("Before (UTC)", controls.until), field("By", controls.by)];
  return h("form", { class: "row inline", oninput: check, onsubmit: open }, fields, h("button", {}, "Show"));
}

function partsTable(label, model, parts, ...first) {
  const columns = [
    ...first,
    { title: "Version", class: "nowrap", cell: ({ version }) => link(versionLink(model, version), `Version ${version}`) },
    numberColumn("Predictions", (own) => own.predictions),
    numberColumn("Outcomes", (own) => own.outcomes),
    ...metricsIn(...parts.map((own) => own.metrics))
      .slice(0, MOST_METRICS)
      .map(({ key, name }) => numberColumn(name, (own) => own.metrics?.[key])),
    { title: "Warnings", cell: ({ warnings }) => h("div", { class: "row tight" }, warningBadges(warnings)) },
  ];
  return table(label, columns, parts, { pageSize: 10 });
}

function shadowCard({ shadow }) {
  if (!shadow) return null;
  const { version, predictions, outcomes, metrics, against } = shadow;
  return card(
    "Shadow",
    hint(`Version ${version} scored ${count(predictions, "row")}, with ${count(outcomes, "outcome")}. No caller got its answers.`),
    against && [
      verdict(shadow, "this log"),
      metricsSideBySide("Metrics of the shadow", [[`Version ${version}, shadow`, metrics], [`Version ${against.version}`, against.metrics]], true),
    ],
  );
}

function figures(report, signal) {
  const { model, version, settings, metrics, validation, periods } = report;
  const state = facts([
    ["Log", settings.log ? badge("on", "good") : badge("off")],
    ["Predictions", number(report.predictions)],
    ["Outcomes", number(report.outcomes)],
    ["Rows dropped", number(report.dropped)],
    ["Shadow failed on", report.shadow_failed > 0 && count(report.shadow_failed, "row")],
  ]);
  const overview = card("Overview", state, report.notes.map((note) => hint(prose(note))));
  if (!periods.length) return overview;
  const sides = [["Logged rows", metrics], [`Validation of version ${version}`, validation]];
  return [
    warningList(report.warnings),
    overview,
    metricCard(report, signal),
    h("div", { class: "plots" }, driftCard(report, signal), rowsCard(report, signal)),
    shadowCard(report),
    card(
      "Figures",
      metrics && metricsSideBySide("Metrics of the log", sides, false),
      disclosure("By version", partsTable("By version", model, report.versions)),
      disclosure(`By ${report.by}`, partsTable("By period", model, periods.toReversed(), textColumn("From", (own) => dayOf(own.start)))),
      driftTable(version, report.drift),
    ),
  ];
}

export async function monitorPage({ query, signal, refresh }, model) {
  const asked = Object.fromEntries(["since", "until", "by"].map((name) => [name, query.get(name)]));
  const place = h("div", { class: "contents" });
  async function load() {
    const report = await get(`models/${model}/monitor`, { query: asked, signal });
    fill(place, figures(report, signal));
    return report;
  }
  const report = await load();
  const hasLog = report.settings.log || report.predictions > 0;
  return [
    pageHead(`${model} monitoring`, ["How ", link(`#/models/${model}`, model), " is doing on the rows that it is asked about."], hasLog || asked.since || asked.until ? rangeForm(model, asked) : null),
    place,
    isAdmin() && settingsCard(report, refresh),
    isAdmin() && hasLog && [outcomesCard(model, load, signal), h("div", { class: "plots" }, logDatasetCard(model, asked), eraseCard(model, load))],
  ];
}
