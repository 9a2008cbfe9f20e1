"""A matrix Y of binary targets, and the state of an estimator that holds one model for each of its columns."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np

from separatrix.arrays import Floats, Mask, Matrix
from separatrix.errors import InputError
from separatrix.estimators.fitted import FittedModel, Transform, map_scores, match_precision
from separatrix.maths.logistic import cross_entropy, log_odds, sigmoid
from separatrix.matrix.inputs import column_names, host_vector, row_weights
from separatrix.matrix.layouts import is_sparse
from separatrix.tables.features import FeatureSpec
from separatrix.tables.quoting import quoted
from separatrix.training.network.layers import Network
from separatrix.training.validation import require_threshold


class MultipleModelsError(InputError, AttributeError):
    """An attribute of a single model was requested from an estimator that has one model for each target."""


@dataclass(frozen=True)
class Targets:
    labels: Mask  # one row for each target
    names: list[str]
    dtype: np.dtype[Any]  # of the predictions


def is_target_matrix(y: Any) -> bool:
    shape: Any = getattr(y, "shape", None) or (np.shape(y[:1]) if isinstance(y, list | tuple) else ())
    return len(shape) == 2 and shape[1] > 1


def _to_host_matrix(Y: Any) -> np.ndarray:
    return np.asarray(Y.toarray()) if is_sparse(Y) else host_vector(Y)


def read_targets(Y: Any) -> Targets:
    """Return the columns of `Y`, which must hold only 0 and 1."""
    values = _to_host_matrix(Y)
    names = list(column_names(Y)) or [f"Y[:, {index}]" for index in range(values.shape[1])]
    try:
        labels = np.ascontiguousarray((values == 1).T)
        invalid_cells = np.argwhere(~labels.T & (values != 0))
    except TypeError:
        raise InputError("Y has missing values. Each of its columns must hold 0 or 1 in every row.") from None
    if len(invalid_cells):
        row, column = invalid_cells[0].tolist()
        raise InputError(
            f"A Y with several columns is one yes-or-no target for each, so it must hold only 0 and 1, but "
            f"Y[{row}, {column}] is {values[row, column]}. For one target of several classes, pass a vector."
        )
    return Targets(labels, names, values.dtype if values.dtype.kind in "biuf" else np.dtype(int))


def require_both_classes(targets: Targets, sample_weight: Any) -> None:
    """Raise an `InputError` if a target is constant on the rows whose `sample_weight` is positive."""
    weights = row_weights(sample_weight, targets.labels.shape[1])
    labels = targets.labels if weights is None else targets.labels[:, weights > 0]
    is_constant = labels.all(axis=1) | ~labels.any(axis=1)
    if is_constant.any():
        name = targets.names[int(is_constant.argmax())]
        raise InputError(f"The target {quoted(name)} has only one class. A boundary needs two.")


@dataclass(eq=False)
class MultiTargetModel:
    """It has the methods of `FittedModel`, with a column of the result for each of `estimators`."""

    estimators: list[Any]
    label_dtype: np.dtype[Any]

    @property
    def _parts(self) -> list[FittedModel]:
        return [estimator._get_fitted() for estimator in self.estimators]

    @property
    def classes(self) -> np.ndarray:
        return np.arange(self.score_count)

    @property
    def spec(self) -> FeatureSpec:
        return self._parts[0].spec

    @property
    def width(self) -> int:
        return self._parts[0].width

    @property
    def score_count(self) -> int:
        return len(self.estimators)

    @property
    def iteration_counts(self) -> list[int]:
        return [count for part in self._parts for count in part.iteration_counts]

    @property
    def layers(self) -> tuple[Floats]:
        """The first layers of all targets side by side. It is read-only, because an edit of this copy would be lost."""
        layer = np.hstack([part.layers[0] for part in self._parts])
        layer.flags.writeable = False
        return (layer,)

    def with_first_layer(self, layer: Floats) -> Self:
        """Give each of `estimators` its column of `layer`."""
        for estimator, column in zip(self.estimators, layer.T, strict=True):
            estimator._replace_layer(column[:, None].copy())
        return self

    def get_single(self) -> NoReturn:
        raise MultipleModelsError(
            f"This estimator holds {len(self.estimators)} models, one for each column of Y. Take one of its "
            "`estimators_` for that."
        )

    def compute_scores(self, X: Matrix) -> Any:
        return self._transform_scores(X, match_precision(lambda scores: scores, X))

    def compute_probabilities(self, X: Matrix) -> Any:
        return self._transform_scores(X, match_precision(sigmoid, X))

    def compute_log_probabilities(self, X: Matrix) -> Any:
        return self._transform_scores(X, match_precision(lambda scores: -cross_entropy(scores, 1), X))

    def predict(self, X: Matrix, threshold: float) -> Any:
        require_threshold(threshold)
        score_threshold = log_odds(threshold)
        label_dtype = self.label_dtype
        return self._transform_scores(X, lambda scores: (scores >= score_threshold).astype(label_dtype))

    def _transform_scores(self, X: Matrix, transform: Transform) -> Any:
        models = [part.get_model() for part in self._parts]
        if not any(model.network.hidden for model in models):
            # One matrix product serves all linear models.
            stacked = Network.linear(np.column_stack([model.coefficients for model in models]))
            return map_scores(X, replace(models[0], network=stacked).from_scores, transform, self.width)

        def apply_to_scores(block: Matrix, transform: Transform) -> Any:
            return transform(np.column_stack([model.scores(block) for model in models]))

        return map_scores(X, apply_to_scores, transform, self.width)

    def compute_accuracy(self, predictions: np.ndarray, y: Any, sample_weight: Any) -> float:
        """Return the weighted fraction of rows whose `predictions` equal `y` in every target."""
        Y = _to_host_matrix(y)
        if Y.shape != predictions.shape:
            raise InputError(f"Y must have the shape {predictions.shape}, not {Y.shape}.")
        return float(np.average((predictions == Y).all(axis=1), weights=row_weights(sample_weight, len(Y))))
