"""Which columns of some rows are independent, and how the others are made of those."""

from typing import Any

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from separatrix.arrays import Floats, Indices
from separatrix.matrix.products import gram_matrix

NEGLIGIBLE = 1e-10
LARGE = 200  # rows and columns, past which only methods that are made of matrix products are quick
_LEAST_NOVELTY = 1e-9  # of a column's squared length


def is_large(rows: Floats) -> bool:
    return int(min(rows.shape)) > LARGE


class Basis:
    """From the Gram matrix. That is quick, but takes a column that is nearly dependent for one that is."""

    def __init__(self, rows: Floats, first_is_intercept: bool = False) -> None:
        self.rows: Any = rows
        if is_large(rows) and np.count_nonzero(rows[:: 1 + len(rows) // 200]) < 4 * rows.shape[1]:
            from scipy.sparse import csr_array

            self.rows = csr_array(rows)
        gram = gram_matrix(self.rows)
        lengths = np.sqrt(gram.diagonal())
        scale = np.divide(1, lengths, out=np.zeros(len(gram)), where=lengths > NEGLIGIBLE)
        scale[0] *= 1 + first_is_intercept
        gram *= scale
        gram *= scale[:, None]
        factor, order, rank, _ = lapack.dpstrf(gram.T, _LEAST_NOVELTY, lower=True, overwrite_a=True)
        self.pivots: Indices = order[:rank].astype(np.int64) - 1
        self.free: Indices = order[rank:].astype(np.int64) - 1
        self._factor, self._scale = np.asfortranarray(factor[:rank, :rank]), scale[self.pivots]

    def solve(self, targets: Floats) -> Floats:
        """With the Gram matrix of the pivots. Both sides have an entry for every column."""
        solved = lapack.dpotrs(self._factor, (targets[self.pivots].T * self._scale).T, lower=True)[0]
        padded = np.zeros(targets.shape)
        padded[self.pivots] = (solved.T * self._scale).T
        return padded

    def explain(self, columns: Floats) -> tuple[Floats, Floats]:
        """The shares of the pivots that come closest to these columns, and what they leave over."""
        shares, left = np.zeros((self.rows.shape[1], columns.shape[1])), columns
        for _ in range(2):  # the second round wins back the digits that the Gram matrix loses
            shares += self.solve(self.rows.T @ left)
            left = columns - self.rows @ shares
        return shares, left


def eliminate(rows: Floats, first_is_intercept: bool) -> tuple[Indices, Indices, Floats]:
    """Independent columns, the other columns, and how those are made of the former on these rows."""
    # The intercept must be a pivot, or the independence of the pivots would depend on the centring.
    unit_rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    if is_large(rows) and rows.shape[1] < 2 * len(rows):
        basis = Basis(unit_rows, first_is_intercept)
        shares, left = basis.explain(unit_rows[:, basis.free])
        if np.abs(left).max(initial=0) < NEGLIGIBLE / 10:
            return basis.pivots, basis.free, shares[basis.pivots]
    emphasis = np.ones(rows.shape[1])
    if first_is_intercept and rows[:, 0].any():
        emphasis[0] = 2 * np.sqrt(len(rows)) / np.abs(rows[:, 0]).max()
    triangle, order = qr(unit_rows * emphasis, mode="r", pivoting=True, check_finite=False)
    rank = np.count_nonzero(np.abs(np.diag(triangle)) > NEGLIGIBLE)
    triangle = triangle[:rank] / emphasis[order]
    return order[:rank], order[rank:], solve_triangular(triangle[:, :rank], triangle[:, rank:], check_finite=False)


def independent_rows(rows: Floats) -> Indices:
    """As many rows as there are columns, as far from dependent as can be."""
    return np.asarray(qr(rows.T, mode="r", pivoting=True, check_finite=False)[1][: rows.shape[1]])
