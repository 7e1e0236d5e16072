// The front page: bring a table, or pick an example.

import { Problem, get, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { earlierTraining } from "../core/earlier.js";
import { action, awaited, outlet } from "../widgets/actions.js";
import { intakeForm } from "../widgets/intake.js";
import { card, hint, link, pageHead } from "../widgets/parts.js";
import { table } from "../widgets/table.js";
import { presetTraining } from "../widgets/train-form.js";
import { MODEL_COLUMNS } from "./lists.js";

const EXAMPLES = [
  ["houses", "Houses", "A price, from area, age and district.", "Linear", { target: "price" }],
  ["customers", "Customers", "Whether a customer will leave.", "Logistic", { target: "left" }],
  ["fruit", "Fruit", "Which of three kinds a fruit is.", "Softmax", { target: "kind" }],
  ["songs", "Songs", "Every mood that fits a song.", "Multi-label", { target: "moods", separator: "|" }],
];
const MODELS_SHOWN = 5;

async function storeExample(name, preset, signal) {
  const reply = await fetch(`static/examples/${name}.csv`, { signal }).catch(() => null);
  if (!reply?.ok) throw new Problem({ detail: "The example didn’t load. Check that the server is running, and try again." });
  const form = new FormData();
  form.append("file", await reply.blob(), `${name}.csv`);
  const { id } = await post("datasets", { form, signal });
  presetTraining(id, preset);
  location.hash = `#/datasets/${id}`;
}

function modelsCard({ items, next }) {
  return items.length > 0 && card("Models", table("Models", MODEL_COLUMNS, items), next && link("#/models", "All models"));
}

export async function startPage({ query, signal }) {
  const earlier = await earlierTraining(query, signal);
  const output = outlet();
  const examples = EXAMPLES.map(([name, title, about, type, preset]) =>
    h(
      "button",
      { type: "button", class: "example", onclick: action(output, () => storeExample(name, preset, signal)) },
      h("strong", {}, title),
      h("span", { class: "hint" }, about),
      h("span", { class: "badge accent" }, type),
    ),
  );
  return [
    pageHead("Train a model", "Bring a table, choose the column to predict, and get a model that answers over HTTP."),
    card(
      "Your table",
      earlier && hint(`The table of ${earlier.title} is no longer stored. Choose a file, and the same options will be filled in.`),
      intakeForm(signal, { given: earlier?.request, query }),
    ),
    card("Or an example", h("div", { class: "examples" }, examples), output),
    awaited(get("models", { query: { limit: MODELS_SHOWN }, signal }).then(modelsCard)),
  ];
}
