// The Model card's settings.

import { loadGenerated, redrawTestPoints } from "./data.js";
import { byId, setOptions } from "./dom.js";
import { remember } from "./points.js";
import { changeSettings, on, state, update } from "./state.js";

export const FIRST_SETTINGS = {
  model: "perceptron",
  inputs: ["x1", "x2"],
  standardize: false,
  hidden: [6, 2],
  activation: "tanh",
  learning_rate: 1,
  batch_size: 10,
  l2: 0,
  seed: 0,
};

const MENUS = {
  learning_rate: [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100],
  batch_size: [1, 2, 5, 10, 20, 50, 100, 2000],
  l2: [0, 0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1],
  activation: ["tanh", "relu", "sigmoid"],
};

const UNUSED = { perceptron: ["batch_size", "l2", "activation"], logistic: ["activation"], mlp: [] };

/** The perceptron is best watched one update at a time; gradient descent needs thousands. */
export const usualSpeed = (model) => (model === "perceptron" ? 0 : 1);
const usualRate = (model) => (model === "perceptron" ? 1 : 0.3);

function showSettings(settings) {
  byId("models").querySelector(`[value="${settings.model}"]`).checked = true;
  for (const [name, values] of Object.entries(MENUS)) {
    const label = (value) =>
      value === state.about.limits.MAX_POINTS ? "all" : value === "relu" ? "ReLU" : value;
    // A link may hold a value that the menu lacks.
    setOptions(byId(name), [...new Set([...values, settings[name]])], settings[name], label);
    byId(name).parentElement.hidden = UNUSED[settings.model].includes(name);
  }
  byId("seed").value = settings.seed;
  byId("standardize").checked = settings.standardize;
}

function changeModel({ target: { value: model } }) {
  const { model: former, learning_rate: rate } = state.setup.settings;
  changeSettings({ model, learning_rate: rate === usualRate(former) ? usualRate(model) : rate });
  if (state.speed === usualSpeed(former)) update({ speed: usualSpeed(model) });
}

/** The seed also draws the test points and a generated set's noise, so those are drawn again. */
function changeSeed({ target }) {
  const seed = target.valueAsNumber;
  const { source, testShare, setup } = state;
  if (!Number.isSafeInteger(seed) || seed < 0) return showSettings(setup.settings);
  const isGenerated = source.recipe && !source.isEdited;
  remember();
  const drawing = isGenerated
    ? loadGenerated(source.recipe, testShare, { seed }, true)
    : redrawTestPoints(testShare, seed);
  return drawing.finally(() => showSettings(state.setup.settings));
}

export function connectModelPanel() {
  let shown = null;
  on(["setup"], () => state.setup.settings !== shown && showSettings((shown = state.setup.settings)));
  byId("models").addEventListener("change", changeModel);
  for (const name of Object.keys(MENUS)) {
    byId(name).addEventListener("change", ({ target: { value } }) =>
      changeSettings({ [name]: name === "activation" ? value : Number(value) }),
    );
  }
  byId("seed").addEventListener("change", changeSeed);
  byId("standardize").addEventListener("change", ({ target }) =>
    changeSettings({ standardize: target.checked }),
  );
}
