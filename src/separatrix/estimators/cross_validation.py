"""The folds of `LogisticRegressionCV`: their rows, their fits along the grid, and their held-out scores."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing

from separatrix.arrays import Floats, Labels
from separatrix.errors import InputError, warn_caller
from separatrix.estimators.coefficients import apply_minimum_norm
from separatrix.estimators.logistic import LogisticRegression
from separatrix.maths.scores import class_numbers, losses, predicted
from separatrix.matrix.folds import Folds
from separatrix.matrix.inputs import host_vector
from separatrix.matrix.layouts import is_on_device
from separatrix.models.fitting import VANISHING_WEIGHT, fit_model, generator, linear_model
from separatrix.models.grid import Grid, scores_of
from separatrix.models.metrics import compute_squared_errors
from separatrix.tables.dataset import UNNAMED, Dataset
from separatrix.tables.quoting import listed
from separatrix.training.result import Trained
from separatrix.training.settings import LogisticSettings

DEFAULT_FOLD_COUNT = 5

type FoldPaths = list[list[Trained[Floats]]]  # for each fold, the fit at each strength


# These need only the scores, so one pass over the held-out rows serves every C.
_ROW_METRICS: dict[str, Callable[[Floats, Labels], Any]] = {
    "accuracy": lambda scores, y: predicted(scores) == y,
    "neg_brier_score": lambda scores, y: -compute_squared_errors(scores, y),
    "neg_log_loss": lambda scores, y: -losses(scores, y),
}


def split_rows(dataset: Dataset, cv: Any, groups: Any, random_state: Any) -> Folds:
    """Return the folds for `cv`: a number of random folds, a scikit-learn splitter, or pairs of indices."""
    cv = DEFAULT_FOLD_COUNT if cv is None else cv
    if isinstance(cv, Integral):
        if cv < 2:
            raise InputError(f"cv takes at least 2 folds, not {cv}.")
        seed = random_state or 0
        if not isinstance(seed, Integral):
            seed = generator(seed).integers(2**31)
        return Folds.make_random(dataset.rows, dataset.sampling.with_copies_grouped(dataset.rows), int(cv), int(seed))
    labels = dataset.classes[class_numbers(dataset.rows.labels)]
    if groups is not None and len(groups := host_vector(groups)) != len(labels):
        groups = dataset.sampling.groups  # the reader has left out some rows
    splitter = check_cv(cv, labels, classifier=True)
    return Folds.from_indices(dataset.rows, list(splitter.split(np.empty((len(labels), 1)), labels, groups)))


def apply_class_weights(folds: Folds, unweighted: Dataset, weighted: Dataset) -> Folds:
    """Return `folds` with the class weights of `weighted`, on both the training and the held-out rows."""
    factors = weighted.rows.weights / np.maximum(unweighted.rows.weights, 1e-300)
    return Folds(folds.training * factors, folds.held_out * factors)


def restore_missing_classes(folds: Folds, dataset: Dataset) -> Floats:
    """Return the training weights of `folds`, in which a class that a fold lacks has a vanishing weight.

    That fold's model then gives the class a probability of almost 0, and has the shape of the others.
    """
    labels = class_numbers(dataset.rows.labels)
    class_totals = np.array([np.bincount(labels, weights, len(dataset.classes)) for weights in folds.training])
    is_missing = class_totals == 0
    if not is_missing.any():
        return folds.training
    names = listed([str(label) for label in dataset.classes[is_missing.any(axis=0)]])
    warn_caller(f"A fold has no training row of the class {names}, so it cannot predict it. Use stratified folds.")
    return np.where(is_missing[:, labels], VANISHING_WEIGHT * dataset.rows.weights, folds.training)


def fit_fold_paths(
    grid: Grid, dataset: Dataset, training_weights: Floats, alphas: Floats, settings: LogisticSettings
) -> FoldPaths:
    """Return each fold's fit at each of `alphas`. An alpha of 0 gets the estimate of `LogisticRegression(alpha=0)`."""
    is_penalized = alphas > 0
    paths: FoldPaths = [[] for _ in training_weights]
    if is_penalized.any():
        paths = grid.paths(alphas[is_penalized], settings.l1_share)
    if is_penalized.all():
        return paths
    unpenalized = replace(settings, C=np.inf, class_weight=None)
    for path, weights in zip(paths, training_weights, strict=True):
        model = apply_minimum_norm(fit_model(replace(dataset, weights=weights), unpenalized))
        for index in np.flatnonzero(~is_penalized):
            path.insert(index, Trained(model.coefficients, model.history))
    return paths


def score_fold(
    scoring: Any, X: Any, dataset: Dataset, held_out_weights: Floats, path: Sequence[Trained[Floats]], threshold: float
) -> list[float]:
    """Return the score of each fit of `path` on the rows with positive `held_out_weights`. `X` is the caller's."""
    is_held_out = held_out_weights > 0
    weights = held_out_weights[is_held_out]
    y = dataset.rows.labels[is_held_out]
    is_named = isinstance(scoring, str)
    if is_named and scoring in _ROW_METRICS and (scoring != "accuracy" or threshold == 0.5):
        scores_by_fit = scores_of(dataset.rows, [result.parameters for result in path], is_held_out)
        return [float(np.average(_ROW_METRICS[scoring](scores, y), weights=weights)) for scores in scores_by_fit]

    indices = np.flatnonzero(is_held_out)
    all_rows = dataset.rows
    if is_named:
        # A named scorer such as "f1" takes 1 as the positive label, so it is given the classes' indices.
        dataset = replace(dataset, classes=np.arange(len(dataset.classes)), spec=UNNAMED)
    if dataset.spec.array_columns == () or is_on_device(X):
        rows = all_rows.take(indices).X.on_host()
    else:
        rows = _safe_indexing(X, dataset.row_numbers[indices] - 1 if len(dataset.row_numbers) else indices)
    labels = dataset.classes[class_numbers(y)]
    options = {} if (weights == 1).all() else {"sample_weight": weights}
    scorer = get_scorer(scoring)
    models = (linear_model(dataset, LogisticSettings(1.0), result) for result in path)
    estimators = (LogisticRegression(threshold=threshold)._adopt_model(model) for model in models)
    return [float(scorer(estimator, rows, labels, **options)) for estimator in estimators]
