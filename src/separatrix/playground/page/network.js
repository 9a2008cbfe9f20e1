// The model as a diagram: inputs to switch on, layers to grow, each unit's small map, and the weights between.

import { blank, onResize, paintGrid } from "./canvas.js";
import { byId, element } from "./dom.js";
import { counted, subscript } from "./format.js";
import { SIDE_VIEWS, eachPaint } from "./pacing.js";
import { shade } from "./palette.js";
import { QUESTION, changeSettings, current, on, state, update } from "./state.js";

export const hiddenLayers = (settings) => (settings.model === "mlp" ? settings.hidden : []);

export const unitName = (index) => `h${subscript(index + 1)}`;

let built = null; // the settings that the buttons were made for
let inputButtons = {};
let unitButtons = []; // by layer, with the output last

function unitButton(id, className, title, onclick, ...before) {
  return element(
    "button",
    { id, className: `unit ${className}`, title, ariaLabel: title, onclick },
    ...before,
    element("canvas"),
  );
}

/** A count between a minus and a plus. */
function stepper(id, count, most, noun, text, change) {
  const button = (sign, verb, step, disabled) =>
    element(
      "button",
      {
        id: `${id}-${verb}`,
        title: `${verb} ${noun}`,
        ariaLabel: `${verb} ${noun}`,
        disabled,
        onclick: () => change(count + step),
      },
      sign,
    );
  return [button("−", "Remove", -1, count <= 1), text, button("+", "Add", 1, count >= most)];
}

function column(head, buttons, className = "") {
  return element(
    "div",
    { className: "layer" },
    element("div", { className: `layer-head ${className}` }, ...head),
    element("div", { className: "units" }, ...buttons),
  );
}

function toggleInput(name) {
  const { inputs } = state.setup.settings;
  const chosen = Object.keys(state.about.inputs).filter((each) => inputs.includes(each) !== (each === name));
  if (chosen.length) changeSettings({ inputs: chosen });
}

function build(settings) {
  const { MAX_LAYERS, MAX_UNITS } = state.about.limits;
  const hidden = hiddenLayers(settings);
  inputButtons = {};
  for (const [name, label] of Object.entries(state.about.inputs)) {
    inputButtons[name] = unitButton(
      `input-${name}`,
      "input",
      `Use ${label} as an input`,
      () => toggleInput(name),
      label,
    );
    inputButtons[name].ariaPressed = String(settings.inputs.includes(name));
  }
  unitButtons = hidden.map((units, layer) =>
    Array.from({ length: units }, (_, index) => {
      const title = `Show the weights of ${unitName(index)} in layer ${layer + 1}`;
      return unitButton(`unit-${layer}-${index}`, "", title, () => update({ unit: [layer, index] }));
    }),
  );
  unitButtons.push([
    unitButton("unit-output", "output", "Show the weights of the output", () => update({ unit: null })),
  ]);

  const resize = (layer) => (units) => changeSettings({ hidden: hidden.with(layer, units) });
  const deepen = (depth) =>
    changeSettings({ hidden: [...hidden, Math.max(hidden.at(-1), 2)].slice(0, depth) });
  const layerHead = (units, layer) =>
    stepper(`layer-${layer}`, units, MAX_UNITS, `a unit in layer ${layer + 1}`, String(units), resize(layer));
  const focused = document.activeElement.id;
  byId("layers").replaceChildren(
    column(["Inputs"], Object.values(inputButtons)),
    ...hidden.map((units, layer) =>
      column(layerHead(units, layer), unitButtons[layer], hidden.length > 2 ? "crowded" : ""),
    ),
    column(["Output"], unitButtons.at(-1)),
  );
  const depth = stepper(
    "depth",
    hidden.length,
    MAX_LAYERS,
    "a hidden layer",
    counted(hidden.length, "hidden layer"),
    deepen,
  );
  byId("depth").replaceChildren(...(hidden.length ? depth : []));
  byId(focused)?.focus({ preventScroll: true }); // the keyboard keeps its place among the new buttons
}

function paintMaps(buttons, maps) {
  const size = maps.length / buttons.length;
  buttons.forEach((button, at) =>
    paintGrid(button.lastElementChild, maps.subarray(at * size, (at + 1) * size)),
  );
}

function drawWeights({ setup, progress }) {
  const canvas = byId("edges");
  const { context } = blank(canvas);
  const origin = canvas.getBoundingClientRect();
  const columns = [setup.settings.inputs.map((name) => inputButtons[name]), ...unitButtons].map((buttons) =>
    buttons.map((button) => {
      const { left, right, top, height } = button.lastElementChild.getBoundingClientRect();
      return { left: left - origin.left, right: right - origin.left, y: top + height / 2 - origin.top };
    }),
  );
  progress.weights.forEach(([, ...rows], layer) =>
    rows.forEach((weights, input) =>
      weights.forEach((weight, unit) => {
        const [from, to] = [columns[layer][input], columns[layer + 1][unit]];
        const middle = (from.right + to.left) / 2;
        const size = Math.tanh(Math.abs(weight) / 2);
        context.beginPath();
        context.moveTo(from.right, from.y);
        context.bezierCurveTo(middle, from.y, middle, to.y, to.left, to.y);
        // The palest weight stays visible, and a weight of zero is grey.
        context.strokeStyle = weight ? shade(Math.sign(weight) * (0.25 + 0.75 * size)) : "#ccd2db";
        context.lineWidth = 1 + 3 * size;
        context.stroke();
      }),
    ),
  );
}

function draw() {
  const [scene, { unit }] = [current("scene"), state];
  byId("network").classList.toggle("waiting", !scene);
  if (!scene) return;
  const chosen = unit ? unitButtons[unit[0]][unit[1]] : unitButtons.at(-1)[0];
  for (const button of unitButtons.flat()) button.ariaPressed = String(button === chosen);
  drawWeights(scene);
  paintMaps(Object.values(inputButtons), scene.input_maps);
  scene.unit_maps.forEach((maps, layer) => paintMaps(unitButtons[layer], maps));
  paintMaps(unitButtons.at(-1), scene.shades ?? scene.scores.map((score) => 0.7 * Math.sign(score)));
}

export function connectNetwork() {
  const redraw = eachPaint(draw, SIDE_VIEWS);
  on(["setup"], () => {
    const { settings } = state.setup;
    if (settings === built) return;
    built = settings;
    build(settings);
    if (state.unit && !(state.unit[1] < hiddenLayers(settings)[state.unit[0]])) update({ unit: null });
  });
  on(["scene", "unit", ...QUESTION], redraw);
  onResize(byId("network"), redraw);
}
