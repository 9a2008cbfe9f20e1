// The Data card: the built-in sets, their sliders, and opening a file.

import { ask } from "./api.js";
import { blank, mark } from "./canvas.js";
import { loadGenerated, openFile, openGenerated, openTable, redrawTestPoints } from "./data.js";
import { byId, element, setText } from "./dom.js";
import { percent } from "./format.js";
import { Frame, viewAround } from "./frame.js";
import { dismiss } from "./notice.js";
import { oneAtATime } from "./pacing.js";
import { remember } from "./points.js";
import { GENERATED, REAL } from "./sets.js";
import { on, state } from "./state.js";

const sliders = { rows: byId("rows"), noise: byId("noise"), share: byId("test-share") };

async function drawThumbnail(canvas, name) {
  const { rows, noise } = GENERATED[name];
  const isGate = rows === 4;
  const { points } = await ask("generated", { recipe: { name, rows: isGate ? rows : 130, noise }, seed: 0 });
  const { context, width, height } = blank(canvas);
  const frame = new Frame(viewAround(points, true, isGate ? 0.5 : 0.06), { x: 0, y: 0, width, height });
  for (const point of points) mark(context, frame.pixel(point), point[2], isGate ? 4 : 0.7);
}

function addSetButtons() {
  const add = (name, open, ...content) => {
    const button = element("button", { value: name, onclick: open }, ...content);
    byId("sets").append(button);
  };
  for (const [name, { title }] of Object.entries(GENERATED)) {
    const canvas = element("canvas");
    add(name, () => openGenerated(name), canvas, title);
    setTimeout(drawThumbnail, 0, canvas, name); // after the questions about the first points
  }
  for (const [name, { title, choice }] of Object.entries(REAL)) {
    add(name, () => openTable({ source: name }, choice), title);
  }
  if (state.about.table) add("given", () => openTable({ source: "given" }), "Your data");
}

function showSource() {
  const { source, testShare, setup } = state;
  for (const button of byId("sets").children)
    button.ariaPressed = String(button.value === source.name && !source.isEdited);
  setText(byId("hint"), (!source.isEdited && GENERATED[source.name]?.hint) || "");
  const show = (slider, value, text) => {
    // A slider in the user's hand may be ahead of the points.
    if (!slider.matches(":active")) slider.value = value;
    setText(slider.nextElementSibling, text);
  };
  // Drawing the set again would throw away the user's own points.
  const recipe = source.isEdited ? null : source.recipe;
  byId("recipe").hidden = !source.recipe;
  sliders.rows.disabled = sliders.noise.disabled = !recipe;
  show(sliders.rows, setup.points.length, String(setup.points.length));
  show(sliders.noise, recipe?.noise ?? 0, recipe ? recipe.noise.toFixed(2) : "");
  show(sliders.share, testShare, percent(testShare));
}

function connectSliders() {
  // One move of a slider makes many sets, and is one change to undo.
  for (const slider of Object.values(sliders)) {
    let isMoving = false;
    slider.addEventListener("input", () => {
      if (!isMoving) remember();
      isMoving = true;
    });
    slider.addEventListener("change", () => (isMoving = false));
  }
  let wanted = {};
  const regenerate = oneAtATime(() => {
    const recipe = { ...state.source.recipe, ...wanted };
    wanted = {};
    return loadGenerated(recipe, state.testShare, {}, true).finally(showSource);
  });
  for (const name of ["rows", "noise"]) {
    sliders[name].addEventListener("input", () => {
      wanted[name] = sliders[name].valueAsNumber;
      regenerate();
    });
  }
  let share;
  const resplit = oneAtATime(() => redrawTestPoints(share).finally(showSource));
  sliders.share.addEventListener("input", () => {
    share = sliders.share.valueAsNumber;
    resplit();
  });
}

function connectFiles() {
  const input = byId("file");
  const open = (file) => {
    dismiss();
    return openFile(file).finally(() => (input.value = "")); // so that the same file, mended, can be chosen again
  };
  byId("open").addEventListener("click", () => input.click());
  input.addEventListener("change", () => input.files.length && open(input.files[0]));
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") open(event.dataTransfer.files[0]);
    });
  }
}

export function connectDataPanel() {
  addSetButtons();
  connectSliders();
  connectFiles();
  on(["source", "setup", "testShare"], showSource);
}
