"""One contract for every place where X can live."""

import warnings

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from devices import DEVICES, STRICT_DEVICE, TORCH_DEVICES
from scipy import sparse

import separatrix as sx
from separatrix.matrix import rows as rows_module
from separatrix.matrix.inputs import host_vector

ROWS = 40_000


def memory_mapped(X, y, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r"), y


def uneven_chunks(X, y, folder):
    heights = (7, 0, 15_000, 0, len(X) - 15_007)
    return da.from_array(X, (heights, 3)), da.from_array(y, 9000)


def dask_frame(X, y, folder):
    frame = dd.from_pandas(pd.DataFrame(X).add_prefix("x").assign(y=y), npartitions=3)
    return frame.drop(columns="y"), frame["y"]


LAYOUTS = {
    "dense": lambda X, y, folder: (X, y),
    "fortran": lambda X, y, folder: (np.asfortranarray(X), y),
    "sparse": lambda X, y, folder: (sparse.csc_array(X), y),
    "memory-mapped": memory_mapped,
    "dask": uneven_chunks,
    "dask frame": dask_frame,
    **{name: lambda X, y, folder, place=place: (place(X), place(y)) for name, place in DEVICES.items()},
}


@pytest.fixture(params=LAYOUTS)
def laid_out(request, tmp_path):
    return lambda X, y: LAYOUTS[request.param](X, y, tmp_path)


def table(noise=1.0):
    """Sorted by label, with a timestamp and a rare indicator."""
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, 8))
    y = (X[:, :6] @ random.normal(size=6) + noise * random.logistic(size=ROWS) > 0.5).astype(int)
    X[:, 6], X[:, 7] = 1.7e9 + 1e4 * X[:, 6], random.random(ROWS) < 0.001
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_logistic_fit_is_the_same(laid_out, weighted):
    X, y = table()
    weights = np.arange(ROWS) % 3 if weighted else None
    shift = np.eye(8)[6] * 1.7e9
    expected = sm.GLM(y, sm.add_constant(X - shift), sm.families.Binomial(), freq_weights=weights).fit(tol=1e-12)
    rows, labels = laid_out(X, y)
    model = sx.LogisticRegression(weight_type="frequency").fit(rows, labels, weights)
    np.testing.assert_allclose(model.coef_[0], expected.params[1:], rtol=1e-6, atol=1e-6 * expected.bse[1:].min())
    np.testing.assert_allclose(host_vector(model.predict_proba(rows))[:, 1], expected.predict(), atol=1e-6)
    np.testing.assert_allclose(model.summary("wald").to_frame()["std_error"][1:], expected.bse[1:], rtol=1e-6)


def test_firths_estimate_and_redundant_columns_are_the_same(laid_out):
    X, y = table()
    X[:, 7] *= y
    X[:, 5] = X[:, 0]
    with warnings.catch_warnings(action="ignore"):
        expected, model = sx.LogisticRegression().fit(X, y), sx.LogisticRegression().fit(*laid_out(X, y))
    assert model.method_ == "firth" and len(model.redundant_) == 1
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-6)


@pytest.mark.parametrize("verdict", ["complete", "quasi-complete", "overlap"])
def test_the_verdict_is_the_same(laid_out, verdict):
    X, y = table(noise=verdict != "complete")
    if verdict == "quasi-complete":
        X[:, 7] *= y
    separated = {"complete": ROWS, "quasi-complete": X[:, 7].sum(), "overlap": 0}[verdict]
    result = sx.check(*laid_out(X, y))
    assert (result.verdict, result.separated_rows) == (verdict, separated)
    assert result.verify(X, y) and result.verify(*laid_out(X, y))
    assert [cause.rows for cause in result.causes] == [separated] * (verdict == "quasi-complete")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model", [sx.Perceptron(max_iter=3), sx.MLPClassifier(4, max_iter=5)], ids=["perceptron", "mlp"]
)
def test_sequential_learners_stream_a_table_that_is_sorted_by_label(laid_out, model, monkeypatch):
    monkeypatch.setattr(rows_module, "_PIECE_CELLS", 100_000)
    X, y = table(noise=0)
    rows, labels = laid_out(X, y)
    assert model.fit(rows, labels).score(rows, labels) > 0.97


def test_streaming_in_pieces_changes_no_update(tmp_path, monkeypatch):
    monkeypatch.setattr(rows_module, "_PIECE_CELLS", 100_000)
    X, y = table()
    whole, streamed = (
        sx.Perceptron(max_iter=2, shuffle=False).fit(*data) for data in ((X, y), memory_mapped(X, y, tmp_path))
    )
    np.testing.assert_allclose(streamed.coef_, whole.coef_, rtol=1e-12)


@pytest.mark.parametrize("settings", [{}, {"C": 0.01}, {"C": 0.01, "l1_ratio": 1}, {"C": 1, "fit_intercept": False}])
def test_several_classes_give_the_same_fit(laid_out, settings):
    X, y = table()
    y, X[:, 6] = y + (X[:, 0] + np.random.default_rng(1).logistic(size=ROWS) > 1), X[:, 6] * 1e-9
    here, there = (sx.LogisticRegression(**settings).fit(*data) for data in ((X, y), laid_out(X, y)))
    np.testing.assert_allclose(host_vector(there.predict_proba(laid_out(X, y)[0])), here.predict_proba(X), atol=1e-3)
    if not settings:
        np.testing.assert_allclose(*(each.summary().to_frame().iloc[:, :2] for each in (here, there)), rtol=1e-3)


def test_the_other_learners_and_the_proof_take_several_classes(laid_out):
    X = table()[0][::2, :3].repeat(2, axis=0)
    X += np.eye(3)[y := X.argmax(axis=1)]
    assert sx.check(*laid_out(X, y)).verdict == "complete"
    for model in (sx.Perceptron(), sx.MLPClassifier(max_iter=2, tol=1, n_iter_no_change=1)):
        with warnings.catch_warnings(action="ignore"):
            assert model.fit(*laid_out(X, y)).score(X, y) > 0.99


def test_predictions_stay_where_the_rows_are():
    X, y = table()
    model = sx.LogisticRegression().fit(X, y)
    assert model.predict_proba(DEVICES["array API"](X)).device == STRICT_DEVICE

    def unread(chunk):
        raise RuntimeError("read too early")

    lazy = model.predict_proba(da.from_array(X, 1000).map_blocks(unread, meta=X[:0]))
    assert lazy.shape == (ROWS, 2)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_narrow_floats_give_the_fit_and_the_proof_of_their_exact_values(dtype):
    X, y = table()
    X = X[:, :7] - np.eye(7)[6] * 1.7e9
    X = X.astype(dtype)
    expected = sx.LogisticRegression().fit(X.astype(float), y).predict_proba(X)
    np.testing.assert_allclose(sx.LogisticRegression().fit(X, y).predict_proba(X), expected, atol=2e-4)
    assert sx.check(X, y).verify(X.astype(float), y)


@pytest.mark.parametrize("device", TORCH_DEVICES)
def test_pytorch_tensors_in_bfloat16(device):
    import torch

    X, y = table()
    activations = torch.tensor(X[:, :6], requires_grad=True).to(device, torch.bfloat16)
    exact = activations.detach().cpu().double().numpy()
    model = sx.LogisticRegression().fit(activations, torch.tensor(y))
    expected = sx.LogisticRegression().fit(exact, y).predict_proba(exact)
    np.testing.assert_allclose(model.predict_proba(exact), expected, atol=2e-4)
    assert model.predict(activations).device == activations.device
    assert sx.check(activations, y).verify(exact, y)


def test_the_tuned_ridge_and_robust_errors_are_the_same(laid_out):
    X, y = table()
    groups = np.arange(ROWS) % 500
    expected, model = (sx.LogisticRegression("auto").fit(*data) for data in ((X, y), laid_out(X, y)))
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-3)
    expected, model = (sx.LogisticRegression().fit(*data, groups=groups) for data in ((X, y), laid_out(X, y)))
    np.testing.assert_allclose(model.summary().to_frame().std_error, expected.summary().to_frame().std_error, rtol=1e-5)


def test_labels_stay_with_their_rows_in_a_merged_dask_frame():
    random = np.random.default_rng(0)
    left = pd.DataFrame({"a": random.normal(size=2000), "key": random.integers(200, size=2000)})
    left = left.assign(y=left.a + random.logistic(size=2000) > 0, w=random.integers(1, 4, 2000))
    right = pd.DataFrame({"key": np.arange(200), "b": random.normal(size=200)})
    lazy = dd.from_pandas(left, npartitions=4).merge(dd.from_pandas(right, npartitions=3), on="key")
    found, expected = (sx.LogisticRegression(1).fit(t[["a", "b"]], t.y, t.w) for t in (lazy, left.merge(right)))
    np.testing.assert_allclose(found.coef_, expected.coef_, rtol=1e-6)
    assert found.score(lazy[["a", "b"]], lazy.y) == expected.score(left.merge(right)[["a", "b"]], left.y)
    with pytest.raises(sx.InputError, match="no fixed order"):
        sx.check(lazy[["a", "b"]], left.y.to_numpy())
