// Asking Python. A refusal arrives as an Error with its own words, and silence as an `Outage`.

import * as backend from "./backend.js";
import { sleep } from "./pacing.js";
import { state, update } from "./state.js";

const SLOW_MILLISECONDS = 2000;
const RETRY_MILLISECONDS = 700;

export class Outage extends Error {}

let waiting = new AbortController();

const isAlive = () => backend.start().then(Boolean, () => false);

/** Gives up on every open question, and tells the page when Python is back. */
async function waitForPython() {
  if (state.outage) return;
  update({ outage: `The playground's server does not answer. ${backend.remedy(state.about)}` });
  waiting.abort();
  waiting = new AbortController();
  do await sleep(RETRY_MILLISECONDS);
  while (!(await isAlive()));
  update({ outage: null });
}

async function request(send) {
  // A long answer and a server that hangs look the same, until it is asked something easy.
  const watch = setInterval(async () => (await isAlive()) || waitForPython(), SLOW_MILLISECONDS);
  let status, text;
  try {
    if (state.outage && !(await isAlive())) throw new Outage();
    [status, text] = await send(waiting.signal);
  } catch {
    waitForPython();
    throw new Outage();
  } finally {
    clearInterval(watch);
  }
  if (status === 200) return JSON.parse(text);
  throw new Error(status === 400 ? JSON.parse(text).error : `Python failed on this question (${status}).`);
}

export const start = () => request(backend.start);

export const ask = (name, question) =>
  request((signal) => backend.ask(name, JSON.stringify(question), signal));

export const askTable = (query, content) => request((signal) => backend.askTable(query, content, signal));

/** The numbers that the server packed as float32 in base64. */
export function unpack(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return new Float32Array(bytes.buffer);
}
