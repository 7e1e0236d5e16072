// Downloads of a version, to run elsewhere.

import { download } from "../core/api.js";
import { h } from "../core/dom.js";
import { action, outlet } from "../widgets/actions.js";
import { field, select, textInput } from "../widgets/fields.js";
import { card, hint, row } from "../widgets/parts.js";

const DIALECTS = [["postgresql", "PostgreSQL"], ["sqlite", "SQLite"], ["duckdb", "DuckDB"]];

export function exportTab({ model, version }) {
  function offer(format, title, about, controls = {}) {
    const output = outlet();
    const save = () => {
      const query = Object.fromEntries(Object.entries(controls).map(([name, [, control]]) => [name, control.value]));
      const stem = [model, version, query.dialect].filter(Boolean).join("-");
      return download(`models/${model}/versions/${version}/export`, { format, ...query }, `${stem}.${format}`);
    };
    const fields = Object.values(controls).map((own) => field(...own));
    const form = h("form", { class: "stack", onsubmit: action(output, save) }, fields.length > 0 && h("div", { class: "fields" }, fields), row(h("button", {}, `Download ${title}`)), output);
    return card(title, hint(about), form);
  }

  return [
    h(
      "div",
      { class: "columns" },
      offer("json", "JSON", "The whole version. Another fitserve server can import it as an identical model."),
      offer("onnx", "ONNX", "A graph for ONNX Runtime, with one input for each raw column."),
    ),
    offer("sql", "SQL", "One SELECT that adds the predictions to a table’s columns.", {
      dialect: ["Dialect", select(DIALECTS)],
      table_schema: ["Schema", textInput("", { placeholder: "None" }), "The schema that the table is in."],
      table: ["Table", textInput("data", { required: true })],
    }),
  ];
}
