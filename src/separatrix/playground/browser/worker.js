// Starts Pyodide, and passes the page's questions to the same Python that the server runs.

let entry;

const say = (doing, share) => postMessage({ doing, share });

async function download(name, onBytes) {
  const response = await fetch(name, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${name} is missing.`);
  const counter = new TransformStream({
    transform(chunk, stream) {
      onBytes(chunk.length);
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter)).arrayBuffer();
}

async function boot({ pyodide: home, archives }) {
  const indexURL = new URL(home, location).href;
  const total = Object.values(archives).reduce((sum, size) => sum + size);
  let received = 0;
  const count = (bytes) => say("Loading Python", 0.5 * Math.min((received += bytes) / total, 1));
  const [pyodide, ...contents] = await Promise.all([
    import(`${indexURL}pyodide.mjs`).then(({ loadPyodide }) => loadPyodide({ indexURL })),
    ...Object.keys(archives).map((name) => download(name, count)),
  ]);
  say("Unpacking", 0.6);
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  for (const content of contents) pyodide.unpackArchive(content, "zip", { extractDir });
  say("Starting NumPy", 0.7);
  pyodide.runPython("import numpy");
  say("Starting the learners and the proofs", 0.85);
  entry = pyodide.pyimport("separatrix.playground.browser.entry");
  say("", 1);
}

function answer([name, ...question]) {
  try {
    const result = entry[name](...question);
    const both = result.toJs();
    result.destroy();
    return both;
  } catch (error) {
    console.error(error);
    return [500, ""];
  }
}

onmessage = ({ data: { manifest, question } }) => {
  if (manifest) boot(manifest).catch((error) => postMessage({ failure: error.message }));
  else postMessage({ answer: answer(question) });
};
