from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import separatrix as sx
from separatrix.tables.builtin import generate

DATA = Path(__file__).parents[1] / "data"


def simulated(log_odds, rows=600, columns=6, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, log_odds(X) + random.logistic(size=rows) > 0


@pytest.mark.parametrize(
    ("name", "most"),
    [("and", 0), ("xor", 2), *((f"parity{bits}", bits // 2 + 1) for bits in (3, 4, 7, 8)), ("spirals", 16)],
)
def test_the_smallest_network_gets_every_row_right(name, most, tmp_path):
    X, y, _ = generate(name)
    sx.save(network := sx.smallest_network(X, y), tmp_path / "network.json")
    units = sum(network.hidden_layer_sizes)
    assert units <= most and sx.load(tmp_path / "network.json").score(X, y) == 1
    assert network.is_minimal_ == (units <= 2)


def test_no_network_exists_for_equal_rows_that_disagree():
    with pytest.raises(sx.InputError, match="Rows 0 and 2 are equal"):
        sx.smallest_network([[1], [2], [1]], [0, 1, 1])


def test_a_budget_that_runs_out_is_an_error():
    with pytest.raises(sx.InputError, match="budget"):
        sx.smallest_network(*simulated(lambda X: 0, columns=2), budget=0.02)


def test_xor_is_answered_from_the_proof():
    report = sx.analyze("xor")
    assert (report.verdict, report.line_is_enough, report.missing_terms, report.hidden_units) == (
        "overlap",
        False,
        ["x1*x2"],
        2,
    )
    assert "from the proof" in repr(report) and "minimal" in repr(report)


def test_a_whole_truth_table_is_not_split_into_folds():
    report = sx.analyze("parity5")
    assert (report.line_is_enough, report.hidden_units, report.to_dict()["basis"]) == (False, 3, "proof")
    assert "found" in repr(report) and "minimal" not in repr(report)


@pytest.mark.parametrize("seed", range(3))
def test_a_product_whose_columns_do_nothing_alone_is_named(seed):
    report = sx.analyze(*simulated(lambda X: X[:, 0] + X[:, 2] * X[:, 4], seed=seed))
    assert (report.line_is_enough, report.missing_terms) == (False, ["x3*x5"]) and report.hidden_units >= 2


def test_terms_come_best_first():
    assert sx.analyze(*simulated(lambda X: X[:, 1] ** 2 / 2 + 2 * X[:, 0] * X[:, 2], 1500, 3)).missing_terms == [
        "x1*x3",
        "x2^2",
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_linear_truth_on_skewed_columns_raises_no_alarm(seed):
    X, y = simulated(lambda X: np.exp(X[:, 0]) - X[:, 1] - 1.5, seed=seed)
    X[:, 0] = np.exp(X[:, 0])
    report = sx.analyze(X, y)
    assert (report.line_is_enough, report.has_signal, report.missing_terms, report.hidden_units) == (
        True,
        True,
        [],
        0,
    )


def test_random_labels_have_no_signal_although_they_are_separable():
    report = sx.analyze(DATA / "probe_random_labels.csv")
    assert (report.verdict, report.has_signal) == ("complete", False) and report.answer.startswith("No signal")


def test_repeated_rows_cannot_make_noise_look_learnable():
    X, y = simulated(lambda X: 0, rows=60, columns=3)
    assert not sx.analyze(X.repeat(10, axis=0), y.repeat(10)).has_signal


@pytest.mark.parametrize(("rates", "is_enough"), [([0.2, 0.8, 0.8, 0.2], False), ([0.2, 0.5, 0.5, 0.8], True)])
def test_a_table_of_counts_is_judged_by_its_rates(rates, is_enough):
    counts = (100 * np.array([*rates, *(1 - np.array(rates))])).round()
    frame = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": [0, 1] * 4, "n": counts, "y": [1] * 4 + [0] * 4})
    report = sx.analyze(frame, weight="n")
    assert (report.line_is_enough, report.missing_terms, report.hidden_units) == (
        (True, [], 0) if is_enough else (False, ["a*b"], 2)
    )


def test_churn_is_u_shaped_in_the_fee_and_the_term_can_be_added():
    assert sx.analyze(DATA / "churn.csv").missing_terms == ["Monthly Fee^2"]
    mended = sx.analyze(DATA / "churn.csv", terms="Monthly Fee^2")
    assert mended.line_is_enough and mended.summary().coefficients["Monthly Fee^2"].p_value < 1e-10


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_leaks_are_reported_first(frame):
    X, y = simulated(lambda X: X[:, 0], rows=200, columns=2)
    columns = {
        "status": np.where(y, "gone", np.where(X[:, 1] > 0, "active", "paused")),
        "code": np.where(y, 2, 1 + 2 * (X[:, 1] > 1)),
    }
    report = sx.analyze(
        frame({"churned": y, "x": X[:, 0], "refund": y * (1 + X[:, 1] ** 2), **columns}), target="churned"
    )
    assert report.leaks == ["refund", "status", "code"]
    assert repr(report).index("is a leak") < repr(report).index("A line is")


def test_a_frame_and_separate_labels_keep_their_names():
    X, y = simulated(lambda X: 2 * X[:, 0] * X[:, 1], rows=300, columns=2)
    assert sx.analyze(pd.DataFrame(X, columns=["age", "y"]), y).missing_terms == ["age*y"]
