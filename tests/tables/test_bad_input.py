"""Whatever the bytes, reading ends in a dataset or in one clear message."""

import gzip
import io
import os
import random
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pyarrow import parquet

from separatrix.errors import InputError
from separatrix.tables import category_columns
from separatrix.tables.formats import streams
from separatrix.tables.loading import read_dataset

ROUNDS = int(os.environ.get("SEPARATRIX_FUZZ", "400"))
CONTROL = re.compile(r"[\x00-\x1f]")
GOOD = "a,b,y\n" + "1,2,0\n3,5,1\n" * 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n,,\n", "is empty"),
        ("a,b,y\n", "no data rows"),
        ("a,y\n1,yes\n2,YES\n", "only the class"),
        ("a,y\n1,0\n2,0\n,1\n", "only the class '0' is left"),
        ("a,y\n1,\n2,\n", "no labels"),
        ("y\n0\n1\n", "no column to predict"),
        (GOOD + "1,2\n" + GOOD[6:], "row 11 has 2 cells where the table has 3"),
        (GOOD + "1,2,0,4\n", "row 11 has 4 cells"),
        (GOOD + "1", "row 11 has 1 cell "),
        (GOOD + '1,"2,0\n3,4,1\n', "line 12 is never closed"),
        (GOOD + '1,"p,0\n3,q,1\n4,"r,1\n', "line 12 is never closed"),
        ("x,y\n1,5,0\n7,5,1\n3,25,0\n", "row 1 has 3 cells where the table has 2"),
        ("a,b,c,y\n" + "1,5,2,5,3,5,9,0\n7,5,1,2,4,4,8,1\n" * 3, "row 1 has 8 cells"),
        (GOOD + GOOD, "3 values.*'y', is first in row 11"),
        ("oops,0\n" + "1.5,0\n2.5,1\n" * 5, "--header or --no-header"),
        (random.Random(0).randbytes(5000), "binary file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(200), "binary file"),
        ('[{"a": 1, "y": 0}]', "looks like JSON"),
        (gzip.compress(GOOD.encode())[:-9], "compressed file"),
        (b"PAR1\x15\x04" + bytes(50), "as Parquet"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_each_fault_has_its_message(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_paths_that_hold_no_table(tmp_path):
    (tmp_path / "data.csv").write_text(GOOD)
    with pytest.raises(InputError, match="folder with no Parquet files"):
        read_dataset(tmp_path)
    with pytest.raises(InputError, match=r"Did you mean .*data.csv"):
        read_dataset(tmp_path / "dta.csv")
    with pytest.raises(InputError, match="Did you mean spirals"):
        read_dataset("spiral")
    with pytest.raises(InputError, match="Cannot read"):
        read_dataset("x" * 5000)


def test_a_wrong_encoding_is_named(read):
    with pytest.raises(InputError, match="not utf-8 text"):
        read("성별,y\n1,0\n2,1\n".encode("cp949"), encoding="utf-8")
    with pytest.raises(InputError, match="unknown"):
        read(GOOD, encoding="hex")


def test_limits(read, read_column, monkeypatch):
    monkeypatch.setattr(streams, "FREELY_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacks to more than 1 MiB"):
        read(gzip.compress(b"1,0\n" * 500_000))
    monkeypatch.setattr(category_columns, "MAX_LEVELS", 10)
    with pytest.raises(InputError, match="'x' has 11 levels, past the limit of 10"):
        read_column(list("abcdefghijk") * 3)


def test_a_cell_at_the_far_corner_of_a_sheet_is_refused(read):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "x", "y"
    book.save(content := io.BytesIO())
    with pytest.raises(InputError, match="reaches cell XFD1048576"):
        read(content.getvalue())


@pytest.mark.parametrize("group", [0, 1])
def test_a_damaged_parquet_page_never_shortens_the_table(read, group):
    frame = pd.DataFrame({"x": np.arange(40.0) % 7, "y": np.arange(40) % 2})
    content = frame.to_parquet(row_group_size=20, compression=None, use_dictionary=False, write_statistics=False)
    page, refused = parquet.read_metadata(io.BytesIO(content)).row_group(group).column(0).data_page_offset, 0
    for at in range(page, page + 24):  # its header
        try:
            assert len(read(content[:at] + b" " + content[at + 1 :]).y) == 40
        except InputError:
            refused += 1
    assert refused


CELLS = [
    *["", " ", "NA", "?", "-", ".", "None", "0", "1", "-1", "2.5", "1,5", "1,234", "1.234", "1e308", "1e999"],
    *["$5", "5%", "(3)", "١٢", "²", "9" * 400, "2024-01-31", "01/02/03", "31/12/9999 24:00", "nan", "1:2"],
    *["0001-01-01T00:00+23:59", "yes", "no", "y", "a", "A", "한글", "=1", "#", "Total", '"', '"a\nb"', "\0"],
    *["\x1b[2J", "a*b", "intercept"],
]
OPTIONS = [
    *[{}] * 8,
    *[{"target": "a"}, {"positive": "1"}, {"weight": "b"}, {"categorical": ("a",)}, {"drop": ("b", "y")}],
    *[{"header": True}, {"header": False}, {"missing": "fill"}, {"terms": ("a*b", "a^9")}, {"skip": 2}],
    *[{"decimal": ","}, {"dates": "ymd"}, {"reference": (("a", "a"),)}, {"delimiter": "space"}],
]


def generated(chance):
    pools = [chance.sample(CELLS, chance.randint(1, 3)) if chance.random() < 0.5 else ["1", "2.5", "7"] for _ in "ab"]
    rows = [["a", "b", "y"]] if chance.random() < 0.7 else []
    rows += [[*map(chance.choice, pools), chance.choice("01")] for _ in range(chance.choice([0, 1, 3, 12]))]
    for _ in range(chance.choice([0, 0, 1, 3])):
        rows.insert(chance.randint(0, len(rows)), chance.choices(CELLS, k=chance.choice([0, 1, 2, 3, 3, 4])))
    lines = map(chance.choice(",,;\t |").join, rows)
    return chance.choice(["\n", "\r\n", "\r"]).join(lines).encode(chance.choice(["utf-8", "utf-8", "utf-16"]))


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(content) + 1)
        content[at : at + chance.choice([0, 1, 1, 1, 9, 10**6])] = chance.randbytes(chance.choice([0, 1, 1]))
    return bytes(content)


def sound_files():
    frame = pd.read_csv(io.StringIO(GOOD)).assign(b=list("pq" * 5))
    files = [io.BytesIO() for _ in range(3)]
    frame.to_excel(files[0], index=False)
    np.savez(files[1], X=np.eye(4), y=[0, 1, 0, 1])
    np.save(files[2], np.eye(4))
    texts = [GOOD.encode(), gzip.compress(GOOD.encode(), mtime=0), b"1 1:2 3:4\n0 2:1\n" * 3]
    return [frame.to_parquet(), *texts, *(file.getvalue() for file in files)]


# Each takes the rows, the header first, and the index of a row of data.
HARMLESS = [
    lambda rows, at: rows.insert(at, []),
    lambda rows, at: rows.insert(at, ["", "", ""]),
    lambda rows, at: rows.insert(at, ["# checked"]),
    lambda rows, at: rows.__setitem__(at, [f'"{cell.strip().strip(chr(34))}"' for cell in rows[at]]),
    lambda rows, at: rows.__setitem__(at, [cell if '"' in cell else f" {cell} " for cell in rows[at]]),
]
HARMFUL = [
    lambda rows, at: rows[at].pop(),
    lambda rows, at: rows[at].append("7"),
    lambda rows, at: rows[at].__setitem__(0, "seven"),
    lambda rows, at: rows[at].__setitem__(0, "inf"),
    lambda rows, at: rows[at].__setitem__(1, '"open'),
    lambda rows, at: rows[at].__setitem__(2, "maybe"),
]


def test_harmless_slips_are_read_and_harmful_ones_refused(read):
    chance = random.Random(0)
    for _ in range(ROUNDS // 2):
        numbers = [round(chance.gauss(0, 50), 2) for _ in range(chance.randint(12, 40))]
        rows = [[str(number), ["north", "south"][at % 3 == 0], "01"[at % 2]] for at, number in enumerate(numbers)]
        rows.insert(0, ["amount", "side", "y"])
        if is_harmed := chance.random() < 0.5:
            chance.choice(HARMFUL)(rows, chance.randrange(2, len(rows)))
        else:
            for at in sorted(chance.sample(range(1, len(rows)), 3), reverse=True):
                chance.choice(HARMLESS)(rows, at)
        text = chance.choice(["\n", "\r\n", "\r"]).join(map(chance.choice(",;\t|").join, rows))
        content = text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))
        content = gzip.compress(content) if chance.random() < 0.2 else content
        if is_harmed:
            with pytest.raises(InputError):
                read(content)
        else:
            assert read(content).X.tolist() == [[number, at % 3 == 0] for at, number in enumerate(numbers)], text


def test_generated_and_damaged_tables(read, predict, tmp_path):
    chance, files, spec = random.Random(0), sound_files(), read(GOOD).spec
    datasets = 0
    for _ in range(ROUNDS):
        content = generated(chance) if chance.random() < 0.7 else damaged(chance.choice(files), chance)
        options = chance.choice(OPTIONS) | chance.choice(OPTIONS)
        (tmp_path / "input").write_bytes(content)
        try:
            dataset = read(content, **options)
        except InputError as error:
            assert not CONTROL.search(str(error))
        else:
            datasets += 1
            spec = dataset.spec
            assert dataset.X.shape == (len(dataset.y), len(spec.terms))
            assert np.isfinite(dataset.X if isinstance(dataset.X, np.ndarray) else dataset.X.data).all()
            assert len(np.unique(dataset.y)) == len(dataset.classes) >= 2
        try:
            rows = predict(spec, tmp_path / "input", **options)
        except InputError as error:
            assert not CONTROL.search(str(error))
        else:
            assert all(bool(row["prediction"]) != bool(row["reason"]) for row in rows)
    assert datasets > ROUNDS / 20
