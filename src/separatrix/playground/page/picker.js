// Picking a table's sheet, its target, its positive class and its two columns.

import { openTable } from "./data.js";
import { byId, element, setOptions, setParagraphs } from "./dom.js";
import { on, state } from "./state.js";

const MENUS = ["sheet", "target", "positive", "x1", "x2"];

/** The menus are about a table that was refused, if there is one, so that another choice can fix it. */
const offered = () => state.refused ?? state.source;

function showChoices() {
  const { choices, notes = [], error } = offered();
  byId("picker").hidden = !choices;
  setParagraphs(byId("reading"), notes);
  if (error) {
    const kept = state.setup.points.length ? " The plot still shows the earlier points." : "";
    const help = `The menus above stand in for --target and --positive.${kept}`;
    byId("reading").replaceChildren(element("p", { className: "error", role: "alert" }, error), help);
  }
  if (!choices) return;
  const { sheets = [], targets = [], classes = [], numbers = [], axes = [], positive = "" } = choices;
  byId("sheets").hidden = sheets.length < 2;
  setOptions(byId("sheet"), sheets, choices.sheet);
  setOptions(byId("target"), targets, choices.target);
  setOptions(byId("positive"), [...new Set([...classes, positive])], positive, (name) => name || "Choose…");
  setOptions(byId("x1"), numbers, axes[0]);
  setOptions(byId("x2"), numbers, axes[1]);
}

function choose({ target: changed }) {
  const { table, choices } = offered();
  const kept = { sheet: ["sheet"], target: ["sheet", "target", "x1", "x2"] }[changed.id] ?? MENUS;
  const choice = Object.fromEntries(kept.map((id) => [id, byId(id).value]).filter(([, value]) => value));
  // Picking the other axis's column swaps the two.
  if (choice.x1 && choice.x1 === choice.x2) [choice.x2, choice.x1] = choices.axes;
  return openTable(table, choice).finally(showChoices);
}

export function connectPicker() {
  on(["source", "refused"], showChoices);
  byId("picker").addEventListener("change", choose);
}
