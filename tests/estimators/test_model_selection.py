"""The estimators inside scikit-learn's model selection, and `LogisticRegressionCV` beside scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn import linear_model
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, cross_val_score, cross_validate

import separatrix as sx

pytestmark = pytest.mark.filterwarnings("ignore:The best C", "ignore::FutureWarning")
X, Y = make_classification(
    300, 8, n_informative=4, n_redundant=0, n_classes=3, weights=[0.6, 0.3], flip_y=0.2, random_state=0
)
ALPHAS = [300.0, 30.0, 10.0, 3.0, 0.3]


def make_leaky_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 2)), columns=["noise", "leak"])
    return table.assign(y=(4 * table.leak + rng.logistic(size=400) > 0).astype(int))


@pytest.mark.parametrize(
    "options",
    [{"formula": "y ~ noise"}, {"target": "y", "drop": ["leak"]}, {"formula": "y ~ . - leak", "model": "perceptron"}],
)
@pytest.mark.parametrize("columns", [["noise", "leak"], ["y", "leak", "noise"]])
def test_clone_does_not_bring_back_a_dropped_column(options, columns):
    table = make_leaky_table()
    model = pickle.loads(pickle.dumps(sx.fit(table, **options)))
    assert cross_val_score(model, table[columns], table.y, scoring="roc_auc", error_score="raise").mean() < 0.6


@pytest.mark.parametrize("convert", [lambda frame: frame, lambda frame: pl.DataFrame(frame.to_dict("list"))])
def test_clone_repeats_the_fit_of_sx_fit(convert):
    table = make_leaky_table().assign(site=np.arange(400) % 3, w=np.linspace(0.5, 2, 400))
    table.loc[:30, "noise"] = np.nan
    options = {"categorical": "site", "reference": "site=2", "missing": "fill", "weight": "w", "positive": 0}
    model = sx.fit(table, "y ~ noise + site * leak", **options)
    from_column = clone(model).fit(convert(table.drop(columns="y")), table.y)
    from_argument = clone(model).fit(convert(table.drop(columns=["y", "w"])), table.y, sample_weight=table.w)
    for refitted in (from_column, from_argument):
        assert refitted.terms_ == model.terms_
        assert refitted.positive_class_ == 0
        np.testing.assert_allclose(refitted.coef_, model.coef_)


def test_clone_refuses_an_array_in_which_it_cannot_find_the_dropped_column():
    table = make_leaky_table()
    model = clone(sx.fit(table, target="y", drop=["leak"]))
    assert model.fit(table[["noise"]], table.y).terms_ == ["noise"]
    with pytest.raises(sx.InputError, match="leak"):
        model.fit(table[["noise", "leak"]].to_numpy(), table.y)


@pytest.mark.parametrize("is_file", [False, True])
def test_score_counts_an_unknown_label_as_wrong(is_file, tmp_path):
    table = pd.DataFrame({"x": X[:, 0], "y": np.array(["c", "b", "a"])[Y]})
    table.to_csv(tmp_path / "table.csv", index=False)
    model = sx.fit(tmp_path / "table.csv" if is_file else table, "y ~ x", positive="a")
    sx.save(model, tmp_path / "model.json")
    assert sx.load(tmp_path / "model.json").score(table, ["typo"] * 300) == 0
    assert model.score(table, ["typo"] * 300) == 0
    assert model.score(table, table.y) == np.mean((model.predict(table) == "a") == (table.y == "a"))


@pytest.mark.parametrize("model", [sx.LogisticRegression(), sx.LogisticRegressionCV(3, cv=GroupKFold(2))], ids=str)
def test_groups_are_routed(model):
    groups = np.arange(300) // 10
    with sklearn.config_context(enable_metadata_routing=True):
        result = cross_validate(model, X, Y, cv=GroupKFold(3), params={"groups": groups}, error_score="raise")
    assert result["test_score"].mean() > 0.5


@pytest.mark.parametrize("y", [Y, np.where(Y == 1, "yes", "no")], ids=["three classes", "two classes"])
@pytest.mark.parametrize(
    "options",
    [
        {"scoring": "neg_log_loss", "class_weight": "balanced"},
        {"scoring": "neg_log_loss", "refit": False},
        {"scoring": "neg_brier_score", "alphas": [30.0, 0.0], "fit_intercept": False},
        {"scoring": "balanced_accuracy"},
    ],
    ids=str,
)
def test_cross_validated_attributes_are_scikit_learns(y, options):
    options = {"alphas": ALPHAS, "cv": StratifiedKFold(3), "use_legacy_attributes": False} | options
    expected = linear_model.LogisticRegressionCV(**options, solver="newton-cholesky", tol=1e-10).fit(X, y)
    actual = sx.LogisticRegressionCV(**options, tol=1e-8).fit(X, y)
    for name in ("scores_", "alpha_", "coef_", "intercept_", "coefs_paths_", "l1_ratios_"):
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), atol=1e-5, err_msg=name)
    assert actual.n_iter_.shape == expected.n_iter_.shape
    if options["scoring"] != "neg_brier_score":  # scikit-learn's scorer has no default positive label for text
        assert actual.score(X, y) == pytest.approx(expected.score(X, y), abs=1e-6)


def test_default_scoring_chooses_by_log_loss_and_scores_by_accuracy():
    default = sx.LogisticRegressionCV(alphas=ALPHAS).fit(X, Y)
    explicit = sx.LogisticRegressionCV(alphas=ALPHAS, scoring="neg_log_loss").fit(X, Y)
    np.testing.assert_array_equal(default.scores_, explicit.scores_)
    assert default.score(X, Y) == accuracy_score(Y, default.predict(X))
    assert explicit.score(X, Y) == pytest.approx(-log_loss(Y, explicit.predict_proba(X)))


def test_infinite_c_can_be_chosen():
    model = sx.LogisticRegressionCV([1e-6, np.inf]).fit(X, Y)
    assert (model.C_, model.alpha_, model.method_) == (np.inf, 0, "mle")
    np.testing.assert_allclose(model.coef_, sx.LogisticRegression().fit(X, Y).coef_)


def test_fold_without_a_class_warns_and_never_predicts_it():
    with pytest.warns(UserWarning, match="no training row of the class"):
        model = sx.LogisticRegressionCV(3, cv=KFold(3), scoring="accuracy").fit(*load_iris(return_X_y=True))
    assert not model.scores_.any()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model",
    [
        sx.LogisticRegression(),
        sx.LogisticRegression(1),
        sx.LogisticRegressionCV(3),
        sx.Perceptron(),
        sx.MLPClassifier(),
    ],
    ids=str,
)
def test_class_of_weight_zero_is_not_predicted(model):
    model.set_params(class_weight={2: 0}).fit(X, Y)
    assert model.classes_.tolist() == [0, 1, 2]
    assert set(model.predict(X)) == {0, 1}


def test_class_of_weight_zero_does_not_change_the_odds_of_the_others():
    actual = sx.LogisticRegression(class_weight={2: 0}).fit(X, Y).predict_proba(X)
    expected = sx.LogisticRegression().fit(X[Y < 2], Y[Y < 2]).predict_proba(X)
    np.testing.assert_allclose(actual[:, :2], expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore::separatrix.SeparationWarning")
def test_class_weights_do_not_weaken_the_tuned_penalty_on_noise():
    noise = np.random.default_rng(0).normal(size=(300, 250))
    model = sx.LogisticRegression(class_weight="balanced").fit(noise, np.arange(300) < 30)
    assert model.decision_function(noise).std() < 1


@pytest.mark.parametrize("tol", [1e-3, 1e-5])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_tol_bounds_the_relative_error_of_the_weights(tol, l1_ratio):
    rows, y = load_iris(return_X_y=True)
    actual, expected = (sx.LogisticRegression(10, l1_ratio=l1_ratio, tol=value).fit(rows, y) for value in (tol, None))
    assert np.abs(actual.coef_ - expected.coef_).max() < tol * np.abs(expected.coef_).max()


def test_max_iter_of_zero_gives_zero_weights():
    with pytest.warns(sklearn.exceptions.ConvergenceWarning):
        model = sx.LogisticRegression(1, max_iter=0).fit(X, Y)
    assert model.n_iter_.tolist() == [0]
    assert not model.coef_.any()
