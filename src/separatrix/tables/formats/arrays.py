"""Matrices: in memory, in NumPy's files, or in the sparse text format of LIBSVM, `label index:value ...`."""

import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from separatrix.errors import InputError
from separatrix.matrix.layouts import is_sparse
from separatrix.tables.formats.request import Request, reading_as, require_own_process, rows_per_batch
from separatrix.tables.limits import MAX_TERMS
from separatrix.tables.quoting import listed
from separatrix.tables.spelling import unique_names
from separatrix.tables.table import Table, array_table, cell_text

_LINES_PER_BATCH = 20_000


def numpy_tables(path: Path, request: Request) -> Iterator[Table]:
    """`.npz` holds X and y. `.npy` is one matrix, with the labels as its last column."""
    name, y, names = request.name, None, None
    with reading_as("a NumPy file", name):
        if not isinstance(X := np.load(path, mmap_mode="r"), np.ndarray):
            with X as archive:
                keys = {key.lower(): key for key in archive}
                if "x" not in keys or ("y" not in keys and not request.in_batches):
                    raise InputError(f"{name} must hold arrays named X and y. It has {listed(list(archive))}.")
                try:
                    X, y, names = (archive[keys[key]] if key in keys else None for key in ("x", "y", "feature_names"))
                except ValueError as error:
                    if "pickle" not in str(error):
                        raise
                    raise InputError(
                        f"{name} holds pickled Python objects, and loading those could run code. Save text labels with "
                        "y.astype(str)."
                    ) from None
    whole = table_from_arrays(name, X, y, names)
    size = rows_per_batch(len(whole.columns)) if request.in_batches else whole.rows
    for first in range(0, whole.rows, size) if whole.rows > size else ():
        yield table_from_arrays(name, X[first : first + size], None if y is None else y[first : first + size], names)
    yield from [whole] * (whole.rows <= size)


def svmlight_tables(lines: Iterator[str], request: Request) -> Iterator[Table]:
    from scipy.sparse import csr_array
    from sklearn.datasets import load_svmlight_file

    while batch := "".join(islice(lines, _LINES_PER_BATCH if request.in_batches else None)):
        with reading_as("svmlight", request.name):
            X, y = load_svmlight_file(io.BytesIO(batch.encode()), zero_based=True)
        # Columns are named by their index, and exist only if they occur: hashed indices run to billions.
        indices, slots = np.unique(X.indices, return_inverse=True)
        compact = csr_array((X.data, slots.astype(X.indptr.dtype), X.indptr), shape=(len(y), len(indices)))
        labels = pl.Series(list(map(cell_text, y.tolist())), dtype=pl.String)
        yield array_table(request.name, compact, [*map(str, indices.tolist()), "label"], labels, decimal=True)


def table_from_arrays(source: str, X: Any, y: Any, names: Sequence[str] | None = None) -> Table:
    """Columns without `names` are called x1, x2, ...; the target is called y."""
    require_own_process()
    rows, width = (X := _matrix(source, X)).shape
    headings = [f"x{number}" for number in range(1, width + 1)] if names is None else list(map(str, np.ravel(names)))
    if len(headings) != width:
        raise InputError(f"X has {width:,} columns, but there are {len(headings):,} names.")
    if y is None:
        return array_table(source, X, headings, None)
    return array_table(source, X, unique_names([*headings, "y"]), label_column(np.asarray(y), rows, f"In {source}, y"))


def label_column(values: np.ndarray, rows: int, name: str) -> pl.Series:
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{name} must hold one label for each of the {rows:,} rows; its shape is {values.shape}.")
    is_plain = values.dtype.kind in "biuf" and values.dtype.isnative and values.dtype.itemsize <= 8
    return pl.Series(values.ravel() if is_plain else list(map(cell_text, values.ravel().tolist())))


def _matrix(source: str, X: Any) -> Any:
    if is_sparse(X):
        from scipy.sparse import csr_array

        X = csr_array(X)
    else:
        with reading_as("an array of numbers", f"X in {source}"):
            X = np.asarray(X)
            X = X.astype(np.float64) if X.dtype == object else X
    X = X[:, None] if X.ndim == 1 else X
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise InputError(f"In {source}, X must be a matrix of numbers; it is {X.dtype} of shape {X.shape}.")
    if X.shape[1] > MAX_TERMS:
        raise InputError(f"In {source}, X has {X.shape[1]:,} columns, past the limit of {MAX_TERMS:,}.")
    return X
