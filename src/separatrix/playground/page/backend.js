// Where Python runs: here, on the server that sent the page. An exported site has another file in this place.

const PATIENCE_MILLISECONDS = 2500;

async function send(path, options) {
  const response = await fetch(`api/${path}`, options);
  return [response.status, await response.text()];
}

/** Each of these gives an HTTP status and JSON, or throws if there is no answer. */
export const start = () => send("start", { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });

export const ask = (name, body, signal) => send(name, { method: "POST", body, signal });

export const askTable = (query, body, signal) =>
  send(`table?${new URLSearchParams(query)}`, { method: "POST", body, signal });

export const remedy = (about) => `Start it again with: ${about?.command ?? "separatrix play"}`;
