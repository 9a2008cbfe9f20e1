"""Which logistic estimate to give: maximum likelihood where that exists and predicts well, or a stated substitute."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import cast

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.inference.influence import Influence
from separatrix.inference.likelihood import Likelihood
from separatrix.inference.ridge import (
    AMPLE_ROWS,
    WIDEST_LEAVE_ONE_OUT,
    Categories,
    TunedRidge,
    tuned_lasso,
    tuned_ridge,
)
from separatrix.maths.hyperplane import default_names
from separatrix.maths.scores import margins
from separatrix.matrix.folds import Sampling
from separatrix.matrix.rank import dependent_columns
from separatrix.matrix.rows import Rows
from separatrix.matrix.sampling import representative
from separatrix.matrix.scaling import apply_column_scaling
from separatrix.matrix.stats import ColumnStats, column_stats
from separatrix.proofs.causes import Cause, find_causes
from separatrix.proofs.certificate import Verdict
from separatrix.proofs.classes import ClassSeparability
from separatrix.proofs.optimum import newton_step_shows_overlap, proves_overlap
from separatrix.proofs.result import Separability, check_rows
from separatrix.training.batch.ridge import fit_ridge
from separatrix.training.lasso.solver import Lasso
from separatrix.training.linear import LinearObjective
from separatrix.training.logistic import as_trained, linear_objective, logistic_objective, quick_minimum, train_logistic
from separatrix.training.objective import LogisticObjective
from separatrix.training.result import Stop, Trained

WIDEST_UNPENALISED = 5000
_FEW_TERMS = 20  # so few are never shrunk unasked
_TOLERATED_LOSS = 1.25  # times that of the tuned ridge
_MOST_FIRTH_WORK = 2e9  # stored cells × terms, plus terms³
_STEPS_BEFORE_PROOF = 25
_SURE, _HUGE_WEIGHT = 8.0, 1e4  # in log-odds: of a row, and for a typical step in a column
_QUICK_SEARCH_WORK = 1e8  # stored cells × terms


class WhyRidge(Enum):
    """For a ridge fit that nobody asked for."""

    FEW_ROWS = auto()
    PREDICTS_BETTER = auto()
    TOO_LARGE = auto()  # for maximum likelihood or, where there is a separation, for Firth's estimate
    SEVERAL_CLASSES = auto()  # are separated, and Firth's estimate is for two


@dataclass(frozen=True)
class Separation:
    """Why there is no maximum-likelihood fit. The proof may be undecided."""

    proof: Separability | ClassSeparability | None = None
    causes: tuple[Cause, ...] = ()  # in place of the proof, on a design too large for a quick search
    against_the_rest: int | None = None  # of several classes, the one that the causes are about


@dataclass(frozen=True)
class Estimate:
    """`method` is "mle", "firth", "ridge", "lasso" or "elastic net". The objective refers to the rows."""

    method: str
    trained: Trained[Floats]
    objective: LinearObjective
    stats: ColumnStats
    sampling: Sampling
    # For each redundant parameter, the intercept and weights that make its column out of the earlier ones.
    redundant: dict[int, Floats] = field(default_factory=dict)
    separation: Separation | None = None
    tuned_strength: float | None = None
    why_ridge: WhyRidge | None = None
    left_out_losses: tuple[float, float] | None = None  # without a ridge and with it, where that decided
    has_few_rows: bool = False  # for each term, and that is why this is Firth's estimate

    @property
    def is_shrunk(self) -> bool:
        return self.method not in ("mle", "firth")

    def describes_its_rows(self) -> bool:
        """False if any column's values have been changed since the fit. A change of order does not show here."""
        then, now = self.stats, column_stats(self.objective.rows)
        return now.total_weight == then.total_weight and all(
            np.allclose(first, second, rtol=1e-9, atol=0)
            for first, second in ((now.mean, then.mean), (now.deviation, then.deviation))
        )


@dataclass(frozen=True)
class Estimation:
    """The rows, what is known of them, and the solver's budget. Each method gives one kind of estimate."""

    rows: Rows
    stats: ColumnStats
    sampling: Sampling = field(default_factory=Sampling)
    decimal: bool = False
    names: Sequence[str] = ()
    categories: Categories = ()
    max_steps: int | None = None
    tolerance: float | None = None
    record: bool = False
    standardize: bool | str = "auto"

    @property
    def parameters(self) -> int:
        """Not counting intercepts."""
        return self.rows.width * (len(self.rows.class_shares) - 1)

    def automatic(self, may_shrink: bool = True, has_named_terms: bool = False) -> Estimate:
        """Without `may_shrink`, maximum likelihood is given wherever it can be.

        Whoever names each term of a formula wants its interval. With `has_named_terms` and few rows for each term,
        Firth's estimate, whose tests keep their level there, is therefore given instead of a ridge.
        """
        terms = self.rows.width
        is_ample = terms <= _FEW_TERMS or self.rows.smaller_class >= AMPLE_ROWS * terms or not may_shrink
        if not is_ample and terms > WIDEST_LEAVE_ONE_OUT:
            return replace(self.tuned(), why_ridge=WhyRidge.FEW_ROWS)
        if self.parameters >= WIDEST_UNPENALISED:
            return replace(self.tuned(), why_ridge=WhyRidge.TOO_LARGE)
        plain = self.maximum_likelihood()
        if isinstance(plain, Separation):
            if why := self._why_not_firth(len(self._independent[0].free)):
                return replace(self.tuned(), why_ridge=why, separation=plain)
            plain = replace(self.firth(), separation=plain)
        if is_ample or (has_named_terms and (plain.method == "firth" or len(self.rows.class_shares) > 2)):
            return plain
        return (
            replace(self.firth(), has_few_rows=True) if has_named_terms else self._unless_a_ridge_is_far_better(plain)
        )

    def repeat_method(self, method: str) -> Estimate:
        """Return the estimate of `method` on a fold's rows. Maximum likelihood may need its usual substitute there."""
        if method == "mle":
            return self.automatic(may_shrink=False)
        return self.firth() if method == "firth" else self.tuned()

    def penalised(self, strength: float, l1_ratio: float = 0.0, start: Floats | None = None) -> Estimate:
        if l1_ratio:
            lasso = Lasso(self.rows, self.stats, l1_ratio, tolerance=self.tolerance, start=start)
            objective, run = lasso.objective, lasso.fit(strength, self.max_steps, self.record)
        else:
            objective = linear_objective(self.rows, self.stats, strength)
            if self.record:
                run = train_logistic(objective, self.stats, self.max_steps, self.tolerance, start, record=True)
            else:
                run = fit_ridge(self.rows, self.stats, strength, self.max_steps, self.tolerance, start)
        return Estimate(penalty_name(l1_ratio), run, objective, self.stats, self.sampling)

    def tuned(self, l1_ratio: float = 0.0) -> Estimate:
        if l1_ratio:
            stats = self._scaled_stats
            run, strength = tuned_lasso(self.rows, stats, self._units, l1_ratio, self.max_steps, self.tolerance)
        else:
            run, strength = self._ridge.trained, self._ridge.strength
        objective = linear_objective(self.rows, self.stats)
        method = penalty_name(l1_ratio)
        return Estimate(method, run, objective, self._scaled_stats, self._units, tuned_strength=strength)

    def maximum_likelihood(self) -> Estimate | Separation:
        rows, stats, (objective, redundant) = self.rows, self._unpenalized_stats, self._independent
        # A column whose classes do not overlap proves separation by itself, and spares a large design the search.
        is_large = rows.cells * self.parameters > _QUICK_SEARCH_WORK or self.parameters > WIDEST_LEAVE_ONE_OUT
        if is_large and stats.has_intercept and (separation := _by_one_column(rows, stats, self.categories)):
            return separation
        steps = min(_STEPS_BEFORE_PROOF, self.max_steps or _STEPS_BEFORE_PROOF)
        run = as_trained(quick_minimum(objective, stats, self.tolerance, steps, None, self.record), objective, stats)
        if may_be_separated := objective.free[-1] and not _plainly_overlaps(objective, stats, run.parameters):
            proof = self._separability(objective.free[objective.weights] - 1)
            if proof.verdict != Verdict.OVERLAP:
                return Separation(proof)
        if run.history.stop != Stop.CONVERGED:
            run = train_logistic(objective, stats, self.max_steps, self.tolerance, None, self.record)
        if may_be_separated and redundant and (whole := self._separated_but_for_rounding(run.parameters)):
            return Separation(whole)
        return Estimate("mle", run, objective, stats, self.sampling, redundant)

    def _separated_but_for_rounding(self, coefficients: Floats) -> Separability | ClassSeparability | None:
        """Rounding errors alone may hold the weights back, and the redundant columns be able to cancel those errors.

        The weights are then huge, or the fit is already sure of the rows that all the columns separate.
        """
        is_sure = (
            self.rows.vector(lambda chunk: margins(chunk.X.scores(coefficients[1:]) + coefficients[0], chunk.y)) > _SURE
        )
        if not is_sure.any():
            return None
        proof = self._separability(np.arange(self.rows.width))
        is_huge = np.abs(coefficients[1:].T * self.stats.typical_spread).max() > _HUGE_WEIGHT
        return proof if proof.separated_rows and (is_huge or is_sure[proof.separated].all()) else None

    def _separability(self, kept: Indices) -> Separability | ClassSeparability:
        """Of the columns that are fitted: one that is redundant but for rounding must not count as separating."""
        rows, stats, names, groups = self.rows, self.stats, self.names, self.categories
        if len(kept) < rows.width:
            place = {column: index for index, column in enumerate(kept.tolist())}
            groups = [[place[column] for column in group] for group in groups if place.keys() >= set(group)]
            names = [*map((names or default_names(rows.width)).__getitem__, place)]
            stats = column_stats(rows := rows.with_columns(kept))
            stats = stats if self.stats.has_intercept else stats.through_origin()
        if (classes := len(rows.class_shares)) == 2 and stats.has_intercept:
            return check_rows(rows, self.decimal, names, groups, stats)
        return ClassSeparability(rows, stats, range(classes), self.decimal, names, groups)

    def firth(self) -> Estimate:
        objective, redundant = self._independent
        run = _firth(cast(LogisticObjective, objective), self.stats, self.max_steps, self.record)
        return Estimate("firth", run, objective, self._unpenalized_stats, self.sampling, redundant)

    @cached_property
    def _independent(self) -> tuple[LinearObjective, dict[int, Floats]]:
        """The objective without redundant columns, and how each of those is made."""
        dependent = dependent_columns(self.rows, self.stats)
        free = np.flatnonzero(np.append(True, ~self._unpenalized_stats.is_negligible))
        free = np.setdiff1d(free, list(dependent)) if dependent else free
        redundant = {position: _relation(position, direction, self.stats) for position, direction in dependent.items()}
        return linear_objective(self.rows, self.stats, free=free), redundant

    @cached_property
    def _scaled_stats(self) -> ColumnStats:
        """The statistics with their scale floor. It is chosen on first use, because most estimates need none."""
        return apply_column_scaling(self.rows, self.stats, self.standardize, bool(self.categories))

    @property
    def _unpenalized_stats(self) -> ColumnStats:
        """Without a penalty, the scale floor only decides whether a tiny column is constant up to rounding."""
        return self._scaled_stats if self.stats.is_tiny.any() else self.stats

    @cached_property
    def _units(self) -> Sampling:
        return self.sampling.with_copies_grouped(self.rows)

    @cached_property
    def _ridge(self) -> TunedRidge:
        budget = self.max_steps, self.tolerance, self.record
        return tuned_ridge(self.rows, self._scaled_stats, self._units, self.categories, *budget)

    def _why_not_firth(self, rank: int) -> WhyRidge | None:
        if len((rows := self.rows).class_shares) > 2:
            return WhyRidge.SEVERAL_CLASSES
        if rank > WIDEST_LEAVE_ONE_OUT and rows.cells * rank + rank**3 > _MOST_FIRTH_WORK:
            return WhyRidge.TOO_LARGE
        if rank > rows.width or rows.count * rows.width > 1e6:
            return None
        # Counted among distinct rows, so that frequency weights and repeated rows come to the same choice.
        chunk = rows.take(rows.counted_indices())
        distinct = len(np.unique(np.column_stack([chunk.X.dense(), chunk.y]), axis=0))
        return WhyRidge.FEW_ROWS if rows.width >= distinct and 2 * rank > distinct else None

    def _unless_a_ridge_is_far_better(self, plain: Estimate) -> Estimate:
        point = plain.objective.point_of(plain.trained.parameters)
        influence = Influence(plain.objective, point, self._units, firth=plain.method == "firth")
        # No fit does better on unseen rows than this one does on its own, so often no ridge need be tried.
        if (loss := influence.leave_one_out_loss()) <= _TOLERATED_LOSS * influence.training_loss():
            return plain
        rival = Influence(self._ridge.objective, self._ridge.point, self._units).leave_one_out_loss()
        if loss <= _TOLERATED_LOSS * rival:
            return plain
        return replace(
            self.tuned(),
            separation=plain.separation,
            why_ridge=WhyRidge.PREDICTS_BETTER,
            left_out_losses=(loss, rival),
        )


def penalty_name(l1_ratio: float) -> str:
    return "lasso" if l1_ratio == 1 else "elastic net" if l1_ratio else "ridge"


def _by_one_column(rows: Rows, stats: ColumnStats, groups: Categories) -> Separation | None:
    """A column that separates all the rows does so in a sample too, which is far cheaper to look at."""
    sample = representative(rows, stats, 10_000)[1] if rows.count > 100_000 else None
    for number in range(len(rows.class_shares)) if len(rows.class_shares) > 2 else [None]:
        parts = (each if number is None else each.with_labels(each.labels == number) for each in (sample, rows) if each)
        if all(causes := find_causes(part, groups)[0] for part in parts):
            return Separation(causes=tuple(causes), against_the_rest=number)
    return None


def _plainly_overlaps(whole: LinearObjective, stats: ColumnStats, coefficients: Floats) -> bool:
    """Any rows that overlap in every direction prove it for all of them, so on tall data a sample goes first."""
    rows, free = whole.rows, whole.free
    if whole.loss.scores > 1:
        return newton_step_shows_overlap(whole.widened(), whole.point_of(coefficients))
    if (wanted := 20 * len(free) + 500) < rows.count / 20 and stats.has_intercept:
        sample = representative(rows, stats, wanted)[1]
        own = column_stats(sample)
        if 0 < sample.positive_share < 1:
            objective = logistic_objective(sample, own, free=free)
            fitted = quick_minimum(objective, own, 1e-10, 10, objective.point_of(coefficients), is_estimate=True).point
            if proves_overlap(sample, own, objective.coefficients(fitted), free):
                return True
    return proves_overlap(rows, stats, coefficients, free)


@np.errstate(all="ignore")  # between columns of 1e160 and 1e-160, a factor is infinite
def _relation(position: int, direction: Floats, stats: ColumnStats) -> Floats:
    coefficients = stats.standardization.to_user_units(np.where(np.abs(direction) > 1e-7, direction, 0.0))
    combination: Floats = -coefficients / coefficients[position]
    combination[position] = 0
    scale = stats.standardization.scale[position - 1] + np.abs(combination[1:]) @ np.abs(stats.standardization.centre)
    combination[0] = combination[0] if abs(combination[0]) > 1e-7 * scale or not combination[1:].any() else 0
    return combination


def _firth(objective: LogisticObjective, stats: ColumnStats, max_steps: int | None, record: bool) -> Trained[Floats]:
    likelihood, starts = Likelihood(objective.widened(), firth=True), [objective.baseline()]
    if stats.has_outliers.any():
        # A huge value makes a local optimum where its column has no weight. A light ridge fit starts beyond it.
        light = logistic_objective(objective.rows, stats, 0.1, objective.free, stats.typical_spread)
        starts.append(objective.point_of(train_logistic(light, stats).parameters))
    tolerance = 1e-18 if objective.rows.cells < 10_000 else 1e-14 * stats.total_weight
    fits = [likelihood.minimise(start, None, tolerance, max_steps or 1000, record) for start in starts]
    return as_trained(min(fits, key=lambda fit: fit.at.value).run, objective, stats)
