"""Some consecutive rows of X, and the products that the algorithms need from them. It knows nothing of y."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from separatrix.arrays import Floats, Indices, Matrix
from separatrix.kernels.moments import add_column_moments, add_dense_moments, dense_squared_norms
from separatrix.kernels.rows import is_by_columns, kernel_view, read_only
from separatrix.matrix.standardization import Standardization

WIDE = 256  # past this many columns, a Gram matrix that need not be exact is worked out in float32
_PRODUCT_CELLS = 2**21
_AS_IT_IS = nullcontext()


@dataclass(frozen=True)
class Block:
    """Dense rows. Arguments and results are NumPy float64, whatever the values are.

    Weights may be a vector, for one score a row, or a matrix with a column for each score. The arithmetic keeps to
    the array API, so a block on a GPU only has to say how numbers get there and back.
    """

    values: Matrix
    compiled: bool = False  # whether kernels may read the values

    @property
    def height(self) -> int:
        return int(self.values.shape[0])

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def xp(self) -> Any:
        return np

    @property
    def precision(self) -> Any:
        """Sums inside a block keep X's own precision, but no less than float32."""
        return np.float32 if self.values.dtype.kind == "f" and self.values.dtype.itemsize <= 4 else np.float64

    @property
    def device(self) -> Any:
        return "cpu"

    def arithmetic(self) -> AbstractContextManager[Any]:
        """Inside it, products keep the precision of their arguments."""
        return _AS_IT_IS

    def put(self, array: Any, dtype: Any) -> Any:
        return array.astype(dtype, copy=False)

    def get(self, array: Any) -> Floats:
        return np.asarray(array, dtype=np.float64)

    def as_type(self, dtype: Any) -> Matrix:
        return self.values.astype(dtype, copy=False)

    def _select(self, indices: Indices, axis: int) -> Matrix:
        if not isinstance(self.values, np.ndarray) or not self.values.flags.c_contiguous:
            return self.values[:, indices] if axis else self.values[indices]
        return self.values.take(indices, axis=axis)  # twice as quick, and lets other threads run

    def on_host(self) -> Matrix:
        """X as a NumPy or SciPy matrix of floats."""
        return self.as_type(self.precision)

    def dense(self) -> Floats:
        return self.get(self.on_host())

    def take(self, indices: Indices) -> Self:
        return type(self)(self._select(indices, axis=0))

    def with_columns(self, columns: Indices) -> Self:
        return type(self)(self._select(columns, axis=1))

    def between(self, first: int, end: int) -> Matrix:
        """These rows of X, without a copy."""
        return self.values[first:end, :]

    def in_parts(self, width: int) -> Iterator[tuple[slice, Self]]:
        """Runs of rows, each short enough that its product with a matrix this wide is small."""
        count, height = self.height, 1 + _PRODUCT_CELLS // width
        for first in range(0, count, height):
            span = slice(first, min(first + height, count))
            yield span, type(self)(self.between(first, span.stop))

    def widened(self) -> Self:
        return replace(self, values=self.as_type(self.xp.float64))

    def shifted(self, origin: Floats) -> Self:
        if not origin.any():
            return self
        return replace(self, values=self.as_type(self.precision) - self.put(origin, self.precision))

    def scores(self, weights: Floats) -> Floats:
        """X · weights, in float64. Proofs rely on that precision."""
        return self.get(self.as_type(np.float64) @ weights)

    def quick_scores(self, weights: Floats) -> Floats:
        """X · weights, in the block's own precision."""
        return self.get(self.as_type(self.precision) @ self.put(weights, self.precision))

    def transposed_product(self, weights: Any) -> Any:
        """(X · weights)ᵀ, where the block lives. Sums over a few scores are far quicker in this order."""
        return weights.T @ self.as_type(self.precision).T

    def absolute(self) -> Self:
        return replace(self, values=abs(self.as_type(self.precision)))

    def nonzero(self) -> Self:
        """1 where a value is not zero."""
        return replace(self, values=self.xp.astype(self.values != 0, self.precision))

    def column_sums(self, row_weights: Floats) -> Floats:
        """Xᵀ · row_weights, in float64."""
        return self.get(self.as_type(np.float64).T @ row_weights)

    def standardised(self, standardization: Standardization, dtype: Any = None) -> Matrix:
        dtype = dtype or self.precision
        standard = self.as_type(dtype) - self.put(standardization.centre, dtype)
        standard *= self.put(1 / standardization.scale, dtype)
        return standard

    def moments(self, standardization: Standardization, row_weights: Floats) -> Floats:
        """Weighted sums of the standardised columns, and below them those of their squares."""
        if self.compiled:
            sums = np.zeros((2, self.width))
            centre, inverse_scale = read_only(standardization.centre), 1 / standardization.scale
            add_moments = add_column_moments if is_by_columns(self.values) else add_dense_moments
            add_moments(kernel_view(self.values), read_only(row_weights), centre, inverse_scale, sums)
            return sums
        standard, counts = self.standardised(standardization), self.put(row_weights, self.precision)
        firsts = self.get(counts @ standard)
        standard *= standard
        return np.array([firsts, self.get(counts @ standard)])

    def squared_norms(self, standardization: Standardization) -> Floats:
        if self.compiled and not is_by_columns(self.values):
            norms = np.empty(self.height)
            dense_squared_norms(
                kernel_view(self.values), read_only(standardization.centre), 1 / standardization.scale, norms
            )
            return norms
        standard = self.standardised(standardization)
        standard *= standard
        return 1 + self.get(standard @ self.put(np.ones(self.width), self.precision))

    def gram(self, standardization: Standardization, row_weights: Floats, exact: bool) -> Floats:
        """AᵀDA, where A holds the standardised rows with their leading 1, and D the row weights."""
        dtype = self.xp.float64 if exact else self.precision
        roots, scale = self.put(np.sqrt(row_weights), dtype), standardization.scale
        # Unless squares could overflow, it is quicker to scale the small result than the many rows.
        if scale.min() > 1e-12 and scale.max() < 1e12:
            rows = self.as_type(dtype) - self.put(standardization.centre, dtype)
        else:
            rows, scale = self.standardised(standardization, dtype), np.ones(len(scale))
        rows *= roots[:, None]
        if not exact and self.width > WIDE and 1e-10 < row_weights.sum() < 1e10:
            rows, roots = (self.xp.astype(each, self.xp.float32, copy=False) for each in (rows, roots))
        return bordered(
            float(row_weights.sum()),
            self.get(roots @ rows) / scale,
            self.get(rows.T @ rows) / scale / scale[:, None],
        )

    def products(self, standardization: Standardization, matrix: Floats, absolute: bool = False) -> Floats:
        """The standardised rows, or their absolute values, times a matrix."""
        standard = self.standardised(standardization, self.xp.float64)
        return self.get((abs(standard) if absolute else standard) @ self.put(matrix, self.xp.float64))

    def leverages(self, standardization: Standardization, whitener: Floats) -> Floats:
        """The squared length of each row of A · whitener."""
        xp = self.xp
        origin = standardization.far_centre(100)
        whitener = Standardization(standardization.centre - origin, standardization.scale).to_user_units(whitener)
        weights, lengths = self.put(np.ascontiguousarray(whitener[1:]), xp.float64), np.empty(self.height)
        for span, part in self.in_parts(whitener.shape[1]):
            white = part.widened().shifted(origin).values @ weights
            white += self.put(whitener[0], xp.float64)
            lengths[span] = self.get(xp.vecdot(white, white))
        return lengths


def bordered(corner: float, edge: Floats, inner: Floats) -> Floats:
    whole = np.empty((len(edge) + 1, len(edge) + 1))
    whole[0, 0], whole[0, 1:], whole[1:, 0], whole[1:, 1:] = corner, edge, edge, inner
    return whole
