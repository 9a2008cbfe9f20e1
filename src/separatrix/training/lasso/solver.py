"""One fit after another, each from where the last one ended, so that a whole path costs little more than its end."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Indices
from separatrix.maths.scores import slopes
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats
from separatrix.training.lasso.quadratic import WIDEST_SPARSE_GRAM, Penalty, quadratic_model
from separatrix.training.linear import LinearObjective
from separatrix.training.logistic import MAX_STEPS, linear_objective
from separatrix.training.newton import Iterate
from separatrix.training.result import History, Stop, Trained

_FEW_CELLS = 50_000  # of so small a table, every column is in the working set
_STRIDE, _MOST_TESTED_AT_ONCE = 0.6, 8
_SPARE_COLUMNS = 150
_ROUNDING = 1e-12  # of the value: where rounding stops the steps, a gain this small is as good as none
# The fit is the exact optimum for penalties that differ from the given ones by at most this share.
_PENALTY_SLACK = 1e-3


class _WorkingSet:
    """Some of the parameters, as an objective of their own. All the others are zero."""

    def __init__(self, whole: LinearObjective, kept: Indices) -> None:
        """`kept` are sorted places among the free parameters, the intercept's included."""
        self.kept, self.objective, scores = kept, whole, whole.loss.scores
        self.places = (kept[:, None] * scores + np.arange(scores)).ravel()
        if len(kept) < whole.rows.width + whole.standardization.has_intercept:
            columns, all_columns = whole.free[kept][whole.weights] - 1, whole.standardization
            self.objective = replace(
                whole,
                rows=whole.rows.with_columns(columns),
                standardization=replace(
                    all_columns, centre=all_columns.centre[columns], scale=all_columns.scale[columns]
                ),
                free=np.arange(len(columns) + 1)[-len(kept) :],
                ridge=np.zeros(len(kept)),
            )
        self.model, self._size = quadratic_model(self.objective), whole.size

    def part_of(self, at: Iterate) -> Iterate:
        return Iterate(at.point[self.places], at.value, at.gradient[self.places])

    def padded(self, point: Floats) -> Floats:
        everything = np.zeros(self._size)
        everything[self.places] = point
        return everything

    def holds(self, urges: Floats) -> bool:
        """Every column that wants a weight."""
        wanted = urges > 1 + _PENALTY_SLACK
        return bool(np.count_nonzero(wanted[self.kept]) == np.count_nonzero(wanted))


class Lasso:
    """Minimises Σ weight·loss + strength·Σ (l1_ratio·|w·unit| + ½(1 − l1_ratio)·(w·unit)²) over the weights w.

    With units of 1, `strength` is scikit-learn's 1 / C. A fit has converged when a Newton step would gain less than
    `tolerance` of the value, and every column meets its optimality condition.
    """

    def __init__(
        self,
        rows: Rows,
        stats: ColumnStats,
        l1_ratio: float,
        units: float | Floats = 1.0,
        tolerance: float | None = None,
        start: Floats | None = None,
    ) -> None:
        self.objective, self._stats, self._l1_ratio = linear_objective(rows, stats), stats, l1_ratio
        # Past this, a column is too tiny ever to be given a weight, and its square would overflow.
        standard_units = np.minimum(units / self.objective.standardization.scale, 1e100)
        self._units = np.append(0, standard_units)[self.objective.free].repeat(self.objective.loss.scores)
        is_small = rows.cells * self.objective.loss.scores < 300_000 and (
            not rows.is_sparse or rows.width <= WIDEST_SPARSE_GRAM
        )
        self._tolerance = (1e-20 if is_small else 1e-7) if tolerance is None else tolerance
        self._at = self._evaluated(self.objective.baseline() if start is None else self.objective.point_of(start))
        self._working: _WorkingSet | None = None
        self._last_strength, self._damping = np.inf, 0.0

    def _evaluated(self, point: Floats) -> Iterate:
        return Iterate(point, *self.objective.evaluate(point))

    @property
    def strongest(self) -> float:
        """Before any fit: the least strength at which every weight is zero."""
        weights = self._units > 0
        return float(np.max(np.abs(self._at.gradient[weights]) / self._units[weights], initial=0)) / self._l1_ratio

    def _penalty(self, strength: float) -> Penalty:
        return Penalty(strength * self._l1_ratio * self._units, strength * (1 - self._l1_ratio) * self._units**2)

    def fit(self, strength: float, max_steps: int | None = None, record: bool = False) -> Trained[Floats]:
        penalty, self._last_strength = self._penalty(strength), strength
        values, path = [self._at.value + penalty.value(self._at.point)], [self._at.point] * record
        max_steps, stop = max_steps or MAX_STEPS, None
        with np.errstate(all="ignore"):
            is_rough = self._choose_columns(penalty)
            while stop is None:
                earlier = self._working
                assert earlier is not None
                steps = len(values)
                stop, found = self._descend(earlier.part_of(self._at), penalty, is_rough, values, path, max_steps)
                self._at = self._with_every_column([found])[0] if len(values) > steps else self._at
                if stop == Stop.STALLED and self.objective.is_float32:
                    self.objective, self._working = self.objective.widened(), None
                    self._at = self._evaluated(self._at.point)
                was_rough, is_rough = is_rough, self._choose_columns(penalty)
                if stop != Stop.BUDGET and (was_rough or self._working is not earlier):
                    stop = None
        return self._trained(self._at.point, values, stop, path)

    def path(self, strengths: Floats) -> Iterator[Trained[Floats]]:
        """From the strongest down. Several are fitted on one working set, and one pass then tests all their columns."""
        waiting = list(strengths)
        while waiting:
            count = sum(strength > _STRIDE * waiting[0] for strength in waiting[:_MOST_TESTED_AT_ONCE])
            if count == 1 or waiting[0] < _STRIDE * self._last_strength:
                yield self.fit(waiting.pop(0))
                continue
            penalties, runs = list(map(self._penalty, waiting[:count])), []
            with np.errstate(all="ignore"):
                self._choose_columns(penalties[-1])
                assert self._working is not None
                at = self._working.part_of(self._at)
                for penalty in penalties:
                    values = [at.value + penalty.value(self._working.padded(at.point))]
                    stop, at = self._descend(at, penalty, False, values, [], MAX_STEPS)
                    runs.append((at, values, stop))
                tested = self._with_every_column([at for at, *_ in runs])
            for self._at, penalty, (_, values, stop) in zip(tested, penalties, runs, strict=True):
                if stop != Stop.CONVERGED or not self._working.holds(self._urges(penalty)):
                    yield self.fit(waiting.pop(0))
                    break
                self._last_strength = waiting.pop(0)
                yield self._trained(self._at.point, values, stop, [])

    def _trained(self, point: Floats, values: list[float], stop: Stop, path: list[Floats]) -> Trained[Floats]:
        history = History(np.array(values) / self._stats.total_weight, stop, max(len(values) - 1, 1))
        return Trained(self._coefficients(point), history, tuple(map(self._coefficients, path)))

    def _with_every_column(self, found: list[Iterate]) -> list[Iterate]:
        """These points of the working set, with the gradients of all the columns, from one pass."""
        working = self._working
        assert working is not None
        if working.objective is self.objective:
            return found
        own, rows = working.objective, working.objective.rows
        scores = rows.vector(own.scorer_of(np.column_stack([own.shaped(at.point) for at in found])))
        errors = [
            slopes(each.squeeze(axis=1) if own.loss.scores == 1 else each, rows.labels)
            for each in np.hsplit(scores, len(found))
        ]
        gradients = self.objective.gradients(np.column_stack(errors) * rows.weights[:, None])
        parts = np.hsplit(gradients, len(found))
        return [
            Iterate(working.padded(at.point), at.value, each.ravel()) for at, each in zip(found, parts, strict=True)
        ]

    def _coefficients(self, point: Floats) -> Floats:
        coefficients = self.objective.coefficients(point)
        if coefficients.ndim == 2:
            coefficients[0] -= coefficients[0].mean()
        return coefficients

    def _urges(self, penalty: Penalty) -> Floats:
        """For each column, its gradient as a share of its penalty. Above 1, it wants a weight."""
        at = self._at
        with np.errstate(all="ignore"):
            urges = np.where((at.point != 0) | (penalty.l1 == 0), np.inf, np.abs(at.gradient) / penalty.l1)
        return np.asarray(urges.reshape(len(self.objective.free), -1).max(axis=1))

    def _choose_columns(self, penalty: Penalty) -> bool:
        """A new working set, if a column outside the present one wants a weight. Returns whether more are waiting."""
        urges, rows = self._urges(penalty), self.objective.rows
        if self._working and self._working.holds(urges):
            return False
        used, wanted = int(np.sum(urges == np.inf)), int(np.sum(urges > 1 + _PENALTY_SLACK))
        spare = used + _SPARE_COLUMNS if rows.is_sparse else min(used // 3 + _SPARE_COLUMNS, len(urges) // 4)
        size = used + min(spare, int(1.5 * (wanted - used)) + 20)
        if rows.cells < _FEW_CELLS or size > 0.7 * len(urges):
            kept = np.arange(len(urges))
        else:
            kept = np.sort(np.argpartition(-urges, size)[:size])
        self._working = _WorkingSet(self.objective, kept)
        return bool(wanted > len(kept))

    def _descend(
        self, at: Iterate, whole: Penalty, is_rough: bool, values: list[float], path: list[Floats], max_steps: int
    ) -> tuple[Stop, Iterate]:
        """On the working set. It adds to `values`, and to `path` unless that is empty."""
        working = self._working
        assert working is not None
        objective, model, stats = working.objective, working.model, self._stats
        penalty, first_step, decreases = Penalty(whole.l1[working.places], whole.ridge[working.places]), len(values), []
        while True:
            # Levenberg's damping, as a ridge round the present point. Rows that are nearly certain bend nothing, and
            # without it their columns would take steps so long that the line search cuts all the others to nothing.
            damped = Penalty(penalty.l1, penalty.ridge + (damping := self._damping))
            target = model.least_point(at.point, at.gradient - damping * at.point, damped)
            decreases.append(-penalty.rise(at.point, target) - float(at.gradient @ (target - at.point)))
            size = min(values[-1], stats.typical_weight * stats.counted_rows)
            is_negligible = decreases[-1] <= self._tolerance * size
            if (is_rough and decreases[-1] <= 0.05 * decreases[0]) or (is_negligible and self._balances(at, penalty)):
                stop = Stop.CONVERGED
            elif len(values) > max_steps:
                stop = Stop.BUDGET
            elif (len(values) - first_step > 50 and values[-50] - values[-1] <= 1e-15 * size) or (
                found := _search_line(objective, penalty, at, target, decreases[-1])
            ) is None:
                stop = Stop.STALLED
            else:
                is_slow = len(decreases) > 1 and decreases[-1] > decreases[-2] / 30
                model.learn(found.point - at.point, found.gradient - at.gradient, is_slow)
                step = target - at.point
                is_cut_short = found.point is not target
                self._damping = (
                    max(4 * damping, 10 * decreases[-1] / float(step @ step)) if is_cut_short else damping / 3
                )
                at = found
                values.append(at.value + penalty.value(at.point))
                path += [working.padded(at.point)] if path else []
                progress.report("Fitting")
                continue
            if stop == Stop.STALLED and decreases[-1] <= _ROUNDING * size and self._balances(at, penalty):
                stop = Stop.CONVERGED
            return stop, at

    def _balances(self, at: Iterate, penalty: Penalty) -> bool:
        """The optimality conditions. A penalty smaller than the rounding in the gradient cannot be matched closely."""
        rounding = (1e-7 if self.objective.is_float32 else 1e-13) * self._stats.total_weight
        slack = max(_PENALTY_SLACK, self._tolerance**0.5) * penalty.l1 + rounding
        return bool(((penalty.violations(at.point, at.gradient) <= slack) | (penalty.l1 == 0)).all())


def _search_line(
    objective: LinearObjective, penalty: Penalty, at: Iterate, target: Floats, decrease: float
) -> Iterate | None:
    value, length = at.value + penalty.value(at.point), 1.0
    rounding = (1e-7 if objective.is_float32 else 1e-14) * value
    while length > 1e-30 and (target != at.point).any():
        point = target if length == 1 else at.point + length * (target - at.point)
        trial = Iterate(point, *objective.evaluate(point))
        if trial.value + penalty.value(point) <= value - 1e-4 * length * decrease + rounding:
            return trial
        length *= 0.3 if length > 0.01 else 0.01
    return None
