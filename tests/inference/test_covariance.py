"""The CR2 covariance and its degrees of freedom, against the textbook matrices and against R's clubSandwich."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag, fractional_matrix_power
from scipy.special import expit
from scipy.stats import t

import separatrix as sx
from separatrix.inference import covariance, influence
from separatrix.matrix.folds import Sampling


def make_trial(sizes=(60, 30, 20, 12, 8, 8, 8, 5, 5, 3, 2, 1) * 2, treated_count=9):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    table = pd.DataFrame({"g": groups, "arm": (groups < treated_count) * 1, "u": rng.normal(size=len(groups)).round(2)})
    table["c"] = rng.choice(["a", "b", "c"], len(groups), p=[0.5, 0.3, 0.2])
    noise = rng.normal(0, 0.7, len(sizes))[groups] + rng.logistic(size=len(groups))
    return table.assign(y=(0.5 * table.arm + 0.5 * table.u + noise > 0) * 1).sample(frac=1, random_state=0)


def compute_textbook_cr2(design, residuals, groups):
    """Return the standard errors and degrees of freedom of least squares, from matrices of rows by rows."""
    order = np.argsort(groups, kind="stable")
    design, residuals, groups = design[order], residuals[order], groups[order]
    projection = np.linalg.pinv(design)
    annihilator = np.eye(len(design)) - design @ projection
    membership = np.unique(groups)[:, None] == groups
    adjustment = block_diag(*(fractional_matrix_power(annihilator[np.ix_(rows, rows)], -0.5) for rows in membership))
    results = []
    for weights in projection @ adjustment.real:
        omega = (membership * weights) @ annihilator @ (membership * weights).T
        results.append((np.linalg.norm(membership @ (weights * residuals)), np.trace(omega) ** 2 / np.sum(omega**2)))
    return np.array(results)


def list_errors_and_dfs(coefficients):
    return [(coefficient.std_error, coefficient.degrees_of_freedom) for coefficient in coefficients]


@pytest.mark.parametrize("batch_value_count", [1, 2**22])
@pytest.mark.parametrize(("is_grouped", "is_weighted"), [(True, False), (True, True), (False, True)])
def test_two_classes_match_the_textbook_formula(monkeypatch, is_grouped, is_weighted, batch_value_count):
    monkeypatch.setattr(influence, "_BATCH_VALUE_COUNT", batch_value_count)
    table = make_trial() if is_grouped else make_trial()[:100]
    X = table[["arm", "u"]].to_numpy()
    weights = np.random.default_rng(1).lognormal(size=len(X)) if is_weighted else np.ones(len(X))
    groups = table.g.to_numpy() if is_grouped else np.arange(len(X))
    model = sx.LogisticRegression(weight_type="sampling").fit(X, table.y, weights, groups if is_grouped else None)
    p = model.predict_proba(X)[:, 1]
    design = np.column_stack([np.ones(len(X)), X]) * np.sqrt(weights * p * (1 - p))[:, None]
    expected = compute_textbook_cr2(design, np.sqrt(weights / (p * (1 - p))) * (table.y.to_numpy() - p), groups)
    np.testing.assert_allclose(list_errors_and_dfs(model.summary().coefficients.values()), expected, rtol=1e-4)


def test_several_classes_match_the_textbook_formula():
    table = make_trial()
    X = table[["arm", "u"]].to_numpy()
    model = sx.LogisticRegression().fit(X, table.c, groups=table.g)
    design, residuals = [], []
    for x, label, p in zip(X, table.c, model.predict_proba(X)[:, 1:], strict=True):
        factor = np.linalg.cholesky(np.diag(p) - np.outer(p, p))
        design.append(np.kron(factor.T, [1, *x]))
        residuals.append(np.linalg.solve(factor, (np.array(["b", "c"]) == label) - p))
    expected = compute_textbook_cr2(np.vstack(design), np.concatenate(residuals), table.g.to_numpy().repeat(2))
    np.testing.assert_allclose(list_errors_and_dfs(model.summary().inference.coefficients), expected, rtol=1e-4)


def test_figures_are_those_of_clubsandwich():
    """From clubSandwich 0.5.8: `coef_test` and `Wald_test(test="HTZ")`. Its square root of I − H is not symmetric."""
    summary = sx.fit(make_trial(), "y ~ arm + u + c", group="g").summary()
    errors, dfs = np.transpose(list_errors_and_dfs(summary.coefficients.values()))
    np.testing.assert_allclose(errors, [0.61150818, 0.55595708, 0.09740381, 0.24568049, 0.47594093], rtol=0.013)
    np.testing.assert_allclose(dfs, [7.1112346, 8.3503086, 8.8091951, 9.2742552, 6.9288889], rtol=2e-4)
    assert summary.column_tests["c"].p_value == pytest.approx(0.073751854, rel=0.03)
    contrasts = summary.inference.selecting([3, 4])
    assert summary.inference.compute_degrees_of_freedom(contrasts) - 1 == pytest.approx(6.9883942, rel=2e-4)


def test_summarized_groups_change_the_degrees_of_freedom_little(monkeypatch):
    table = make_trial((40,) * 3 + (4,) * 600, treated_count=3)
    exact = sx.fit(table, "y ~ arm + u", group="g").summary().coefficients
    monkeypatch.setattr(covariance, "_MAX_STORED_VALUE_COUNT", 1000)
    summarized = sx.fit(table, "y ~ arm + u", group="g").summary().coefficients
    assert summarized["arm"].degrees_of_freedom == pytest.approx(exact["arm"].degrees_of_freedom, rel=0.02)
    np.testing.assert_allclose(summarized["u"].interval, exact["u"].interval, rtol=0.01)


def test_error_of_a_mean_matches_the_textbook_formula():
    table = make_trial()
    deviations = (table.u - table.u.mean()).to_numpy()
    error = covariance.estimate_mean_error(deviations, np.ones(len(table)), Sampling(table.g.to_numpy()))
    expected = compute_textbook_cr2(np.ones((len(table), 1)), deviations, table.g.to_numpy())[0]
    np.testing.assert_allclose([np.sqrt(error.variance), error.degrees_of_freedom], expected)


def test_term_that_rests_on_one_group_has_no_test_and_says_why():
    model = sx.fit(make_trial(treated_count=1), "y ~ arm + u + c", group="g")
    summary = model.summary()
    assert summary.coefficients["arm"].p_value is None
    assert summary.marginal_effects["arm"].interval is None
    assert summary.marginal_effects["u"].interval is not None
    assert summary.column_tests.keys() == {"u", "c"}
    assert "'arm': each such estimate rests on a single group" in str(summary)
    bounds = model.predict_interval(pd.DataFrame({"arm": [0, 1], "u": 0, "c": "a"}))
    assert np.isnan(bounds).tolist() == [[False, False], [True, True]]


def test_column_test_with_too_few_groups_says_why():
    table = make_trial((60,) * 4).assign(k=np.arange(240) % 7)
    summary = sx.fit(table, "y ~ u + C(k)", group="g").summary()
    assert "There is no test of 'k' as a whole, because too few groups" in str(summary)


def test_saved_model_gives_each_prediction_its_degrees_of_freedom(tmp_path):
    model = sx.fit(make_trial((20,) * 30, treated_count=3), "y ~ arm", group="g")
    sx.save(model, tmp_path / "model.json")
    summary = model.summary()
    combinations = np.array([[1, 0], [1, 1]])
    scores = combinations @ summary.to_frame().estimate
    errors = np.sqrt(np.diag(combinations @ summary.covariance().to_numpy() @ combinations.T))
    expected = expit(scores[:, None] + np.outer(errors * t.ppf(0.975, [26, 2]), [-1, 1]))
    np.testing.assert_allclose(
        sx.load(tmp_path / "model.json").predict_interval(pd.DataFrame({"arm": [0, 1]})), expected
    )
