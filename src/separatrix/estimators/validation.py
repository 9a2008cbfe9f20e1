"""Conversion of the X, y and weights that an estimator is given, by scikit-learn's conventions."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from separatrix.arrays import Matrix
from separatrix.errors import InputError, warn_caller
from separatrix.matrix.inputs import (
    as_matrix,
    column_names,
    host_vector,
    in_one_order,
    labelled,
    row_weights,
    sampling_of,
)
from separatrix.matrix.labels import distinct_labels
from separatrix.matrix.layouts import is_dask, is_on_device, is_sparse
from separatrix.tables.dataset import Dataset
from separatrix.tables.features import FeatureSpec
from separatrix.views.wording import joined


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and not is_dask(X)


def _is_numeric_frame(frame: Any) -> bool:
    """Return whether `frame` holds only numbers and booleans. It is then an array with names."""
    if hasattr(frame, "iloc"):
        return all(dtype.kind in "fiub" for dtype in frame.dtypes)
    import narwhals

    return all(dtype.is_numeric() or dtype == narwhals.Boolean for dtype in narwhals.from_native(frame).schema.values())


def _convert_to_matrix(X: Any) -> Matrix:
    """Return `X` as a numeric matrix. Its values are checked later, in a pass that is made anyway."""
    if type(X) in (np.ndarray, np.memmap) and X.dtype.kind in "fiub" and X.ndim == 2 and X.size:
        return X
    if is_dask(X) or is_on_device(X) or isinstance(X, np.ma.MaskedArray):
        return as_matrix(X)
    if is_sparse(X) and X.ndim == 2 and min(X.shape) and X.dtype.kind in "fiub":
        return X
    if hasattr(X, "iloc") and X.ndim == 2 and X.size and set(X.dtypes) in ({np.dtype("f8")}, {np.dtype("f4")}):
        return np.asarray(X)
    return check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False, input_name="X")


def _check_feature_names(estimator: Any, X: Any, reset: bool) -> None:
    """Set or check `estimator.feature_names_in_`. scikit-learn finds the names reliably only in a pandas frame."""
    X = X._meta if is_dask(X) else X
    if hasattr(X, "columns") and not hasattr(X, "iloc"):
        import pandas as pd

        X = pd.DataFrame(columns=getattr(X, "column_names", X.columns))
    validate_data(estimator, X, skip_check_array=True, reset=reset, ensure_2d=False)


def record_input_features(estimator: Any, X: Any, column_count: int) -> None:
    """Set `n_features_in_` on `estimator`, and `feature_names_in_` if `X` has column names."""
    if hasattr(X, "columns"):
        _check_feature_names(estimator, X, reset=True)
    estimator.n_features_in_ = column_count


def validate_new_rows(estimator: Any, X: Any, spec: FeatureSpec, term_count: int) -> Matrix:
    """Return the terms of the rows `X`. A model of a table takes a frame of its raw columns, or an array of terms."""
    is_table_model = spec.array_columns is None
    if is_table_model and is_frame(X):
        from separatrix.tables.loading import apply_features

        return apply_features(X, spec)
    matrix = _convert_to_matrix(X)
    if not is_table_model and (hasattr(X, "columns") or hasattr(estimator, "feature_names_in_")):
        _check_feature_names(estimator, X, reset=False)
    if matrix.shape[1] != term_count:
        raise InputError(
            f"X has {matrix.shape[1]} features, but {type(estimator).__name__} is expecting {term_count} features "
            "as input."
        )
    return matrix


def validate_training_data(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any = None, classes: np.ndarray | None = None
) -> Dataset:
    """Return the dataset for a new fit, and record the columns of `X` on `estimator`."""
    require_target(estimator, y)
    X, y, sample_weight, groups = in_one_order(X, y, sample_weight, groups)
    is_table = is_frame(X) and not _is_numeric_frame(X)
    matrix = X if is_table else _convert_to_matrix(X)
    row_count, column_count = matrix.shape
    record_input_features(estimator, X, column_count)
    weights = row_weights(sample_weight, row_count)
    sampling = sampling_of(weights, getattr(estimator, "weight_type", None), groups, row_count)
    spec = FeatureSpec(array_columns=column_names(X))
    if is_table:
        from separatrix.tables.loading import learn_features

        matrix, spec, excluded_columns = learn_features(X, weights, sampling.weights_are_counts)
        if excluded_columns:
            reasons = joined([f"{name} ({reason})" for name, reason in excluded_columns.items()])
            warn_caller(f"Columns left out: {reasons}. `sx.fit` has options that keep them.")
    return Dataset(*labelled(matrix, _validate_labels(y), weights, classes), spec, sampling, _get_target_name(y))


def validate_next_batch(
    estimator: Any, X: Any, y: Any, sample_weight: Any, classes: np.ndarray, spec: FeatureSpec, term_count: int
) -> Dataset:
    """Return the dataset of a batch for `partial_fit`, with the `classes` and the terms of the earlier batches."""
    X, y, sample_weight = in_one_order(X, y, sample_weight)
    matrix = validate_new_rows(estimator, X, spec, term_count)
    weights = row_weights(sample_weight, matrix.shape[0])
    sampling = sampling_of(weights, None, None, matrix.shape[0])
    return Dataset(*labelled(matrix, _validate_labels(y), weights, classes), spec, sampling, _get_target_name(y))


def validate_batch_classes(y: Any, classes: Any, previous_classes: np.ndarray | None) -> np.ndarray:
    """Return the classes of a stream: `previous_classes`, or on the first batch `classes`, or else those in `y`."""
    labels = host_vector(y)
    known = previous_classes
    if known is None:
        if classes is None and labels.dtype.kind == "f":
            check_classification_targets(labels)
        known = np.unique(labels if classes is None else host_vector(classes))
    has_other_classes = classes is not None and set(host_vector(classes)) != set(known)
    if has_other_classes or not np.isin(labels, known).all():
        raise InputError(f"The classes are {known.tolist()}, and every later call must keep to them.")
    if len(known) == 1:
        raise InputError("These rows have only one class. Pass `classes` on the first call to partial_fit.")
    return known


def require_target(estimator: Any, y: Any) -> None:
    if y is None:
        raise InputError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")


def _get_target_name(y: Any) -> str:
    """The name of a Dask collection is that of its task, so it is not used."""
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name and not is_dask(y) else "y"


def _validate_labels(y: Any) -> Any:
    """Return `y` as a vector. Any two distinct numbers are classes, although scikit-learn calls them continuous."""
    if is_dask(y):
        return y
    y = host_vector(y)
    if y.ndim != 1:
        y = column_or_1d(y, warn=True)
    if len(y) and y.dtype.kind in "fOc":
        classes = distinct_labels(y)
        if len(classes) != 2 or not all(isinstance(label, str | Real | np.bool_) for label in classes):
            check_classification_targets(y)
    return y
