"""Sums of the standardised values and their squares, by column and by row, without a standardised copy."""

from separatrix.arrays import Floats
from separatrix.kernels import kernel
from separatrix.kernels.rows import Columns, SparseRows, interleaved


@kernel
def add_sparse_moments(X: SparseRows, row_weights: Floats, inverse_scale: Floats, sums: Floats) -> None:
    """Add each scaled column's weighted sum to sums[:, 0], and that of its squares to sums[:, 1]."""
    for row in range(len(row_weights)):
        for entry in range(X.row_starts[row], X.row_starts[row + 1]):
            column = X.columns[entry]
            value = X.values[entry] * inverse_scale[column]
            sums[column, 0] += row_weights[row] * value
            sums[column, 1] += row_weights[row] * value * value


@kernel
def add_dense_moments(X: Floats, row_weights: Floats, centre: Floats, inverse_scale: Floats, sums: Floats) -> None:
    """Add each standardised column's weighted sum to sums[0], and that of its squares to sums[1]."""
    firsts, seconds = sums[0], sums[1]
    for position in range(len(row_weights)):
        row = interleaved(position, len(row_weights))
        weight = row_weights[row]
        for column in range(X.shape[1]):
            value = (X[row, column] - centre[column]) * inverse_scale[column]
            firsts[column] += weight * value
            seconds[column] += weight * value * value


@kernel
def add_column_moments(X: Columns, row_weights: Floats, centre: Floats, inverse_scale: Floats, sums: Floats) -> None:
    """The same, in the order that suits a matrix stored by columns."""
    for column in range(len(centre)):
        values, first, second = X.values[column * X.stride :], 0.0, 0.0
        for row in range(len(row_weights)):
            value = (values[row] - centre[column]) * inverse_scale[column]
            first += row_weights[row] * value
            second += row_weights[row] * value * value
        sums[0, column] += first
        sums[1, column] += second


@kernel
def dense_squared_norms(X: Floats, centre: Floats, inverse_scale: Floats, norms: Floats) -> None:
    for position in range(len(norms)):
        row, total = interleaved(position, len(norms)), 1.0
        for column in range(X.shape[1]):
            value = (X[row, column] - centre[column]) * inverse_scale[column]
            total += value * value
        norms[row] = total
