import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

import separatrix as sx
from separatrix.matrix.chunk import chunk_of
from separatrix.matrix.standardization import Standardization
from separatrix.training.network.layers import Network
from separatrix.training.network.minibatch import MiniBatchLearner
from separatrix.training.network.updates import Schedule

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
ACTIVATIONS = ["tanh", "relu", "sigmoid"]


def numeric_gradient(function, network):
    steps = 1e-6 * np.eye(len(network.flat))
    ahead, behind = ([function(network.with_flat(network.flat + sign * step)) for step in steps] for sign in (1, -1))
    return (np.array(ahead) - np.array(behind)) / 2e-6


def setting(activation, hidden):
    random = np.random.default_rng(0)
    return Network.random(3, hidden, activation, random), random.normal(size=(21, 3)), random.random(21) < 0.5


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden", [(), (4,), (5, 3, 2)])
def test_the_jacobian_agrees_with_finite_differences(activation, hidden):
    network, X, _ = setting(activation, hidden)
    jacobian = network.jacobian(X, network.outputs(X), np.ones(len(X)))
    np.testing.assert_allclose(jacobian.T, numeric_gradient(lambda each: each.scores(X), network), atol=1e-7)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden", [(4,), (5, 3, 2)])
def test_a_compiled_step_follows_the_gradient(activation, hidden, layout):
    network, X, y = setting(activation, hidden)
    weights = np.linspace(0, 2, len(y))

    def loss(each):
        return weights @ np.logaddexp(0, np.where(y, -1, 1) * each.scores(X))

    def cost(each):
        return loss(each) / len(y) + 0.1 * sum(np.sum(layer[1:] ** 2) for layer in each.layers) / 2

    learner = MiniBatchLearner(
        network, Standardization(np.zeros(3), np.ones(3)), Schedule(False, 1.0, 0.0, len(y)), 0.1
    )
    assert learner.visit(chunk_of(layout(X), y, weights), np.arange(len(y))) == pytest.approx(loss(network), rel=1e-4)
    np.testing.assert_allclose(network.flat - learner.network.flat, numeric_gradient(cost, network), atol=2e-5)


def test_adam_follows_its_published_recurrence():
    network, X, y = setting("relu", (4,))
    learner = MiniBatchLearner(network, Standardization(np.zeros(3), np.ones(3)), Schedule(True, 0.01, 0.9, len(y)), 0)
    mean = square = 0
    for step in range(1, 6):
        learner.visit(chunk_of(X, y), np.arange(len(y)))
        gradient = numeric_gradient(lambda each: np.logaddexp(0, np.where(y, -1, 1) * each.scores(X)).mean(), network)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        network = network.with_flat(
            network.flat - 0.01 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        )
    np.testing.assert_allclose(learner.network.flat, network.flat, atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_two_units_learn_xor_from_a_thousand_seeds():
    assert [seed for seed in range(1000) if sx.MLPClassifier((2,), random_state=seed).fit(*XOR).score(*XOR) < 1] == []


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["lm", "adam", "sgd"])
@pytest.mark.parametrize("activation", ACTIVATIONS[:2])
def test_moons_are_learned_in_any_units(solver, activation):
    X, y = make_moons(1200, noise=0.15, random_state=0)
    X = X * [1e-5, 1e4] + [0, 1.7e9]
    model = sx.MLPClassifier((8, 6), activation, solver=solver).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.96


def test_by_default_a_small_network_does_not_memorise_noise():
    random = np.random.default_rng(0)
    X = random.normal(size=(3300, 8))
    truth = 1 / (1 + np.exp(-X[:, 0] - X[:, 1]))
    y = random.random(3300) < truth
    predicted = sx.MLPClassifier().fit(X[:300], y[:300]).predict_proba(X[300:])
    assert log_loss(y[300:], predicted) < log_loss(y[300:], truth[300:]) + 0.1


@pytest.mark.parametrize("solver", ["lm", "adam"])
def test_early_stopping_stops_when_the_held_out_loss_has_risen(solver):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 10)), random.random(400) < 0.5
    model = sx.MLPClassifier(30, solver=solver, alpha=1e-4, early_stopping=True, validation_fraction=0.3).fit(X, y)
    assert model.stop_reason_ == "early stopping"
    assert model.history_.held_out_losses[-1] > model.history_.held_out_losses.min()
    assert model.score(X, y) < 0.75


def test_a_diverging_run_warns_and_keeps_finite_weights():
    with pytest.warns(ConvergenceWarning):
        model = sx.MLPClassifier((8, 8), "relu", solver="sgd", learning_rate_init=1e12).fit(
            *make_moons(300, random_state=0)
        )
    assert model.stop_reason_ == "diverged" and all(np.isfinite(layer).all() for layer in model.coefs_)


def test_the_weights_are_in_the_users_units():
    X, y = make_moons(100, noise=0.1, random_state=0)
    model = sx.MLPClassifier(3).fit(50 * X + 7, y)
    hidden = np.tanh((50 * X + 7) @ model.coefs_[0] + model.intercepts_[0])
    np.testing.assert_allclose(model.hidden_outputs(50 * X + 7), hidden)
    np.testing.assert_allclose(
        model.decision_function(50 * X + 7), hidden @ model.coefs_[1][:, 0] + model.intercepts_[1]
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("batch_size", [200, 400])
def test_a_batch_in_parts_takes_the_step_of_the_whole_batch(classes, batch_size, monkeypatch):
    """The last batch has one row, so some of its parts are empty."""
    X = np.random.default_rng(0).normal(size=(8001, 10))
    y = (X[:, 0] * X[:, 1] > 0) + (classes > 2) * (X[:, 2] > 1).astype(int)

    def fitted():
        return sx.MLPClassifier((64,), solver="sgd", batch_size=batch_size, max_iter=2).fit(X, y)

    shared = fitted()
    monkeypatch.setenv("SEPARATRIX_THREADS", "1")
    assert fitted().coefs_[0].tobytes() == shared.coefs_[0].tobytes()
    monkeypatch.setattr("separatrix.training.network.minibatch._MOST_PARTS", 1)
    np.testing.assert_allclose((whole := fitted()).coefs_[0], shared.coefs_[0], atol=1e-5)
    np.testing.assert_allclose(whole.loss_curve_, shared.loss_curve_, rtol=1e-5)
