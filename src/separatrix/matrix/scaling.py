"""The choice between one common scale and a scale for each column, for the tuned ridge, the perceptron and the network.

Standardizing columns that share a unit magnifies those that hold little but noise: edge pixels, rare words, minor
principal components, and encoder outputs that are constant up to rounding. Not standardizing columns in mixed units
hides those in small units. Standard deviations alone cannot tell the two cases apart, so each candidate is scored by
the leave-one-out error of a least-squares ridge on a sample of the rows.

The result is a scale floor: a column whose standard deviation is below the floor is scaled as if it were at the floor.
A floor of 0 standardizes every column, and a floor at the largest standard deviation is one common scale.
"""

from dataclasses import replace

import numpy as np

from separatrix.arrays import Floats, Indices, Matrix
from separatrix.maths.scores import class_numbers
from separatrix.matrix.rows import Rows
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.stats import ColumnStats, spread_indices

# Up to this width, a magnified noise column costs little, and independence of the units is worth more.
_MAX_NARROW_COLUMN_COUNT = 20
# Standard deviations within this ratio give nearly the same fit either way.
_MAX_EQUIVALENT_RATIO = 4.0
# Pixels, embeddings and principal components have a 90th percentile of the standard deviations within 5 times the
# median. Tables in mixed units are usually past 100.
_MAX_SHARED_UNIT_RATIO = 10.0
# What the smaller nine tenths of the columns must keep of the variance. A language model's activations, with their
# few outlier dimensions, keep 15% or more; indicators beside a few measurements in large units keep under 5%.
_MIN_BULK_VARIANCE_FRACTION = 0.1
# A lower error counts only beyond this many standard errors.
_MIN_STANDARD_ERRORS = 2.0
# The fraction of the labels' variance that overrules the standard deviations. It is worth about 1 point of accuracy.
_MIN_DECISIVE_GAIN = 0.03
# Fractions of the total variance. Weaker penalties would undo a bad scale, which first-order training cannot do.
_RELATIVE_PENALTIES = np.geomspace(1e-4, 1.0, 9)
# The smaller side of the sample sets the cost of the eigendecomposition.
_MAX_MATRIX_SIZE = 320
_MAX_SAMPLE_CELLS = 2**17
_MAX_SAMPLED_CLASSES = 20
_MIN_ROW_COUNT = 10


def apply_column_scaling(
    rows: Rows, stats: ColumnStats, standardize: bool | str, has_categories: bool = False
) -> ColumnStats:
    """Return `stats` with the `scale_floor` for `standardize`: True, False, or "auto" to choose it from `rows`."""
    if standardize == "auto":
        return replace(stats, scale_floor=_choose_scale_floor(rows, stats, has_categories))
    return replace(stats, scale_floor=0.0 if standardize else float(stats.deviation.max()))


def get_input_scaling(stats: ColumnStats, is_sparse: bool) -> Standardization:
    """Return the coordinates in which the perceptron and the network learn, with `stats.scale_floor` applied.

    Sparse columns are not centered, because that would fill them.
    """
    per_column = stats.standardization if is_sparse or not stats.has_intercept else stats.standard
    if not stats.scale_floor:
        return per_column
    spreads = np.hypot(stats.deviation, stats.mean - per_column.centre)
    scale = np.maximum(spreads, stats.scale_floor)
    # Initial weights and learning rates assume that the inputs have a mean square of 1.
    return replace(per_column, scale=scale * np.sqrt(np.mean((spreads / scale) ** 2)))


def _choose_scale_floor(rows: Rows, stats: ColumnStats, has_categories: bool) -> float:
    """Return the scale floor that suits `rows`, or 0 for a scale for each column."""
    deviations = stats.deviation[stats.deviation > 0]
    if len(deviations) <= _MAX_NARROW_COLUMN_COUNT or stats.counted_rows < _MIN_ROW_COUNT:
        return 0.0
    if deviations.max() < _MAX_EQUIVALENT_RATIO * deviations.min():
        return 0.0

    sample = rows.take(_sample_balanced_rows(rows))
    labels = class_numbers(sample.y)
    targets = (labels[:, None] == np.unique(labels)).astype(np.float64)
    X = sample.X.widened().shifted(stats.standardization.centre).on_host()
    median, upper_decile = np.quantile(deviations, [0.5, 0.9]).tolist()
    largest = _find_largest_before_gap(deviations[deviations >= upper_decile])
    errors = {
        floor: _compute_loo_errors(_scale_columns(X, stats, floor), targets) for floor in (0.0, upper_decile, largest)
    }

    # One scale for all is preferred, unless the largest columns would then hide the others.
    variances = np.minimum(deviations / largest, 1.0) ** 2
    preferred, rival = (largest, upper_decile)
    if variances[deviations <= upper_decile].sum() < _MIN_BULK_VARIANCE_FRACTION * variances.sum():
        preferred, rival = rival, preferred
    common_floor = rival if _is_lower(errors[rival], errors[preferred]) else preferred
    decisive_gain = _MIN_DECISIVE_GAIN * float(targets.var(axis=0).sum())
    if has_categories or upper_decile > _MAX_SHARED_UNIT_RATIO * median:
        return common_floor if _is_lower(errors[common_floor], errors[0.0], decisive_gain) else 0.0
    return 0.0 if _is_lower(errors[0.0], errors[common_floor], decisive_gain) else common_floor


def _find_largest_before_gap(deviations: Floats) -> float:
    """Return the largest of `deviations`, not counting those in a far larger unit, such as a timestamp's."""
    ascending = np.sort(deviations)
    is_before_gap = np.append(ascending[1:] > _MAX_SHARED_UNIT_RATIO * ascending[:-1], True)
    return float(ascending[is_before_gap.argmax()])


def _sample_balanced_rows(rows: Rows) -> Indices:
    """Return the indices of a sample in which the largest classes are equally frequent, as far as they have rows."""
    is_narrow = rows.width <= _MAX_MATRIX_SIZE
    sample_size = _MAX_SAMPLE_CELLS // rows.width if is_narrow else _MAX_MATRIX_SIZE
    candidates = rows.counted_indices()
    labels = class_numbers(rows.labels[candidates])
    class_sizes = np.bincount(labels)
    largest_first = np.argsort(-class_sizes, kind="stable")[: min(np.count_nonzero(class_sizes), _MAX_SAMPLED_CLASSES)]
    parts = []
    for index, label in enumerate(largest_first[::-1]):
        members = candidates[labels == label]
        quota = sample_size // (len(largest_first) - index)
        parts.append(members[spread_indices(len(members), quota)])
        sample_size -= len(parts[-1])
    return np.sort(np.concatenate(parts))


def _scale_columns(X: Matrix, stats: ColumnStats, floor: float) -> Matrix:
    factors = np.zeros(X.shape[1])
    np.divide(1.0, np.maximum(stats.deviation, floor), out=factors, where=stats.deviation > 0)
    return X * factors if isinstance(X, np.ndarray) else X.multiply(factors).tocsr()


def _compute_loo_errors(X: Matrix, targets: Floats) -> Floats:
    """Return each row's squared leave-one-out error, for the ridge regression of `targets` with the best penalty."""
    row_count = len(targets)
    if row_count < _MIN_ROW_COUNT:
        return np.zeros(row_count)  # a small batch of a stream gives no evidence
    eigenvalues, components = _compute_principal_components(X)
    centered_targets = targets - targets.mean(axis=0)
    projections = components.T @ centered_targets
    squared_components = components**2
    errors = []
    for penalty in _RELATIVE_PENALTIES * (eigenvalues.sum() or 1.0):
        inverses = 1 / (eigenvalues + penalty)
        residuals = centered_targets - components @ (inverses[:, None] * projections)
        leverages = 1 / row_count + squared_components @ inverses
        loo_residuals = residuals / (1 - leverages)[:, None]
        # One row far from the others must not decide: no error counts as more than a wrong class.
        errors.append(np.minimum(np.sum(loo_residuals**2, axis=1), 2.0))
    return np.asarray(min(errors, key=np.sum))


def _compute_principal_components(X: Matrix) -> tuple[Floats, Floats]:
    """Return the eigenvalues of the centered Gram matrix of `X`, and the rows' scores on its principal components."""
    if X.shape[0] > X.shape[1]:
        centered = X if isinstance(X, np.ndarray) else X.toarray()
        centered = centered - centered.mean(axis=0)
        eigenvalues, directions = np.linalg.eigh(centered.T @ centered)
        return np.maximum(eigenvalues, 0), centered @ directions
    gram = X @ X.T
    gram = gram if isinstance(gram, np.ndarray) else gram.toarray()
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    eigenvalues, vectors = np.linalg.eigh(gram)
    eigenvalues = np.maximum(eigenvalues, 0)
    return eigenvalues, vectors * np.sqrt(eigenvalues)


def _is_lower(errors: Floats, reference_errors: Floats, min_gain: float = 0.0) -> bool:
    """Return whether the mean of `errors` is below that of `reference_errors`, beyond noise and by `min_gain`."""
    gains = reference_errors - errors
    standard_error = gains.std() / np.sqrt(len(gains))
    return bool(gains.mean() > max(_MIN_STANDARD_ERRORS * standard_error, min_gain))
