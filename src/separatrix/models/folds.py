"""Cross-validation in which nothing about a held-out row reaches its model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.matrix.folds import Folds, GroupKind
from separatrix.models.fitting import fit_model
from separatrix.models.grid import require_every_class
from separatrix.tables.dataset import Dataset
from separatrix.tables.recomputing import learned_from
from separatrix.training.settings import Settings


def with_copies_grouped(dataset: Dataset) -> Dataset:
    return replace(dataset, sampling=dataset.sampling.with_copies_grouped(dataset.rows))


def split_dataset(dataset: Dataset, folds: Folds) -> Iterator[tuple[Dataset, Dataset]]:
    """Yield each fold's training rows and held-out rows, with fill values and knots learned from the former."""
    is_weighted = dataset.weights is not None
    require_every_class(dataset, folds.training)
    for training_weights, held_out_weights in zip(folds.training, folds.held_out, strict=True):
        training_rows = np.flatnonzero(training_weights)
        relearned = learned_from(dataset, training_rows, training_weights[training_rows] if is_weighted else None)
        yield (
            relearned.take(training_rows, training_weights if is_weighted else None),
            relearned.take(np.flatnonzero(held_out_weights), held_out_weights if is_weighted else None),
        )


def score_held_out_rows(training: Dataset, held_out: Dataset, *, settings: Settings, method: str | None) -> Floats:
    """`method` is that of the fit to all the rows. The fold keeps to it, so that its figures describe that fit."""
    with progress.listening(None):
        return fit_model(training, settings, fold_method=method).model.scores(held_out.X)


def copies_in(dataset: Dataset) -> int:
    sampling = dataset.sampling
    if sampling.groups is None or sampling.group_kind != GroupKind.COPIES:
        return 0
    rows = dataset.weights.sum() if dataset.weights is not None and sampling.weights_are_counts else len(dataset.y)
    return round(rows) - int(sampling.groups.max()) - 1
