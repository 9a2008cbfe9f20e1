// The latest update, drawn: the points that it learned from, and the perceptron's weight vector turning.

import { arrow, label, ring } from "./canvas.js";
import { classColour, colours, font } from "./palette.js";

/** `share` runs from 0 to 1 while the update is animated. */
export function drawUpdate(context, frame, scene, radius, share) {
  const { update } = scene;
  context.font = font("bold 13px");
  if (scene.plane && scene.setup.settings.model === "perceptron") drawVectors(context, frame, scene, share);
  if (!update || !scene.isOneStep) return;
  for (const place of update.places) {
    const [x, y] = frame.pixel(place);
    ring(context, [x, y], radius + (update.sign ? 11 : 4), colours.ink, update.sign ? 2.5 : 1);
    if (update.sign) label(context, `point ${update.number} was wrong`, [x, y + radius + 22], colours.ink);
  }
}

function drawVectors(context, frame, { plane, progress, update }, share) {
  // A weight vector is measured in the score's change per pixel, which keeps it square to the boundary.
  const onScreen = ([layer]) =>
    [0, 1].map((axis) => layer[axis + 1][0] / plane.scale[axis] / frame.scale[axis]);
  const after = onScreen(progress.weights);
  const before = update ? onScreen(update.before) : after;
  const longest = Math.max(Math.hypot(...before), Math.hypot(...after));
  if (!longest) return;

  const { box } = frame;
  const origin = frame.pixel(plane.origin);
  const from = frame.contains(origin) ? origin : [box.x + box.width / 2, box.y + box.height / 2];
  const tip = (vector) => vector.map((part, axis) => from[axis] + (part / longest) * box.width * 0.22);
  const now = tip(after.map((part, axis) => share * part + (1 - share) * before[axis]));
  if (update) {
    const colour = classColour(update.sign > 0);
    arrow(context, from, tip(before), "#8d97a5", 2);
    arrow(context, tip(before), tip(after), colour, 2);
    const [x, y] = tip(before.map((part, axis) => (part + after[axis]) / 2));
    if (before.some((part, axis) => part !== after[axis]))
      label(context, "η·y·x", [x + 6, y + 14], colour, "left");
  }
  arrow(context, from, now, colours.ink, 3);
  label(context, "w", [now[0] - 12, now[1] - 10], colours.ink);
}
