// The plot under a mouse or a finger. A drag moves a point, whatever the tool; a click uses the tool.

import { byId } from "./dom.js";
import { markRadius, plotFrame } from "./plot.js";
import { addPoint, clearPoints, erasePoint, movePoint, relabelPoint, remember, undo } from "./points.js";
import { on, state, update } from "./state.js";

const DRAG_PIXELS = 4; // a press that travels less is a click
const plot = byId("plot");

function pixelOf({ clientX, clientY }) {
  const { left, top } = plot.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/** The index of the nearest point within reach, or null. Of equal points, the one drawn on top. */
function pointAt([x, y], isFinger) {
  const frame = plotFrame();
  let found = null;
  let nearest = markRadius() + (isFinger ? 14 : 4);
  state.setup.points.forEach((point, index) => {
    const [across, down] = frame.pixel(point);
    const distance = Math.hypot(across - x, down - y);
    if (distance <= nearest) [found, nearest] = [index, distance];
  });
  return found;
}

function useTool(pixel, index) {
  const { tool } = state;
  const frame = plotFrame();
  if (tool === "relabel" || tool === "erase") {
    if (index !== null) (tool === "relabel" ? relabelPoint : erasePoint)(index);
  } else if (frame.contains(pixel)) {
    addPoint(frame.place(pixel), Number(tool === "positive"));
  }
}

export function connectPointer() {
  let press = null;
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const pixel = pixelOf(event);
    press = { pixel, index: pointAt(pixel, event.pointerType === "touch"), isDrag: false };
    plot.setPointerCapture(event.pointerId);
    update({ cursor: null });
  });
  const follow = (event) => {
    const pixel = pixelOf(event);
    if (!press) return void plot.classList.toggle("over-point", pointAt(pixel, false) !== null);
    if (!press.isDrag && Math.hypot(pixel[0] - press.pixel[0], pixel[1] - press.pixel[1]) >= DRAG_PIXELS) {
      press.isDrag = true;
      if (press.index !== null) {
        remember();
        update({ isDragging: true });
      }
    }
    if (press.isDrag && state.setup.points[press.index]) movePoint(press.index, plotFrame().place(pixel));
  };
  plot.addEventListener("pointermove", follow);
  // A move is held back until the next paint. Its raw form is not, so the proof is asked for a frame sooner.
  plot.addEventListener("pointerrawupdate", follow);
  const release = () => {
    press = null;
    update({ isDragging: false });
  };
  plot.addEventListener("pointerup", () => {
    if (press && !press.isDrag) useTool(press.pixel, press.index);
    release();
  });
  plot.addEventListener("pointercancel", release);
  // A finger that lands on a point drags it. Anywhere else, it scrolls the page.
  plot.addEventListener("touchstart", (event) => press && press.index !== null && event.preventDefault(), {
    passive: false,
  });

  byId("undo").addEventListener("click", undo);
  byId("clear").addEventListener("click", clearPoints);
  byId("tools").addEventListener("change", ({ target }) => update({ tool: target.value }));
  on(["tool"], () => (byId("tools").querySelector(`[value=${state.tool}]`).checked = true));
  on(["undoable", "setup"], () => (byId("undo").disabled = !state.undoable.length));
}
