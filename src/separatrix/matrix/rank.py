"""Which columns are, to working precision, combinations of earlier ones."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack, solve_triangular

from separatrix.arrays import Floats
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.layouts import block_of
from separatrix.matrix.rows import Rows
from separatrix.matrix.sampling import representative
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.stats import ColumnStats
from separatrix.matrix.threads import serial_blas

# A column is looked at closely when the earlier ones leave less than this share of its squared length.
_SUSPECT = 1e-10
_PANEL = 64
_MAX_SCORE_CHANGE = 1e-5  # in log-odds: above the rounding of float32 columns, and far below any sampling error


def dependent_columns(rows: Rows, stats: ColumnStats) -> dict[int, Floats]:
    """For each dependent parameter (0 is the intercept), a standardised direction that gives every row score 0.

    The direction is 1 at that parameter, and otherwise involves only earlier, independent ones.
    """
    standardization = stats.standardization
    wanted = 4 * rows.width + 500
    sampled = rows.count > 2 * wanted
    source = representative(rows, stats, wanted)[1] if sampled else rows
    gram = _gram(source, standardization)
    cleared: set[int] = set()
    while suspects := suspect_relations(gram, cleared):
        holds = _holds_on_every_row(rows, stats, np.array(list(suspects.values())).T)
        if holds.all():
            break
        if sampled:
            gram, sampled = _gram(rows, standardization), False
        else:
            cleared.add(list(suspects)[int(np.argmin(holds))])
    return suspects


def _gram(rows: Rows, standardization: Standardization) -> Floats:
    gram = rows.gram(standardization, lambda chunk: chunk.weights)
    if not standardization.has_intercept:  # then it can explain no column
        gram[0, 1:] = gram[1:, 0] = 0
    return gram


def suspect_relations(gram: Floats, cleared: set[int]) -> dict[int, Floats]:
    """Cholesky factorisation in column order, stepping over each column that adds next to nothing."""
    size, diagonal = len(gram), np.diag(gram)
    factor, failed = lapack.dpotrf(gram.T, lower=True)
    if not failed and np.all(np.diag(factor) ** 2 > _SUSPECT * diagonal):
        return {}
    factor = np.zeros((size, size))
    for first in range(0, size, _PANEL):
        end = min(first + _PANEL, size)
        panel = gram[first:, first:end] - factor[first:, :first] @ factor[first:end, :first].T
        for column in range(first, end):
            left = (
                panel[column - first :, column - first] - factor[column:, first:column] @ factor[column, first:column]
            )
            if left[0] > _SUSPECT * diagonal[column] or column in cleared:
                left[0] = max(left[0], 1e-15 * diagonal[column], 1e-300)
                factor[column:, column] = left / np.sqrt(left[0])
    kept, skipped = np.flatnonzero(np.diag(factor)), np.flatnonzero(np.diag(factor) == 0)
    directions = np.zeros((size, len(skipped)))
    directions[kept] = -solve_triangular(
        factor[np.ix_(kept, kept)], factor[np.ix_(skipped, kept)].T, trans="T", lower=True
    )
    directions[skipped, np.arange(len(skipped))] = 1
    return dict(zip(skipped.tolist(), directions.T, strict=True))


def _holds_on_every_row(rows: Rows, stats: ColumnStats, directions: Floats) -> np.ndarray:
    """Judged row by row, against that row's own terms, so that one huge row cannot excuse all the others."""
    standardization = stats.standardization
    tolerance = 1e-6 if rows.single_precision else 1e-7
    typical = np.minimum(stats.typical_spread / standardization.scale, 1.0)
    floor = np.abs(directions[0]) + typical @ np.abs(directions[1:])

    def misfits(chunk: Chunk) -> Floats:
        counted = chunk.take(np.flatnonzero(chunk.weights)) if not chunk.weights.all() else chunk
        scores = counted.X.products(standardization, directions[1:]) + directions[0]
        sizes = counted.X.products(standardization, np.abs(directions[1:]), absolute=True) + floor
        return np.asarray(np.sum(np.abs(scores) > tolerance * sizes, axis=0), np.float64)

    return np.asarray(rows.total(misfits) == 0)


def build_minimum_norm_projection(
    rows: Rows, relations: dict[int, Floats], coefficients: Floats
) -> Callable[[Floats], Floats]:
    """Return the map from coefficients to those with the same scores on `rows` and the smallest norm of the weights.

    `relations` gives, for each redundant parameter, the intercept and weights that make its column from the others.
    A relation may hold only up to rounding. If that would change the scores of `coefficients`, which has a column for
    each score and the intercepts in its first row, the result is the identity.
    """
    null_vectors = -np.column_stack(list(relations.values()))
    null_vectors[list(relations), np.arange(len(relations))] = 1
    if not np.isfinite(null_vectors).all():
        return lambda layer: layer
    null_vectors /= np.abs(null_vectors[1:]).max(axis=0)

    def project(layer: Floats) -> Floats:
        return np.asarray(layer - null_vectors @ np.linalg.lstsq(null_vectors[1:], layer[1:])[0])

    def find_largest_change(chunk: Chunk) -> Floats:
        score_changes = chunk.X.scores(change[1:]) + change[0]
        return np.array([np.abs(score_changes[chunk.weights > 0]).max(initial=0)])

    with serial_blas(), np.errstate(all="ignore"):
        change = project(coefficients) - coefficients
        is_exact = rows.vector(find_largest_change).max() <= _MAX_SCORE_CHANGE
    return project if is_exact else lambda layer: layer


def row_rank(rows: Rows, stats: ColumnStats) -> int:
    """The rank of the rows (1, x), worked out among the rows, for designs that are wider than they are tall."""
    chunk = rows.take(rows.counted_indices())
    standard = block_of(chunk.X.on_host()).standardised(stats.standardization, np.float64)
    products = standard @ standard.T
    gram = 1 + (products if isinstance(products, np.ndarray) else products.toarray())
    return int(np.linalg.matrix_rank(gram, hermitian=True))
