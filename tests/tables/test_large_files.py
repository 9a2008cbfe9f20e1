"""The shortcut for large files must give what the ordinary reader gives, messages included."""

import numpy as np
import pytest

from separatrix.errors import InputError
from separatrix.tables.formats import request, text
from separatrix.views.reading import reading_summary

random = np.random.default_rng(0)
X = random.normal(size=(900, 3)) * [1, 100, 1e-3]
LINES = [f"{a!r},{b:.2f},{c:.3e},{row % 7},p{row % 3},{row % 2}" for row, (a, b, c) in enumerate(X.tolist())]
HEADER = "a,b,c,n,plan,y"


def table(*late, top=(HEADER,), bottom=(), end="\n"):
    return end.join([*top, *LINES[:600], *late, *LINES[600:], *bottom]) + end


CASES = {
    "clean": table(),
    "no header": table(top=()),
    "CRLF": table(end="\r\n"),
    "CR": table(end="\r"),
    "CR in the header": table(top=('a,b,c,"n\r",plan,y',)),
    "late CR": table("1,2,3,4,p1,0\r1,2,3,4,p2,1", "\r1,2,3,4,p2,1"),
    "CR at the end": table(bottom=("1,2,3,4,p1,0\r1,2,3,4,p2,1",)),
    "mark": "\ufeff" + table(),
    "title and totals": table(top=("Report", "", HEADER), bottom=("Total,1,2,3,,4", ",,,,,")),
    "spaces": table("1  2 3 4 p1 0").replace(",", " "),
    "decimal commas": table().replace(",", ";").replace(".", ","),
    "late thousands points": table("1,2,3,12!000,p1,0").replace(",", ";").replace(".", ",").replace("!", "."),
    "gaps": table("NA,2,3,4,p1,0", "1,,3,4,,1", "1,2, ?,4,NA,0", "1,2,3,4,p1,"),
    "blank rows": table("", "  ", ",,,,,", "# a remark"),
    "quoted line ends": table(*['1,2,3,4,"p\n\n9,9,9,9,p1,0\n1",0'] * 200),
    "space before a quote": table('1,2,3,4, "p1",0'),
    "stray quote": table('1,2,3,4,5" disk,0'),
    "late thousands commas": table('1,"1,234.5",3,4,p1,0'),
    "late currency": table("1,$2,3,4,p1,0"),
    "late decimal comma": table('1,"2,5",3,4,p1,0'),
    **{
        f"{blank} and then {late}": table(*[blank] * 9, *LINES[:200], late, *LINES[:50])
        for blank in ('"","","","","",""', " , , , , , ", " ,,,,,", ",,,,,")
        for late in ("", "# page 2", "NA,2,3,4,p1,0")
    },
    "two stray quotes": table('1,2,3,4,5" disk,0', *LINES[:5], '1,2,3,4,3" disk,1', *LINES[:200], ""),
    "late code": table("1,2,3,007,p1,0"),
    "late point in whole numbers": table("1,2,3,12.000,p1,0"),
    "late gaps": table(bottom=["NA,NA,3,NA,p1,0"] * 12),
    "stray word": table("1,two,3,4,p1,0"),
    "infinite": table("1,inf,3,4,p1,0"),
    "ragged": table("", "1,2,3"),
    "open quote": table('1,2,3,4,"p1,0'),
    "two open quotes": table('1,2,3,4,"p1,0', '1,2,3,4,"p2,0'),
    "cut short": table()[:-7],
}


def outcome(read, content, **options):
    try:
        dataset = read(content, **options)
    except InputError as error:
        return str(error)
    return dataset.X.tolist(), dataset.y.tolist(), dataset.row_numbers.tolist(), dataset.spec, reading_summary(dataset)


@pytest.fixture
def as_if_large(monkeypatch):
    def switch():
        monkeypatch.setattr(text, "_LARGE_BYTES", 1000)
        monkeypatch.setattr(request, "_CELLS_PER_BATCH", 1)
        monkeypatch.setattr(request, "_FEWEST_ROWS_PER_BATCH", 70)

    return switch


@pytest.mark.parametrize("case", CASES)
def test_size_makes_no_difference(read, as_if_large, case):
    ordinary = outcome(read, CASES[case])
    as_if_large()
    assert outcome(read, CASES[case]) == ordinary


@pytest.mark.parametrize("case", CASES)
def test_size_makes_no_difference_to_predictions(read, predict, as_if_large, case):
    def outcome():
        try:
            return [(row["probability"], row["reason"]) for row in predict(spec, CASES[case])]
        except InputError as error:
            return str(error)

    spec = read(CASES["no header" if case == "no header" else "clean"]).spec
    ordinary = outcome()
    as_if_large()
    assert outcome() == ordinary


@pytest.mark.parametrize("options", [{"drop": ("b",), "categorical": ("n",)}, {"weight": "n", "terms": ("a*c",)}])
def test_options_make_no_difference(read, as_if_large, options):
    ordinary = outcome(read, CASES["gaps"], missing="fill", **options)
    as_if_large()
    assert outcome(read, CASES["gaps"], missing="fill", **options) == ordinary


def test_a_large_file_is_read_exactly(read):
    X = np.random.default_rng(1).normal(size=(3000, 50))
    content = "".join(",".join(map(repr, row)) + f",{number % 2}\n" for number, row in enumerate(X.tolist()))
    assert len(content) > text._LARGE_BYTES
    np.testing.assert_array_equal(read(content).X, X)
