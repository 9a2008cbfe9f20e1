"""All the rows, as blocks to map and sum over."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, cast

import numpy as np

from separatrix.arrays import Floats, Indices, Labels, Matrix
from separatrix.kernels.rows import is_by_columns
from separatrix.matrix.chunk import Chunk, chunk_of
from separatrix.matrix.layouts import is_sparse
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.threads import in_order

_BLOCK_BYTES = 2**21  # stays in the cache between the two products of a gradient
_LONG_BLOCKS, _LONGEST_BLOCK_CELLS = 16, 2**21
_DEVICE_BLOCK_CELLS = 2**27
_SPARSE_BLOCK_ENTRIES = 2**20
_GRAM_ROWS = 1024  # tall enough for a matrix product to run at full speed
_NARROW = 128
_FEW_CELLS = 2**16
_PIECE_CELLS = 2**23
# Below this many cells, NumPy finishes before Numba has loaded.
_WORTH_COMPILING = 2**22
_CELLS_PER_SCORE = 100  # that cost as much as one score's loss does over a whole fit


class Rows(ABC):
    count: int
    width: int
    cells: int  # stored numbers: the cost of one pass
    is_sparse: bool
    single_precision: bool
    weights: Floats  # one for each row, in this process
    # A sample that took a pass to draw, and its indices, kept for the next step that needs one.
    drawn: tuple[Indices, LocalRows] | None = None

    @property
    @abstractmethod
    def summed_terms(self) -> int:
        """At least as many additions as any one term of a sum over the rows goes through."""

    @property
    def leading(self) -> int:
        """How many rows, from the first on, can be looked at without a pass over all of them."""
        return self.count

    @property
    def for_one_read(self) -> Rows:
        """The same rows, for work that reads each value once and copies none. Its blocks need not fit in the cache."""
        return self

    @abstractmethod
    def map[Result](self, work: Callable[[Chunk], Result]) -> list[Result]: ...

    @abstractmethod
    def total(self, work: Callable[[Chunk], Floats]) -> Floats: ...

    @abstractmethod
    def gram(self, standardization: Standardization, weigh: Callable[[Chunk], Floats], exact: bool = True) -> Floats:
        """Σ weight·a·aᵀ over the standardised rows a. Rows that `weigh` gives zero cost nothing."""

    @abstractmethod
    def take(self, indices: Indices) -> Chunk:
        """These rows, in this order, in this process."""

    @abstractmethod
    def mapped(self, change: Callable[[Matrix], Matrix]) -> Rows:
        """The same rows with other columns. `change` takes any number of rows of X, and keeps their order."""

    @abstractmethod
    def with_labels(self, y: Labels) -> Rows: ...

    @abstractmethod
    def with_weights(self, weights: Floats) -> Rows: ...

    @abstractmethod
    def with_columns(self, columns: Indices) -> Rows: ...

    def vector(self, work: Callable[[Chunk], np.ndarray]) -> np.ndarray:
        """What `work` finds in each block, joined in order."""
        return np.concatenate(self.map(work))

    @cached_property
    def labels(self) -> Labels:
        return self.vector(lambda chunk: chunk.y)

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum() if self.weights.strides[0] else self.weights[0] * self.count)

    @cached_property
    def class_shares(self) -> Floats:
        """By weight, up to the last class that these rows hold."""
        return self._class_weights() / self.total_weight

    @abstractmethod
    def _class_weights(self) -> Floats: ...

    @property
    def positive_share(self) -> float:
        """Of two classes."""
        return float(self.class_shares[1])

    @property
    def smaller_class(self) -> float:
        """The weight of the smallest class."""
        return self.total_weight * float(self.class_shares.min())

    def counted_indices(self) -> Indices:
        """Of the rows whose weight is above zero."""
        return np.flatnonzero(self.weights)

    def pieces(self, mix_classes: bool) -> Iterable[Chunk]:
        """The rows in order, in host memory a bounded piece at a time, for learners that must be sequential.

        With `mix_classes` each piece holds its share of every class, even if the table is sorted by label.
        """
        count = 1 + self.cells // _PIECE_CELLS
        y = self.labels if mix_classes else np.ones(self.count, bool)
        shares = [np.array_split(np.flatnonzero(y == label), count) for label in np.unique(y)]
        pieces = [np.sort(np.concatenate(parts)) for parts in zip(*shares, strict=True)]
        return [_for_kernels(self.take(pieces[0]))] if count == 1 else _Pieces(self, pieces)


class _Pieces:
    def __init__(self, rows: Rows, indices: list[Indices]) -> None:
        self.rows, self.indices = rows, indices

    def __iter__(self) -> Iterator[Chunk]:
        return (_for_kernels(self.rows.take(piece)) for piece in self.indices)


def _for_kernels(chunk: Chunk) -> Chunk:
    X = chunk.X.on_host()
    return chunk_of(np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X, chunk.y, chunk.weights)


class LocalRows(Rows):
    """Rows that this process can address: in memory, memory-mapped, or on its GPU."""

    def __init__(self, whole: Chunk, on_disk: bool = False, part_of: int = 0) -> None:
        """`part_of` is the number of cells in a larger job, for which the kernels are loaded in any case."""
        self.whole, self.weights, self.on_disk, self._part_of = whole, whole.weights, on_disk, part_of
        self.count, self.width = map(int, whole.X.values.shape)
        self.is_sparse = is_sparse(whole.X.values)
        self.on_device = whole.X.xp is not np
        self.cells = whole.X.values.nnz if self.is_sparse else self.count * self.width
        self.single_precision = whole.X.precision == whole.X.xp.float32

    @property
    def is_compiled(self) -> bool:
        return max(self.cells, self._part_of) >= _WORTH_COMPILING and not self.on_device

    def for_work_of(self, scores: int) -> LocalRows:
        """The same rows, for passes with this many scores each."""
        return LocalRows(self.whole, self.on_disk, max(self._part_of, self.count * scores * _CELLS_PER_SCORE))

    def arithmetic(self) -> AbstractContextManager[Any]:
        return self.whole.X.arithmetic()

    @cached_property
    def chunks(self) -> list[Chunk]:
        if self.cells <= _FEW_CELLS and not self._part_of:
            chunks = [self.whole]
        elif self.is_sparse:
            chunks = self._cut(_SPARSE_BLOCK_ENTRIES * self.count // max(self.cells, 1))
        elif self.on_device:
            chunks = self._cut(_DEVICE_BLOCK_CELLS // self.width)
        else:
            chunks = self._cut(max(_BLOCK_BYTES // (self.width * np.dtype(self.whole.X.precision).itemsize), 32))
        return [replace(chunk, resident=chunk.beside_X()) for chunk in chunks] if self.on_device else chunks

    @property
    def for_one_read(self) -> Rows:
        is_long = self._suits_kernels and not self.is_sparse and self.cells >= _WORTH_COMPILING
        return self._in_long_blocks if is_long else self

    @cached_property
    def _in_long_blocks(self) -> Rows:
        """Each block costs some Python, during which the other threads may have to wait."""
        rows = LocalRows(self.whole, self.on_disk, self._part_of)
        rows.chunks = self._cut(min(-(-self.count // _LONG_BLOCKS), _LONGEST_BLOCK_CELLS // self.width + 1))
        return rows

    @property
    def _suits_kernels(self) -> bool:
        if not self.is_compiled or self.is_sparse:
            return self.is_compiled
        X = self.whole.X.values
        return bool((X.flags.c_contiguous or is_by_columns(X)) and X.dtype == self.whole.X.precision)

    def _cut(self, height: int) -> list[Chunk]:
        """Into blocks of nearly one height, which is at most this."""
        whole, compiled, blocks = self.whole, self._suits_kernels, -(-self.count // max(height, 1))
        edges = [*range(0, self.count, -(-self.count // blocks)), self.count]
        # Equal weights take no memory for the whole, but kernels want them side by side.
        equal = np.full(edges[1], whole.weights[0]) if not whole.weights.strides[0] else None
        return [
            Chunk(
                type(whole.X)(whole.X.between(first, end), compiled),
                whole.y[first:end],
                whole.weights[first:end] if equal is None else equal[: end - first],
                whole.start + first,
            )
            for first, end in pairwise(edges)
        ]

    @property
    def summed_terms(self) -> int:
        return max(len(self.chunks[0].y), _GRAM_ROWS) + len(self.chunks) + self.count // _GRAM_ROWS

    @cached_property
    def _shares(self) -> list[list[Chunk]]:
        """Runs of blocks: long enough to be worth a thread's while, short enough to answer Ctrl-C."""
        length = min(max(len(self.chunks) // 16, 1), 16)
        return [self.chunks[first : first + length] for first in range(0, len(self.chunks), length)]

    def map[Result](self, work: Callable[[Chunk], Result]) -> list[Result]:
        if len(self.chunks) == 1 or self.on_device:
            with self.arithmetic():
                return list(map(work, self.chunks))
        shares = in_order(lambda share: [work(chunk) for chunk in share], self._shares)
        return [result for share in shares for result in share]

    def total[Result](self, work: Callable[[Chunk], Result]) -> Result:
        if len(self.chunks) == 1 or self.on_device:
            with self.arithmetic():
                return add_up(map(work, self.chunks))
        return add_up(in_order(lambda share: add_up(map(work, share)), self._shares))

    def gram(self, standardization: Standardization, weigh: Callable[[Chunk], Floats], exact: bool = True) -> Floats:
        def of_chunk(chunk: Chunk) -> Floats:
            weights = weigh(chunk)
            if 2 * np.count_nonzero(weights) > len(weights):
                return chunk.X.gram(standardization, weights, exact)
            return chunk.take(np.flatnonzero(weights)).X.gram(standardization, weights[weights > 0], exact)

        if len(self.chunks) == 1 or self.width <= _NARROW or self.on_device:
            return self.total(of_chunk)
        # Blocks of wide rows are too short for a matrix product, so the rows are regrouped.
        weights = self.vector(weigh)
        chosen = np.flatnonzero(weights)
        groups = np.array_split(chosen, 1 + len(chosen) // max(_GRAM_ROWS, len(self.chunks[0].y)))
        return add_up(in_order(lambda group: self.take(group).X.gram(standardization, weights[group], exact), groups))

    def take(self, indices: Indices) -> Chunk:
        return self.whole.take(indices)

    def _class_weights(self) -> Floats:
        y, weights = self.whole.y, self.weights
        if y.dtype != bool:
            return np.bincount(y, weights, minlength=2).astype(np.float64)
        positive = np.einsum("i,i", weights, y) if weights.strides[0] else weights[0] * np.count_nonzero(y)
        return np.array([max(self.total_weight - positive, 0.0), positive])

    def mapped(self, change: Callable[[Matrix], Matrix]) -> Rows:
        return LocalRows(chunk_of(change(self.whole.X.values), self.whole.y, self.weights))

    def with_labels(self, y: Labels) -> Rows:
        return LocalRows(replace(self.whole, y=y), self.on_disk, self._part_of)

    def with_weights(self, weights: Floats) -> Rows:
        return LocalRows(replace(self.whole, weights=weights), self.on_disk, self._part_of)

    def with_columns(self, columns: Indices) -> Rows:
        return LocalRows(replace(self.whole, X=self.whole.X.with_columns(columns)))

    def pieces(self, mix_classes: bool) -> Iterable[Chunk]:
        if self.on_disk or self.on_device:
            return super().pieces(mix_classes)
        return [_for_kernels(self.whole)]


def add_up[Result](parts: Iterable[Result]) -> Result:
    remaining = iter(parts)
    total: Any = next(remaining)
    for part in remaining:
        total += part
    return cast(Result, total)
