// The run: its history, and the one conversation with Python that shows it and takes it further.
//
// A moment of the history holds the `setup` that it was trained with and Python's `progress`, `epoch`, `metrics`
// and `update`. Its `start` is the weights when something was last changed by hand, if it ever was.

import { ask, unpack } from "./api.js";
import { nextFrame, oneAtATime, sleep } from "./pacing.js";
import { canTrain, currentMoment, on, shapeOf, state, update } from "./state.js";

const MOST_MOMENTS = 2000;
const SLOW_MILLISECONDS = 800;
const DRAG_MILLISECONDS = 200; // a dragged point's proof comes first, and the model catches up this often

let stepsWanted = 0;
let slowStepDue = 0;
let owner = {}; // the model and the data set that the weights belong to

/** The moment, made ready to go on under the present setup. A change starts a new epoch. */
export function carriedOver(moment, weights = null) {
  if (moment.setup === state.setup && !weights) return moment;
  const { updates } = moment.progress;
  const progress = {
    weights: weights ?? moment.progress.weights,
    first_epoch: Math.ceil(moment.epoch),
    batches: 0,
    updates,
  };
  return { progress, start: weights || updates || moment.start ? progress.weights : null };
}

function unpacked(scene) {
  const space = scene.hidden_space;
  return {
    ...scene,
    scores: unpack(scene.scores),
    shades: scene.shades && unpack(scene.shades),
    input_maps: unpack(scene.input_maps),
    unit_maps: scene.unit_maps.map(unpack),
    hidden_space: space && { ...space, points: unpack(space.points), grid: unpack(space.grid) },
  };
}

/** The history up to the moment shown, and then this one. */
function extended(moment) {
  const kept = state.history.slice(0, state.moment + 1);
  const history = [...(kept.length < MOST_MOMENTS ? kept : thinned(kept)), moment];
  return { history, moment: history.length - 1 };
}

/** At most half as many moments, spread evenly over the epochs. */
function thinned(moments) {
  const slot = ({ epoch }) => Math.floor((epoch / moments.at(-1).epoch) * (MOST_MOMENTS / 2));
  return moments.filter((moment, at) => at === 0 || slot(moment) > slot(moments[at - 1]));
}

/** Shows the model as it stands if `epochs` is null, and otherwise after that much training. */
async function exchange(epochs) {
  const { setup, view, history } = state;
  const before = currentMoment();
  const { progress = null, start = null } = before ? carriedOver(before) : {};
  const answer = unpacked(await ask("frame", { setup, view, progress, epochs }));
  if (state.history !== history || currentMoment() !== before) return;

  const { epoch, metrics, stop } = answer;
  const reached = { setup, start, progress: answer.progress, epoch, metrics, isOneStep: epochs === 0 };
  const show = (moment, changes) => {
    // An update keeps its own rate, but says nothing about other points.
    const update =
      moment.setup.points === setup.points && stop?.reason !== "no mistakes" ? moment.update : null;
    return { scene: { ...answer, setup, view, moment, update, isOneStep: moment.isOneStep }, ...changes };
  };
  if (epochs !== null && !stop) {
    const moment = { ...reached, update: answer.update ?? (before.setup === setup ? before.update : null) };
    update(show(moment, extended(moment)));
  } else if (!before || (history.length === 1 && before.setup !== setup)) {
    update(show(reached, { history: [reached], moment: 0 }));
  } else if (!before.metrics && metrics && before.setup === setup) {
    update(show(reached, { history: history.with(state.moment, reached) }));
  } else {
    update(show(before, { isPlaying: state.isPlaying && !stop }));
  }
}

const isShown = () => state.scene?.setup === state.setup && state.scene.moment === currentMoment();

async function converse() {
  if (!canTrain()) pause();
  if (!isShown()) {
    await exchange(null);
    if (state.isDragging) await sleep(DRAG_MILLISECONDS);
  }
  if (!currentMoment() || !canTrain()) return;
  if (stepsWanted > 0) {
    stepsWanted -= 1;
    await exchange(0);
  } else if (state.isPlaying && state.speed > 0) {
    await Promise.all([exchange(state.speed), nextFrame()]); // at most one for each paint
  } else if (state.isPlaying && performance.now() >= slowStepDue) {
    slowStepDue = performance.now() + SLOW_MILLISECONDS;
    await exchange(0);
  } else if (state.isPlaying) {
    await sleep(20);
  }
}

const catchUp = oneAtATime(async () => {
  try {
    while (state.setup && (!isShown() || state.isPlaying || stepsWanted > 0)) await converse();
  } catch (error) {
    pause();
    throw error;
  }
});

export function play() {
  slowStepDue = 0;
  update({ isPlaying: true });
  catchUp();
}

export function pause() {
  stepsWanted = 0;
  update({ isPlaying: false });
}

export function step() {
  update({ isPlaying: false });
  stepsWanted += 1;
  catchUp();
}

export function reset() {
  pause();
  update({ history: [], moment: 0 });
}

export function scrubTo(moment) {
  pause();
  update({ moment: Math.min(moment, state.history.length - 1) });
}

/** The typed weights are a moment of their own. What followed stays, until training goes on from there. */
export function editWeight(layer, input, unit, value) {
  const before = currentMoment();
  if (!before) return;
  const weights = structuredClone(before.progress.weights);
  weights[layer][input][unit] = value;
  const typed = { ...carriedOver(before, weights), setup: state.setup, epoch: Math.ceil(before.epoch) };
  pause();
  update({ history: state.history.toSpliced(state.moment + 1, 0, typed), moment: state.moment + 1 });
}

/** New points or a new rate keep the weights. Another shape of model, or another data set, starts afresh. */
function followSetup() {
  const former = owner;
  owner = { shape: shapeOf(state.setup.settings), view: state.view };
  if (owner.shape !== former.shape || owner.view !== former.view) reset();
}

export function connectRun() {
  on(["setup", "view"], followSetup);
  on(["setup", "history", "moment", "outage"], () => state.outage || queueMicrotask(catchUp));
}
