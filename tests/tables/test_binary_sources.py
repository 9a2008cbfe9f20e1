"""Parquet folders, NumPy files, svmlight and the built-in sets."""

import numpy as np
import pandas as pd
import pytest
from frames import dataset_from_frame
from scipy import sparse
from sklearn import datasets

from separatrix.api.reading import dataset_from_arguments
from separatrix.errors import InputError
from separatrix.tables import builtin
from separatrix.tables.loading import read_dataset
from separatrix.tables.options import ReadOptions

random = np.random.default_rng(0)
X = random.normal(size=(60, 3))
y = random.integers(0, 2, 60)
FRAME = pd.DataFrame(
    {
        "a": np.where(np.arange(60) % 7, X[:, 0], np.nan),
        "b": X[:, 1],
        "c": np.repeat(["p", "q", "q"], 20),
        "y": y,
    }
)


@pytest.fixture
def folder(tmp_path):
    for number, rows in zip((2, 9, 10, 11), np.split(np.arange(60), [1, 25, 25]), strict=True):
        FRAME.iloc[rows].to_parquet(tmp_path / f"part.{number}.parquet", index=False, row_group_size=9)
    (tmp_path / "_SUCCESS").touch()
    return tmp_path


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("options", [ReadOptions(), ReadOptions(missing="fill", terms=("a*c",))])
def test_a_folder_or_a_glob_is_one_table(folder, lazy, options):
    whole = dataset_from_frame(FRAME, options)
    for source in (folder, f"{folder}/part.*.parquet"):
        dataset = read_dataset(source, options, lazy=lazy)
        assert isinstance(dataset.X, np.ndarray) != lazy
        assert dataset.X.shape == whole.X.shape
        np.testing.assert_array_equal(np.asarray(dataset.X), whole.X)
        np.testing.assert_array_equal(dataset.y, whole.y)
        np.testing.assert_array_equal(dataset.row_numbers, whole.row_numbers)
        assert dataset.spec == whole.spec


@pytest.mark.parametrize("lazy", [False, True])
def test_partition_folders_are_columns(tmp_path, lazy):
    FRAME.to_parquet(tmp_path, partition_cols=["c"], index=False)
    dataset = read_dataset(tmp_path, ReadOptions(target="y"), lazy=lazy)
    np.testing.assert_array_equal(np.asarray(dataset.X), dataset_from_frame(FRAME).X)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_column_of_embeddings_stays_single_precision(tmp_path, lazy):
    pd.DataFrame({"v": list(X.astype(np.float32)), "y": y}).to_parquet(tmp_path / "a.parquet")
    dataset = read_dataset(tmp_path, lazy=lazy)
    assert (dataset.spec.names, dataset.X.dtype) == (["v[0]", "v[1]", "v[2]"], np.float32)
    np.testing.assert_array_equal(np.asarray(dataset.X), X.astype(np.float32))


def test_files_that_disagree_are_named(folder):
    FRAME.rename(columns={"b": "z"}).to_parquet(folder / "part.12.parquet")
    with pytest.raises(InputError, match=r"part.12.parquet.*'b', 'z'"):
        read_dataset(folder)
    FRAME.assign(b="text").to_parquet(folder / "part.12.parquet")
    with pytest.raises(InputError, match="'b' has one type"):
        read_dataset(folder)


def test_npz(tmp_path, predict):
    np.savez_compressed(tmp_path / "a.npz", X=X.astype(np.float32), y=np.where(y, "yes", "no"))
    dataset = read_dataset(tmp_path / "a.npz")
    assert (dataset.X.dtype, dataset.decimal, dataset.spec.names) == (np.float32, False, ["x1", "x2", "x3"])
    np.testing.assert_array_equal(dataset.y, y)
    np.savez(tmp_path / "b.npz", X=X)
    scores = [float(row["probability"]) for row in predict(dataset.spec, tmp_path / "b.npz")]
    np.testing.assert_array_equal(scores, X.sum(axis=1))


def test_pickles_in_npz_are_not_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", X=X, y=y.astype(object))
    with pytest.raises(InputError, match="pickled Python objects"):
        read_dataset(tmp_path / "a.npz")


def test_npy_has_its_labels_last(tmp_path):
    np.save(tmp_path / "a.npy", np.column_stack([X, y]))
    dataset = read_dataset(tmp_path / "a.npy")
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.y, y)


def test_arrays_are_not_copied():
    assert np.shares_memory(dataset_from_arguments(X, {"target": y})[0].X, X)
    with pytest.raises(InputError, match="one label for each of the 60 rows"):
        dataset_from_arguments(X, {"target": y[1:]})


def test_svmlight_stays_sparse(read, predict):
    dataset = read("# a comment\n+1 1:0.5 2000000000:2\n-1 7:3\n-1\n")
    assert isinstance(dataset.X, sparse.csr_array)
    assert dataset.spec.names == ["1", "7", "2000000000"]
    assert (dataset.X.toarray().tolist(), dataset.y.tolist()) == (
        [[0.5, 0, 2], [0, 3, 0], [0, 0, 0]],
        [True, False, False],
    )
    assert [row["probability"] for row in predict(dataset.spec, "0 7:4 8:100\n0 1:1\n")] == ["4.0", "1.0"]


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("xor", np.not_equal),
        ("and", np.logical_and),
        ("or", np.logical_or),
        ("nand", lambda a, b: a * b == 0),
    ],
)
def test_gates(name, rule):
    dataset = read_dataset(name)
    assert dataset.X.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    np.testing.assert_array_equal(dataset.y, rule(*dataset.X.T))


def test_parity():
    X, y, names = builtin.generate("parity8")
    assert (len(np.unique(X, axis=0)), names[-1]) == (256, "x8")
    np.testing.assert_array_equal(y, np.logical_xor.reduce(X, axis=1))


def test_spirals_follow_wielands_formula():
    X, y, _ = builtin.generate("spirals")
    step = np.arange(97)
    points = 6.5 * (104 - step) / 104 * np.exp(1j * step * np.pi / 16)
    np.testing.assert_allclose(X[~y] @ [1, 1j], points, atol=1e-6)
    np.testing.assert_array_equal(X[y], -X[~y])


def test_noiseless_shapes_match_scikit_learn():
    for name, (points, labels) in {
        "moons": datasets.make_moons(50, shuffle=False),
        "circles": datasets.make_circles(50, shuffle=False, factor=0.5),
    }.items():
        X, y, _ = builtin.generate(name, rows=50, noise=0)
        np.testing.assert_allclose(X[y], points[labels == 1], atol=1e-6)
        np.testing.assert_allclose(X[~y], points[labels == 0], atol=1e-6)


def test_the_seed_decides_the_noise():
    first, again, other = (read_dataset("blobs", ReadOptions(seed=seed)).X for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


def test_real_sets():
    iris, cancer = datasets.load_iris(), datasets.load_breast_cancer()
    dataset = read_dataset("iris", ReadOptions(positive="setosa"))
    np.testing.assert_array_equal(
        np.column_stack([dataset.X, dataset.y]), np.column_stack([iris.data, iris.target == 0])
    )
    dataset = read_dataset("breast-cancer")
    np.testing.assert_array_equal(dataset.X, cancer.data)
    np.testing.assert_array_equal(dataset.y, cancer.target_names[cancer.target] == "malignant")
    assert dataset.spec.names == [name.replace(" ", "_") for name in cancer.feature_names]
