"""A 64-bit number for each row, the same for equal rows in any layout and on any machine."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from separatrix.arrays import Indices
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.stats import spread_indices


def _mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser: every bit of the input stirs every bit of the output, and zero stays zero."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def row_hashes(chunk: Chunk) -> NDArray[np.uint64]:
    X = chunk.X.on_host()
    factors = _mixed(np.arange(1, X.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    # Adding zero makes −0 and 0 the same.
    bits = _mixed(((X if isinstance(X, np.ndarray) else X.data).astype(np.float64) + 0.0).view(np.uint64))
    if isinstance(X, np.ndarray):
        return np.asarray(bits @ factors)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(bits * factors[X.indices])])
    return np.asarray(np.diff(running[X.indptr]))


def equal_rows(rows: Rows) -> Indices:
    """A number for each row, from 0, that is the same for rows that are equal."""
    return np.unique(rows.vector(row_hashes), return_inverse=True)[1]


def maybe_equal_rows(rows: Rows) -> Indices:
    """The same, judged by a few columns. That tells most embeddings apart, and leaves the rest of X on its device."""
    columns = spread_indices(rows.width, 8)
    hashes = rows.vector(lambda chunk: row_hashes(replace(chunk, X=chunk.X.with_columns(columns))))
    return np.unique(hashes, return_inverse=True)[1]


def sample_hash(rows: Rows) -> bytes:
    """Of a few rows, which is enough to tell that the caller's array has been shuffled in place."""
    if not isinstance(rows, LocalRows) or rows.count * rows.width <= 2**18:
        return b""
    return row_hashes(rows.take(spread_indices(rows.count, 16))).tobytes()
