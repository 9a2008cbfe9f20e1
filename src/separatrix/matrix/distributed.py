"""Summing over the chunks of a Dask array. Rows stay on the workers; sums and small samples travel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from separatrix.arrays import Floats, Indices, Labels, Matrix
from separatrix.errors import InputError
from separatrix.matrix.chunk import Chunk, chunk_of
from separatrix.matrix.labels import MOST_CLASSES
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.threads import on_this_thread, serial_blas

_FAN_IN = 32
_LEADING_ROWS = 1000


def as_array(data: Any) -> Any:
    """A Dask array with known chunk heights, from a Dask array, frame or series."""
    if hasattr(data, "to_dask_array"):
        if data.ndim == 2:
            for name, dtype in data.dtypes.items():
                if dtype.kind not in "biuf":
                    raise InputError(f"Column {name!r} of the Dask frame holds {dtype}, not numbers.")
            data = data.astype("float32" if set(map(str, data.dtypes)) == {"float32"} else "float64")
        return data.to_dask_array(lengths=True)
    if not isinstance(data._meta, np.ndarray):
        raise InputError("The chunks of a Dask array must be dense NumPy arrays.")
    return data[...].compute_chunk_sizes() if np.isnan(data.shape).any() else data


def lazy_labels(y: Any) -> tuple[Any, np.ndarray]:
    """y as a Dask array, and the labels that occur in it, some more than once."""
    y = as_array(y)
    parts = dask.compute(*map(dask.delayed(_labels_in), y.to_delayed().ravel()))
    return y.ravel() if y.ndim == 2 else y, np.concatenate(parts)


def _labels_in(chunk: Any) -> np.ndarray:
    labels = np.asarray(chunk).ravel()
    try:
        return np.unique(labels)[: MOST_CLASSES + 1]
    except TypeError as error:
        raise InputError("y mixes labels of different types, or has missing ones.") from error


def map_rows(X: Any, work: Callable[[Matrix], np.ndarray], dtype: Any, columns: int = 0) -> Any:
    """Lazily, `work` applied to every chunk of rows: one value a row, or `columns` of them."""
    X = X.rechunk({1: -1})
    meta = np.empty((0, columns) if columns else 0, dtype)

    def each(chunk: Matrix) -> np.ndarray:
        with on_this_thread():
            return work(chunk).astype(dtype) if chunk.shape[0] else meta

    if columns:
        return X.map_blocks(each, chunks=(X.chunks[0], (columns,)), meta=meta)
    return X.map_blocks(each, drop_axis=1, meta=meta)


def _on_chunk[Result](
    work: Callable[[LocalRows], Result], cells: int, start: int, X: Matrix, y: Any, weights: Any
) -> Result:
    y = np.zeros(X.shape[0], bool) if y is None else np.ascontiguousarray(y)
    weights = None if weights is None else np.ascontiguousarray(weights, np.float64)
    # Dask already runs a chunk on each core.
    with serial_blas(), on_this_thread(), np.errstate(all="ignore"):
        return work(LocalRows(chunk_of(X, y, weights, start), part_of=cells))


def _sum(*parts: Floats) -> Floats:
    return sum(parts[1:], parts[0])


def _take(indices: Indices, rows: LocalRows) -> tuple[Matrix, Any, Any]:
    taken = rows.take(indices)
    return taken.X.on_host(), taken.y, taken.weights


class DaskRows(Rows):
    """Runs on the active `distributed` client, or else on Dask's local scheduler."""

    def __init__(self, X: Any, y: Any, weights: Any) -> None:
        X = as_array(X).rechunk({1: -1})
        self._parts = X, y, weights
        self.count, self.width = map(int, X.shape)
        self.cells = self.count * self.width
        self.is_sparse = False
        self.weights = np.broadcast_to(1.0, self.count) if weights is None else weights
        self.single_precision = X.dtype.kind == "f" and X.dtype.itemsize <= 4
        self._heights = X.chunks[0]
        starts = np.cumsum([0, *self._heights[:-1]])
        chunks = zip(starts.tolist(), X.to_delayed().ravel(), self._cut(y), self._cut(weights), strict=True)
        self._chunks = [chunk for chunk, height in zip(chunks, self._heights, strict=True) if height]

    @property
    def summed_terms(self) -> int:
        return int(2 * max(self._heights) + len(self._heights))

    @property
    def leading(self) -> int:
        return next((start for start, *_ in self._chunks if start >= _LEADING_ROWS), self.count)

    def _cut(self, vector: Any) -> list[Any]:
        """A vector's parts, one for each chunk of X. Empty chunks are left out, as rechunking trips on them."""
        if vector is None:
            return [None] * len(self._heights)
        heights = (tuple(height for height in self._heights if height),)
        lazy = vector.rechunk(heights) if isinstance(vector, da.Array) else da.from_array(vector, heights)
        parts = iter(lazy.to_delayed())
        return [next(parts) if height else None for height in self._heights]

    def _tasks(self, work: Callable[[LocalRows], Any]) -> list[Any]:
        return [self._task(work, chunk) for chunk in self._chunks]

    def _task(self, work: Callable[[LocalRows], Any], chunk: tuple[Any, ...]) -> Any:
        return dask.delayed(partial(_on_chunk, work, self.cells), name="separatrix", pure=False)(*chunk)

    def _total(self, work: Callable[[LocalRows], Floats]) -> Floats:
        """A fixed tree of sums, so that the result does not depend on which worker ran what."""
        parts = self._tasks(work)
        while len(parts) > _FAN_IN:
            parts = [dask.delayed(_sum)(*parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
        return _sum(*dask.compute(*parts))

    def map[Result](self, work: Callable[[Chunk], Result]) -> list[Result]:
        return [result for chunk in dask.compute(*self._tasks(lambda rows: rows.map(work))) for result in chunk]

    def total(self, work: Callable[[Chunk], Floats]) -> Floats:
        return self._total(lambda rows: rows.total(work))

    def gram(self, standardization: Standardization, weigh: Callable[[Chunk], Floats], exact: bool = True) -> Floats:
        return self._total(lambda rows: rows.gram(standardization, weigh, exact))

    def take(self, indices: Indices) -> Chunk:
        owners = np.searchsorted([start for start, *_ in self._chunks], indices, side="right") - 1
        tasks = [
            self._task(partial(_take, indices[owners == owner] - self._chunks[owner][0]), self._chunks[owner])
            for owner in (np.unique(owners) if len(indices) else [0])
        ]
        asked_order = np.argsort(np.argsort(owners, kind="stable"))
        X, y, weights = (np.concatenate(parts)[asked_order] for parts in zip(*dask.compute(*tasks), strict=True))
        return chunk_of(X, y, weights)

    def _class_weights(self) -> Floats:
        _, y, weights = self._parts
        return np.bincount(np.asarray(y), weights, minlength=2).astype(np.float64)

    def mapped(self, change: Callable[[Matrix], Matrix]) -> Rows:
        X, y, weights = self._parts
        example = change(np.zeros((1, self.width), X.dtype))
        return DaskRows(X.map_blocks(change, chunks=(self._heights, example.shape[1:]), meta=example[:0]), y, weights)

    def with_labels(self, y: Labels) -> Rows:
        return DaskRows(self._parts[0], y, self._parts[2])

    def with_weights(self, weights: Floats) -> Rows:
        return DaskRows(*self._parts[:2], weights)

    def with_columns(self, columns: Indices) -> Rows:
        X, y, weights = self._parts
        return DaskRows(X[:, columns], y, weights)
