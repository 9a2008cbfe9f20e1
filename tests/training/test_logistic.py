import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression as Peer

import separatrix as sx
from separatrix import textbook
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.layouts import block_of
from separatrix.matrix.standardization import Standardization
from separatrix.training.loss import LogisticLoss

pytestmark = pytest.mark.filterwarnings("error")


def sample(rows, columns, seed=0, intercept=0.3):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, (X @ random.normal(size=columns) / columns**0.5 + intercept + random.logistic(size=rows) > 0).astype(int)


def line(model):
    return np.append(model.intercept_, model.coef_)


def objective(model, X, y, C):
    z = X @ model.coef_[0].astype(float) + float(model.intercept_[0])
    return np.sum(np.logaddexp(0, z) - y * z) + np.sum(model.coef_**2) / (2 * C)


def rows_of_a_frame(X):
    return np.asfortranarray(np.vstack([X, X]))[: len(X)]


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, rows_of_a_frame, sparse.csr_array])
@pytest.mark.parametrize(("count", "width"), [(1000, 7), (1027, 8), (3, 1), (18, 2)])
def test_the_compiled_pass_agrees_with_the_formulas(layout, count, width):
    X, y = sample(count, width)
    X[: count // 4] *= 1000
    weights, w = np.random.default_rng(1).random(count), np.linspace(-2, 2, width)
    block = block_of(layout(X))
    sums, plain = (
        LogisticLoss.value_and_gradient(Chunk(type(block)(block.values, compiled), y == 1, weights), np.append(0.5, w))
        for compiled in (True, False)
    )
    errors = weights * (expit(X @ w + 0.5) - y)
    loss = weights @ np.logaddexp(0, (1 - 2 * y) * (X @ w + 0.5))
    np.testing.assert_allclose(sums, [loss, errors.sum(), *(errors @ X)], rtol=1e-12)
    np.testing.assert_allclose(sums, plain, rtol=1e-12)
    moments = type(block)(block.values, True).moments(Standardization(np.zeros(width), np.full(width, 2.0)), weights)
    np.testing.assert_allclose(moments, [weights @ X / 2, weights @ X**2 / 4], rtol=1e-11)


@pytest.mark.parametrize("C", [0.01, 1, 1000])
def test_with_C_the_fit_is_that_of_scikit_learn(C):
    X, y = sample(400, 6)
    X, weights = X * [1, 10, 100, 0.1, 1, 1] + 3, np.random.default_rng(0).integers(4, size=400)
    ours = sx.LogisticRegression(C, class_weight="balanced").fit(X, y, weights)
    theirs = Peer(alpha=1 / C, class_weight="balanced", solver="newton-cholesky", tol=1e-12).fit(X, y, weights)
    np.testing.assert_allclose(line(ours), line(theirs), rtol=1e-7)
    assert ours.method_ == "ridge"


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e-9, 0), (1e12, 0), (1e200, 0), (1, 1.7e9), (1e-3, 1e6)])
def test_units_and_offsets_change_no_prediction(scale, offset):
    X, y = sample(300, 3)
    moved = X * [scale, 1, 1] + [offset, 0, 0]
    X[:, 0] = (moved[:, 0] - offset) / scale
    expected = sm.Logit(y, sm.add_constant(X)).fit(disp=0).predict()
    np.testing.assert_allclose(sx.LogisticRegression().fit(moved, y).predict_proba(moved)[:, 1], expected, atol=2e-6)


def test_one_huge_row_neither_stops_the_fit_nor_makes_columns_redundant():
    X, y = sample(500, 3)
    expected = sx.LogisticRegression().fit(X, y)
    row = np.full((1, 3), 999_999_999.0)
    model = sx.LogisticRegression().fit(np.vstack([X, row]), np.append(y, expected.predict(row)))
    assert (model.method_, model.redundant_) == ("mle", [])
    np.testing.assert_allclose(line(model), line(expected), atol=1e-5)


def test_tall_data_with_rare_indicators_and_few_positives_reaches_the_optimum():
    X, y = sample(150_000, 30, intercept=-3)
    random = np.random.default_rng(1)
    X[:, :3] = random.random((150_000, 3)) < 1 / 2000
    X[:, 3] = np.exp(2 * X[:, 3])
    X[:, 4] = 1.7e9 + 1e5 * X[:, 4]
    y[X[:, 0] == 1] = random.random(int(X[:, 0].sum())) < 0.6
    model = sx.LogisticRegression().fit(X, y)
    A = sm.add_constant((X - X.mean(axis=0)) / X.std(axis=0))
    p = model.predict_proba(X)[:, 1]
    newton_step = np.linalg.solve(A.T @ (A * (p * (1 - p))[:, None]), A.T @ (p - y))
    assert model.method_ == "mle" and np.abs(newton_step).max() < 1e-6


@pytest.mark.parametrize("kind", ["sparse", "wide", "float32"])
def test_wide_designs_reach_the_optimum(kind):
    random = np.random.default_rng(0)
    if kind == "sparse":
        X = sparse.random_array((3000, 9000), density=0.003, format="csr", rng=random)
    else:
        X = random.normal(size=(200, 2500) if kind == "wide" else (4000, 120))
        X = (X / np.arange(1, X.shape[1] + 1) ** 0.7 + 0.1).astype(np.float32 if kind == "float32" else float)
    y = (X @ random.normal(size=X.shape[1]) + random.logistic(size=X.shape[0]) > 0).astype(int)
    theirs = Peer(alpha=1 / 3, tol=1e-10, max_iter=5000, solver="newton-cg").fit(X.astype(float), y)
    assert objective(sx.LogisticRegression(3).fit(X, y), X, y, 3) < objective(theirs, X, y, 3) * (1 + 1e-7)


def test_gradient_descent_takes_the_textbook_steps_and_says_that_it_is_not_done():
    X, y = sample(50, 2)
    with pytest.warns(ConvergenceWarning, match="not reached the optimum"):
        model = sx.LogisticRegression(solver="gd", learning_rate=0.05, max_iter=30).fit(X, y)
    W, b = textbook.gradient_descent(X, y, [0, 0], 0, 30, 0.05)
    np.testing.assert_allclose(line(model), [b, *W])
    assert model.loss_curve_[0] == pytest.approx(np.log(2)) and model.stop_reason_ == "budget"


def test_gradient_descent_finds_its_own_rate_and_the_optimum():
    X, y = sample(200, 2)
    model = sx.LogisticRegression(solver="gd").fit(X, y)
    assert np.all(np.diff(model.loss_curve_) <= 1e-15)
    np.testing.assert_allclose(line(model), line(sx.LogisticRegression().fit(X, y)), atol=1e-5)


def test_a_budget_that_is_too_small_is_never_silent():
    with pytest.warns(ConvergenceWarning):
        sx.LogisticRegression(max_iter=1).fit(*sample(200, 4))


def test_a_warm_start_saves_steps_and_changes_no_result():
    X, y = sample(300, 5)
    cold = sx.LogisticRegression(1.1).fit(X, y)
    warm = sx.LogisticRegression(1, warm_start=True).fit(X, y).set_params(C=1.1).fit(X, y)
    np.testing.assert_allclose(line(warm), line(cold), atol=1e-9)
    assert warm.n_iter_ < cold.n_iter_


@pytest.mark.parametrize(
    ("rows", "dtype", "value", "C"),
    [(2000, "f8", 1e12, None), (30_000, "f8", 1e11, 1.0), (100_000, "f4", 1e9, None), (100_000, "f4", 9.97e36, 1.0)],
)
def test_a_huge_value_on_its_own_side_changes_nothing(rows, dtype, value, C):
    X, y = sample(rows, 3)
    X = X.astype(dtype)
    without = sx.LogisticRegression(C).fit(X[1:], y[1:])
    X[0, 0], y[0] = value, without.coef_[0, 0] > 0
    np.testing.assert_allclose(line(sx.LogisticRegression(C).fit(X, y)), line(without), atol=2e-4)


def test_float32_goes_on_in_float64_where_it_falls_short():
    random = np.random.default_rng(0)
    year = random.uniform(1990, 2020, 100_000)
    X = np.column_stack([year, year**2, year**3]).astype("f4")
    y = ((year - 2005) / 10) ** 3 + random.logistic(size=len(year)) > 0
    narrow, wide = (sx.LogisticRegression(1e12).fit(each, y) for each in (X, X.astype(float)))
    assert objective(narrow, X.astype(float), y, 1e12) == pytest.approx(objective(wide, X, y, 1e12), abs=0.01)


def test_one_very_heavy_row_is_fitted_with_the_others():
    (X, y), weights = sample(100_000, 8), np.ones(100_000)
    weights[5] = 1e9
    errors = weights * (sx.LogisticRegression().fit(X, y, weights).predict_proba(X)[:, 1] - y)
    assert np.abs(errors @ sm.add_constant(X)).max() < 0.01


def test_wrong_curvature_is_not_taken_for_convergence():
    from separatrix.training.newton import Curvature, minimise

    def bowl(point):
        return float(point @ point), 2 * point

    def uphill(point, steps):
        return Curvature(lambda gradient: -1e17 * gradient, cost=0)

    found = minimise(bowl, uphill, lambda at: at.value < 1e-12, np.ones(2), lambda value: 1e-12, 100)
    assert found.stop == "stalled" and found.point.tolist() == [1, 1]


def test_long_line_searches_cannot_multiply_the_work_that_was_allowed():
    from separatrix.training.newton import Curvature, minimise

    visited = []

    def valley(point):
        visited.append(point)
        return float(point**2 @ [1, 1e6]), 2 * point * [1, 1e6]

    def far_too_flat(point, steps):
        return Curvature(lambda gradient: 1e12 * gradient, cost=0)

    found = minimise(valley, far_too_flat, lambda at: False, np.ones(2), lambda value: 0, 1000)
    assert found.stop == "stalled" and found.steps < 1000 and 3100 <= len(visited) < 3200


@pytest.mark.parametrize("penalty", [0.0, 1.0])
@pytest.mark.parametrize("kept", [3, 100, 500])
def test_the_duality_gap_of_any_rows_bounds_the_distance_to_the_optimum(penalty, kept):
    from separatrix.matrix.inputs import as_rows
    from separatrix.matrix.stats import column_stats
    from separatrix.training.logistic import logistic_objective
    from separatrix.training.newton import Iterate
    from separatrix.training.optimality import duality_gap

    X, y = sample(500, 4)
    whole = logistic_objective(rows := as_rows(X, y == 1), column_stats(rows), penalty)
    best = whole.point_of(line(Peer(alpha=penalty, solver="newton-cg", tol=1e-12).fit(X, y)))
    gaps = []
    for size in 10.0 ** np.arange(-6, 1):
        at = Iterate(point := best + size * np.random.default_rng(0).normal(size=5), *whole.evaluate(point))
        gaps.append(duality_gap(whole, at, as_rows(X[:kept], y[:kept] == 1)))
        assert gaps[-1] >= at.value - whole.evaluate(best)[0] - 1e-12
    assert gaps[0] < 1e-5 or (kept < 5 and not penalty)


def test_a_huge_predicted_gain_asks_for_a_new_hessian():
    from separatrix.training.newton import _worth_renewing

    assert _worth_renewing(0, [1.0, 1e200], 1e-9)
