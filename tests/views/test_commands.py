"""The pictures of `fit` and `check`, and the demo."""

import math
import re
import subprocess
import sys

import pytest
from PIL import Image
from typer.testing import CliRunner

from separatrix.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command: CliRunner().invoke(app, command.split(), catch_exceptions=False)


def test_fit_and_check_write_each_format(run, tmp_path):
    run("fit moons --term x1^2 --plot a.png --cost-plot b.svg --forest c.PDF --animate d.gif")
    run("check blobs --plot e.png")
    signatures = {
        "a.png": b"\x89PNG",
        "b.svg": b"<?xm",
        "c.PDF": b"%PDF",
        "d.gif": b"GIF8",
        "e.png": b"\x89PNG",
    }
    assert {path.name: path.read_bytes()[:4] for path in tmp_path.iterdir()} == signatures


@pytest.mark.parametrize("option", ["--plot a.docx", "--plot a", "--plot a.gif", "--animate a.png"])
def test_a_wrong_suffix_is_refused_before_the_data_is_read(option, run):
    assert "must end in" in run(f"fit absent.csv {option}").stderr


def test_the_demo_refuses_a_folder_that_is_a_file(run, tmp_path):
    (tmp_path / "taken").touch()
    assert "Cannot make the folder" in run("demo --out taken").stderr


def test_the_demo_tells_the_story_without_scikit_learn_or_pyplot(tmp_path):
    finished = subprocess.run(
        [sys.executable, "-X", "importtime", "-X", "utf8", "-m", "separatrix", "demo"],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    story = finished.stdout
    assert not re.search(r"\| +(sklearn|matplotlib\.pyplot)$", finished.stderr, re.MULTILINE)

    for gate, truth in {"AND": [0, 0, 0, 1], "OR": [0, 1, 1, 1]}.items():
        w1, w2, b = map(float, re.search(rf" {gate} .* (\d+)·x1 \+ (\d+)·x2 − (\d+) = 0", story).groups())
        assert [w1 * x1 + w2 * x2 >= b for x1 in (0, 1) for x2 in (0, 1)] == truth
    assert "5,000 epochs" in story and f"cost of {math.log(2):.3f}" in story
    guesses = re.findall(r"^  [01] +[01] +[01] +(0\.\d{3})$", story, re.MULTILINE)
    assert len(guesses) == 4 and all(abs(float(guess) - 0.5) < 0.02 for guess in guesses)
    assert "4 of the 4 rows right" in story

    pictures = re.findall(r"Picture: (.+)", story)
    assert len(pictures) == 5
    for name in pictures:
        with Image.open(tmp_path / name) as picture:
            assert picture.width > 1000
    assert "x1*x2" in (tmp_path / story.split()[-1]).read_text("utf-8")
