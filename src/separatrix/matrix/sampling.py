"""Small sets of rows that stand for all of them."""

from dataclasses import replace

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.maths.scores import class_numbers
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.stats import ColumnStats, spread_indices

_MOST_SAMPLED_CELLS = 2**22


def thinned(chunk: Chunk, weights: Floats, importance: Floats, share: float) -> Floats:
    """Keep about this share of the block's weights, the important ones first, and leave the rest at zero.

    Each kept weight is divided by its chance of being kept, so weighted sums stay right on average.
    """
    chance = importance * (share * len(weights) / (importance.sum() or 1.0))
    kept = np.flatnonzero(np.random.default_rng(chunk.start).random(len(weights)) < chance)
    thin = np.zeros(len(weights))
    thin[kept] = weights[kept] / np.minimum(chance[kept], 1.0)
    return thin


def representative(rows: Rows, stats: ColumnStats, wanted: int) -> tuple[Indices, LocalRows]:
    """About `wanted` rows, weighted to add up like the whole, and their indices.

    An even spread does when it shows every column and every class as the whole does. Otherwise, as with an
    indicator that is set in one row of thousands, a further pass favours the unusual rows.
    """
    if wanted >= rows.count:
        return np.arange(rows.count), LocalRows(rows.take(np.arange(rows.count)), part_of=rows.cells)
    is_local = isinstance(rows, LocalRows)
    if is_local and rows.drawn is None and (even := _evenly(rows, stats, wanted)):
        return even
    if rows.drawn is None or rows.drawn[1].count < wanted / 2:
        # This takes a pass, so it draws enough for every later use.
        size = max(wanted, pilot_size(rows))
        rows.drawn = (not is_local and _evenly(rows, stats, size)) or _favouring_the_unusual(rows, stats, size)
    indices, sample = rows.drawn
    if sample.count < 2 * wanted:
        return indices, sample
    within, smaller = _favouring_the_unusual(sample, stats, wanted)
    return indices[within], smaller


def pilot_size(rows: Rows) -> int:
    """The largest sample that is small beside the whole, in time and in memory."""
    return min(rows.count // 24, max(_MOST_SAMPLED_CELLS // rows.width, 40 * rows.width))


def _evenly(rows: Rows, stats: ColumnStats, wanted: int) -> tuple[Indices, LocalRows] | None:
    if rows.class_shares.min() * len(rows.class_shares) < 0.2:
        return None
    indices = spread_indices(rows.count, wanted)
    # A small part shows most faults, before the whole sample is fetched for nothing.
    trial = [indices[:: 1 + wanted // 2000]] if wanted > 8000 and isinstance(rows, LocalRows) else []
    for part in [*trial, indices]:
        even = rows.take(part)
        if not (weight := even.weights.sum()):
            return None
        sample = LocalRows(replace(even, weights=even.weights * (stats.total_weight / weight)), part_of=rows.cells)
        squares = (
            sample.total(lambda chunk: chunk.X.moments(stats.standardization, chunk.weights))[1] / stats.total_weight
        )
        varying = squares[stats.deviation > 0]
        if not np.all((varying > 0.6) & (varying < 1.7)):
            return None
    return indices, sample


def _favouring_the_unusual(rows: Rows, stats: ColumnStats, wanted: int) -> tuple[Indices, LocalRows]:
    rarity = 1 / np.maximum(rows.class_shares, 1e-300)
    expected = len(rarity) * (rows.width + 1) * stats.total_weight / rows.count

    def favoured(chunk: Chunk) -> tuple[Indices, Floats]:
        importance = chunk.weights * chunk.X.squared_norms(stats.standardization) * rarity.take(class_numbers(chunk.y))
        # The factor gives a block of the rare class, in a table sorted by label, its due.
        weights = thinned(
            chunk, chunk.weights, importance, wanted / rows.count * max(1.0, importance.mean() / expected)
        )
        kept = np.flatnonzero(weights)
        return chunk.start + kept, weights[kept]

    indices, weights = map(np.concatenate, zip(*rows.for_one_read.map(favoured), strict=True))
    return indices, LocalRows(replace(rows.take(indices), weights=weights), part_of=rows.cells)
