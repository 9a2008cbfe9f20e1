// Where Python runs in an exported site: in a worker, so that the page stays responsive.

import { byId, setText } from "./dom.js";

const manifest = fetch("playground.json", { cache: "no-cache" }).then((response) => response.json());
const worker = new Worker("worker.js", { type: "module" });
const waiting = []; // the worker answers in order

const isReady = new Promise((resolve) => {
  const show = (text, share) => {
    byId("loading").hidden = share === 1;
    setText(byId("loading").firstElementChild, text);
    byId("loading").lastElementChild.value = share;
  };
  const fail = (why) => show(`Python could not start: ${why} Check the connection, and reload the page.`, 0);
  worker.onerror = ({ message }) => fail(message ?? "");
  worker.onmessage = ({ data: { answer, failure, doing, share } }) => {
    if (answer) return waiting.shift()(answer);
    if (failure) return fail(failure);
    show(doing, share);
    if (share === 1) resolve();
  };
  show("Loading Python", 0);
  manifest.then(
    (content) => worker.postMessage({ manifest: content }),
    () => fail("The site is incomplete."),
  );
});

function call(...question) {
  worker.postMessage({ question });
  return new Promise((resolve) => waiting.push(resolve));
}

export async function start() {
  await isReady;
  return [200, JSON.stringify((await manifest).about)];
}

export const ask = (name, body) => call("ask", name, body);

export async function askTable(query, upload) {
  const content = upload ?? (await fetch(`tables/${query.source}.json`, { cache: "no-cache" }));
  const bytes = new Uint8Array(await content.arrayBuffer());
  return call("ask_table", JSON.stringify(query), bytes, (await manifest).about.seed);
}

export const remedy = () => "Check the connection.";
