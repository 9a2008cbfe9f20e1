"""One missing-value policy holds for every column type and format."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import separatrix as sx
from separatrix.errors import InputError
from separatrix.tables.loading import apply_features


def make_smokers(missing_count):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=300).round(2), "smoker": (rng.random(300) < 0.4) * 1.0})
    table["y"] = (table.x + table.smoker + rng.logistic(size=300) > 0) * 1
    table.loc[: missing_count - 1, "smoker"] = np.nan
    return table


def recode(table, coding, directory):
    words = table.assign(smoker=table.smoker.map({0: "no", 1: "yes"}))
    booleans = table.astype({"smoker": "boolean"})
    path = directory / "table"
    match coding:
        case "" | "NA" | "N/A" | "NaN" | "NULL" | "#N/A":
            words.to_csv(path, index=False, na_rep=coding)
        case "R booleans":
            table.assign(smoker=table.smoker.map({0: "FALSE", 1: "TRUE"})).to_csv(path, index=False, na_rep="NA")
        case "letters":
            table.assign(smoker=table.smoker.map({0: "F", 1: "M"})).to_csv(path, index=False, na_rep="NA")
        case "mixed spellings":
            cells = np.take(
                ["no", "0", "N", "Yes", "1", "TRUE"], table.smoker.fillna(0).astype(int) * 3 + table.index % 3
            )
            table.assign(smoker=pd.Series(cells).where(table.smoker.notna())).to_csv(path, index=False)
        case "parquet":
            booleans.to_parquet(path)
        case "sav" | "dta":
            getattr(pyreadstat, f"write_{coding}")(table, path, variable_value_labels={"smoker": {0: "no", 1: "yes"}})
        case _:
            return {
                "pandas": booleans,
                "polars": pl.from_pandas(words),
                "categorical": words.astype({"smoker": "category"}),
            }[coding]
    return path


CODINGS = ["", "NA", "N/A", "NaN", "NULL", "#N/A", "R booleans", "letters", "mixed spellings", "parquet", "sav", "dta"]


@pytest.mark.parametrize(("missing", "missing_count"), [("drop", 75), ("fill", 75), ("fill", 1)])
@pytest.mark.parametrize("coding", [*CODINGS, "pandas", "polars", "categorical"])
def test_recoding_a_column_changes_no_fit(tmp_path, coding, missing, missing_count):
    table = make_smokers(missing_count)
    expected = sx.fit(table, missing=missing).summary("wald")
    actual = sx.fit(recode(table, coding, tmp_path), missing=missing).summary("wald")
    assert actual.log_likelihood == pytest.approx(expected.log_likelihood)
    assert actual.to_frame().loc["x"].to_dict() == pytest.approx(expected.to_frame().loc["x"].to_dict(), rel=1e-5)


@pytest.mark.parametrize("missing", ["drop", "fill"])
def test_comparison_does_not_count_a_missing_level_as_false(tmp_path, missing):
    table = make_smokers(75)
    expected = sx.fit(table, "y ~ I(smoker == 1)", missing=missing).summary().log_likelihood
    actual = sx.fit(recode(table, "", tmp_path), "y ~ I(smoker == 'yes')", missing=missing).summary().log_likelihood
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "levels", "row_count"),
    [
        (["EU", "EU", "APAC", "NA", ""], {"EU", "APAC", "NA"}, 4),
        (["YES", "YES", "NO", "NA"], {"YES", "NO"}, 3),
        (["LOW", "LOW", "HIGH", "NA"], {"LOW", "HIGH"}, 3),
        (["v", "v", ""], {"v", ""}, 3),
        (["", "", "", "a", "b"], {"", "a", "b"}, 5),
        (["", "", "a", "b", "c"], {"a", "b", "c"}, 3),
        (["None", "?", "-", "null"], {"None", "?", "-"}, 3),
        (["EU", "Other", "NA"], {"EU", "Other", "NA"}, 3),
        (["EMEA", "APAC", "LATAM", "NA"], {"EMEA", "APAC", "LATAM", "NA"}, 4),
        (["MALE", "FEMALE", "NA"], {"MALE", "FEMALE"}, 2),
        (["II", "III", "IV", "NA"], {"II", "III", "IV"}, 3),
        (["Na", "K", "Ca"], {"Na", "K", "Ca"}, 3),
        (["Yes", "No", "Null"], {"Yes", "No"}, 2),
        (["Yes", "Y", ""], {"Yes", ""}, 3),
        (["Yes", "Y", "No", "N", "Unknown"], {"Yes", "No", "Unknown"}, 5),
        (["T", "F", "N"], {"T", "F", "N"}, 3),
        (["yes", "no", "absent"], {"yes", "no", "absent"}, 3),
    ],
)
def test_which_cells_are_levels(read_column, cells, levels, row_count):
    dataset = read_column(cells * 6)
    assert set(dataset.spec.variables[0].levels) == levels
    assert len(dataset.y) == 6 * row_count


def test_missing_identifier_drops_no_row(read):
    lines = [f"{'' if row % 5 == 0 else f'name{row}'},{row % 7},{row % 2}\n" for row in range(100)]
    assert len(read("name,x,y\n" + "".join(lines)).y) == 100


def test_missing_code_is_missing_in_training_and_in_new_rows(read, predict):
    content = "age,g,y\n" + "30,a,0\n40,b,1\n50,a,1\n" * 3 + "999,a,0\n45,unknown,1\n"
    dataset = read(content, missing_codes=(("age", "999"), ("g", "Unknown")))
    assert dataset.report.left_out == (("no value for age", 1), ("no value for g", 1))
    reasons = [row["reason"] for row in predict(dataset.spec, "age,g\n999.0,a\n30,unknown\n30,a\n")]
    assert reasons == ["no value for age", "no value for g", ""]


def test_missing_code_matches_a_formatted_number_or_is_reported(read_column):
    assert len(read_column(["1,200", "3,400", "99,999"] * 2, missing_codes=(("x", "99999"),)).y) == 4
    assert "No cell of x is '998,999'" in read_column(["1", "999"], missing_codes=(("x", "998,999"),)).report.notes[0]


def test_fill_scores_missing_values_that_training_lacked(read, predict):
    spec = read("x,g,y\n" + "1,a,0\n2,a,1\n3,a,0\n10,b,1\n", missing="fill").spec
    sums = [float(row["probability"]) for row in predict(spec, "x,g\n,a\n0,NA\n0,unseen\n0,b\n")]
    assert sums == [2.5, 0, 0.25, 1]


@pytest.mark.parametrize("level_count", [3, 400])
def test_estimator_scores_an_unseen_level_as_the_average_level(read, level_count):
    dataset = read("g,y\n" + "".join(f"g{row % level_count},{row % 7 > 2}\n" for row in range(2000)))
    with pytest.warns(UserWarning, match="1 row had an unseen level of g"):
        X = apply_features(pd.DataFrame({"g": ["g1", "new"]}), dataset.spec)
    np.testing.assert_allclose(X[[1]].sum(axis=0), dataset.X.mean(axis=0))
    with pytest.raises(InputError, match="position 0 has no value for g"):
        apply_features(pd.DataFrame({"g": [None, "g1"]}), dataset.spec)


def test_new_rows_may_spell_a_boolean_differently(read_column, predict):
    rows = predict(read_column(["no", "no", "yes"] * 2).spec, "x\nTRUE\n0\nY\nmaybe\n")
    assert [row["probability"] for row in rows] == ["1.0", "0.0", "1.0", ""]
