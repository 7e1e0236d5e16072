// Labelled form controls.

import { fill, h, newId } from "../core/dom.js";
import { number, shorten } from "../core/format.js";

const MOST_TICKS = 200;

/** The attributes of an input for the name of a model or alias. */
export const AS_NAME = { pattern: "[a-z][a-z0-9_\\-]{0,62}", title: "Lower-case letters, digits, _ and -, starting with a letter." };

export function field(label, control, help) {
  control.id = newId();
  const note = help && h("span", { class: "hint", id: newId() }, help);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div", { class: "field" }, h("label", { class: "label", for: control.id }, label), control, note, control.suggestions);
}

export function textInput(value, { suggestions, ...attributes } = {}) {
  const input = h("input", { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
  input.value = value ?? "";
  if (suggestions) {
    input.suggestions = h("datalist", { id: newId() }, suggestions.map((text) => h("option", { value: text })));
    input.setAttribute("list", input.suggestions.id);
  }
  return input;
}

/** Why a change is made. Enter in a text area submits nothing, so writing a note can't set off a deletion. */
export function noteField() {
  const input = h("textarea", { class: "note", rows: 2, maxlength: 1000 });
  return {
    element: field("Note", input, "Optional. It stays in the history for good."),
    get value() {
      return input.value.trim() || undefined;
    },
  };
}

/** `choices` are texts, or [value, text]. */
export function select(choices, value, attributes = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const element = h("select", attributes, pairs.map(([own, text]) => h("option", { value: own }, shorten(text, 80))));
  if (pairs.some(([own]) => own === value)) element.value = value;
  return element;
}

export function checkbox(label, checked) {
  const input = h("input", { type: "checkbox", checked });
  return { input, element: h("label", { class: "tick" }, input, h("span", {}, label)) };
}

/** One of a few `choices`, each [value, title, help]. */
export function radios(label, choices, value) {
  const name = newId();
  const inputs = choices.map(([own]) => h("input", { type: "radio", name, value: own, checked: own === value }));
  const option = ([, title, help], k) => h("label", { class: "choice" }, inputs[k], h("span", {}, h("strong", {}, title), h("span", { class: "hint" }, help)));
  return {
    element: h("div", { class: "choices", role: "radiogroup", "aria-label": label }, choices.map(option)),
    get value() {
      return inputs.find((input) => input.checked).value;
    },
  };
}

/** Ticks among any number of names. `value` is the list of those ticked. */
export function picker(label, names, value, whenEmpty) {
  const chosen = new Set((value ?? []).filter((name) => names.includes(name)));
  let spared = [];
  const summary = h("span");
  const list = h("div", { class: "ticks" });
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": `Filter: ${label}`, oninput: draw });
  const matching = () => names.filter((name) => name.toLowerCase().includes(filter.value.toLowerCase()));
  const describe = () => fill(summary, chosen.size > 3 ? `${number(chosen.size)} ticked` : [...chosen].join(", ") || whenEmpty);

  function tick(name) {
    const { input, element } = checkbox(name, chosen.has(name));
    input.addEventListener("input", () => {
      chosen[input.checked ? "add" : "delete"](name);
      describe();
    });
    return element;
  }

  function draw() {
    const found = matching();
    const more = found.length - MOST_TICKS;
    fill(list, found.slice(0, MOST_TICKS).map(tick), more > 0 && h("p", { class: "hint" }, `Filter to see ${number(more)} more.`));
  }

  const setAll = (verb) => () => {
    for (const name of matching()) if (verb === "delete" || !spared.includes(name)) chosen[verb](name);
    draw();
    describe();
    list.dispatchEvent(new Event("input", { bubbles: true }));
  };
  filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  const tools = h(
    "div",
    { class: "row nowrap" },
    filter,
    h("button", { type: "button", class: "small", onclick: setAll("add") }, "All"),
    h("button", { type: "button", class: "small", onclick: setAll("delete") }, "None"),
  );
  const details = h("details", { class: "picker", ontoggle: draw }, h("summary", {}, describe()), tools, list);
  return {
    element: h("div", { class: "field", role: "group", "aria-label": label }, h("span", { class: "label" }, label), details),
    get value() {
      return names.filter((name) => chosen.has(name));
    },
    /** Names that "All" passes over. With `untick`, one that is new among them loses its tick. */
    spare(others, untick) {
      const lost = others.filter((name) => untick && !spared.includes(name) && chosen.delete(name));
      spared = others;
      if (!lost.length) return;
      draw();
      describe();
    },
  };
}
