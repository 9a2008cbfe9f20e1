"""One table, saved in every way that people save tables, gives one dataset."""

import bz2
import csv
import gzip
import io
import lzma
import subprocess
import sys
import zipfile
from compression import zstd
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from frames import dataset_from_frame

from separatrix.errors import InputError
from separatrix.tables.formats import read_table
from separatrix.tables.formats.streams import Upload
from separatrix.tables.kinds import holds_numbers
from separatrix.tables.loading import read_dataset
from separatrix.tables.options import ReadOptions

random = np.random.default_rng(0)
ROWS = 40
income = random.uniform(500, 90_000, ROWS).round(2)
change = random.normal(0, 5, ROWS).round(1)
day = random.integers(19_000, 20_000, ROWS)
plan = random.choice(["Basic", "Plus one", "Trial"], ROWS, p=[0.6, 0.2, 0.2])
label = random.choice(["no", "yes"], ROWS)

FRAME = pd.DataFrame({"income": income, "change": change, "joined": day.astype("M8[D]"), "plan": plan, "left": label})
NAMES = ["income", "change", "joined", "plan=Plus one", "plan=Trial"]
X = np.column_stack([income, change, day, plan == "Plus one", plan == "Trial"])
HEADER = list(FRAME.columns)


def rows(number=str, when="%Y-%m-%d"):
    return [[number(a), number(b), f"{c:{when}}", d, e] for a, b, c, d, e in FRAME.itertuples(index=False)]


def text(table, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(table)
    return out.getvalue()


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
    return out.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, table in sheets.items():
        sheet = book.create_sheet(name)
        for row in table:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


TABLE = [HEADER, *rows()]
CLEAN = text(TABLE)
TYPED = [HEADER, *(list(row) for row in FRAME.itertuples(index=False))]
FORMS = {
    "clean": CLEAN,
    "semicolons": text(TABLE, delimiter=";"),
    "tabs": text(TABLE, delimiter="\t"),
    "pipes": text(TABLE, delimiter="|"),
    "aligned": "\n".join("".join(f"{cell!r:>14}" for cell in row) for row in TABLE).replace("'", '"'),
    "all quoted": text(TABLE, quoting=csv.QUOTE_ALL),
    "space after the comma": text(TABLE, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "CRLF": text(TABLE, lineterminator="\r\n"),
    "CR": text(TABLE, lineterminator="\r"),
    "no last line end": CLEAN.rstrip(),
    "decimal commas": text([HEADER, *rows(european)], delimiter=";"),
    "quoted decimal commas": text([HEADER, *rows(european)]),
    "spaces between thousands": text([HEADER, *rows(lambda x: european(x).replace(".", "\u202f"))], delimiter=";"),
    "thousands commas": text([HEADER, *rows("{:,.2f}".format)]),
    "currency": text([HEADER, *rows(lambda x: f"${x:,.2f}" if x >= 0 else f"(${-x:,.2f})")]),
    "percent": text([HEADER, *rows("{} %".format)]),
    "exponents": text([HEADER, *rows("{:.8e}".format)]),
    "day first": text([HEADER, *rows(when="%d/%m/%Y")]),
    "month first": text([HEADER, *rows(when="%m/%d/%Y")]),
    "month names": text([HEADER, *rows(when="%b %d, %Y")]),
    "Korean dates": text([HEADER, *rows(when="%Y년 %m월 %d일")]),
    "title": "Customers, by plan (2024)\n\n" + CLEAN,
    "padded title": "Customers,,,,\n,,,,\n" + CLEAN,
    "export details": "Exported,2024-05-01\nRows,40\n\n" + CLEAN,
    "comments": "# made by hand\n# on Monday\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "group names": "Money,,Account,,\n" + CLEAN,
    "units": text([HEADER, ["$", "%", "", "", ""], *rows()]),
    "no units": text([HEADER, ["-", "-", "", "", ""], *rows()]),
    "Excel's hint": "sep=;\n" + text(TABLE, delimiter=";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "Markdown": text([["", *row, ""] for row in [HEADER, ["---"] * 5, *rows()]], delimiter="|"),
    "totals": CLEAN + "Total,12.5,,,\n",
    "footnote": CLEAN + "\nSource: the billing system\n",
    "empty rows": text([*TABLE[:5], [], [""] * 5, ["  "], *TABLE[5:], [""] * 5]),
    "many blank rows": CLEAN + "Total,12.5,,,\n" + ",,,,\n" * 20_000,
    "empty columns": text([["", *row[:2], "", *row[2:], ""] for row in TABLE]),
    "pandas index": FRAME.to_csv(),
    "pandas index, read back": FRAME.rename_axis("Unnamed: 0").to_csv(),
    "R row names": text([HEADER, *([number, *row] for number, row in enumerate(rows(), 1))], delimiter=" "),
    "case and space": CLEAN.replace(",Basic,", ", basic ,", 2).replace(",yes", ",YES ", 3),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    **{packer.__name__: packer.compress(CLEAN.encode()) for packer in (gzip, bz2, lzma, zstd)},
    "zip": zipped(CLEAN),
    "xlsx": workbook(data=TYPED),
    "xlsx of text": workbook(data=TABLE),
    "xlsx with a cover": workbook(about=[["Notes"], ["by", "me"]], data=[[], ["Customers"], [], *TYPED]),
    "parquet": FRAME.to_parquet(),
    "parquet with an index": FRAME.set_axis(random.permutation(ROWS)).to_parquet(row_group_size=7),
}


def assert_is_the_table(dataset):
    assert dataset.spec.names == NAMES
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.y, label == "yes")
    np.testing.assert_array_equal(dataset.row_numbers, np.arange(1, ROWS + 1))
    assert dataset.X.flags.c_contiguous
    assert tuple(dataset.classes) == ("no", "yes")


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_design(read, form):
    dataset = read(FORMS[form])
    assert_is_the_table(dataset)
    assert dataset.decimal == (not form.startswith("parquet"))


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.astype({"plan": "category"}),
        FRAME.convert_dtypes(),
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME).lazy(),
    ],
)
def test_frames_take_the_same_path(frame):
    assert_is_the_table(dataset_from_frame(frame))


@pytest.mark.parametrize("make", [pd.DataFrame, lambda data: pd.DataFrame(data).convert_dtypes(), pl.DataFrame])
def test_nulls_in_frames_are_missing_cells(make):
    data = {
        "n": [1, None, 3, 4, 5, 6],
        "c": ["a", "a", None, "a", "a", "a"],
        "y": [True, False, False, None, True, False],
    }
    dataset = dataset_from_frame(make(data))
    assert dataset.row_numbers.tolist() == [1, 3, 5, 6]
    assert dataset.X.tolist() == [[1, 0], [3, 1], [5, 0], [6, 0]]
    assert dataset.y.tolist() == [True, False, True, False]


def test_the_types_of_a_frame_are_honoured(read):
    frame = pd.DataFrame({"wait": pd.to_timedelta([12, 36, 6, 6], "h"), "ward": [3, 3, 7, 3], "y": [0, 1, 0, 1]})
    for typed in (
        frame.astype({"ward": "category"}),
        pl.from_pandas(frame.astype({"ward": str})).cast({"ward": pl.Categorical}),
    ):
        dataset = dataset_from_frame(typed)
        assert (dataset.spec.names, dataset.X[:2, 0].tolist()) == (["wait", "ward=7"], [0.5, 1.5])
    stored = frame.assign(month=pd.period_range("2024", periods=4, freq="M")).to_parquet()
    assert read(stored, target="y", drop=("month",)).X[:2].tolist() == [[0.5, 3], [1.5, 3]]


def test_columns_without_a_header_are_numbered(read):
    dataset = read(text(rows()))
    assert dataset.spec.names == ["1", "2", "3", "4=Plus one", "4=Trial"]
    np.testing.assert_array_equal(dataset.X, X)


@pytest.mark.parametrize(
    ("encoding", "header", "levels"),
    [
        ("cp949", "키,성별,합격", ("남", "여")),
        ("cp949", "몸무게,plan,합격", ("a", "b")),
        ("cp932", "身長,性別,結果", ("男", "女")),
        ("gb18030", "身高,性别,结果", ("男", "女")),
        ("cp1251", "Возраст,Город,Итог", ("Москва", "Сочи")),
        ("cp1252", "Größe,Stadt,Käufer", ("Zürich", "Köln")),
    ],
)
def test_legacy_encodings(read, encoding, header, levels):
    content = "\n".join([header, *(f"{row * 1.5},{levels[row % 3 > 0]},{row % 2}" for row in range(300))])
    assert read(content.encode(encoding)).spec == read(content).spec
    assert read(content.encode(encoding), encoding=encoding).spec == read(content).spec


@pytest.mark.parametrize(
    ("content", "names", "rows_read"),
    [
        ("a,y\n" + "red,y\nblue,n\nred,n\n" * 3, ["a=blue"], 9),
        ("red,y\nblue,n\nred,n\n" * 3, ["1=blue"], 9),
        ("NA,y\nEU,n\nEU,y\n" * 3, ["1=NA"], 9),
        ("0,1,2\n" + "0.5,1.5,0\n2.5,0.1,1\n" * 3, ["0", "1"], 6),
        ("0,1,2,label\n" + "0.5,1.5,3,0\n2.5,0.1,4,1\n" * 3, ["0", "1", "2"], 6),
        ("2019,2020,y\n" + "0.5,1.5,0\n2.5,0.1,1\n" * 3, ["2019", "2020"], 6),
        ("1,2,0\n" + "3,1,1\n2,2,0\n" * 3, ["1", "2"], 7),
        (",3,0\n" + "3,1,1\n2,2,0\n" * 3, ["1", "2"], 7),
        ("# made by\na b y\n1 2 0\n3 5 1\n", ["a", "b"], 2),
        ("# a b y\n1 2 0\n3 5 1\n", ["a", "b"], 2),
        ("# saved on 3 May by me\n1 2 0\n3 5 1\n", ["1", "2"], 2),
        ("#,# of rooms,y\n1,3,0\n2,1,1\n3,2,0\n", ["#", "# of rooms"], 3),
        ("a,a,A,intercept,y\n1,2,3,4,0\n5,6,7,8,1\n", ["a", "a_2", "A", "intercept_2"], 2),
    ],
)
def test_the_header_is_told_from_the_data(read, content, names, rows_read):
    dataset = read(content)
    assert (dataset.spec.names, len(dataset.y) + dataset.report.rows_left_out) == (names, rows_read)


def test_options_settle_the_layout(read):
    content = "1~2~3\nnot a table\n7~5~9\n1~2~0\n4~3~1\n"
    dataset = read(content, skip=2, delimiter="~", header=True)
    assert (dataset.spec.names, dataset.X.tolist()) == (["7", "5"], [[1, 2], [4, 3]])


def test_sheets_are_chosen_by_name(read):
    content = workbook(first=TYPED, second=[["x", "y"], [1.234, True], [2, False]])
    assert "--sheet" in read(content).report.notes[0]
    assert read(content, sheet="Second").X.tolist() == [[1.234], [2]]
    with pytest.raises(InputError, match="Did you mean 'second'"):
        read(content, sheet="secnod")


def test_cells_merged_down_a_column_fill_their_rows(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook(data=[["c", "y"], ["a", 0], [None, 1], ["b", 0], [None, 1]])))
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("A4:A5")
    book.save(out := io.BytesIO())
    assert read(out.getvalue()).X[:, 0].tolist() == [0, 0, 1, 1]


def test_a_time_zone_is_honoured_in_text_and_in_frames(read_column):
    cells = ["2024-03-01T12:00:00+06:00", "2024-03-01T18:00:00Z"]
    expected = (date(2024, 3, 1) - date(1970, 1, 1)).days + np.array([[0.25], [0.75]])
    frame = pd.DataFrame({"x": pd.to_datetime(cells, utc=True).tz_convert("Asia/Seoul"), "y": [0, 1]})
    np.testing.assert_array_equal(read_column(cells).X, expected)
    np.testing.assert_array_equal(dataset_from_frame(frame).X, expected)


@pytest.mark.parametrize("name", ["a*.csv", '[1] it\'s "new".csv', "xor", "표.XLSX"])
def test_a_file_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(CLEAN)
    (tmp_path / "ab.csv").write_text("x,y\n1,0\n2,1\n")
    assert_is_the_table(read_dataset(name))


def test_standard_input_is_read_with_no_heavy_import():
    script = (
        "import sys; from separatrix.tables.loading import read_dataset; print(read_dataset('-').X.shape, "
        "[name for name in ('pandas', 'pyarrow', 'scipy', 'narwhals', 'sklearn') if name in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", script], input=FORMS["gzip"], capture_output=True, check=True)
    assert done.stdout.decode().strip() == f"{X.shape} []"


def test_the_columns_of_numbers_are_offered():
    table = read_table(Upload("upload.csv", FORMS["empty columns"].encode()), ReadOptions())
    assert [name for name in HEADER if holds_numbers(table, name)] == ["income", "change"]
