"""Standard errors, intervals and tests for each term of a logistic fit."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.inference.covariance import Sandwich, compute_critical_value
from separatrix.inference.dispersion import Dispersion, measure_dispersion
from separatrix.inference.estimate import Estimate
from separatrix.inference.influence import Influence
from separatrix.inference.likelihood import Likelihood
from separatrix.inference.profile import Profile
from separatrix.matrix.folds import GroupKind
from separatrix.matrix.threads import in_order, serial_blas
from separatrix.training.factoring import whitener
from separatrix.training.objective import LogisticObjective

MOST_PROFILED_ROWS = 100_000
MOST_PROFILED_WORK = 3e9  # rows × terms³
_SMALL_WORK = 2e6  # likewise


@dataclass(frozen=True)
class Coefficient:
    position: int  # 0 for the intercept
    estimate: float
    std_error: float | None = None
    interval: tuple[float, float] | None = None  # on the log-odds scale
    p_value: float | None = None
    outcome: int = 1  # the class whose odds these are
    deviance: float | None = None  # what the profile loses with this coefficient at zero
    degrees_of_freedom: float | None = None  # of Student's t, with a robust error

    @property
    def odds_ratio(self) -> float:
        return odds(self.estimate)

    @property
    def ci(self) -> tuple[float, float] | None:
        return self.interval


def odds(log_odds: float) -> float:
    return math.inf if log_odds >= 709 else math.exp(log_odds)


@dataclass(frozen=True)
class Test:
    """That some coefficients are all zero: the likelihood-ratio test, or with robust errors Wald's."""

    statistic: float
    degrees_of_freedom: int
    p_value: float
    kind: str = "likelihood ratio"  # or "Wald"

    @property
    def chi2(self) -> float:
        return self.statistic

    @property
    def df(self) -> int:
        return self.degrees_of_freedom


class Untestable(StrEnum):
    """Why a test cannot be made. Each completes "There is no test, because ..."."""

    SINGLE_GROUP = "it rests on a single group of rows"
    TOO_FEW_GROUPS = "too few groups of rows inform so many terms"
    REDUNDANT = "a redundant term, which was left out, would take its place"


@dataclass(frozen=True)
class Inference:
    """`intervals` is "profile", "wald", "robust", or None where the estimate supports none."""

    method: str
    intervals: str | None
    level: float
    coefficients: tuple[Coefficient, ...]
    observations: float
    log_likelihood: float
    aic: float | None = None
    null_test: Test | Untestable | None = None  # against the intercept alone
    groups: int | None = None  # that the errors are robust to
    reference: int = 0  # the class that the odds are against
    root: Floats | None = None  # R·Rᵀ is the covariance of the coefficients
    sandwich: Sandwich | None = None  # where the errors are robust
    whitened_basis: Floats | None = None  # row k is coefficient k in the sandwich's parameters
    dispersion: Dispersion | None = None  # of counts of events

    def compute_degrees_of_freedom(self, combinations: Floats) -> float:
        """Return those of the covariance of these combinations of the coefficients: NaN if it rests on one group."""
        if self.sandwich is None or self.whitened_basis is None:
            return math.inf
        return self.sandwich.compute_degrees_of_freedom(combinations @ self.whitened_basis)

    def compute_critical_value(self, combination: Floats) -> float:
        """Return how many standard errors the interval of `combination` reaches to each side; NaN if it has none."""
        return float(compute_critical_value(self.level, self.compute_degrees_of_freedom(combination[None])))

    def selecting(self, positions: Container[int]) -> Floats:
        """A row for each coefficient of these terms, which picks it out of all the coefficients."""
        chosen = [at for at, each in enumerate(self.coefficients) if each.position in positions]
        return np.asarray(np.arange(len(self.coefficients)) == np.array(chosen, int)[:, None], np.float64)

    def wald_test(self, combinations: Floats) -> Test | Untestable:
        """Test that these combinations of the coefficients are zero: by χ², or with a robust covariance by T²."""
        assert self.root is not None
        df = len(combinations)
        covariance_df = self.compute_degrees_of_freedom(combinations)
        denominator_df = covariance_df - df + 1
        if math.isnan(covariance_df):
            return Untestable.SINGLE_GROUP
        if df > 1 and denominator_df < 1:
            return Untestable.TOO_FEW_GROUPS
        factor = combinations @ self.root
        errors = np.hypot.reduce(factor, axis=1, initial=0) + 1e-300
        z_scores = combinations @ [coefficient.estimate for coefficient in self.coefficients] / errors
        statistic = float(np.sum(np.linalg.lstsq(factor / errors[:, None], z_scores)[0] ** 2))
        if math.isinf(covariance_df):
            return Test(statistic, df, float(chdtrc(df, statistic)), "Wald")
        p_value = fdtrc(df, denominator_df, statistic * denominator_df / (df * covariance_df))
        return Test(statistic, df, float(p_value), "Wald")


def infer(
    estimate: Estimate,
    intervals: str = "auto",
    level: float = 0.95,
    reference: int = 0,
    *,
    tested_positions: Sequence[int] | None = None,
) -> Inference:
    """`intervals` may also be "none", for estimates alone. Several classes are each set against the `reference`.

    With `tested_positions`, the other terms are nuisance parameters, and may get no interval.
    """
    if intervals not in ("auto", "profile", "wald", "none") or not 0 < level < 1:
        raise InputError("Intervals are 'auto', 'profile', 'wald' or 'none', at a level between 0 and 1.")
    objective, parameters = estimate.objective.widened(), estimate.trained.parameters
    free, point, classes = objective.free, objective.point_of(parameters), objective.loss.scores
    # A column for each class but the reference, which says how its odds are made of the scores.
    outcomes = [1] if classes == 1 else [each for each in range(classes) if each != reference]
    contrasts = np.ones((1, 1)) if classes == 1 else np.eye(classes)[:, outcomes] - np.eye(classes)[:, [reference]]
    values = (parameters.reshape(-1, classes)[free] @ contrasts).T.tolist()
    bare = tuple(
        Coefficient(position, value, outcome=outcome)
        for outcome, own in zip(outcomes, values, strict=True)
        for position, value in zip(free.tolist(), own, strict=True)
    )
    # A profile may try points where the likelihood underflows. It sees that in the values, and turns back.
    with serial_blas(), np.errstate(all="ignore"):
        log_likelihood = -replace(objective, ridge=0 * objective.ridge).evaluate(point)[0]
        found = Inference(estimate.method, None, level, bare, estimate.stats.total_weight, log_likelihood)
        found = replace(found, reference=reference * (classes > 1))
        if estimate.is_shrunk or intervals == "none":
            return found
        # Row k says how coefficient k, in the user's units, is made of the standardised parameters.
        in_user_units = objective.standardization.to_user_units(objective.padded(np.eye(len(free))))[free]
        combinations = np.einsum("ko,ab->oabk", contrasts, in_user_units).reshape(len(bare), -1)
        influence = Influence(objective, point, estimate.sampling, estimate.method == "firth")
        sampling = estimate.sampling
        if sampling.group_kind == GroupKind.TRIALS and sampling.groups is not None and sampling.weights_are_counts:
            rows = objective.rows
            dispersion = measure_dispersion(influence.scores, rows.labels, rows.weights, sampling.groups, len(free))
            found = replace(found, dispersion=dispersion)
        if sampling.needs_robust_errors or (found.dispersion and found.dispersion.is_excessive):
            if intervals == "profile":
                raise InputError(
                    "Profile intervals take rows as independent, so they cannot go with groups, sampling weights or "
                    "overdispersed counts."
                )
            return _with_robust_errors(found, influence, combinations, tested_positions)
        found = replace(found, intervals="wald", aic=2 * len(bare) - 2 * log_likelihood)
        if isinstance(objective, LogisticObjective):
            likelihood = Likelihood(objective, firth=estimate.method == "firth")
            return _of_two_classes(found, likelihood, point, combinations, intervals)
        if intervals == "profile":
            raise InputError("Profile intervals are for two classes. Several classes get Wald's.")
        gain = objective.evaluate(objective.baseline())[0] + log_likelihood
        null_test = likelihood_ratio_test(gain, sum(each.position > 0 for each in bare))
        root = combinations @ whitener(objective.hessian_factor(point))
        return _with_wald(replace(found, root=root, null_test=null_test))


def likelihood_ratio_test(gain: float, df: int) -> Test | None:
    """`gain` is in log-likelihood."""
    return Test(statistic := max(2 * float(gain), 0.0), df, float(chdtrc(df, statistic))) if df else None


def _with_robust_errors(
    inference: Inference, influence: Influence, combinations: Floats, tested_positions: Sequence[int] | None
) -> Inference:
    sandwich = influence.estimate_sandwich()
    basis = combinations @ influence.whitener
    inference = replace(
        inference,
        intervals="robust",
        groups=None if influence.sampling.groups is None else sandwich.group_count,
        root=basis @ sandwich.factor,
        sandwich=sandwich,
        whitened_basis=basis,
    )
    inference = _with_wald(inference, tested_positions)
    slopes = inference.selecting(range(1, influence.objective.rows.width + 1))
    null_test = inference.wald_test(slopes) if len(slopes) and tested_positions is None else None
    return replace(inference, null_test=null_test)


def _with_wald(inference: Inference, tested_positions: Sequence[int] | None = None) -> Inference:
    assert inference.root is not None
    errors = np.hypot.reduce(inference.root, axis=1, initial=0)
    dfs = np.full(len(errors), math.inf)
    if inference.sandwich and inference.whitened_basis is not None:
        for index, coefficient in enumerate(inference.coefficients):
            is_tested = tested_positions is None or coefficient.position in tested_positions
            contrast = inference.whitened_basis[[index]]
            dfs[index] = inference.sandwich.compute_degrees_of_freedom(contrast) if is_tested else math.nan
    z_scores = np.array([coefficient.estimate for coefficient in inference.coefficients]) / errors
    p_values = np.where(np.isinf(dfs), chdtrc(1, z_scores**2), 2 * stdtr(dfs, -np.abs(z_scores)))
    half_widths = compute_critical_value(inference.level, dfs) * errors
    figures = np.column_stack([errors, half_widths, p_values, dfs]).tolist()
    coefficients = (
        coefficient
        if math.isnan(df)
        else replace(
            coefficient,
            std_error=error,
            interval=(coefficient.estimate - half_width, coefficient.estimate + half_width),
            p_value=p_value,
            degrees_of_freedom=None if math.isinf(df) else df,
        )
        for coefficient, (error, half_width, p_value, df) in zip(inference.coefficients, figures, strict=True)
    )
    return replace(inference, coefficients=tuple(coefficients))


def _of_two_classes(
    found: Inference, likelihood: Likelihood, point: Floats, combinations: Floats, intervals: str
) -> Inference:
    objective, best = likelihood.objective, likelihood.expand(point)
    rows, baseline, slopes = objective.rows, objective.baseline(), np.eye(len(point))[objective.weights]
    if likelihood.firth and 0 < len(slopes) < len(point):
        null_value = likelihood.minimise(baseline, slopes, tolerance=1e-7).at.value
    else:
        null_value = likelihood.expand(baseline).value if likelihood.firth else objective.evaluate(baseline)[0]
    null_test = likelihood_ratio_test(null_value - best.value, len(slopes))
    found, work = (
        _with_wald(replace(found, root=combinations @ best.whitener, null_test=null_test)),
        rows.count * len(point) ** 3,
    )
    if intervals == "wald" or (intervals == "auto" and (rows.count > MOST_PROFILED_ROWS or work > MOST_PROFILED_WORK)):
        return found

    critical_value = float(compute_critical_value(found.level, math.inf))

    def profiled(index: int) -> Coefficient:
        each = found.coefficients[index]
        profile = Profile.along(combinations[index], likelihood, best, is_small=work <= _SMALL_WORK)
        low, high = (each.estimate + profile.bound(side * critical_value) * (each.std_error or 0) for side in (-1, 1))
        deviance = profile.deviance_at_zero()
        return replace(each, interval=(low, high), p_value=float(chdtrc(1, deviance)), deviance=deviance)

    terms: tuple[Coefficient, ...] = ()
    for term in (in_order if rows.cells > 50_000 else map)(profiled, range(len(point))):
        terms += (term,)
        progress.report("Finding intervals", len(terms) / len(point))
    return replace(found, intervals="profile", coefficients=terms)
