"""A block of CSR rows."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from separatrix.arrays import Floats, Matrix
from separatrix.kernels.moments import add_sparse_moments
from separatrix.kernels.rows import kernel_view, read_only
from separatrix.matrix.block import Block, bordered
from separatrix.matrix.standardization import Standardization

# Above this share of filled cells, a dense matrix product beats a sparse one.
_WORTH_FILLING = 0.04


def canonical(X: Matrix) -> Matrix:
    """CSR floats with each cell stored once. The caller's matrix is left as it was."""
    X = sparse.csr_array(X) if X.format != "csr" else X
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    values = X.data if X.dtype in (np.float32, np.float64) else X.data.astype(np.float64)
    return _csr(values, X.indices, X.indptr, X.shape[1])


def _csr(values: Any, columns: Any, row_starts: Any, width: int) -> Matrix:
    """SciPy's constructor would copy arrays that are slices of larger ones."""
    matrix = sparse.csr_array((len(row_starts) - 1, width), dtype=values.dtype)
    matrix.data, matrix.indices, matrix.indptr = values, columns, row_starts
    return matrix


def _with_values(X: Matrix, values: Any) -> Matrix:
    return _csr(values, X.indices, X.indptr, X.shape[1])


class SparseBlock(Block):
    """Centring fills a column, so coordinates for sparse rows centre only columns that are full anyway."""

    @property
    def precision(self) -> Any:
        return np.float64

    def as_type(self, dtype: Any) -> Matrix:
        return self.values if self.values.dtype == dtype else _with_values(self.values, self.values.data.astype(dtype))

    def on_host(self) -> Matrix:
        return self.values

    def dense(self) -> Floats:
        return self.get(self.values.toarray())

    def between(self, first: int, end: int) -> Matrix:
        X = self.values
        entries = slice(X.indptr[first], X.indptr[end])
        return _csr(X.data[entries], X.indices[entries], X.indptr[first : end + 1] - entries.start, X.shape[1])

    def shifted(self, origin: Floats) -> Self:
        if not origin.any():
            return self
        offsets = sparse.csr_array(np.ones((self.height, 1))) @ sparse.csr_array(origin[None, :])
        return replace(self, values=self.values - offsets)

    def transposed_product(self, weights: Any) -> Any:
        return np.ascontiguousarray((self.as_type(np.float64) @ weights).T)

    def nonzero(self) -> Self:
        return replace(self, values=_with_values(self.values, (self.values.data != 0).astype(np.float64)))

    def standardised(self, standardization: Standardization, dtype: Any = None) -> Matrix:
        X = self.shifted(standardization.centre).values
        return _with_values(X, X.data / standardization.scale[X.indices])

    def moments(self, standardization: Standardization, row_weights: Floats) -> Floats:
        if self.compiled:
            sums = np.zeros((self.width, 2))
            X = kernel_view(self.shifted(standardization.centre).values)
            add_sparse_moments(X, read_only(row_weights), 1 / standardization.scale, sums)
            return sums.T
        standard = self.standardised(standardization)
        return np.array([row_weights @ standard, row_weights @ _with_values(standard, standard.data**2)])

    def squared_norms(self, standardization: Standardization) -> Floats:
        standard = self.standardised(standardization)
        return 1 + self.get(_with_values(standard, standard.data**2) @ np.ones(standard.shape[1]))

    def gram(self, standardization: Standardization, row_weights: Floats, exact: bool) -> Floats:
        if self.values.nnz > _WORTH_FILLING * self.height * self.width:
            return Block(self.dense()).gram(standardization, row_weights, exact)
        standard = self.standardised(standardization)
        weighted = _with_values(standard, standard.data * np.repeat(row_weights, np.diff(standard.indptr)))
        return bordered(float(row_weights.sum()), row_weights @ standard, (standard.T @ weighted).toarray())
