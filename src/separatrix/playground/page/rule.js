// The update rule for one unit, with the numbers of the latest update filled in. Its weights can be edited.

import { byId, element, setText } from "./dom.js";
import { counted, number, rounded } from "./format.js";
import { unitName } from "./network.js";
import { FIGURES, eachPaint } from "./pacing.js";
import { editWeight } from "./run.js";
import { QUESTION, current, currentMoment, on, state } from "./state.js";

const signed = (value, digits) => (value < 0 ? `(${number(value, digits)})` : number(value, digits));

/** An exponent takes the room of some digits. */
const short = (value) => rounded(value, rounded(value).includes("e") ? 2 : 4).replace("e+", "e");

function perceptronRule({ update, setup, stop }) {
  const next =
    stop?.reason === "no mistakes"
      ? "No training point is wrong, so there is no update to make."
      : "Press Step to see the next update in numbers.";
  const rate = number((update ?? setup.settings).learning_rate);
  return {
    formula: "if y·z ≤ 0:   w ← w + η·y·x",
    story: update
      ? `Point ${update.number} is a ${update.sign > 0 ? "○, so y = +1" : "×, so y = −1"} here. It had the score z\u00a0=\u00a0${number(update.score)}, so it counted as wrong.`
      : `y is +1 for ○ and −1 for ×, and z = w·x + b. ${next}`,
    heading: "+ η·y·x",
    change: (input) => `+\u00a0${rate}·${signed(update.sign)}·${signed([1, ...update.inputs][input], 3)}`,
  };
}

function descentRule(scene, layer, unit) {
  const { update, setup } = scene;
  const { learning_rate: rate, l2, model } = { ...setup.settings, ...update };
  const slope = model === "logistic" ? "the mean of (σ(z) − y)·x" : "the slope ∂cost/∂w, by backpropagation,";
  const batch = update
    ? `the ${counted(update.batch_size, "point")} of the last batch${scene.isOneStep && update.places.length ? ", ringed in the plot" : ""}.`
    : "a batch. Press Step to see it in numbers.";
  return {
    formula: l2 ? "w ← w − η·(g + λ·w)" : "w ← w − η·g",
    story: `g is ${slope} over ${batch}${l2 ? " The penalty does not apply to b." : ""}`,
    heading: l2 ? "− η·(g + λ·w)" : "− η·g",
    change(input) {
      const gradient = update.gradient[layer][input][unit];
      if (!l2 || input === 0) return `−\u00a0${number(rate)}·${signed(gradient, 3)}`;
      return `−\u00a0${number(rate)}·(${number(gradient, 3)} + ${number(l2)}·${signed(update.before[layer][input][unit], 3)})`;
    },
  };
}

function weightRow(name, layer, input, unit) {
  const field = element("input", {
    type: "number",
    step: "any",
    required: true,
    ariaLabel: `Weight ${name}`,
  });
  field.addEventListener(
    "change",
    () => Number.isFinite(field.valueAsNumber) && editWeight(layer, input, unit, field.valueAsNumber),
  );
  field.addEventListener("blur", redraw);
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, name),
    element("td"),
    element("td"),
    element("td", {}, field),
  );
}

let laidOut = null; // which unit the rows were made for

function draw() {
  // The weights are the run's own. Only the update has to wait for an answer.
  const scene = current("scene") ?? { setup: state.setup, progress: currentMoment()?.progress };
  byId("rule").classList.toggle("waiting", !scene.progress);
  if (!scene.progress) return;
  const { weights } = scene.progress;
  const { settings } = scene.setup;
  const [layer, unit] = state.unit ?? [weights.length - 1, 0];
  const sources = layer
    ? weights[layer].slice(1).map((_, at) => unitName(at))
    : settings.inputs.map((name) => state.about.inputs[name]);
  const rule = settings.model === "perceptron" ? perceptronRule(scene) : descentRule(scene, layer, unit);
  const [body] = byId("rule").tBodies;

  const layout = JSON.stringify([layer, unit, sources]);
  if (layout !== laidOut)
    body.replaceChildren(...["b", ...sources].map((name, input) => weightRow(name, layer, input, unit)));
  laidOut = layout;

  const which = state.unit ? `${unitName(unit)} in layer ${layer + 1}` : "the output";
  setText(byId("rule-unit"), settings.model === "mlp" ? `for ${which}` : "");
  setText(byId("formula"), rule.formula);
  setText(
    byId("rule-story"),
    rule.story + (settings.standardize && !layer ? " The inputs are standardised." : ""),
  );
  setText(byId("rule-change"), rule.heading);
  [...body.rows].forEach(({ cells: [, before, change, after] }, input) => {
    setText(before, scene.update ? number(Number(short(scene.update.before[layer][input][unit]))) : "");
    setText(change, scene.update ? rule.change(input) : "");
    const field = after.firstElementChild;
    if (field !== document.activeElement) field.value = short(weights[layer][input][unit]);
  });
}

const redraw = eachPaint(draw, FIGURES);

export function connectRule() {
  on(["scene", "unit", ...QUESTION], redraw);
}
