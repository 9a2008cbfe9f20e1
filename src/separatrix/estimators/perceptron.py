"""The perceptron, as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any

from separatrix.estimators.linear import LinearClassifier
from separatrix.estimators.reporting import WarningMessages
from separatrix.estimators.streaming import StreamingClassifier
from separatrix.models.fitting import Fit, linear_model
from separatrix.models.model import Model
from separatrix.tables.dataset import Dataset
from separatrix.training.network.layers import Network
from separatrix.training.perceptron import Update, create_perceptron, train_perceptron
from separatrix.training.streaming import StreamState, widen_drifting_columns


class Perceptron(LinearClassifier, StreamingClassifier):
    """The perceptron, with Rosenblatt's rule: wherever y·z ≤ 0, add y·x to the weights.

    It stops after an epoch without a mistake or at its budget; `stop_reason_` says which. `loss_curve_` holds
    the fraction of rows that caused an update in each epoch.

    Args:
        max_iter: The most epochs. None allows a fixed amount of work, so small sets get many epochs.
        shuffle: Visit the rows in a new order in each epoch.
        standardize: "auto" chooses from the data between one common scale, for columns that share a unit, and a
            scale for each column. True takes a scale for each, and False the raw columns. `coef_` is in your units.
        fit_intercept: Without one, the boundary passes through the origin.
        eta0: The learning rate.
        keep_best: If mistakes remain, return the weights with the fewest errors seen instead of the last.
        tol: If given, stop once the fraction of mistakes no longer falls by this much.
        n_iter_no_change: How many epochs to wait for that.
        warm_start: Start from the previous fit.
        record: Keep every update in `updates_`, for replay.
        class_weight: "balanced", or a weight for each class.
        random_state: The seed for shuffling.
        verbose: Print the progress, and the loss of each epoch.
        alpha, l1_ratio, validation_fraction, n_jobs: Accepted, so that a call written for scikit-learn runs.
        penalty, early_stopping: Refused.
    """

    kind = "perceptron"
    _fit_attributes = (
        *LinearClassifier._fit_attributes,
        *StreamingClassifier._fit_attributes,
        "_updates",
        "_update_count",
    )

    _updates: list[Update] | None = None
    _update_count = 0

    def __init__(
        self,
        *,
        max_iter: int | None = None,
        shuffle: bool = True,
        standardize: bool | str = "auto",
        fit_intercept: bool = True,
        eta0: float = 1.0,
        keep_best: bool = True,
        tol: float | None = None,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        record: bool = False,
        class_weight: Any = None,
        random_state: Any = 0,
        verbose: int = 0,
        penalty: str | None = None,
        early_stopping: bool = False,
        alpha: float = 0.0001,
        l1_ratio: float = 0.15,
        validation_fraction: float = 0.1,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def _adopt_fit(self, fit: Fit) -> WarningMessages:
        assert fit.learner is not None
        self._updates = fit.learner.updates
        self._update_count = fit.learner.update_count
        return super()._adopt_fit(fit)

    def _train_epoch(self, dataset: Dataset, start: Network | None, stream: StreamState) -> tuple[Model, StreamState]:
        assert stream.stats is not None
        assert stream.batch_stats is not None
        settings = self._build_settings()
        stats = widen_drifting_columns(stream.stats, stream.batch_stats)
        learner = create_perceptron(dataset.rows, stats, settings, len(dataset.classes))
        if start is not None:
            learner.resume_from(start.last_layer)
        rng = stream.rng if settings.shuffle else None
        result = train_perceptron(dataset.rows, learner, 1, rng, keep_best=False)

        epoch = 0 if start is None else self.n_iter_
        self._updates = [*(self._updates or ()), *(replace(update, epoch=epoch) for update in learner.updates)]
        self._update_count += learner.update_count
        path = tuple(update.line for update in self._updates)
        return linear_model(dataset, settings, replace(result, path=path)), stream

    @property
    def n_updates_(self) -> int:
        """How often the weights were changed."""
        self._get_updates()
        return self._update_count

    @property
    def updates_(self) -> list[Update]:
        """With `record=True`, each update's epoch, the row that caused it, and the line afterwards."""
        return self._get_updates()

    def _get_updates(self) -> list[Update]:
        self._get_fitted()
        if self._updates is None:
            raise AttributeError("A loaded perceptron has no record of its updates.")
        return self._updates
