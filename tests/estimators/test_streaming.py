"""`partial_fit` on streams whose columns change."""

import pickle

import numpy as np
import pytest

import separatrix as sx

pytestmark = pytest.mark.parametrize("estimator_class", [sx.Perceptron, sx.MLPClassifier])


def fit_in_batches(model, X, y, batch_size):
    for start in range(0, len(y), batch_size):
        model.partial_fit(X[start : start + batch_size], y[start : start + batch_size], classes=[False, True])
    return model


@pytest.mark.parametrize("drift_effect", [0, 3])
def test_drifting_column_does_not_spoil_the_model(estimator_class, drift_effect):
    X = np.column_stack([np.random.default_rng(0).normal(size=(6000, 4)), np.linspace(-0.5, 0.5, 6000)])
    y = X[:, 0] + X[:, 1] + drift_effect * X[:, 4] > 0
    assert fit_in_batches(estimator_class(), X[:5000], y[:5000], 50).score(X[5000:], y[5000:]) > 0.92


def test_single_rows_in_mixed_units_are_learned(estimator_class):
    standard = np.random.default_rng(0).normal(size=(1000, 3))
    X = standard * [1e-4, 1, 1e4] + [1, 0, 1e6]
    y = standard[:, 0] + standard[:, 2] > 0
    assert fit_in_batches(estimator_class(), X[:500], y[:500], 1).score(X[500:], y[500:]) > 0.88


def test_stream_of_decaying_columns_gets_a_common_scale(estimator_class):
    X = np.random.default_rng(0).normal(size=(2000, 200)) / np.arange(1, 201)
    y = X[:, 0] + 2 * X[:, 1] > 0
    assert fit_in_batches(estimator_class(), X[:1000], y[:1000], 25).score(X[1000:], y[1000:]) > 0.9


def test_pickled_stream_continues_identically(estimator_class):
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = X[:, 0] * X[:, 1] > 0
    model = fit_in_batches(estimator_class(), X[:200], y[:200], 20)
    restored = pickle.loads(pickle.dumps(model))
    actual, expected = (fit_in_batches(copy, X[200:], y[200:], 20).decision_function(X) for copy in (restored, model))
    np.testing.assert_array_equal(actual, expected)


def test_small_batches_do_not_erase_a_loaded_model(estimator_class, tmp_path):
    X = 100 * np.random.default_rng(0).normal(size=(600, 3))
    y = X[:, 0] + X[:, 1] > 0
    sx.save(estimator_class().fit(X[:300], y[:300]), tmp_path / "model.json")
    assert fit_in_batches(sx.load(tmp_path / "model.json"), X[300:320], y[300:320], 2).score(X[320:], y[320:]) > 0.93
