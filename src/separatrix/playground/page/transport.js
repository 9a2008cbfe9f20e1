// Play, step, reset and scrub.

import { byId, setText } from "./dom.js";
import { counted } from "./format.js";
import { FIGURES, eachPaint } from "./pacing.js";
import { pause, play, reset, scrubTo, step } from "./run.js";
import { QUESTION, canTrain, current, currentMoment, on, state, update } from "./state.js";

function showControls() {
  setText(byId("play"), state.isPlaying ? "Pause" : "Play");
  byId("play").disabled = byId("step").disabled = !canTrain();
  byId("speed").value = state.speed;
}

function showPosition() {
  const { history, moment } = state;
  Object.assign(byId("scrub"), {
    max: Math.max(history.length - 1, 0),
    value: moment,
    disabled: history.length < 2,
  });
  const { epoch = 0, progress } = currentMoment() ?? {};
  const position = `Epoch ${Math.floor(epoch).toLocaleString("en")} · ${counted(progress?.updates ?? 0, "update")}`;
  const stop = current("scene")?.stop;
  setText(byId("counter"), stop ? `${position} · ${stop.reason}` : position);
  byId("scrub").ariaValueText = position;
}

export function connectTransport() {
  byId("play").addEventListener("click", () => (state.isPlaying ? pause() : play()));
  byId("step").addEventListener("click", step);
  byId("reset").addEventListener("click", reset);
  byId("speed").addEventListener("change", (event) => update({ speed: Number(event.target.value) }));
  byId("scrub").addEventListener("input", (event) => scrubTo(event.target.valueAsNumber));
  on(["setup", "isPlaying", "speed"], showControls);
  on(["scene", ...QUESTION], eachPaint(showPosition, FIGURES));
}
