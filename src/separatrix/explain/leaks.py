"""Columns that decide the label all by themselves."""

from itertools import pairwise

import numpy as np

from separatrix.arrays import Floats, Labels
from separatrix.matrix.stats import spread_indices
from separatrix.tables.dataset import Dataset

_LEAST_ROWS = 10
_ROWS_PER_VALUE = 10  # with fewer, values that each have one label are just an identifier
_SCREENED_ROWS = 2000


def _decides(values: Floats, y: Labels, is_ordered: bool, all_rows: int) -> bool:
    classes = sorted((values[y == label] for label in np.flatnonzero(np.bincount(y))), key=np.min)
    if len(classes) < 2 or (is_ordered and all(lower.max() < upper.min() for lower, upper in pairwise(classes))):
        return True
    distinct = sum(len(np.unique(own)) for own in classes)
    is_coarse = distinct * _ROWS_PER_VALUE <= all_rows or distinct == len(classes)
    return is_coarse and distinct == len(np.unique(values))


def find_leaks(dataset: Dataset) -> tuple[str, ...]:
    """By a threshold, or because each of their few values always has the same label."""
    count, spec = len(dataset.y), dataset.spec
    if count < _LEAST_ROWS or len(spec.variables) < 2:
        return ()
    columns = {name: own for name, own in spec.own_terms.items() if own}
    categories = {variable.name for variable in spec.variables if variable.levels}
    few = spread_indices(count, _SCREENED_ROWS)
    X, screen = dataset.X, dataset.X[few]
    if not isinstance(X, np.ndarray):
        X, screen = X.tocsc(), screen.tocsc()
        # A sparse column that is zero in rows of two classes is passed over without being looked at.
        filled = np.diff(X.indptr)
        outside_largest_class = count - np.bincount(dataset.y).max()
        columns = {name: own for name, own in columns.items() if filled[own].sum() >= outside_largest_class}

    def decides(name: str, matrix: Floats, y: Labels) -> bool:
        own = columns[name] if name in categories else columns[name][:1]
        return _decides(matrix[:, own] @ np.arange(1.0, len(own) + 1), y, name not in categories, count)

    return tuple(name for name in columns if decides(name, screen, dataset.y[few]) and decides(name, X, dataset.y))
