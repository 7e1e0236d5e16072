// A model: its versions and its aliases.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, listed, number, shorten, titled, when } from "../core/format.js";
import { metricsIn } from "../core/metrics.js";
import { versionLink } from "../core/versions.js";
import { outlet } from "../widgets/actions.js";
import { promoteButton, rollBackButton } from "../widgets/aliases.js";
import { deleteButton } from "../widgets/deleting.js";
import { field, select } from "../widgets/fields.js";
import { listing } from "../widgets/listing.js";
import { aliasBadges, badge, card, disclosure, hint, link, pageHead } from "../widgets/parts.js";
import { numberColumn, table, textColumn } from "../widgets/table.js";
import { timeColumn } from "./lists.js";

const MOST_METRICS = 3;

function versionColumns(model, versions, output, refresh) {
  const name = (version) => [
    h("div", { class: "row tight" }, link(versionLink(model.name, version.version), `Version ${version.version}`), aliasBadges(model, version.version)),
    version.description && hint(shorten(version.description, 120)),
  ];
  const warnings = ({ warning_codes: codes }) => codes.length === 0 ? "–" : h("span", { title: codes.map(titled).join(", ") }, badge(codes.length, "warn"));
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
  const moves = aliases.flatMap(({ alias, history }) => history.map((move) => ({ alias, ...move })));
  moves.sort((a, b) => Date.parse(b.moved_at) - Date.parse(a.moved_at));
  const versionCell = ({ version }) => link(versionLink(model.name, version), `Version ${version}`);
  const columns = [
    { title: "Alias", cell: ({ alias }) => badge(alias, "accent") },
    { title: "Points at", class: "nowrap", cell: versionCell },
    { title: "Since", cell: ({ history }) => when(history[0].moved_at) },
    { title: "", numeric: true, cell: (alias) => rollBackButton(alias, output, refresh) },
  ];
  const history = [
    timeColumn("When", "moved_at"),
    textColumn("Alias", (move) => move.alias),
    textColumn("Move", (move) => `${move.action === "set" ? "Set" : "Rolled back"} to version ${move.version}`),
  ];
  return card(
    "Aliases",
    !Object.hasOwn(model.aliases, "production") && hint("Until a version is promoted to production, each new version serves as soon as it is trained."),
    aliases.length > 0 && [table("Aliases", columns, aliases), output, disclosure("History", table("History", history, moves, { pageSize: 10 }))],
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
  const textOf = (version) => `${version.version} ${version.type} ${version.description ?? ""}`;
  const [versions, ...aliases] = await Promise.all([
    listing(`models/${name}/versions`, { label: "Versions", columns, textOf, signal }),
    ...Object.keys(model.aliases).map((alias) => get(`models/${name}/aliases/${alias}`, { signal })),
  ]);
  const about = `Predicts ${shorten(listed(model.target), 120)} · ${count(model.version_count, "version")} · version ${model.default_version} serves`;
  const removal = { what: `the model ${name}`, path: `models/${name}`, consequence: "Every version and alias goes, and requests to it will fail.", then: "#/models" };
  return [
    pageHead(name, about, deleteButton(removal, headOutput)),
    headOutput,
    card("Versions", hint("Metrics are of each version’s own held-out rows."), versions, output, compare),
    aliasesCard(model, aliases, refresh),
  ];
}
