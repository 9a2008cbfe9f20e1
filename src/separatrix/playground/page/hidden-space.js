// The points as the output unit sees them. However the boundary bends in the plot, here it is straight.

import { blank, fill, mark, onResize, stroke } from "./canvas.js";
import { byId, setText } from "./dom.js";
import { Frame, viewAround } from "./frame.js";
import { hiddenLayers } from "./network.js";
import { SIDE_VIEWS, eachPaint } from "./pacing.js";
import { colours, shade } from "./palette.js";
import { QUESTION, current, on } from "./state.js";

const pairs = (numbers) =>
  Array.from({ length: numbers.length / 2 }, (_, at) => [numbers[2 * at], numbers[2 * at + 1]]);

function caption({ setup: { settings }, plane }) {
  if (plane) return "Without a hidden layer or more inputs, the output sees the plane as it is.";
  const hidden = hiddenLayers(settings);
  const width = hidden.at(-1) ?? settings.inputs.length;
  const what = hidden.length ? "the last hidden layer" : "the inputs";
  return `The plane, bent by ${what}${width > 2 ? `, in two of its ${width} dimensions` : ""}. Here the boundary is straight.`;
}

function drawSides(context, frame, line) {
  const [from, to] = frame.across(line);
  const away = [from[1] - to[1], to[0] - from[0]];
  for (const side of [-1, 1]) {
    const shifted = ([x, y]) => [x + side * away[0], y + side * away[1]];
    const [x1, x2] = frame.place(shifted(from));
    fill(
      context,
      [from, to, shifted(to), shifted(from)],
      shade(0.16 * Math.sign(line[0] + line[1] * x1 + line[2] * x2)),
    );
  }
  stroke(context, [[from, to]], colours.ink, 2);
}

/** Every other row and column of the plot's grid, wherever it has been carried. */
function drawMesh(context, pixels) {
  const side = Math.sqrt(pixels.length);
  const along = Array.from({ length: side }, (_, at) => at);
  const lines = along
    .filter((at) => at % 2 === 0)
    .flatMap((at) => [
      along.map((column) => pixels[at * side + column]),
      along.map((row) => pixels[row * side + at]),
    ]);
  stroke(context, lines, "#5b667540");
}

function draw() {
  const scene = current("scene");
  const { context, width, height } = blank(byId("hidden-space"));
  if (!scene) return;
  setText(byId("hidden-caption"), caption(scene));
  if (!scene.hidden_space) return;
  const [places, grid] = [scene.hidden_space.points, scene.hidden_space.grid].map(pairs);
  const isFew = places.length <= 20;
  const frame = new Frame(viewAround(places, false, isFew ? 0.25 : 0.08), { x: 0, y: 0, width, height });
  drawSides(context, frame, scene.hidden_space.line);
  drawMesh(
    context,
    grid.map((place) => frame.pixel(place)),
  );
  places.forEach((place, at) => mark(context, frame.pixel(place), scene.setup.points[at][2], isFew ? 5 : 2));
}

export function connectHiddenSpace() {
  const redraw = eachPaint(draw, SIDE_VIEWS);
  on(["scene", ...QUESTION], redraw);
  onResize(byId("hidden-space"), redraw);
}
