// The button that deletes something, once the person has confirmed it.

import { call } from "../core/api.js";
import { confirmed } from "../core/dialog.js";
import { actionButton } from "./actions.js";

/** `then` is the address of the page that replaces this one. */
export function deleteButton({ what, path, consequence, then }, output) {
  async function remove() {
    if (!(await confirmed(`Delete ${what}?`, `${consequence} This can’t be undone.`, "Delete", "danger"))) return;
    await call("DELETE", path);
    location.replace(then);
  }
  return actionButton("Delete", output, remove, { class: "quiet", "aria-label": `Delete ${what}` });
}
