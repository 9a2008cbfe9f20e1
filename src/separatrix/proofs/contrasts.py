"""Several classes, or a boundary through the origin, as a question about two classes (Kesler's construction).

With a weight vector for each class, a row is right when its own class outscores every other. Each of those comparisons
is linear in the weights, and becomes one row, a contrast: (1, x) in the columns of the row's class, and −(1, x) in
those of the rival. The first class's weights are held at zero, and have no columns.

All contrasts are positive rows. One more row, of zeros, is negative: it keeps the search's own intercept from helping.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from separatrix.arrays import Floats, Indices, Matrix
from separatrix.matrix.chunk import Chunk, chunk_of
from separatrix.matrix.inputs import as_rows
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.standardization import Standardization

_MOST_STORED_ENTRIES = 2**23
_BLOCK_ENTRIES = 2**20


def rivals_of(own: Indices, places: Indices) -> Indices:
    """A row's contrasts run through the other classes in order."""
    return np.asarray(places + (places >= own))


def _contrasts(chunk: Chunk, places: Indices, classes: int, has_intercept: bool) -> Chunk:
    """One contrast for each row of the chunk."""
    X, own = sparse.csr_array(chunk.X.on_host(), dtype=np.float64), chunk.y.astype(np.int64)
    X = sparse.hstack([sparse.csr_array(np.ones((len(own), 1))), X], format="csr") if has_intercept else X
    (height, size), lengths = X.shape, np.diff(X.indptr)

    def in_columns_of(owners: Indices) -> Matrix:
        moved = (X.data, X.indices + np.repeat(owners * size, lengths), X.indptr)
        return sparse.csr_array(moved, shape=(height, classes * size))

    contrasts = (in_columns_of(own) - in_columns_of(rivals_of(own, places)))[:, size:]
    return chunk_of(contrasts, np.ones(height, bool), (chunk.weights > 0) * 1.0)


def _on_contrasts[Result](
    work: Callable[[Chunk], Result], classes: int, has_intercept: bool, chunk: Chunk
) -> list[Result]:
    count, stored = len(chunk.y), getattr(chunk.X.values, "nnz", len(chunk.y) * chunk.X.width) + len(chunk.y)
    results = []
    for part in np.array_split(np.arange(count * (classes - 1)), min(1 + stored * classes // _BLOCK_ENTRIES, count)):
        found = _contrasts(chunk.take(part // (classes - 1)), part % (classes - 1), classes, has_intercept)
        results.append(work(replace(found, start=chunk.start * (classes - 1) + int(part[0]))))
    return results


class ContrastRows(Rows):
    """They are made when they are needed, for together they can be many times as large as X."""

    is_sparse, single_precision = True, False

    def __init__(self, rows: Rows, classes: int, has_intercept: bool) -> None:
        self._rows, self._shape = rows, (classes, has_intercept)
        self.count, self.width = rows.count * (classes - 1) + 1, (rows.width + has_intercept) * (classes - 1)
        self.cells = 2 * (rows.cells + rows.count) * (classes - 1)
        self._zeros = chunk_of(sparse.csr_array((1, self.width)), np.zeros(1, bool), np.ones(1), self.count - 1)

    @cached_property
    def weights(self) -> Floats:  # type: ignore[override]
        return np.append(np.repeat(self._rows.weights > 0, self._shape[0] - 1), 1.0)

    @property
    def summed_terms(self) -> int:
        return self.count

    def map[Result](self, work: Callable[[Chunk], Result]) -> list[Result]:
        parts = self._rows.map(partial(_on_contrasts, work, *self._shape))
        return [*(result for part in parts for result in part), work(self._zeros)]

    def total(self, work: Callable[[Chunk], Floats]) -> Floats:
        each = partial(_on_contrasts, work, *self._shape)
        return self._rows.total(lambda chunk: np.sum(each(chunk), axis=0)) + work(self._zeros)

    def gram(self, standardization: Standardization, weigh: Callable[[Chunk], Floats], exact: bool = True) -> Floats:
        return self.total(lambda chunk: chunk.X.gram(standardization, weigh(chunk), exact))

    def take(self, indices: Indices) -> Chunk:
        is_contrast, rivals = indices < self.count - 1, self._shape[0] - 1
        found = _contrasts(self._rows.take(indices * is_contrast // rivals), indices % rivals, *self._shape)
        X = sparse.diags_array(is_contrast * 1.0) @ found.X.values
        return chunk_of(X, is_contrast, np.where(is_contrast, found.weights, 1.0))

    def _class_weights(self) -> Floats:
        return np.array([1.0, self.total_weight - 1])

    @cached_property
    def stored(self) -> LocalRows:
        return LocalRows(self.take(np.arange(self.count)))

    def mapped(self, change: Callable[[Matrix], Matrix]) -> Rows:
        return self.stored.mapped(change)

    def with_labels(self, y: Indices) -> Rows:
        return self.stored.with_labels(y)

    def with_weights(self, weights: Floats) -> Rows:
        return self.stored.with_weights(weights)

    def with_columns(self, columns: Indices) -> Rows:
        return self.stored.with_columns(columns)


def contrast_rows(rows: Rows, classes: int, has_intercept: bool = True) -> Rows:
    contrasts = ContrastRows(rows, classes, has_intercept)
    if contrasts.cells > _MOST_STORED_ENTRIES:
        return contrasts
    whole = contrasts.stored.whole
    return as_rows(whole.X.values, whole.y, whole.weights)
