import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

import separatrix as sx

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KINDS = [sx.LogisticRegression, sx.Perceptron, sx.MLPClassifier]


def excused(estimator):
    if not isinstance(estimator, sx.Perceptron):
        return {}
    reason = "The result depends on the order of the rows, which repeating them changes."
    return {f"check_sample_weight_equivalence_on_{layout}_data": reason for layout in ("dense", "sparse")}


@parametrize_with_checks(
    [
        *(kind() for kind in KINDS),
        sx.LogisticRegression(C=1.0),
        sx.LogisticRegressionCV([0.1, 1.0], cv=3),
        sx.LogisticRegression(1.0, l1_ratio=0.5),
    ],
    expected_failed_checks=excused,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kind", "grid"),
    list(zip(KINDS, [{"C": [None, 1]}, {"max_iter": [5, 50]}, {"alpha": [0.1, 1]}], strict=True)),
)
def test_in_a_pipeline_in_a_grid_search(kind, grid):
    X = np.random.default_rng(0).normal(size=(150, 2))
    pipeline = make_pipeline(PolynomialFeatures(include_bias=False), GridSearchCV(kind(), grid, cv=3))
    assert pipeline.fit(X, X[:, 0] * X[:, 1] > 0).score(X, X[:, 0] * X[:, 1] > 0) > 0.9


def test_a_grid_search_in_two_processes_gives_the_same_scores():
    X, y = make_classification(300, 5, random_state=0)
    alone, together = (
        GridSearchCV(sx.LogisticRegression(), {"C": [0.01, 1]}, n_jobs=jobs).fit(X, y) for jobs in (1, 2)
    )
    np.testing.assert_array_equal(alone.cv_results_["mean_test_score"], together.cv_results_["mean_test_score"])


@pytest.mark.parametrize("kind", KINDS)
def test_one_against_the_rest(kind):
    X, y = load_iris(return_X_y=True)
    assert OneVsRestClassifier(kind()).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), (False, True), (0.5, 2.5)])
def test_frames_keep_their_names_and_labels_their_type(frame, labels):
    X = frame({"hours": [1, 2, 3, 4, 5, 6], "sleep": [0.5, 0.1, 0.3, 0.2, 0.6, 0.1]})
    y = [labels[at] for at in (0, 0, 0, 1, 1, 1)]
    model = sx.Perceptron().fit(X, y)
    assert model.predict(X).tolist() == y and model.classes_.tolist() == list(labels)
    assert model.score(X, y) == 1
    assert "·hours" in model.hyperplane_.equation()
    with pytest.raises(ValueError, match="feature names"):
        model.predict(X[["sleep", "hours"]])


def test_a_score_of_zero_predicts_the_positive_class():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    model = sx.LogisticRegression().fit(X, ["a", "b", "b", "a"])
    assert model.decision_function(X).tolist() == [0] * 4 and model.predict(X).tolist() == ["b"] * 4


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [50, 100_000])
def test_a_value_that_is_not_finite_is_located(kind, rows):
    X, y = make_classification(rows, 4, random_state=0)
    model = kind().fit(X[:50], y[:50])
    X[rows - 3, 2] = np.inf
    for call in (lambda: model.predict(X), lambda: kind().fit(X, y)):
        with pytest.raises(ValueError, match=rf"infinity, first at X\[{rows - 3}, 2\]"):
            call()


@pytest.mark.parametrize(
    "model",
    [
        sx.LogisticRegression(C=0),
        sx.LogisticRegression(solver="typo"),
        sx.LogisticRegression(class_weight={"typo": 2}),
        sx.Perceptron(max_iter=0),
        sx.MLPClassifier((0,)),
        sx.MLPClassifier(activation="swish"),
        sx.MLPClassifier((10**5, 10**5)),
    ],
)
def test_a_bad_setting_is_refused(model):
    with pytest.raises(sx.InputError):
        model.fit([[0], [1]], [0, 1])
