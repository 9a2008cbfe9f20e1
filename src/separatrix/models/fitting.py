"""One dataset in, one model out. The estimators, `sx.fit` and the command line all come here."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError, option
from separatrix.inference.estimate import WIDEST_UNPENALISED, Estimate, Estimation, Separation
from separatrix.maths.scores import class_numbers, score_count
from separatrix.matrix.inputs import host_vector
from separatrix.matrix.scaling import apply_column_scaling
from separatrix.matrix.stats import ColumnStats
from separatrix.matrix.threads import serial_blas
from separatrix.models.design_checks import refuse_cancelled_products, refuse_matched_sets
from separatrix.models.model import Model
from separatrix.models.rare_levels import average_coefficients, find_rare_levels
from separatrix.tables.dataset import Dataset
from separatrix.training.descent import train_by_descent
from separatrix.training.logistic import linear_objective
from separatrix.training.network.architecture import resolve_architecture
from separatrix.training.network.layers import Network
from separatrix.training.network.training import train_network
from separatrix.training.perceptron import Rosenblatt, create_perceptron, train_perceptron
from separatrix.training.result import Trained
from separatrix.training.settings import LogisticSettings, NetworkSettings, PerceptronSettings, Settings

# It stands for a class weight of 0. At exactly 0, that class's intercept would have no finite optimum.
VANISHING_WEIGHT = 1e-12


@dataclass(frozen=True)
class Fit:
    """A model, with what only training knows. Unlike the model, this refers to the rows."""

    model: Model
    dataset: Dataset  # with the weights that were trained on
    stats: ColumnStats
    estimate: Estimate | None = None
    learner: Rosenblatt | None = field(default=None, repr=False)


class SeparatedError(InputError):
    """The maximum-likelihood fit was asked for, and there is none. The caller knows the words for the cause."""

    def __init__(self, separation: Separation) -> None:
        super().__init__("No maximum-likelihood fit exists, because some rows are separated.")
        self.separation = separation


def generator(random_state: Any) -> np.random.Generator:
    legacy = isinstance(random_state, np.random.RandomState)
    return np.random.default_rng(random_state.randint(2**31) if legacy else random_state)


def fit_model(
    dataset: Dataset, settings: Settings, start: Network | None = None, *, fold_method: str | None = None
) -> Fit:
    """`start` is an earlier fit to go on from. A logistic fit uses it with a given penalty, or gradient descent.

    For the training rows of a fold, `fold_method` is the method that "auto" chose on all the rows.
    """
    settings.validate()
    with serial_blas():
        if isinstance(settings, LogisticSettings):
            return _logistic(
                weighted(dataset, settings, keep_scale=bool(settings.strength)), settings, start, fold_method
            )
        if isinstance(settings, PerceptronSettings):
            return _perceptron(weighted(dataset, settings, keep_scale=True), settings, start)
        return _network(weighted(dataset, settings, keep_scale=settings.alpha is not None), settings, start)


def weighted(dataset: Dataset, settings: Settings, keep_scale: bool) -> Dataset:
    """With a given penalty or learning rate, the weights are not rescaled, as in scikit-learn."""
    dataset = dataset if keep_scale else dataset.with_normalized_weights()
    if not getattr(settings, "fit_intercept", True):
        dataset = replace(dataset, has_intercept=False)
    if (wanted := settings.class_weight) is None:
        return dataset
    classes, y = dataset.classes.tolist(), class_numbers(host_vector(dataset.y))
    if wanted == "balanced":
        totals = np.bincount(y, dataset.weights, minlength=len(classes))
        factors = totals.sum() / (len(classes) * totals)
    elif isinstance(wanted, dict) and wanted.keys() <= set(classes):
        factors = np.array([wanted.get(label, 1.0) for label in classes], float)
    else:
        raise InputError(f"class_weight must be 'balanced' or a dict whose keys are among {classes}.")
    if not (np.isfinite(factors) & (factors >= 0)).all() or not factors.any():
        raise InputError(f"class_weight must be finite, non-negative and not all zero, got {wanted!r}.")
    factors = np.where(factors > 0, factors, VANISHING_WEIGHT * factors.max())
    if dataset.weights is not None:
        return replace(dataset, weights=factors[y] * dataset.weights)
    # A class weight does not count rows. If it did, one row would be both trained on and held out in tuning.
    return replace(dataset, weights=factors[y], sampling=replace(dataset.sampling, weights_are_counts=False))


def linear_model(dataset: Dataset, settings: Settings, run: Trained[Floats]) -> Model:
    as_layers = Trained(Network.linear(run.parameters), run.history, tuple(map(Network.linear, run.path)))
    return Model.trained_on(dataset, settings, as_layers)


def _logistic(dataset: Dataset, settings: LogisticSettings, earlier: Network | None, fold_method: str | None) -> Fit:
    rows, strength, l1_share, spec = dataset.rows, settings.strength, settings.l1_share, dataset.spec
    stats, method, start = dataset.column_stats(), settings.method, earlier.last_layer if earlier else None
    if not (stats.has_intercept or stats.mean.any() or stats.deviation.any()):
        raise InputError("Every column is zero and there is no intercept, so there is nothing to fit.")
    if len(dataset.classes) > 2:
        _require_fit_for_several(settings)
    elif settings.multi_class == "multinomial" and strength:
        # Two vectors of weights, w/2 and −w/2, have the same L1 norm as w, and half its squared length.
        strength, l1_share = strength * (1 + l1_share) / 2, 2 * l1_share / (1 + l1_share)
    budget = settings.max_iter, settings.solver_tolerance, settings.record
    estimation = Estimation(
        rows, stats, dataset.sampling, dataset.decimal, spec.names, spec.categories, *budget, settings.standardize
    )
    if not (strength or settings.is_tuned or fold_method):
        refuse_matched_sets(dataset)
    if settings.descends or settings.max_iter == 0:  # with no steps, the result is the start of gradient descent
        run = train_by_descent(rows, stats, settings.learning_rate, budget[0], strength, budget[1], start, budget[2])
        objective = linear_objective(rows, stats, strength)
        estimate = Estimate("ridge" if strength else "mle", run, objective, stats, dataset.sampling)
    elif strength:
        estimate = estimation.penalised(strength, l1_share, start)
    elif settings.is_tuned:
        estimate = estimation.tuned(l1_share)
    elif method == "auto" and fold_method:
        estimate = estimation.repeat_method(fold_method)
    elif method == "auto":
        estimate = estimation.automatic(not settings.refuses_penalty, dataset.report.has_named_terms)
    elif (weights := estimation.parameters) >= WIDEST_UNPENALISED:
        raise InputError(f"{option('method', method)} takes under {WIDEST_UNPENALISED:,} terms, not {weights:,}.")
    elif isinstance(found := estimation.firth() if method == "firth" else estimation.maximum_likelihood(), Separation):
        raise SeparatedError(found)
    else:
        estimate = found
    if not fold_method:
        refuse_cancelled_products(dataset, estimate)
    fit = logistic_fit(dataset, settings, estimate)
    # In a fold, a level without training rows is redundant.
    has_rare_levels = estimate.method == "firth" or (fold_method and estimate.redundant and len(dataset.classes) == 2)
    return _average_rare_levels(fit) if method == "auto" and has_rare_levels else fit


def _average_rare_levels(fit: Fit) -> Fit:
    model = fit.model
    if not (levels := find_rare_levels(fit.dataset, fit.stats, model.coefficients)):
        return fit
    coefficients = average_coefficients(model.coefficients, levels)
    redundant = tuple(index for index in model.redundant if not coefficients[index + 1])
    return replace(
        fit, model=replace(model, network=Network.linear(coefficients), redundant=redundant, averaged_levels=levels)
    )


def logistic_fit(dataset: Dataset, settings: LogisticSettings, estimate: Estimate) -> Fit:
    redundant = tuple(position - 1 for position in estimate.redundant)
    model = replace(linear_model(dataset, settings, estimate.trained), method=estimate.method, redundant=redundant)
    return Fit(model, dataset, estimate.stats, estimate)


def _require_fit_for_several(settings: LogisticSettings) -> None:
    if settings.method == "firth":
        raise InputError(
            f"Firth's estimate is for two classes. Use {option('method', 'ridge')}, or set one class against the rest."
        )
    if settings.multi_class == "ovr":
        raise InputError(
            "Several classes get one softmax model. For one model a class, leave `multi_class` out, and wrap this "
            "estimator in scikit-learn's OneVsRestClassifier."
        )


def _compute_scaled_stats(dataset: Dataset, standardize: bool | str) -> ColumnStats:
    """Return the column statistics for the perceptron or the network, which use raw columns without `standardize`."""
    stats = dataset.column_stats()
    return (
        apply_column_scaling(dataset.rows, stats, standardize, bool(dataset.spec.categories)) if standardize else stats
    )


def _perceptron(dataset: Dataset, settings: PerceptronSettings, start: Network | None) -> Fit:
    stats = _compute_scaled_stats(dataset, settings.standardize)
    learner = create_perceptron(dataset.rows, stats, settings, len(dataset.classes))
    if start:
        learner.resume_from(start.last_layer)
    run = train_perceptron(
        dataset.rows,
        learner,
        settings.max_iter,
        generator(settings.random_state) if settings.shuffle else None,
        settings.keep_best,
        lambda: dataset.separability(stats).separable is False,
        settings.tol,
        settings.n_iter_no_change,
    )
    return Fit(linear_model(dataset, settings, run), dataset, stats, learner=learner)


def _network(dataset: Dataset, settings: NetworkSettings, start: Network | None) -> Fit:
    if not dataset.has_intercept:  # a formula can leave it out, but every unit has one
        dataset = replace(dataset, has_intercept=True)
    stats = _compute_scaled_stats(dataset, settings.standardize)
    settings = resolve_architecture(settings, dataset.rows, score_count(len(dataset.classes)), start)
    start = replace(start, activation=settings.activation) if start and start.hidden == settings.hidden else None
    random = generator(settings.random_state)
    run = train_network(dataset.rows, stats, settings, random, score_count(len(dataset.classes)), start)
    return Fit(Model.trained_on(dataset, settings, run), dataset, stats)
