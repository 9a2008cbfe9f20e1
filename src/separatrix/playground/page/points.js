// Changing the points by hand, and taking a change back.

import { dismiss, notify } from "./notice.js";
import { shapeOf, state, update } from "./state.js";

const MOST_UNDONE = 100;

export const REPLACED = "The points that you edited were replaced. Undo brings them back.";

/** Call before each change to the data that should count as one, such as a whole drag. */
export function remember() {
  if (!state.setup) return;
  const { setup, source, testShare, view, history, moment, undoable } = state;
  const earlier = { setup, source, testShare, view, run: { history, moment } };
  dismiss(REPLACED);
  update({ undoable: [...undoable.slice(1 - MOST_UNDONE), earlier] });
}

/** The model stays as it is now, but for the settings that came with the data. Other data gets its run back. */
export function undo() {
  if (!state.undoable.length) return;
  const { setup, run, ...earlier } = state.undoable.at(-1);
  const [now, isOtherData] = [state.setup.settings, earlier.view !== state.view];
  const { seed, standardize } = { ...setup.settings, ...(!isOtherData && { standardize: now.standardize }) };
  const settings = seed === now.seed && standardize === now.standardize ? now : { ...now, seed, standardize };
  const undoable = state.undoable.slice(0, -1);
  const restored = settings === setup.settings ? setup : { ...setup, settings };
  dismiss(REPLACED);
  update({ ...earlier, setup: restored, undoable, refused: null, cursor: null });
  if (isOtherData && shapeOf(settings) === shapeOf(setup.settings)) update(run);
}

function setPoints(points) {
  const source = state.source.isEdited ? state.source : { ...state.source, isEdited: true };
  update({ setup: { ...state.setup, points }, source });
}

/** Inside the view, and rounded to about a hundredth of it, so that a placed point has a short decimal. */
export function snapped(place) {
  const { left, right, bottom, top } = state.view;
  return [
    [left, right],
    [bottom, top],
  ].map(([low, high], axis) => {
    const power = Math.floor(Math.log10((high - low) / 100));
    const inside = Math.min(Math.max(place[axis], low), high);
    return Number(`${Math.round(inside / 10 ** power)}e${power}`);
  });
}

export function addPoint(place, label) {
  const { points } = state.setup;
  const most = state.about.limits.MAX_POINTS;
  if (points.length >= most)
    return notify(`The playground holds at most ${most.toLocaleString("en")} points.`);
  remember();
  const number = Math.max(0, ...points.map((point) => point[4])) + 1;
  setPoints([...points, [...snapped(place), label, 0, number]]);
}

export function movePoint(index, place) {
  const { points } = state.setup;
  const [x1, x2] = snapped(place);
  const [formerX1, formerX2, ...rest] = points[index];
  if (x1 !== formerX1 || x2 !== formerX2) setPoints(points.with(index, [x1, x2, ...rest]));
}

export function relabelPoint(index) {
  const { points } = state.setup;
  remember();
  setPoints(points.with(index, points[index].with(2, 1 - points[index][2])));
}

export function erasePoint(index) {
  remember();
  setPoints(state.setup.points.toSpliced(index, 1));
}

/** A new view of the same plane, so that the run starts afresh. */
export function clearPoints() {
  remember();
  const setup = { ...state.setup, points: [], columns: { ...state.setup.columns, sample_of: null } };
  const source = { isEdited: true, isPrivate: state.source.isPrivate };
  update({ setup, source, refused: null, view: { ...state.view }, tool: "positive", cursor: null });
}
