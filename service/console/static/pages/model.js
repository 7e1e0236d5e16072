// A model: its versions, its aliases and its history.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, listed, number, shorten, titled, when } from "../core/format.js";
import { metricsIn } from "../core/metrics.js";
import { versionLink } from "../core/versions.js";
import { outlet } from "../widgets/actions.js";
import { deleteAliasButton, promoteButton, rollBackButton } from "../widgets/aliases.js";
import { deleteButton } from "../widgets/deleting.js";
import { eventList } from "../widgets/events.js";
import { field, select } from "../widgets/fields.js";
import { listing } from "../widgets/listing.js";
import { aliasBadges, badge, card, hint, link, pageHead } from "../widgets/parts.js";
import { numberColumn, table, textColumn } from "../widgets/table.js";
import { timeColumn } from "./lists.js";

const MOST_METRICS = 3;

function versionColumns(model, versions, output, refresh) {
  const name = (version) => [
    h("div", { class: "row tight" }, link(versionLink(model.name, version.version), `Version ${version.version}`), aliasBadges(model, version.version)),
    version.description && hint(shorten(version.description, 120)),
  ];
  const warnings = ({ warning_codes: all, note_codes: notes }) => {
    const codes = all.filter((code) => !notes.includes(code));
    return codes.length === 0 ? "–" : h("span", { title: codes.map(titled).join(", ") }, badge(codes.length, "warn"));
  };
  const severalTargets = new Set(versions.map(({ target }) => listed(target))).size > 1;
  return [
    { title: "Version", class: "name", cell: name, sortBy: (version) => version.version },
    textColumn("Type", (version) => version.type),
    severalTargets && textColumn("Target", (version) => shorten(listed(version.target), 60)),
    numberColumn("Rows", (version) => version.rows_used),
    ...metricsIn(versions.find(({ validation }) => validation)?.validation)
      .slice(0, MOST_METRICS)
      .map(({ key, name: title }) => numberColumn(title, (version) => version.validation?.[key], number)),
    { title: "Warnings", class: "centred", cell: warnings },
    timeColumn("Trained", "created_at"),
    { title: "", numeric: true, cell: ({ version }) => version !== model.aliases.production && promoteButton(model, version, output, refresh, "small") },
  ].filter(Boolean);
}

function compareForm(model, versions) {
  const numbers = versions.map(({ version }) => String(version));
  const other = numbers[0] === String(model.default_version) ? numbers[1] : String(model.default_version);
  const [first, second] = [numbers[0], other].map((value) => select(numbers, value));
  const open = (event) => {
    event.preventDefault();
    location.hash = `#/models/${model.name}/compare/${first.value}/${second.value}`;
  };
  return h("form", { class: "row inline", onsubmit: open }, field("Version", first), field("against", second), h("button", {}, "Compare"));
}

function aliasesCard(model, aliases, refresh) {
  const output = outlet();
  const versionCell = ({ version }) => link(versionLink(model.name, version), `Version ${version}`);
  const columns = [
    { title: "Alias", cell: ({ alias }) => badge(alias, "accent") },
    { title: "Points at", class: "nowrap", cell: versionCell },
    { title: "Since", cell: ({ history }) => when(history[0].moved_at) },
    aliases.some(({ history }) => history[0].actor) && textColumn("By", ({ history }) => history[0].actor ?? "–"),
    { title: "", numeric: true, cell: (alias) => [rollBackButton(alias, output, refresh), " ", deleteAliasButton(alias, output, refresh)] },
  ].filter(Boolean);
  return card(
    "Aliases",
    !Object.hasOwn(model.aliases, "production") && hint("Until a version is promoted to production, the latest one serves."),
    aliases.length > 0 && [table("Aliases", columns, aliases), output],
  );
}

export async function modelPage({ signal, refresh }, name) {
  const model = await get(`models/${name}`, { signal });
  const [headOutput, output] = [outlet(), outlet()];
  const compare = h("div", { class: "contents" });
  const columns = (items) => {
    fill(compare, items.length > 1 && compareForm(model, items));
    return versionColumns(model, items, output, refresh);
  };
  const [versions, history, ...aliases] = await Promise.all([
    listing(`models/${name}/versions`, { label: "Versions", columns, searches: "Number, type or description", signal }),
    eventList("History", { model: name }, signal),
    ...Object.keys(model.aliases).map((alias) => get(`models/${name}/aliases/${alias}`, { signal })),
  ]);
  const about = `Predicts ${shorten(listed(model.target), 120)} · ${count(model.version_count, "version")} · version ${model.default_version} serves`;
  const removal = { what: `the model ${name}`, path: `models/${name}`, consequence: "Every version and alias goes, and requests to it will fail.", then: "#/models" };
  return [
    pageHead(name, about, h("a", { class: "button", href: `#/models/${name}/monitor` }, "Monitoring"), deleteButton(removal, headOutput)),
    headOutput,
    card("Versions", hint("Metrics are of each version’s own held-out rows."), versions, output, compare),
    aliasesCard(model, aliases, refresh),
    card("History", history),
  ];
}
