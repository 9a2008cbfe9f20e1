// A rectangle of the plane on a rectangle of pixels, with its axes.

import { stroke } from "./canvas.js";
import { numberAtStep } from "./format.js";
import { colours } from "./palette.js";

export class Frame {
  /** `view` has left, right, bottom and top; `box` has x, y, width and height in pixels. */
  constructor(view, box) {
    Object.assign(this, { view, box });
    this.scale = [box.width / (view.right - view.left), -box.height / (view.top - view.bottom)];
  }

  pixel([x1, x2]) {
    const { view, box, scale } = this;
    return [box.x + (x1 - view.left) * scale[0], box.y + (x2 - view.top) * scale[1]];
  }

  place([x, y]) {
    const { view, box, scale } = this;
    return [view.left + (x - box.x) / scale[0], view.top + (y - box.y) / scale[1]];
  }

  contains([x, y]) {
    const { box } = this;
    return x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
  }

  clip(context) {
    const { box } = this;
    context.beginPath();
    context.rect(box.x, box.y, box.width, box.height);
    context.clip();
  }

  /** Two pixels on the line b + w₁x₁ + w₂x₂ = 0, far enough apart to span the box. */
  across([intercept, w1, w2]) {
    const { box, scale } = this;
    const middle = [box.x + box.width / 2, box.y + box.height / 2];
    const [x1, x2] = this.place(middle);
    const length = Math.hypot(w1 / scale[0], w2 / scale[1]);
    const normal = [w1 / scale[0] / length, w2 / scale[1] / length];
    const distance = (intercept + w1 * x1 + w2 * x2) / length;
    const [x, y] = middle.map((value, axis) => value - distance * normal[axis]);
    return [-box.width, box.width].map((reach) => [x - reach * normal[1], y + reach * normal[0]]);
  }

  drawAxes(context) {
    const { view, box } = this;
    const bottom = box.y + box.height;
    stroke(
      context,
      [
        [
          [box.x, box.y],
          [box.x, bottom],
          [box.x + box.width, bottom],
        ],
      ],
      colours.muted,
    );
    Object.assign(context, { fillStyle: colours.muted, textBaseline: "middle", textAlign: "center" });
    for (const { value, text } of ticks(view.left, view.right, box.width / 80)) {
      const [x] = this.pixel([value, 0]);
      stroke(
        context,
        [
          [
            [x, bottom],
            [x, bottom + 3],
          ],
        ],
        colours.muted,
      );
      context.fillText(text, x, bottom + 12);
    }
    for (const { value, text } of ticks(view.bottom, view.top, Math.max(box.height / 80, 3))) {
      const [, y] = this.pixel([0, value]);
      stroke(
        context,
        [
          [
            [box.x - 3, y],
            [box.x, y],
          ],
        ],
        colours.muted,
      );
      if (text.length > 4) {
        upright(context, text, box.x - 11, y);
      } else {
        context.fillText(text, box.x - 5 - context.measureText(text).width / 2, y);
      }
    }
  }
}

export function upright(context, text, x, y, longest) {
  context.save();
  context.translate(x, y);
  context.rotate(-Math.PI / 2);
  context.fillText(text, 0, 0, longest);
  context.restore();
}

function ticks(low, high, wanted) {
  const rough = (high - low) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * 1.4 >= rough);
  const first = Math.ceil(low / step);
  const values = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
  return values.map((value) => ({ value, text: numberAtStep(value, step) }));
}

/** A view with room around these places. `isSquare` gives both axes one scale, so that angles are true. */
export function viewAround(places, isSquare, room = 0.1) {
  const spans = [0, 1].map((axis) => {
    const values = places.length ? places.map((place) => place[axis]) : [-1, 1];
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const middle = low / 2 + high / 2;
    const half = (high - low) / 2 || Math.abs(middle) / 10 || 1;
    // Any narrower, and floating point could no longer tell neighbouring pixels apart.
    return { middle, half: Math.max(half, Math.abs(middle) * 1e-13, 1e-300) * (1 + 2 * room) };
  });
  const widest = Math.max(...spans.map(({ half }) => half));
  const [[left, right], [bottom, top]] = spans.map(({ middle, half }) =>
    [-1, 1].map((side) => middle + side * (isSquare ? widest : half)),
  );
  return { left, right, bottom, top };
}
