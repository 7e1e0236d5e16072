// The form that starts a training job on a dataset.

import { get, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { recall, remember } from "../core/memory.js";
import { action, outlet } from "./actions.js";
import { field, radios, select, textInput } from "./fields.js";
import { disclosure, row } from "./parts.js";
import { ADVANCED, COMMON, GOALS, NOT_WITH_SMOOTHING, SMOOTHING } from "./train-options.js";

function nameFrom(dataset) {
  const stem = (dataset.name ?? "").toLowerCase().replace(/\..*/s, "");
  return stem.replace(/[^a-z0-9_-]+/g, "-").replace(/^[^a-z]+|-+$/g, "").slice(0, 63) || "model";
}

const draftName = (datasetId) => `training ${datasetId}`;

/** Fills the form of a dataset ahead of opening it. Keys are `name` and the options. */
export const presetTraining = (datasetId, values) => remember(draftName(datasetId), values);
export const savedTraining = (datasetId) => recall(draftName(datasetId));

export async function trainForm(dataset, signal) {
  const presets = (await get("presets", { signal })).items;
  const saved = savedTraining(dataset.id) ?? {};
  const { columns } = dataset;
  const goal = radios("Goal", GOALS, saved.goal ?? "");
  const target = select([["", "Choose a column"], ...columns.map((own) => own.name)], saved.target, { required: true });
  const type = select([["auto", "Automatic"], ...presets.map((own) => [own.type, own.title])], saved.type);
  const name = textInput(saved.name ?? nameFrom(dataset), {
    required: true,
    pattern: "[a-z][a-z0-9_\\-]{0,62}",
    title: "Lower-case letters, digits, _ and -, starting with a letter.",
  });
  const options = [...COMMON, ...ADVANCED];
  const controls = new Map(options.map(([option, make]) => [option, make(saved[option], columns)]));
  const elementsOf = (some) => some.map(([option]) => controls.get(option).element);
  const advanced = disclosure("More options", h("div", { class: "fields" }, elementsOf(ADVANCED)));
  advanced.open = ADVANCED.some(([option]) => controls.get(option).value.length > 0);

  let automatic = { question: null, type: null };

  /** Only decides which fields to show. Training chooses again, and reports any fault. */
  async function askAutomatic() {
    const query = {
      dataset: dataset.id,
      target: target.value,
      separator: controls.get("separator").element.hidden ? null : controls.get("separator").value,
      categorical: controls.get("categorical").value.find((name) => name === target.value),
    };
    const question = JSON.stringify(query);
    if (!target.value || question === automatic.question) return;
    const asked = (automatic = { question, type: null });
    asked.type = await get("presets", { query, signal }).then((reply) => reply.automatic, () => null);
    if (asked === automatic) showWhatApplies();
  }

  const chosenGoal = () => (!goal.element.hidden && goal.value) || undefined;

  function showWhatApplies() {
    const [chosen, likely] = [type.value, automatic.type].map((name) => presets.find((own) => own.type === name));
    const state = { target: columns.find((own) => own.name === target.value), chosen, preset: chosen ?? likely };
    const takes = (option) => (state.preset ? [state.preset] : presets).every((own) => own.options.includes(option));
    goal.element.hidden = Boolean(state.preset) && !takes("smooth");
    Object.assign(state, { columns, takes, goal: chosenGoal() });
    for (const [option, , applies] of options) controls.get(option).element.hidden = !(applies ? applies(state) : takes(option));
    const isSet = (option) => !controls.get(option).element.hidden && controls.get(option).value.length > 0;
    if (state.goal || SMOOTHING.some(isSet) || controls.get("interactions").value.trim() === "auto") {
      for (const option of NOT_WITH_SMOOTHING) controls.get(option).element.hidden = true;
    }
    if (!chosen) askAutomatic();
  }

  function save() {
    const values = Object.fromEntries([...controls].map(([option, control]) => [option, control.value]));
    presetTraining(dataset.id, { ...values, goal: goal.value, target: target.value, type: type.value, name: name.value });
    showWhatApplies();
  }

  async function train() {
    const shown = [...controls].filter(([, control]) => !control.element.hidden);
    const { more_targets: more, ...given } = Object.fromEntries(shown.map(([option, control]) => [option, control.read()]));
    const targets = more ? [...new Set([target.value, ...more])] : target.value;
    const json = { smooth: chosenGoal(), ...given, dataset: dataset.id, target: targets, type: type.value };
    const job = await post(`models/${name.value}/train`, { json, signal });
    location.hash = `#/jobs/${job.id}`;
  }

  const output = outlet();
  showWhatApplies();
  return h(
    "form",
    { class: "stack", oninput: save, onsubmit: action(output, train) },
    goal.element,
    h(
      "div",
      { class: "fields" },
      field("Target", target, "The column to predict."),
      field("Type", type, "Automatic goes by the target."),
      field("Model name", name, "A name in use gets its next version."),
      elementsOf(COMMON),
    ),
    advanced,
    output,
    row(h("button", { class: "primary" }, "Train")),
  );
}
