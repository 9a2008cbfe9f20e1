"""Names, types and labels that look like something else."""

import json
import shlex
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separatrix as sx
from separatrix.playground.browser.plain_tables import plain_points, read_csv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(20, 80, 90), "wage": random.uniform(1, 9, 90).round(2)})
    return frame.assign(y=random.integers(0, 2, 90))


def test_a_duration_beside_several_classes(people):
    frame = people.assign(stay=pd.to_timedelta(people.wage**2, "D"), y=np.arange(90) % 3)
    assert sx.fit(frame, target="y").terms_ == ["age", "wage", "stay"]


def test_a_date_is_no_identifier_whatever_its_name(people):
    frame = people.assign(date_key=[date(2024, 1, 1) + timedelta(day) for day in range(90)])
    assert "date_key" in sx.fit(frame, target="y").terms_


def test_an_unknown_label_in_the_test_rows_is_not_the_class_called_not_spam(people):
    train = people.assign(y=np.where(people.y, "spam", "not spam"))
    test = train.assign(y=["unsure"] * 10 + list(train.y[10:]))
    assert np.sum(sx.fit(train, test=test).held_out_.confusion) == 80
    assert np.sum(sx.fit(test, positive="spam", test=test).held_out_.confusion) == 90


@pytest.mark.parametrize("option", [{"header": 0}, {"skip": 1.5}, {"encoding": 3}, {"delimiter": 1}])
def test_an_option_of_the_wrong_type_is_named(people, option, tmp_path):
    people.to_csv(tmp_path / "people.csv", index=False)
    with pytest.raises(sx.InputError, match=min(option)):
        sx.analyze(tmp_path / "people.csv", **option)


def test_labels_cannot_be_given_twice(people):
    with pytest.raises(sx.InputError, match="not both"):
        sx.analyze(people, people.y, target="age")


@pytest.mark.parametrize(
    "model", [["--term", "log(wage)", "--term", "AGE^2"], ["--formula", "y ~ age * wage + log(wage)"]]
)
def test_the_command_that_drops_a_leak_runs_and_keeps_the_other_terms(run, people, model):
    people.assign(y=(people.age > 50).astype(int)).to_csv("people.csv", index=False)
    report = run("analyze", "people.csv", *model, "--json").json
    assert report["leaks"]
    _, _, *arguments = shlex.split(report["next_command"])
    assert list(run("fit", *arguments, "--json").json["coefficients"]) == ["intercept", "wage", "log(wage)"]


def test_a_term_is_kept_where_a_leak_is_only_a_word_of_its_column(run, people):
    people.assign(y=(people.age > 50).astype(int)).rename(columns={"wage": "age bonus"}).to_csv("p.csv", index=False)
    report = run("analyze", "p.csv", "--term", "age bonus^2", "--term", "age*age bonus", "--json").json
    assert shlex.split(report["next_command"])[3:] == ["--term", "age bonus^2", "--drop", "age"]


def test_equal_rows_that_disagree_have_their_numbers_in_the_file(run):
    Path("table.csv").write_text("a,b,y\n0,0,\n0,1,1\n1,0,1\n1,1,0\n1,1,1\n0,0,0\n")
    assert "Rows 4 and 5 are equal" in run("fit", "table.csv", "--hidden", "smallest").err


def test_a_name_stays_text_in_the_last_column_of_a_table(run, people):
    people.assign(**{"=a|b": np.resize(list("pqr"), 90)}).to_csv("people.csv", index=False)
    for suffix in ("md", "csv"):
        assert not run("fit", "people.csv", "--formula", "y ~ `=a|b` * wage", "--table", f"table.{suffix}").code
    assert len({line.replace(r"\|", "").count("|") for line in Path("table.md").read_text().splitlines()}) == 1
    cells = pd.read_csv("table.csv", dtype=str).fillna("").to_numpy().ravel()
    assert any("(=a|b*wage)" in cell for cell in cells) and not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize(("labels", "rows"), [(["None", "Mild"], 6), (["-", "+"], 6), (["yes", "no", "None"], 4)])
def test_the_browsers_reader_finds_the_classes_that_the_command_line_finds(run, labels, rows):
    text = "a,b,y\n" + "".join(f"{at}.5,{at * at},{labels[at % len(labels)]}\n" for at in range(6))
    Path("table.csv").write_text(text)
    found = json.loads(json.dumps(plain_points(read_csv("table.csv", text.encode()), {}, 0)))
    expected = run("check", "table.csv", "--json").json
    assert len(found["points"]) == expected["rows"] == rows and found["choices"]["positive"] == expected["positive"]


def test_a_dot_after_a_minus_sign_takes_every_column_away(people):
    assert sx.fit(people, "y ~ age * wage - .").terms_ == ["age*wage"]


def test_scaling_a_column_of_huge_values_gives_the_usual_fit(people):
    huge, usual = (sx.fit(frame, "y ~ scale(wage)") for frame in (people.assign(wage=people.wage * 1e200), people))
    np.testing.assert_allclose(huge.coef_, usual.coef_, rtol=1e-9)


@pytest.mark.parametrize("unit", [1, 1e200])
def test_the_step_of_an_effect_rests_on_the_same_deviation_as_the_table(people, unit):
    effects = sx.fit(people.assign(wage=people.wage * unit), target="y").summary().effects
    assert effects.spread("wage") / unit == pytest.approx(people.wage.std(ddof=0), rel=1e-12)
