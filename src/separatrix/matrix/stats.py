"""One pass that checks the rows and learns where each column lies."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separatrix.arrays import Floats, Indices, Mask
from separatrix.errors import InputError
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import Rows
from separatrix.matrix.standardization import Standardization

MOST_TOTAL_WEIGHT = 1e30
_EXTREME = 1e250  # leaves room for weights, which go with the inverse, and for sums
_FEW_ROWS = 63
_MIN_ENCODER_WIDTH = 64  # in a narrower matrix, a tiny column is more likely to be in a tiny unit
_ROUNDING_RATIO = 1e-5  # about 100 times the relative precision of float32


@dataclass(frozen=True)
class ColumnStats:
    """Weighted facts about the rows. A constant column has a deviation of exactly 0."""

    counted_rows: int  # those with a weight above zero
    total_weight: float
    typical_weight: float  # which a few very heavy rows do not change
    mean: Floats
    deviation: Floats
    # Centred on a typical value, which outliers cannot drag away and which keeps an indicator's zeros.
    standardization: Standardization
    typical_spread: Floats
    scale_floor: float = 0.0  # see `matrix.scaling`

    @property
    def has_outliers(self) -> Mask:
        """For each column, whether a few huge values make its deviation useless as a scale."""
        return self.standardization.scale > 15 * self.typical_spread

    @cached_property
    def is_tiny(self) -> Mask:
        """For each column of a wide matrix, whether it varies by no more than the rounding error of the median one."""
        is_varying = self.deviation > 0
        if np.count_nonzero(is_varying) < _MIN_ENCODER_WIDTH:
            return np.zeros_like(is_varying)
        return np.asarray(is_varying & (self.deviation < _ROUNDING_RATIO * np.median(self.deviation[is_varying])))

    @property
    def is_negligible(self) -> Mask:
        """For each column, whether it is constant to working precision on the common scale, if there is one."""
        return np.asarray(self.is_tiny & (self.deviation < _ROUNDING_RATIO * self.scale_floor))

    @property
    def standard(self) -> Standardization:
        """The coordinates in which each column has mean 0 and standard deviation 1."""
        return Standardization(self.mean, np.where(self.deviation > 0, self.deviation, 1.0))

    @property
    def has_intercept(self) -> bool:
        return self.standardization.has_intercept

    def through_origin(self) -> ColumnStats:
        """For a model without an intercept, which must not move the columns."""
        size = np.hypot(self.mean, self.deviation)
        standardization = Standardization(np.zeros(len(size)), np.where(size > 0, size, 1.0), has_intercept=False)
        typical = np.hypot(self.standardization.centre, self.typical_spread)
        return replace(self, standardization=standardization, typical_spread=typical)


def spread_indices(count: int, wanted: int) -> Indices:
    """`wanted` indices below `count`, spread by the golden ratio so that no period in the data shows."""
    if wanted >= count:
        return np.arange(count)
    # One from each of `wanted` equal stretches, which leaves them distinct and in order.
    steps = np.arange(wanted + 1)
    edges, golden = steps * count // wanted, steps[:-1] * ((5**0.5 - 1) / 2)
    return np.asarray(edges[:-1] + ((golden - np.floor(golden)) * np.diff(edges)).astype(np.int64))


def _middle_and_spread(X: Floats) -> tuple[Floats, Floats]:
    """Each column's middle value and its middle distance from that, among the distances that are not zero."""
    columns = X.T.astype(np.float64, order="C")  # sorted in place and side by side, which is several times as quick
    columns.sort()
    centre = columns[:, len(X) // 2].copy()
    columns -= centre[:, None]
    np.abs(columns, out=columns).sort()
    return centre, columns[np.arange(len(columns)), len(X) - 1 - np.count_nonzero(columns, axis=1) // 2]


def _few_rows(rows: Rows) -> Chunk:
    few = rows.take(spread_indices(rows.leading, _FEW_ROWS))
    if few.weights.all():
        return few
    if not len(counted := rows.counted_indices()):
        raise InputError("Every row has a weight of zero.")
    return rows.take(counted[spread_indices(len(counted), _FEW_ROWS)])


def _typical_values(rows: Rows, few: Chunk) -> tuple[Floats, Floats]:
    """A typical value and spread for each column, from a few rows. The spread is 0 if those rows agree."""
    if not rows.is_sparse:
        return _middle_and_spread(few.X.on_host())
    seen = np.unique(few.X.values.indices)
    values = few.X.values[:, seen].toarray().astype(np.float64)
    centre, spread = np.zeros(rows.width), np.zeros(rows.width)
    middle, spread[seen] = _middle_and_spread(values)
    centre[seen] = np.where(np.abs(middle) > 10 * np.ptp(values, axis=0), middle, 0)
    return centre, spread


def column_stats(rows: Rows) -> ColumnStats:
    """Raises `InputError` if a value is not finite."""
    with np.errstate(all="ignore"):
        few = _few_rows(rows)
        centre, spread = _typical_values(rows, few)
        # In these rough coordinates, squares neither overflow nor cancel.
        rough = Standardization(centre, np.where(spread, spread, np.where(centre, np.abs(centre), 1.0)))

        def sums(chunk: Chunk) -> Floats:
            weights = chunk.weights
            counts = [np.count_nonzero(weights), weights.sum()]
            return np.concatenate([counts, chunk.X.moments(rough, weights).ravel()])

        totals = rows.for_one_read.total(sums)
        if rows.single_precision and not np.isfinite(totals).all():
            totals = rows.total(
                lambda chunk: sums(replace(chunk, X=chunk.X.widened()))
            )  # squares overflow float32 from 2e19 on
    if not totals[1] <= MOST_TOTAL_WEIGHT:
        raise InputError(f"The weights add up to more than {MOST_TOTAL_WEIGHT:g}. They count rows: scale them down.")
    if not np.isfinite(totals).all():
        require_finite(rows)
        raise InputError("A column's values are too far apart to compute with. Look for a stand-in such as 1e300.")
    counted_rows, total_weight = totals[:2].tolist()
    first, second = totals[2:].reshape(2, -1) / total_weight
    reach = np.maximum(np.sqrt(second), np.abs(first))  # the second term only matters if squares underflowed
    scale = rough.scale * np.where(reach > 0, reach, 1.0)
    if not ((scale > 1 / _EXTREME) & (scale < _EXTREME) & (np.abs(centre) < _EXTREME)).all():
        raise InputError(f"A column's values are beyond {_EXTREME:g}, or all within {1 / _EXTREME:g}. Rescale it.")
    return ColumnStats(
        counted_rows=int(counted_rows),
        total_weight=total_weight,
        typical_weight=float(np.sort(few.weights)[len(few.y) // 2]),
        mean=rough.centre + rough.scale * first,
        deviation=rough.scale * np.sqrt(np.maximum(second - first**2, 0)),
        standardization=Standardization(centre, scale),
        typical_spread=np.where(spread, spread, scale),
    )


def merge_stats(previous: ColumnStats, batch: ColumnStats) -> ColumnStats:
    """Return the statistics of the rows of `previous` and of `batch` together. Typical values are those of `batch`."""
    total_weight = previous.total_weight + batch.total_weight
    fraction = batch.total_weight / total_weight
    mean_shift = batch.mean - previous.mean
    mean = previous.mean + fraction * mean_shift
    within = np.hypot(np.sqrt(1 - fraction) * previous.deviation, np.sqrt(fraction) * batch.deviation)
    deviation = np.hypot(within, np.sqrt(fraction * (1 - fraction)) * mean_shift)
    spread = np.hypot(deviation, mean - batch.standardization.centre)
    return replace(
        batch,
        counted_rows=previous.counted_rows + batch.counted_rows,
        total_weight=total_weight,
        mean=mean,
        deviation=deviation,
        standardization=replace(batch.standardization, scale=np.where(spread > 0, spread, 1.0)),
        scale_floor=previous.scale_floor,
    )


def require_finite(rows: Rows) -> None:
    """Name the first cell that is NaN or infinite, if there is one."""

    def suspects(chunk: Chunk) -> Indices:
        with np.errstate(all="ignore"):
            return chunk.start + np.flatnonzero(~np.isfinite(chunk.X.scores(np.full(rows.width, 1e-30))))[:1]

    for row in rows.vector(suspects)[:1]:
        values = rows.take(np.array([row])).X.dense()[0]
        column = int(np.argmin(np.isfinite(values)))
        kind = "NaN" if np.isnan(values[column]) else "infinity"
        raise InputError(f"Input X contains {kind}, first at X[{row}, {column}]. Drop or fill such values.")
