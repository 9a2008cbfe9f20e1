"""The report, as a browser shows it."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import separatrix as sx

HOSTILE = ["<script>document.title='hit'</script>", '"><img src=x onerror=alert(1)>', "{{ 7*7 }} 체중 $x$"]


@pytest.fixture(scope="module")
def customers():
    random = np.random.default_rng(0)
    fee, plan = random.normal(size=300), random.choice(["basic", "</svg><b>plus"], 300)
    frame = pd.DataFrame(
        {
            "id": [f"secret-{row}" for row in range(300)],
            "<script>": fee,
            HOSTILE[0]: random.normal(size=300),
            HOSTILE[1]: plan,
            HOSTILE[2]: np.where(2 * fee**2 - 2 + random.logistic(size=300) > 0, "yes", "no"),
        }
    )
    return sx.analyze(frame)


@pytest.fixture(scope="module")
def xor_report():
    return sx.analyze("xor")


@pytest.fixture
def show(browser):
    """Opens a page offline, and fails the test if it asks for anything or logs an error."""
    context, faults = browser.new_context(offline=True), []

    def opened(html, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: faults.append(request.url))
        page.on("console", lambda message: faults.append(message.text))
        page.set_content(html)
        return page

    yield opened
    context.close()
    assert not faults


def figure(page, title):
    return page.locator("figure", has=page.locator("h3", has_text=title)).first


def test_the_answer_comes_first_and_the_sections_follow(show, customers):
    page = show(customers.to_html())
    assert page.locator("h1").inner_text().startswith("A line is not enough: it is missing '<script>^2'. Its AUC")
    assert page.locator(".next code").inner_text() == "sx.fit(frame, terms=('<script>^2',)).summary()"
    assert page.locator(".next").bounding_box()["y"] < 400
    assert page.locator("h2").all_inner_texts() == [
        "What was read",
        "What the line is missing",
        "Which predicts new rows best?",
        "Can a line get every row right?",
        "Three models side by side",
        "Odds ratios",
        "How training went",
        "Inside the network",
    ]


def test_users_text_stays_text_and_identifiers_stay_out(show, customers):
    html = customers.to_html()
    page = show(html)
    assert page.locator("script, img, main b").count() == 0
    assert all(name in page.inner_text("body") for name in HOSTILE)
    assert "<script>" in page.locator("svg text").all_text_contents()
    assert "secret-" not in html


@pytest.mark.parametrize("width", [360, 800, 1200])
def test_nothing_runs_off_the_page(width, show, customers):
    page = show(customers.to_html(), width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert min(plot.bounding_box()["width"] for plot in page.locator(".plot").all()) > 280


def test_the_network_is_blue_and_orange_where_xor_is(show, xor_report):
    """The places come from the axes' own labels, so ticks, field and marks must all agree."""
    plot = figure(show(xor_report.to_html()), "Network of 2").locator(".plot")
    plot.scroll_into_view_if_needed()
    origin = plot.bounding_box()
    ticks = [tick.bounding_box() for tick in plot.locator(".ticks text").all()]
    assert plot.locator(".ticks text").all_text_contents() == ["0", "1", "0", "1"]
    pixels = np.asarray(Image.open(io.BytesIO(plot.screenshot())).convert("RGB")).astype(int)
    for x1 in (0, 1):
        for x2 in (0, 1):
            across = round(ticks[x1]["x"] + ticks[x1]["width"] / 2 - origin["x"])
            down = round(ticks[2 + x2]["y"] + ticks[2 + x2]["height"] / 2 - origin["y"])
            patch = pixels[down - 8 : down + 9, across - 8 : across + 9]
            blueness = (patch[..., 2] - patch[..., 0]) * (1 if x1 != x2 else -1)
            assert blueness.min() > 0 and blueness.max() > 110  # the field, and the marker on it


def test_the_square_is_drawn_as_a_u(show, customers):
    path = figure(show(customers.to_html()), "With <script>^2").locator(".marks path").last.get_attribute("d")
    down = [float(value) for value in re.findall(r"M[\d.]+ ([\d.]+)", path)]
    assert max(down[0], down[-1]) + 100 < down[len(down) // 2]


def test_a_leak_is_the_headline(show, noisy):
    X, y = noisy(60, 2)
    page = show(sx.analyze(pd.DataFrame({"a": X[:, 0], "copy": y * 2.0, "y": y})).to_html())
    assert page.inner_text("h1") == "Check for a leak: 'copy' alone decides 'y'."
    assert "drop=('copy',)" in page.inner_text(".next code")


def test_long_names_stay_apart_and_leave_room_and_dates_are_dates(show):
    random = np.random.default_rng(0)
    names = [f"지난 한 해 동안의 평균 {part} 사용량을 고객이 직접 보고한 값" for part in ("전기", "가스")]
    days = random.integers(18_000, 20_000, 400)
    frame = pd.DataFrame(random.normal(size=(400, 2)), columns=names).assign(joined=days.astype("M8[D]"))
    page = show(sx.analyze(frame, ((days - 19_000) / 400) ** 2 + random.logistic(size=400) > 2).to_html())
    forest = figure(page, "Odds of")
    labels = " ".join(forest.locator(".ticks text").all_text_contents())
    assert "전기" in labels and "가스" in labels
    assert forest.locator("rect.frame").bounding_box()["width"] > 0.5 * forest.bounding_box()["width"]
    assert "2022" in figure(page, "With joined^2").locator(".ticks text").all_text_contents()


def test_it_shows_in_a_notebook(show, xor_report):
    assert show(xor_report._repr_html_()).frame_locator("iframe").locator("h1").inner_text() == xor_report.answer


def test_it_prints_without_clipping(show, customers):
    page = show(customers.to_html(), 700)
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 6


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1], [2]], [0, 1]),
        ([[1], [2], [3]], [0, 1, 0]),
        ([[1, 5], [1, 5], [2, 5], [2, 5]], [0, 1, 0, 1]),
        (np.eye(6, 20), [0, 1] * 3),
        (1.7e9 + np.arange(24.0).reshape(12, 2) % 7 * 1e-3, [0, 1, 1] * 4),
    ],
)
def test_awkward_tables_give_finite_pictures(X, y):
    drawings = re.findall(r'<svg class="plot".*?<figcaption>', sx.analyze(np.array(X), y).to_html(), re.DOTALL)
    assert len(drawings) >= 8
    assert not any(re.search(r"nan|inf", re.sub(r'href="[^"]*"', "", drawing)) for drawing in drawings)
