"""Fits on awkward data, against a plain Newton solver in extended precision.

SEPARATRIX_OPTIMA=3000 lengthens the run.
"""

import os
import warnings

import numpy as np
import pytest
from scipy import sparse

import separatrix as sx

LONG = np.longdouble


def value_at(line, A, y, weights, ridge):
    return weights @ np.logaddexp(0, np.where(y, -1, 1) * (A @ line)) + ridge @ line**2 / 2


def least_squares(A, target):
    """By Gram–Schmidt, twice over, because LAPACK has no extended precision."""
    Q, R = A.T.copy(), np.zeros((A.shape[1],) * 2, LONG)
    for column in range(len(Q)):
        for _ in range(2):
            R[:column, column] += (shares := Q[:column] @ Q[column])
            Q[column] -= shares @ Q[:column]
        R[column, column] = np.sqrt(Q[column] @ Q[column])
        Q[column] /= R[column, column]
    solution = Q @ target
    for column in reversed(range(len(Q))):
        solution[column] = (solution[column] - R[column, column + 1 :] @ solution[column + 1 :]) / R[column, column]
    return solution


def least_value(A, y, weights, ridge):
    """Newton's method with halved steps, until no score moves."""
    line, signs = np.zeros(A.shape[1], LONG), np.where(y, 1, -1)
    for _ in range(150):
        margins = np.clip(signs * (A @ line), -2000, 2000)
        wrong, right = 1 / (1 + np.exp(margins)), 1 / (1 + np.exp(-margins))
        rows = np.vstack([A * np.sqrt(weights * wrong * right)[:, None], np.diag(np.sqrt(ridge))])
        step = least_squares(rows, np.append(signs * np.sqrt(weights * wrong / right), -np.sqrt(ridge) * line))
        if np.abs(A @ step)[margins < 2000].max() < 1e-6:
            break
        value = value_at(line, A, y, weights, ridge)
        while value_at(line + step, A, y, weights, ridge) > value * (1 + 1e-15):
            step /= 2
        line += step
    return value_at(line, A, y, weights, ridge)


def awkward_case(seed):
    random = np.random.default_rng(seed)
    rows, width = random.choice([60, 300, 2000, 30_000], p=[0.3, 0.35, 0.25, 0.1]), random.integers(2, 7)
    X, weights = random.normal(size=(rows, width)), np.ones(rows)
    scores = X @ random.normal(size=width) + random.normal()
    has = dict(zip(["outlier", "heavy", "twin", "rare", "float32", "units"], random.random(6) < 0.4, strict=True))
    if has["twin"]:
        difference = random.normal(size=rows)
        X, scores = np.column_stack([X, X[:, 0] + 10 ** random.uniform(-6, -2) * difference]), scores + difference
    y = scores + random.logistic(size=rows) > 0
    if has["rare"]:
        levels = np.zeros((rows, 3))
        for level, members in enumerate(random.choice(rows, (3, 3), replace=False)):
            levels[members, level], y[members[:2]] = 1, (False, True)
        X = np.column_stack([X, levels])
    if has["units"]:
        X[:, 1] = (X[:, 1] + random.choice([0, 30, 3000])) * 10 ** random.uniform(-6, 6)
    if has["outlier"]:
        for row in random.choice(rows, random.integers(1, 4)):
            X[row, random.integers(width)] = random.choice([-1, 1]) * 10 ** random.uniform(4, 14)
    if has["heavy"]:
        weights[random.choice(rows, random.integers(1, 4))] = np.round(10 ** random.uniform(3, 9))
    return X.astype(np.float32 if has["float32"] else float), y, weights, random.choice([None, None, 1.0, 1e4])


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEPARATRIX_OPTIMA", 60))))
def test_the_fit_reaches_the_optimum(seed, monkeypatch):
    # Small input is copied to float64. Without that, these cases take the paths of large float32 and sparse data.
    monkeypatch.setattr("separatrix.matrix.inputs.MOST_COPIED_CELLS", 0)
    X, y, weights, C = awkward_case(seed)
    with warnings.catch_warnings(action="ignore"):
        model = sx.LogisticRegression(C).fit(sparse.csr_array(X) if seed % 5 == 0 else X, y, weights)
    # About 1 case in 1,000 is at the optimum but cannot prove it in float64, and says so.
    assert model.stop_reason_ == "converged" or (seed > 500 and model.stop_reason_ == "stalled")
    kept = [column for column in range(X.shape[1]) if f"x{column + 1}" not in model.redundant_]
    A = np.column_stack([np.ones(len(y)), X[:, kept]]).astype(LONG)
    line = np.append(model.intercept_, model.coef_[0, kept]).astype(LONG)
    if model.method_ == "firth":
        assert sx.check(X[:, kept], y).verdict != "overlap"
        return
    problem = A, y, weights.astype(LONG), np.append(0, np.full(len(kept), 1 / (C or np.inf))).astype(LONG)
    least = least_value(*problem)
    assert value_at(line, *problem) - least < 1e-6 * min(least, len(y))
