// The form that starts a training job on a dataset.

import { Problem, get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { listed, shorten } from "../core/format.js";
import { recall, remember } from "../core/memory.js";
import { action, outlet } from "./actions.js";
import { field, radios, select } from "./fields.js";
import { problemBox } from "./messages.js";
import { modelNameField } from "./model-name.js";
import { pointAtFields, standsFor } from "./option-names.js";
import { disclosure, hint, row } from "./parts.js";
import { ADVANCED, COMMON, FEATURE_LISTS, GOALS, NOT_WITH_SMOOTHING, ROLES, SMOOTHING, savedFromRequest } from "./train-options.js";

const draftName = (datasetId) => `training ${datasetId}`;

/** Fills the form of a dataset ahead of opening it. Keys are `name` and the options. */
export const presetTraining = (datasetId, values) => remember(draftName(datasetId), values);

/** With an `earlier` training, the form opens with its options, and not with what was last typed. */
export async function trainForm(dataset, earlier, signal) {
  const presets = (await get("presets", { signal })).items;
  const { columns } = dataset;
  const repeated = earlier && savedFromRequest(earlier.request, columns);
  const saved = earlier ? { ...repeated.saved, name: earlier.model, meant: earlier.model, sent: repeated.saved } : (recall(draftName(dataset.id)) ?? {});
  const goal = radios("Goal", GOALS, saved.goal ?? "");
  const target = select([["", "Choose a column"], ...columns.map((own) => own.name)], saved.target, { required: true });
  const type = select([["auto", "Automatic"], ...presets.map((own) => [own.type, own.title])], saved.type);
  const name = await modelNameField(dataset, saved, signal);
  const options = [...COMMON, ...ADVANCED];
  const controls = new Map(options.map(([option, make]) => [option, make(saved[option], columns)]));
  for (const [option, { element }] of controls) standsFor(option, element);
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

  function showWhatApplies({ untick = false } = {}) {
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
    // What an earlier training took applies, whatever the rules above expect.
    if (saved.sent?.target === target.value && (saved.sent.type ?? "auto") === type.value && saved.sent.goal === goal.value) {
      for (const [option, control] of controls) if (option in saved.sent && control.value.length > 0) control.element.hidden = false;
    }
    const valuesOf = (some) => some.filter(isSet).flatMap((option) => controls.get(option).value);
    controls.get("more_targets").spare([target.value], untick);
    for (const option of FEATURE_LISTS) controls.get(option).spare([target.value, ...valuesOf(["more_targets", ...ROLES])], untick);
    if (!chosen) askAutomatic();
  }

  function save() {
    const values = Object.fromEntries([...controls].map(([option, control]) => [option, control.value]));
    presetTraining(dataset.id, { ...values, goal: goal.value, target: target.value, type: type.value, name: name.value, meant: name.meant, sent: saved.sent });
    // From here on, a reload or Back is to find what was typed.
    if (earlier) history.replaceState(null, "", location.href.replace(/(#[^?]*)\?.*/, "$1"));
    showWhatApplies({ untick: true });
  }

  async function train() {
    const shown = [...controls].filter(([, control]) => !control.element.hidden);
    const { more_targets: more, ...given } = Object.fromEntries(shown.map(([option, control]) => [option, control.read()]));
    const targets = more ? [...new Set([target.value, ...more])] : target.value;
    const json = { smooth: chosenGoal(), ...given, dataset: dataset.id, target: targets, type: type.value };
    if (!(await name.confirm())) return;
    save();
    const job = await post(`models/${name.value}/train`, { json, signal });
    location.hash = `#/jobs/${job.id}`;
  }

  const output = outlet();
  showWhatApplies();
  const form = h(
    "form",
    { class: "stack", oninput: save, onsubmit: action(output, train) },
    earlier && hint(`Filled in with the options of ${earlier.title}.`, earlier.isResolved && " It has no record of its request, so what it chose for itself is fixed here."),
    repeated?.absent.length > 0 && h("p", { class: "message warn" }, `This table lacks ${shorten(listed(repeated.absent), 200)}, which those options named.`),
    goal.element,
    h(
      "div",
      { class: "fields" },
      standsFor("target", field("Target", target, "The column to predict.")),
      standsFor("type", field("Type", type, "Automatic goes by the target.")),
      name.element,
      elementsOf(COMMON),
    ),
    advanced,
    output,
    row(h("button", { class: "primary" }, "Train")),
  );
  if (earlier?.error) pointAtFields(fill(output, problemBox(new Problem(earlier.error))), form);
  return form;
}
