// The Cost card: the curves against the baseline, the present figures, and the diagnosis in words.

import { ask } from "./api.js";
import { blank, label, onResize, stroke } from "./canvas.js";
import { byId, setText } from "./dom.js";
import { number, percent } from "./format.js";
import { Frame } from "./frame.js";
import { FIGURES, eachPaint, oneAtATime, sleep } from "./pacing.js";
import { colours } from "./palette.js";
import { QUESTION, canTrain, current, on, state, update } from "./state.js";

const ADVICE_MILLISECONDS = 500; // words that change faster cannot be read
const TALLEST = 4; // baselines: past that, the scale is logarithmic

function drawChart() {
  const { context, width, height } = blank(byId("cost"));
  const moments = state.history.filter(({ metrics }) => metrics);
  if (!moments.length || !canTrain()) return;
  const baseline = (current("scene")?.metrics ?? moments.at(-1).metrics).training.baseline_cost;
  const costs = moments.flatMap(({ metrics }) => [metrics.training.cost, metrics.test?.cost ?? baseline]);
  const highest = Math.max(baseline, ...costs);
  const isLogarithmic = highest > TALLEST * baseline;
  const scaled = (cost) => (isLogarithmic ? Math.log10(Math.max(cost, 1e-3)) : cost);
  const bottom = isLogarithmic ? Math.floor(scaled(Math.min(baseline, ...costs))) : 0;
  const right = Math.max(...moments.map(({ epoch }) => epoch), 3);
  const view = { left: 0, right, bottom, top: bottom + 1.12 * (scaled(highest) - bottom) };
  const frame = new Frame(view, { x: 34, y: 6, width: width - 48, height: height - 26 });
  frame.drawAxes(context);
  label(context, "epoch", [width - 14, height - 29], colours.muted, "right");
  if (isLogarithmic) label(context, "log₁₀ of the cost", [40, 10], colours.muted, "left");
  const at = (epoch, cost) => frame.pixel([epoch, scaled(cost)]);
  stroke(context, [[at(0, baseline), at(view.right, baseline)]], colours.muted, 1.5, [1, 4]);
  for (const [part, colour] of [
    ["test", colours.test],
    ["training", colours.ink],
  ]) {
    const curve = moments
      .filter(({ metrics }) => metrics[part])
      .map(({ epoch, metrics }) => at(epoch, metrics[part].cost));
    stroke(context, [curve], colour, 1.5);
  }
  if (state.moment < state.history.length - 1) {
    const { epoch } = state.history[state.moment];
    stroke(context, [[bottom, view.top].map((end) => frame.pixel([epoch, end]))], colours.positive, 1.5);
  }
}

function showFigures() {
  const { setup } = state;
  const { training, test } = current("scene")?.metrics ?? {};
  const baseline = training && { cost: training.baseline_cost, accuracy: training.baseline_accuracy };
  byId("test-row").hidden = !setup.points.some(([, , , isTest]) => isTest);
  for (const [name, figures] of Object.entries({ training, test, baseline })) {
    const [, cost, accuracy] = byId(`${name}-row`).cells;
    setText(cost, figures ? number(figures.cost, 3) : "–");
    setText(accuracy, figures ? percent(figures.accuracy) : "–");
  }
  setText(
    byId("cost-kind"),
    setup.settings.model === "perceptron" ? "share of points wrong" : "mean cross-entropy",
  );
}

async function diagnosis({ setup, progress, metrics, stop, moment }) {
  if (!metrics) return "Training needs a training point of each class.";
  if (stop?.reason === "diverged") return `${stop.sentence} Lower it, and press Reset.`;
  if (!progress.updates && setup.settings.model !== "perceptron") return "Press Play to train.";
  // Costs from before the points, a setting or a weight was changed say nothing about the run as it is now.
  const isSameStretch = (each) => each.setup === setup && each.start === moment.start && each.metrics;
  const costs = state.history
    .slice(0, state.moment + 1)
    .filter(isSameStretch)
    .map((each) => each.metrics.training.cost);
  return (await ask("advice", { setup, progress, costs })).text;
}

async function advise() {
  const { scene, outage } = state;
  if (outage || !scene || scene !== current("scene") || state.advice?.scene === scene) return;
  update({ advice: { text: await diagnosis(scene), scene, setup: scene.setup, moment: scene.moment } });
  if (state.isPlaying || state.isDragging) await sleep(ADVICE_MILLISECONDS);
}

export function connectCost() {
  const redraw = eachPaint(() => {
    if (!state.setup) return;
    drawChart();
    showFigures();
    setText(byId("advice"), current("advice")?.text ?? "");
  }, FIGURES);
  on(["scene", "advice", "isPlaying", ...QUESTION], redraw);
  onResize(byId("cost"), redraw);
  on(["scene", "outage"], oneAtATime(advise));
}
