// Promoting and rolling back. Each move names the version that it expects, so a stale page moves nothing.

import { call, post } from "../core/api.js";
import { ask, confirmed } from "../core/dialog.js";
import { h } from "../core/dom.js";
import { actionButton } from "./actions.js";
import { field, textInput } from "./fields.js";

async function promote(model, version, refresh) {
  const input = textInput("production", {
    required: true,
    pattern: "[a-z][a-z0-9_\\-]{0,62}",
    title: "Lower-case letters, digits, _ and -, starting with a letter.",
    suggestions: Object.keys(model.aliases),
  });
  const body = [
    h("p", {}, `Requests that name no version go to production if it is set, and now go to version ${model.default_version}.`),
    field("Alias", input, "It moves from the next request on."),
  ];
  if (!(await ask(`Promote version ${version}`, body, h("button", { class: "primary", value: "yes" }, "Promote")))) return;
  const alias = input.value;
  const expected = Object.hasOwn(model.aliases, alias) ? model.aliases[alias] : 0;
  const move = (force) => call("PUT", `models/${model.name}/aliases/${alias}`, { json: { version, expected_version: expected, force } });
  try {
    await move(false);
  } catch (error) {
    if (error.code !== "new_inputs") throw error;
    if (!(await confirmed("Callers may break", error.message, "Promote anyway", "danger"))) return;
    await move(true);
  }
  refresh();
}

export function promoteButton(model, version, output, refresh, kind = "") {
  const attributes = { class: kind, "aria-label": `Promote version ${version}` };
  return actionButton("Promote", output, () => promote(model, version, refresh), attributes);
}

export function rollBackButton({ model, alias, version }, output, refresh) {
  async function rollBack() {
    const text = `${alias} will go from version ${version} to the one that it named before, from the next request on.`;
    if (!(await confirmed(`Roll back ${alias}?`, text, "Roll back"))) return;
    await post(`models/${model}/aliases/${alias}/rollback`, { json: { expected_version: version } });
    refresh();
  }
  return actionButton("Roll back", output, rollBack, { class: "small", "aria-label": `Roll back ${alias}` });
}
