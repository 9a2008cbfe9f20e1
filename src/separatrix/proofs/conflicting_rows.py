"""Rows that are equal but labelled differently: the simplest reason why no model can get every row right."""

import numpy as np

from separatrix.arrays import Floats, Indices, Mask
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats

_MOST_ROWS = 10_000_000


def opposite_pairs(signed: Floats) -> Indices:
    """One pair of positions for each signed row that also occurs negated."""
    seen: dict[bytes, int] = {}
    pairs: dict[bytes, tuple[int, int]] = {}
    signs = np.where(signed[:, 0] < 0, -1.0, 1.0)
    for position, (row, sign) in enumerate(zip(signed * signs[:, None] + 0.0, signs.tolist(), strict=True)):
        first = seen.setdefault(key := row.tobytes(), position)
        if signs[first] != sign:
            pairs.setdefault(key, (first, position))
    return np.array(list(pairs.values()), np.int64).reshape(-1, 2)


def _fingerprints(rows: Rows, stats: ColumnStats) -> tuple[Floats, Mask, Mask]:
    """One random projection of each row. Equal rows get the same one, but for rounding."""
    weights = np.random.default_rng(0).uniform(1, 2, rows.width) / stats.typical_spread
    origin = stats.standardization.far_centre(10)

    def fingerprint(chunk: Chunk) -> tuple[Floats, Mask, Mask]:
        return chunk.X.shifted(origin).scores(weights), chunk.y, chunk.weights > 0

    prints, y, counted = map(np.concatenate, zip(*rows.map(fingerprint), strict=True))
    return prints, y, counted


def suspected_conflicts(rows: Rows, stats: ColumnStats) -> Indices:
    """Some rows among which there is an equal pair with different labels, if the data has one."""
    if rows.count > _MOST_ROWS:
        return np.empty(0, np.int64)
    prints, y, counted = _fingerprints(rows, stats)
    positives, negatives = np.sort(prints[y & counted]), np.sort(prints[~y & counted])
    tolerance = 1e-14 * rows.width * (1 + np.abs(positives))
    following = negatives[np.searchsorted(negatives, positives - tolerance).clip(max=len(negatives) - 1)]
    close = np.abs(following - positives) <= tolerance
    suspects = [
        np.flatnonzero((prints == value) & members & counted)[:1]
        for values, members in ((positives, y), (following, ~y))
        for value in np.unique(values[close])[:10]
    ]
    return np.concatenate([np.empty(0, np.int64), *suspects])
