import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.optimize import minimize
from scipy.stats import chi2

import separatrix as sx

quietly = pytest.mark.filterwarnings("ignore::separatrix.SeparationWarning")


def bundled(name):
    frame = getattr(sm.datasets, name).load_pandas().data
    if name == "fair":
        return frame.drop(columns="affairs"), frame["affairs"] > 0
    target = {"spector": "GRADE", "anes96": "vote"}[name]
    return frame.drop(columns=target), frame[target]


def negative_log_likelihood(line, A, y, firth):
    z = A @ line
    bend = np.exp(-np.logaddexp(0, z) - np.logaddexp(0, -z))
    return np.sum(np.logaddexp(0, z) - y * z) - firth * np.linalg.slogdet(A.T @ (A * bend[:, None]))[1] / 2


def profile_by_brute_force(A, y, firth, position, value, starts):
    def held(others):
        return negative_log_likelihood(np.insert(others, position, value), A, y, firth)

    with np.errstate(all="ignore"):
        return np.nanmin([minimize(held, np.delete(start, position), method="BFGS").fun for start in starts])


@pytest.mark.parametrize("name", ["spector", "anes96", "fair"])
def test_estimates_and_tests_are_those_of_statsmodels(name):
    X, y = bundled(name)
    peer = sm.Logit(y.astype(float), sm.add_constant(X)).fit(disp=0, tol=1e-12)
    summary = sx.LogisticRegression().fit(X, y).summary("wald")
    table = summary.to_frame()
    assert list(table.index) == ["intercept", *X.columns]
    np.testing.assert_allclose(table["estimate"], peer.params, rtol=1e-6)
    np.testing.assert_allclose(table["std_error"], peer.bse, rtol=1e-6)
    np.testing.assert_allclose(table[["ci_low", "ci_high"]], peer.conf_int(), rtol=1e-5)
    np.testing.assert_allclose(table["p_value"], peer.pvalues, rtol=1e-4)
    null_test = summary.inference.null_test
    np.testing.assert_allclose(
        [summary.log_likelihood, summary.aic, null_test.statistic], [peer.llf, peer.aic, peer.llr], rtol=1e-6
    )


@quietly
@pytest.mark.parametrize(
    ("rows", "strength", "seed"),
    [(60, 1, 0), (9000, 1, 1), (12, 50, 2), (10, 50, 3), (16, 50, 4), (25, 50, 5)],
)
def test_profile_bounds_and_p_values_are_where_brute_force_puts_them(rows, strength, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2 if rows < 100 else 6)) + 1
    y = (strength * (X[:, 0] - X[:, 1]) + random.logistic(size=rows) > 0).astype(int)
    model, A = sx.LogisticRegression().fit(X, y), sm.add_constant(X)
    firth, best = model.method_ == "firth", np.append(model.intercept_, model.coef_)
    assert firth == (strength > 1) and model.summary().inference.intervals == "profile"
    least = negative_log_likelihood(best, A, y, firth)
    assert least < minimize(negative_log_likelihood, 0 * best, (A, y, firth)).fun + 1e-8
    starts = [
        best,
        *(firth * [0 * best, 3 * best, 6 * best, *(best + 3 * random.normal(size=(4, len(best))))]),
    ]
    for position, term in enumerate(list(model.summary().coefficients.values())[:3]):
        low, high, zero = (
            2 * (profile_by_brute_force(A, y, firth, position, value, starts) - least) for value in (*term.interval, 0)
        )
        np.testing.assert_allclose([low, high], chi2.isf(0.05, 1), atol=2e-4)
        assert term.p_value == pytest.approx(chi2.sf(zero, 1), rel=2e-3)


@quietly
def test_intervals_cover_the_truth_about_95_times_in_100():
    random, truth, covered = np.random.default_rng(0), np.array([-0.5, 1.0, 0.0]), []
    for _ in range(300):
        X = random.normal(size=(80, 2))
        y = X @ truth[1:] + truth[0] + random.logistic(size=80) > 0
        terms = sx.LogisticRegression().fit(X, y).summary().coefficients.values()
        covered += [term.interval[0] < value < term.interval[1] for term, value in zip(terms, truth, strict=True)]
    assert 0.93 < np.mean(covered) < 0.97


def test_firth_adds_half_to_each_cell_of_a_table_and_names_the_cause():
    X = pd.DataFrame({"treated": [0, 0, 1]})
    with pytest.warns(sx.SeparationWarning, match="with treated = 1 has y = yes"):
        model = sx.LogisticRegression().fit(X, ["no", "yes", "yes"], sample_weight=[12, 5, 7])
    assert model.method_ == "firth"
    assert np.exp(model.coef_[0, 0]) == pytest.approx((7.5 / 0.5) / (5.5 / 12.5), rel=1e-7)


@quietly
@pytest.mark.parametrize("strength", [1, 100])
def test_frequency_weights_equal_repeated_rows(strength):
    random = np.random.default_rng(0)
    X, counts = random.normal(size=(30, 2)), random.integers(4, size=30)
    y = strength * X[:, 0] + random.logistic(size=30) > 0
    weighted = sx.LogisticRegression(weight_type="frequency").fit(X, y, counts).summary()
    repeated = sx.LogisticRegression().fit(X.repeat(counts, axis=0), y.repeat(counts)).summary()
    np.testing.assert_allclose(weighted.to_frame(), repeated.to_frame(), rtol=1e-5)
    assert weighted.aic == pytest.approx(repeated.aic)


def test_redundant_columns_are_named_with_their_relation_and_left_out():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(100, size=(200, 2)) / 10, columns=["online", "instore"])
    y = random.random(200) < 0.5
    wider = X.assign(total=X.online + X.instore, year=2027, rest=10 - 2 * X.online)
    model = sx.LogisticRegression().fit(wider, y)
    assert (model.method_, model.redundant_) == ("mle", ["total", "year", "rest"])
    np.testing.assert_allclose(model.summary().to_frame().estimate[1:], sx.LogisticRegression().fit(X, y).coef_[0])
    for relation in (
        "'total', which equals 'online' + 'instore'.",
        "'year', which equals 2027 on every row.",
        "'rest', which equals 10 − 2·'online'.",
    ):
        assert relation in str(model.summary())


def test_columns_that_are_nearly_but_not_quite_equal_both_stay():
    random = np.random.default_rng(0)
    start, duration = 1.7e9 + random.integers(3e7, size=500), random.integers(1, 60, 500)
    y = duration / 15 - 2 + random.logistic(size=500) > 0
    model = sx.LogisticRegression().fit(np.column_stack([start, start + duration]), y)
    expected = sx.LogisticRegression().fit(np.column_stack([start, duration]), y)
    assert model.redundant_ == [] and model.coef_[0, 1] == pytest.approx(expected.coef_[0, 1], rel=1e-4)


def test_a_category_with_hundreds_of_levels_gets_firths_closed_form():
    random = np.random.default_rng(0)
    level, y = np.arange(6000) % 300, random.random(6000) < 0.15
    X = sparse.csr_array(np.eye(300)[level][:, 1:])
    model = sx.LogisticRegression(method="firth").fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X[:300])[:, 1], (np.bincount(level, y) + 0.5) / 21, rtol=1e-4)


def test_a_summary_is_never_of_other_rows_and_a_pickle_holds_none():
    random = np.random.default_rng(0)
    X = random.normal(5, 1, size=(100_000, 3))
    y = X[:, 0] + random.logistic(size=100_000) > 5
    model = sx.LogisticRegression().fit(X, y)
    assert len(pickle.dumps(model)) < 5000
    with pytest.raises(sx.InputError, match="holds no training rows"):
        pickle.loads(pickle.dumps(model)).summary()
    random.shuffle(X)
    with pytest.raises(sx.InputError, match="changed since"):
        model.summary()


def test_a_summary_shows_names_as_text_and_converts_to_polars():
    X, y = bundled("spector")
    summary = sx.LogisticRegression().fit(X.rename(columns={"GPA": "<b>\x1b[31m"}), y).summary()
    assert "<b>\x1b" not in summary._repr_html_() and "\x1b" not in str(summary)
    assert summary.to_frame("polars")["term"].to_list()[2:] == ["TUCE", "PSI"]


def test_a_column_called_intercept_does_not_hide_the_real_one():
    X, y = bundled("spector")
    model = sx.LogisticRegression(C=1).fit(X.assign(intercept=1.0), y)
    terms = model.summary().coefficients
    assert terms["intercept"].estimate == model.intercept_[0] and "intercept_2" in terms


@quietly
@pytest.mark.parametrize(
    ("X", "y", "weights"),
    [
        ([[0, 0.3], [2, 0], [2, 0.1], [0, 0]], [1, 0, 0, 1], None),
        ([[2], [1], [0], [1], [0]], [1, 1, 0, 1, 0], [1, 2, 2, 2, 1]),
    ],
)
def test_a_search_that_strays_to_where_the_information_underflows_comes_back(X, y, weights):
    for term in sx.LogisticRegression(weight_type="frequency").fit(X, y, weights).summary().coefficients.values():
        assert -1e4 < term.interval[0] < term.estimate < term.interval[1] < 1e4 and 0 < term.p_value <= 1


def test_the_frame_has_bounds_for_the_estimate_and_for_the_odds_ratio():
    table = sx.LogisticRegression().fit(*bundled("spector")).summary().to_frame()
    np.testing.assert_allclose(table[["odds_ratio_low", "odds_ratio_high"]], np.exp(table[["ci_low", "ci_high"]]))
    assert (table.odds_ratio_low < table.odds_ratio).all() and (table.odds_ratio < table.odds_ratio_high).all()


def test_maximum_likelihood_on_separated_rows_is_an_error_that_names_the_cause():
    with pytest.raises(sx.InputError, match=r"all 2 rows with dose > 1 have y = 1.*method='firth'"):
        sx.LogisticRegression(method="mle").fit(pd.DataFrame({"dose": [0, 1, 2, 3]}), [0, 0, 1, 1])


def test_firths_estimate_is_not_trapped_by_a_huge_value():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 2))
    y = X[:, 0] + random.logistic(size=2000) > 0
    X[0, 0], y[0] = 1e12, True
    with_it, without = (sx.LogisticRegression(method="firth").fit(X[first:], y[first:]) for first in (0, 1))
    np.testing.assert_allclose(with_it.coef_, without.coef_, rtol=1e-6)


def test_firths_estimate_on_many_rare_levels_solves_his_equations():
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, 301)
    level, x = random.choice(300, 4000, p=shares / shares.sum()), random.normal(size=4000)
    y = x - 4 + random.logistic(size=4000) > 0
    A = np.column_stack([np.ones(4000), x, level[:, None] == np.unique(level)[1:]])
    model = sx.LogisticRegression(method="firth").fit(sparse.csr_array(A[:, 1:]), y)
    p = model.predict_proba(A[:, 1:])[:, 1]
    hats = np.sum(np.linalg.qr(A * np.sqrt(p * (1 - p))[:, None])[0] ** 2, axis=1)
    assert model.stop_reason_ == "converged" and np.abs((y - p + hats * (0.5 - p)) @ A).max() < 1e-4


def test_standard_errors_of_nearly_equal_columns_are_right():
    random = np.random.default_rng(0)
    start, duration = 1.7e9 + random.integers(3e8, size=500), random.integers(1, 600, 500)
    y = duration / 150 - 2 + random.logistic(size=500) > 0
    close, apart = (
        sx.LogisticRegression().fit(np.column_stack([start, other]), y).summary().to_frame().iloc[2]
        for other in (start + duration, duration)
    )
    np.testing.assert_allclose(close, apart, rtol=1e-5)
