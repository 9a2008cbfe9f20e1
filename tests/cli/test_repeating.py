"""Every command that a report prints is run, and must give the figures that stand beside it."""

import html
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separatrix as sx


def sections(path):
    """By title: the rows of its table, its text, and its commands."""
    found = {}
    for part in re.split(r"<h[12]>", Path(path).read_text(encoding="utf-8"))[1:]:
        rows = [re.findall(r"<t[hd][^>]*>(.*?)</t", row) for row in re.findall(r"<tr><th scope=.row.*", part)]
        commands = [html.unescape(text) for text in re.findall(r"<code>(.*?)</code>", part)]
        found[part.partition("</h")[0]] = [list(map(html.unescape, row)) for row in rows], part, commands
    return found


@pytest.fixture
def wide_study(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"dose (mg)": random.lognormal(size=900), "site": random.choice(30, 900), "sex": ["f", "m"] * 450}
    )
    y = 1.5 * np.log(table["dose (mg)"]) + random.logistic(size=900) > 0
    table.assign(y=y, w=random.uniform(1, 3, 900)).to_csv("it's a study.csv", index=False)


@pytest.mark.parametrize(
    "arguments",
    [
        ["churn.csv", "--seed", "3", "--missing", "fill"],
        ["it's a study.csv", "--drop", "w", "--categorical", "site"],
        ["it's a study.csv", "--weight", "w", "--term", "site^2"],
    ],
)
def test_the_commands_repeat_the_tables(run, wide_study, arguments):
    next_command = run("analyze", *arguments, "--out", "report.html", "--json").json["next_command"]
    assert "--term" in next_command and run(*shlex.split(next_command)[1:]).code == 0
    page = sections("report.html")
    rows, _, commands = page["Which predicts new rows best?"]
    for row, command in zip(rows[1:], commands, strict=True):
        cv = run(*shlex.split(command)[1:], "--json").json["cv"]
        assert row[1:4] == [f"{cv['accuracy']:.2%}", f"{cv['auc']:.4f}", f"{cv['log_loss']:.4f}"]
    rows, _, (command,) = page["Odds ratios"]
    printed = [re.split(r"\s{2,}", line) for line in run(*shlex.split(command)[1:]).out.splitlines()]
    rows = [row for row in rows if row[2] != "reference"]
    assert len(rows) > 3 and rows == [[line[0], *line[3:]] for line in printed if len(line) == 6 and line[0]][1:]


@pytest.mark.parametrize("source", ["parity4", "moons"])
def test_the_commands_rebuild_the_models_in_the_pictures(run, source):
    run("analyze", source, "--out", "report.html")
    _, text, commands = sections("report.html")["Three models side by side"]
    counts = re.findall(r"(\d+) of \d+ rows \w+ wrong|All \d+ rows are right|Every probability is 0.5", text)
    for wrong, command in zip(counts, commands, strict=True):
        fit = run(*shlex.split(command)[1:], "--json").json
        if fit["model"] != "logistic" or wrong:
            assert round(fit["rows"] * (1 - fit["accuracy"])) == int(wrong or 0)
    assert f"Network of {fit['hidden'][0]} hidden" in text


def test_the_proof_has_its_margin(run):
    run("analyze", "and", "--out", "report.html")
    _, text, (command,) = sections("report.html")["Can a line get every row right?"]
    assert f"margin is {run(*command.split()[1:], '--json').json['margin']:.3g}" in text


def test_a_pipe_is_to_be_saved_first(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("churn.csv").read_bytes())))
    assert "save it as data.csv first. separatrix fit data.csv --term" in " ".join(run("analyze", "-").out.split())


def test_the_python_of_a_report_runs(run):
    X, weight = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) % 3 + 1
    y = X[:, 0] * X[:, 1] + np.random.default_rng(1).normal(0, 0.3, 200) > 0
    sx.analyze(X, y, weight=weight, weight_type="frequency").to_html("report.html")
    names = {"sx": sx, "X": X, "y": y, "weight": weight}
    snippets = [snippet for _, _, commands in sections("report.html").values() for snippet in commands]
    for snippet in snippets:
        exec(snippet, names)
    assert len(snippets) >= 8 and names["report"].missing_terms == ["x1*x2"]
