// The axes and the points, kept as an image. While one point is dragged, the hundreds of others are not redrawn.

import { blank, mark } from "./canvas.js";
import { upright } from "./frame.js";
import { colours, font } from "./palette.js";
import { state } from "./state.js";

const image = document.createElement("canvas");
let drawn = null; // what the image shows: every one of `points` but that at the index `loose`

/** The image, and the point that it leaves out, if any. */
export function backdrop(plot, frame, radius) {
  const { points, columns } = state.setup;
  const size = `${frame.box.width} ${devicePixelRatio} ${points.length}`;
  const isSameScene = drawn?.view === frame.view && drawn.columns === columns && drawn.size === size;
  const changed = isSameScene ? [...points.keys()].filter((at) => points[at] !== drawn.points[at]) : [];
  if (!isSameScene || changed.some((at) => at !== drawn.loose)) {
    drawn = { view: frame.view, columns, size, points, loose: changed.at(-1) };
    const { context, height } = blank(image, plot);
    drawAxes(context, frame, height, columns.names);
    frame.clip(context);
    points.forEach(
      (point, at) => at === drawn.loose || mark(context, frame.pixel(point), point[2], radius, point[3]),
    );
  }
  return { image, loose: points[drawn.loose] };
}

function drawAxes(context, frame, height, names) {
  const { box } = frame;
  const [across, up] = ["x₁", "x₂"].map((symbol, axis) =>
    names[axis] === `x${axis + 1}` ? symbol : `${symbol}: ${names[axis]}`,
  );
  frame.drawAxes(context);
  Object.assign(context, { fillStyle: colours.ink, font: font("13px") });
  context.fillText(across, box.x + box.width / 2, height - 12, box.width);
  upright(context, up, 8, box.y + box.height / 2, box.height);
}
