"""The value labels, durations and periods of Stata, SPSS and SAS files."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from separatrix.errors import InputError
from separatrix.tables.loading import read_dataset
from separatrix.tables.options import ReadOptions

AGES = list(range(18, 80))
SCALE = list(range(1, 8)) * 5


@pytest.fixture
def read_written(tmp_path):
    def write_and_read(values, form="dta", options=None, **metadata):
        table = pd.DataFrame({"x": np.array(values, float), "y": np.arange(len(values)) % 2})
        getattr(pyreadstat, f"write_{form}")(table, tmp_path / "table", **metadata)
        return read_dataset(tmp_path / "table", ReadOptions(**options or {}))

    return write_and_read


@pytest.mark.parametrize("form", ["dta", "sav"])
@pytest.mark.parametrize(
    ("values", "labels", "missing_count"),
    [
        (AGES, {999: "Refused"}, 1),
        (AGES, {80: "80 or older", 98: "Weiß nicht", 99: "Keine Angabe"}, 2),
        ([0, 1, 2, 3], {-1: "Inapplicable", -9: "Refused"}, 2),
        (SCALE, {1: "not at all", 7: "fully"}, 0),
        (SCALE, {1: "not at all", 4: "neither", 7: "fully", 9: "no answer"}, 1),
        ([-2, -1, 0, 1, 2], {-3: "against", 3: "for"}, 0),
        (AGES, {0: "none"}, 0),
        (AGES, {999: "Refused (999)", -1: "[-1] keine Angabe"}, 2),
        (list(range(2, 9)), {1: "dislike", 9: "like"}, 0),
    ],
)
def test_labelled_code_off_the_scale_is_missing(read_written, form, values, labels, missing_count):
    dataset = read_written([*values, *labels], form, variable_value_labels={"x": labels})
    assert dataset.spec.names == ["x"]
    assert dataset.report.rows_left_out == missing_count


def test_labelled_code_next_to_the_scale_needs_an_option(read_written):
    labels = {"x": {1: "not at all", 7: "fully", 8: "Don't know"}}
    with pytest.raises(InputError, match="--missing-code x=8"):
        read_written([*SCALE, 8], variable_value_labels=labels)
    for options, maximum in (({"missing_codes": (("x", "8"),)}, 7), ({"numeric": ("x",)}, 8)):
        assert read_written([*SCALE, 8], options=options, variable_value_labels=labels).X.max() == maximum


@pytest.mark.parametrize(
    ("values", "labels"), [(range(9), {9: "Refused"}), (range(4), {-1: "decrease"}), (AGES, {99: "99 or older"})]
)
def test_lone_label_that_may_be_a_value_is_asked_about(read_written, values, labels):
    with pytest.raises(InputError, match="--missing-code"):
        read_written([*values, *labels], variable_value_labels={"x": labels})


def test_numeric_scale_leaves_out_its_non_answers(read_written):
    labels = {code: f"answer {letter}" for code, letter in zip([1, 2, 3, 4, 5, 8, 9], "abcdefg", strict=True)}
    assert read_written(list(labels) * 2, options={"numeric": ("x",)}, variable_value_labels={"x": labels}).X.max() == 5


def test_stray_code_leaves_a_labelled_column_a_category(read_written):
    dataset = read_written([1, 2, 3] * 20 + [4], variable_value_labels={"x": {1: "North", 2: "South", 3: "East"}})
    assert set(dataset.spec.variables[0].levels) == {"North", "South", "East", "4"}


def test_model_remembers_the_non_answers(read_written, predict):
    spec = read_written(AGES, variable_value_labels={"x": {999: "Refused"}}).spec
    assert [row["reason"] for row in predict(spec, "x\n999\n40\n")] == ["no value for x", ""]


def test_codes_that_share_a_label_stay_distinct(read_written):
    labels = {"x": {1: "not at all", **dict.fromkeys(range(2, 7), ".."), 7: "fully", 99: "Refused"}}
    assert len(read_written(SCALE, variable_value_labels=labels).spec.names) == 6
    numeric = read_written([*SCALE, 99], options={"numeric": ("x",)}, variable_value_labels=labels)
    assert numeric.X[:, 0].tolist() == SCALE


@pytest.mark.parametrize("display_format", ["DTIME11", "TIME8"])
def test_duration_does_not_wrap_at_one_day(read_written, display_format):
    dataset = read_written([43_200, 216_000, -21_600], "sav", variable_format={"x": display_format})
    assert dataset.X[:, 0].tolist() == [0.5, 2.5, -0.25]


@pytest.mark.parametrize(
    ("display_format", "period", "expected"),
    [
        ("%tm", 769, date(2024, 2, 1)),
        ("%tmCCYY-NN", -1, date(1959, 12, 1)),
        ("%tq", 257, date(2024, 4, 1)),
        ("%th", 129, date(2024, 7, 1)),
        ("%tw", 3330, date(2024, 1, 15)),
    ],
)
def test_stata_period_is_its_first_day(read_written, display_format, period, expected):
    dataset = read_written([period, 0], variable_format={"x": display_format})
    assert dataset.spec.variables[0].kind == "date"
    assert dataset.X[0, 0] == (expected - date(1970, 1, 1)).days


@pytest.mark.parametrize(("version", "removed_bytes"), [(5, 7), (5, 80), (8, 240)])
def test_truncated_transport_file_is_refused(tmp_path, version, removed_bytes):
    table = pd.DataFrame({"a": np.arange(100.0) % 7, "b": np.arange(100.0) % 3, "y": np.arange(100) % 2})
    path = tmp_path / "table.xpt"
    pyreadstat.write_xport(table, path, file_format_version=version)
    assert len(read_dataset(path).y) == 100
    path.write_bytes(path.read_bytes()[:-removed_bytes])
    with pytest.raises(InputError, match="truncated"):
        read_dataset(path)


def test_parquet_nanoseconds_need_no_arrow_schema(tmp_path):
    table = pd.DataFrame({"time": pd.date_range("1970-01-02", periods=4, unit="ns"), "y": [0, 1, 0, 1]})
    parquet.write_table(pa.table(table), tmp_path / "table.parquet", store_schema=False)
    assert read_dataset(tmp_path / "table.parquet").X[:, 0].tolist() == [1, 2, 3, 4]
