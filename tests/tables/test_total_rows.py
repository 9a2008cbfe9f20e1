"""Total rows are found by their sums, and rows that only look like totals are data."""

import numpy as np
import pandas as pd
import pytest

from separatrix.errors import InputError
from separatrix.tables import total_rows

HEADER = "site,sex,dead,n\n"
SITE_A = "A,M,2,20\nA,F,5,21\n"
SITE_B = "B,M,9,22\nB,F,14,23\n"
OPTIONS = {"target": "dead", "trials": "n"}


def list_rows(dataset):
    return sorted(zip(map(tuple, dataset.X), dataset.y, dataset.row_weights, strict=True))


@pytest.mark.parametrize(
    "body",
    [
        SITE_A + SITE_B + "All,,30,86\n",
        SITE_A + SITE_B + ",,30,86\n",
        SITE_A + SITE_B + "Yhteensä,Yhteensä,30,86\n",
        "Overall,Overall,30,86\n" + SITE_A + SITE_B,
        SITE_A + SITE_B + "Total,,30,86\nAverage,,7.5,21.5\n",
        SITE_A + "A Total,both,7,41\n" + SITE_B + "B Total,both,23,45\nGrand Total,both,30,86\n",
        SITE_A + "A,all,7,41\n" + SITE_B + "B,all,23,45\n",
        "all,all,30,86\nA,all,7,41\n" + SITE_A + "B,all,23,45\n" + SITE_B,
        SITE_A + "A,Sum,7,41\n" + SITE_B + "B,Sum,23,45\nSum,M,11,42\nSum,F,19,44\nSum,Sum,30,86\n",
        SITE_A + SITE_B + "T,M,11,42\nT,F,19,44\n",
        SITE_A + SITE_B + "A,T,7,41\nB,T,23,45\nT,M,11,42\nT,F,19,44\n",
        SITE_A + SITE_B + "A,T,7,41\nB,T,23,45\nT,T,30,86\n",
    ],
)
def test_total_rows_are_left_out(read, body):
    assert list_rows(read(HEADER + body, **OPTIONS)) == list_rows(read(HEADER + SITE_A + SITE_B, **OPTIONS))


def test_subtotal_of_a_single_row_is_left_out(read):
    body = "C,M,1,9\nC,all,1,9\n" + SITE_A + "A,all,7,41\n" + SITE_B + "B,all,23,45\nall,all,31,95\n"
    assert read(HEADER + body, **OPTIONS).weights.sum() == 95


def test_group_without_a_subtotal_hides_no_total(read):
    body = SITE_A + "A Total,,7,41\nC,M,1,9\n" + SITE_B + "B Total,,23,45\nGrand Total,,31,95\n"
    assert read(HEADER + body, **OPTIONS).weights.sum() == 95


def test_margin_of_a_frequency_table_needs_the_option(read):
    content = "sex,y,n\nm,yes,10\nm,no,30\nf,yes,20\nf,no,25\nTotal,yes,30\nTotal,no,55\n"
    with pytest.raises(InputError, match="--totals skip"):
        read(content, target="y", weight="n")
    assert read(content, target="y", weight="n", totals="skip").weights.sum() == 85


@pytest.mark.parametrize("body", ["0,1,20\n10,3,20\n20,5,20\n30,9,20\n", "0,0,10\n1,1,10\n2,3,10\n4,4,10\n7,8,10\n"])
def test_highest_dose_is_data_although_it_adds_up(read, body):
    assert not read("dose,dead,n\n" + body, **OPTIONS).report.left_out


def test_total_with_a_rate_and_a_word_among_numbers_is_left_out(read):
    content = 'dose,dead,n,rate\n1,100,"1,000",0.1\n2,300,"1,000",0.3\n4,800,"1,000",0.8\nTotal,"1,200","3,000",0.4\n'
    assert read(content, drop=("rate",), **OPTIONS).weights.sum() == 3000


@pytest.mark.parametrize("max_cell_count", [0, 10**6])
@pytest.mark.parametrize("summary", ["sum", "mean"])
def test_summary_of_individual_rows_is_left_out(read, monkeypatch, summary, max_cell_count):
    monkeypatch.setattr(total_rows, "MAX_REPORT_CELL_COUNT", max_cell_count)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"g": rng.choice(["a", "b"], 200), "x": rng.normal(5, 1, 200).round(2), "y": rng.integers(0, 2, 200)}
    )
    table.loc[200] = ["Σ", *table[["x", "y"]].agg(summary).round(2)]
    assert read(table.to_csv(index=False)).report.left_out == (("the totals of other rows", 1),)


@pytest.mark.parametrize("body", ["poor,10,50\ngood,30,50\naverage,20,50\n", "a,10,50\nb,30,50\ntotal,22,100\n"])
def test_row_named_like_a_total_is_data(read, body):
    assert not read("g,dead,n\n" + body, **OPTIONS).report.left_out


@pytest.mark.parametrize(
    "body",
    [
        "a,12,50\nb,8,50\nc,20,100\n",
        "a,2,20\nb,5,21\nc,9,22\nd,14,23\nTotal,31,88\n",
        "low,3,25\nmid,4,25\nhigh,5,25\nplacebo,12,75\n",
        "a,2,20\nb,5,21\nc,9,22\nd,14,23\nTotal,30,86\nunknown,3,9\n",
    ],
)
def test_row_that_may_be_a_total_needs_the_option(read, body):
    content = "g,dead,n\n" + body
    with pytest.raises(InputError, match="--totals skip"):
        read(content, **OPTIONS)
    assert read(content, totals="skip", **OPTIONS).report.rows_left_out == 1
    assert read(content, totals="keep", **OPTIONS).report.rows_left_out == 0


def test_total_that_includes_a_suppressed_cell_needs_the_option(read):
    with pytest.raises(InputError, match="--totals skip"):
        read("g,dead,n\nN,,50\nS,20,55\nE,12,40\nW,22,61\nTotal,64,206\n", **OPTIONS)


def test_random_tables_lose_no_row_and_are_seldom_refused(read):
    rng = np.random.default_rng(0)
    refusal_count = 0
    for _ in range(400):
        row_count = int(rng.choice([4, 6, 12, 40]))
        trials = rng.integers(2, rng.choice([6, 50]), row_count)
        table = pd.DataFrame({"name": [f"r{row}" for row in range(row_count)], "g": np.resize(list("abc"), row_count)})
        table = table.assign(k=rng.integers(-1, 3, row_count), dead=1 + rng.binomial(trials - 2, 0.3), n=trials)
        try:
            assert not read(table.to_csv(index=False), **OPTIONS).report.left_out
        except InputError as error:
            assert "--totals" in str(error)
            refusal_count += 1
    assert refusal_count <= 4


def test_predict_skips_a_total_and_keeps_a_level_named_average(read, predict):
    spec = read("rating,x,z,y\n" + "good,1,5,0\naverage,2,3,1\npoor,4,4,1\n" * 3).spec
    rows = "rating,x,z\n" + "good,1,5\npoor,4,4\n" * 200 + "average,2,3\n"
    assert len(predict(spec, rows)) == 401
    assert len(predict(spec, rows + "Total,1002,1803\n")) == 401
