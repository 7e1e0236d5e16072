// Trying one prediction, and the curl call that makes it.

import { apiUrl } from "../core/api.js";
import { curlCommand } from "../core/curl.js";
import { fill, h } from "../core/dom.js";
import { draftOf, keepDraft } from "../core/draft.js";
import { currentKey } from "../core/key.js";
import { predict } from "../core/versions.js";
import { awaited } from "../widgets/actions.js";
import { answerOptions } from "../widgets/answer-options.js";
import { problemBox, warningList } from "../widgets/messages.js";
import { pointAtFields } from "../widgets/option-names.js";
import { card, hint, row } from "../widgets/parts.js";
import { predictionView } from "../widgets/prediction.js";
import { rowForm } from "../widgets/row-form.js";

/** The clipboard API exists only on HTTPS and localhost. Elsewhere the selection is copied. */
async function copy(element) {
  try {
    await navigator.clipboard.writeText(element.textContent);
    return true;
  } catch {
    getSelection().selectAllChildren(element);
    return document.execCommand("copy");
  }
}

export function predictTab(version, signal) {
  const saved = draftOf(version);
  const features = rowForm(version, saved.texts);
  const options = answerOptions(version, saved.query);
  const answer = h("div", { "aria-live": "polite" });
  const command = h("pre", { tabindex: 0, role: "group", "aria-label": "curl command" });
  const copied = h("span", { class: "hint", role: "status" });
  const request = () => [{ rows: [features.row()] }, options.read()];

  function writeCommand() {
    const [json, query] = request();
    const url = apiUrl(`models/${version.model}/predict`, { version: version.version, ...query });
    fill(command, curlCommand(url, json, Boolean(currentKey())));
    fill(copied);
  }

  function changed() {
    keepDraft(version, { texts: features.texts(), query: options.read() });
    writeCommand();
    fill(answer, h("p", { class: "empty" }, "The inputs have changed. Press Predict."));
    pointAtFields(answer, form);
  }

  function refusal(error) {
    const box = h("div", {}, problemBox(error));
    pointAtFields(box, form);
    return box;
  }

  function run(event) {
    event?.preventDefault();
    const [json, query] = request();
    const view = ({ warnings, predictions }) => [warningList(warnings), predictionView(version, predictions[0], query)];
    fill(answer, awaited(predict(version, json, query, signal).then(view), refusal));
    if (event) answer.scrollIntoView({ block: "nearest" });
  }

  const copyCommand = async () => fill(copied, (await copy(command)) ? "Copied." : "The command is selected; copy it with the keyboard.");
  writeCommand();
  run();
  const form = h("form", { class: "stack", oninput: changed, onsubmit: run }, features.element, options.element, row(h("button", { class: "primary" }, "Predict")));
  return [
    h("div", { class: "columns" }, card("Inputs", hint("A blank field is sent as missing."), form), h("div", { class: "following" }, card("Prediction", answer))),
    card(
      "The same call with curl",
      command,
      hint("Leave out ", h("code", {}, "version"), " to follow promotions.", currentKey() && [" Set ", h("code", {}, "FITSERVE_KEY"), " to a key first."]),
      row(h("button", { type: "button", onclick: copyCommand }, "Copy the command"), copied),
    ),
  ];
}
