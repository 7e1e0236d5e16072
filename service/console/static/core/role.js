// What the key in use may do, so that a page offers nothing that would be refused. The server does the refusing.

import { get } from "./api.js";

let role = "admin";

/** Asked before each page is built, since the key or its role may have changed. */
export async function learnRole(signal) {
  ({ role } = await get("whoami", { signal }));
  return role;
}

/** Only an admin key changes anything, sends a file or sees a dataset. Any key may predict. */
export const isAdmin = () => role === "admin";
