// The server's messages name options as the API does. Beside a form, each name becomes a way to its field.

import { h } from "../core/dom.js";

// `name` or `name=value` anywhere; 'name' after "option", after another such, or before "can't be" at a sentence's start; name=value after "read option" or "set"; and an encoding given as an example.
const NAMED = /`([a-z_][a-z0-9_]*)(?:=\w+)?`|(?<=\boptions? (?:'[a-z_]+' (?:or|and) )?|(?:^|\. )(?='[a-z_]+' can't be))'([a-z_]+)'|(?<=read option |set )([a-z_]+)=([\w-]+)|encoding=([\w-]+)/g;

/** A message as text and elements. */
export function prose(text) {
  const parts = [];
  let end = 0;
  for (const { 0: whole, 1: ticked, 2: quoted, 3: assigned, 4: value, 5: example, index } of text.matchAll(NAMED)) {
    const name = ticked ?? quoted ?? assigned ?? "encoding";
    parts.push(text.slice(end, index), h("code", { "data-names": name, "data-value": value, "data-example": example }, quoted ?? whole.replaceAll("`", "")));
    end = index + whole.length;
  }
  return [...parts, text.slice(end)];
}

/** Marks a field as the one that sets an option. `spell(value)` words a value as the field does. */
export function standsFor(option, element, spell = (value) => value) {
  element.dataset.option = option;
  return Object.assign(element, { spell });
}

function reveal(field) {
  for (let part = field; part; part = part.parentElement.closest("details")) if (part !== field) part.open = true;
  const control = field.querySelector("input, select, summary, button");
  control.focus();
  control.scrollIntoView({ block: "center" });
}

/** Replaces the names in `messages` with the labels of the fields of `form`. Those that an error names are outlined. */
export function pointAtFields(messages, form) {
  if (!form) return;
  for (const field of form.querySelectorAll(".named")) field.classList.remove("named");
  for (const code of messages.querySelectorAll("code[data-names]")) {
    const { names, value, example } = code.dataset;
    const field = form.querySelector(`[data-option="${names}"]:not([hidden])`);
    if (!field) continue;
    if (code.closest("[role=alert]")) field.classList.add("named");
    const label = example ? field.spell(example) : [...field.querySelectorAll(".label")].map((own) => own.textContent).join(" / ");
    code.replaceWith(h("button", { type: "button", class: "pointer", onclick: () => reveal(field) }, label), value ? ` to “${field.spell(value)}”` : "");
  }
}
