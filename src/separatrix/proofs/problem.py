"""The question as it is put: which rows, and what their numbers mean exactly."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from flint import fmpz_mat

from separatrix import progress
from separatrix.arrays import Floats, Indices
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import Rows
from separatrix.proofs.certificate import Direction

ROUNDING = 2.0**-52  # twice the most that one operation can be off by, relative to its result
UNDERFLOW = 1e-300  # more than all that underflow can lose
_RUN = 64  # terms that are summed at once: short sums have small error bounds


@dataclass(frozen=True)
class Problem:
    """With `decimal`, each float stands for its shortest decimal, so that 0.1 is one tenth.

    A `probe` (parameter, sign) is one more row, with index `rows.count`. It is right when that parameter has
    that sign, so whether it can be separated tells whether the parameter can go that way.
    """

    rows: Rows
    decimal: bool = False
    probe: tuple[int, int] | None = None

    def without(self, positions: Iterable[int]) -> tuple[Problem, Indices]:
        """The problem without these columns, and the positions that are kept. The intercept always is."""
        kept = np.setdiff1d(np.arange(self.rows.width + 1), list(positions))
        return Problem(self.rows.with_columns(kept[1:] - 1), self.decimal), kept

    def signed(self, indices: Indices) -> Floats:
        """The rows y·(1, x), in this order. Rows of weight zero come out as zeros."""
        if self.probe is None:
            return signed_rows(self.rows.take(indices))
        real = indices < self.rows.count
        signed = np.zeros((len(indices), self.rows.width + 1))
        signed[real] = signed_rows(self.rows.take(indices[real]))
        signed[~real, self.probe[0]] = self.probe[1]
        return signed


def signed_rows(chunk: Chunk) -> Floats:
    signs = chunk.signs * (chunk.weights > 0)
    signed = np.empty((len(signs), chunk.X.values.shape[1] + 1))
    signed[:, 0] = signs
    np.multiply(chunk.X.dense(), signs[:, None], out=signed[:, 1:])
    return signed


def whole_numbers(values: Floats, decimal: bool = False) -> Any:
    """The values, exactly, times one positive number that makes them all whole: as int64 or as Python integers."""
    largest = float(np.abs(values).max(initial=0))
    for places in range(16 if decimal else 1):
        # No two decimals of at most 15 digits share a float, so one that rounds to the value is its shortest.
        if largest * 10**places < 1e15:
            whole = np.rint(values * 10**places if places else values)
            if ((whole / 10**places if places else whole) == values).all():
                return whole.astype(np.int64)
    if decimal:
        distinct, where = np.unique(values, return_inverse=True)
        ratios = [Decimal(repr(value)).as_integer_ratio() for value in distinct.tolist()]
        common = math.lcm(*{below for _, below in ratios})
        return np.array([above * (common // below) for above, below in ratios], object)[where]
    fractions, exponents = np.frexp(values)
    shifts = np.where(values == 0, 0, exponents - exponents[values != 0].min())
    return np.ldexp(fractions, 53).astype(np.int64).astype(object) << shifts.astype(object)


def unit_of(relation: Direction) -> int:
    """A power of two near its largest entry."""
    return 1 << max(map(abs, relation.values()), default=1).bit_length() - 1


def remainder_values(signed: Floats, relations: Sequence[Direction], decimal: bool) -> tuple[Floats, Floats]:
    """Each relation's scores, in its own unit, and a bound on their errors. Nearly all of a score cancels."""
    if not relations:
        return signed[:, :0], signed[:, :0]
    used, units = sorted(set().union(*relations)), np.array([unit_of(each) for each in relations], object)
    factors = np.array([[each.get(position, 0) for each in relations] for position in used], object)
    values, errors = np.zeros((2, len(signed), len(relations)))
    with np.errstate(all="ignore"):
        for first in range(0, len(used), _RUN):
            part, own = signed[:, used[first : first + _RUN]], (factors[first : first + _RUN] / units).astype(float)
            values += part @ own
            errors += np.abs(part) @ ((_RUN + len(used) / _RUN + 4) * ROUNDING * np.abs(own) + UNDERFLOW) + UNDERFLOW
        unsure = np.flatnonzero(~(np.median(errors, axis=0) < 3e-4 * np.median(np.abs(values), axis=0)))
    if len(unsure):
        exact = np.vstack([np.zeros(len(unsure), object), factors[:, unsure]])
        for rows in np.array_split(np.arange(len(signed)), 1 + len(signed) * len(used) // 2**17):
            progress.report("Working out exact remainders", rows[0] / len(signed))
            whole = whole_numbers(np.column_stack([np.ones(len(rows)), signed[rows][:, used]]), decimal)
            values[np.ix_(rows, unsure)] = _product(whole, exact) / (units[unsure] * int(whole[0, 0]))
        errors[:, unsure] = ROUNDING * np.abs(values[:, unsure]) + UNDERFLOW
    return values, errors


def remainder_columns(signed: Floats, remainders: dict[int, Direction], decimal: bool) -> Floats:
    """What stands in these columns' places, for a search, which needs no bounds."""
    return remainder_values(signed, [*remainders.values()], decimal)[0]


def _product(left: Any, right: Any) -> Any:
    """Of whole numbers. FLINT multiplies far faster than Python, but is slow to take a matrix in."""
    if right.shape[1] < 8:
        return left @ right
    entries = (fmpz_mat(left.tolist()) * fmpz_mat(right.tolist())).entries()
    return np.array(list(map(int, entries)), object).reshape(len(left), -1)
