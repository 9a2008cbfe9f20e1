"""No work is lost, and nothing on the page describes other points than those on the screen."""

import io
import os
import random
import runpy
import signal
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from driving import choose, copied_link, download, expect_verdict, open_set, pixel, shown, step, upload, weights
from matplotlib.image import imread
from playwright.sync_api import expect

import separatrix as sx

TABLE = "a,b,c,y\n" + "".join(f"{row % 7},{row % 5}.5,{row * 3 % 11},{row % 2}\n" for row in range(40))


def points(page):
    return shown(page, "state.setup.points")


def started(*words):
    server = subprocess.Popen([sys.executable, "-m", "separatrix", *words], stdout=subprocess.PIPE, text=True)
    return server, server.stdout.readline().split()[-1]


def make_xor(page):
    choose(page, "relabel")
    page.mouse.click(*pixel(page, 1, 1))


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot be suspended there")
def test_a_server_that_hangs_or_stops_is_reported_and_the_page_catches_up(open_page):
    server, address = started("play", "or", "--no-browser", "--port", "0")
    try:
        page = open_page(address)
        link = copied_link(page)
        server.send_signal(signal.SIGSTOP)
        make_xor(page)
        expect_verdict(page, "unknown")
        expect(page.locator("#outage")).to_contain_text(f"--port {address.split(':')[2][:-1]}")
        words = page.inner_text("#outage").split("with: separatrix ")[1].split()
        assert words[:2] == ["play", "or"] and page.inner_text("#advice") == ""
        server.kill()
        server.communicate()
        server, _ = started(*words)
        expect_verdict(page, "overlap")
        expect(page.locator("#outage")).to_be_hidden()

        page.route("**/api/*", lambda route: route.abort())
        page.wait_for_url(lambda url: url != link)
        page.evaluate("(link) => (location.href = link)", link)
        expect(page.locator("#outage")).to_be_visible()
        page.unroute("**/api/*")
        expect_verdict(page, "complete")
        assert "damaged" not in page.inner_text("body")
        page.close()
    finally:
        server.kill()
        server.communicate()


# The state as a frame is drawn, and the figures that this frame shows.
SEEN = """async () => {
  const { state } = await import("./state.js");
  await new Promise(requestAnimationFrame);
  const { weights } = state.history[state.moment]?.progress ?? {};
  const drawn = [state.setup.points, weights, document.querySelector("#verdict").dataset.verdict];
  const text = (it) => document.querySelector(it).textContent;
  // This is called after all the drawing of the frame, and before anything else.
  const painted = new Promise((done) => {
    const watcher = new ResizeObserver(() => done([text("#training-row td"), text("#advice")]) ?? watcher.disconnect());
    watcher.observe(document.body);
  });
  return [...drawn, ...(await painted)];
}"""


def check_what_is_shown(page):
    """Returns whether every answer is there."""
    rows, layers, verdict, cost, advice = page.evaluate(SEEN)
    X, y = np.reshape(rows, (-1, 5))[:, :2], np.reshape(rows, (-1, 5))[:, 2]
    truth = sx.check(X, y, decimal=True).verdict if len(set(y)) == 2 else "none"
    assert verdict in (truth, "unknown")
    if cost != "–":
        b, *w = np.ravel(layers)
        wrong = (2 * y - 1) * np.round(X @ w + b, 9) <= 0
        assert float(cost) == pytest.approx(wrong.mean(), abs=1e-3)
        assert not advice or ("nothing left" in advice) == (not wrong.any())
    assert "never end" not in advice or truth != "complete"
    assert truth == "complete" or ("must end" not in advice and "nothing left" not in advice)
    return verdict != "unknown" and advice != "" and (cost != "–" or truth == "none")


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEPARATRIX_FUZZ", 0)) // 500 or 2))
def test_random_edits_steps_undos_and_outages(open_page, seed):
    page, choice, held, mode = open_page(), random.Random(seed), [], "up"

    def meddle(route):
        return route.abort() if mode == "down" else held.append(route) if mode == "late" else route.continue_()

    def click():
        choose(page, choice.choice(["positive", "negative", "relabel", "relabel", "erase"]))
        page.mouse.click(*pixel(page, *choice.choices([0, 0.5, 1], k=2)))

    def press(button):
        return lambda: page.evaluate("(it) => document.querySelector(it).click()", button)

    page.route("**/api/*", meddle)
    actions = [click] * 5 + [press("#step")] * 4 + [press("#undo")] * 2 + [press("#reset"), press("#sets [value=and]")]
    for _ in range(70):
        if choice.random() < 0.25:
            mode = choice.choice(["up", "up", "down", "late"])
        while held and (mode != "late" or choice.random() < 0.5):
            held.pop(choice.randrange(len(held))).continue_()
        choice.choice(actions)()
        check_what_is_shown(page)
    mode = "up"
    for route in held:
        route.continue_()
    assert any(check_what_is_shown(page) or page.wait_for_timeout(50) for _ in range(400))


def test_edited_points_outlive_a_bad_file_a_picker_and_clear(open_page):
    page = open_page()
    make_xor(page)
    drawn = points(page)
    upload(page, "bad.csv", TABLE + "1,oops,2,0\n")
    expect(page.locator("#reading")).to_contain_text("oops")
    assert points(page) == drawn
    page.select_option("#x2", "c")
    expect(page.locator("#reading")).to_contain_text("41 rows")
    page.mouse.click(*pixel(page, 3, 9))
    edited = points(page)
    page.select_option("#x1", "c")
    page.wait_for_selector("#notice:has-text('Undo brings them back')")
    page.keyboard.press("Control+z")
    assert points(page) == edited and page.input_value("#x1") == "a"

    open_set(page, "or")
    step(page, 1)
    page.click("#clear")
    expect(page.locator("#counter")).to_contain_text("· 0 updates")
    assert page.inner_text("#hint") == "" and page.is_checked("[name=tool][value=positive]")
    for _ in range(4):
        page.click("#undo")
    assert points(page) == drawn


def test_a_run_outlives_a_typed_weight_and_a_new_rate(open_page):
    page = open_page()
    open_set(page, "xor")
    for count in range(1, 6):
        step(page, count)
    last = weights(page)
    page.fill("#scrub", "2")
    page.locator("#rule input").first.fill("40")
    page.click("#scrub", position={"x": 2, "y": 5})
    page.select_option("#learning_rate", "0.1")
    page.fill("#scrub", "6")
    assert weights(page) == last
    expect(page.locator("#rule tbody tr").first).to_contain_text("+ 1·")  # the rate that it was made with


def test_a_typed_weight_is_no_divergence_and_an_exploding_cost_is_drawn(open_page):
    page = open_page()
    choose(page, "logistic")
    for count in range(1, 11):
        step(page, count)
    page.locator("#rule input").first.fill("-900")
    page.locator("#rule input").first.press("Enter")
    expect(page.locator("#advice")).to_contain_text("Train a little longer")
    said = "async () => { const said = []; CanvasRenderingContext2D.prototype.fillText = (it) => said.push(it);"
    said += "document.querySelector('#step').click(); await new Promise((it) => setTimeout(it, 500)); return said }"
    assert "log₁₀ of the cost" in page.evaluate(said)


def test_a_sampled_file_stays_a_sample_and_out_of_the_address(open_page):
    page = open_page()
    upload(
        page, "long.csv", "a,b,y\n" + "".join(f"{row % 97},{row % 89},{int(row % 97 > 40)}\n" for row in range(2500))
    )
    expect(page.locator("#verdict")).to_contain_text("In this sample")
    held_out = [point[3] for point in points(page)]
    page.fill("#seed", "5")
    page.press("#seed", "Enter")
    choose(page, "mlp")
    kept = "[JSON.parse(sessionStorage.getItem('/'))?.saved.settings].map((it) => [it?.seed, it?.model])[0]"
    assert any(page.evaluate(kept) == [5, "mlp"] or page.wait_for_timeout(50) for _ in range(400))
    assert [point[3] for point in points(page)] != held_out

    second = open_page(copied_link(page))
    expect(second.locator("#proof")).to_contain_text("a sample of the file's 2,500 rows")
    second.wait_for_url(lambda url: "#" not in url)
    setup = shown(page, "state.setup")
    page.reload()
    expect(page.locator("#verdict")).to_contain_text("In this sample")
    assert shown(page, "state.setup") == setup


def test_downloads_are_of_the_points_as_they_are_now(open_page, tmp_path, capsys):
    page = open_page()
    step(page, 1)
    step(page, 2)
    make_xor(page)
    names = runpy.run_path(str(download(page, "python", tmp_path)), run_name="__main__")
    assert [point[2] for point in names["TRAINING"]] == [0, 1, 1, 0] and str(
        weights(page)[0]
    ) in capsys.readouterr().out
    picture = imread(download(page, "picture", tmp_path))
    assert (picture[picture.shape[1] + 40 :, :, :3] < 0.5).any()  # the legend, under the plot


def test_a_workbooks_sheet_can_be_chosen(open_page):
    book, page = openpyxl.Workbook(), open_page()
    for sheet, labels in ((book.active, "0111"), (book.create_sheet("second"), "0110")):
        for row in [["a", "b", "y"], *([at // 2, at % 2, int(label)] for at, label in enumerate(labels))]:
            sheet.append(row)
    book.save(content := io.BytesIO())
    page.set_input_files("#file", {"name": "two.xlsx", "mimeType": "application/zip", "buffer": content.getvalue()})
    page.select_option("#sheet", "second")
    expect_verdict(page, "overlap")


def test_undo_takes_back_one_slider_and_gives_a_run_back_and_a_reload_keeps_the_menus(open_page):
    page = open_page()
    open_set(page, "iris")
    step(page, 1)
    before, trained = points(page), weights(page)
    page.fill("#test-share", "0.5")
    expect(page.locator("output[for=test-share]")).to_have_text("50%")
    page.click("#undo")
    page.click("#clear")
    page.click("#undo")
    assert (points(page), weights(page)) == (before, trained)

    page.mouse.click(*pixel(page, 2.5, 2))
    count = "JSON.parse(sessionStorage.getItem('/'))?.saved.points?.length"
    assert any(page.evaluate(count) == 151 or page.wait_for_timeout(50) for _ in range(400))
    page.reload()
    page.wait_for_selector("main:not([inert])")
    assert len(points(page)) == 151 and page.input_value("#x1") == "petal_length"
