"""From whatever a caller passes as X, y and weights, to labelled rows."""

from typing import Any, Literal

import numpy as np

from separatrix.arrays import Floats, Labels, Matrix
from separatrix.errors import InputError, option
from separatrix.matrix.chunk import chunk_of
from separatrix.matrix.folds import Sampling, numbered
from separatrix.matrix.labels import as_numbers, distinct_labels, require_classes
from separatrix.matrix.layouts import is_dask, is_on_device, is_sparse
from separatrix.matrix.rows import LocalRows, Rows

MOST_COPIED_CELLS = 2**18


def column_names(X: Any) -> tuple[str, ...]:
    names = getattr(X, "columns", ())
    return tuple(names) if all(isinstance(name, str) for name in names) else ()


def as_matrix(X: Any) -> Matrix:
    """Two dimensions of real numbers. Arrays of every supported library pass through without a copy."""
    if is_dask(X):
        from separatrix.matrix.distributed import as_array

        X = as_array(X)
    elif not (isinstance(X, np.ndarray) or is_sparse(X) or is_on_device(X)) or isinstance(X, np.matrix):
        X = np.asarray(X)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    if isinstance(X, np.ndarray) and X.dtype.kind in "OUS":
        try:
            X = X.astype(np.float64)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"X must hold numbers ({error}). `sx.analyze` and `sx.fit` read a table with text."
            ) from error
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(
            f"X must have rows and columns, but its shape is {tuple(X.shape)}. For one column, use X.reshape(-1, 1)."
        )
    if "complex" in str(X.dtype) or getattr(X.dtype, "kind", "f") in "mM":
        raise InputError(f"X must hold real numbers, not {X.dtype}.")
    return X


def host_vector(values: Any) -> np.ndarray:
    if is_on_device(values):
        from separatrix.matrix.device import as_host_array

        return as_host_array(values)
    return np.asarray(values.compute() if is_dask(values) else values)


def row_weights(sample_weight: Any, count: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = host_vector(sample_weight).astype(np.float64, copy=False)
    weights = np.full(count, weights) if weights.ndim == 0 else weights
    if weights.shape != (count,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {count} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("Every weight must be a finite number, zero or above.")
    if not weights.any():
        raise InputError("Every sample weight is zero.")
    return weights


def sampling_of(weights: Floats | None, weight_type: str | None, groups: Any, count: int) -> Sampling:
    """Weights that are not all whole cannot be counts, so by default they are sampling weights."""
    if weight_type not in (None, "frequency", "sampling"):
        raise InputError(f"{option('weight_type')} takes 'frequency' or 'sampling', not {weight_type!r}.")
    are_counts = (
        weight_type == "frequency" if weight_type else weights is None or bool((weights == np.floor(weights)).all())
    )
    if groups is None:
        return Sampling(None, are_counts)
    if (groups := host_vector(groups)).shape != (count,):
        raise InputError(f"groups must hold one value for each of the {count:,} rows, but its shape is {groups.shape}.")
    try:
        if (groups != groups).any():
            raise TypeError
        numbers = numbered(groups)
    except TypeError:
        raise InputError("groups has missing values, or mixes values of different types.") from None
    if np.count_nonzero(np.bincount(numbers, weights)) < 2:
        raise InputError("All the rows are in one group. Robust errors and folds need at least two.")
    return Sampling(numbers, are_counts)


def in_one_order(X: Any, *vectors: Any) -> tuple[Any, ...]:
    """X and the vectors that have a value for each of its rows, such that the values stay with their rows."""
    if not is_dask(X):
        return X, *vectors
    from separatrix.matrix.dask_order import in_fixed_order

    return in_fixed_order(X, vectors)


def labelled_rows(X: Any, y: Any, sample_weight: Any = None) -> Rows:
    return as_rows(*labelled(*in_one_order(X, y, sample_weight))[:3])


def labelled(
    X: Any, y: Any, sample_weight: Any = None, classes: np.ndarray | None = None
) -> tuple[Matrix, Labels, Floats | None, np.ndarray]:
    """X, each row's class, the weights, and the classes in sort order. Of two, the later is positive."""
    X = as_matrix(X)
    weights = row_weights(sample_weight, X.shape[0])
    rows = np.inf if classes is not None else X.shape[0] if weights is None else max(X.shape[0], weights.sum())
    if is_dask(X) and is_dask(y) and weights is None and classes is None:
        from separatrix.matrix.distributed import lazy_labels

        y, classes = lazy_labels(y)
        classes = distinct_labels(classes)
    else:
        y = host_vector(y)
        y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    if y.shape != (X.shape[0],):
        raise InputError(f"y must hold one label for each of X's {X.shape[0]} rows, but its shape is {y.shape}.")
    if classes is None:
        classes = distinct_labels(y if weights is None or weights.all() else y[weights > 0])
    require_classes(classes, float(rows))
    return X, as_numbers(y, classes), weights, classes


def as_rows(X: Matrix, y: Labels | None = None, weights: Floats | None = None) -> Rows:
    """Rows that are only to be scored need no y."""
    if is_dask(X):
        from separatrix.matrix.distributed import DaskRows

        return DaskRows(X, y, weights)
    on_disk = isinstance(X, np.memmap)
    if (isinstance(X, np.ndarray) or is_sparse(X)) and X.shape[0] * X.shape[1] <= MOST_COPIED_CELLS:
        # A copy in one form for all small input: neither its layout nor later edits can change a result.
        # NumPy is quick along the axis that lies in one piece, so that should be the long one.
        order: Literal["C", "F"] = "F" if X.shape[0] > X.shape[1] else "C"
        X, on_disk = np.array(X.toarray() if is_sparse(X) else X, np.float64, order=order), False
    y = np.zeros(X.shape[0], bool) if y is None else np.ascontiguousarray(y)
    return LocalRows(chunk_of(X, y, None if weights is None else np.ascontiguousarray(weights)), on_disk)
