import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn import datasets

import separatrix as sx
from separatrix.proofs import contrasts


def by_linear_programming(X, y, fit_intercept):
    """The most comparisons that scores can win while losing none."""
    A, units = np.column_stack([np.ones(len(X))] * fit_intercept + [X]), np.eye(y.max() + 1)
    rows = np.array(
        [np.kron(units[own] - unit, a) for a, own in zip(A, y, strict=True) for unit in np.delete(units, own, 0)]
    )
    count, size = rows.shape
    bounds = [(None, None)] * size + [(0, 1)] * count
    won = -optimize.linprog(
        np.repeat([0, -1], [size, count]), np.hstack([-rows, np.eye(count)]), np.zeros(count), bounds=bounds
    ).fun
    return "overlap" if won < 0.5 else "complete" if won > count - 0.5 else "quasi-complete"


@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize(("classes", "fit_intercept"), [(2, False), (3, True), (3, False), (4, True)])
def test_verdicts_agree_with_a_linear_program(classes, fit_intercept, is_stored, monkeypatch):
    monkeypatch.setattr(contrasts, "_MOST_STORED_ENTRIES", 10**6 * is_stored)
    seen = set()
    for seed in range(24):
        random = np.random.default_rng(seed)
        X = random.integers(-3, 4, (random.choice([8, 25, 90]), random.integers(2, 5))).astype(float)
        scores = X @ random.integers(-2, 3, (X.shape[1], classes))
        y = (scores + random.choice([1e-3, 0.7, 6]) * random.normal(size=scores.shape)).argmax(axis=1)
        if len(np.unique(y)) == classes:
            result = sx.check(X, y, fit_intercept=fit_intercept)
            assert result.verdict == by_linear_programming(X, y, fit_intercept) and result.verify(X, y)
            seen.add(result.verdict)
            if result.witness and len(set(y[result.witness])) > 1:
                assert not sx.check(X[result.witness], y[result.witness], fit_intercept=fit_intercept).separable
    assert len(seen) == 3


def test_classic_data():
    iris = sx.check(*datasets.load_iris(return_X_y=True))
    assert iris.verdict == "quasi-complete" and iris.separated.tolist() == list(range(50))
    assert iris.against_the_rest == {0: "complete", 1: "overlap", 2: "overlap"}
    for load in (datasets.load_wine, datasets.load_digits):
        X, y = load(return_X_y=True)
        result = sx.check(X, y)
        assert result.verdict == "complete" and not result.verify(X, np.roll(y, 1))
        assert ((X @ result.coefficients[:, 1:].T + result.coefficients[:, 0]).argmax(axis=1) == y).all()


def test_scores_can_separate_classes_that_no_line_sets_apart_from_the_rest():
    result = sx.check(np.arange(9.0)[:, None], np.repeat(["low", "middle", "top"], 3))
    assert result.separable and result.against_the_rest["middle"] == "overlap"


def test_a_line_through_the_origin_can_fail_where_another_succeeds():
    X, y = [[1.0], [2], [3], [4]], [0, 0, 1, 1]
    assert sx.check(X, y).separable and sx.check(X, y, fit_intercept=False).verdict == "overlap"
    model = sx.LogisticRegression(fit_intercept=False).fit(X, y)
    assert model.method_ == "mle" and model.intercept_ == 0
    with pytest.warns(sx.SeparationWarning, match="through the origin"):
        assert sx.LogisticRegression(fit_intercept=False).fit(np.subtract(X, 2.5), y).method_ == "firth"


def test_rows_of_no_weight_and_sparse_rows():
    X, y = datasets.load_iris(return_X_y=True)
    weights = np.ones(150)
    weights[[70, 83, 133]] = 0
    assert (
        sx.check(sparse.csr_array(X), y, weights).verdict
        == by_linear_programming(X[weights > 0], y[weights > 0], True)
        == "complete"
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_table_of_categories_with_empty_cells_is_decided(seed):
    random = np.random.default_rng(seed)
    shares = 0.5 ** np.arange(8)
    levels = random.choice(8, (2500, 3), p=shares / shares.sum())
    X = np.column_stack([*(np.eye(8)[each][:, 1:] for each in levels.T), random.integers(18, 90, 2500)])
    y = (X[:, :-1] @ random.normal(size=(21, 7)) * 2 + random.gumbel(size=(2500, 7))).argmax(axis=1)
    result = sx.check(X, y)
    assert result.verdict == "quasi-complete" and result.verify(X, y)
