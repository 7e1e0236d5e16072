// Choosing a table file and how to read it, and sending it.

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plain } from "../core/format.js";
import { disclosure, hint } from "./parts.js";
import { readOptionFields } from "./read-options.js";

/** By its first bytes, those of a ZIP archive or of an .xls file, so that no large table is sent for nothing. */
const mayBeWorkbook = async (file) => ["80,75", "208,207"].includes(String(new Uint8Array(await file.slice(0, 2).arrayBuffer())));

/** `onChoose` is called when a file is picked or dropped. `given` are read options to start with, and `columns` the names to offer. */
export function tableUpload({ file = null, onChoose, given, columns } = {}) {
  let sending = null;
  let firstOptions = given;
  let sheetsOf = null;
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
  let fields = readOptionFields(given, columns);
  const place = h("div", {}, fields.element);
  const noSheets = h("div", { class: "stack" });
  const options = disclosure("Read options", noSheets, place);
  options.addEventListener("toggle", offerSheets);
  const bar = h("progress", { "aria-label": "Upload" });
  const stage = h("span", { class: "hint" });
  const progress = h("div", { class: "stack tight", hidden: true }, bar, stage);

  /** Only once the list is unfolded, since it sends the whole file. A failure is shown, and tried again at the next unfolding. */
  async function offerSheets() {
    if (!file || sheetsOf === file || !options.open) return;
    const asked = (sheetsOf = file);
    const form = new FormData();
    form.append("file", file);
    fill(noSheets);
    try {
      const { sheets } = (await mayBeWorkbook(asked)) ? await post("sheets", { form }) : { sheets: [] };
      if (asked === file) fields.offerSheets(sheets);
    } catch (error) {
      if (asked !== file) return;
      sheetsOf = null;
      fill(noSheets, hint(`The sheets can’t be listed. ${error.message}`));
    }
  }

  function readIfSound() {
    try {
      return fields.read();
    } catch {
      return given; // Sending will say what is wrong.
    }
  }

  function choose(chosen) {
    if (!chosen) return;
    sending?.abort();
    // What was set for one file says nothing of another, so the options go back to what they were before it.
    if (!file) firstOptions = readIfSound();
    else if (chosen.name !== file.name) fill(place, (fields = readOptionFields(firstOptions)).element);
    file = chosen;
    input.value = ""; // Lets the same file be chosen again once it has been mended.
    fill(name, file.name);
    offerSheets();
    setTimeout(() => onChoose?.()); // After the work that the abort has ended.
  }

  function onProgress(fraction) {
    if (fraction < 1) bar.value = fraction;
    else bar.removeAttribute("value");
    fill(stage, fraction < 1 ? `Uploading: ${Math.floor(fraction * 100)}%` : "Reading the table…");
  }

  /** `leftOut` are read options not to send. */
  async function send(path, query, signal, leftOut = []) {
    const form = new FormData();
    for (const [option, value] of Object.entries(fields.read())) if (!leftOut.includes(option)) form.append(option, plain(value));
    form.append("file", file);
    sending = new AbortController();
    onProgress(0);
    progress.hidden = false;
    try {
      return await post(path, { form, query, signal: AbortSignal.any([signal, sending.signal]), onProgress });
    } finally {
      progress.hidden = true;
    }
  }

  return {
    element: h("div", { class: "stack" }, zone, options, progress),
    options,
    send,
    read: () => fields.read(),
    get file() {
      return file;
    },
  };
}

export const chooseFirst = () => h("p", { class: "message warn" }, "Choose a file first.");
