// Choosing a table file and how to read it, and sending it.

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { field, select, textInput } from "./fields.js";
import { disclosure } from "./parts.js";

const DETECT = ["", "Detect"];

function readOptions() {
  return [
    ["format", "Format", select([DETECT, "csv", "excel", "parquet", "arrow", "json", "jsonl"])],
    ["delimiter", "Delimiter", textInput("", { placeholder: "Detect", suggestions: ["comma", "semicolon", "tab", "pipe", "space"] })],
    ["decimal", "Decimal mark", select([DETECT, [".", "Point: 1.5"], [",", "Comma: 1,5"]])],
    ["encoding", "Encoding", textInput("", { placeholder: "utf-8", suggestions: ["cp1252", "utf-16"] })],
    ["header", "Header line", textInput("", { placeholder: "Detect" }), "A line number, or false for none."],
    ["sheet", "Sheet", textInput("", { placeholder: "Detect" }), "A name, or a number from 1."],
    ["day_first", "01/02/2024 is", select([DETECT, ["true", "1 February"], ["false", "January 2"]])],
    ["missing_values", "Missing values", textInput(""), 'Such as -999, or ["NA", "-999"].'],
    ["types", "Column types", textInput(""), 'Such as zip:text, or {"zip": "text", "day": "date"}.'],
  ];
}

/** `onChoose` is called when a file is picked or dropped. */
export function tableUpload({ file = null, onChoose, openOptions = false } = {}) {
  const name = h("strong", {}, file?.name ?? "Drop a file here, or choose one");
  const input = h("input", { type: "file", class: "unseen", "aria-label": "Table file", onchange: () => choose(input.files[0]) });
  const highlight = (on) => () => zone.classList.toggle("over", on);
  const drop = (event) => {
    zone.classList.remove("over");
    choose(event.dataTransfer.files[0]);
  };
  const zone = h(
    "label",
    { class: "drop", ondragover: highlight(true), ondragleave: highlight(false), ondrop: drop },
    input,
    name,
    h("span", { class: "hint" }, "CSV, Excel, Parquet, Arrow, JSON or JSON Lines"),
  );
  const controls = readOptions();
  const options = disclosure("Read options", h("div", { class: "fields" }, controls.map(([, ...own]) => field(...own))));
  options.open = openOptions;
  const bar = h("progress", { "aria-label": "Upload" });
  const stage = h("span", { class: "hint" });
  const progress = h("div", { class: "stack tight", hidden: true }, bar, stage);

  function choose(chosen) {
    if (!chosen) return;
    file = chosen;
    input.value = ""; // Lets the same file be chosen again once it has been mended.
    fill(name, file.name);
    onChoose?.();
  }

  function onProgress(fraction) {
    if (fraction < 1) bar.value = fraction;
    else bar.removeAttribute("value");
    fill(stage, fraction < 1 ? `Uploading: ${Math.floor(fraction * 100)}%` : "Reading the table…");
  }

  async function send(path, query, signal) {
    const form = new FormData();
    for (const [option, , control] of controls) if (control.value) form.append(option, control.value);
    form.append("file", file);
    onProgress(0);
    progress.hidden = false;
    try {
      return await post(path, { form, query, signal, onProgress });
    } finally {
      progress.hidden = true;
    }
  }

  return {
    element: h("div", { class: "stack" }, zone, options, progress),
    options,
    send,
    get file() {
      return file;
    },
  };
}

export const chooseFirst = () => h("p", { class: "message warn" }, "Choose a file first.");
