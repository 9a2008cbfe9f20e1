"""Cells and header rows that have a second reading are read correctly, or refused with the cause."""

import numpy as np
import pytest

from separatrix.errors import InputError
from separatrix.tables.formats import text

ROWS = "".join(f"{row}.5,{'fm'[row % 3 > 0]},{row % 2}\n" for row in range(30))


@pytest.mark.parametrize("cell", ["1.2 million", "45 k", "6 months", "3 Mio", "5kg"])
def test_unit_beside_bare_numbers_is_refused(read_column, predict, cell):
    with pytest.raises(InputError, match=f"mixes units.*'{cell}' and '350000'"):
        read_column([cell, "350000"] * 2)
    rows = predict(read_column(["1", "2"]).spec, f"x\n{cell}\n$3\n")
    assert [row["probability"] for row in rows] == ["", "3.0"]


def test_zero_needs_no_unit(read_column):
    assert read_column(["5 kg", "0"]).X[:, 0].tolist() == [5, 0]


@pytest.mark.parametrize("other", ["0.5", "7"])
def test_list_of_choices_is_not_a_decimal(read, other):
    content = "x,devices,y\n" + "".join(
        f'{other},"{cell}",{row % 2}\n' for row, cell in enumerate(["1", "2", "3", "1,2", "1,3", "2,3"] * 3)
    )
    with pytest.raises(InputError, match=r"'1,2' may be a decimal number or a list.*--categorical devices"):
        read(content)
    assert "devices=1,2" in read(content, categorical=("devices",)).spec.names
    assert read(content, numeric=("devices",)).X[3, 1] == 1.2


@pytest.mark.parametrize("cells", [["1", "2", "1,2"], ["1", "2", "1,3", "2,3", "1,4", "3,1"]])
def test_few_choices_are_no_decimals_but_half_points_are(read_column, cells):
    with pytest.raises(InputError, match="list of choices"):
        read_column(cells * 2)
    assert read_column(["1", "1,5", "2", "2,5", "5"]).X[:, 0].tolist() == [1, 1.5, 2, 2.5, 5]


def test_sparse_first_row_is_data(read):
    assert read("x,g,z,y\nunknown,other,,\n" + "1,f,2,0\n2,m,5,1\n" * 9).report.rows_left_out == 1


@pytest.mark.parametrize("large_bytes", [200, 1 << 18])
@pytest.mark.parametrize("lines", ['1,",0\n2,a,1\n3,",0\n', '",a,0\n",a,1\n', '1,a,"\n2,b,"\n', '1,"""",0\n'])
def test_ditto_marks_are_refused(read, monkeypatch, large_bytes, lines):
    monkeypatch.setattr(text, "_LARGE_BYTES", large_bytes)
    with pytest.raises(InputError, match="ditto"):
        read("x,g,y\n" + ROWS * 10 + lines + ROWS)


def test_quoted_text_may_span_lines(read):
    content = "x,g,y\n" + ROWS + '1,"a, b\nc, d",0\n2,"\nf",1\n'
    assert len(read(content).y) == 32


@pytest.mark.parametrize(
    "spellings", [["FALSE", "0", "TRUE", "1"], ["F", "false", "T", "true"], ["no", "N", "Yes", "Y"]]
)
def test_boolean_spellings_are_one_class(read, spellings):
    dataset = read("x,y\n" + "".join(f"{row % 5},{spellings[row % 4]}\n" for row in range(20)))
    assert dataset.y.tolist() == [False, False, True, True] * 5


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Q1,Q2,Q3\nYour age?,Your sex?,Return?\n", ["Q1", "Q2=f"]),
        ('Q1,Q2,Q3\nYour age?,Your sex?,Return?\n"{""Id"":""a""}","{""Id"":""b""}","{""Id"":""c""}"\n', ["Q1", "Q2=f"]),
        ("Patient,Patient,Outcome\nage,sex,died\n", ["age", "sex=f"]),
        ("Title\nPatient,,Outcome\nage,sex,died\n", ["age", "sex=f"]),
        ("left,left,right\nsize,kind,kind\n", ["left size", "left kind=f"]),
    ],
)
def test_header_of_several_rows_is_not_data(read, header, names):
    dataset = read(header + ROWS)
    assert dataset.spec.names == names
    assert dataset.row_numbers.tolist() == list(range(1, 31))


def test_target_picks_the_header_row_that_has_the_names(read):
    assert read("Size,Kind,Outcome\nage,sex,died\n" + ROWS, target="died").spec.names == ["age", "sex=f"]


@pytest.mark.parametrize(
    "footer", ["(30 rows)", "(30 rows affected)", "30 rows selected.", "30 Zeilen", "(30행)", "(30 rows),,"]
)
def test_row_count_footer_is_skipped(read, footer):
    dataset = read("x,g,y\n" + ROWS + footer + "\n")
    assert len(dataset.y) + dataset.report.rows_left_out == 30


@pytest.mark.parametrize(
    ("name", "low", "high", "is_identifier"),
    [
        ("contact", 2 * 10**9, 9 * 10**9, True),
        ("카드", 4 * 10**15, 6 * 10**15, True),
        ("phone", 10**9, 11 * 10**8, True),
        ("created", 16 * 10**8, 17 * 10**8, False),
        ("revenue", 10**8, 9 * 10**10, False),
        ("mobile_revenue", 10**6, 10**8, False),
        ("phone_calls", 0, 500, False),
    ],
)
def test_long_code_is_an_identifier(read, name, low, high, is_identifier):
    values = np.random.default_rng(0).integers(low, high, 60)
    content = f"{name},x,y\n" + "".join(f"{value},{row % 7},{row % 2}\n" for row, value in enumerate(values))
    assert (name not in read(content).spec.names) == is_identifier
    assert name in read(content, numeric=(name,)).spec.names


def test_csv_batches_that_end_early_lose_no_row(read, monkeypatch):
    monkeypatch.setattr(text, "_LARGE_BYTES", 200)
    monkeypatch.setattr(text.pl.LazyFrame, "collect_batches", lambda scan, **_: iter([scan.head(100).collect()]))
    assert len(read("x,g,y\n" + ROWS * 10).y) == 300
