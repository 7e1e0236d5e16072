// Turns a file into a stored dataset, and opens it.

import { h } from "../core/dom.js";
import { action, outlet } from "./actions.js";
import { hint, row } from "./parts.js";
import { chooseFirst, tableUpload } from "./upload.js";

/** The file behind each dataset made since the last reload, so that it can be read again another way. */
const sources = new Map();

/** The options that read a file as this dataset was read. What was detected is left open, as another sheet may differ. */
const optionsOf = ({ read: { sheet, encoding, types }, read_as_given: given }) => ({ encoding, types, ...given, sheet });

/** With a `dataset`, the form reads its file again. Otherwise `given` are read options, and `query` goes on to the new page. */
export function intakeForm(signal, { dataset: again, given, query = "" } = {}) {
  const output = outlet();
  const submit = h("button", { hidden: !again }, "Read again");
  const store = action(output, async () => {
    if (!upload.file) return chooseFirst();
    try {
      const { file } = upload;
      const { id } = await upload.send("datasets", {}, signal);
      sources.set(id, file);
      location.hash = `#/datasets/${id}${String(query) && `?${query}`}`;
    } catch (error) {
      submit.hidden &&= error.name === "AbortError";
      upload.options.open ||= error.status === 422;
      throw error;
    }
  });
  const upload = again
    ? tableUpload({ file: sources.get(again.id), given: optionsOf(again), columns: again.columns.map(({ name }) => name) })
    : tableUpload({ onChoose: store, given });
  const lost = again && !upload.file && hint(`The server keeps the table but not the file, so choose ${again.name ?? "it"} again.`);
  return h("form", { class: "stack", onsubmit: store }, lost, upload.element, output, row(submit));
}
