"""How a model does on rows that it has not seen: how well it ranks them, and whether its probabilities hold."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Indices, Mask
from separatrix.errors import InputError, option
from separatrix.inference.covariance import MeanError, compute_critical_value, estimate_mean_error
from separatrix.inference.table import Coefficient, infer
from separatrix.maths.logistic import log_odds, sigmoid
from separatrix.maths.scores import losses
from separatrix.matrix.folds import Folds, GroupKind
from separatrix.matrix.layouts import is_dask
from separatrix.models.fitting import SeparatedError, fit_model, weighted
from separatrix.models.folds import copies_in, score_held_out_rows, split_dataset, with_copies_grouped
from separatrix.models.grid import Grid, scores_of
from separatrix.models.held_out_auc import Auc, compute_auc, compute_roc_curve, compute_unweighted_auc
from separatrix.models.metrics import Metrics, measure
from separatrix.models.model import Model
from separatrix.tables.dataset import Dataset
from separatrix.tables.recomputing import learns_from_rows
from separatrix.training.settings import LogisticSettings

type Interval = tuple[float, float]

USUAL_FOLDS = 5
_LEVEL = 0.95
# In cross-validation, each of two rows helps to predict the other, so their chance agreement counts twice. That
# doubles the variance of a figure where the fit is mostly noise. With a strong signal, the factor is cautious.
_SHARED_TRAINING_VARIANCE_FACTOR = 2.0
_MAX_CALIBRATION_FOLD_COUNT = 200  # each fold has an intercept in the calibration model


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """The scores of held-out rows: those of a test set, or those of all the folds, one after another."""

    dataset: Dataset  # whose X holds the scores
    fold_ids: Indices

    @classmethod
    def from_folds(cls, dataset: Dataset, folds: Folds, scores: Sequence[Floats]) -> HeldOutScores:
        fold_ids, rows = np.nonzero(folds.held_out)
        sampling = dataset.sampling.of_rows(rows)
        if sampling.group_kind == GroupKind.COPIES:
            sampling = replace(sampling, group_kind=GroupKind.CLUSTERS)  # copies are no independent evidence either
        weights = folds.held_out[fold_ids, rows]
        return cls(
            Dataset(np.concatenate(scores), dataset.y[rows], weights, dataset.classes, sampling=sampling), fold_ids
        )

    @cached_property
    def auc(self) -> Auc | None:
        rows = self.dataset
        groups = rows.sampling.groups if self.fold_ids.any() else None  # in a test set, every pair counts
        return compute_auc(rows.X, rows.y, rows.row_weights, self.fold_ids, groups)

    def measure(self, training_shares: Floats, are_log_odds: bool = True, score_threshold: float = 0.0) -> Metrics:
        rows = self.dataset
        if rows.weights is None and rows.X.ndim == 1 and not self.fold_ids.any():
            auc = compute_unweighted_auc(rows.X, rows.y)
        else:
            auc = self.auc.estimate if self.auc else None
        return measure(rows.X, rows.y, rows.weights, training_shares, are_log_odds, score_threshold, auc=auc)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """On test rows, its intervals take the fitted model as given. On folds, they allow for the shared training rows."""

    model: Model
    held_out: HeldOutScores
    training_shares: Floats
    folds: int | None = None
    copies: int = 0  # rows that repeat another, and were kept in its fold

    @classmethod
    def on(cls, model: Model, rows: Dataset, training_shares: Floats) -> Evaluation:
        scored = Dataset(model.scores(rows.X), np.asarray(rows.y), rows.weights, rows.classes, sampling=rows.sampling)
        return cls(model, HeldOutScores(scored, np.zeros(len(scored.y), np.int8)), training_shares)

    @classmethod
    def from_folds(cls, model: Model, dataset: Dataset, folds: Folds, scores: Sequence[Floats]) -> Evaluation:
        held_out = HeldOutScores.from_folds(dataset, folds, scores)
        return cls(model, held_out, dataset.rows.class_shares, len(folds), copies_in(dataset))

    @property
    def scored(self) -> Dataset:
        return self.held_out.dataset

    @property
    def has_both_classes(self) -> bool:
        """Whether there are two classes, and some fold has rows of both."""
        return len(self.model.classes) == 2 and self.metrics.auc is not None

    @cached_property
    def metrics(self) -> Metrics:
        return self.held_out.measure(self.training_shares, self.model.has_probabilities, self.model.cut)

    @property
    def _variance_factor(self) -> float:
        return _SHARED_TRAINING_VARIANCE_FACTOR if self.folds else 1.0

    def _estimate_error(self, deviations: Floats, rows: Any = slice(None)) -> MeanError:
        """Return the error of the weighted mean over `rows`, from their `deviations` from it."""
        error = estimate_mean_error(deviations, self.scored.row_weights[rows], self.scored.sampling.of_rows(rows))
        return error._replace(variance=self._variance_factor * error.variance)

    def _count_rows(self, rows: Any = slice(None)) -> float:
        weights = self.scored.row_weights[rows]
        return float(weights.sum() if self.scored.sampling.weights_are_counts else len(weights))

    @cached_property
    def accuracy_interval(self) -> Interval:
        return self._estimate_proportion(self.model.decide(self.scored.X) == self.scored.y, slice(None))[1:]

    @cached_property
    def log_loss_interval(self) -> Interval:
        """It is symmetric in the logarithm, because a few large losses make the mean skewed."""
        mean = max(self.metrics.log_loss or 0.0, 1e-300)
        error = self._estimate_error(losses(self.scored.X, self.scored.y) - mean)
        # Fitted intercepts lower the loss by χ² / rows, and a single unseen error would raise it by about as much.
        # Where all the rows have the same loss, that is the whole error.
        second_order_error = 2 * math.sqrt(len(self.model.classes) - 1) / self._count_rows()
        half_width = compute_critical_value(_LEVEL, error.degrees_of_freedom) * math.sqrt(
            error.variance + second_order_error**2
        )
        factor = math.exp(math.asinh(half_width / mean))
        return mean / factor, mean * factor

    @cached_property
    def auc_interval(self) -> Interval | None:
        """From DeLong's variance, on the logit scale. With a perfect ranking, that variance is 0, and this is None."""
        auc = self.held_out.auc
        if auc is None or auc.estimate in (0, 1):
            return None
        error = self._estimate_auc_error(auc.influence)
        if not error.variance > 0:
            return None
        critical_value = compute_critical_value(_LEVEL, error.degrees_of_freedom)
        half_width = critical_value * math.sqrt(error.variance) / (auc.estimate * (1 - auc.estimate))
        low, high = sigmoid(log_odds(auc.estimate) + half_width * np.array([-1, 1])).tolist()
        return low, high

    def _estimate_auc_error(self, influence: Floats) -> MeanError:
        y = self.scored.y
        if self.scored.sampling.groups is not None or len(self.model.classes) > 2:
            return self._estimate_error(influence)
        # The two classes are independent samples, which Welch's degrees of freedom combine.
        fractions = self.scored.row_weights / self.scored.row_weights.sum()
        variances, dfs = np.array(
            [self._estimate_error(fractions[rows].sum() * influence[rows], rows) for rows in (y, ~y)]
        ).T
        with np.errstate(all="ignore"):
            return MeanError(float(variances.sum()), float(variances.sum() ** 2 / np.sum(variances**2 / dfs)))

    def _estimate_proportion(self, is_true: Mask, rows: Any) -> tuple[float, float, float]:
        """Return the proportion among `rows`, and Wilson's bounds for as many independent rows as have its error."""
        proportion = float(np.average(is_true[rows], weights=self.scored.row_weights[rows]))
        error = self._estimate_error(is_true[rows] - proportion, rows)
        if not error.degrees_of_freedom > 0:
            return proportion, 0.0, 1.0
        effective_count = self._count_rows(rows) / self._variance_factor
        if error.variance > 0:
            effective_count = min(effective_count, proportion * (1 - proportion) / error.variance)
        shrinkage = float(compute_critical_value(_LEVEL, error.degrees_of_freedom)) ** 2 / effective_count
        center = (proportion + shrinkage / 2) / (1 + shrinkage)
        half_width = math.sqrt(shrinkage * proportion * (1 - proportion) + shrinkage**2 / 4) / (1 + shrinkage)
        return proportion, center - half_width, center + half_width

    @cached_property
    def calibration_slope(self) -> Coefficient | None:
        """Of the outcome on the predicted log-odds, within folds. Below 1, the predictions are too extreme."""
        if (
            not (self.has_both_classes and self.model.has_probabilities)
            or (design := self._build_calibration_design()) is None
        ):
            return None
        try:
            with progress.listening(None):
                estimate = fit_model(design, LogisticSettings(method="mle")).estimate
        except SeparatedError:
            return None
        assert estimate is not None
        slope = infer(estimate, "wald", tested_positions=[design.X.shape[1]]).coefficients[-1]
        if slope.position != design.X.shape[1]:
            return None  # the scores are constant within each fold
        if slope.interval is None or slope.std_error is None:
            return slope
        factor = math.sqrt(self._variance_factor)
        low, high = (slope.estimate + factor * (bound - slope.estimate) for bound in slope.interval)
        return Coefficient(1, slope.estimate, factor * slope.std_error, (low, high))

    def _build_calibration_design(self) -> Dataset | None:
        """Return the rows of the folds that have both classes, with an indicator for each fold and then the score."""
        fold_ids = self.held_out.fold_ids
        mixed_folds = np.intersect1d(fold_ids[self.scored.y], fold_ids[~self.scored.y])
        if len(mixed_folds) > _MAX_CALIBRATION_FOLD_COUNT:
            return None
        rows = np.flatnonzero(np.isin(fold_ids, mixed_folds))
        design = self.scored.take(rows)
        return replace(design, X=np.column_stack([fold_ids[rows, None] == mixed_folds[1:], design.X]))

    def roc_curve(self) -> Floats:
        return compute_roc_curve(self.scored.X, self.scored.y, self.scored.row_weights, self.held_out.fold_ids)

    def calibration_groups(self, max_bin_count: int = 10) -> Floats:
        """A row for each bin of similar predictions: their mean, the observed proportion, and its Wilson bounds."""
        probabilities = sigmoid(self.scored.X)
        weights = self.scored.row_weights
        quantiles = np.linspace(0, 1, int(np.clip(self._count_rows() / 20, 3, max_bin_count)) + 1)[1:-1]
        edges = np.unique(np.quantile(probabilities, quantiles, method="inverted_cdf", weights=weights))
        bin_ids = np.searchsorted(edges, probabilities)
        return np.array(
            [
                [
                    np.average(probabilities[rows], weights=weights[rows]),
                    *self._estimate_proportion(self.scored.y, rows),
                ]
                for rows in np.unique(bin_ids)[:, None] == bin_ids
            ]
        )

    def to_json(self) -> dict[str, Any]:
        slope = self.calibration_slope
        return self.metrics.to_json() | {
            "auc_ci": self.auc_interval,
            "calibration_slope": slope and slope.estimate,
            "calibration_slope_ci": slope and slope.interval,
        }


def cross_validate(dataset: Dataset, model: Model, fold_count: int, seed: int = 0) -> Evaluation:
    """Each row is scored by a model with the same settings and method that was fitted without it."""
    if is_dask(dataset.X):
        raise InputError("Cross-validation needs the rows in memory. Use --test FILE with a folder of Parquet files.")
    dataset = with_copies_grouped(dataset)
    settings = model.settings
    folds = Folds.make_random(dataset.rows, dataset.sampling, fold_count, seed)
    is_plain = isinstance(settings, LogisticSettings) and settings.is_plainly_penalised and not settings.class_weight
    if is_plain and not learns_from_rows(dataset.spec):
        assert isinstance(settings, LogisticSettings)
        scores = _score_folds_in_batch(dataset, folds, settings)
    else:
        scores = _score_folds_in_turn(dataset, folds, model)
    return Evaluation.from_folds(model, dataset, folds, list(scores))


def _score_folds_in_batch(dataset: Dataset, folds: Folds, settings: LogisticSettings) -> Iterator[Floats]:
    tolerance = settings.solver_tolerance or (1e-8 if dataset.rows.single_precision else 1e-12)
    grid = Grid(weighted(dataset, settings, keep_scale=True), folds.training, tolerance, settings.max_iter)
    paths = grid.paths(np.array([settings.strength]), settings.l1_share)
    for (run,), held_out_weights in zip(paths, folds.held_out, strict=True):
        yield scores_of(dataset.rows, [run.parameters], held_out_weights > 0)[0]


def _score_folds_in_turn(dataset: Dataset, folds: Folds, model: Model) -> Iterator[Floats]:
    for index, (training, held_out) in enumerate(split_dataset(dataset, folds)):
        progress.report("Cross-validating", index / len(folds))
        try:
            yield score_held_out_rows(training, held_out, settings=model.settings, method=model.method)
        except SeparatedError:
            raise InputError(
                f"Without fold {index + 1}, some rows are separated, so no maximum-likelihood fit exists. "
                f"Leave out {option('method', 'mle')}."
            ) from None
