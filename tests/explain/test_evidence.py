"""The tests behind `analyze`, against statsmodels and against cases whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from frames import dataset_from_frame

import separatrix as sx
from separatrix.explain.evidence import NullModel
from separatrix.explain.signal import find_signal
from separatrix.tables.dataset import Dataset


def labelled(table, log_odds, seed=0):
    return table.assign(y=np.asarray(log_odds) + np.random.default_rng(seed + 99).logistic(size=len(table)) > 0)


def normal(rows, names, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, len(names))), columns=list(names))


def test_the_statistics_are_those_of_statsmodels():
    table = normal(500, "abcd")
    X, y = table.to_numpy(), labelled(table, table.a + 0.3 * table.c).y.to_numpy()
    base = NullModel(Dataset(X, y), X[:, :2])
    small, large = (sm.GLM(y * 1.0, sm.add_constant(X[:, :width]), sm.families.Binomial()).fit() for width in (2, 4))
    (test,) = base.score_tests([np.column_stack([X[:, 2:], X[:, 0] - X[:, 2]])])
    correction = 1 + 2 / min(y.sum(), 500 - y.sum())
    assert test.df == 2
    assert test.statistic * correction == pytest.approx(small.score_test(exog_extra=X[:, 2:]).statistic[0], rel=1e-3)
    assert base.loss - base.with_columns(X[:, 2:]).loss == pytest.approx(large.llf - small.llf, rel=1e-3)


def test_copies_of_rows_add_no_evidence():
    table = normal(200, "ab")
    table = labelled(table, 0.3 * table.a)
    once, tenfold = sx.analyze(table), sx.analyze(table.loc[table.index.repeat(10)], group=table.index.repeat(10))
    assert np.log(tenfold.analysis.signal.p_value) == pytest.approx(np.log(once.analysis.signal.p_value), abs=0.5)


def test_a_small_cohort_shows_its_signal_and_noise_says_what_it_could_have_missed():
    table = normal(300, "abcde")
    assert sx.analyze(labelled(table, 0.5 * table.a + 0.35 * table.b - 1)).has_signal
    report = sx.analyze(labelled(table, 0 * table.a))
    assert f"odds ratio of up to {report.analysis.signal.detectable_odds_ratio:.3g}" in repr(report)
    assert not report.has_signal and "cannot tell" in report.answer


def test_the_effect_that_could_be_missed_is_found_about_four_times_in_five():
    def signal(seed, odds_ratio):
        table = normal(600, "abcde", seed)
        dataset = dataset_from_frame(labelled(table, np.log(odds_ratio) * table.a, seed))
        return find_signal(dataset, dataset)

    size = signal(0, 1).detectable_odds_ratio
    assert 70 <= sum(signal(seed, size).is_shown for seed in range(100)) <= 92
    assert sum(signal(seed, 1).is_shown for seed in range(100)) <= 8


def test_one_strong_column_is_found_among_more_columns_than_rows():
    table = normal(150, [f"v{at}" for at in range(400)])
    report = sx.analyze(labelled(table, 1.5 * table.v7))
    assert report.has_signal and report.analysis.signal.is_too_wide


def test_a_product_is_found_in_a_rare_event():
    table = normal(400_000, "abcd")
    assert sx.analyze(labelled(table, 1.5 * table.a * table.b - 12)).missing_terms[:1] == ["a*b"]


def test_an_effect_in_one_level_is_found_whatever_the_reference_and_the_seed():
    table = pd.DataFrame({"site": np.repeat(list("AABCDE"), 500), "sex": ["f", "m"] * 1500})
    table = labelled(table, 1.0 * ((table.site == "A") & (table.sex == "f")) - 1)
    reports = [sx.analyze(table, reference={"site": site}, seed=seed) for seed, site in enumerate("ABE")]
    assert [report.missing_terms for report in reports] == [["site*sex"]] * 3
    p_values = [report.to_dict()["term_gains"]["site*sex"]["p_value"] for report in reports]
    assert p_values == pytest.approx(p_values[:1] * 3, rel=1e-6)


@pytest.mark.parametrize(
    ("values", "effect", "name"),
    [
        (lambda z: np.floor(np.exp(1.2 * z + 0.5)), np.log1p, "log1p(x)"),
        (np.exp, np.log, "log(x)"),
        (lambda z: z + 10, lambda x: (x - 10) ** 2, "x^2"),
        (lambda z: z, lambda x: 2 * np.sin(2 * x), "ns(x, df=4)"),
    ],
)
def test_the_simplest_form_that_fits_is_named(values, effect, name):
    table = normal(3000, "xz").assign(x=lambda table: values(table.x))
    table = labelled(table, effect(table.x) - 1)
    assert sx.analyze(table).missing_terms == [name]
    assert sx.analyze(table, terms=name).answer.startswith(f"A line with '{name}' is")


def test_a_real_term_that_hardly_matters_is_named_beside_a_line_that_is_enough():
    table = normal(10_000, "ab")
    report = sx.analyze(labelled(table, table.a + 0.12 * table.a * table.b))
    assert (report.line_is_enough, report.missing_terms) == (True, ["a*b"])


def test_repeated_visits_are_no_bend_and_their_identifier_is_the_group():
    people = normal(120, ["a", "b", "own"]).assign(patient_id=range(1000, 1120))
    visits = people.loc[people.index.repeat(8)].assign(visit=np.tile(range(8), 120))
    table = labelled(visits.drop(columns="own"), visits.a + 2 * visits.own)
    few_repeats = table[(table.visit == 0) | ((table.visit == 1) & (table.patient_id % 2 == 0))]
    assert sx.analyze(few_repeats).next_command == "report = sx.analyze(frame, group='patient_id')"
    report = sx.analyze(table)
    assert (report.has_signal, report.line_is_enough, report.missing_terms) == (True, True, [])
