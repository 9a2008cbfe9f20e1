// Connects the parts, then opens what the link or the command line asks for.

import { Outage, start as askAbout } from "./api.js";
import { connectCost } from "./cost.js";
import { connectDataPanel } from "./data-panel.js";
import { openGenerated, openTable } from "./data.js";
import { connectDownloads } from "./downloads.js";
import { connectHiddenSpace } from "./hidden-space.js";
import { connectKeyboard } from "./keyboard.js";
import { connectLink, restore, restoreTab } from "./link.js";
import { FIRST_SETTINGS, connectModelPanel, usualSpeed } from "./model-panel.js";
import { connectNetwork } from "./network.js";
import { notify } from "./notice.js";
import { connectPicker } from "./picker.js";
import { connectPlot } from "./plot.js";
import { connectPointer } from "./pointer.js";
import { connectRule } from "./rule.js";
import { connectRun } from "./run.js";
import { on, state, update } from "./state.js";
import { connectTransport } from "./transport.js";
import { connectVerdict } from "./verdict.js";

/** The promise's value, once Python is there to give it. */
async function retryAfterOutage(attempt) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Outage)) throw error;
      await new Promise((resolve) => on(["outage"], () => state.outage || resolve()));
    }
  }
}

async function openLink(fragment) {
  try {
    await retryAfterOutage(() => restore(fragment));
    update({ speed: usualSpeed(state.setup.settings.model) });
  } catch {
    notify("This link is damaged, perhaps cut short when it was copied, so it was not opened.");
  }
}

function openFirst({ table, generated, seed }) {
  const settings = { ...FIRST_SETTINGS, seed };
  return table ? openTable({ source: "given" }, {}, settings) : openGenerated(generated ?? "or", settings);
}

async function start() {
  const fragment = location.hash.slice(1);
  const about = await retryAfterOutage(askAbout);
  update({ about });
  const parts = [
    connectRun,
    connectVerdict,
    connectPlot,
    connectPointer,
    connectKeyboard,
    connectTransport,
    connectDataPanel,
    connectPicker,
    connectModelPanel,
    connectNetwork,
    connectRule,
    connectHiddenSpace,
    connectCost,
    connectLink,
    connectDownloads,
  ];
  for (const connect of parts) connect();
  addEventListener("hashchange", () => location.hash && openLink(location.hash.slice(1)));

  await retryAfterOutage(restoreTab).catch(() => {}); // then the page opens as it first did
  if (fragment && !state.setup) await openLink(fragment);
  if (!state.setup) await retryAfterOutage(() => openFirst(about));
  update({ speed: usualSpeed(state.setup.settings.model) });
  // Until now there was nothing for the controls to act on.
  for (const part of document.querySelectorAll("[inert]")) part.inert = false;
}

start();
