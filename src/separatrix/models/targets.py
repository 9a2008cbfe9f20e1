"""One logistic regression for each of many yes-or-no targets on the same rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from separatrix import progress
from separatrix.arrays import Mask
from separatrix.inference.estimate import Estimate
from separatrix.matrix.threads import serial_blas
from separatrix.models.fitting import Fit, fit_model, logistic_fit, weighted
from separatrix.tables.dataset import Dataset
from separatrix.training.batch.ridge import fit_targets
from separatrix.training.logistic import linear_objective
from separatrix.training.settings import LogisticSettings


def fit_each_target(dataset: Dataset, labels: Mask, names: Sequence[str], settings: LogisticSettings) -> Iterator[Fit]:
    """`labels` has a row for each target. Ridge fits share their passes; any other estimate is chosen for each."""
    if not settings.is_plainly_penalised or settings.l1_share:
        for done, (y, name) in enumerate(zip(labels, names, strict=True)):
            progress.report("Fitting each target", done / len(names))
            with progress.listening(None):
                fit = fit_model(dataset.with_target(y, name), settings)
            yield fit
        return
    with serial_blas():
        shared = replace(dataset, has_intercept=settings.fit_intercept)
        rows, stats, strength = shared.rows, shared.column_stats(), settings.strength
        each = [shared.with_target(y, name) for y, name in zip(labels, names, strict=True)]
        if has_own_weights := settings.class_weight is not None:
            each = [weighted(own, settings, keep_scale=True) for own in each]
        weights = np.array([own.weights for own in each]) if has_own_weights else rows.weights[None]
        runs = fit_targets(rows, stats, labels, weights, strength, settings.max_iter, settings.solver_tolerance)
    for own, run in zip(each, runs, strict=True):
        own_stats = own.column_stats() if has_own_weights else stats
        objective = linear_objective(own.rows, own_stats, strength)
        yield logistic_fit(own, settings, Estimate("ridge", run, objective, own_stats, own.sampling))
