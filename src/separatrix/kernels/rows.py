"""Rows of a dense or a sparse matrix, as kernels see them.

A kernel written with these functions serves every layout: `lowering` picks the loop when it compiles.
These are the plain meanings, which run when Numba is switched off.
"""

from typing import Any, NamedTuple

import numpy as np

from separatrix.arrays import Floats, Indices, Matrix
from separatrix.kernels import helper


class SparseRows(NamedTuple):
    values: Any
    columns: Any
    row_starts: Any


class Columns(NamedTuple):
    """Some rows of a matrix in Fortran order, as a data frame is. Column j starts at `values[j * stride]`."""

    values: Any
    stride: int


def is_by_columns(X: Matrix) -> bool:
    """Whether each column lies in one piece, and each row does not."""
    if not isinstance(X, np.ndarray) or X.flags.c_contiguous:
        return False
    return bool(X.strides[0] == X.itemsize and X.strides[1] > 0 and not X.strides[1] % X.itemsize)


def batch_height(X: Matrix) -> int:
    """Few enough rows that they are still in the cache when they are read again. A column needs a longer run."""
    return 512 if is_by_columns(X) else 16 if isinstance(X, np.ndarray) else 64


def kernel_view(X: Matrix) -> Any:
    """X, without a copy, in one of the few types that kernels are compiled for."""
    if is_by_columns(X):
        stride = X.strides[1] // X.itemsize
        length = (X.shape[1] - 1) * stride + len(X)
        return Columns(np.lib.stride_tricks.as_strided(X, (length,), (X.itemsize,), writeable=False), stride)
    if isinstance(X, np.ndarray):
        return read_only(X)
    # Unsigned positions spare every look-up the test for a negative index.
    unsigned = np.dtype(f"u{X.indices.itemsize}")
    return SparseRows(*map(read_only, (X.data, X.indices.view(unsigned), X.indptr.view(unsigned))))


def read_only(array: Any) -> Any:
    """Numba compiles anew for a read-only array, so every input is made one."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def _entries(X: Any, row: int) -> tuple[Any, Floats]:
    if isinstance(X, np.ndarray):
        return slice(None), X[row]
    if isinstance(X, Columns):
        return slice(None), X.values[row :: X.stride]
    span = slice(X.row_starts[row], X.row_starts[row + 1])
    return X.columns[span], X.values[span]


def row_dot(X: Any, row: int, weights: Floats) -> float:
    """X[row] · weights."""
    columns, values = _entries(X, row)
    return float(values @ weights[columns])


def row_at(X: Any, position: int, count: int) -> int:
    """The order in which to visit all the rows. One core reads four places in memory far faster than it reads one."""
    return interleaved(position, count) if isinstance(X, np.ndarray) else position


@helper
def interleaved(position: int, count: int) -> int:
    quarter = count >> 2
    return (position & 3) * quarter + (position >> 2) if position < 4 * quarter else position


def add_scores(X: Any, batch: Indices, weights: Floats, scores: Floats) -> None:
    """scores += X[batch] · weights, for rows that follow each other in the order of `row_at`."""
    scores += [row_dot(X, row, weights) for row in batch]


def add_rows(X: Any, batch: Indices, factors: Floats, total: Floats) -> None:
    """total += factors · X[batch], likewise."""
    for row, factor in zip(batch, factors, strict=True):
        columns, values = _entries(X, row)
        total[columns] += factor * values


def row_step(X: Any, row: int, factor: float, centre: Floats, inverse_scale: Floats, total: Floats) -> float:
    """total += factor · (X[row] − centre) / scale², returning centre · (what was added).

    Sparse rows take the centre to be zero.
    """
    columns, values = _entries(X, row)
    centre = centre if isinstance(X, np.ndarray) else np.zeros(len(values))
    step = factor * ((values - centre) * inverse_scale[columns]) * inverse_scale[columns]
    total[columns] += step
    return float(step @ centre)


def row_prefetch(X: Any, row: int) -> None:
    """Start loading X[row] from memory, for a loop that will soon jump to it. It is only a hint."""


def row_start_prefetch(X: Any, row: int) -> None:
    """Likewise for where a sparse row starts, which `row_prefetch` must know."""


def item_prefetch(vector: Any, index: int) -> None:
    """Likewise for vector[index]."""
