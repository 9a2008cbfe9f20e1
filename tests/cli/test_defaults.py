"""What a table's columns are taken to mean when no option says."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


def cohort(rows=300):
    random = np.random.default_rng(0)
    x = random.normal(size=rows).round(2)
    return pd.DataFrame({"x": x, "y": (x + random.logistic(size=rows) > 0).astype(int)})


@pytest.fixture
def fit(run):
    def fit(table, *options):
        table.to_csv("table.csv", index=False)
        return run("fit", "table.csv", "--target", "y", "--json", *options).json

    return fit


@pytest.mark.parametrize(
    "labels", [(1, 2), (-1, 0), (0, 1), (2, 10), (1, 1.5), ("control", "case"), ("Controls", "Cases")]
)
def test_the_positive_class(fit, labels):
    result = fit(cohort().assign(y=lambda table: np.array(labels, object)[table.y]))
    assert result["positive"] == str(labels[1]) and result["coefficients"]["x"]["estimate"] > 0.5


@pytest.mark.parametrize(
    ("name", "values", "is_term"),
    [
        ("patient_id", np.arange(300), False),
        ("PassengerId", np.arange(300) * 7, False),
        ("subject ID", np.arange(300) * 2 // 3, False),
        ("RowNumber", np.arange(300), False),
        ("account_no", 10**7 + 997 * np.arange(300), False),
        ("lipid", np.arange(300), True),
        ("StoreID", np.arange(300) % 4, True),
        ("price_index", np.arange(300) * 1.5, True),
        ("cell_number", np.arange(300) ** 2, True),
        ("uv_index", np.arange(300) % 11, True),
    ],
)
def test_an_identifier_needs_both_its_name_and_its_values(fit, name, values, is_term):
    table = cohort().assign(**{name: values})
    result = fit(table)
    assert (name in result["coefficients"]) == is_term
    assert is_term or result["reading"]["columns_left_out"] == [[name, "an identifier"]]
    assert name in fit(table, "--numeric", name)["coefficients"]


def test_digits_with_leading_zeros_are_codes(fit):
    table = cohort().assign(zip=["00501", "02134", "90210"] * 100, serial=[f"{row:05}" for row in range(300)])
    assert list(fit(table)["coefficients"]) == ["intercept", "x", "zip=00501", "zip=02134"]
    assert "zip" in fit(table, "--numeric", "zip")["coefficients"]


def test_weights_that_sum_to_one_change_no_term_and_no_estimate(fit):
    table = cohort().assign(region=["north", "south", "east"] * 100, flag=np.arange(300) == 0)
    plain, scaled = fit(table), fit(table.assign(w=1 / 300), "--weight", "w")
    assert (plain["method"], scaled["intervals"], scaled["reading"]["weight_type"]) == ("firth", "robust", "sampling")
    for term, row in plain["coefficients"].items():
        assert scaled["coefficients"][term]["estimate"] == pytest.approx(row["estimate"])
    assert fit(table.assign(w=0.5), "--weight", "w", "--weight-type", "frequency")["intervals"] == "profile"


def test_a_group_is_no_term_and_repeated_rows_gain_no_certainty(fit):
    people = cohort().assign(person=np.arange(300))
    once, thrice = (fit(people.loc[people.index.repeat(n)], "--group", "person", "--cv", 5) for n in (1, 3))
    assert list(thrice["coefficients"]) == ["intercept", "x"]
    assert thrice["coefficients"]["x"]["std_error"] == pytest.approx(once["coefficients"]["x"]["std_error"], rel=1e-4)
    assert thrice["cv"]["log_loss"] == pytest.approx(once["cv"]["log_loss"])


def test_files_of_format_1_keep_the_reading_that_they_were_made_with(run):
    """Labels 1 and 2, a postal code, an identifier and weights that sum to 1, saved by release 0.1.0."""
    table = FIXTURES / "codes.csv"
    assert run("verify", FIXTURES / "codes-proof-v1.json", table, "--json").json["holds"]
    texts = run("predict", FIXTURES / "codes-model-v1.json", table).out, (FIXTURES / "codes-v1.csv").read_text()
    now, then = (pd.read_csv(io.StringIO(each), dtype=str) for each in texts)
    # The last bit of a probability depends on the processor's instructions.
    np.testing.assert_allclose(*(each.pop("probability").astype(float) for each in (now, then)), rtol=1e-14)
    pd.testing.assert_frame_equal(now, then)
