"""What a source declares about its columns is kept: types, categories, the index, value labels."""

import io
from datetime import date, datetime, timedelta
from uuid import UUID

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from frames import dataset_from_frame

from separatrix.errors import InputError
from separatrix.tables.loading import read_dataset
from separatrix.tables.options import ReadOptions

x, y = np.random.default_rng(0).normal(size=(12, 2)), [0, 1] * 6
FRAME = pd.DataFrame({"x": x[:, 0], "y": y})


def test_a_duration_is_a_number_of_days(read):
    spans = [timedelta(hours=7 * row + 1) for row in range(12)]
    book = openpyxl.Workbook()
    for row in [("stay", "y"), *zip(spans, y, strict=True)]:
        book.active.append(row)
    book.save(content := io.BytesIO())
    for dataset in read(content.getvalue()), dataset_from_frame(pd.DataFrame({"stay": spans, "y": y})):
        np.testing.assert_allclose(dataset.X[:, 0], (7 * np.arange(12) + 1) / 24)


def test_lists_and_tensors_become_columns(read):
    tensors = pa.table({"v": pa.FixedShapeTensorArray.from_numpy_ndarray(x), "y": y})
    pq.write_table(tensors, content := io.BytesIO())
    frames = [tensors, pd.DataFrame({"v": list(x), "y": y}), pl.DataFrame({"v": x.tolist(), "y": y})]
    for dataset in [read(content.getvalue()), *map(dataset_from_frame, frames)]:
        assert (dataset.spec.names, dataset.X.tolist()) == (["v[0]", "v[1]"], x.tolist())


@pytest.mark.parametrize("codes", [[1, 1, 2, 3], list("1123")])
def test_a_categorical_of_digits_is_a_category(read, codes):
    frame = pd.DataFrame({"site": pd.Categorical(codes * 3), "y": y})
    assert read(frame.to_parquet()).spec.names == dataset_from_frame(frame).spec.names == ["site=2", "site=3"]


def test_long_codes_stay_apart(read):
    frame = pd.DataFrame({"code": [2**62, 2**62, 2**62 + 1] * 4, "y": y})
    for content in frame.to_parquet(), frame.to_csv(index=False):
        assert read(content, categorical=("code",)).spec.names == [f"code={2**62 + 1}"]


def test_the_index_of_pandas_is_no_term(read):
    assert read(FRAME.set_index(pd.Index(np.arange(12) ** 2, name="visit")).to_parquet()).spec.names == ["x"]


def test_a_far_date_from_spark(read):
    days = pa.array([datetime(9999, 12, 31), datetime(2020, 1, 1)] * 6, pa.timestamp("us"))
    table = pa.table({"until": days, "y": y})
    pq.write_table(table, content := io.BytesIO(), use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(content.getvalue()).X[0, 0] == (date(9999, 12, 31) - date(1970, 1, 1)).days


def test_only_the_folders_inside_are_columns_and_a_file_needs_no_suffix(tmp_path):
    for side, rows in ("a", FRAME[:8]), ("b", FRAME[8:]):
        (folder := tmp_path / "run=7" / "table" / f"side={side}").mkdir(parents=True)
        rows[["y", "x"]].to_parquet(folder / "000000_0")
    options = ReadOptions(target="y")
    dataset = read_dataset(tmp_path / "run=7" / "table", options)
    assert (dataset.spec.names, dataset.report.columns_left_out) == (["x", "side=b"], ())
    assert read_dataset(folder / "000000_0", options).report.columns_left_out == ()


def test_a_delta_table_is_refused(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    FRAME.to_parquet(tmp_path / "part-0.parquet")
    for source in tmp_path, f"{tmp_path}/*.parquet":
        with pytest.raises(InputError, match="Delta table"):
            read_dataset(source)


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_name_the_levels(tmp_path, write):
    frame = pd.DataFrame({"x": x[:, 0], "race": [1, 1, 2, 3] * 3, "low": y})
    labels = {"race": {1: "white", 2: "black", 3: "other"}, "low": {0: "no", 1: "yes"}}
    write(frame, str(tmp_path / "file"), variable_value_labels=labels)
    dataset = read_dataset(tmp_path / "file")
    assert (dataset.spec.names, dataset.classes.tolist()) == (["x", "race=black", "race=other"], ["no", "yes"])
    assert dataset.X.tolist() == np.column_stack([frame.x, frame.race == 2, frame.race == 3]).tolist()


def test_a_labelled_target_keeps_its_coding_and_a_scale_its_kind(tmp_path, predict):
    labels = {"y": {0: "Survived", 1: "Died"}, "k": {0: "never", 3: "always"}}
    frame = pd.DataFrame({"k": [0, 1, 2, 3] * 3, "y": y})
    pyreadstat.write_sav(frame, str(tmp_path / "all"), variable_value_labels=labels)
    pyreadstat.write_sav(frame.iloc[[0, 3]], str(tmp_path / "ends"), variable_value_labels=labels)
    assert (dataset := read_dataset(tmp_path / "all")).classes[1] == "Died"
    assert read_dataset(tmp_path / "all", ReadOptions(positive="0")).classes[1] == "Survived"
    assert [row["probability"] for row in predict(dataset.spec, tmp_path / "ends")] == ["0.0", "3.0"]


def test_unusual_columns_pass_through_predictions(read, predict, tmp_path):
    key, when = UUID(int=2**127 + 5), datetime.fromisoformat("2024-03-05T09:00:00+05:30")
    columns = {
        "key": pa.array([key.bytes], pa.binary(16)),
        "when": [when],
        "stay": [timedelta(hours=3)],
        "tags": pa.array([[("a", 3)]], pa.map_(pa.string(), pa.int8())),
    }
    pq.write_table(pa.table(columns | {"x": [1.0]}), tmp_path / "new.parquet")
    (row,) = predict(read(FRAME.to_csv(index=False)).spec, tmp_path / "new.parquet")
    assert [row[name] for name in columns] == [str(key), when.isoformat(), "0.125", "[('a', 3)]"]


def test_a_sas_transport_file(tmp_path):
    pyreadstat.write_xport(FRAME, str(tmp_path / "file"))
    np.testing.assert_allclose(read_dataset(tmp_path / "file").X, x[:, :1])


@pytest.mark.parametrize("sign", "£€¥$")
def test_prices_from_a_western_spreadsheet(read, sign):
    content = "price,y\n" + "".join(f"{sign}{row}.50,{row % 2}\n" for row in range(40))
    assert read(content.encode("cp1252")).X[:, 0].tolist() == (np.arange(40) + 0.5).tolist()
