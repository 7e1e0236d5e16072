// Promoting, rolling back and deleting aliases. Each move names the version that it expects, so a stale page moves nothing.

import { call, get, post } from "../core/api.js";
import { ask, confirmed } from "../core/dialog.js";
import { h } from "../core/dom.js";
import { isAdmin } from "../core/role.js";
import { actionButton } from "./actions.js";
import { deleteButton } from "./deleting.js";
import { AS_NAME, field, noteField, textInput } from "./fields.js";
import { warnOnNextPage } from "./messages.js";
import { prose } from "./option-names.js";

const STALE = ["alias_moved", "alias_not_found"];
const UNSAFE = ["new_inputs", "new_outputs"];

/** The server's refusal of a stale move is worded for programs. This says it for people, on the page as it now is. */
async function unlessStale(model, alias, move) {
  try {
    warnOnNextPage((await move()).warnings);
  } catch (error) {
    if (!STALE.includes(error.code)) throw error;
    const { aliases } = await get(`models/${model}`);
    const change = Object.hasOwn(aliases, alias) ? `now points at version ${aliases[alias]}` : "has been deleted";
    const message = `Since this page was opened, ${alias} ${change}, so nothing was moved. The page is up to date now: try again if you still want to.`;
    warnOnNextPage([{ code: error.code, severity: "warning", message }]);
  }
}

async function promote(model, version, refresh) {
  const input = textInput("production", {
    required: true,
    ...AS_NAME,
    suggestions: Object.keys(model.aliases),
  });
  const note = noteField();
  const body = [
    h("p", {}, `Requests that name no version go to production if it is set, and now go to version ${model.default_version}.`),
    field("Alias", input, "It moves from the next request on."),
    note.element,
  ];
  if (!(await ask(`Promote version ${version}`, body, h("button", { class: "primary", value: "yes" }, "Promote")))) return;
  const alias = input.value;
  const expected = Object.hasOwn(model.aliases, alias) ? model.aliases[alias] : 0;
  const put = (force) => call("PUT", `models/${model.name}/aliases/${alias}`, { json: { version, expected_version: expected, force, note: note.value } });
  const move = (force) => unlessStale(model.name, alias, () => put(force));
  try {
    await move(false);
  } catch (error) {
    if (!UNSAFE.includes(error.code)) throw error;
    const reasons = [
      h("p", {}, `Programs that call ${alias} now get version ${expected}. With version ${version}:`),
      h("ul", { class: "reasons" }, error.errors.map(({ message }) => h("li", {}, prose(message)))),
    ];
    if (!(await confirmed("Callers may break", reasons, "Promote anyway", "danger"))) return;
    await move(true);
  }
  refresh();
}

export function promoteButton(model, version, output, refresh, kind = "") {
  const attributes = { class: kind, "aria-label": `Promote version ${version}` };
  return isAdmin() && actionButton("Promote", output, () => promote(model, version, refresh), attributes);
}

export function rollBackButton({ model, alias, version }, output, refresh) {
  async function rollBack() {
    const text = `${alias} will go from version ${version} to the one that it named before, from the next request on.`;
    const note = noteField();
    if (!(await confirmed(`Roll back ${alias}?`, [h("p", {}, text), note.element], "Roll back"))) return;
    const json = { expected_version: version, note: note.value };
    await unlessStale(model, alias, () => post(`models/${model}/aliases/${alias}/rollback`, { json }));
    refresh();
  }
  return isAdmin() && actionButton("Roll back", output, rollBack, { class: "small", "aria-label": `Roll back ${alias}` });
}

export function deleteAliasButton({ model, alias }, output, refresh) {
  async function consequence() {
    const failing = `Requests that name ${alias} will fail.`;
    if (alias !== "production") return failing;
    const { latest_version: latest } = await get(`models/${model}`);
    return `${failing} Those that name no version will go to version ${latest}, and then to each new one.`;
  }
  const removal = { what: `the alias ${alias}`, path: `models/${model}/aliases/${alias}`, consequence, then: refresh };
  return deleteButton(removal, output, "small quiet");
}
