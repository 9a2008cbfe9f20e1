import itertools
import warnings

import numpy as np
import pytest
from scipy import optimize, sparse, special
from sklearn import datasets, linear_model

import separatrix as sx
from separatrix.matrix.inputs import labelled_rows
from separatrix.matrix.stats import column_stats
from separatrix.training.lasso import quadratic
from separatrix.training.logistic import linear_objective

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def drawn(rows, columns, classes, seed=0, used=None):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + 0.4 * random.normal(size=(rows, 1)) + 0.3
    scores = X[:, :used] @ random.normal(size=(used or columns, classes)) + np.linspace(0, 1, classes)
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1), random.uniform(0.2, 3, rows)


def violation(model, X, y, C, l1_ratio, weights=1.0):
    """Of the optimality conditions, as a share of the penalty, worked out from the definition."""
    errors = (model.predict_proba(X) - (y[:, None] == model.classes_)) * np.reshape(weights, (-1, 1))
    errors = errors[:, -len(model.coef_) :]
    pull, w = C * (X.T @ errors).T + (1 - l1_ratio) * model.coef_, model.coef_
    off = np.where(w == 0, np.maximum(np.abs(pull) - l1_ratio, 0), np.abs(pull + l1_ratio * np.sign(w)))
    return max(off.max(), C * np.abs(errors.sum(axis=0)).max() * model.fit_intercept)


@pytest.mark.parametrize(
    ("classes", "l1_ratio", "fit_intercept", "weighted"),
    list(itertools.product([2, 3, 4], [0, 0.5, 1], [True, False], [False, True])),
)
def test_probabilities_are_scikit_learns(classes, l1_ratio, fit_intercept, weighted):
    X, y, weights = drawn(120, 8, classes, used=4)
    weights, settings = (
        weights if weighted else None,
        {"alpha": 5, "l1_ratio": l1_ratio, "fit_intercept": fit_intercept},
    )
    with warnings.catch_warnings(action="ignore"):
        theirs = linear_model.LogisticRegression(solver="saga", tol=1e-11, max_iter=5000, **settings)
        theirs.fit(X, y, weights)
    for layout in (np.asarray, sparse.csr_array):
        ours = sx.LogisticRegression(**settings).fit(layout(X), y, weights)
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    if classes < 4:  # with an even number of classes, an L1 penalty leaves the weights a range to choose from
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
        np.testing.assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_digits, datasets.load_breast_cancer])
@pytest.mark.parametrize(("C", "l1_ratio"), [(1, 0), (100, 0), (0.05, 1), (5, 1), (1, 0.3)])
def test_real_tables_in_raw_units_meet_the_optimality_conditions(load, C, l1_ratio):
    X, y = load(return_X_y=True)
    X, y = X[:600], y[:600]
    assert violation(sx.LogisticRegression(C, l1_ratio=l1_ratio).fit(X, y), X, y, C, l1_ratio) < 5e-3


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("layout", ["sparse", "wide", "float32"])
def test_large_shapes_meet_them_on_every_column(layout, classes, fit_intercept, l1_ratio):
    X, y, weights = drawn(
        *{"sparse": (1500, 900), "wide": (150, 3000), "float32": (4000, 300)}[layout], classes, used=20
    )
    X = sparse.csr_array(X * (X > 2)) if layout == "sparse" else X.astype(np.float32) if layout == "float32" else X
    model = sx.LogisticRegression(0.3, l1_ratio=l1_ratio, fit_intercept=fit_intercept).fit(X, y, weights)
    assert violation(model, X, y, 0.3, l1_ratio, weights) < 0.02
    assert (model.coef_ == 0).any() == (l1_ratio > 0) and model.intercept_.any() == fit_intercept


def test_both_quadratic_models_reach_the_same_fit(monkeypatch):
    X, y, _ = drawn(200, 30, 3)
    by_gram = sx.LogisticRegression(0.1, l1_ratio=1).fit(X, y)
    monkeypatch.setattr(quadratic, "_WIDEST_GRAM", 0)
    np.testing.assert_allclose(sx.LogisticRegression(0.1, l1_ratio=1).fit(X, y).coef_, by_gram.coef_, atol=1e-6)


def test_the_softmax_gradient_and_hessian_are_those_of_the_value():
    X, y, weights = drawn(40, 3, 4)
    rows = labelled_rows(X, y, weights)
    objective = linear_objective(rows, column_stats(rows))
    point = np.random.default_rng(0).normal(size=objective.size)
    coefficients = objective.coefficients(point)
    logarithms = special.log_softmax(X @ coefficients[1:] + coefficients[0], axis=1)
    value, gradient = objective.evaluate(point)
    assert value == pytest.approx(-weights @ logarithms[np.arange(40), y])
    np.testing.assert_allclose(gradient, optimize.approx_fprime(point, lambda at: objective.evaluate(at)[0]), atol=1e-5)
    by_differences = optimize.approx_fprime(point, lambda at: objective.evaluate(at)[1])
    np.testing.assert_allclose(objective.information(point), by_differences, atol=1e-5)


@pytest.mark.parametrize("distance", [1e-4, 1e-2, 0.1])
def test_the_gap_from_the_penalty_is_never_too_small(distance):
    X, y, _ = drawn(300, 10, 4)
    rows = labelled_rows(X, y)
    objective, best = linear_objective(rows, column_stats(rows), 30.0), sx.LogisticRegression(1 / 30).fit(X, y)
    optimum = objective.point_of(best.model_.coefficients)
    for seed in range(5):
        point = optimum + distance * np.random.default_rng(seed).normal(size=len(optimum))
        value, gradient = objective.evaluate(point)
        assert value - objective.evaluate(optimum)[0] <= objective.gap_from_penalty(point, gradient) < np.inf


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_one_huge_value_or_a_strange_unit_does_not_end_the_fit_early(l1_ratio, unit):
    X, y, _ = drawn(400, 4, 3)
    X[:, 1] *= unit
    X[0, 0] = 1e7
    model = sx.LogisticRegression(1, l1_ratio=l1_ratio).fit(X, y)
    without = sx.LogisticRegression(1, l1_ratio=l1_ratio).fit(X[1:], y[1:])

    def objective(each):
        w = each.coef_
        loss = -each.predict_log_proba(X)[np.arange(400), y].sum()
        return loss + l1_ratio * np.abs(w).sum() + (1 - l1_ratio) * np.sum(w**2) / 2

    y[0] = without.predict(X[:1])[0]  # the far row now costs that model nothing
    assert objective(model.fit(X, y)) <= objective(without) + 1e-5


@pytest.mark.parametrize(("classes", "l1_ratio"), [(2, 1), (3, 0.5), (2, 0)])
def test_a_path_is_the_single_fits(classes, l1_ratio):
    X, y, weights = drawn(150, 12, classes, used=3)
    Cs = [0.5, 0.01, 5, 0.08]
    path = sx.logistic_path(X, y, Cs, l1_ratio, sample_weight=weights)
    for C, coefs, intercepts in zip(path.Cs, path.coefs, path.intercepts, strict=True):
        single = sx.LogisticRegression(C, l1_ratio=l1_ratio).fit(X, y, weights)
        np.testing.assert_allclose(coefs, single.coef_.squeeze(), atol=1e-5)
        np.testing.assert_allclose(intercepts, single.intercept_.squeeze(), atol=1e-5)
    assert path.Cs.tolist() == Cs


def test_a_grid_starts_where_the_first_weight_leaves_zero():
    X, y, _ = drawn(200, 20, 2, used=2)
    path = sx.logistic_path(X, y, 30)
    assert path.Cs[0] == pytest.approx(1 / np.abs(X.T @ (y - y.mean())).max())
    assert np.abs(path.coefs[0]).max() < 1e-9 < np.abs(path.coefs[1]).max()
    named = [text.get_text() for text in sx.plot_path(path).get_legend().get_texts()]
    assert named[0] == f"x{np.abs(path.coefs[1]).argmax() + 1}"


def test_a_lasso_without_c_finds_the_few_columns_that_count_in_any_units():
    X, y, _ = drawn(600, 40, 2, seed=3, used=3)
    units = 10.0 ** np.random.default_rng(0).integers(-4, 5, 40)
    model, rescaled = (sx.LogisticRegression(l1_ratio=1).fit(each, y) for each in (X, X * units))
    assert model.method_ == "lasso" and np.count_nonzero(model.coef_) < 25
    np.testing.assert_allclose(rescaled.coef_ * units, model.coef_, atol=1e-4)


def test_a_weak_lasso_converges_among_equal_columns():
    X, y = datasets.load_iris(return_X_y=True)
    twice, once = (sx.LogisticRegression(1e6, l1_ratio=1, max_iter=100).fit(each, y) for each in (np.c_[X, X], X))
    assert twice.loss_curve_[-1] == pytest.approx(once.loss_curve_[-1], rel=1e-9)


def test_a_weak_lasso_converges_on_rare_words():
    random = np.random.default_rng(0)
    words = (random.zipf(1.2, (1500, 12)) % 3000).ravel()
    X = sparse.csr_array((np.full(len(words), 0.3), (np.arange(1500).repeat(12), words)))
    y = (X @ random.normal(size=(X.shape[1], 3)) * 8 + random.gumbel(size=(1500, 3))).argmax(axis=1)
    assert violation(sx.LogisticRegression(30, l1_ratio=1, max_iter=150).fit(X, y), X, y, 30, 1) < 0.01
