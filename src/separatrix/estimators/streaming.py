"""`partial_fit`, for the perceptron and the network."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from separatrix.errors import InputError
from separatrix.estimators import validation
from separatrix.estimators.base import Classifier
from separatrix.estimators.fitted import can_round_to_float32
from separatrix.estimators.multi_target import MultiTargetModel, is_target_matrix, read_targets
from separatrix.estimators.reporting import WarningMessages, print_history
from separatrix.matrix.threads import serial_blas
from separatrix.models.fitting import Fit, generator, weighted
from separatrix.models.model import Model
from separatrix.tables.dataset import Dataset
from separatrix.training.network.layers import Network
from separatrix.training.streaming import StreamState, advance_stream


class StreamingClassifier(Classifier):
    _fit_attributes = (*Classifier._fit_attributes, "_stream")

    random_state: Any
    _stream: StreamState | None = None

    def _adopt_fit(self, fit: Fit) -> WarningMessages:
        self._stream = StreamState(stats=fit.stats, initial_layer=fit.model.network.layers[0])
        return super()._adopt_fit(fit)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows, from the current weights, and return this estimator.

        Columns are scaled by the statistics of all the rows so far. The first call needs `classes`, unless `y` holds
        every class.
        """
        settings = self._get_settings()
        if settings.class_weight == "balanced":
            raise InputError("class_weight='balanced' needs all the rows. With partial_fit, pass the weights.")
        validation.require_target(self, y)
        if self._supports_multiple_targets and is_target_matrix(y):
            return self._partial_fit_multiple_targets(X, y, sample_weight)
        previous = None if self._fitted is None else self._get_single()
        dataset = weighted(self._read_batch(X, y, classes, sample_weight), settings, keep_scale=True)
        network = None if previous is None else previous.get_model().network
        stream = self._stream or StreamState(initial_layer=None if network is None else network.layers[0])
        if stream.rng is None:
            stream = replace(stream, rng=generator(self.random_state))
        with serial_blas():
            stream, network = advance_stream(
                stream,
                dataset.rows,
                dataset.column_stats(),
                network,
                standardize=settings.standardize,
                has_categories=bool(dataset.spec.categories),
            )
            model, stream = self._train_epoch(dataset, network, stream)
        self._stream = replace(stream, batch_stats=None)
        if previous is None:
            assert stream.stats is not None
            self._adopt_model(model, can_round_to_float32(model, dataset.X, stream.stats))
        else:
            losses = np.append(previous.original.history.losses, model.history.losses)
            history = replace(model.history, losses=losses, epochs=len(losses))
            self._fitted = replace(previous, original=replace(model, history=history, target=previous.original.target))
        if self.verbose:
            print_history(self.history_, first_iteration=self.history_.epochs)
        return self

    def _train_epoch(self, dataset: Dataset, start: Network | None, stream: StreamState) -> tuple[Model, StreamState]:
        """Return the model after one epoch over `dataset` from `start`, and the state for the next batch."""
        raise NotImplementedError

    def _read_batch(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> Dataset:
        if self._fitted is not None:
            model = self._get_single().original
            known = validation.validate_batch_classes(y, classes, model.classes)
            return validation.validate_next_batch(self, X, y, sample_weight, known, model.spec, model.width)
        if self._read_options is not None:
            raise InputError("A clone of an estimator from `sx.fit` learns its terms in `fit`. Call that first.")
        known = validation.validate_batch_classes(y, classes, None)
        self._clear_fit()
        return validation.validate_training_data(self, X, y, sample_weight, classes=known)

    def _partial_fit_multiple_targets(self, X: Any, Y: Any, sample_weight: Any) -> Self:
        targets = read_targets(Y)
        fitted = self._fitted
        if fitted is None:
            fitted = MultiTargetModel([self._create_target_estimator() for _ in targets.names], targets.dtype)
        if not isinstance(fitted, MultiTargetModel) or fitted.score_count != len(targets.names):
            raise InputError(f"y has {len(targets.names)} columns, which differs from the earlier calls.")
        for estimator, labels in zip(fitted.estimators, targets.labels, strict=True):
            vars(estimator).update(self.get_params(deep=False))
            estimator.partial_fit(X, labels.astype(int), classes=[0, 1], sample_weight=sample_weight)
        if self._fitted is None:
            validation.record_input_features(self, X, fitted.estimators[0].n_features_in_)
        self._fitted = fitted
        return self
