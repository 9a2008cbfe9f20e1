import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Perceptron as Peer

import separatrix as sx

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def noisy(rows=300, columns=5, noise=1.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, (X @ np.ones(columns) + noise * random.normal(size=rows) > 0.3).astype(int)


@pytest.mark.parametrize("epochs", [1, 7])
def test_the_plain_rule_makes_the_updates_of_scikit_learn(epochs):
    X, y = noisy()
    ours = sx.Perceptron(max_iter=epochs, shuffle=False, standardize=False, keep_best=False).fit(X, y)
    theirs = Peer(max_iter=epochs, shuffle=False, tol=None).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-12)
    assert ours.intercept_ == theirs.intercept_


def test_standardising_inside_equals_standardising_first():
    X, y = noisy()
    raw = X * [1e-6, 1, 1e6, 3, 5] + [0, 1.7e9, 0, -40, 2]
    standard = (raw - raw.mean(axis=0)) / raw.std(axis=0)
    ours = sx.Perceptron(max_iter=3, shuffle=False, keep_best=False).fit(raw, y)
    theirs = Peer(max_iter=3, shuffle=False, tol=None).fit(standard, y)
    np.testing.assert_allclose(ours.decision_function(raw), theirs.decision_function(standard), atol=1e-4)


def test_it_keeps_the_best_weights_when_classes_overlap():
    X, y = noisy()
    at_epoch_ends = [Peer(max_iter=epochs, shuffle=False, tol=None).fit(X, y).score(X, y) for epochs in range(1, 13)]
    ours = sx.Perceptron(max_iter=12, shuffle=False, standardize=False).fit(X, y)
    assert ours.score(X, y) == max(at_epoch_ends) > at_epoch_ends[-1]
    assert (ours.stop_reason_, ours.n_iter_) == ("budget", 12)


def test_on_xor_it_stops_for_the_right_reason_with_the_best_line():
    model = sx.Perceptron().fit(*XOR)
    assert (model.stop_reason_, model.score(*XOR)) == ("not separable", 0.75)


def test_the_default_budget_lets_a_thin_margin_finish():
    X = np.array([[0.0], [1], [1.002], [3], [-2]])
    model = sx.Perceptron().fit(X, [0, 0, 1, 1, 0])
    assert model.stop_reason_ == "no mistakes" and model.n_iter_ > 100 and model.loss_curve_[-1] == 0
    assert model.predict(X).tolist() == [0, 0, 1, 1, 0]


@pytest.mark.parametrize("seed", range(40))
def test_no_mistakes_means_that_every_row_is_predicted_right(seed):
    random = np.random.default_rng(seed)
    X = random.integers(3, size=(9, 3))
    y = np.median(X @ [2, -1, 1]) < X @ [2, -1, 1]
    model = sx.Perceptron(random_state=seed).fit(X, y)
    assert model.stop_reason_ == "no mistakes" and model.score(X, y) == 1


def test_the_mistake_bound_holds():
    X, y = noisy(noise=0)
    assert sx.Perceptron(standardize=False).fit(X, y).n_updates_ <= sx.check(X, y).widest.mistake_bound


def test_recorded_updates_replay_the_rule():
    X, y = noisy(40, 2)
    model = sx.Perceptron(max_iter=3, standardize=False, record=True, keep_best=False).fit(X, y)
    line = np.zeros(3)
    for update in model.updates_:
        signed = (2 * y[update.row] - 1) * np.append(1, X[update.row])
        assert signed @ line <= 0
        line += signed
        np.testing.assert_allclose(update.line, line)
    assert len(model.updates_) == model.n_updates_ > 0
    np.testing.assert_allclose(model.coef_[0], line[1:])


def test_partial_fit_goes_on_as_scikit_learn_does():
    X, y = noisy()
    order = np.argsort(y, kind="stable")  # the first batch has one class
    ours, theirs = sx.Perceptron(shuffle=False, standardize=False), Peer(shuffle=False)
    for batch in np.array_split(order, 6):
        ours.partial_fit(X[batch], y[batch], classes=[0, 1])
        theirs.partial_fit(X[batch], y[batch], classes=[0, 1])
    np.testing.assert_allclose(ours.coef_, theirs.coef_)
    with pytest.raises(ValueError, match="must keep to them"):
        ours.partial_fit(X[:2], [0, 2])


def test_large_sparse_rows_with_a_timestamp_are_separated():
    random = np.random.default_rng(0)
    words = sparse.random_array((3000, 400), density=0.01, format="csr", rng=random)
    y = random.random(3000) < 0.5
    X = sparse.hstack([words, (1.7e9 + 10 * y + random.random(3000))[:, None]]).tocsr()
    assert sx.Perceptron().fit(X, y).score(X, y) == 1
