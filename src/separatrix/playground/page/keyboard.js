// The plot under the keyboard: a cursor that the arrows move, and that can pick a point up.

import { byId, setText } from "./dom.js";
import { number } from "./format.js";
import { addPoint, erasePoint, movePoint, relabelPoint, remember, snapped, undo } from "./points.js";
import { state, update } from "./state.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, 1], arrowdown: [0, -1] };

function cursor() {
  const { left, right, bottom, top } = state.view;
  return state.cursor ?? { place: snapped([(left + right) / 2, (bottom + top) / 2]), index: null };
}

function setCursor(place, index = null) {
  const { points, columns } = state.setup;
  const what =
    index === null
      ? "Cursor"
      : `Point ${points[index][4]}, ${columns.target} = ${columns.labels[points[index][2]]},`;
  setText(byId("spoken"), `${what} at ${number(place[0], 6)}, ${number(place[1], 6)}`);
  update({ cursor: { place, index } });
}

function move([right, up], isFar) {
  const { place, index } = cursor();
  const { view } = state;
  const share = isFar ? 0.1 : 0.02;
  const moved = snapped([
    place[0] + right * share * (view.right - view.left),
    place[1] + up * share * (view.top - view.bottom),
  ]);
  if (index !== null) {
    remember();
    movePoint(index, moved);
  }
  setCursor(moved, index);
}

function pick(direction) {
  const { points } = state.setup;
  if (!points.length) return;
  const index = ((cursor().index ?? (direction > 0 ? -1 : 0)) + direction + points.length) % points.length;
  setCursor(points[index].slice(0, 2), index);
}

function withPicked(change, keepsIt) {
  const { place, index } = cursor();
  if (index === null) return;
  change(index);
  setCursor(place, keepsIt ? index : null);
}

const ACTIONS = {
  o: () => addPoint(cursor().place, 1),
  x: () => addPoint(cursor().place, 0),
  n: () => pick(1),
  p: () => pick(-1),
  r: () => withPicked(relabelPoint, true),
  delete: () => withPicked(erasePoint, false),
  backspace: () => withPicked(erasePoint, false),
  escape: () => setCursor(cursor().place),
  " ": () => byId("play").click(),
};

export function connectKeyboard() {
  const plot = byId("plot");
  plot.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) move(ARROWS[key], event.shiftKey);
    else if (key in ACTIONS) ACTIONS[key]();
    else return;
    event.preventDefault();
  });
  addEventListener("keydown", (event) => {
    const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key.toLowerCase() === "z";
    if (!isUndo || event.target.matches("input[type=number]")) return; // a field undoes its own typing
    event.preventDefault();
    undo();
  });
  plot.addEventListener("focus", () => plot.matches(":focus-visible") && setCursor(cursor().place));
  plot.addEventListener("blur", () => update({ cursor: null }));
}
