// The audit trail as a table.

import { h } from "../core/dom.js";
import { count, listed, shorten, titled, when } from "../core/format.js";
import { listing } from "./listing.js";
import { prose } from "./option-names.js";
import { hint, link } from "./parts.js";

const from = ({ previous_version: previous }) => (previous ? ` from version ${previous}` : "");

const SENTENCES = {
  version_trained: ({ version }) => `Trained version ${version}`,
  version_imported: ({ version }) => `Imported version ${version}`,
  version_deleted: ({ version }) => `Deleted version ${version}`,
  alias_moved: ({ alias, version, details }) => `${details.previous_version ? "Moved" : "Set"} ${alias}${from(details)} to version ${version}`,
  alias_rolled_back: ({ alias, version, details }) => `Rolled ${alias} back${from(details)} to version ${version}`,
  alias_deleted: ({ alias, version }) => `Deleted the alias ${alias}, which named version ${version}`,
  model_deleted: ({ details }) => `Deleted the model, with ${count(details.versions.length, "version")}`,
  dataset_deleted: ({ dataset, details }) => `Deleted the dataset ${dataset}, of ${count(details.rows, "row")}`,
  monitor_set: ({ details }) => (details.log ? `Set the log of predictions${details.shadow ? `, with the shadow ${details.shadow}` : ""}` : "Turned the log of predictions off"),
  log_erased: ({ details }) => `Erased ${count(details.predictions, "prediction")} and ${count(details.outcomes, "outcome")} from the log`,
};

/** A kind with no sentence of its own shows its details as they are. */
function sentence(event) {
  if (Object.hasOwn(SENTENCES, event.kind)) return SENTENCES[event.kind](event);
  const details = Object.entries(event.details).filter(([, value]) => value != null).map(([name, value]) => `${name} ${listed(value)}`);
  return [titled(event.kind), event.version && `version ${event.version}`, shorten(details.join(", "), 200)].filter(Boolean).join(" · ");
}

const what = (event) => [
  sentence(event),
  event.details.setting && hint(`By the setting FITSERVE_${event.details.setting.toUpperCase()}.`),
  event.details.reason && hint(prose(event.details.reason)),
  event.details.changes?.map((change) => hint(prose(change))),
];

/** `query` has the route's filters. */
export function eventList(label, query, signal) {
  const columns = [
    { title: "When", class: "nowrap", cell: ({ created_at: time }) => h("time", { datetime: time, title: time }, when(time)) },
    { title: "Who", class: "name", cell: ({ actor }) => actor ?? "–" },
    !query.model && { title: "Model", class: "name", cell: ({ model }) => (model ? link(`#/events?model=${model}`, model) : "–") },
    { title: "What", class: "words", cell: what },
    { title: "Note", class: "words", cell: ({ note }) => note ?? "–" },
  ].filter(Boolean);
  return listing("events", { label, query, columns, searches: "Name, model, alias or note", empty: h("p", { class: "empty" }, "There are no such events."), signal });
}
