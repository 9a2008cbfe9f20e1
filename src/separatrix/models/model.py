"""A fitted model: its layers in the user's units, what it reads and predicts, and how it was trained."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from separatrix.arrays import Floats, Labels, Matrix
from separatrix.errors import InputError, option
from separatrix.maths.hyperplane import Hyperplane, default_names
from separatrix.maths.logistic import log_odds, sigmoid
from separatrix.maths.scores import predicted
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.inputs import as_rows
from separatrix.matrix.rows import LocalRows
from separatrix.matrix.stats import require_finite
from separatrix.matrix.threads import serial_blas
from separatrix.models.rare_levels import AveragedLevel
from separatrix.tables.dataset import UNNAMED, Dataset
from separatrix.tables.features import FeatureSpec
from separatrix.training.network.layers import Network
from separatrix.training.result import History, Trained
from separatrix.training.settings import Settings, require_threshold

MOST_SAVED_WEIGHTS = 300  # with their covariance, which grows with their square
_FEW_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How sure a logistic regression is of its weights."""

    root: Floats  # a square root of the weights' covariance, of shape (terms + 1, scores, k)
    # With a robust covariance: the degrees of freedom along each of k axes, which are 0 where an axis rests on a
    # single group; and a square root of the model-based covariance whose columns are those axes.
    degrees_of_freedom: Floats | None = None
    axes: Floats | None = None

    def map_factors(self, transform: Callable[[Floats], Floats]) -> Uncertainty:
        """Apply a linear map of the weights to both square roots."""
        return replace(self, root=transform(self.root), axes=None if self.axes is None else transform(self.axes))


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    network: Network  # a linear model is one layer
    history: History
    classes: np.ndarray = field(default_factory=lambda: np.arange(2))  # of two, the positive one is last
    spec: FeatureSpec = UNNAMED
    target: str = "y"
    method: str | None = None  # of a logistic regression: "mle", "firth", "ridge", "lasso" or "elastic net"
    redundant: tuple[int, ...] = ()  # the terms that were left out as combinations of others
    path: tuple[Network, ...] = ()  # the layers along the way, where recording was asked for
    uncertainty: Uncertainty | None = None
    averaged_levels: tuple[AveragedLevel, ...] = ()  # too rare to estimate, and scored as the average level
    rest_labels: tuple[str, ...] = ()  # with one label against the rest, the training labels that make up the rest

    def __post_init__(self) -> None:
        require_threshold(self.threshold)
        if self.threshold != 0.5 and len(self.classes) > 2:
            raise InputError(f"{option('threshold')} is for two classes. Of several, the most probable is predicted.")

    @classmethod
    def trained_on(cls, dataset: Dataset, settings: Settings, run: Trained[Network]) -> Model:
        return cls(
            settings,
            run.parameters,
            run.history,
            dataset.classes,
            dataset.spec,
            dataset.target,
            path=run.path,
            rest_labels=dataset.rest_labels,
        )

    @property
    def kind(self) -> str:
        return self.settings.kind

    @property
    def width(self) -> int:
        return len(self.network.layers[0]) - 1

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.spec.names) or default_names(self.width)

    @property
    def threshold(self) -> float:
        """The probability from which the positive class is predicted."""
        threshold: float = getattr(self.settings, "threshold", 0.5)
        return threshold

    @cached_property
    def cut(self) -> float:
        """The same, as a score."""
        return 0.0 if self.threshold == 0.5 else log_odds(self.threshold)

    def decide(self, scores: Floats) -> Labels:
        return predicted(scores - self.cut if self.cut else scores)

    @property
    def has_probabilities(self) -> bool:
        return self.kind != "perceptron"

    @property
    def coefficients(self) -> Floats:
        """The intercept and the weights of the last layer, with a column for each of several classes."""
        return self.network.last_layer

    @property
    def hyperplane(self) -> Hyperplane:
        if len(self.classes) > 2:
            raise AttributeError("A model of several classes has no single hyperplane. See `coef_` and `intercept_`.")
        return Hyperplane.from_coefficients(self.coefficients, self.spec.names)

    def without_redundant_terms(self) -> Model:
        """So that new rows need not have their columns. An array keeps its shape."""
        if not self.redundant or self.spec.array_columns is not None:
            return self
        gone, known = np.add(self.redundant, 1), self.uncertainty
        return replace(
            self,
            network=Network.linear(np.delete(self.coefficients, gone, axis=0)),
            spec=self.spec.without(self.redundant),
            redundant=(),
            averaged_levels=(),
            path=(),
            uncertainty=known and known.map_factors(lambda factor: np.delete(factor, gone, axis=0)),
        )

    def chunk_scores(self, chunk: Chunk) -> Floats:
        """NaN or infinite for each row that holds such a value."""
        if not self.network.hidden:
            return np.asarray(chunk.X.scores(self.coefficients[1:]) + self.coefficients[0])
        # A saturating unit would hide an infinite input; multiplying by zero does not.
        return np.asarray((self.network.scores(chunk.X.on_host()).T + chunk.X.scores(np.zeros(self.width))).T)

    def scores(self, X: Matrix) -> Floats:
        return self.from_scores(X, lambda z: z)

    def probabilities(self, X: Matrix) -> Floats:
        """Of the positive class, if there are two."""
        return self.from_scores(X, sigmoid)

    def predict(self, X: Matrix) -> Labels:
        return self.from_scores(X, self.decide)

    def from_scores(self, X: Matrix, finish: Callable[[Floats], Floats]) -> Floats:
        """`finish` applied to the scores, a block at a time. A row that is not finite is an error."""
        coefficients = self.coefficients
        # One row at a time is how services call this, and there every microsecond shows.
        if type(X) is np.ndarray and X.size <= _FEW_CELLS and len(self.network.layers) == 1:
            with np.errstate(all="ignore"):
                scores = np.ascontiguousarray(X, np.float64).dot(coefficients[1:]) + coefficients[0]
            if np.isfinite(scores).all() and (coefficients.all() or np.isfinite(X).all()):
                return finish(scores)
        rows = as_rows(X)

        def finished(chunk: Chunk) -> Floats:
            scores = self.chunk_scores(chunk)
            if not np.isfinite(scores).all():
                raise FloatingPointError
            return finish(scores)

        try:
            with serial_blas(), np.errstate(all="ignore"):
                if not isinstance(rows, LocalRows) or len(rows.chunks) == 1:
                    return rows.vector(finished)
                # Each block writes its own part, while that is still in the cache.
                example = finish(0 * coefficients[:1])
                result = np.empty((rows.count, *example.shape[1:]), example.dtype)
                is_read_once = not self.network.hidden and len(self.classes) == 2 and not rows.single_precision
                blocks = rows.for_one_read if is_read_once else rows
                blocks.map(lambda chunk: np.copyto(result[chunk.span], finished(chunk)))
                return result
        except FloatingPointError:
            require_finite(rows)
            raise InputError("A score overflows: a column's values are too large, or too small. Rescale it.") from None
