// A field for each feature of a version.

import { h } from "../core/dom.js";
import { count, number, plain, typedNumber } from "../core/format.js";
import { field, select, textInput } from "./fields.js";

const MOST_IN_A_MENU = 100;
const MOST_SUGGESTED = 2000;

/** A menu whose last entry opens a box for a level that training never saw. */
function levelMenu(name, levels, text) {
  const menu = select([...levels, ["", "(missing)"], ["", "(a new level…)"]], text);
  const isNew = () => menu.selectedIndex === menu.length - 1;
  if (menu.value !== text) menu.selectedIndex = menu.length - 1;
  const box = textInput(isNew() ? text : "", { "aria-label": `New level of ${name}`, placeholder: "Type it", hidden: !isNew() });
  menu.addEventListener("input", () => (box.hidden = !isNew()));
  return { control: menu, below: box, text: () => (isNew() ? box : menu).value };
}

/** Gives {control, help, read(text)}, and perhaps {below, text()}. `read` is never given blank text. */
function inputFor({ name, type, levels, min, max, size, words }, text) {
  if (type === "list") {
    return { control: textInput(text), help: `A list, such as ["a", "b"]. ${count(words, "tag")} known`, read: (typed) => typed };
  }
  if (words) return { control: h("textarea", { rows: 3 }, text), help: `Free text. ${count(words, "word")} known`, read: (typed) => typed };
  if (levels) {
    const byText = new Map(levels.map((level) => [plain(level), level]));
    const names = [...byText.keys()];
    const read = (typed) => byText.get(typed) ?? typed;
    if (names.length <= MOST_IN_A_MENU) return { ...levelMenu(name, names, text), read };
    return { control: textInput(text, { suggestions: names.slice(0, MOST_SUGGESTED) }), help: count(names.length, "level"), read };
  }
  if (type === "number") {
    return { control: textInput(text), help: min != null && `${number(min, 6)} to ${number(max, 6)} in training`, read: typedNumber };
  }
  if (type === "vector") {
    const read = (typed) => typed.replace(/^\[|\]$/g, "").trim().split(/\s*,\s*|\s+/).map(typedNumber);
    return { control: h("textarea", { rows: 3, spellcheck: "false" }, text), help: `${count(size, "number")}, with commas between`, read };
  }
  return { control: textInput(text), help: type === "date" && "A date, such as 2024-03-01", read: (typed) => typed };
}

/** `texts()` is what has been typed, to pass again as `saved`. `row()` is the same as JSON, where blank is null. */
export function rowForm({ features, example }, saved) {
  const inputs = features.map((feature, index) => {
    const typical = example.rows[0][feature.name];
    return { name: feature.name, ...inputFor(feature, saved?.[index] ?? (typical == null ? "" : feature.type === "list" ? JSON.stringify(typical) : plain(typical))) };
  });
  const textOf = ({ control, text }) => text?.() ?? control.value;
  const valueOf = (input) => (textOf(input).trim() ? input.read(textOf(input).trim()) : null);
  const fieldOf = ({ name, control, help, below }) => h("div", { class: "stack tight" }, field(name, control, help), below);
  return {
    element: h("div", { class: "fields" }, inputs.map(fieldOf)),
    texts: () => inputs.map(textOf),
    row: () => Object.fromEntries(inputs.map((input) => [input.name, valueOf(input)])),
  };
}
