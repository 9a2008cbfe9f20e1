import numpy as np
import pytest
import statsmodels.api as sm
from sklearn import datasets

import separatrix as sx
from separatrix.inference.influence import Influence


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 3)) * [1, 30, 0.01] + [0, 100, 0]
    scores = (X - X.mean(axis=0)) / X.std(axis=0) @ random.normal(size=(3, 3)) + [1.5, 0, 0]
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_table_is_statsmodels(rows, fit_intercept):
    X, y = rows
    theirs = sm.MNLogit(y, sm.add_constant(X) if fit_intercept else X).fit(disp=0, tol=1e-12)
    summary = sx.LogisticRegression(fit_intercept=fit_intercept).fit(X, y).summary()
    frame = summary.to_frame()
    assert frame.index.unique("class").tolist() == ["1", "2"]
    for ours, expected in (("estimate", theirs.params), ("std_error", theirs.bse), ("p_value", theirs.pvalues)):
        np.testing.assert_allclose(frame[ours], expected.T.ravel(), rtol=1e-5)
    assert (summary.log_likelihood, summary.aic) == pytest.approx((theirs.llf, theirs.aic))
    assert not fit_intercept or summary.inference.null_test.statistic == pytest.approx(theirs.llr)


def test_the_reference_is_the_most_frequent_class_unless_one_is_named(rows):
    X, y = rows
    model = sx.LogisticRegression().fit(X, np.array(["most", "b", "a"])[y])
    usual, other = model.summary().coefficients, model.summary(reference="a").coefficients
    assert list(usual) == ["a", "b"]
    assert other["most"]["x1"].estimate == pytest.approx(-usual["a"]["x1"].estimate)
    assert other["most"]["x1"].std_error == pytest.approx(usual["a"]["x1"].std_error)


def test_a_redundant_column_is_left_out(rows):
    X, y = rows
    model = sx.LogisticRegression().fit(np.column_stack([X, X[:, 0] + X[:, 1]]), y)
    assert model.redundant_ == ["x4"] and model.method_ == "mle"
    np.testing.assert_allclose(
        model.coef_[:, :3] + model.coef_[:, 3:] * [1, 1, 0], sx.LogisticRegression().fit(X, y).coef_, rtol=1e-6
    )


def test_separated_classes_are_named_and_get_the_ridge():
    iris = datasets.load_iris()
    X, y = iris.data, iris.target_names[iris.target]
    with pytest.warns(sx.SeparationWarning, match="'setosa' is separated from all the other classes"):
        assert sx.LogisticRegression().fit(X, y).method_ == "ridge"
    with pytest.raises(sx.InputError, match=r"setosa.*method='ridge'"):
        sx.LogisticRegression(method="mle").fit(X, y)
    with pytest.raises(sx.InputError, match="for two classes"):
        sx.LogisticRegression(method="firth").fit(X, y)


@pytest.mark.parametrize("copies", [1, 400])
def test_a_level_that_one_class_lacks_is_a_separation(rows, copies):
    X, y = np.tile(rows[0], (copies, 1)), np.tile(rows[1], copies)
    X = np.column_stack([X, (y != 2) & (np.arange(len(y)) % 20 == 0)])
    with pytest.warns(sx.SeparationWarning, match="No maximum-likelihood fit exists"):
        assert sx.LogisticRegression().fit(X, y).method_ == "ridge"


@pytest.mark.parametrize("y", [np.arange(60), np.linspace(0, 1, 60)])
def test_an_identifier_or_a_measurement_is_no_target(y):
    with pytest.raises(ValueError, match=r"identifier|continuous"):
        sx.LogisticRegression().fit(np.random.default_rng(0).normal(size=(60, 2)), y)


@pytest.mark.parametrize("groups", [None, np.arange(90) // 3])
def test_the_estimated_leave_one_out_loss_is_near_the_real_one(rows, groups):
    X, y = rows[0][:90], rows[1][:90]
    units = np.arange(90) if groups is None else groups
    losses = np.zeros(90)
    for own in np.unique(units)[:, None] == units:
        losses[own] = -sx.LogisticRegression(5).fit(X[~own], y[~own]).predict_log_proba(X)[own, y[own]]
    estimate = sx.LogisticRegression(5).fit(X, y, groups=groups)._training.fit.estimate
    influence = Influence(
        estimate.objective, estimate.objective.point_of(estimate.trained.parameters), estimate.sampling
    )
    optimism = losses.mean() - influence.training_loss()
    assert influence.leave_one_out_loss() - influence.training_loss() == pytest.approx(optimism, rel=0.1)
