"""The page, used in a browser as a person would use it."""

import ast
import csv
import io
import re
import runpy

import pytest
from driving import choose, copied_link, download, expect_verdict, open_set, pixel, shown, step, upload, weights
from matplotlib.image import imread
from playwright.sync_api import expect


def test_drawing_xor_flips_the_verdict_and_a_drag_flips_it_back(open_page):
    page = open_page()
    page.click("#clear")
    expect_verdict(page, "none")
    expect(page.locator("#play")).to_be_disabled()
    for tool, place in [("positive", (0, 1)), ("positive", (1, 0)), ("negative", (0, 0))]:
        choose(page, tool)
        page.mouse.click(*pixel(page, *place))
    expect_verdict(page, "complete")
    page.mouse.click(*pixel(page, 1, 1))
    expect_verdict(page, "overlap")
    expect(page.locator("#proof")).to_contain_text("the same point, at (0.5, 0.5)")

    page.mouse.down()
    page.mouse.move(*pixel(page, 0.3, 0.3), steps=5)
    expect_verdict(page, "complete")  # while the button is still down
    page.mouse.up()
    page.click("#undo")
    expect_verdict(page, "overlap")

    for tool, verdict in [("relabel", "complete"), ("relabel", "overlap"), ("erase", "complete")]:
        choose(page, tool)
        page.mouse.click(*pixel(page, 1, 1))
        expect_verdict(page, verdict)


def test_xor_can_be_made_and_trained_by_keyboard(open_page):
    page = open_page()
    while page.evaluate("document.activeElement.id") != "plot":
        page.keyboard.press("Tab")
    page.keyboard.type("pr")
    expect_verdict(page, "overlap")
    for _ in range(4):
        page.keyboard.press("Shift+ArrowLeft")
    expect(page.locator("#spoken")).to_have_text("Point 4, y = 0, at 0.2, 1")
    for key in ("Delete", "o", "Space"):
        page.keyboard.press(key)
    expect_verdict(page, "complete")
    assert shown(page, "state.setup.points.at(-1)")[:3] == [0.2, 1, 1]
    expect(page.locator("#counter")).not_to_contain_text("· 0 updates")


@pytest.mark.parametrize(
    ("model", "data", "inputs"),
    [("perceptron", "and", []), ("logistic", "xor", ["x1*x2"]), ("mlp", "xor", [])],
)
def test_each_model_learns(open_page, model, data, inputs):
    page = open_page()
    open_set(page, data)
    choose(page, model)
    for name in inputs:
        page.click(f"[id='input-{name}']")
    page.select_option("#speed", label="Fast")
    page.click("#play")
    expect(page.locator("#training-row")).to_contain_text("100%")
    expect(page.locator("#advice")).to_contain_text(re.compile("nothing left to learn|fall forever"))


def test_the_rule_shows_each_step_and_the_run_can_be_scrubbed_edited_and_reset(open_page):
    page = open_page()
    fields, rows = page.locator("#rule input"), page.locator("#rule tbody tr")
    step(page, 1)  # with this seed, the first point is (1, 0)
    expect(rows).to_have_text(["b0+ 1·1·1", "x₁0+ 1·1·1", "x₂0+ 1·1·0"])
    step(page, 2)
    expect(fields.first).to_have_value("0")
    page.fill("#scrub", "1")
    expect(fields.first).to_have_value("1")

    for at, weight in enumerate(["-0.5", "2", "2"]):
        fields.nth(at).fill(weight)
        fields.nth(at).press("Enter")
    expect(page.locator("#training-row")).to_contain_text("100%")
    page.click("#reset")
    expect(fields.first).to_have_value("0")
    step(page, 1)
    open_set(page, "and")  # new data on the same axes starts afresh too
    expect(page.locator("#counter")).to_contain_text("· 0 updates")


def test_a_run_that_diverges_stops_and_says_why(open_page):
    page = open_page()
    choose(page, "mlp")
    page.select_option("#learning_rate", "100")
    page.select_option("#l2", "1")
    page.click("#play")
    expect(page.locator("#advice")).to_contain_text("the learning rate is too high")
    expect(page.locator("#play")).to_have_text("Play")


def test_layers_and_units_come_and_go(open_page):
    page = open_page()
    choose(page, "mlp")
    for button in ("#depth-Add", "#layer-2-Add", "#layer-0-Remove", "#unit-2-2"):
        page.click(button)
    expect(page.locator("#rule-unit")).to_have_text("for h₃ in layer 3")
    assert shown(page, "state.scene.progress.weights.map((layer) => layer[0].length)") == [5, 2, 3, 1]
    page.click("#depth-Remove")
    expect(page.locator("#rule-unit")).to_have_text("for the output")


def test_a_bad_file_is_explained_and_a_good_one_is_drawn_with_its_names_as_text(open_page):
    page = open_page()
    upload(page, "empty.csv", "")
    expect(page.locator("#notice")).to_contain_text("empty.csv")
    step(page, 1)

    name = "<img src=x onerror=alert(1)>"
    upload(page, "rows.csv", f"a,b,c,{name}\n0,0,1,<b>\n1,1,2,<b>\n0,1,8,<i>\n1,0,9,<i>\n")
    expect(page.locator("#positive-name")).to_have_text(f"{name} = <i> (+1)")
    expect_verdict(page, "overlap")
    page.select_option("#x2", "c")
    expect_verdict(page, "complete")
    assert page.locator("main img").count() == 0
    page.wait_for_url(lambda url: "#" not in url)  # the rows stay out of the browser's history


def test_the_page_opens_on_the_commands_data_and_takes_a_dropped_file(open_page, playing):
    with playing("iris") as address:
        page = open_page(address)
        expect(page.locator("#reading")).to_contain_text("has 3 values, not two")
        page.select_option("#positive", "setosa")
        expect_verdict(page, "complete")

        dropped = page.evaluate_handle("new DataTransfer()")
        dropped.evaluate("(it, text) => it.items.add(new File([text], 'twins.csv'))", "a,b,y\n1,2,0\n1,2,1")
        page.dispatch_event("#plot", "drop", {"dataTransfer": dropped})
        expect(page.locator("#proof")).to_contain_text("equal but labelled differently")
        page.close()


def test_a_link_restores_the_points_and_settings_in_a_tab_of_its_own(open_page):
    first = open_page()
    open_set(first, "moons")
    choose(first, "mlp")
    first.select_option("#activation", "relu")
    first.mouse.click(*pixel(first, -1, 1.8))
    link = copied_link(first)

    second = open_page(link)
    assert len(shown(second, "state.setup.points")) == 201
    assert shown(second, "[state.setup, state.view]") == shown(first, "[state.setup, state.view]")
    step(second, 1)
    step(second, 2)
    expect(first.locator("#counter")).to_contain_text("· 0 updates")

    damaged = open_page(link[:-9])
    expect(damaged.locator("#notice")).to_contain_text("This link is damaged")
    step(damaged, 1)


def test_the_address_follows_a_generated_set_through_a_reload(open_page):
    page = open_page()
    page.wait_for_url(lambda url: "#" in url)
    former = page.url
    open_set(page, "circles")
    page.wait_for_url(lambda url: url != former)
    setup = shown(page, "state.setup")
    page.reload()
    page.wait_for_selector("#sets [value=circles][aria-pressed=true]")
    assert shown(page, "state.setup") == setup


def test_the_downloads_work_after_a_run_that_was_changed_on_the_way(open_page, command, tmp_path, capsys):
    page = open_page()
    open_set(page, "xor")
    choose(page, "mlp")
    page.click("[id='input-sin(x1)']")
    page.select_option("#speed", label="Fast")
    page.click("#play")
    expect(page.locator("#training-row")).to_contain_text("100%")
    page.select_option("#learning_rate", "0.1")
    page.click("#play")
    page.click("#step")
    expect(page.locator("#rule-story")).to_contain_text("ringed")

    status, out, _ = command("predict", download(page, "model", tmp_path), download(page, "points", tmp_path))
    assert (status, [row["prediction"] for row in csv.DictReader(io.StringIO(out))]) == (0, list("0110"))
    runpy.run_path(str(download(page, "python", tmp_path)), run_name="__main__")
    assert ast.literal_eval(capsys.readouterr().out.splitlines()[0].removeprefix("weights: ")) == weights(page)
    red, _, blue, _ = imread(download(page, "picture", tmp_path)).T
    assert (red > blue + 0.1).mean() > 0.1 and (blue > red + 0.1).mean() > 0.1


def test_on_a_phone_a_finger_adds_and_drags_and_nothing_overflows(open_page, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be given a finger")
    page = open_page(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    page.touchscreen.tap(*pixel(page, -0.4, -0.4))
    expect_verdict(page, "overlap")
    finger = page.context.new_cdp_session(page)
    for kind, place in [("touchStart", (-0.4, -0.4)), ("touchMove", (0.2, 0.2)), ("touchMove", (0.8, 0.8))]:
        x, y = pixel(page, *place)
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect_verdict(page, "complete")

    choose(page, "mlp")
    page.click("#depth-Add")
    page.click("#depth-Add")
    overflowing = "[...document.querySelectorAll('html, .card')].filter((each) => each.scrollWidth > each.clientWidth)"
    assert page.evaluate(f"{overflowing}.map((each) => each.id)") == []


def bottom(page, selector):
    return page.evaluate("(it) => document.querySelector(it).getBoundingClientRect().bottom + scrollY", selector)


def test_what_matters_fits_the_screen(open_page):
    page = open_page(viewport={"width": 1366, "height": 768})
    open_set(page, "iris")
    choose(page, "mlp")
    step(page, 1)
    assert max(bottom(page, each) for each in ("#hidden-space", "#advice", "#plot", "#training-row")) <= 768
    page.locator("#rule input").first.fill("-1.2345e-123")
    page.locator("#rule input").first.blur()
    expect(page.locator("#rule input").first).to_have_value("-1.2e-123")
    cut = "[...document.querySelectorAll('html, .card, #rule input')].filter((it) => it.scrollWidth > it.clientWidth)"
    for width in (1181, 1240, 1300, 1000):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(f"{cut}.map((it) => it.id)") == []
    page = open_page(viewport={"width": 375, "height": 740})
    step(page, 1)
    assert bottom(page, "#rule") - page.locator("#plot").bounding_box()["y"] <= 740 - 80  # under the buttons
