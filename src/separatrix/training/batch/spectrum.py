"""The covariance of X along its main axes. Every fit's Hessian is roughly a multiple of it, plus its own ridge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from separatrix.arrays import Floats, Indices
from separatrix.matrix.rows import LocalRows, add_up
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.stats import spread_indices
from separatrix.matrix.threads import in_order

_MOST_AXES = 1100  # past this width, only `_FEW_AXES` are found
_FEW_AXES = 512
_GROUP = 1024  # rows: enough for a matrix product to run at full speed


@dataclass(frozen=True)
class Spectrum:
    """Its arrays live where X does. Without axes, the columns are taken as uncorrelated."""

    rest: Any  # the variance off the axes: one number, or one for each column; None if nothing is off them
    axes: Any = None  # orthonormal columns
    variances: Any = None

    def solve(self, vectors: Any, curvatures: Any, ridges: Any) -> Any:
        """Each row of `vectors`, times the inverse of its own curvature · covariance + ridge."""
        floor = 0.0 if self.rest is None else 1 / (curvatures * self.rest + ridges)
        if self.axes is None:
            return vectors * floor
        along = ((vectors @ self.axes) * (1 / (curvatures * self.variances + ridges) - floor)) @ self.axes.T
        return along if self.rest is None else along + vectors * floor


def spectrum_of(rows: LocalRows, coordinates: Standardization, variances: Floats, scores: int) -> Spectrum:
    """From a sample that costs about as much as a few passes with this many scores a row."""
    if rows.is_sparse:
        return Spectrum(variances)
    X, counted, is_whole = rows.whole.X, rows.counted_indices(), rows.width <= _MOST_AXES
    xp, size = X.xp, rows.width if is_whole else _FEW_AXES
    chosen = counted[spread_indices(len(counted), max(8 * size, 16 * scores * len(counted) // rows.width, 2000))]
    roots = np.sqrt(rows.weights / rows.weights[chosen].sum())

    def sample(indices: Indices) -> Any:
        part = rows.take(indices).X.standardised(coordinates)
        part *= X.put(roots[indices, None], X.precision)
        return part

    basis = None if is_whole else _basis_of(sample(chosen[spread_indices(len(chosen), size)]), xp)

    def gram(indices: Indices) -> Any:
        part = sample(indices) if basis is None else sample(indices) @ basis
        return part.T @ part

    groups = np.array_split(chosen, 1 + len(chosen) // (64 * _GROUP if rows.on_device else _GROUP))
    covariance = add_up((map if rows.on_device else in_order)(gram, groups))
    # In float32, the rounding in a few huge columns would drown the small axes.
    is_even = variances.max() < 100 * np.median(variances)
    sizes, axes = _eigenpairs(covariance if is_even else xp.astype(covariance, xp.float64), xp)
    # Rounding can make a small one negative, by about as much as it has changed the others.
    sizes, axes = xp.astype(xp.abs(sizes), X.precision), xp.astype(axes, X.precision)
    if basis is None:
        return Spectrum(None, axes, sizes)
    return Spectrum(xp.abs(float(variances.sum()) - xp.sum(sizes)) / (rows.width - size), basis @ axes, sizes)


def _eigenpairs(matrix: Any, xp: Any) -> Any:
    """NumPy's own routine would widen float32, and take twice the time and memory."""
    return (
        linalg.eigh(matrix.T, overwrite_a=True, check_finite=False, driver="evd")
        if xp is np
        else xp.linalg.eigh(matrix)
    )


def _basis_of(some_rows: Any, xp: Any) -> Any:
    """Orthonormal columns that span them. Where the rows are dependent, some columns are zero instead."""
    wide = xp.astype(some_rows, xp.float64)
    sizes, mixtures = _eigenpairs(wide @ wide.T, xp)
    lengths = xp.where(sizes > 1e-12 * sizes[-1], xp.abs(sizes), xp.full_like(sizes, xp.inf)) ** 0.5
    return xp.astype(wide.T @ (mixtures / lengths), some_rows.dtype)
