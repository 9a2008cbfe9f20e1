// Taking it away: the link, the points, the model, the picture, and Python that repeats the run.

import { ask } from "./api.js";
import { mark, stroke } from "./canvas.js";
import { byId, element, setText } from "./dom.js";
import { link } from "./link.js";
import { colours, font } from "./palette.js";
import { carriedOver, pause } from "./run.js";
import { current, currentMoment, on, state } from "./state.js";
import { classNames } from "./verdict.js";

const LINE_HEIGHT = 20;

function save(name, content, remark) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  setText(byId("exported"), remark);
}

async function saveAnswer(name, question, remark) {
  save(name, (await ask(name, question)).text, remark);
}

/** The run, with the points as they are now. */
function run() {
  const { progress, start } = currentMoment() ? carriedOver(currentMoment()) : {};
  return { setup: state.setup, progress, start };
}

/** Each entry is a name, and how to draw its key round the origin. */
function legend(context) {
  const line = (colour, dashes) => () =>
    stroke(
      context,
      [
        [
          [-9, 0],
          [9, 0],
        ],
      ],
      colour,
      2,
      dashes,
    );
  const proof = state.showsProof && current("proof");
  return [
    ...classNames(state.setup).map((name, side) => [name, () => mark(context, [0, 0], side, 5)]),
    state.setup.points.some((point) => point[3]) && ["test point", () => mark(context, [0, 0], 1, 5, 1)],
    ["the model's boundary", line(colours.ink)],
    proof?.line && [
      proof.margin ? "widest margin" : "a line with no point on its wrong side",
      line(colours.proof, [5, 4]),
    ],
    proof?.witness && ["witness: the hulls of these points meet", line(colours.witness)],
  ].filter(Boolean);
}

/** The plot's canvases on white, between the verdict and a legend. */
function picture() {
  const [side, heading, canvas] = [byId("plot").clientWidth, 32, element("canvas")];
  const context = canvas.getContext("2d");
  const entries = legend(context);
  const height = heading + side + LINE_HEIGHT * (entries.length + 0.5);
  Object.assign(canvas, { width: side * devicePixelRatio, height: height * devicePixelRatio });
  context.scale(devicePixelRatio, devicePixelRatio);
  context.fillStyle = "white";
  context.fillRect(0, 0, side, height);
  Object.assign(context, { fillStyle: colours.ink, font: font("bold 16px"), textAlign: "center" });
  context.fillText(byId("verdict").textContent, side / 2, 22, side);
  for (const layer of byId("plot").children)
    if (!layer.hidden) context.drawImage(layer, 0, heading, side, side);
  Object.assign(context, { font: font("13px"), textAlign: "left", textBaseline: "middle" });
  context.translate(54, heading + side + LINE_HEIGHT / 2);
  for (const [name, drawKey] of entries) {
    drawKey();
    context.fillText(name, 18, 0, side - 80);
    context.translate(0, LINE_HEIGHT);
  }
  return new Promise((resolve) => canvas.toBlob(resolve));
}

const ACTIONS = {
  async "copy-link"() {
    await navigator.clipboard.writeText(await link());
    const holds = state.source.isPrivate ? " It holds the points from your file." : "";
    const where = state.about.command ? " It opens wherever separatrix play is running on this port." : "";
    setText(byId("exported"), `Copied.${where}${holds}`);
  },
  "save-points": () => saveAnswer("points.csv", { setup: state.setup }, "Try: separatrix check points.csv"),
  "save-model": () => saveAnswer("model.json", run(), "Try: separatrix predict model.json points.csv"),
  "save-picture": async () => save("playground.png", await picture(), "Saved playground.png."),
  "save-python": () => saveAnswer("run.py", run(), "Try: python run.py"),
};

export function connectDownloads() {
  byId("export").addEventListener("click", pause); // so that every download is of the same moment
  on(["setup", "history", "moment", "outage"], () => setText(byId("exported"), ""));
  for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);
}
