// Turns a file into a stored dataset, and opens it.

import { h } from "../core/dom.js";
import { action, outlet } from "./actions.js";
import { row } from "./parts.js";
import { chooseFirst, tableUpload } from "./upload.js";

/** The file behind each dataset made since the last reload, so that it can be read again another way. */
const sources = new Map();

/** With `again`, a dataset's id, the form is for reading that dataset's file with other options. */
export function intakeForm(signal, again = null) {
  const output = outlet();
  const submit = h("button", { hidden: !again }, "Read again");
  const store = action(output, async () => {
    if (!upload.file) return chooseFirst();
    try {
      const { id } = await upload.send("datasets", {}, signal);
      sources.set(id, upload.file);
      location.hash = `#/datasets/${id}`;
    } catch (error) {
      submit.hidden = false;
      upload.options.open ||= error.status === 422;
      throw error;
    }
  });
  const upload = tableUpload({ file: sources.get(again), onChoose: again ? null : store, openOptions: Boolean(again) });
  return h("form", { class: "stack", onsubmit: store }, upload.element, output, row(submit));
}
