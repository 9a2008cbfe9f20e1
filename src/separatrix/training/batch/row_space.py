"""With fewer rows than columns, a ridge fit's weights lie in the span of the rows, and can be looked for there."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack, solve_triangular

from separatrix.arrays import Floats
from separatrix.matrix.chunk import chunk_of
from separatrix.matrix.rows import LocalRows, Rows, add_up
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.stats import ColumnStats
from separatrix.matrix.threads import in_order
from separatrix.training.result import Trained

_MOST_ROWS = 2500
_COLUMNS_AT_ONCE = 512


def is_wide(rows: Rows) -> bool:
    is_in_memory = isinstance(rows, LocalRows) and not (rows.is_sparse or rows.on_device)
    return is_in_memory and rows.count <= min(rows.width / 1.5, _MOST_ROWS) and rows.width > 200


class RowSpace:
    """`rows` have the lengths and angles of the given ones, in no more columns than there are rows."""

    def __init__(self, rows: Rows, stats: ColumnStats, exact: bool = True) -> None:
        assert isinstance(rows, LocalRows)
        self._X, self._centre = rows.whole.X, stats.mean * stats.has_intercept
        dtype, unit = np.float64 if exact else self._X.precision, float(stats.standardization.scale.max())

        def products(first: int) -> Floats:
            span = slice(first, first + _COLUMNS_AT_ONCE)
            part = self._X.values[:, span] - self._centre[span].astype(dtype)
            part *= 1 / unit
            return np.asarray(part @ part.T)

        gram = add_up(in_order(products, range(0, rows.width, _COLUMNS_AT_ONCE))).astype(np.float64, copy=False)
        factor, order, rank, _ = lapack.dpstrf(
            gram.T, 20 * np.finfo(dtype).eps * gram.diagonal().max(), lower=True, overwrite_a=True
        )
        factor = np.tril(factor[:, : max(rank, 1)]) * unit if rank else np.full((rows.count, 1), unit)
        self._spanning, self._triangle = order[: factor.shape[1]] - 1, factor[: factor.shape[1]]
        columns = np.empty(factor.shape, self._X.precision)
        columns[order - 1] = factor
        self.rows = LocalRows(chunk_of(columns, rows.labels, rows.weights))
        deviation = np.sqrt(np.einsum("i,ij,ij->j", rows.weights / rows.total_weight, columns, columns))
        scale, zeros = np.where(deviation > 0, deviation, 1.0), 0 * deviation
        self.stats = replace(
            stats,
            mean=zeros,
            deviation=deviation,
            standardization=Standardization(zeros, scale, stats.has_intercept),
            typical_spread=scale,
        )

    def lifted(self, coefficients: Floats) -> Floats:
        """The intercept and the weights that give the same scores on the given rows. Also maps a matrix, by columns."""
        shares = np.zeros((self.rows.count, *coefficients.shape[1:]))
        shares[self._spanning] = solve_triangular(self._triangle, coefficients[1:], "T", lower=True, check_finite=False)
        sums = [part.column_sums(shares[span]) for span, part in self._X.in_parts(16 * len(self._centre))]
        weights = add_up(sums) - np.multiply.outer(self._centre, shares.sum(axis=0))
        return np.concatenate([coefficients[:1] - self._centre @ weights, weights])

    def lifted_runs(self, runs: list[Trained[Floats]]) -> list[Trained[Floats]]:
        parts = np.hsplit(self.lifted(np.column_stack([run.parameters for run in runs])), len(runs))
        shape = -1, *runs[0].parameters.shape[1:]
        return [replace(run, parameters=own.reshape(shape).copy()) for run, own in zip(runs, parts, strict=True)]
