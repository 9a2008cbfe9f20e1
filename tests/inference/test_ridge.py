"""The tuned ridge, and when the default takes it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression as Peer
from sklearn.metrics import log_loss

import separatrix as sx
from separatrix.inference.influence import Influence
from separatrix.matrix.folds import Sampling
from separatrix.matrix.inputs import as_rows
from separatrix.matrix.stats import column_stats
from separatrix.training.logistic import logistic_objective, train_logistic

pytestmark = pytest.mark.filterwarnings("ignore::separatrix.SeparationWarning")


def noisy_labels(scores, random):
    return scores + random.logistic(size=len(scores)) > 0


def embeddings(random, rows=1500, width=300):
    X = random.normal(size=(rows, width)) / np.arange(1, width + 1) ** 0.5 @ random.normal(size=(width, width)) / 50
    return X.astype(np.float32), noisy_labels(8 * X[:, :10].sum(axis=1), random)


def words(random):
    shares = 1 / np.arange(1, 8001)
    drawn = random.choice(8000, 3000 * 20, p=shares / shares.sum())
    X = sparse.csr_array((np.ones(len(drawn)), (np.arange(3000).repeat(20), drawn)))
    scores = X @ random.normal(0, 0.7, X.shape[1])
    return X, noisy_labels(scores - scores.mean(), random)


def digits(random):
    X, digit = load_digits(return_X_y=True)
    return X, digit == 8


def cancer(random):
    X, y = load_breast_cancer(return_X_y=True)
    return X / X.std(axis=0), y


@pytest.mark.parametrize("make", [embeddings, words, digits, cancer])
def test_the_default_predicts_about_as_well_as_the_best_ridge(make):
    random = np.random.default_rng(0)
    X, y = make(random)
    test = random.random(len(y)) < 0.3

    def loss(model):
        return log_loss(y[test], model.fit(X[~test], y[~test]).predict_proba(X[test]))

    best = min(loss(sx.LogisticRegression(C)) for C in np.logspace(-3, 3, 13))
    with pytest.warns(sx.SeparationWarning, match="tuned ridge.*method="):
        assert loss(sx.LogisticRegression()) < 1.25 * best


@pytest.mark.parametrize(
    ("rows", "width", "method"),
    [(50, 20, "firth"), (1500, 60, "mle"), (1000, 60, "mle"), (180, 60, "ridge"), (3000, 201, "ridge")],
)
def test_which_estimate_the_default_takes(rows, width, method):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, width))
    assert sx.LogisticRegression().fit(X, noisy_labels(3 * X[:, 0], random)).method_ == method


@pytest.mark.parametrize("shape", [(20, 50), (60, 400)])
def test_units_and_offsets_change_no_prediction(shape):
    random = np.random.default_rng(0)
    X = random.normal(size=shape)
    y = noisy_labels(X.sum(axis=1), random)
    moved = (X + 5) * random.lognormal(0, 3, shape[1])
    first, second = (sx.LogisticRegression().fit(each, y) for each in (X, moved))
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(moved), atol=2e-3)
    assert first.method_ == "ridge" and "no intervals or p-values" in str(first.summary())


def test_the_fit_is_a_ridge_on_columns_of_two_deviations_and_on_plain_indicators():
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(300, 5)) * 1000, random.random((300, 3)) < [0.02, 0.3, 0.9]])
    y = noisy_labels(X[:, 0] / 1000 + X[:, 6], random)
    model = sx.LogisticRegression("auto").fit(X, y)
    scaled = X / np.append(2 * X[:, :5].std(axis=0), np.ones(3))
    peer = Peer(alpha=model._training.fit.estimate.tuned_strength, tol=1e-10).fit(scaled, y)
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(scaled), atol=1e-6)


def long_tail(effect):
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, 601)
    shop, x = random.choice(600, 8000, p=shares / shares.sum()), random.normal(size=8000)
    y = noisy_labels(x - 2 + effect * random.normal(size=600)[shop], random)
    return pd.DataFrame({"x": x, "shop": [f"s{code}" for code in shop], "y": y})


@pytest.mark.parametrize("effect", [0, 0.5])
def test_rare_levels_shrink_and_a_well_measured_column_does_not(effect):
    from frames import dataset_from_frame

    from separatrix.models.fitting import LogisticSettings, fit_model
    from separatrix.tables.options import ReadOptions

    table, scores = long_tail(effect), []
    for reference in ("s0", "s30"):
        dataset = dataset_from_frame(table, ReadOptions(reference=(("shop", reference),)))
        model = fit_model(dataset, LogisticSettings()).model
        scores.append(model.scores(dataset.X))
    alone = sx.LogisticRegression().fit(table[["x"]], table.y).coef_[0, 0]
    assert model.coefficients[1] == pytest.approx(alone, rel=0.05) and np.ptp(model.coefficients[2:]) < 0.3 + 5 * effect
    np.testing.assert_allclose(*scores, atol=0.01)


@pytest.mark.parametrize("size", [1, 4])
def test_the_leave_one_out_estimate_is_close_to_really_leaving_out(size):
    random = np.random.default_rng(0)
    groups = np.arange(160) // size
    X = random.normal(size=(160, 12)) + random.normal(size=(160, 12))[groups]
    y = noisy_labels(X[:, 0] + random.normal(size=160)[groups], random)
    stats = column_stats(rows := as_rows(X, y))
    objective = logistic_objective(rows, stats, 1.0)
    influence = Influence(objective, objective.point_of(train_logistic(objective, stats).parameters), Sampling())
    estimate = replace(influence, sampling=Sampling(groups if size > 1 else None)).leave_one_out_loss()
    left_out = [Peer().fit(X[groups != g], y[groups != g]).predict_proba(X[groups == g]) for g in np.unique(groups)]
    assert estimate == pytest.approx(log_loss(y, np.vstack(left_out)), rel=0.02)
    assert estimate > 1.15 * influence.training_loss()


def test_copies_of_the_rows_do_not_weaken_the_penalty():
    X, y = embeddings(np.random.default_rng(0), 1300)
    once, thrice = (sx.LogisticRegression().fit(X[:300].repeat(n, axis=0), y[:300].repeat(n)) for n in (1, 3))
    assert log_loss(y[300:], thrice.predict_proba(X[300:])) < 1.1 * log_loss(y[300:], once.predict_proba(X[300:]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("rows", [600, 3000])
@pytest.mark.parametrize(
    "model", [sx.LogisticRegression(), sx.Perceptron(max_iter=5), sx.MLPClassifier(4, max_iter=5)], ids=str
)
def test_dimensions_that_hold_only_rounding_change_no_score(model, rows):
    X, y = embeddings(np.random.default_rng(0), rows, 80)
    X[:, [3, 7]] *= np.float32([1e-7, 1e-30])
    model.fit(X, y)
    perturbed = X.copy()
    perturbed[:, [3, 7]] += 1e-6
    np.testing.assert_allclose(model.decision_function(perturbed), model.decision_function(X), rtol=1e-3, atol=1e-3)


def test_a_tiny_column_of_a_narrow_table_is_only_in_tiny_units():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 30))
    y = noisy_labels(X[:, 0], random)
    X[:, 0] *= 1e-9
    assert sx.LogisticRegression().fit(X, y).coef_[0, 0] == pytest.approx(1e9, rel=0.15)
