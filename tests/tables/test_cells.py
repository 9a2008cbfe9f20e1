"""Numbers, dates, levels and labels, as people type them."""

from datetime import datetime

import numpy as np
import pytest

from separatrix.errors import InputError


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["26,792", "5"], [26792, 5]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1.234.567", "1.000"], [1234567, 1000]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["12,34,567", "1'234.5"], [1234567, 1234.5]),
        (["−3", "4-", "(5)", "+6"], [-3, -4, -5, 6]),
        (["-$3", "$-4.5", "$ .5", "7"], [-3, -4.5, 0.5, 7]),
        (["3 €", "1 200,50 €"], [3, 1200.5]),
        (["1,200원", "300원"], [1200, 300]),
        (["36 months", "60 months"], [36, 60]),
        (["１２.５", "1E3"], [12.5, 1000]),
        (["0.1", "0.30000000000000004"], [0.1, 0.30000000000000004]),
    ],
)
def test_numbers(read_column, cells, values):
    assert read_column(cells).X[:, 0].tolist() == values


@pytest.mark.parametrize(("cells", "delimiter"), [(["1,234", "5"], "\t"), (["1.234", "5"], ";"), (["1,234", "5"], ";")])
def test_an_ambiguous_mark_needs_the_option(read_column, cells, delimiter):
    with pytest.raises(InputError, match=r"row 1, '1.234'.*--decimal"):
        read_column(cells, delimiter)
    mark = cells[0][1]
    assert read_column(cells, delimiter, decimal=mark).X[0, 0] == 1.234
    assert read_column(cells, delimiter, decimal=",.".replace(mark, "")).X[0, 0] == 1234


def test_one_column_settles_the_mark_for_another(read):
    assert "'1,250' was read as 1.25," in read("a;b;y\n1,250;0,5;0\n1,500;2,5;1\n").report.notes[0]
    assert read("a;b;y\n12.000;0,5;0\n1.500;2,5;1\n").X[:, 0].tolist() == [12000, 1500]
    assert read("a;b;y\n12.000;0.5;0\n1.500;2.5;1\n").X[:, 0].tolist() == [12, 1.5]


@pytest.mark.parametrize("stray", ["twelve", "<0.1", "1_000", "0x1A", "1.2.3", "1,5", "3-4", "12b", "2024-01-01"])
@pytest.mark.parametrize("row", [1, 17, 30])
def test_a_stray_cell_is_named(read_column, stray, row):
    cells = [f"{number}.5" for number in range(30)]
    cells[row - 1] = stray
    with pytest.raises(InputError, match=f"'x' holds numbers, but row {row} has '{stray}'"):
        read_column(cells)


def test_numbers_outnumbered_by_one_word_do_not_become_levels(read_column):
    with pytest.raises(InputError, match="row 101 has 'unknown'"):
        read_column([*range(100), *["unknown"] * 300])


def test_many_censored_values_are_not_taken_for_codes(read_column):
    with pytest.raises(InputError, match="row 1 has '<0'"):
        read_column([f"{row}.5" if row % 4 else f"<{row}" for row in range(200)])


@pytest.mark.parametrize("cells", [["$5", "€6"], ["5%", "0.06"]])
def test_mixed_units_are_refused(read_column, cells):
    with pytest.raises(InputError, match="mixes units"):
        read_column(cells)


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999"])
def test_an_infinite_value_is_named(read_column, cell):
    with pytest.raises(InputError, match="infinite value in row 2"):
        read_column(["1", cell, "3"])


@pytest.mark.parametrize("cell", ["", " ", "NA", "n/a", "NaN", "?", "-", "NULL", "None", "#DIV/0!", "#N/A"])
def test_a_missing_number_costs_its_row(read_column, cell):
    dataset = read_column([cell, "2", "3", "4"])
    assert dataset.row_numbers.tolist() == [2, 3, 4]
    assert dataset.report.left_out == (("no value for x", 1),)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-25 18:00",
        "2024-03-25T21:00:00+03:00",
        "2024/3/25 18:00:00",
        "25.03.2024 18:00",
        "3/25/2024 6:00 PM",
        "25-Mar-24 18:00",
        "Monday, March 25th, 2024 6:00 pm",
        "2024. 3. 25. 오후 6:00",
    ],
)
def test_dates_become_days(read_column, cell):
    dataset = read_column([cell, cell])
    assert dataset.X[0, 0] == (datetime(2024, 3, 25) - datetime(1970, 1, 1)).days + 0.75
    assert dataset.spec.variables[0].kind == "date"


def test_an_ambiguous_date_needs_the_option(read_column):
    cells = ["01/01/1970", "02/01/1970"]
    with pytest.raises(InputError, match=r"row 2, '02/01/1970'.*--dates dmy or --dates mdy"):
        read_column(cells)
    assert read_column(cells, dates="dmy").X[1, 0] == 1
    assert read_column(cells, dates="mdy").X[1, 0] == 31


@pytest.mark.parametrize("stray", ["31/02/2024", "02/25/2024", "soon"])
def test_an_impossible_date_is_named(read_column, stray):
    with pytest.raises(InputError, match="holds dates, but row 3"):
        read_column(["25/01/2024", "26/01/2024", stray, "27/01/2024"])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["Plus", "Plus", " plus", "PLUS.", "Ｐｌｕｓ", "Basic"], ("Plus", "Basic")),
        (["café", "café", "cafe\u0301", "tea"], ("café", "tea")),
        (["M", "M", "m", "F", "F", "f", "M"] * 9, ("M", "F")),
        (["AA", "AA", "Aa", "aa"] * 9, ("AA", "Aa", "aa")),
        (["None", "None", "NA", "?", ""], ("None", "?")),
        (["1 year", "1 year", "2 years", "6 months"], ("1 year", "2 years", "6 months")),
        (["1st", "1st", "2nd", "3rd"], ("1st", "2nd", "3rd")),
    ],
)
def test_levels(read_column, cells, levels):
    assert read_column(cells).spec.variables[0].levels == levels


def test_numbers_as_categories(read_column):
    dataset = read_column(["2", "2.0", "10", "3", "03"], categorical=("x",))
    assert dataset.spec.names == ["x=3", "x=03", "x=10"]


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("0", "1"), ("-1", "1"), ("no", "yes"), ("FALSE", "TRUE"), ("N", "Y"), ("-", "+"), ("2", "4"),
        ("9", "10"), ("B", "M"), ("absent", "Present"), ("아니오", "예"), ("nein", "ja"),
        ("None", "Mild"), ("not spam", "spam"), ("불합격", "합격"), ("-2", "-1"), ("0", "2"),
        ("<=50K", ">50K"), ("No churn", "Churn"),
    ],
)  # fmt: skip
def test_the_positive_class(read, negative, positive):
    for order in ((negative, positive), (positive, negative)):
        dataset = read("x,label\n" + "".join(f"{row},{order[row % 2]}\n" for row in range(6)))
        assert tuple(dataset.classes) == (negative, positive)
        assert dataset.y[0] == (order[0] == positive)


@pytest.mark.parametrize(
    ("cells", "y"),
    [
        (["+1", "1.0", "-1", "1"], [True, True, False, True]),
        (["Y", "yes", "no", "N"], [True, True, False, False]),
        (["True", "None", "False", "NA", "?", ""], [True, False]),
        ([">50K.", ">50K", "<=50K."], [True, True, False]),
    ],
)
def test_spellings_of_a_label(read, cells, y):
    assert read("x,label\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells))).y.tolist() == y


def test_one_class_against_the_rest(read):
    content = "x,grade\n1,None\n2,Mild\n3,Severe\n4,Mild\n"
    with pytest.raises(InputError, match=r"3 values: 'Mild', 'None', 'Severe'.*--positive"):
        read(content)
    with pytest.raises(InputError, match="'Bad' is not a value"):
        read(content, positive="Bad")
    dataset = read(content, positive="severe")
    assert tuple(dataset.classes) == ("not Severe", "Severe")
    np.testing.assert_array_equal(dataset.y, [False, False, True, False])


def test_either_of_two_classes_can_be_positive(read):
    dataset = read("x,y\n1,0\n2,1\n", positive="0.0")
    assert (tuple(dataset.classes), dataset.y.tolist()) == (("1", "0"), [True, False])
