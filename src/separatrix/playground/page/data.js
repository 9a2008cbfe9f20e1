// Putting a data set on the plot: a generated one, two columns of a table, or the points of a link.

import { ask, askTable } from "./api.js";
import { viewAround } from "./frame.js";
import { notify, whileWaiting } from "./notice.js";
import { REPLACED, remember } from "./points.js";
import { GENERATED, REAL } from "./sets.js";
import { state, update } from "./state.js";

const TABLE_TEST_SHARE = 0.2;
const NO_COLUMNS = { names: ["x1", "x2"], target: "y", labels: ["0", "1"] };

let loads = 0; // of two loads that overlap, the later one counts

async function split(points, share, seed) {
  return (await ask("split", { points, share, seed })).points;
}

/** `settings` holds only what is to change, so that a choice made while the data was loading is kept. */
export function show({ points, columns, settings, source, testShare, view }, isRemembered = false) {
  if (!isRemembered) remember();
  if (state.source?.isEdited && state.setup.points.length) notify(REPLACED);
  view ??= viewAround(points, !source.table, points.length <= 20 ? 0.5 : 0.08);
  const setup = { points, columns, settings: { ...state.setup?.settings, ...settings } };
  update({ setup, source, testShare, view, refused: null, cursor: null });
}

const seedOf = (settings) => settings.seed ?? state.setup.settings.seed;

export async function loadGenerated(recipe, testShare, settings = {}, isRemembered = false) {
  const [load, seed] = [++loads, seedOf(settings)];
  const made = await ask("generated", { recipe, seed });
  const points = await split(made.points, testShare, seed);
  const source = { name: recipe.name, recipe };
  if (load === loads) show({ ...made, points, settings, source, testShare }, isRemembered);
}

export function openGenerated(name, settings) {
  const { rows, noise, testShare } = GENERATED[name];
  return loadGenerated({ name, rows, noise }, testShare, { ...settings, standardize: false });
}

/** `table` has Python's `source` and, for an upload, a `name` and `content`. `choice` picks its columns. */
export async function openTable(table, choice = {}, settings = {}, share = null) {
  const load = ++loads;
  const { source: name, name: fileName = "the table" } = table;
  const reading = askTable({ source: name, name: fileName, ...choice }, table.content);
  const { points, columns, ...account } = await whileWaiting(reading, `Reading ${fileName}…`);
  if (load !== loads) return;
  const isSameTable = state.source?.table === table;
  const testShare = share ?? (isSameTable ? state.testShare : TABLE_TEST_SHARE);
  if (account.error) {
    if (!state.setup) show({ points: [], columns: NO_COLUMNS, settings, source: {}, testShare });
    return update({ refused: { table, ...account } });
  }
  const parted = await split(points, testShare, seedOf(settings));
  if (load !== loads) return;
  const source = { name, table, choice, ...account, isPrivate: !(name in REAL) };
  // Real columns come in any units, and gradient descent does badly on most of them.
  const standardize = !isSameTable || state.setup.settings.standardize;
  show({ points: parted, columns, settings: { standardize, ...settings }, source, testShare });
}

export async function openFile(file) {
  const limit = state.about.limits.MAX_UPLOAD_BYTES;
  if (file.size > limit)
    throw new Error(`${file.name} is larger than the playground's limit of ${limit / 2 ** 20} MiB.`);
  // A copy, so that columns can still be picked after the file has changed on the disk.
  const content = new Blob([await file.arrayBuffer()]);
  await openTable({ source: "upload", name: file.name, content });
}

export async function redrawTestPoints(testShare, seed = state.setup.settings.seed) {
  const { points } = state.setup;
  const parted = await split(points, testShare, seed);
  if (state.setup.points !== points) return;
  const settings =
    seed === state.setup.settings.seed ? state.setup.settings : { ...state.setup.settings, seed };
  update({ setup: { ...state.setup, points: parted, settings }, testShare });
}
