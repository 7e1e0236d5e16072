// Starting a job that predicts every row of a file.

import { h } from "../core/dom.js";
import { listed, shorten } from "../core/format.js";
import { action, outlet } from "../widgets/actions.js";
import { answerOptions } from "../widgets/answer-options.js";
import { card, hint, row } from "../widgets/parts.js";
import { chooseFirst, tableUpload } from "../widgets/upload.js";

export function scoreTab(version, signal) {
  const upload = tableUpload();
  const options = answerOptions(version);
  const output = outlet();

  async function score() {
    if (!upload.file) return chooseFirst();
    const job = await upload.send(`models/${version.model}/score`, { version: version.version, ...options.read() }, signal);
    location.hash = `#/jobs/${job.id}`;
  }

  const needed = shorten(listed(version.features.map(({ name }) => name)), 300);
  return card(
    "Score a file",
    hint(`You get the file’s columns back, with predictions added. It needs these columns: ${needed}`),
    h("form", { class: "stack", onsubmit: action(output, score) }, upload.element, options.element, output, row(h("button", { class: "primary" }, "Score"))),
  );
}
