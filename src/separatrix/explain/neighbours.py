"""A test for a pattern that is too fine for a small network to learn from the rows that are left in a fold."""

import numpy as np

from separatrix.arrays import Floats
from separatrix.explain.candidates import standardised
from separatrix.explain.evidence import NullModel
from separatrix.maths.scores import slopes
from separatrix.matrix.folds import numbered
from separatrix.models.fitting import fit_model
from separatrix.tables.dataset import Dataset
from separatrix.training.settings import LogisticSettings

_MAX_COLUMN_COUNT = 5
_MAX_ROW_COUNT = 2000
_MIN_Z_SCORE = 3.5
_WEAK_C = 1000.0  # on standardized columns, this only keeps the fit of separated classes finite


def neighbours_err_alike(dataset: Dataset) -> bool:
    """Return whether the residuals of a linear model agree between nearest neighbours, as on interleaved spirals.

    Rows that belong together do so with no pattern at all, and among ties the order of the file would pick neighbours.
    """
    row_count, column_count = dataset.X.shape
    is_too_large = column_count > _MAX_COLUMN_COUNT or row_count > _MAX_ROW_COUNT
    if is_too_large or dataset.report.possible_group or dataset.spec.categories:
        return False
    points = standardised(dataset.X)
    if any(len(np.unique(column)) < row_count / 3 for column in points.T):
        return False
    groups = np.arange(row_count) if dataset.sampling.groups is None else dataset.sampling.groups
    squared_lengths = np.sum(points**2, axis=1)
    distances = squared_lengths[:, None] + squared_lengths - 2 * points @ points.T
    distances[(groups[:, None] == groups) | (distances < 1e-12)] = np.inf
    pairs = np.unique(np.sort(np.column_stack([np.arange(row_count), distances.argmin(axis=1)]), axis=1), axis=0)
    products = _compute_residuals(dataset, points)[pairs].prod(axis=1).sum(axis=1)
    # If the line were right, these products would be uncorrelated between pairs of groups, with a mean of zero.
    sums = np.bincount(numbered(np.sort(groups[pairs], axis=1) @ [row_count, 1]), products)
    return bool(sums.sum() > _MIN_Z_SCORE * np.linalg.norm(sums))


def _compute_residuals(dataset: Dataset, points: Floats) -> Floats:
    """Return the weighted residuals, with a column for each score."""
    if len(dataset.classes) == 2:
        return np.asarray(NullModel(dataset, points).errors[:, None])
    model = fit_model(Dataset(points, dataset.y, dataset.weights, dataset.classes), LogisticSettings(_WEAK_C)).model
    return np.asarray(dataset.row_weights[:, None] * slopes(model.scores(points), dataset.y))
