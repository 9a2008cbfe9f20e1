"""What `plot_boundary` draws, against the model's own predictions."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import separatrix as sx

MODELS = {
    "logistic": sx.LogisticRegression,
    "network": lambda: sx.MLPClassifier(3),
    "pipeline": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    "no probabilities": SVC,
    "tied votes": lambda: KNeighborsClassifier(4),
    "moved threshold": lambda: FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
}


@pytest.mark.parametrize("name", MODELS)
def test_colours_and_rings_follow_the_predictions(name, drawn, noisy):
    X, y = noisy(80, 2)
    model = MODELS[name]().fit(X, y)
    assert sx.plot_boundary(model, X, y, drawn.ax) is drawn.ax
    assert drawn.shows("y = 0", X[y == 0]) and drawn.shows("y = 1", X[y == 1])
    assert drawn.shows("mistake", X[model.predict(X) != y])

    for line in drawn.ax.lines:
        line.set_visible(False)
    probes = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (400, 2))
    blueness = drawn.blueness(probes)
    tinted = np.abs(blueness) > 8
    assert tinted.mean() > 0.6
    assert np.mean((blueness > 0)[tinted] == model.predict(probes)[tinted]) > 0.99


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-5, 0.008), (1e5, 1.7e9)])
def test_axes_fit_the_data_and_the_line_is_the_boundary(scale, offset, drawn, noisy):
    X, y = noisy(60, 2)
    X = X * scale + offset
    model = sx.LogisticRegression().fit(X, y)
    sx.plot_boundary(model, X, y, drawn.ax)
    for (low, high), values in zip((drawn.ax.get_xlim(), drawn.ax.get_ylim()), X.T, strict=True):
        assert low < values.min() and values.max() < high and high - low < 1.3 * np.ptp(values)
    assert np.abs(model.decision_function(drawn.points("boundary"))).max() < 1e-6


def test_one_column_gets_the_sigmoid(drawn, noisy):
    X, y = noisy(50, 1)
    model = LogisticRegression().fit(X, y)
    sx.plot_boundary(model, X, y, drawn.ax)
    curve = drawn.points("probability")
    np.testing.assert_allclose(curve[:, 1], model.predict_proba(curve[:, :1])[:, 1])
    np.testing.assert_allclose(drawn.points("boundary")[:, 0], -model.intercept_[0] / model.coef_[0, 0])


@pytest.mark.parametrize("name", ["logistic", "pipeline"])
def test_a_linear_model_is_projected_so_that_the_line_is_its_boundary(name, drawn, noisy):
    X, y = noisy(150, 7)
    model = MODELS[name]().fit(X, y)
    sx.plot_boundary(model, X, y, drawn.ax)
    scores = model.decision_function(X)
    np.testing.assert_allclose(np.sort(drawn.points("y = 1")[:, 0]), np.sort(scores[y == 1]))
    np.testing.assert_allclose(drawn.points("boundary")[:, 0], 0, atol=1e-9)
    assert "slice" not in drawn.caption


def test_a_network_is_sliced_along_the_columns_that_matter(drawn):
    X = np.random.default_rng(0).normal(size=(301, 5))
    y = X[:, 1] * X[:, 3] > 0
    model = sx.MLPClassifier(6).fit(X, y)
    sx.plot_boundary(model, X, y, drawn.ax)
    assert (drawn.ax.get_xlabel(), drawn.ax.get_ylabel()) == ("x2", "x4") and "slice" in drawn.caption
    on_slice = np.tile(np.median(X, axis=0), (len(drawn.points("boundary")), 1))
    on_slice[:, [1, 3]] = drawn.points("boundary")
    assert np.abs(model.predict_proba(on_slice)[:, 1] - 0.5).max() < 0.05


def test_a_line_on_xor_has_no_boundary(drawn, xor):
    sx.plot_boundary(sx.LogisticRegression().fit(*xor), *xor, drawn.ax)
    assert not len(drawn.points("boundary")) and "Every probability is 0.5" in drawn.caption


@pytest.mark.parametrize("library", [pd, pl])
def test_a_pipeline_on_a_frame_with_text(library, drawn, noisy):
    X, _ = noisy(120, 2)
    plan = np.random.default_rng(0).choice(["basic", "plus", "trial"], 120)
    frame = library.DataFrame({"age": X[:, 0], "plan": plan, "fee": X[:, 1]})
    y = pd.Series(np.where(X[:, 0] + (plan == "trial") > 0, "yes", "no"), name="left")
    encoder = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression()).fit(frame, y)
    sx.plot_boundary(model, frame, y, drawn.ax, columns=("age", "plan"))
    assert [label.get_text() for label in drawn.ax.get_yticklabels()] == ["basic", "plus", "trial"]
    places = np.column_stack([X[:, 0], np.unique(plan, return_inverse=True)[1]])
    assert drawn.shows("left = yes", places[y == "yes"])


def test_gaps_and_categorical_types_reach_the_model(drawn, noisy):
    X, y = noisy(120, 2)
    X[:3, 0] = np.nan
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": pd.Categorical(["p", "q"] * 60)})
    model = HistGradientBoostingClassifier(max_iter=5).fit(frame, y)
    sx.plot_boundary(model, frame, y, drawn.ax, columns=(0, 1))
    assert "Not drawn: 3 rows" in drawn.caption and len(drawn.points("boundary"))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, (7000, 4))])
def test_large_data_is_a_sample_that_says_so(store, drawn, noisy):
    X, y = noisy(20_000, 4)
    model = sx.LogisticRegression().fit(X, y)
    sx.plot_boundary(model, store(X), y, drawn.ax, max_rows=300)
    assert "A sample of 300 of the 20,000 rows" in drawn.caption
    shown = drawn.points("y = 1")[:, 0]
    assert abs(len(shown) - 300 * y.mean()) <= 1
    assert np.abs(shown[:, None] - model.decision_function(X[y == 1])).min(axis=1).max() < 1e-9


def test_a_rare_class_is_not_sampled_away(drawn, noisy):
    X, _ = noisy(50_000, 2)
    y = np.arange(len(X)) % 10_000 == 7
    sx.plot_boundary(LogisticRegression().fit(X, y), X, y, drawn.ax)
    assert drawn.shows("y = True", X[y]) and "more than its share" in drawn.caption


@pytest.mark.parametrize(("model", "view"), [(SGDClassifier(random_state=0), "edge-on"), (BernoulliNB(), "slice")])
def test_wide_sparse_rows(model, view, drawn):
    X = sparse.random_array((400, 20_000), density=0.002, format="csr", rng=0)
    y = np.arange(400) % 2
    sx.plot_boundary(model.fit(X, y), X, y, drawn.ax)
    assert view in drawn.caption and f"{'All' if model.score(X, y) == 1 else 'of'} 400 rows" in drawn.caption


def test_bad_input_is_named(drawn, noisy):
    X, y = noisy(40, 3)
    model = sx.LogisticRegression().fit(X, y)
    for arguments, options, message in [
        ((X, y, model), {}, "fitted classifier"),
        ((model, X, y[1:]), {}, "40 rows"),
        ((model, X, y + 1), {}, "labels other than"),
        ((model, X[:, :2], y), {}, "2 features"),
        ((model, X, y), {"columns": (0, 0)}, "two different"),
        ((model, X, y), {"columns": ("x1", "x9")}, "no column"),
        ((SVC().fit(X, np.arange(40) % 3), X, y + 5), {}, "labels other than"),
    ]:
        with pytest.raises(sx.InputError, match=message):
            sx.plot_boundary(*arguments, drawn.ax, **options)
