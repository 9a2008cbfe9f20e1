"""How smoothly the playground runs with 500 points, in headless Chromium without a GPU.

Run: python benchmarks/playground.py

A frame counts when a repaint of the page shows a later epoch. A drag's delay runs from the pointer event to
the repaint that shows the proof for the point's new place.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

from playwright.sync_api import sync_playwright

POINTS = 500
SECONDS = 4
DRAGS = 60
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

COUNT_FRAMES = """async (seconds) => {
  const { state } = await import("./state.js");
  const began = performance.now();
  let [frames, shown] = [0, state.scene.epoch];
  while (performance.now() - began < seconds * 1000) {
    await new Promise(requestAnimationFrame);
    frames += state.scene.epoch > shown;
    shown = state.scene.epoch;
  }
  return frames / ((performance.now() - began) / 1000);
}"""

WATCH_DRAGS = """async () => {
  const { on, state } = await import("./state.js");
  const { plotFrame } = await import("./plot.js");
  let shown = () => {};
  const start = ({ buttons, timeStamp }) => {
    if (buttons) window.delay = new Promise((done) => (shown = () => done(performance.now() - timeStamp)));
  };
  addEventListener("pointerrawupdate", start, true);
  // A message posted from an animation frame arrives once that frame is painted.
  const painted = new MessageChannel();
  painted.port1.onmessage = () => shown();
  on(["proof"], () => requestAnimationFrame(() => painted.port2.postMessage(0)));
  const { left, top } = document.getElementById("plot").getBoundingClientRect();
  const [x, y] = plotFrame().pixel(state.setup.points.at(-1));
  return [left + x, top + y];
}"""


def load(page, address, data, model="perceptron"):
    page.goto(address)
    page.click(f"#sets [value={data}]")
    page.wait_for_selector(f"#sets [value={data}][aria-pressed=true]")
    page.fill("#rows", str(POINTS))
    page.wait_for_selector(f"output[for=rows]:text-is('{POINTS}')")
    page.click(f"label:has([value={model}])")


def frames_a_second(page, address, model, largest=False):
    load(page, address, "moons", model)
    if largest:
        for button in ["#depth-Add", *(f"#layer-{layer}-Add" for layer in range(4))]:
            while page.is_enabled(button):
                page.click(button)
    page.select_option("#speed", label="Normal")
    page.click("#play")
    page.evaluate(COUNT_FRAMES, 1)
    return page.evaluate(COUNT_FRAMES, SECONDS)


def drag_delays(page, address, data):
    load(page, address, data)
    page.wait_for_timeout(700)
    x, y = page.evaluate(WATCH_DRAGS)
    page.mouse.move(x, y)
    page.mouse.down()
    delays = []
    for count in range(1, DRAGS + 1):
        page.mouse.move(x + 8 * (count % 2 * 2 - 1), y + count / 4)
        delays.append(page.evaluate("delay"))
    page.mouse.up()
    return delays


def main():
    play = [sys.executable, "-m", "separatrix", "play"]
    measure([*play, "--no-browser", "--port", "0"], is_static=False)
    with tempfile.TemporaryDirectory() as site:
        subprocess.run([*play, "--export", site, "--offline"], check=True, stdout=subprocess.DEVNULL)
        print("The exported site:")
        measure([sys.executable, "-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory", site], True)


def measure(command, is_static):
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server,
        sync_playwright() as driver,
    ):
        try:
            address = re.search(r"http://[\d.:]+/", server.stdout.readline())[0]
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            if is_static:
                for when in ("first visit", "cached"):
                    page.goto("about:blank")
                    began = time.perf_counter()
                    page.goto(address)
                    page.wait_for_selector("#rule input")
                    page.click("#step")
                    page.wait_for_selector("#counter:has-text('1 update')")
                    print(f"first step, {when:12} {time.perf_counter() - began:4.1f} s")
            print(f"{POINTS} points, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
            for name, *model in [
                ("perceptron", "perceptron"),
                ("logistic regression", "logistic"),
                ("network, as it opens", "mlp"),
                ("network, 4 layers of 8", "mlp", True),
            ]:
                print(f"{name:24} {frames_a_second(page, address, *model):4.0f} frames a second")
            for name, data in [("drag, separable", "blobs"), ("drag, overlapping", "moons")]:
                delays = drag_delays(page, address, data)
                slow = statistics.quantiles(delays, n=20)[-1]
                print(f"{name:24} {statistics.median(delays):4.0f} ms median, {slow:.0f} ms for 95%")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
