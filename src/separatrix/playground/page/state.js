// All that the page knows, and who hears when it changes. Values are replaced, never altered.
//
// The person sets up the first group. Each answer from Python names the `setup` that it is about, and is shown
// only through `current`, so that nothing on the page can describe points that are no longer there.

export const state = {
  about: null, // from Python: its limits, the inputs on offer, and what the command line named
  setup: null, // { points, columns, settings }; a point is [x1, x2, label, isTest, number]
  source: null, // { name, recipe } of a built-in set, or { name, table, choices }; `isEdited` once a point is touched
  refused: null, // a table that cannot be drawn as it is: { table, choices, error }
  testShare: 0,
  view: null, // { left, right, bottom, top }
  undoable: [], // earlier data, the latest last
  tool: "positive",
  showsProof: true,
  cursor: null, // where the keyboard is on the plot: { place, index }
  isDragging: false,
  history: [], // the moments of the run
  moment: 0, // the one that is shown
  isPlaying: false,
  speed: 0, // epochs in a frame; 0 is one update
  unit: null, // the unit whose weights are shown, as [layer, index]; null is the output

  proof: null,
  scene: null, // the model at a `moment`
  advice: null, // about the run from its `start` on
  outage: null, // why Python does not answer
};

const listeners = [];

/** Calls `listener` after any of these entries changes. */
export function on(keys, listener) {
  listeners.push({ keys, listener });
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, listener } of listeners) {
    if (keys.some((key) => changed.includes(key))) listener();
  }
}

/** The entries that decide what `current` gives. */
export const QUESTION = ["setup", "history", "moment", "isDragging", "outage"];

export const currentMoment = () => state.history[state.moment];

/** The answer of this name, or null if it is about something else. It may trail a point that is in the hand. */
export function current(name) {
  const answer = state[name];
  if (!answer) return null;
  const isTrailing = state.isDragging && !state.outage && answer.setup.settings === state.setup.settings;
  if (answer.setup !== state.setup && !isTrailing) return null;
  if (name === "scene" && answer.moment !== currentMoment()) return null;
  if (name === "advice" && answer.moment !== currentMoment()) {
    // Words cannot keep up with a run that is playing, so they may be a few frames old.
    return state.isPlaying && answer.moment.start === currentMoment()?.start ? answer : null;
  }
  return answer;
}

/** Weights fit only the settings that have the same one of these. */
export const shapeOf = ({ model, inputs, hidden, activation, standardize, seed }) =>
  JSON.stringify([model, inputs, hidden, activation, standardize, seed]);

export function changeSettings(changes) {
  update({ setup: { ...state.setup, settings: { ...state.setup.settings, ...changes } } });
}

export function canTrain() {
  const labels = state.setup.points.filter(([, , , isTest]) => !isTest).map(([, , label]) => label);
  return labels.includes(0) && labels.includes(1);
}
