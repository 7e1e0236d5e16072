// Starting a job that repeats a version's request on new rows, or recalibrates it.

import { Problem, get, getAll, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, plain, shorten, when } from "../core/format.js";
import { action, awaited, outlet } from "../widgets/actions.js";
import { checkbox, field, picker, radios, select, textInput } from "../widgets/fields.js";
import { standsFor } from "../widgets/option-names.js";
import { card, disclosure, facts, hint, row } from "../widgets/parts.js";
import { readingOf } from "../widgets/read-options.js";
import { tableUpload } from "../widgets/upload.js";

const NOT_REPEATED = ["alias", "promote_if_better", "recalibrate", "description", "note", "tags", "like", "unset", "datasets", "logged", "logged_since"];
const WAYS = [
  ["", "Train again", "Fits every term afresh, with the same request."],
  ["true", "Recalibrate", "Keeps the terms. Fits a fresh level, slope, threshold and intervals."],
];

const titleOf = (own) => [shorten(own.name ?? "Unnamed", 40), readingOf(own), count(own.rows, "row"), when(own.created_at), own.id].filter(Boolean).join(" · ");

/** Lines of `name=value`, as the command line's `--set` takes them. */
function parseChanges(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  return Object.fromEntries(lines.map((line) => {
    const [name, ...value] = line.split("=");
    if (!value.join("=").trim()) throw new Problem({ detail: `Write “${line}” as name=value.` });
    return [name.trim(), value.join("=").trim()];
  }));
}

async function retrainForm(version, signal) {
  const [model, stored] = await Promise.all([get(`models/${version.model}`, { signal }), getAll("datasets", { signal })]);
  const repeated = Object.entries(version.request ?? {}).filter(([name]) => !NOT_REPEATED.includes(name));
  const titles = new Map(stored.map((own) => [titleOf(own), own.id]));
  const way = radios("How", WAYS, "");
  const upload = tableUpload({ given: version.request });
  const atFirst = upload.read();
  const datasets = picker("Stored datasets", [...titles.keys()], [], "None");
  const logged = checkbox("Add the logged rows that have outcomes", false);
  const since = h("input", { type: "date" });
  const sinceField = field("Logged from", since, "In UTC. By default, the whole log.");
  const aliases = Object.keys(model.aliases);
  const contested = select([["", "No alias"], ...aliases], aliases.includes("production") ? "production" : "");
  const note = textInput("");
  const unset = picker("Options to drop", repeated.map(([name]) => name), [], "None");
  const changes = h("textarea", { rows: 3, spellcheck: "false", placeholder: 'threshold={"recall": 0.8}' });
  const output = outlet();
  const showSince = () => void (sinceField.hidden = !logged.input.checked);

  async function retrain() {
    const ids = datasets.value.map((title) => titles.get(title));
    if (!upload.file && !ids.length && !logged.input.checked) return h("p", { class: "message warn" }, "Choose a file, a dataset or the log first.");
    // The file is read as its fields say. Those that are as they were are left to `like`.
    const read = upload.file ? upload.read() : atFirst;
    const emptied = Object.keys(atFirst).filter((name) => !(name in read));
    const unchanged = Object.keys(read).filter((name) => plain(read[name]) === plain(atFirst[name]));
    const query = {
      ...parseChanges(changes.value),
      like: version.version,
      recalibrate: way.value,
      datasets: JSON.stringify(ids),
      unset: JSON.stringify([...new Set([...unset.value, ...emptied])]),
      ...(logged.input.checked && { logged: true, logged_since: since.value }),
      ...(contested.value && { alias: contested.value, promote_if_better: true }),
      note: note.value,
    };
    const path = `models/${version.model}/train`;
    const job = await (upload.file ? upload.send(path, query, signal, unchanged) : post(path, { query, signal }));
    location.hash = `#/jobs/${job.id}`;
  }

  showSince();
  const noAlias = "With no production alias, the new version serves as soon as it is trained.";
  return h(
    "form",
    { class: "stack", oninput: showSince, onsubmit: action(output, retrain) },
    version.request ? facts(repeated.map(([name, value]) => [name, shorten(plain(value), 400)])) : hint("This version has no record of its request. Its job, or else its resolved options, will stand in."),
    way.element,
    upload.element,
    logged.element,
    h(
      "div",
      { class: "fields" },
      standsFor("datasets", datasets.element),
      standsFor("logged_since", sinceField),
      field("Promote if better", contested, aliases.includes("production") ? "It moves only on a win, on rows that neither version was trained on." : noAlias),
      field("Note", note),
    ),
    disclosure("Change the request", h("div", { class: "fields" }, standsFor("unset", unset.element), field("Options to set", changes, "One name=value a line."))),
    output,
    row(h("button", { class: "primary" }, "Retrain")),
  );
}

export function retrainTab(version, signal) {
  return card("Retrain", hint("Repeats this request on a file, stored datasets, the log, or all of them stacked."), awaited(retrainForm(version, signal)));
}
