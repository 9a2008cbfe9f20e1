"""The choice between one common scale and a scale for each column, as the three models show it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

import separatrix as sx
from separatrix.matrix.inputs import labelled_rows
from separatrix.matrix.scaling import apply_column_scaling
from separatrix.matrix.stats import column_stats, merge_stats

pytestmark = pytest.mark.filterwarnings("ignore::separatrix.SeparationWarning")
ESTIMATOR_CLASSES = [sx.LogisticRegression, sx.Perceptron, sx.MLPClassifier]


def choose_scale_floor(X, y):
    rows = labelled_rows(X, y)
    return apply_column_scaling(rows, column_stats(rows), "auto").scale_floor


def make_decaying_columns(rng):
    X = rng.normal(size=(900, 300)) / np.arange(1, 301)
    return rng.permutation(X, axis=1), X[:, 0] + 2 * X[:, 1] > 0


def make_decaying_columns_with_timestamp(rng):
    X, y = make_decaying_columns(rng)
    return np.column_stack([X, rng.uniform(0, 1e9, len(y))]), y


def make_signal_in_tiny_unit(rng):
    X = rng.normal(size=(900, 30))
    return X * np.append(1e-7, np.ones(29)), X[:, 0] > 0


def make_mixed_units(rng):
    X = rng.normal(size=(900, 30))
    return X * np.geomspace(1e3, 1e-3, 30), X[:, [0, 15, 29]].sum(axis=1) > 0


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
@pytest.mark.parametrize(
    "make_data",
    [make_decaying_columns, make_decaying_columns_with_timestamp, make_signal_in_tiny_unit, make_mixed_units],
)
def test_default_scaling_recovers_a_noiseless_boundary(estimator_class, make_data):
    X, y = make_data(np.random.default_rng(0))
    assert estimator_class().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.92


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_standardize_overrides_the_choice(estimator_class):
    X, y = make_decaying_columns(np.random.default_rng(0))
    assert estimator_class(standardize=True).fit(X[:400], y[:400]).score(X[400:], y[400:]) < 0.85
    assert estimator_class(standardize=False).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.92


def test_noise_in_edge_pixels_is_not_magnified():
    X, y = load_digits(return_X_y=True)
    noisy = X[700:] + np.random.default_rng(0).normal(0, 0.8, X[700:].shape)
    assert sx.Perceptron().fit(X[:700], y[:700]).score(noisy, y[700:]) > 0.85


@pytest.mark.parametrize("load_data", [load_wine, load_breast_cancer])
@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_table_in_mixed_units_is_standardized(estimator_class, load_data):
    X, y = load_data(return_X_y=True)
    default = estimator_class().fit(X[::2], y[::2])
    standardized = estimator_class(standardize=True).fit(X[::2], y[::2])
    np.testing.assert_array_equal(default.decision_function(X), standardized.decision_function(X))


def test_table_with_a_category_keeps_the_scale_of_a_weak_small_column():
    rng = np.random.default_rng(0)
    rate = rng.normal(size=2000)
    table = pd.DataFrame({"rate": rate / 1000, "region": rng.integers(0, 30, 2000).astype(str).astype(object) + "th"})
    model = sx.LogisticRegression("auto").fit(table, 0.25 * rate + rng.logistic(size=2000) > 0)
    assert model.coef_[0, model.terms_.index("rate")] > 100


def test_tuned_ridge_on_a_common_scale_is_a_ridge_on_the_raw_columns():
    X, y = make_decaying_columns(np.random.default_rng(0))
    model = sx.LogisticRegression().fit(X[:300], y[:300])
    alpha = (2 * X[:300].std(axis=0).max()) ** 2 / model.summary().tuned_C
    expected = linear_model.LogisticRegression(alpha=alpha, solver="newton-cholesky", tol=1e-10).fit(X[:300], y[:300])
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-4 * np.abs(expected.coef_).max())


def test_sparse_and_dense_rows_get_the_same_floor():
    rng = np.random.default_rng(0)
    X = rng.poisson(1 / np.arange(1, 1001), size=(400, 1000)).astype(float)
    y = X[:, 0] > X[:, 1]
    assert choose_scale_floor(X, y) > 0
    assert choose_scale_floor(sparse.csr_array(X), y) == pytest.approx(choose_scale_floor(X, y))


def test_rare_class_decides_the_scale_of_tall_data():
    X = np.random.default_rng(0).normal(size=(40_000, 30))
    assert choose_scale_floor(X * np.append(1e-3, np.ones(29)), X[:, 0] > 3.1) == 0


def test_merged_statistics_are_those_of_all_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 3)) + np.arange(50)[:, None]
    weights = rng.uniform(0.5, 2, 50)
    first, second = (
        column_stats(labelled_rows(X[part], np.arange(50)[part] % 2, weights[part])) for part in np.s_[:10, 10:]
    )
    merged = merge_stats(first, second)
    np.testing.assert_allclose(merged.mean, np.average(X, axis=0, weights=weights))
    np.testing.assert_allclose(merged.deviation**2, np.diag(np.cov(X.T, aweights=weights, bias=True)))
