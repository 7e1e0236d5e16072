// The API key, and the dialog that asks for it.

import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { recall, remember } from "./memory.js";

let asking = null;

export const currentKey = () => recall("key");

/** Resolves to whether the key was changed. Requests that are refused together share one dialog. */
export function askForKey(refusal) {
  return (asking ??= prompt(refusal).finally(() => (asking = null)));
}

async function prompt(refusal) {
  const input = h("input", { type: "password", required: true, autocomplete: "off", autofocus: true });
  const answer = await ask(
    "This server needs a key",
    [
      refusal && h("p", { class: "message bad", role: "alert" }, refusal),
      h("label", { class: "field" }, h("span", { class: "label" }, "API key"), input),
      h(
        "p",
        { class: "hint" },
        "Ask the server’s operator; a server that made its own key printed it at start. It is kept until this tab closes.",
      ),
    ],
    [
      h("button", { class: "primary", value: "use" }, "Use this key"),
      currentKey() && h("button", { value: "forget", formnovalidate: true }, "Forget the key"),
    ],
  );
  if (answer) remember("key", answer === "use" ? input.value.trim() : null);
  dispatchEvent(new Event("keyasked"));
  return Boolean(answer);
}
