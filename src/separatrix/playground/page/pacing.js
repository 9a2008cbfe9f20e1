// Doing work no more often than is useful.

import { state } from "./state.js";

export const nextFrame = () => new Promise(requestAnimationFrame);

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** `work` never runs twice at once. However often it is asked for meanwhile, it then runs once more. */
export function oneAtATime(work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}

// While a run plays, the plot gets every frame. These are the least gaps for the rest, in milliseconds.
export const SIDE_VIEWS = 60;
export const FIGURES = 125; // numbers that change faster are a blur

/** `draw` runs once before the next paint, however often it is asked. While a run plays, it keeps this `gap`. */
export function eachPaint(draw, gap = 0) {
  let isPending = false;
  let due = 0;
  function attempt(now) {
    if (now < due && state.isPlaying) return void requestAnimationFrame(attempt);
    isPending = false;
    due = now + gap;
    draw();
  }
  return () => {
    if (!isPending) requestAnimationFrame(attempt);
    isPending = true;
  };
}
