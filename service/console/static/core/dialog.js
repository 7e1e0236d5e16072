// Modal questions.

import { h, newId } from "./dom.js";

/** Resolves to the value of the button pressed, or to "" for Cancel and Escape. Enter presses the first, but if that is dangerous Cancel has the focus. */
export function ask(title, body, buttons) {
  const id = newId();
  const cancel = () => dialog.close();
  const submit = (event) => {
    event.preventDefault();
    dialog.close(event.submitter.value);
  };
  const isDangerous = [buttons].flat()[0].classList.contains("danger");
  const dialog = h(
    "dialog",
    { "aria-labelledby": id },
    h(
      "form",
      { class: "stack", onsubmit: submit },
      h("h2", { id }, title),
      body,
      h("div", { class: "row" }, buttons, h("button", { type: "button", onclick: cancel, autofocus: isDangerous }, "Cancel")),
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

/** `body` is a sentence, or elements. */
export async function confirmed(title, body, verb, kind = "primary") {
  return Boolean(await ask(title, typeof body === "string" ? h("p", {}, body) : body, h("button", { class: kind, value: "yes" }, verb)));
}
