// The settings and the points as a link. They ride in its fragment, which a browser sends to no server.

import { ask } from "./api.js";
import { loadGenerated, openTable, show } from "./data.js";
import { oneAtATime, sleep } from "./pacing.js";
import { on, state } from "./state.js";

const LONGEST = 150_000; // characters: more than the most points need
const QUIET_MILLISECONDS = 400; // browsers refuse to change the address many times a second

const through = (content, transform) => new Response(new Blob([content]).stream().pipeThrough(transform));

// The format "deflate" ends in a checksum, so a link that was cut short or mistyped cannot pass for another.
async function encode(content) {
  const bytes = new Uint8Array(
    await through(JSON.stringify(content), new CompressionStream("deflate")).arrayBuffer(),
  );
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function decode(text) {
  if (text.length > LONGEST) throw new RangeError();
  const bytes = Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (each) =>
    each.charCodeAt(0),
  );
  return through(bytes, new DecompressionStream("deflate")).json();
}

/** A generated set that nobody has touched is named. Any other points are listed. */
function content() {
  const { setup, source, testShare, view } = state;
  const { points, columns, settings } = setup;
  const { recipe, isEdited, isPrivate } = source;
  return {
    settings,
    testShare,
    ...(recipe && !isEdited ? { recipe } : { points, columns, view, isPrivate }),
  };
}

export const link = async () => new URL(`#${await encode(content())}`, location).href;

/** Python is the judge of what it holds. A `table` that can be read again brings its menus. */
async function open(saved, { table, choice, isEdited = true } = {}) {
  const { recipe, settings, testShare, points, columns, view } = await ask("link", saved);
  if (recipe) return loadGenerated(recipe, testShare, settings);
  if (table) await openTable({ source: table }, choice, settings, testShare);
  if (table && !isEdited) return;
  const source = { ...(table && state.source), isEdited, isPrivate: saved.isPrivate === true };
  show({ points, columns, settings, source, testShare, view }, Boolean(table));
}

/** Throws if the link is damaged. */
export const restore = async (fragment) => open(await decode(fragment));

/** After a reload, the tab remembers more than the address does. */
export async function restoreTab() {
  const kept = JSON.parse(sessionStorage.getItem(location.pathname));
  if (kept?.address === location.hash && kept.opening === state.about.table) await open(kept.saved, kept);
}

async function keepAddress() {
  await sleep(QUIET_MILLISECONDS);
  const { isPrivate, isEdited = false, table, choice } = state.source;
  const kept = { saved: content(), table: table?.content ? null : table?.source, choice, isEdited };
  // The rows of a user's file stay out of the browser's history. Only "Copy link" puts them in a link.
  history.replaceState(null, "", isPrivate ? location.pathname : await link());
  const where = { address: location.hash, opening: state.about.table };
  sessionStorage.setItem(location.pathname, JSON.stringify({ ...kept, ...where }));
}

export function connectLink() {
  on(["setup"], oneAtATime(keepAddress));
}
