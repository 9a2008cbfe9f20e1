import io

import numpy as np
import pandas as pd
import pytest

from separatrix.errors import InputError
from separatrix.tables.formats import request
from separatrix.tables.options import DEFAULTS
from separatrix.tables.predictions import write_predictions

TRAINING = "age,plan,y\n30,basic,no\n40,basic,yes\n50,7,no\n60,plus,yes\n"


@pytest.fixture
def spec(read):
    return read(TRAINING).spec


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(request, "_CELLS_PER_BATCH", 1)
    monkeypatch.setattr(request, "_FEWEST_ROWS_PER_BATCH", 3)


def test_every_row_comes_back_in_order(spec, predict, small_batches):
    rows = predict(spec, "id,Plan,age\n007,PLUS,0.10\nb,gold,1\nc,basic,\n,,\nd,basic,old\ne,7,-3\nf,7,inf\n")
    assert [list(row.values()) for row in rows] == [
        ["007", "PLUS", "0.10", "1", "1.1", ""],
        ["b", "gold", "1", "", "", "an unseen level of plan: 'gold'"],
        ["c", "basic", "", "", "", "no value for age"],
        ["", "", "", "", "", "no value for age"],
        ["d", "basic", "old", "", "", "something other than a number in age: 'old'"],
        ["e", "7", "-3", "0", "-2.0", ""],
        ["f", "7", "inf", "", "", "an infinite value of age"],
    ]


@pytest.mark.parametrize(
    ("content", "probability"),
    [
        ("age,plan\n5,7\n", "6.0"),
        ("age,plan\n5,7.0\n", "6.0"),
        ("plan;age\nbasic;1.234,5\n", "1234.5"),
        ('age,plan\n"1,234",basic\n', "1234.0"),
        ("New customers\n\nage\tplan\n2,5\tbasic\n", "2.5"),
        ("age,plan\nold,basic\n", ""),
    ],
)
def test_a_single_row_is_read_rightly(spec, predict, content, probability):
    assert [row["probability"] for row in predict(spec, content)] == [probability]


@pytest.mark.parametrize("content", ["1.5,2\n", "1.5,2,0\n", "1.5 2\n"])
def test_a_single_row_without_a_header(read, predict, content):
    spec = read("1,2,0\n3,5,1\n4,4,0\n").spec
    assert [row["probability"] for row in predict(spec, content)] == ["3.5"]


def test_a_single_column(read, predict):
    spec = read("monthly fee,y\n1,0\n2,1\n").spec
    assert [row["probability"] for row in predict(spec, "monthly fee\n1,5\n2,25\n")] == ["1.5", "2.25"]


def test_dates_that_do_not_show_their_order_follow_training(read_column, predict, small_batches):
    spec = read_column(["01/01/1970", "26/02/1970"]).spec
    assert predict(spec, "x\n02/01/1970\n")[0]["probability"] == "1.0"
    assert predict(spec, "x\n02/01/1970\n01/25/1970\n")[0]["probability"] == "31.0"
    with pytest.raises(InputError, match="--dates mdy"):
        predict(spec, "x\n" + "02/01/1970\n" * 3 + "01/25/1970\n")


def test_thousands_commas_are_not_taken_for_decimal_commas(read, predict):
    spec = read('fee,income,y\n1.5,"26,792",0\n2.5,"55,213",1\n').spec
    assert predict(spec, "fee;income\n0,5;52.485\n")[0]["probability"] == "52485.5"
    with pytest.raises(InputError, match=r"'52,485'.*--decimal"):
        predict(spec, "fee;income\n0,5;52,485\n")


def test_percent_signs_must_match_training(read_column, predict):
    with pytest.raises(InputError, match="percent signs"):
        predict(read_column(["5%", "6%"]).spec, "x\n0.05\n")


def test_formulas_stay_text_and_negative_numbers_stay_numbers(spec, predict):
    cells = ["=1+1", "+SUM(A1)", "-2+3", "@x", "-1\n=2", "-5", "-1e-3", "-$4", "+3", "a=b"]
    rows = predict(spec, "=note,age,plan\n" + "".join(f'"{cell}",1,basic\n' for cell in cells))
    assert [row["'=note"] for row in rows] == [f"'{cell}" for cell in cells[:5]] + cells[5:]


def test_existing_columns_are_kept(spec, predict):
    (row,) = predict(spec, "age,plan,prediction\n1,basic,old\n")
    assert (row["prediction"], row["prediction_2"]) == ("old", "1")


def test_parquet_keeps_long_identifiers(spec, predict, tmp_path):
    pd.DataFrame({"id": [2**60 + 1], "age": [4], "plan": [7]}).to_parquet(tmp_path / "new.parquet")
    (row,) = predict(spec, tmp_path / "new.parquet")
    assert (row["id"], row["probability"]) == (str(2**60 + 1), "5.0")


def test_a_model_without_probabilities(spec, tmp_path):
    (path := tmp_path / "new.csv").write_text("age,plan\n1,basic\n,basic\n")
    out = io.BytesIO()
    record = write_predictions(path, DEFAULTS, spec, ("no", "yes"), lambda X: (np.ones(len(X), bool), {}), out)
    assert out.getvalue() == b"age,plan,prediction,reason\n1,basic,yes,\n,basic,,no value for age\n"
    assert (record.rows, record.unscored) == (2, {"no value for age": 1})


def test_a_late_fault_is_found_in_its_row(spec, predict, small_batches):
    with pytest.raises(InputError, match="row 21 has 3 cells"):
        predict(spec, "age,plan\n" + "1,basic\n" * 20 + "1,basic,3\n")


def test_a_lacking_column_is_not_made_up(read, spec, predict):
    with pytest.raises(InputError, match="needs: 'A'"):
        predict(read("a,A,y\n1,2,0\n3,5,1\n").spec, "a\n1\n")
    with pytest.raises(InputError, match="needs: 'age', 'plan'"):
        predict(spec, "1 1:0.5 2:1\n")


def test_a_number_in_another_unit_is_not_scored(read_column, predict):
    rows = predict(read_column(["70 kg", "82kg"]).spec, "x\n154 lb\n70 KG\n71\n")
    assert [row["probability"] for row in rows] == ["", "70.0", ""]
    assert rows[0]["reason"] == "a unit other than kg in x: '154 lb'"


def test_a_carriage_return_cannot_start_a_row(spec, predict, tmp_path):
    pd.DataFrame({"note": ["a\r=1+1", "\r=2"], "age": 1, "plan": "basic"}).to_parquet(tmp_path / "new.parquet")
    assert [row["note"] for row in predict(spec, tmp_path / "new.parquet")] == ["a\r=1+1", "'\r=2"]


def test_columns_that_pass_through_keep_their_zone_and_fraction(spec, predict, tmp_path):
    when = pd.Timestamp("2024-03-01 09:30:00.123456789", tz="Asia/Seoul")
    pd.DataFrame({"when": [when], "age": 1, "plan": "basic"}).to_parquet(tmp_path / "new.parquet")
    written = pd.Timestamp(predict(spec, tmp_path / "new.parquet")[0]["when"])
    assert (written, written.utcoffset()) == (when, when.utcoffset())


def test_svmlight_numbered_from_zero_is_not_scored_by_a_model_numbered_from_one(read, predict):
    with pytest.raises(InputError, match="numbers its columns from 0"):
        predict(read("1 1:2 2:1\n0 1:1 2:5\n").spec, "1 0:2 1:1\n0 0:1 1:5\n")
