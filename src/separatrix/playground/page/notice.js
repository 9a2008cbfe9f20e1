// The messages at the foot of the page. Whatever fails, the page says so there and carries on.

import { Outage } from "./api.js";
import { byId, setText } from "./dom.js";
import { on, state } from "./state.js";

const PATIENCE_MILLISECONDS = 1200;
const notice = byId("notice");

export function notify(text) {
  notice.firstElementChild.textContent = text;
  notice.hidden = false;
}

/** Takes the message down; given a text, only if that is the one showing. */
export function dismiss(text) {
  if (text === undefined || notice.firstElementChild.textContent === text) notice.hidden = true;
}

/** The promise's value. If it keeps the user waiting, this text says why. */
export function whileWaiting(promise, text) {
  const timer = setTimeout(() => notify(text), PATIENCE_MILLISECONDS);
  return promise.finally(() => {
    clearTimeout(timer);
    dismiss(text);
  });
}

notice.lastElementChild.addEventListener("click", () => dismiss());
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (!(event.reason instanceof Outage)) notify(event.reason.message);
});
on(["outage"], () => {
  byId("outage").hidden = !state.outage;
  setText(byId("outage"), state.outage ?? "");
});
