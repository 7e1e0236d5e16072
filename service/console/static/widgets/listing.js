// One of the API's paged lists, as a table. The server does the searching, since the table holds only some pages.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { actionButton, outlet } from "./actions.js";
import { problemBox } from "./messages.js";
import { row } from "./parts.js";
import { table } from "./table.js";

const PAGE = 500;
const FEWEST_TO_SEARCH = 11;
const TYPING_MS = 200;
const REFRESH_MS = 2000;

/** `columns` may be a function of the items so far. `searches` says what the filter looks in. A `live` list keeps itself fresh. */
export async function listing(path, { label, query, columns, searches, empty, live, signal }) {
  const view = {};
  const place = h("div", { class: "stack" });
  const [output, failure] = [outlet(), outlet()];
  const filter = h("input", { type: "search", maxlength: 200, placeholder: searches, "aria-label": `Filter: ${label}`, oninput: search });
  const tools = h("div", { class: "narrow" }, filter);
  let pages = 1;
  let asked = 0;
  let drawn, timer;

  async function load() {
    const [turn, words] = [++asked, filter.value.trim()];
    const items = [];
    let cursor = "";
    for (let k = 0; k < pages && cursor !== null; k++) {
      const page = await get(path, { query: { ...query, search: words, cursor, limit: PAGE }, signal });
      items.push(...page.items);
      cursor = page.next;
    }
    if (turn !== asked) return;
    fill(failure);
    // Drawing takes the focus and the selection, so it waits for a change that shows.
    const state = JSON.stringify([items, cursor, words], (key, value) => (key === "progress" ? undefined : value));
    if (state === drawn) return;
    drawn = state;
    tools.hidden = items.length < FEWEST_TO_SEARCH && !words && document.activeElement !== filter;
    const none = words ? h("p", { class: "empty" }, "Nothing matches.") : empty;
    fill(
      place,
      items.length ? table(label, typeof columns === "function" ? columns(items) : columns, items, { view }) : none,
      cursor && row(actionButton("Load more", output, () => ((pages += 1), load()))),
    );
  }

  function fail(error) {
    live &&= error.status !== 401; // Or the key would be asked for again and again.
    fill(failure, problemBox(error));
  }

  function loadAfter(delay) {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const own = timer;
      if (signal.aborted) return;
      if (!live || !document.hidden) await load().catch(fail);
      if (live && own === timer) loadAfter(REFRESH_MS);
    }, delay);
  }

  function search() {
    [pages, view.page] = [1, 0];
    loadAfter(TYPING_MS);
  }

  await load();
  if (live) loadAfter(REFRESH_MS);
  return h("div", { class: "stack" }, tools, place, output, failure);
}
