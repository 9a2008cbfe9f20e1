"""The tuned ridge and lasso: a penalty whose strength is chosen by how well the fit predicts rows it has not seen."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Matrix
from separatrix.inference.influence import Influence
from separatrix.maths.scores import score_count
from separatrix.matrix.folds import Folds, Sampling
from separatrix.matrix.layouts import with_added_columns
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats, column_stats
from separatrix.training.lasso.solver import Lasso
from separatrix.training.linear import LinearObjective
from separatrix.training.logistic import linear_objective, quick_minimum, train_logistic
from separatrix.training.result import Trained

AMPLE_ROWS = 10  # of the smaller class, for each term: with so many, a term needs no penalty
WIDEST_LEAVE_ONE_OUT = 200
_MOST_LEAVE_ONE_OUT_WORK = 1e9  # rows × terms²
_RARE = 0.05  # of the rows
_FOLDS = 5
_ENOUGH_HELD_OUT = 100  # rows outside the largest class
_LASSO_STRIDE = 1.35
_STRIDE = 5.0
_WEAKEST, _STRONGEST = 1e-4, 1e9

type Categories = Sequence[Sequence[int]]  # the indicator columns of each category, whose reference level has none


@dataclass(frozen=True)
class TunedRidge:
    """`strength` is λ in the penalty ½·λ·Σ (weight · unit)²."""

    trained: Trained[Floats]
    strength: float
    # On the rows with an indicator for every level. `point` is its optimum.
    objective: LinearObjective
    point: Floats


class RidgePenalty:
    """Each weight is penalised for its effect over one unit: two standard deviations, or an indicator's jump.

    So no change of units changes a prediction. Standardising would leave a rare level or word with almost no penalty.
    Where the columns share a unit, no column's unit is below two times `stats.scale_floor`.
    """

    def __init__(self, rows: Rows, stats: ColumnStats) -> None:
        self.rows, self.stats = rows, stats
        centre, deviation = stats.standardization.centre, stats.standard.scale
        # The share of the rows that differ from the column's usual value.
        share = rows.total(lambda chunk: chunk.X.shifted(centre).nonzero().column_sums(chunk.weights))
        share /= stats.total_weight
        offset = ((stats.mean - centre) / deviation) ** 2
        has_two_values = np.isclose(offset, share * (1 + offset), rtol=1e-6)
        share = np.where(has_two_values, np.minimum(share, 1 - share), np.minimum(share, 0.5)).clip(1e-60)
        units = np.where(stats.deviation > 0, deviation / np.sqrt(share * (1 - share)), 1.0)
        self.units = np.where(stats.has_outliers, 3 * stats.typical_spread, units)
        is_one_scale = stats.scale_floor >= stats.deviation.max() > 0
        self.units = np.maximum(np.zeros(rows.width) if is_one_scale else self.units, 2 * stats.scale_floor)
        # Beside a long tail of rare levels, which sets the strength, a few well-measured columns are spared.
        is_common = share >= _RARE
        is_tail = 2 * is_common.sum() < len(share) and AMPLE_ROWS * is_common.sum() <= rows.smaller_class
        self._is_spared = is_common & is_tail
        variances = (stats.deviation / self.units) ** 2 if stats.scale_floor else share * (1 - share)
        self.usual_strength = max(float(variances.sum()), 1.0)  # a row's mean squared length, in units

    def objective(self, strength: float, rows: Rows | None = None) -> LinearObjective:
        units = self.units * np.where(self._is_spared, min(1.0, strength**-0.5), 1.0)
        return linear_objective(rows or self.rows, self.stats, strength, units=units)


def tuned_ridge(
    rows: Rows,
    stats: ColumnStats,
    sampling: Sampling,
    categories: Categories = (),
    max_steps: int | None = None,
    tolerance: float | None = None,
    record: bool = False,
) -> TunedRidge:
    """`sampling` should have copies grouped already."""
    if categories := [levels for levels in categories if len(levels) > 1 and stats.has_intercept]:
        # With an indicator for every level, levels shrink towards their mean, whichever is the reference.
        rows = rows.mapped(_ReferenceLevels(rows.width, categories))
        stats = replace(column_stats(rows), scale_floor=stats.scale_floor)
    penalty = RidgePenalty(rows, stats)
    scores = score_count(len(rows.class_shares))
    is_small = rows.width * scores <= WIDEST_LEAVE_ONE_OUT + len(categories)
    is_small &= rows.count * (rows.width * scores) ** 2 <= _MOST_LEAVE_ONE_OUT_WORK
    trials = _Trials(penalty, sampling, by_folds=not is_small)
    strength = _best_strength(trials.loss, penalty.usual_strength)
    objective = penalty.objective(strength)
    run = train_logistic(objective, stats, max_steps, tolerance, None if record else trials.start(strength), record)
    shorter = [_without_reference_levels(each, categories) for each in (run.parameters, *run.path)]
    trained = replace(run, parameters=shorter[0], path=tuple(shorter[1:]))
    return TunedRidge(trained, strength, objective, objective.point_of(run.parameters))


def tuned_lasso(
    rows: Rows, stats: ColumnStats, sampling: Sampling, l1_ratio: float, max_steps: int | None, tolerance: float | None
) -> tuple[Trained[Floats], float]:
    """The fit, and its strength, in the ridge's units: down the path, for as long as held-out rows gain by it."""
    penalty = RidgePenalty(rows, stats)
    whole, splits = Lasso(rows, stats, l1_ratio, penalty.units, tolerance=tolerance), _splits(penalty, sampling)
    folds = [Lasso(training, stats, l1_ratio, penalty.units, tolerance=1e-5) for training, _ in splits]
    strengths, losses = whole.strongest * _LASSO_STRIDE ** -np.arange(40), list[float]()
    for strength in strengths:
        progress.report("Choosing the strength of the penalty")
        losses.append(0)
        for fold, (training, held_out) in zip(folds, splits, strict=True):
            fitted = fold.fit(strength * training.total_weight / rows.total_weight).parameters
            losses[-1] += replace(fold.objective, rows=held_out).evaluate(fold.objective.point_of(fitted))[0]
        if len(losses) > 5 and min(losses[-4:]) > min(losses[:-4]) - 1e-4 * losses[0]:
            break
    best = float(strengths[np.argmin(losses)])
    return whole.fit(best, max_steps), best


def _splits(penalty: RidgePenalty, sampling: Sampling) -> list[tuple[Rows, Rows]]:
    """The training rows and the held-out ones, of as few folds as suffice."""
    rows = penalty.rows
    count = min(_FOLDS, rows.count if sampling.groups is None else int(sampling.groups.max()) + 1)
    needed_count = math.ceil(_ENOUGH_HELD_OUT * count / (rows.total_weight * (1 - rows.class_shares.max())))
    fold_count = min(count, penalty.stats.counted_rows)
    return Folds.make_random(rows, sampling, fold_count, seed=0, limit=min(needed_count, count)).split_rows(rows)


class _Trials:
    """Rough fits at each strength, and their loss on unseen rows: by leaving one out, or on as few folds as suffice."""

    def __init__(self, penalty: RidgePenalty, sampling: Sampling, by_folds: bool) -> None:
        self._penalty, self._sampling, rows = penalty, sampling, penalty.rows
        self._splits: Sequence[tuple[Rows, Rows | None]] = _splits(penalty, sampling) if by_folds else [(rows, None)]
        self._fits: dict[float, list[Floats]] = {}

    def _nearest(self, strength: float) -> list[Floats]:
        return self._fits[min(self._fits, key=lambda tried: abs(math.log(tried / strength)))]

    def start(self, strength: float) -> Floats:
        return np.asarray(np.mean(self._nearest(strength), axis=0))

    def loss(self, strength: float) -> float:
        progress.report("Choosing the strength of the penalty")
        starts, fits, total = self._nearest(strength) if self._fits else None, [], 0.0
        for number, (training, held_out) in enumerate(self._splits):
            objective = self._penalty.objective(strength, training)
            start = None if starts is None else objective.point_of(starts[number])
            tolerance = 1e-14 if held_out is None else 1e-4
            point = quick_minimum(objective, self._penalty.stats, tolerance, 100, start, is_estimate=True).point
            fits.append(objective.coefficients(point))
            if held_out is None:
                total += Influence(objective, point, self._sampling).leave_one_out_loss()
            else:
                total += replace(objective, rows=held_out, ridge=0 * objective.ridge).evaluate(point)[0]
        self._fits[strength] = fits
        return total


def _best_strength(loss_at: Callable[[float], float], start: float) -> float:
    """Downhill in long strides, then to the lowest point of the parabola through the last three."""
    losses = {step: loss_at(start * _STRIDE**step) for step in (0, -1)}
    best, direction = (-1, -1) if losses[-1] < losses[0] else (0, 1)
    while _WEAKEST < (strength := start * _STRIDE ** (best + direction)) < _STRONGEST:
        losses[best + direction] = loss_at(strength)
        if not losses[best + direction] < losses[best]:
            below, middle, above = losses[best - 1], losses[best], losses[best + 1]
            bend = below - 2 * middle + above
            return float(start * _STRIDE ** (best + ((below - above) / (2 * bend) if 0 < bend < math.inf else 0)))
        best += direction
        if losses[best] > (1 - 1e-4) * losses[best - direction]:
            break
    return start * _STRIDE**best


class _ReferenceLevels:
    """Adds to X an indicator for each category's reference level."""

    def __init__(self, width: int, categories: Categories) -> None:
        self._members = np.zeros((width, len(categories)), np.float32)
        for number, levels in enumerate(categories):
            self._members[levels, number] = 1

    def __call__(self, X: Matrix) -> Matrix:
        return with_added_columns(X, 1 - X @ self._members)


def _without_reference_levels(coefficients: Floats, categories: Categories) -> Floats:
    """The same scores, with each level measured against its reference."""
    width = len(coefficients) - len(categories)
    shorter = coefficients[:width].copy()
    for levels, reference in zip(categories, coefficients[width:], strict=True):
        shorter[np.add(levels, 1)] -= reference
        shorter[0] += reference
    return shorter
