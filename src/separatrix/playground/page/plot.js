// The main picture, as three canvases that are redrawn apart: the model's field, the points, and the marks.

import { blank, label, mark, onResize, paintGrid, ring, stroke } from "./canvas.js";
import { zeroContour } from "./contour.js";
import { byId } from "./dom.js";
import { Frame } from "./frame.js";
import { eachPaint } from "./pacing.js";
import { colours, font } from "./palette.js";
import { backdrop } from "./plot-backdrop.js";
import { drawProof } from "./plot-proof.js";
import { drawUpdate } from "./plot-update.js";
import { QUESTION, current, currentMoment, on, state } from "./state.js";

const MOST_NUMBERED = 20;
const TURN_MILLISECONDS = 450;
const FIELD_STRENGTH = 0.42; // pale enough for the points to stand out on their own colour

const plot = byId("plot");
const shades = document.createElement("canvas");
let turn = null; // while one perceptron update is being animated: when it began, and the scores before it

export function plotFrame(view = state.view) {
  const side = plot.clientWidth - 56;
  return new Frame(view, { x: 44, y: 8, width: side, height: side });
}

export function markRadius() {
  const count = state.setup.points.length;
  const radius = count <= 20 ? 8 : count <= 250 ? 4 : count <= 800 ? 3.5 : 2.5;
  return plot.clientWidth < 420 ? radius * 0.8 : radius;
}

function drawField() {
  const { context } = blank(byId("field"));
  const { scene, view, setup } = state;
  // Other points leave the field as it is, unless they decide how the inputs are standardised.
  const isSameModel = scene?.view === view && scene.moment === currentMoment() && !setup.settings.standardize;
  if (!current("scene") && !isSameModel) return;
  const frame = plotFrame();
  const { x, y, width, height } = frame.box;
  const share = turnShare();
  const scores =
    share < 1 ? scene.scores.map((score, at) => share * score + (1 - share) * turn.scores[at]) : scene.scores;
  frame.clip(context);
  paintGrid(shades, scene.shades ?? scores.map((score) => 0.5 * Math.sign(score)), FIELD_STRENGTH);
  // The grid's values lie on the box's edges, which is half a pixel inside the image's.
  context.drawImage(shades, 0.5, 0.5, shades.width - 1, shades.width - 1, x, y, width, height);
  const boundary = zeroContour(scores).map((segment) =>
    segment.map(([right, down]) => [x + right * width, y + down * height]),
  );
  stroke(context, boundary, colours.ink, 2);
}

function drawPoints() {
  const { context, width, height } = blank(byId("points"));
  const [frame, radius] = [plotFrame(), markRadius()];
  const { image, loose } = backdrop(plot, frame, radius);
  context.drawImage(image, 0, 0, width, height);
  frame.clip(context);
  if (loose) mark(context, frame.pixel(loose), loose[2], radius, loose[3]);
  const proof = state.showsProof && current("proof");
  if (proof) drawProof(context, frame, proof, radius);
  const { points } = state.setup;
  if (points.length > MOST_NUMBERED) return;
  context.font = font("12px");
  for (const point of points) {
    if (proof?.witness?.some((each) => each[3] === point[4])) continue; // it has its number already
    const [x, y] = frame.pixel(point);
    label(context, point[4], [x + radius + 8, y + (point[2] ? -1 : 1) * (radius + 7)], colours.muted, "left");
  }
}

function drawMarks() {
  const [scene, { cursor }] = [current("scene"), state];
  const canvas = byId("marks");
  // Even an empty layer takes time to lay over the others in every frame.
  canvas.hidden = !(cursor || scene?.isOneStep || scene?.setup.settings.model === "perceptron");
  if (canvas.hidden) return;
  const { context } = blank(canvas);
  const frame = plotFrame();
  frame.clip(context);
  if (scene) drawUpdate(context, frame, scene, markRadius(), turnShare());
  if (cursor) {
    const [x, y] = frame.pixel(cursor.place);
    const arms = [
      [1, 0],
      [-1, 0],
      [0, 1],
      [0, -1],
    ].map(([right, down]) => [12, 20].map((reach) => [x + right * reach, y + down * reach]));
    stroke(context, arms, colours.ink, 2);
    if (cursor.index !== null) ring(context, [x, y], 12, colours.ink);
  }
}

/** How far the animated update has come, easing from 0 to 1. */
function turnShare() {
  const time = turn ? Math.min((performance.now() - turn.began) / TURN_MILLISECONDS, 1) : 1;
  return time * time * (3 - 2 * time);
}

const drawModel = eachPaint(() => {
  if (!state.setup) return;
  const isTurning = turnShare() < 1;
  drawField();
  drawMarks();
  if (isTurning) drawModel();
});

export function connectPlot() {
  let previous = null;
  on(["scene"], () => {
    const { scene } = state;
    const isOneUpdate =
      scene.isOneStep &&
      scene.update?.sign &&
      previous?.view === scene.view &&
      scene.progress.updates === previous.progress.updates + 1;
    const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    turn = isOneUpdate && !isCalm ? { began: performance.now(), scores: previous.scores } : null;
    previous = scene;
  });
  const drawData = eachPaint(() => state.setup && drawPoints());
  on(["scene", "view", "cursor", ...QUESTION], drawModel);
  on(["setup", "view", "proof", "showsProof", "isDragging", "outage"], drawData);
  onResize(plot, () => {
    drawModel();
    drawData();
  });
}
