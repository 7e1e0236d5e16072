// Work that a person starts: it runs once at a time, and its failure is shown beside it.

import { fill, h } from "../core/dom.js";
import { problemBox } from "./messages.js";
import { pointAtFields } from "./option-names.js";
import { spinner } from "./parts.js";

export const outlet = () => h("div", { class: "stack outlet", "aria-live": "polite" });

/** A listener that runs `work` and puts what it returns, or its error, in `output`. */
export function action(output, work) {
  let running = false;
  return async (event) => {
    event?.preventDefault();
    if (running) return;
    running = true;
    // Not `disabled`, which would take the keyboard's focus away.
    const control = event?.submitter ?? event?.currentTarget;
    control?.setAttribute("aria-busy", "true");
    fill(output);
    try {
      fill(output, await work());
    } catch (error) {
      fill(output, problemBox(error));
      if (event) output.scrollIntoView({ block: "nearest" });
    } finally {
      pointAtFields(output, output.closest("form"));
      running = false;
      control?.removeAttribute("aria-busy");
    }
  };
}

export function actionButton(text, output, work, attributes = {}) {
  return h("button", { type: "button", onclick: action(output, work), ...attributes }, text);
}

/** Holds the place of what `promise` will give. */
export function awaited(promise, onError = problemBox) {
  const place = h("div", { class: "stack" }, spinner("Loading…"));
  promise.catch(onError).then((content) => fill(place, content));
  return place;
}
