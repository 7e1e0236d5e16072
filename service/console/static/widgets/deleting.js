// The button that deletes something, once the person has confirmed it.

import { remove } from "../core/api.js";
import { confirmed } from "../core/dialog.js";
import { h } from "../core/dom.js";
import { isAdmin } from "../core/role.js";
import { actionButton } from "./actions.js";
import { noteField } from "./fields.js";
import { warnOnNextPage } from "./messages.js";

const alreadyGone = (what) => ({ code: "already_deleted", severity: "warning", message: `Since this page was opened, ${what} has been deleted.` });

/** `consequence` is text, or a function that finds it. `then` is the next page's address, or a function to call. */
export function deleteButton({ what, path, consequence, then }, output, kind = "quiet") {
  async function confirmAndDelete() {
    const note = noteField();
    const text = typeof consequence === "function" ? await consequence() : consequence;
    if (!(await confirmed(`Delete ${what}?`, [h("p", {}, `${text} This can’t be undone.`), note.element], "Delete", "danger"))) return;
    warnOnNextPage(await remove(path, note.value).catch((error) => (error.status === 404 && error.code ? [alreadyGone(what)] : Promise.reject(error))));
    if (typeof then === "function") then();
    else location.replace(then);
  }
  return isAdmin() && actionButton("Delete", output, confirmAndDelete, { class: kind, "aria-label": `Delete ${what}` });
}
