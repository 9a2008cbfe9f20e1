"""The order of the classes, the precision of the outputs, edits of the weights, and pickles."""

import copy
import pickle
import pickletools
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression as PeerLogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score

import separatrix as sx
from separatrix.training.settings import SETTINGS

ESTIMATOR_CLASSES = [sx.LogisticRegression, sx.Perceptron, sx.MLPClassifier]
X, Y = make_classification(200, 6, n_informative=4, n_redundant=0, n_classes=3, random_state=0)


def make_study(labels=("control", "case")):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=300), "site": rng.choice(["a", "b"], 300)})
    levels = np.linspace(-1, 1, len(labels) + 1)[1:-1]
    return table.assign(y=np.array(labels)[np.digitize(2 * table.x + rng.logistic(size=300), levels)])


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_parameters_are_the_fields_of_the_settings(estimator_class):
    actual, expected = (
        {name: parameter.default for name, parameter in signature(function).parameters.items()}
        for function in (estimator_class, SETTINGS[estimator_class.kind])
    )
    assert actual == expected


@pytest.mark.parametrize("kind", ["logistic", "perceptron", "mlp"])
def test_classes_are_sorted_when_the_positive_class_sorts_first(kind, tmp_path):
    table = make_study()
    fitted = sx.fit(table, "y ~ x", model=kind)
    sx.save(fitted, tmp_path / "model.json")
    for model in (fitted, sx.load(tmp_path / "model.json")):
        assert model.classes_.tolist() == ["case", "control"]
        assert model.positive_class_ == "case"
        assert get_scorer("roc_auc")(model, table, table.y) == pytest.approx(
            roc_auc_score(table.y == "case", table.x), abs=0.01
        )
        np.testing.assert_array_equal(model.predict(table) == "control", model.decision_function(table) > 0)


def test_weights_follow_the_sorted_classes_and_the_summary_the_positive_class():
    table = make_study()
    model = sx.fit(table, "y ~ x", threshold=0.2)
    expected = PeerLogisticRegression(alpha=0, tol=1e-10).fit(table[["x"]], table.y)
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-6)
    np.testing.assert_allclose(model.predict_proba(table), expected.predict_proba(table[["x"]]), rtol=1e-6)
    assert model.summary().to_frame().estimate["x"] == pytest.approx(-expected.coef_[0, 0])
    np.testing.assert_array_equal(model.predict(table) == "case", model.predict_proba(table)[:, 0] >= 0.2)
    lower, upper = model.predict_interval(table).T
    assert (lower < model.predict_proba(table)[:, 1]).all()
    assert (model.predict_proba(table)[:, 1] < upper).all()
    assert sx.evaluate(model, table, table.y).sensitivity == np.mean(model.predict(table)[table.y == "case"] == "case")


def test_several_classes_are_sorted_as_text():
    table = make_study(("1", "2", "10"))
    model = sx.fit(table, "y ~ x")
    expected = PeerLogisticRegression(alpha=0, tol=1e-10).fit(table[["x"]], table.y)
    assert model.classes_.tolist() == ["1", "10", "2"]
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(table), expected.predict_proba(table[["x"]]), atol=1e-5)
    bounds = model.predict_interval(table)
    assert (bounds[..., 0] < model.predict_proba(table)).all()
    assert (model.predict_proba(table) < bounds[..., 1]).all()


@pytest.mark.parametrize("labels", [("control", "case"), ("1", "2", "10")])
def test_edited_weights_of_reordered_classes_take_effect(labels, tmp_path):
    table = make_study(labels)
    model = sx.fit(table, "y ~ x")
    model.coef_[-1] += 3
    model.intercept_ = model.intercept_ + np.arange(1, len(model.coef_) + 1)
    sx.save(model, tmp_path / "model.json")
    expected = np.squeeze(table[["x"]].to_numpy() @ model.coef_.T + model.intercept_)
    for same_model in (model, sx.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(same_model.decision_function(table), expected)
    with pytest.raises(sx.InputError, match="no training rows"):
        model.summary()


@pytest.mark.parametrize("estimator_class", [*ESTIMATOR_CLASSES, sx.LogisticRegressionCV])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_outputs_have_the_precision_of_the_input(estimator_class, dtype):
    model = estimator_class().fit(X.astype(dtype), Y)
    weights = model.coefs_[0] if estimator_class is sx.MLPClassifier else model.coef_
    assert weights.dtype == dtype
    scores = model.decision_function(X.astype(dtype))
    assert scores.dtype == dtype
    weights[...] = 0
    assert np.ptp(model.decision_function(X.astype(dtype)), axis=0).max() == 0


def test_weights_stay_float64_where_rounding_would_change_the_model():
    shifted = (X + 1e5).astype(np.float32)
    model = sx.LogisticRegression().fit(shifted, Y == 0)
    scores = shifted.astype(float) @ model.coef_[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(shifted), scores, atol=1e-5)


def test_one_hot_columns_get_the_weights_of_minimum_norm():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 6, 2000)
    y = 3.0 * (levels == 5) - 1 + rng.logistic(size=2000) > 0
    model = sx.LogisticRegression().fit(np.eye(6)[levels], y)
    rates = np.bincount(levels, y) / np.bincount(levels)
    log_odds = np.log(rates / (1 - rates))
    np.testing.assert_allclose(model.coef_[0], log_odds - log_odds.mean(), atol=1e-7)
    assert SelectFromModel(model, prefit=True).get_support(indices=True).tolist() == [5]
    assert "Left out as redundant: 'x6'" in str(model.summary())


def test_collinear_columns_get_the_limit_of_the_ridge():
    collinear = np.column_stack([X, X[:, 0] - 2 * X[:, 1] + 7])
    expected = PeerLogisticRegression(alpha=1e-6, solver="newton-cholesky", tol=1e-12).fit(collinear, Y)
    np.testing.assert_allclose(sx.LogisticRegression().fit(collinear, Y).coef_, expected.coef_, atol=1e-5)


def test_relation_that_holds_only_up_to_rounding_does_not_change_the_scores():
    tiny = 1e-9 * X[:, 0]
    nearly_collinear = np.column_stack([tiny, X[:, 1], X[:, 1] + 30 * tiny])
    expected = sx.LogisticRegression().fit(X[:, :2], Y == 0).decision_function(X[:, :2])
    actual = sx.LogisticRegression().fit(nearly_collinear, Y == 0).decision_function(nearly_collinear)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_sparsify_changes_the_type_of_the_weights_and_no_prediction():
    model = sx.LogisticRegression(0.02, l1_ratio=1).fit(X, Y)
    weights = model.coef_.copy()
    probabilities = model.predict_proba(X)
    assert sparse.issparse(model.sparsify().coef_)
    assert 0 < model.coef_.nnz == np.count_nonzero(weights) < weights.size
    np.testing.assert_array_equal(model.predict_proba(X), probabilities)
    np.testing.assert_array_equal(model.densify().coef_, weights)


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_reading_attributes_changes_nothing(estimator_class):
    model = estimator_class().fit(X, Y == 0)
    model.threshold = 0.5 if estimator_class is sx.Perceptron else 0.3
    state = dict(vars(model))
    pickled = pickle.dumps(model)
    for name in dir(model):
        getattr(model, name, None)
    model.predict(X)
    assert vars(model).keys() == state.keys()
    assert all(vars(model)[name] is value for name, value in state.items())
    assert pickle.dumps(model) == pickled


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", ["logistic", "perceptron", "mlp"])
def test_pickle_names_only_the_estimators_own_module(kind):
    table = make_study()
    model = sx.fit(table, "y ~ x * site + I(x^2)", model=kind, record=True, max_iter=40, cv=2)
    pickled = pickle.dumps(model)
    texts = {argument for _, argument, _ in pickletools.genops(pickled) if isinstance(argument, str)}
    assert {text for text in texts if text.startswith("separatrix.")} == {type(model).__module__}
    for restored in (pickle.loads(pickled), copy.deepcopy(model)):
        np.testing.assert_array_equal(restored.decision_function(table), model.decision_function(table))
        assert restored.model_.spec == model.model_.spec
        assert restored.stop_reason_ == model.stop_reason_


def test_pickle_of_another_format_says_what_to_do():
    with pytest.raises(sx.InputError, match=r"sx\.save"):
        sx.Perceptron().__setstate__({"max_iter": 5})


def test_summary_asks_what_integer_weights_mean():
    weights = np.arange(200) % 3 + 1
    model = sx.LogisticRegression().fit(X, Y == 0, weights)
    frequency_model = sx.LogisticRegression(weight_type="frequency").fit(X, Y == 0, weights)
    np.testing.assert_array_equal(model.coef_, frequency_model.coef_)
    assert frequency_model.summary().inference.observations == weights.sum()
    for ask_for_errors in (model.summary, lambda: model.predict_interval(X)):
        with pytest.raises(sx.InputError, match="weight_type="):
            ask_for_errors()
    assert model.fit(X, Y == 0, weights > 1).summary().inference.observations == np.sum(weights > 1)
