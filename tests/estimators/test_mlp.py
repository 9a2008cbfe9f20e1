"""The network's default architecture, its stopping rules, and its attributes."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning

import separatrix as sx

X, Y = make_moons(200, noise=0.2, random_state=0)


def test_default_width_grows_with_the_classes():
    rows, y = make_blobs(2400, 10, centers=60, cluster_std=2.5, random_state=0)
    model = sx.MLPClassifier().fit(rows[:1200], y[:1200])
    assert model.coefs_[0].shape == (10, 120)
    assert model.score(rows[1200:], y[1200:]) > 0.93
    assert sx.MLPClassifier().fit(X, Y).coefs_[0].shape == (2, 16)


def test_default_network_is_saved_with_its_architecture(tmp_path):
    rows = np.random.default_rng(0).normal(size=(300, 20))
    model = sx.MLPClassifier().fit(rows, rows[:, 0] > 0)
    sx.save(model, tmp_path / "model.json")
    loaded = sx.load(tmp_path / "model.json")
    assert (loaded.hidden_layer_sizes, loaded.activation) == ((100,), "relu")
    np.testing.assert_allclose(loaded.predict_proba(rows), model.predict_proba(rows))


@pytest.mark.parametrize(("learning_rate", "stop_reason"), [(100, "diverged"), (1e-9, "stalled")])
def test_network_no_better_than_the_baseline_is_not_converged(learning_rate, stop_reason):
    with pytest.warns(ConvergenceWarning):
        model = sx.MLPClassifier(4, solver="sgd", learning_rate_init=learning_rate, max_iter=1000).fit(X, 1 - Y)
    assert model.loss_ > np.log(2)
    assert model.stop_reason_ == stop_reason


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("solver", "initial_epochs"), [("adam", 1), ("lm", 0)])
@pytest.mark.parametrize("n_iter_no_change", [2, 15])
def test_n_iter_no_change_is_honored(solver, initial_epochs, n_iter_no_change):
    model = sx.MLPClassifier(4, solver=solver, alpha=1, tol=10, n_iter_no_change=n_iter_no_change).fit(X, Y)
    assert model.n_iter_ == initial_epochs + n_iter_no_change


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("option", [{"beta_1": 0.5}, {"momentum": 0.5}, {"shuffle": False}, {"beta_2": 0.9}], ids=str)
def test_minibatch_option_selects_adam(option):
    actual, expected = (
        sx.MLPClassifier(4, solver=solver, max_iter=5, **option).fit(X, Y) for solver in ("auto", "adam")
    )
    assert actual.loss_curve_ == expected.loss_curve_


@pytest.mark.parametrize("solver", ["adam", "lm"])
def test_validation_scores_are_held_out_accuracies(solver):
    model = sx.MLPClassifier(8, solver=solver, early_stopping=True, validation_fraction=0.25).fit(X, Y)
    correct_counts = 50 * np.array(model.validation_scores_)
    assert len(correct_counts) == model.n_iter_
    np.testing.assert_allclose(correct_counts, correct_counts.round())
    assert model.best_validation_score_ == max(model.validation_scores_) > 0.8
    assert model.set_params(early_stopping=False).fit(X, Y).validation_scores_ is None


def test_matrix_of_targets_gets_a_network_for_each():
    targets = np.column_stack([Y, X[:, 0] > 0.5])
    model = sx.MLPClassifier(4).fit(X, targets)
    expected = [sx.MLPClassifier(4).fit(X, y).predict_proba(X)[:, 1] for y in targets.T]
    np.testing.assert_allclose(model.predict_proba(X), np.column_stack(expected))
    assert model.score(X, targets) == np.mean((model.predict(X) == targets).all(axis=1))
    streamed = sx.MLPClassifier(batch_size=10)
    for _ in range(10):
        streamed.partial_fit(X, targets)
    assert streamed.score(X, targets) > 0.75


@pytest.mark.parametrize("solver", ["adam", "lm"])
def test_identity_activation_gives_logistic_regression(solver):
    model = sx.MLPClassifier(3, "identity", solver=solver, alpha=1e-6, tol=1e-7).fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(X), sx.LogisticRegression().fit(X, Y).predict_proba(X), atol=0.01)


@pytest.mark.parametrize("estimator_class", [sx.LogisticRegression, sx.Perceptron, sx.MLPClassifier])
def test_verbose_prints_the_loss_of_each_iteration(estimator_class, capsys):
    estimator_class().fit(X, Y)
    assert capsys.readouterr().out == ""
    model = estimator_class(verbose=1).fit(X, Y)
    assert (
        capsys.readouterr().out.splitlines()[-1]
        == f"Iteration {np.max(model.n_iter_)}: loss {model.loss_curve_[-1]:.6g}"
    )
