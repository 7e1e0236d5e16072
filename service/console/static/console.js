// Shows the page that the address names. The address is the only route state, so reload and Back just work.

import { fill, h } from "./core/dom.js";
import { askForKey, currentKey } from "./core/key.js";
import { isAdmin, learnRole } from "./core/role.js";
import { comparePage } from "./pages/compare.js";
import { datasetPage } from "./pages/dataset.js";
import { eventsPage } from "./pages/events.js";
import { jobPage } from "./pages/job.js";
import { datasetsPage, jobsPage, modelsPage } from "./pages/lists.js";
import { modelPage } from "./pages/model.js";
import { monitorPage } from "./pages/monitor.js";
import { startPage } from "./pages/start.js";
import { versionPage } from "./pages/version.js";
import { problemBox, takeCarriedWarnings } from "./widgets/messages.js";
import { needsAdmin, pageHead, spinner } from "./widgets/parts.js";

const forAdmins = (title, page) => (...given) => (isAdmin() ? page(...given) : [pageHead(title), needsAdmin()]);

// A page is an async function of {query, signal, refresh} and the captured parts. `signal` aborts on leaving.
const ROUTES = [
  [/^\/?$/, (context) => (isAdmin() ? startPage : modelsPage)(context)],
  [/^\/datasets$/, forAdmins("Datasets", datasetsPage)],
  [/^\/datasets\/([\w-]+)$/, forAdmins("Dataset", datasetPage)],
  [/^\/events$/, eventsPage],
  [/^\/jobs$/, jobsPage],
  [/^\/jobs\/([\w-]+)$/, jobPage],
  [/^\/models$/, modelsPage],
  [/^\/models\/([\w-]+)$/, modelPage],
  [/^\/models\/([\w-]+)\/monitor$/, monitorPage],
  [/^\/models\/([\w-]+)\/compare\/(\d+)\/(\d+)$/, comparePage],
  [/^\/models\/([\w-]+)\/versions\/([\w-]+)(?:\/(predict|score|evaluate|retrain|export))?$/, versionPage],
];

const main = document.querySelector("main");
const keyButton = document.querySelector("#key");
let visit = new AbortController();

async function build(path, context) {
  const [pattern, page] = ROUTES.find(([pattern]) => pattern.test(path)) ?? [];
  if (!page) return pageHead("No such page", "Check the address, or choose a page from the menu.");
  try {
    const role = await learnRole(context.signal);
    for (const link of document.querySelectorAll("[data-admin]")) link.hidden = !isAdmin();
    keyButton.textContent = isAdmin() ? "Change key" : `Change ${role} key`;
    return await page(context, ...pattern.exec(path).slice(1));
  } catch (error) {
    const retry = h("button", { type: "button", onclick: context.refresh }, "Try again");
    return [pageHead("This page can’t be shown"), problemBox(error), h("div", {}, retry)];
  }
}

async function show({ moveFocus = true } = {}) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [path, query] = location.hash.slice(1).split("?");
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === (path.split("/")[1] ?? "") ? "page" : null;
  }
  fill(main, spinner("Loading…"));
  const content = await build(path, { query: new URLSearchParams(query), signal, refresh: () => show() });
  if (signal.aborted) return;
  const [head, ...rest] = [content].flat();
  fill(main, head, takeCarriedWarnings(), rest);
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · fitserve`;
  if (moveFocus) heading.focus({ preventScroll: true });
}

const showKeyButton = () => (keyButton.hidden = !currentKey());

addEventListener("hashchange", () => show());
addEventListener("keyasked", showKeyButton);
addEventListener("keyreplaced", () => show());
// A file that misses the drop zone would otherwise replace the console.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}
keyButton.addEventListener("click", async () => (await askForKey()) && show());
document.querySelector("#skip").addEventListener("click", () => main.querySelector("h1")?.focus());
showKeyButton();
show({ moveFocus: false });
