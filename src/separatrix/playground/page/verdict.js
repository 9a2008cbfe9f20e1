// The proof in words, asked for again whenever the points or the inputs change.

import { ask } from "./api.js";
import { byId, setParagraphs, setText } from "./dom.js";
import { oneAtATime } from "./pacing.js";
import { QUESTION, current, on, state, update } from "./state.js";

async function prove() {
  const { setup, proof, outage } = state;
  if (!setup || outage || proof?.setup === setup) return;
  const isAboutThese =
    proof?.setup.points === setup.points && proof.setup.settings.inputs === setup.settings.inputs;
  update({ proof: { ...(isAboutThese ? proof : await ask("proof", { setup })), setup } });
}

function showProof() {
  const title = state.outage ? "No proof while the server does not answer" : "Checking…";
  const proof = current("proof") ?? { title, verdict: "unknown", sentences: [] };
  setText(byId("verdict"), proof.title);
  byId("verdict").dataset.verdict = proof.verdict;
  setParagraphs(byId("proof"), proof.sentences);
  if (proof.verdict === "unknown") return;
  setText(byId("proof-key"), proof.witness ? "witness" : "widest margin");
  document.querySelector(".key.proof").classList.toggle("witness", Boolean(proof.witness));
}

/** The negative class's name, then the positive one's. */
export function classNames({ columns, settings }) {
  const signs = settings.model === "perceptron" ? [" (−1 in the rule)", " (+1)"] : ["", ""];
  return columns.labels.map((label, side) => `${columns.target} = ${label}${signs[side]}`);
}

function showLegend() {
  const { points, settings } = state.setup;
  classNames(state.setup).forEach((name, side) =>
    setText(byId(side ? "positive-name" : "negative-name"), name),
  );
  byId("test-key").hidden = !points.some(([, , , isTest]) => isTest);
  byId("scale-key").hidden = settings.model === "perceptron";
}

export function connectVerdict() {
  on(["setup", "outage"], oneAtATime(prove));
  on(["setup"], showLegend);
  on(["proof", ...QUESTION], showProof);
  byId("show-proof").addEventListener("change", (event) => update({ showsProof: event.target.checked }));
}
