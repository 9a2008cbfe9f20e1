"""Sampling weights and groups."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression as Peer

import separatrix as sx

pytestmark = pytest.mark.filterwarnings("ignore::separatrix.SeparationWarning")


def cohort(random, rows=400, slope=1.0):
    X = random.normal(size=(rows, 2))
    return X, slope * X[:, 0] + random.logistic(size=rows) > 0, random.lognormal(9, 0.7, rows)


@pytest.mark.parametrize("method", ["mle", "firth", "ridge"])
def test_the_scale_of_sampling_weights_changes_nothing(method):
    X, y, weights = cohort(np.random.default_rng(0))
    large, small = (
        sx.LogisticRegression(method=method).fit(X, y, each).summary().to_frame()
        for each in (weights, weights / weights.sum())
    )
    np.testing.assert_allclose(large, small, rtol=1e-6)


def test_with_C_fractional_weights_keep_the_objective_of_scikit_learn():
    X, y, weights = cohort(np.random.default_rng(0))
    ours, theirs = (kind(C=1e-6, tol=1e-12).fit(X, y, weights) for kind in (sx.LogisticRegression, Peer))
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-5)


@pytest.mark.parametrize("design", ["survey", "clusters"])
def test_pure_noise_is_significant_about_5_times_in_100(design):
    random, alarms = np.random.default_rng(0), []
    for _ in range(300):
        X, y, weights = cohort(random, slope=0)
        if design == "survey":
            summary = sx.LogisticRegression().fit(X, y, weights).summary()
        else:
            groups = np.arange(400) // 8
            y = 2 * random.normal(size=50)[groups] + random.logistic(size=400) > 0
            summary = sx.LogisticRegression().fit(X[groups], y, groups=groups).summary()
        alarms.append([summary.coefficients["x1"].p_value < 0.05, summary.inference.null_test.p_value < 0.05])
    assert (np.abs(np.mean(alarms, axis=0) - 0.05) < 0.035).all()


def test_a_separated_level_does_not_look_certain():
    X, y, _ = cohort(np.random.default_rng(0))
    X[:, 1] = y & (np.arange(400) < 20)
    plain, robust = (sx.LogisticRegression(weight_type=kind).fit(X, y).summary() for kind in ("frequency", "sampling"))
    assert robust.coefficients["x2"].std_error == pytest.approx(plain.coefficients["x2"].std_error, rel=0.15)


@pytest.mark.parametrize(
    ("groups", "message"), [([1] * 4, "one group"), ([1, 2], "each of the 4 rows"), ([1, 2, np.nan, 1], "missing")]
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(sx.InputError, match=message):
        sx.LogisticRegression().fit([[0], [1], [2], [3]], [0, 1, 0, 1], groups=groups)
