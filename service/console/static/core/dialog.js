// Modal questions.

import { h, newId } from "./dom.js";

/** Resolves to the value of the button pressed, or to "" for Cancel and Escape. Enter presses the first. */
export function ask(title, body, buttons) {
  const id = newId();
  const cancel = () => dialog.close();
  const submit = (event) => {
    event.preventDefault();
    dialog.close(event.submitter.value);
  };
  const dialog = h(
    "dialog",
    { "aria-labelledby": id },
    h(
      "form",
      { class: "stack", onsubmit: submit },
      h("h2", { id }, title),
      body,
      h("div", { class: "row" }, buttons, h("button", { type: "button", onclick: cancel }, "Cancel")),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", cancel);
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      removeEventListener("hashchange", cancel);
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}

export async function confirmed(title, text, verb, kind = "primary") {
  return Boolean(await ask(title, h("p", {}, text), h("button", { class: kind, value: "yes" }, verb)));
}
