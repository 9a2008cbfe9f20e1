"""Calls that were written for scikit-learn, with only the import changed."""

import inspect
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import datasets, linear_model, neural_network
from sklearn.compose import make_column_transformer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import separatrix as sx

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
X, Y = datasets.make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)
KINDS = [sx.LogisticRegression, sx.Perceptron, sx.MLPClassifier]


@pytest.mark.parametrize(
    "theirs",
    [
        linear_model.LogisticRegression,
        linear_model.LogisticRegressionCV,
        linear_model.Perceptron,
        neural_network.MLPClassifier,
    ],
)
def test_every_keyword_is_accepted_at_its_default(theirs):
    defaults = {name: each.default for name, each in inspect.signature(theirs).parameters.items()}
    assert getattr(sx, theirs.__name__)(**defaults).fit(X, Y).score(X, Y) > 0.55


@pytest.mark.parametrize(
    ("pasted", "meant"),
    [
        ({"C": 1, "solver": "lbfgs", "n_jobs": -1, "random_state": 0, "max_iter": 1000, "verbose": 1}, {"C": 1}),
        ({"alpha": 4, "l1_ratio": 1, "solver": "newton-cd"}, {"C": 0.25, "l1_ratio": 1}),
        ({"alpha": 0, "l1_ratio": 0.5}, {"method": "mle"}),
        (linear_model.LogisticRegression().get_params() | {"tol": None}, {"C": 1}),
        ({"penalty": "l2"}, {"C": 1}),
        ({"penalty": "l2", "C": 3, "l1_ratio": 0.5}, {"C": 3}),
        ({"penalty": "l1", "C": 0.1, "solver": "liblinear"}, {"C": 0.1, "l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3, "solver": "saga"}, {"C": 1, "l1_ratio": 0.3}),
        ({"penalty": None, "C": 0.01}, {"method": "mle"}),
        ({"C": 2, "multi_class": "multinomial"}, {"C": 2}),
    ],
)
def test_keywords_mean_what_they_do_there(pasted, meant):
    np.testing.assert_allclose(*(sx.LogisticRegression(**each).fit(X, Y).coef_ for each in (pasted, meant)))


@pytest.mark.parametrize("alphas", [5, [300, 3, 0.03]])
def test_a_grid_of_alphas_chooses_what_it_does_there(alphas):
    settings = {"alphas": alphas, "cv": KFold(3), "scoring": "neg_log_loss", "solver": "newton-cholesky", "tol": 1e-14}
    ours, theirs = (each.LogisticRegressionCV(**settings).fit(X, Y) for each in (sx, linear_model))
    for name in ("alphas_", "alpha_", "coef_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-6)


def test_no_penalty_is_honoured_where_the_default_would_shrink():
    random = np.random.default_rng(0)
    wide, y = random.normal(size=(900, 210)), random.integers(2, size=900)
    assert [sx.LogisticRegression(**each).fit(wide, y).method_ for each in ({}, {"penalty": None})] == ["ridge", "mle"]


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (sx.LogisticRegression(multi_class="ovr"), "OneVsRestClassifier"),
        (sx.LogisticRegression(penalty="elasticnet", l1_ratio=None), "needs l1_ratio"),
        (sx.LogisticRegression(C=1, alpha=1), "not both"),
        (sx.LogisticRegression(alpha=-1), "at least zero"),
        (sx.LogisticRegression(alpha=1, method="firth"), "alpha.* adds a ridge"),
        (sx.LogisticRegressionCV([1, 2], alphas=[1, 2]), "not both"),
        (sx.LogisticRegressionCV(alphas=[-1, 1]), "alphas takes"),
        (sx.LogisticRegression(l1_ratio=2), "from 0 to 1"),
        (sx.LogisticRegression(fit_intercept="no"), "True or False"),
        (sx.Perceptron(penalty="l2"), "LogisticRegression"),
        (sx.Perceptron(early_stopping=True), "`tol` or `max_iter`"),
        (sx.MLPClassifier(learning_rate=0.1), "learning_rate_init"),
    ],
)
def test_what_cannot_be_honoured_says_what_to_do(model, advice):
    with pytest.raises(sx.InputError, match=advice):
        model.fit(X, Y)


@pytest.mark.parametrize("y", [Y, Y == 1])
def test_weights_can_be_set_on_a_fitted_or_a_new_estimator(y):
    theirs = linear_model.LogisticRegression(alpha=100).fit(X, y)
    for model in (sx.LogisticRegression().fit(X, y), sx.LogisticRegression()):
        model.intercept_, model.coef_, model.classes_ = theirs.intercept_, theirs.coef_, theirs.classes_
        np.testing.assert_allclose(model.predict_proba(X), theirs.predict_proba(X))
        np.testing.assert_array_equal(model.predict(X), theirs.predict(X))
        with pytest.raises(sx.InputError, match="no training rows"):
            model.summary()
        model.coef_[:] = 0
        assert np.ptp(model.decision_function(X), axis=0).max() == 0


def test_the_perceptron_of_several_classes_follows_its_rule():
    lines = np.zeros((3, 7))
    for row, label in [*zip(np.column_stack([np.ones(300), X]), Y, strict=True)] * 3:
        scores = lines @ row
        rival = max((other for other in range(3) if other != label), key=lambda other: scores[other])
        if scores[label] <= scores[rival]:
            lines[[label, rival]] += [row, -row]
    model = sx.Perceptron(max_iter=3, shuffle=False, standardize=False, keep_best=False).fit(X, Y)
    np.testing.assert_allclose(np.column_stack([model.intercept_, model.coef_]), lines)
    wine = datasets.load_wine(return_X_y=True)
    assert sx.Perceptron().fit(*wine).score(*wine) == 1


def test_the_perceptron_without_an_intercept_is_scikit_learns():
    settings = {"fit_intercept": False, "max_iter": 4, "shuffle": False, "tol": None}
    ours = sx.Perceptron(standardize=False, keep_best=False, **settings).fit(X, Y == 0)
    np.testing.assert_allclose(ours.coef_, linear_model.Perceptron(**settings).fit(X, Y == 0).coef_)
    assert not sx.Perceptron(fit_intercept=False).fit(X + 5, Y).intercept_.any()


@pytest.mark.parametrize("y", [Y, Y == 1])
@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "sgd", "nesterovs_momentum": True},
        {"solver": "sgd", "nesterovs_momentum": False, "momentum": 0.5},
        {"solver": "adam", "beta_1": 0.7, "beta_2": 0.9, "epsilon": 1e-3},
    ],
)
def test_partial_fit_takes_scikit_learns_steps(y, settings):
    standard = StandardScaler().fit_transform(X)
    settings |= {"hidden_layer_sizes": (5, 4), "activation": "tanh", "alpha": 0, "batch_size": 100, "shuffle": False}
    ours = sx.MLPClassifier(**settings, learning_rate_init=0.05).fit(standard, y)
    theirs = neural_network.MLPClassifier(**settings, learning_rate_init=0.05).partial_fit(
        standard, y, classes=np.unique(y)
    )
    del theirs._optimizer  # so that both start without momentum
    for source, target in zip(ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True):
        source[:] = target
    for _ in range(3):
        for model in (ours, theirs):
            model.partial_fit(standard, y, classes=np.unique(y))
    np.testing.assert_allclose(ours.predict_proba(standard), theirs.predict_proba(standard), atol=1e-4)


def test_partial_fit_learns_from_batches_that_lack_a_class():
    model = sx.MLPClassifier()
    for batch in np.array_split(np.tile(np.arange(300), 8), 600):
        model.partial_fit(X[batch], Y[batch], classes=[0, 1, 2])
    assert model.score(X, Y) > 0.7 and len(model.loss_curve_) == 600


@pytest.mark.parametrize("solver", ["lm", "adam", "sgd"])
def test_a_network_learns_rings_of_three_classes(solver):
    points, rings = datasets.make_gaussian_quantiles(n_samples=600, n_classes=3, random_state=0)
    model = sx.MLPClassifier(solver=solver).fit(points[:400], rings[:400])
    assert model.score(points[400:], rings[400:]) > 0.88


@pytest.mark.parametrize("kind", KINDS)
def test_a_warm_start_goes_on_from_the_last_fit(kind):
    settings = {"C": 1} if kind is sx.LogisticRegression else {"shuffle": False}
    cold, warm = (kind(max_iter=1, warm_start=each, **settings).fit(X, Y) for each in (False, True))
    assert warm.fit(X, Y).loss_curve_[0] != cold.fit(X, Y).loss_curve_[0]


def run(converted, **inputs):
    if sys.version_info >= (3, 15):
        pytest.importorskip("onnxruntime", reason="ONNX Runtime has no build for this Python")
    import onnxruntime

    return onnxruntime.InferenceSession(converted.SerializeToString()).run(None, inputs)


@pytest.mark.parametrize(
    "kind",
    [
        *KINDS,
        lambda: sx.MLPClassifier((5, 4), "relu"),
        lambda: sx.MLPClassifier(3, "sigmoid"),
        lambda: sx.MLPClassifier(3, "identity"),
    ],
)
@pytest.mark.parametrize("y", [Y, Y == 1, np.array(["가", "b", "c"])[Y]])
@pytest.mark.parametrize(("dtype", "is_pipeline"), [(np.float32, True), (np.float64, False)])
def test_onnx_runtime_gives_the_same_answers(kind, y, dtype, is_pipeline):
    rows = X.astype(dtype)
    model = (make_pipeline(StandardScaler(), kind()) if is_pipeline else kind()).fit(rows, y)
    labels, chances = run(sx.to_onnx(model, rows[:1]), X=rows)
    assert labels.tolist() == model.predict(rows).tolist() and chances.shape == (300, len(set(y)))
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(chances, model.predict_proba(rows), atol=1e-5)


def test_onnx_takes_categories_through_a_column_transformer():
    frame = pd.DataFrame({"size": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")}).astype({"kind": object})
    columns = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["kind"]))
    model = make_pipeline(columns, sx.LogisticRegression(1)).fit(frame, Y)
    chances = run(sx.to_onnx(model, frame), **{name: frame[[name]].to_numpy() for name in frame})[1]
    np.testing.assert_allclose(chances, model.predict_proba(frame), atol=1e-5)
    with pytest.raises(sx.InputError, match="ColumnTransformer"):
        sx.to_onnx(sx.LogisticRegression().fit(frame, Y), frame)


def test_onnx_takes_a_polars_example():
    frame = pl.DataFrame({"size": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")})
    columns = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["kind"]))
    model = make_pipeline(columns, sx.LogisticRegression(1)).fit(frame, Y)
    inputs = {name: frame[name].to_numpy()[:, None] for name in frame.columns}
    np.testing.assert_allclose(run(sx.to_onnx(model, frame), **inputs)[1], model.predict_proba(frame), atol=1e-5)


@pytest.mark.parametrize("frame_class", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("columns", [["a", "b", "c"], ["b", "c", "a"]])
def test_onnx_follows_the_columns_of_the_example_and_the_sorted_classes(frame_class, columns):
    table = pd.DataFrame(X[:, :3], columns=["a", "b", "c"]).assign(y=np.where(Y == 0, "case", "control"))
    model = sx.fit(table, "y ~ c + a + b", threshold=0.3)
    converted = sx.to_onnx(model, frame_class(table[columns].to_dict("list")))
    labels, probabilities = run(converted, X=table[columns].to_numpy())
    assert labels.tolist() == model.predict(table).tolist()
    np.testing.assert_allclose(probabilities, model.predict_proba(table))
    with pytest.raises(sx.InputError, match="the model's columns"):
        sx.to_onnx(model, table)


def test_a_networks_weights_can_be_set():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    model = sx.MLPClassifier(2).fit(X, y)
    model.coefs_, model.intercepts_ = [0 * each for each in model.coefs_], [np.zeros(2), np.log([3])]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 0.75)
    with pytest.raises(sx.InputError, match="shapes"):
        model.coefs_ = [np.zeros((3, 3))]
