// Who changed what, across every model. The filters are in the address, so a view can be linked to.

import { h } from "../core/dom.js";
import { awaited } from "../widgets/actions.js";
import { eventList } from "../widgets/events.js";
import { AS_NAME, field, textInput } from "../widgets/fields.js";
import { pageHead } from "../widgets/parts.js";

const FILTERS = [
  ["model", "Model", AS_NAME],
  ["actor", "Who", {}],
  ["since", "From (UTC)", { type: "date" }],
  ["until", "Before (UTC)", { type: "date" }],
];

export async function eventsPage({ query, signal }) {
  const fields = FILTERS.map(([name, label, attributes]) => field(label, textInput(query.get(name), { name, ...attributes })));
  const apply = (event) => {
    event.preventDefault();
    const given = [...new FormData(event.target)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);
    location.hash = `#/events?${new URLSearchParams(given)}`;
  };
  return [
    pageHead("Events", "Who changed what, newest first. An event outlives what it tells of."),
    h(
      "div",
      { class: "card" },
      h("form", { class: "row inline", onsubmit: apply }, fields, h("button", {}, "Show")),
      awaited(eventList("Events", Object.fromEntries(query), signal)),
    ),
  ];
}
