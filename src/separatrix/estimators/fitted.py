"""The state of a fitted estimator: one `Model`, presented in scikit-learn's class order and precision."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from separatrix.arrays import Floats, Indices, Labels, Mask, Matrix
from separatrix.errors import InputError
from separatrix.maths.scores import class_numbers, log_probabilities, probabilities
from separatrix.matrix.inputs import host_vector, row_weights
from separatrix.matrix.labels import as_numbers
from separatrix.matrix.layouts import is_dask, is_on_device, is_single_precision
from separatrix.matrix.stats import ColumnStats
from separatrix.models.model import Model
from separatrix.tables.features import FeatureSpec

_FLOAT32_EPSILON = 2.0**-23
_MAX_SCORE_ROUNDING = 1e-4  # in log-odds: about the error of a float32 product over a thousand ordinary columns

type Transform = Callable[[Floats], Any]


@dataclass(eq=False)
class FittedModel:
    """A `Model` has its positive class last, and float64 weights. An estimator has sorted classes, and X's precision.

    `layers` holds the weights as the estimator shows them. The user may edit these arrays in place, and `get_model`
    then returns a model with the edits. `original` is never changed.
    """

    original: Model
    class_order: Indices | None = None  # the indices in `original.classes` of `classes`; None if they are the same
    is_float32: bool = False

    def __post_init__(self) -> None:
        self.classes = self.original.classes if self.class_order is None else self.original.classes[self.class_order]
        with np.errstate(over="ignore"):
            self.layers: tuple[Floats, ...] = tuple(
                layer.astype(np.float32 if self.is_float32 else np.float64) for layer in self._get_exact_layers()
            )
        self._initial_bytes = [layer.tobytes() for layer in self.layers]
        # Where no conversion is needed, a model shares these arrays, so that prediction need not look for edits.
        needs_conversion = self.is_float32 or self.class_order is not None
        self._shared_model = None if needs_conversion else _replace_layers(self.original, self.layers)

    @classmethod
    def with_sorted_classes(cls, model: Model, is_float32: bool = False) -> Self:
        order = model.classes.argsort()
        is_sorted = order.tolist() == list(range(len(order)))
        return cls(model, None if is_sorted else order, is_float32)

    @property
    def spec(self) -> FeatureSpec:
        return self.original.spec

    @property
    def width(self) -> int:
        return self.original.width

    @property
    def score_count(self) -> int:
        return int(self.layers[-1].shape[1])

    @property
    def iteration_counts(self) -> list[int]:
        return [self.original.history.epochs]

    @property
    def is_edited(self) -> bool:
        return [layer.tobytes() for layer in self.layers] != self._initial_bytes

    def get_single(self) -> Self:
        return self

    def get_model(self) -> Model:
        """Return the model with the current weights. After an edit, it has none of the results of training."""
        if not self.is_edited:
            return self.original
        # An entry that was not edited keeps its float64 value.
        with np.errstate(over="ignore"):
            layers = [
                np.where(layer == exact.astype(layer.dtype), exact, layer)
                for layer, exact in zip(self.layers, self._get_exact_layers(), strict=True)
            ]
        if self.class_order is not None:
            layers[-1] = _reorder_scores(layers[-1], np.argsort(self.class_order))
        return _replace_layers(self.original, tuple(layers))

    def _get_exact_layers(self) -> tuple[Floats, ...]:
        *hidden_layers, last_layer = self.original.network.layers
        return *hidden_layers, self.to_class_order(last_layer)

    def to_class_order(self, scores: Floats) -> Floats:
        """Convert `scores`, or the last layer, from the model's order of the classes to that of `classes`."""
        return scores if self.class_order is None else _reorder_scores(scores, self.class_order)

    def with_classes(self, classes: np.ndarray) -> Self:
        """Return this model with `classes` as its labels, given in the order of the current `classes`."""
        if classes.shape != self.classes.shape:
            raise InputError(
                f"classes_ has shape {classes.shape}, but the weights are for {len(self.classes)} classes."
            )
        model_classes = classes if self.class_order is None else classes[np.argsort(self.class_order)]
        return replace(self, original=replace(self.get_model(), classes=model_classes, rest_labels=()))

    def with_first_layer(self, layer: Floats) -> Self:
        """Return a linear model whose only `layer` is given in the order of `classes`."""
        if self.class_order is not None:
            layer = _reorder_scores(layer, np.argsort(self.class_order))
        return replace(self, original=_replace_layers(self.original, (layer,)))

    def compute_scores(self, X: Matrix) -> Any:
        return self._transform_scores(X, self.to_class_order)

    def compute_probabilities(self, X: Matrix) -> Any:
        return self._transform_scores(X, lambda scores: probabilities(self.to_class_order(scores)))

    def compute_log_probabilities(self, X: Matrix) -> Any:
        # Where the probability rounds to 1, its logarithm is 0, so that the two methods agree in float32 too.
        smallest_magnitude = _FLOAT32_EPSILON / 4 if is_single_precision(X) else 0.0

        def transform(scores: Floats) -> Floats:
            logarithms = log_probabilities(self.to_class_order(scores))
            return np.where(logarithms > -smallest_magnitude, 0.0, logarithms)

        return self._transform_scores(X, transform)

    def predict(self, X: Matrix, threshold: float) -> Any:
        model = apply_threshold(self._shared_model or self.get_model(), threshold)
        return map_scores(
            X, model.from_scores, lambda scores: model.classes.take(class_numbers(model.decide(scores))), model.width
        )

    def _transform_scores(self, X: Matrix, transform: Transform) -> Any:
        model = self._shared_model or self.get_model()
        return map_scores(X, model.from_scores, match_precision(transform, X), model.width)

    def compute_accuracy(self, predictions: np.ndarray, y: Any, sample_weight: Any) -> float:
        """Return the weighted fraction of `predictions` that equal `y`. A label of no class never matches."""
        labels, is_known = self.encode_labels(y)
        if labels.shape != predictions.shape:
            raise InputError(f"y has {len(labels)} labels, but X has {len(predictions)} rows.")
        is_correct = (self.original.classes.take(class_numbers(labels)) == predictions) & is_known
        return float(np.average(is_correct, weights=row_weights(sample_weight, len(labels))))

    def encode_labels(self, y: Any) -> tuple[Labels, Mask]:
        """Return each row's index in the model's classes, and whether its label belongs to a class at all."""
        labels = host_vector(y).ravel()
        classes = self.original.classes
        if classes.dtype.kind == "U" and self.spec.array_columns is None:
            from separatrix.estimators.table_input import encode_text_labels

            return encode_text_labels(labels, classes, self.original.rest_labels)
        is_known = np.isin(labels, classes)
        known_only = np.where(is_known, labels, classes[0]) if is_known.any() else np.repeat(classes[:1], len(labels))
        return as_numbers(known_only, classes), is_known


def _reorder_scores(scores: Floats, order: Indices) -> Floats:
    """Permute the columns of `scores`. Two classes share one score, so swapping them negates it."""
    return -scores if len(order) == 2 else scores[:, order]


def _replace_layers(model: Model, layers: tuple[Floats, ...]) -> Model:
    return replace(model, network=replace(model.network, layers=layers), redundant=(), path=(), uncertainty=None)


def can_round_to_float32(model: Model, X: Matrix, stats: ColumnStats) -> bool:
    """Return whether the weights of `model`, which was fitted to `X`, should be shown as float32.

    They are not if large terms cancel, as with raw powers of a year, because rounding would change the model.
    """
    if not is_single_precision(X) or model.spec.array_columns is None:
        return False
    with np.errstate(over="ignore"):
        term_sizes = np.hypot(stats.mean, stats.deviation) @ np.abs(model.network.layers[0][1:])
    # A perceptron's scores have no unit, so its rounding is judged against the spread of its terms.
    score_unit = 1.0 if model.has_probabilities else (stats.deviation @ np.abs(model.coefficients[1:])).max()
    return bool(term_sizes.max() * _FLOAT32_EPSILON / 2 <= _MAX_SCORE_ROUNDING * score_unit)


def apply_threshold(model: Model, threshold: float) -> Model:
    """Return `model` with this `threshold`, which needs no new fit."""
    if threshold == model.threshold:
        return model
    settings: Any = model.settings
    return replace(model, settings=replace(settings, threshold=threshold))


def match_precision(transform: Transform, X: Matrix) -> Transform:
    """Return `transform`, with its result rounded to float32 if `X` is float32."""
    if is_single_precision(X):
        return lambda scores: transform(scores).astype(np.float32)
    return transform


def map_scores(
    X: Matrix, apply_to_scores: Callable[[Matrix, Transform], Any], transform: Transform, column_count: int
) -> Any:
    """Return `apply_to_scores(X, transform)`: lazily for Dask, and on the device of `X` if the result is numeric."""
    if type(X) is np.ndarray:
        return apply_to_scores(X, transform)
    if is_dask(X):
        from separatrix.matrix.distributed import map_rows

        example = apply_to_scores(np.zeros((1, column_count)), transform)
        return map_rows(X, lambda block: apply_to_scores(block, transform), example.dtype, *example.shape[1:])
    result = apply_to_scores(X, transform)
    if is_on_device(X) and result.dtype.kind in "fiub":
        from separatrix.matrix.device import to_device_of

        return to_device_of(X, result)
    return result
