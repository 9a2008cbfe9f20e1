"""The exported site, with its own copy of Pyodide, and no server but a static one."""

import json
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from driving import choose, copied_link, download, expect_verdict, open_set, pixel, shown, step, upload, weights
from playwright.sync_api import expect

from separatrix.errors import InputError
from separatrix.playground import runtime
from separatrix.playground.browser.plain_tables import plain_points, read_csv

GRADES = "name,hours,share,passed\n" + "".join(
    f"Pupil {row},{row % 9}.5,{'' if row == 3 else f'{row * 7 % 50}%'},{'yes' if row % 9 > 3 else 'no'}\n"
    for row in range(30)
)


@pytest.fixture(scope="module")
def downloads():
    try:
        runtime.wheels(), runtime.pyodide_files(None)
    except InputError as error:
        (pytest.fail if "CI" in os.environ else pytest.skip)(str(error))


@pytest.fixture
def site(downloads, command, tmp_path):
    (tmp_path / "grades.csv").write_text(GRADES)
    status, out, _ = command("play", tmp_path / "grades.csv", "--export", tmp_path / "host" / "class", "--offline")
    assert status == 0 and "'hours', 'share', 'passed'" in out
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{host.server_port}/class/"
        host.shutdown()


def first_lesson(page):
    """Returns the weights of each of its three models."""
    open_set(page, "or")
    for count in range(1, 6):
        step(page, count)
    found = [weights(page)]
    choose(page, "relabel")
    page.mouse.click(*pixel(page, 1, 1))
    expect(page.locator("#proof")).to_contain_text("The best line gets exactly 1 of the 4 points wrong")
    page.click("[id='input-x1*x2']")
    for model in ("logistic", "mlp"):
        choose(page, model)
        for count in range(1, 9):
            step(page, count)
        found.append(weights(page))
        expect(page.locator("#advice")).to_contain_text("cost")
    return found


def test_the_first_lesson_runs_with_the_network_off_and_gives_the_servers_weights(
    open_page, site, playground, command, tmp_path
):
    page = open_page(site)
    expected = playground.upload(GRADES.encode())
    assert [row[:3] + row[4:] for row in shown(page, "state.setup.points")] == [
        row[:3] + row[4:] for row in expected["points"]
    ]
    assert command("predict", download(page, "model", tmp_path), tmp_path / "grades.csv")[0] == 0
    assert download(page, "points", tmp_path).read_text().startswith("hours,share,passed\n0.5,0.0%,no")
    page.keyboard.press("Escape")
    assert "Pupil" not in (tmp_path / "host/class/tables/given.json").read_text()

    page.route("**/*", lambda route: route.abort())
    for here, served in zip(first_lesson(page), first_lesson(open_page()), strict=True):
        assert here == pytest.approx(served, rel=1e-12, abs=1e-15)
    link = copied_link(page)
    upload(page, "mine.csv", "a;b;y\n0;0;0\n1;1;1\n")
    expect_verdict(page, "complete")
    page.wait_for_url(lambda url: "#" not in url)
    page.evaluate("(link) => (location.href = link)", link)
    expect_verdict(page, "overlap")


def test_an_export_spares_other_files_and_leaves_no_earlier_table(downloads, command, tmp_path):
    (tmp_path / "grades.csv").write_text(GRADES)
    assert "already holds something else" in command("play", "--export", tmp_path)[2]
    command("play", tmp_path / "grades.csv", "--export", site := tmp_path / "site")
    (site / "notes.txt").write_text("mine")
    assert (site / "tables/given.json").exists() and command("play", "xor", "--export", site)[0] == 0
    assert not (site / "tables/given.json").exists() and (site / "notes.txt").exists()
    assert json.loads((site / "playground.json").read_text())["pyodide"].startswith("https://")
    assert "not a copy of Pyodide" in command("play", "--export", site, "--pyodide", tmp_path)[2]


WITHOUT_SCIPY = """
import json, sys
from separatrix.playground.browser.entry import ask
print(json.dumps([ask(name, json.dumps(request)) for name, request in json.load(sys.stdin)]))
"""


def test_the_stand_ins_give_the_answers_that_scipy_does(playground):
    random, questions = np.random.default_rng(0), []
    for case in range(60):
        count = random.choice([5, 12, 50, 90, 600])
        places = random.integers(4, size=(count, 2)) if case % 3 == 0 else random.normal(size=(count, 2)).round(2)
        places[:, 1] = places[:, 0] if case % 10 == 1 else places[:, 1]
        y = (
            places.sum(axis=1)
            + random.normal(size=count) * (case % 4 > 1)
            + 0.1 * random.normal(size=count) * (case % 3 == 0)
            > 1
        )
        inputs = ["x1", "x2", "x1^2", "x2^2", "x1*x2", "sin(x1)"][: random.integers(2, 7)]
        rows = np.column_stack([places, np.append([0, 1], y[2:]) if len(set(y)) < 2 else y]).tolist()
        setup = playground.drawn(rows, inputs=inputs, model=["perceptron", "logistic"][case % 2], l2=case % 5 / 100)
        questions += [("proof", {"setup": setup}), ("advice", {"setup": setup, "costs": [0.5] * 9})]
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_SCIPY], input=json.dumps(questions), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    for (name, request), (status, text) in zip(questions, json.loads(done.stdout), strict=True):
        found, expected = json.loads(text), playground.ask(name, **request)
        assert status == 200 and found.get("title") == expected.get("title")
        assert found.get("margin", 0) == pytest.approx(expected.get("margin", 0), rel=1e-5)
        assert name == "proof" or found["text"][:90] == expected["text"][:90]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\xff\xfe", "plain CSV"), (b"a,b,y\n1,2\n", "Row 1"), (b"a,b,y\n1,2,0\n3,4,1\n5,x,1\n", "row 3, 'b' has 'x'")],
)
def test_a_file_that_is_not_plain_is_explained(content, message):
    try:
        said = plain_points(read_csv("mine.csv", content), {}, 0)["error"]
    except InputError as error:
        said = str(error)
    assert message in said
