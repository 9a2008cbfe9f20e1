"""Penalised fits on several folds, along a grid of C. Ridge fits are all made at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Indices, Mask
from separatrix.errors import InputError
from separatrix.inference.estimate import Estimate
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats
from separatrix.matrix.threads import serial_blas
from separatrix.models.fitting import Fit, fit_model, logistic_fit
from separatrix.tables.dataset import Dataset
from separatrix.tables.quoting import quoted
from separatrix.training.batch.fits import Batch
from separatrix.training.batch.objective import Members
from separatrix.training.batch.row_space import RowSpace, is_wide
from separatrix.training.lasso.solver import Lasso
from separatrix.training.logistic import linear_objective
from separatrix.training.network.layers import Network
from separatrix.training.result import Trained
from separatrix.training.settings import LogisticSettings

_FOLD_TOLERANCE = 1e-7


def require_every_class(dataset: Dataset, training: Floats) -> None:
    for weights in np.atleast_2d(training):
        if not (sizes := np.bincount(dataset.rows.labels, weights, len(dataset.classes))).all():
            label = quoted(str(dataset.classes[sizes.argmin()]))
            raise InputError(
                f"The class {label} has too few rows, or groups, to be in the training part of every fold."
            )


class Grid:
    """`training` has a row of weights for each fold."""

    def __init__(
        self, dataset: Dataset, training: Floats, tolerance: float | None = None, max_steps: int | None = None
    ) -> None:
        require_every_class(dataset, training)
        self._dataset, self._training, self._tolerance, self._max_steps = dataset, training, tolerance, max_steps
        with serial_blas():
            self._stats = dataset.column_stats()

    @cached_property
    def _space(self) -> RowSpace | None:
        return RowSpace(self._dataset.rows, self._stats) if is_wide(self._dataset.rows) else None

    @cached_property
    def _batch(self) -> Batch:
        """Its last row of weights is that of the whole dataset."""
        rows, space = self._dataset.rows, self._space
        tables = rows.labels[None], np.vstack([self._training, rows.weights])
        return Batch(
            space.rows if space else rows, space.stats if space else self._stats, *tables, len(self._dataset.classes)
        )

    def _ridge_fits(self, folds: Indices, strengths: Floats, *how: Any) -> list[Trained[Floats]]:
        runs = self._batch.fit(Members(0 * folds, folds, strengths), *how)
        return self._space.lifted_runs(runs) if self._space else runs

    def paths(self, strengths: Floats, l1_ratio: float = 0.0) -> list[list[Trained[Floats]]]:
        """For each fold, the fit at each strength."""
        count, tolerance = len(self._training), self._tolerance or _FOLD_TOLERANCE
        with serial_blas():
            if l1_ratio:
                return list(
                    _lasso_paths(self._dataset.rows, self._stats, self._training, strengths, l1_ratio, tolerance)
                )
            # Fits of one strength stand together, as they take about as many steps.
            folds = np.tile(np.arange(count), len(strengths))
            runs = self._ridge_fits(folds, strengths.repeat(count), None, tolerance, self._max_steps, True)
        return [runs[fold::count] for fold in range(count)]

    def refit(self, settings: LogisticSettings, start: Floats) -> Fit:
        """To all the rows."""
        dataset, stats, strength = self._dataset, self._stats, settings.strength
        if settings.l1_share:
            # The dataset's weights hold those of the classes already.
            fit = fit_model(dataset, replace(settings, class_weight=None), Network.linear(start))
            return replace(fit, model=replace(fit.model, settings=settings))
        with serial_blas():
            starts, whole = None if self._space else start[None], np.array([len(self._training)])
            (run,) = self._ridge_fits(whole, np.array([strength]), starts, self._tolerance, self._max_steps)
        objective = linear_objective(dataset.rows, stats, strength)
        return logistic_fit(dataset, settings, Estimate("ridge", run, objective, stats, dataset.sampling))


def _lasso_paths(
    rows: Rows, stats: ColumnStats, training: Floats, strengths: Floats, l1_ratio: float, tolerance: float
) -> Iterator[list[Trained[Floats]]]:
    order = np.argsort(-strengths)
    for done, weights in enumerate(training):
        progress.report("Cross-validating", done / len(training))
        own = replace(stats, total_weight=float(weights.sum()))
        with progress.listening(None):
            runs = list(Lasso(rows.with_weights(weights), own, l1_ratio, tolerance=tolerance).path(strengths[order]))
        yield [runs[at] for at in np.argsort(order)]


def scores_of(rows: Rows, fits: Sequence[Floats], chosen: Mask | None = None) -> Floats:
    """For each fit's coefficients, the scores of the chosen rows, or of all. One pass serves all the fits."""
    stacked = np.column_stack(fits)

    def of_chunk(chunk: Chunk) -> Floats:
        X = chunk.X if chosen is None else chunk.X.take(np.flatnonzero(chosen[chunk.span]))
        return np.asarray(X.scores(stacked[1:]) + stacked[0])

    with serial_blas():
        scores = rows.vector(of_chunk)
    return scores.reshape(len(scores), len(fits), *fits[0].shape[1:]).swapaxes(0, 1)
