"""Logistic regression whose C is chosen by cross-validation, as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer

from separatrix.arrays import Floats
from separatrix.errors import InputError, warn_caller
from separatrix.estimators import cross_validation
from separatrix.estimators.cross_validation import FoldPaths
from separatrix.estimators.fitted import can_round_to_float32
from separatrix.estimators.logistic import LogisticRegression
from separatrix.estimators.multi_target import is_target_matrix
from separatrix.estimators.reporting import issue_warnings, print_progress
from separatrix.inference.estimate import penalty_name
from separatrix.matrix.inputs import host_vector, in_one_order
from separatrix.models.fitting import linear_model, weighted
from separatrix.models.grid import Grid
from separatrix.models.path import checked_grid
from separatrix.tables.dataset import Dataset
from separatrix.training.compatibility import DEPRECATED
from separatrix.training.result import Stop
from separatrix.training.settings import LogisticSettings

_DEFAULT_GRID_SIZE = 10
_ACCURACY_SCORINGS = (None, "warn")  # scikit-learn's defaults


class LogisticRegressionCV(LogisticRegression):
    """Logistic regression with C chosen by cross-validation. All folds and values of C are fitted at once.

    `Cs_` is the grid, `scores_` has a row for each fold and a column for each C, and `C_` is the best. If that is at
    an end of the grid, a warning says so, and `is_at_edge_` is true. `alphas_` and `alpha_` are 1 / `Cs_` and 1 / `C_`.
    `coefs_paths_` has the shape (folds, `l1_ratios_`, `Cs_`, rows of `coef_`, terms), with any intercept as a last
    term. `n_iter_` has the first three of those axes.

    Args:
        Cs: A list, or how many values to take from 0.0001 to 10,000, evenly on a logarithmic scale. An infinite C
            is no penalty.
        alphas: In place of `Cs`, the values of 1 / C, or how many to take.
        cv: A number of folds, which are stratified and random, and keep each of `groups` whole; or any scikit-learn
            splitter, or pairs of training and held-out indices.
        scoring: The name of a scikit-learn scorer, or a function of the estimator, X and y. It chooses C, and
            `score` returns it. "auto" chooses by log loss, and leaves `score` the accuracy. Held-out rows count
            with their sample weights and class weights.
        l1_ratio: The penalty's fraction of L1. Or give `l1_ratios` to choose from: the best is then `l1_ratio_`, and
            `scores_` has a middle axis for them.
        refit: Without it, each fold takes its own best C, and the weights and `C_` are the means over the folds.
        random_state: The seed for the folds.
        use_legacy_attributes: False gives `scores_` its middle axis in any case, as scikit-learn 1.10 does. True
            gives the attributes an entry for each class, as scikit-learn 1.9 does.

    The others are those of `LogisticRegression`.
    """

    _supports_multiple_targets = False
    _fit_attributes = (*LogisticRegression._fit_attributes, "_best_parameters", "_fold_iteration_counts")
    # Rows of one group must not be on both sides of the inner folds either.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    _best_parameters: dict[str, Any] | None = None
    _fold_iteration_counts: np.ndarray

    def __init__(
        self,
        Cs: Any = _DEFAULT_GRID_SIZE,
        *,
        alphas: Any = None,
        cv: Any = cross_validation.DEFAULT_FOLD_COUNT,
        l1_ratio: float = 0.0,
        scoring: Any = "auto",
        l1_ratios: Any = None,
        refit: bool = True,
        fit_intercept: bool = True,
        class_weight: Any = None,
        weight_type: str | None = None,
        threshold: float = 0.5,
        max_iter: int | None = None,
        tol: float | None = None,
        random_state: Any = 0,
        use_legacy_attributes: bool | None = None,
        verbose: int = 0,
        penalty: str | None = "auto",
        solver: str = "auto",
        multi_class: str = "auto",
        dual: Any = False,
        intercept_scaling: Any = 1,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def _build_settings(self) -> Any:
        """Return the settings of the chosen penalty, or before a fit those of C = 1."""
        # Which C is best does not depend on the half that "multinomial" would put on the ridge of two classes.
        multi_class = "ovr" if self.multi_class == "ovr" else "auto"
        return replace(super()._build_settings(), multi_class=multi_class, **self._best_parameters or {"C": 1.0})

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        if is_target_matrix(y):
            raise InputError(
                "LogisticRegressionCV takes one target. Fit each column of Y, or use LogisticRegression(C)."
            )
        self._clear_fit()
        Cs, alphas = self._build_grid()
        candidates = self._build_candidates()
        scoring = self._get_selection_scoring()
        X, y, sample_weight, groups = in_one_order(X, y, sample_weight, groups)
        dataset = self._read_training_data(X, y, sample_weight, groups)

        weighted_dataset = weighted(dataset, candidates[0], keep_scale=True)
        folds = cross_validation.split_rows(dataset, self.cv, groups, self.random_state)
        folds = cross_validation.apply_class_weights(folds, dataset, weighted_dataset)
        training_weights = cross_validation.restore_missing_classes(folds, weighted_dataset)
        grid = Grid(weighted_dataset, training_weights, candidates[0].solver_tolerance, self.max_iter)
        with print_progress(self.verbose):
            paths_by_ratio = [
                cross_validation.fit_fold_paths(grid, weighted_dataset, training_weights, alphas, settings)
                for settings in candidates
            ]
        paths_by_fold = [list(paths) for paths in zip(*paths_by_ratio, strict=True)]
        scores = np.array(
            [
                [cross_validation.score_fold(scoring, X, dataset, weights, path, self.threshold) for path in paths]
                for weights, paths in zip(folds.held_out, paths_by_fold, strict=True)
            ]
        )
        if np.isnan(scores.mean(axis=0)).all():
            raise InputError(f"The scoring {scoring!r} gives no number on some fold. Does each fold hold every class?")

        self.Cs_ = Cs
        self.alphas_ = alphas
        self.l1_ratios_ = np.array([settings.l1_share for settings in candidates])
        self._adopt_best(dataset, grid, paths_by_fold, scores)
        self._store_fold_results(paths_by_fold, scores)
        self._warn_about_search(paths_by_fold)
        return self

    def _build_grid(self) -> tuple[Floats, Floats]:
        """Return the values of C, and those of alpha."""
        if self.alphas is None:
            Cs = _validate_grid(self.Cs, "Cs", unpenalized_value=np.inf)
            return Cs, _invert(Cs)
        if np.ndim(self.Cs) != 0 or self.Cs not in (_DEFAULT_GRID_SIZE, DEPRECATED):  # scikit-learn's default
            raise InputError("alphas are the values of 1 / C. Give them or Cs, but not both.")
        alphas = _validate_grid(self.alphas, "alphas", unpenalized_value=0.0)
        return _invert(alphas), alphas

    def _build_candidates(self) -> list[LogisticSettings]:
        """Return the validated settings for each value of `l1_ratio`."""
        ratios = [self.l1_ratio] if self.l1_ratios is None else np.ravel(self.l1_ratios).tolist()
        if not ratios:
            raise InputError("l1_ratios is empty.")
        candidates = [replace(self._build_settings(), l1_ratio=ratio) for ratio in ratios]
        for settings in candidates:
            settings.validate()
            if settings.refuses_penalty or settings.descends or settings.max_iter == 0:
                raise InputError("LogisticRegressionCV chooses the strength of a penalty, with the default solver.")
        return candidates

    def _get_selection_scoring(self) -> Any:
        if self.scoring == "auto":
            return "neg_log_loss"
        if self.scoring in _ACCURACY_SCORINGS:
            return "accuracy"
        get_scorer(self.scoring)  # a misspelled name should not have to wait for the fits
        return self.scoring

    def _adopt_best(self, dataset: Dataset, grid: Grid, paths_by_fold: list[FoldPaths], scores: Floats) -> None:
        """Choose the penalty from `scores`, of shape (folds, `l1_ratios_`, `Cs_`), and take the final model."""
        mean_scores = scores.mean(axis=0)
        choices = [_find_best(mean_scores if self.refit else fold_scores, self.Cs_) for fold_scores in scores]
        results = [paths[ratio][index] for paths, (ratio, index) in zip(paths_by_fold, choices, strict=True)]
        mean_parameters = np.mean([result.parameters for result in results], axis=0)

        ratio_indices, grid_indices = np.array(choices[:1] if self.refit else choices).T
        self.l1_ratio_: Any = float(self.l1_ratios_[ratio_indices].mean())
        if self.alphas is None:
            self.C_: Any = float(self.Cs_[grid_indices].mean())
            self.alpha_: Any = float(_invert(self.C_))
        else:
            self.alpha_ = float(self.alphas_[grid_indices].mean())
            self.C_ = float(_invert(self.alpha_))
        self.is_at_edge_ = len(self.Cs_) > 1 and np.inf > self.C_ and self.C_ in (self.Cs_.min(), self.Cs_.max())
        self._best_parameters = {"C": self.C_, "l1_ratio": self.l1_ratio_}

        settings = self._build_settings()
        if not self.refit:
            model = linear_model(dataset, settings, replace(results[0], parameters=mean_parameters))
            model = replace(model, method=penalty_name(self.l1_ratio_))
            self._adopt_model(model, can_round_to_float32(model, dataset.X, dataset.column_stats()))
        elif settings.strength:
            issue_warnings(self._adopt_fit(grid.refit(settings, mean_parameters)))
        else:
            self._fit_dataset(dataset, settings)

    def _store_fold_results(self, paths_by_fold: list[FoldPaths], scores: Floats) -> None:
        results = [result for paths in paths_by_fold for path in paths for result in path]
        iteration_counts = np.reshape([result.history.epochs for result in results], scores.shape)
        layer = self._get_single().layers[0]
        coefficients = np.empty((len(results), layer.shape[1], len(layer)), layer.dtype)
        for destination, result in zip(coefficients, results, strict=True):
            destination[:, :-1] = result.parameters[1:].T
            destination[:, -1] = result.parameters[0]
        coefficients = coefficients.reshape(*scores.shape, *coefficients.shape[1:])
        coefficients = coefficients if self.fit_intercept else coefficients[..., :-1]

        has_ratio_axis = self.l1_ratios is not None or self.use_legacy_attributes is False
        self.scores_: Any = scores if has_ratio_axis else scores[:, 0]
        self.coefs_paths_: Any = coefficients
        self._fold_iteration_counts = iteration_counts
        if self.use_legacy_attributes is True:
            labels = self.classes_[-layer.shape[1] :].tolist()
            self.C_ = np.full(len(labels), self.C_)
            self.alpha_ = np.full(len(labels), self.alpha_)
            self.l1_ratio_ = np.full(len(labels), self.l1_ratio_)
            # scikit-learn's releases that have `alphas` keep the axis of `l1_ratios` in any case.
            legacy_scores = np.moveaxis(scores, 1, -1) if self.alphas is not None or has_ratio_axis else self.scores_
            self.scores_ = dict.fromkeys(labels, legacy_scores)
            paths_by_class = coefficients.transpose(3, 0, 2, 1, 4).reshape(len(labels), *legacy_scores.shape, -1)
            self.coefs_paths_ = dict(zip(labels, paths_by_class, strict=True))
            self._fold_iteration_counts = iteration_counts.swapaxes(1, 2).reshape(1, *legacy_scores.shape)

    def _warn_about_search(self, paths_by_fold: list[FoldPaths]) -> None:
        if self.is_at_edge_:
            C = self._build_settings().C
            end, direction = ("smallest", "smaller") if self.Cs_.min() == C else ("largest", "larger")
            grid_name = "Cs" if self.alphas is None else "alphas, which are 1 / C"
            warn_caller(
                f"The best C, {C:.3g}, is the {end} in the grid. A {direction} one may do better: widen {grid_name}."
            )
        stops = [result.history.stop for paths in paths_by_fold for path in paths for result in path]
        unconverged_count = len(stops) - stops.count(Stop.CONVERGED)
        if unconverged_count:
            message = f"On the folds, {unconverged_count:,} of the fits have not reached the optimum. Raise max_iter."
            warn_caller(message, ConvergenceWarning)

    @property
    def n_iter_(self) -> np.ndarray:
        """The number of steps of each fit, of shape (folds, `l1_ratios_`, `Cs_`)."""
        self._get_fitted()
        return self._fold_iteration_counts

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the value of `scoring` on these rows, or the accuracy if none was given."""
        if self.scoring in ("auto", "accuracy", *_ACCURACY_SCORINGS):
            return super().score(X, y, sample_weight)
        X, y, sample_weight = in_one_order(X, y, sample_weight)
        options = {} if sample_weight is None else {"sample_weight": host_vector(sample_weight)}
        return float(get_scorer(self.scoring)(self, X, host_vector(y), **options))


def _validate_grid(values: Any, name: str, unpenalized_value: float) -> Floats:
    """Return the grid `values`, which may hold `unpenalized_value`, or that many values from the strongest."""
    if np.ndim(values) == 1 and np.asarray(values).dtype.kind in "fiu":
        values = np.asarray(values, np.float64)
        checked_grid(np.where(values == unpenalized_value, 1.0, values), name)
        return np.array(values)
    size = checked_grid(values, name)
    assert isinstance(size, int)
    return np.logspace(-4, 4, size) if name == "Cs" else np.logspace(4, -4, size)


def _invert(values: Floats | float) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.divide(1.0, values))


def _find_best(scores: Floats, Cs: Floats) -> tuple[int, int]:
    """Return the row and the column of the highest of `scores`. Of equal ones, the strongest penalty wins."""
    ratio_index, grid_index = min(np.argwhere(scores == np.nanmax(scores)).tolist(), key=lambda index: Cs[index[1]])
    return ratio_index, grid_index
