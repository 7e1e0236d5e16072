// What a person does to a model's log: set it up, send outcomes, make a dataset of it, and erase an id.

import { call, post } from "../core/api.js";
import { confirmed } from "../core/dialog.js";
import { fill, h } from "../core/dom.js";
import { count, number, quoted, typedNumber } from "../core/format.js";
import { action, actionButton, outlet } from "./actions.js";
import { checkbox, field, textInput } from "./fields.js";
import { warningList } from "./messages.js";
import { standsFor } from "./option-names.js";
import { card, hint, row } from "./parts.js";
import { chooseFirst, tableUpload } from "./upload.js";

const done = (text) => h("p", { class: "message good" }, text);

export function settingsCard({ model, settings }, refresh) {
  const output = outlet();
  const inputs = Object.fromEntries(["id", "sample", "retain_days", "shadow"].map((name) => [name, textInput(settings[name])]));
  const put = async (json) => {
    await call("PUT", `models/${model}/monitor`, { json });
    refresh();
  };
  function save() {
    const given = Object.entries(inputs).map(([name, input]) => [name, input.value.trim()]).filter(([, text]) => text);
    return put({ log: true, ...Object.fromEntries(given.map(([name, text]) => [name, name === "id" ? text : typedNumber(text)])) });
  }
  const fields = [
    standsFor("id", field("Id field", inputs.id, "Sent with each row, such as customer_id. Without one, each prediction gets an id.")),
    standsFor("sample", field("Share to log", inputs.sample, "From 0 to 1.")),
    standsFor("retain_days", field("Days to keep", inputs.retain_days, "Empty keeps rows until the log is full.")),
    standsFor("shadow", field("Shadow", inputs.shadow, "A version or alias to score on the same rows.")),
  ];
  const buttons = [
    h("button", { class: "primary" }, settings.log ? "Save" : "Turn the log on"),
    settings.log && actionButton("Turn the log off", output, () => put({ log: false })),
  ];
  return card(
    "Log",
    hint("It records the inputs of each online prediction, which may be personal, but not those of this console. Turning it off keeps what it holds."),
    h("form", { class: "stack", onsubmit: action(output, save) }, h("div", { class: "fields" }, fields), row(buttons), output),
  );
}

/** `onChange` fetches the figures again. */
export function outcomesCard(model, onChange, signal) {
  const output = outlet();
  const upload = tableUpload({ onChoose: () => fill(output) });
  async function send() {
    if (!upload.file) return chooseFirst();
    const { matched, unmatched, replaced, skipped, warnings } = await upload.send(`models/${model}/outcomes`, {}, signal);
    await onChange();
    return [done(`${count(matched, "row")} matched, ${number(unmatched)} unmatched, ${number(skipped)} skipped.${replaced ? ` ${number(replaced)} replaced an earlier outcome.` : ""}`), warningList(warnings)];
  }
  return card(
    "Outcomes",
    hint("A table with the id and the target. An id that is sent again replaces its outcome."),
    h("form", { class: "stack", onsubmit: action(output, send) }, upload.element, row(h("button", { class: "primary" }, "Send outcomes")), output),
  );
}

export function logDatasetCard(model, { since, until }) {
  const output = outlet();
  const only = checkbox("Only rows with an outcome", true);
  const details = checkbox("Add each row’s id, time, version and prediction", false);
  async function make() {
    const json = { with_outcomes: only.input.checked, details: details.input.checked, since, until };
    location.hash = `#/datasets/${(await post(`models/${model}/log/dataset`, { json })).id}`;
  }
  return card(
    "Dataset",
    hint(`The logged inputs and outcomes of every version${since || until ? " in the time above" : ""}, to train on or download.`),
    h("form", { class: "stack", onsubmit: action(output, make) }, only.element, details.element, row(h("button", {}, "Make a dataset")), output),
  );
}

export function eraseCard(model, onChange) {
  const output = outlet();
  const input = textInput("", { required: true });
  async function erase() {
    const text = `Every logged prediction and outcome of ${quoted(input.value)} goes for good. Datasets and backups keep their copies.`;
    if (!(await confirmed("Erase this id?", text, "Erase", "danger"))) return null;
    const { predictions, outcomes } = await post(`models/${model}/log/erase`, { json: { ids: [input.value] } });
    await onChange();
    return done(`Erased ${count(predictions, "prediction")} and ${count(outcomes, "outcome")}.`);
  }
  return card("Erase an id", h("form", { class: "row inline", onsubmit: action(output, erase) }, field("Id to erase", input), h("button", {}, "Erase")), output);
}
