// One of the API's paged lists, as a table.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { actionButton, outlet } from "./actions.js";
import { row } from "./parts.js";
import { table } from "./table.js";

/** `columns` may be a function of the items so far. */
export async function listing(path, { label, query, columns, textOf, empty, signal }) {
  const items = [];
  const place = h("div", { class: "stack" });
  const output = outlet();

  async function load(cursor) {
    const page = await get(path, { query: { ...query, cursor, limit: 500 }, signal });
    items.push(...page.items);
    fill(
      place,
      items.length ? table(label, typeof columns === "function" ? columns(items) : columns, items, { textOf }) : empty,
      page.next && row(actionButton("Load more", output, () => load(page.next))),
      output,
    );
  }

  await load();
  return place;
}
