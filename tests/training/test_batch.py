"""Fits that share X, against the same fits made alone and against scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model, metrics, model_selection
from sklearn.utils.class_weight import compute_sample_weight

import separatrix as sx
from separatrix.training.batch import fits

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning"),
]
CS = [0.003, 0.1, 3.0]


def drawn(rows, columns, targets=4, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1)) + random.normal(size=columns)
    scores = (X - X.mean(axis=0)) @ random.normal(size=(columns, targets)) * 2 / columns**0.5
    return X, (scores + random.logistic(size=scores.shape) > np.linspace(0, 2, targets)) * 1, random.uniform(0, 2, rows)


@pytest.fixture
def stays_in_the_batch(monkeypatch):
    monkeypatch.setattr(fits.Batch, "_alone", None)


@pytest.mark.parametrize("settings", [{}, {"fit_intercept": False}, {"class_weight": "balanced"}], ids=str)
@pytest.mark.parametrize("shape", ["small", "float32", "sparse", "wide", "many columns", "far from zero"])
def test_each_target_is_its_own_fit(shape, settings, stays_in_the_batch):
    sizes = {"small": (300, 8), "wide": (90, 900), "many columns": (1000, 1200)}
    X, Y, weights = drawn(*sizes.get(shape, (12_000, 30)))
    X = sparse.csr_array(X * (X > 0.5)) if shape == "sparse" else X.astype("f4") if shape == "float32" else X
    X = X + 1e6 if shape == "far from zero" and not settings else X
    model = sx.LogisticRegression(0.3, **settings).fit(X, Y, weights)
    alone = [sx.LogisticRegression(0.3, tol=1e-14, **settings).fit(X, y, weights) for y in Y.T]
    closeness = {"small": 1e-7, "float32": 1e-3}.get(shape, 1e-4)
    np.testing.assert_allclose(model.coef_, np.vstack([each.coef_ for each in alone]), atol=closeness)
    expected = np.column_stack([each.predict_proba(X)[:, 1] for each in alone])
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=closeness)


@pytest.mark.parametrize("settings", [{}, {"C": 1, "l1_ratio": 1}, {"C": "auto"}, {"C": 1e9}], ids=str)
def test_so_it_is_for_every_estimate_on_rough_columns(settings):
    X, Y, _ = drawn(200, 5)
    X[0, 0], X[:, 1], Y[:, 3] = 1e7, X[:, 1] * 1e-4, X[:, 2] > np.median(X[:, 2])
    model = sx.LogisticRegression(**settings).fit(X, Y)
    for part, y in zip(model.estimators_, Y.T, strict=True):
        alone = sx.LogisticRegression(**settings).fit(X, y)
        assert part.method_ == alone.method_
        np.testing.assert_allclose(part.predict_proba(X), alone.predict_proba(X), atol=1e-4)


def test_many_targets_behave_as_one_estimator():
    X, Y, _ = drawn(200, 3)
    frame, targets = (
        pd.DataFrame(X, columns=[*"abc"]).assign(g=["p", "q"] * 100),
        pd.DataFrame(Y == 1, columns=[*"wxyz"]),
    )
    model = pickle.loads(pickle.dumps(sx.LogisticRegression(1, threshold=0.3).fit(frame, targets)))
    assert (model.predict(frame) == (model.predict_proba(frame) >= 0.3)).all() and model.predict(frame).dtype == bool
    assert model.score(frame, targets) == metrics.accuracy_score(targets, model.predict(frame))
    model.coef_ = 0 * model.coef_
    assert np.ptp(model.decision_function(frame), axis=0).max() == 0
    with pytest.raises(sx.InputError, match="holds 4 models"):
        model.summary()
    assert model.fit(X, Y[:, 0]).predict(X).shape == (200,)
    with pytest.raises(sx.InputError, match="'x' has only one class"):
        model.fit(X, targets.assign(x=True))
    with pytest.raises(sx.InputError, match="only 0 and 1"):
        model.fit(X, Y + 1)


def test_a_fit_that_was_cut_short_says_so():
    X, Y, _ = drawn(300, 8)
    with pytest.warns(UserWarning, match=r"For Y\[:, 0\]: The fit has not reached.*3 more targets"):
        sx.LogisticRegression(1, max_iter=2).fit(X, Y)


@pytest.mark.parametrize(("classes", "dtype"), [(2, "f4"), (2, "f8"), (3, "f8")])
def test_a_wide_fit_meets_the_conditions_of_the_optimum(classes, dtype):
    X, Y, weights = drawn(120, 2500)
    X[7], y = X[6], Y[:, : classes - 1].sum(axis=1)
    model = sx.LogisticRegression(0.1).fit(X := X.astype(dtype), y, weights)
    errors = ((y[:, None] == model.classes_) - model.predict_proba(X)) * weights[:, None]
    np.testing.assert_allclose(model.coef_, 0.1 * (errors.T @ X)[-len(model.coef_) :], atol=2e-5)
    assert np.abs(errors.sum(axis=0)).max() < 1e-4


@pytest.mark.parametrize(
    ("shape", "classes", "scoring", "settings"),
    [
        ((200, 6), 2, "neg_log_loss", {}),
        ((200, 6), 3, "neg_log_loss", {"class_weight": "balanced"}),
        ((200, 6), 2, "roc_auc", {"fit_intercept": False}),
        ((200, 6), 3, "accuracy", {}),
        ((200, 6), 3, "f1_macro", {}),
        ((60, 300), 3, "neg_log_loss", {}),
        ((9000, 12), 3, "neg_log_loss", {}),
    ],
    ids=str,
)
def test_cross_validation_is_scikit_learns(shape, classes, scoring, settings):
    X, Y, _ = drawn(*shape)
    y, groups = np.array([*"abc"])[Y[:, : classes - 1].sum(axis=1)], np.arange(len(X)) % 20
    folds = model_selection.GroupKFold(4)
    ours = sx.LogisticRegressionCV(CS, cv=folds, scoring=scoring, tol=1e-13, **settings).fit(X, y, groups=groups)
    # As in scikit-learn's LogisticRegressionCV, class weights are those of all the rows, and weight the scores too.
    weights = compute_sample_weight(settings.get("class_weight"), y)
    settings = {name: value for name, value in settings.items() if name != "class_weight"}
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=1e-11, max_iter=1000, **settings)
    search = model_selection.GridSearchCV(peer, {"alpha": 1 / np.array(CS)}, cv=folds, scoring=scoring)
    search.fit(X, y, groups=groups, sample_weight=weights)
    expected = [search.cv_results_[f"split{fold}_test_score"] for fold in range(4)]
    np.testing.assert_allclose(ours.scores_, expected, atol=1e-5)
    assert search.best_params_["alpha"] == 1 / ours.C_
    np.testing.assert_allclose(ours.predict_proba(X), search.predict_proba(X), atol=1e-5)


def test_cross_validation_of_the_elastic_net_is_that_of_single_fits():
    X, Y, weights = drawn(200, 6)
    y, folds = Y[:, 0], list(model_selection.ShuffleSplit(3, random_state=0).split(X))
    model = sx.LogisticRegressionCV(CS, cv=folds, l1_ratios=[0.0, 1.0]).fit(X, y, weights)
    kept, held = folds[1]
    alone = sx.LogisticRegression(CS[1], l1_ratio=1).fit(X[kept], y[kept], weights[kept])
    loss = metrics.log_loss(y[held], alone.predict_proba(X[held]), sample_weight=weights[held])
    assert model.scores_[1, 1, 1] == pytest.approx(-loss, abs=1e-3)
    best = sx.LogisticRegression(model.C_, l1_ratio=model.l1_ratio_).fit(X, y, weights)
    np.testing.assert_allclose(model.coef_, best.coef_, atol=1e-6)


def test_it_says_when_the_best_c_is_at_an_end(tmp_path):
    X, Y, _ = drawn(400, 6)
    with pytest.warns(UserWarning, match="is the largest in the grid"):
        assert sx.LogisticRegressionCV([1e-4, 1e-5]).fit(X, Y[:, 0]).is_at_edge_
    model = sx.LogisticRegressionCV(use_legacy_attributes=True).fit(X, Y[:, 0])
    assert not model.is_at_edge_ and model.scores_[1].shape == (5, 10)
    sx.save(model, tmp_path / "model.json")
    assert model.C_[0] == sx.load(tmp_path / "model.json").C


def test_groups_keep_memorised_rows_from_choosing_a_weak_penalty():
    random = np.random.default_rng(0)
    groups = np.arange(300) // 5
    X, y = random.normal(size=(60, 80))[groups] + 0.05 * random.normal(size=(300, 80)), groups % 2
    assert sx.LogisticRegressionCV().fit(X, y, groups=groups).C_ < 0.1 < 100 < sx.LogisticRegressionCV().fit(X, y).C_


def test_the_folds_of_fit_are_the_same_in_a_batch_and_one_by_one():
    X, Y, _ = drawn(300, 6)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=Y[:, 0], w=np.arange(300) % 3 + 1)
    together, apart = (
        sx.fit(frame, target="y", weight="w", weight_type="frequency", C=0.1, cv=4, record=each).held_out_
        for each in (False, True)
    )
    assert together.log_loss == pytest.approx(apart.log_loss, abs=1e-6)
