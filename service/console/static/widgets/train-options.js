// The training options as form fields. A blank field is left out, so every default is the server's.

import { Problem } from "../core/api.js";
import { h } from "../core/dom.js";
import { plain, quoted, typedNumber } from "../core/format.js";
import { field, picker, select, textInput } from "./fields.js";

// Each maker takes (saved value, columns) and gives {element, value, read}: `value` is saved, `read()` is sent.
// A maker's `fromRequest` turns what was once sent back into a saved value; without one, that is its text.
function single(label, control, help, read = (text) => text) {
  return {
    element: field(label, control, help),
    get value() {
      return control.value;
    },
    read: () => (control.value === "" ? undefined : read(control.value)),
  };
}

function parsed(text) {
  try {
    return JSON.parse(text, (_, value) => (typeof value === "number" && !Number.isFinite(value) ? text : value));
  } catch {
    return typedNumber(text.trim());
  }
}

const text = (label, help, attributes) => (saved) => single(label, textInput(saved, attributes), help);
const value = (label, help, placeholder, suggestions) => (saved) =>
  single(label, textInput(saved, { placeholder, suggestions }), help, parsed);
const choice = (label, choices, help) => (saved) => single(label, select(choices, saved), help, parsed);
const namesOf = (columns, ...types) => columns.filter((own) => !types[0] || types.includes(own.type)).map(({ name }) => name);

function column(label, help, type) {
  const make = (saved, columns) => single(label, select([["", "None"], ...namesOf(columns, type)], saved), help);
  return Object.assign(make, { fromRequest: (name, spell) => spell(name) });
}

function several(label, whenEmpty, ...types) {
  function make(saved, columns) {
    const offered = new Set([...namesOf(columns, ...types), ...(saved ?? [])]);
    const control = picker(label, namesOf(columns).filter((name) => offered.has(name)), saved, whenEmpty);
    return Object.assign(control, { read: () => (control.value.length ? control.value : undefined) });
  }
  return Object.assign(make, { fromRequest: (names, spell) => [names].flat().map(spell) });
}

const MEASURES = ["number", "date"];

function monotone(saved, columns) {
  const sides = [["increasing", "Effect may only rise"], ["decreasing", "Effect may only fall"]].map(([direction, label]) => {
    const ticked = (saved ?? []).filter(([, own]) => own === direction).map(([name]) => name);
    return { direction, control: picker(label, namesOf(columns, ...MEASURES), ticked, "None") };
  });
  return {
    element: h("div", { class: "contents" }, sides.map(({ control }) => control.element)),
    get value() {
      return sides.flatMap(({ direction, control }) => control.value.map((name) => [name, direction]));
    },
    read() {
      const both = sides[0].control.value.find((name) => sides[1].control.value.includes(name));
      if (both != null) throw new Problem({ detail: `The effect of ${quoted(both)} can’t both only rise and only fall. Untick one.` });
      return this.value.length ? Object.fromEntries(this.value) : undefined;
    },
  };
}

monotone.fromRequest = (directions, spell) => Object.entries(directions).map(([name, direction]) => [spell(name), direction]);

export const GOALS = [
  ["", "Simplest", "One slope for each number, with tests and bounds."],
  ["auto", "Most accurate", "A curve for each number, cycles of dates, and pairs that help."],
];

/** Any of these makes the model smooth, as does `interactions: auto`. */
export const SMOOTHING = ["smooth", "calendar", "monotone", "bins", "text"];
/** A smooth model chooses these itself, or has no use for them. */
export const NOT_WITH_SMOOTHING = [
  "degree", "alpha", "l1_ratio", "reference", "firth", "standard_errors", "intercept", "standardize", "solver", "max_iter", "tol", "learning_rate",
];

function threshold(saved) {
  const goals = [["", "Fixed at"], ["f1", "Best F1"], ["precision", "Precision of"], ["recall", "Recall of"], ["cost", "Least cost"]];
  const goal = select(goals, saved?.[0], { oninput: update });
  const share = textInput(saved?.[1], { "aria-label": "Threshold value", inputmode: "decimal" });
  const element = field("Threshold", goal, " ");
  const pair = h("div", { class: "row nowrap" });
  goal.replaceWith(pair);
  pair.append(goal, share);

  function update() {
    share.hidden = goal.value === "f1";
    const isCost = goal.value === "cost";
    share.placeholder = isCost ? "5" : goal.value ? "0.9" : "0.5";
    element.querySelector(".hint").textContent = isCost ? "A miss costs so many false alarms." : "A goal is met on held-out rows.";
  }

  update();
  return {
    element,
    get value() {
      return goal.value || share.value ? [goal.value, share.value] : "";
    },
    read() {
      if (goal.value === "f1") return "f1";
      if (goal.value === "cost") return { cost: { false_negative: parsed(share.value || share.placeholder), false_positive: 1 } };
      if (goal.value) return { [goal.value]: parsed(share.value || share.placeholder) };
      return share.value ? parsed(share.value) : undefined;
    },
  };
}

threshold.fromRequest = (sent) => {
  if (sent === "f1") return ["f1", ""];
  if (typeof sent.cost === "object") return ["cost", String(sent.cost.false_negative / sent.cost.false_positive)];
  const [goal, ...others] = Object.keys(sent);
  return ["precision", "recall"].includes(goal) && !others.length ? [goal, String(sent[goal])] : ["", plain(sent)];
};

/**
 * [option, maker, applies({columns, target, goal, chosen, preset, takes})]. Without `applies`, a field shows if the preset takes it.
 * `chosen` is the preset that the user picked, if any. `more_targets` is joined to `target` before sending.
 */
export const COMMON = [
  ["more_targets", several("More targets", "None"), ({ chosen }) => chosen?.several_targets],
  [
    "separator",
    text("Label separator", "Splits a cell such as a|b into labels."),
    ({ target, chosen }) => target?.type === "text" && (!chosen || chosen.options.includes("separator")),
  ],
  ["features", several("Features", "All usable columns")],
  ["exclude", several("Leave out", "Nothing")],
  ["text", several("Free text or tags", "None", "text", "list")],
  ["degree", value("Degree", "The highest power, or auto.", "By type", ["auto"])],
  ["alpha", value("Alpha", "The penalty: 0.1, [0.1, 1] or auto.", "By type", ["auto"])],
  ["l1_ratio", value("L1 ratio", "The lasso’s share of the penalty, from 0 to 1.", "By type")],
  ["exposure", column("Exposure", "Multiplies the mean, as years insured do.", "number")],
  ["power", value("Variance power", "Between 1 and 2.", "auto", ["auto"])],
  ["trials", column("Trials", "Attempts, if the target counts successes.", "number"), ({ target, preset }) => target?.type === "number" && preset?.options.includes("trials")],
  ["positive", text("Positive class", "The class to detect.", { placeholder: "Last in sorted order" })],
  ["order", value("Order of the classes", 'From low to high: ["poor", "fair", "good"].', "Numbers order themselves")],
  ["quantiles", value("Quantiles", "Levels between 0 and 1, as a list.", "[0.1, 0.5, 0.9]")],
  ["threshold", threshold],
];

export const ADVANCED = [
  ["categorical", several("Numbers that are categories", "None", "number")],
  ["log", several("Model as logarithms", "None", "number")],
  ["smooth", several("Curves", "None", ...MEASURES), ({ goal, takes }) => !goal && takes("smooth")],
  ["calendar", several("Dates with cycles", "None", "date"), ({ goal, takes, columns }) => !goal && takes("calendar") && namesOf(columns, "date").length > 0],
  ["monotone", monotone],
  ["bins", value("Bins", 'Edges, or auto: {"age": [30, 50], "income": "auto"}.', "None")],
  ["interactions", value("Interactions", 'auto finds pairs. Or true, false, or [["a", "b"]].', "None; auto if most accurate", ["auto", "true", "false"])],
  ["min_level_count", value("Fewest rows of a level", "Rarer levels are pooled.", "1")],
  ["reference", value("Baseline levels", 'commonest, or {"plan": "basic"}.', "The first", ["commonest"])],
  ["missing", choice("Missing features", [["", "Fill in"], ["drop", "Drop the row"], ["error", "Refuse"]])],
  ["unseen", choice("New levels at prediction", [["", "Score as average"], ["error", "Refuse"]])],
  ["keep_case", choice("Letter case of levels", [["", "Ignore"], ["true", "Keep apart"]])],
  ["weights", column("Row weights")],
  ["frequency", column("Frequency", "Counts identical rows.", "number")],
  ["offset", column("Offset", "Added to the logarithm of the mean.", "number")],
  ["theta", value("Theta", "The variance is mean + mean² / theta.", "Estimated")],
  ["firth", choice("Firth’s correction", [["", "No"], ["true", "Yes"]], "Keeps estimates finite under separation.")],
  ["standard_errors", choice("Standard errors", [["", "Classical"], ["robust", "Robust"], ["clustered", "Clustered by group"]])],
  ["class_weight", value("Class weights", 'balanced, or {"yes": 3}.', "Equal", ["balanced"])],
  ["intercept", choice("Intercept", [["", "Yes"], ["false", "No"]])],
  ["standardize", choice("Standardize for the penalty", [["", "Yes"], ["false", "No"]])],
  ["folds", value("Validation folds", "2 to 20, or 0 for none.", "auto")],
  ["group", column("Group", "Rows with one value share a fold.")],
  ["time", column("Time", "Validates on later rows only.")],
  ["seed", value("Seed", null, "0")],
  ["loss", choice("Loss", [["", "Cross-entropy"], ["mse", "Squared error"]]), ({ preset }) => preset?.options.includes("class_weight")],
  ["solver", choice("Solver", [["", "Automatic"], ["newton", "Newton"], ["lbfgs", "L-BFGS"], ["gd", "Gradient descent"]])],
  ["max_iter", value("Most iterations", null, "auto")],
  ["tol", value("Tolerance", null, "auto")],
  ["learning_rate", value("Learning rate", "For gradient descent.", "auto")],
  ["description", text("Description", "What the version is.")],
  ["note", text("Note", "Why it is trained, for the history.")],
  ["tags", value("Tags", '["a", "b"] or {"team": "x"}.')],
  ["alias", text("Alias", "Moves to the new version on success.", { suggestions: ["production"] })],
  ["promote_if_better", choice("Move the alias", [["", "Always"], ["true", "Only if better"]], "Judged on rows that neither was trained on.")],
];

/** The columns that these name have a part of their own, so "All" leaves them out of the lists below. */
export const ROLES = ["weights", "frequency", "trials", "exposure", "offset", "group"];
export const FEATURE_LISTS = ["features", "exclude", "text", "smooth", "calendar"];

/** The form's saved values for a request, and the columns that it names but the table lacks. */
export function savedFromRequest({ target, type, smooth, ...request }, columns) {
  const names = new Set(namesOf(columns));
  const loosely = (name) => name.normalize("NFKC").trim().toLowerCase();
  const byLooseName = new Map([...names].map((name) => [loosely(name), name]));
  const absent = new Set();
  function spell(name) {
    const own = names.has(name) ? name : byLooseName.get(loosely(name));
    if (own == null) absent.add(name);
    return own;
  }
  const [first, ...more] = [target].flat();
  const sent = { ...request, more_targets: more, smooth: smooth === "auto" ? null : smooth };
  const saved = { target: spell(first), type, goal: smooth === "auto" ? "auto" : "" };
  for (const [option, make] of [...COMMON, ...ADVANCED]) {
    if (sent[option] != null && !["[]", "{}"].includes(plain(sent[option]))) saved[option] = (make.fromRequest ?? plain)(sent[option], spell);
  }
  return { saved, absent: [...absent] };
}
