"""Ridge fits of many targets, folds and strengths. Each is the fit that it would be alone."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from separatrix.arrays import Floats, Labels
from separatrix.maths.scores import as_labels, baseline_scores, class_numbers, score_count
from separatrix.matrix.inputs import MOST_COPIED_CELLS
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.stats import ColumnStats
from separatrix.training.batch.descent import REMEMBERED_STEPS, Ended, descend
from separatrix.training.batch.objective import BatchObjective, Members
from separatrix.training.batch.spectrum import spectrum_of
from separatrix.training.logistic import MAX_STEPS, PROVED_GAP, is_proved, linear_objective, train_logistic
from separatrix.training.newton import Iterate
from separatrix.training.result import History, Stop, Trained

_MOST_PASSES = 300
_MOST_SCORES = 256  # at once: more make the products no faster
_SPARE_BYTES = 2**25


class Batch:
    """`labels` and `weights` are tables, each with a column for every row. A fit takes one row of each."""

    def __init__(self, rows: Rows, stats: ColumnStats, labels: Labels, weights: Floats, classes: int) -> None:
        self.rows, self.stats, self._labels, self._weights = rows, stats, labels, weights
        self._classes, self._scores = classes, score_count(classes)
        self._coordinates = Standardization(stats.mean * stats.has_intercept, np.ones(rows.width))
        self._objective: BatchObjective | None = None
        self._baselines: dict[tuple[int, int], Floats] = {}

    def _prepared(self, count: int) -> BatchObjective:
        assert isinstance(self.rows, LocalRows)
        rows, stats, X = self.rows.for_work_of(self._scores * count), self.stats, self.rows.whole.X
        centre, origin = (
            self._coordinates.centre,
            stats.standardization.far_centre(100 if rows.single_precision else 1e4),
        )
        variances = stats.deviation**2 + (stats.mean - centre) ** 2
        spectrum = spectrum_of(rows, self._coordinates, variances, self._scores * count)
        labels = X.put(class_numbers(self._labels), X.xp.int8 if self._classes < 128 else X.xp.int16)
        return BatchObjective(
            rows,
            self._classes,
            stats.has_intercept,
            spectrum,
            X.put(origin, X.precision) if origin.any() else None,
            X.put(centre - origin.astype(np.float32 if rows.single_precision else np.float64), X.precision),
            labels,
            X.put(np.ascontiguousarray(self._weights), X.precision),
        )

    @cached_property
    def _is_ordinary(self) -> bool:
        """Rows on a cluster, and columns or weights of extreme size, need the care that a single fit takes."""
        stats, scale = self.stats, self.stats.standardization.scale
        has_heavy_rows = stats.total_weight > 10 * stats.typical_weight * stats.counted_rows
        is_moderate = scale.max() < 1e8 and 1e-8 < stats.typical_weight < 1e8
        return isinstance(self.rows, LocalRows) and bool(is_moderate) and not has_heavy_rows

    @cached_property
    def _at_once(self) -> int:
        """So many fits that their remembered steps take little room beside X."""
        each = self._scores * (self.rows.width + 1) * (2 * REMEMBERED_STEPS + 12)
        return max(min(int(max(self.rows.cells / 4, _SPARE_BYTES / 8) // each), _MOST_SCORES // self._scores), 1)

    def fit(
        self,
        members: Members,
        starts: Floats | None = None,
        tolerance: float | None = None,
        max_steps: int | None = None,
        is_estimate: bool = False,
    ) -> list[Trained[Floats]]:
        """With `is_estimate`, a fit is converged when its next step would gain little, and that is not proved."""
        count, max_steps = len(members.targets), max_steps or MAX_STEPS
        starts = (
            np.array([self._baseline(*each) for each in zip(*members[:2], strict=True)]) if starts is None else starts
        )
        if not self._is_ordinary:
            return [self._alone(members.take(at), starts[at], [], tolerance, max_steps) for at in range(count)]
        runs, is_small = dict[int, Trained[Floats]](), self.rows.cells <= MOST_COPIED_CELLS
        usual = 1e-8 if self.rows.single_precision else 1e-16 if is_small else 1e-11
        share = usual if tolerance is None else tolerance
        gap = np.inf if is_estimate else max(PROVED_GAP, 100 * share)
        assert isinstance(self.rows, LocalRows)
        with np.errstate(all="ignore"), self.rows.arithmetic():
            self._objective = self._objective or self._prepared(count)
            for part in np.array_split(np.arange(count), -(-count // self._at_once)):
                points = np.array([self._coordinates.from_user_units(starts[at]).T.ravel() for at in part])
                for ended in descend(
                    self._objective, members.take(part), points, share, gap / 2, min(max_steps, _MOST_PASSES)
                ):
                    at = int(part[ended.member])
                    runs[at] = self._finished(members.take(at), ended, starts[at], tolerance, gap, max_steps)
        return [runs[at] for at in range(count)]

    def _baseline(self, target: int, fold: int) -> Floats:
        if (target, fold) not in self._baselines:
            totals = np.bincount(self._labels[target], self._weights[fold], self._classes)
            self._baselines[target, fold] = baseline_scores(totals / totals.sum()) * self.stats.has_intercept
        coefficients = np.zeros((self.rows.width + 1, *self._baselines[target, fold].shape))
        coefficients[0] = self._baselines[target, fold]
        return coefficients

    def _rows_of(self, member: Members) -> Rows:
        labels = as_labels(self._labels[member.targets], self._classes)
        return self.rows.with_labels(labels).with_weights(self._weights[member.folds])

    def _finished(
        self, member: Members, ended: Ended, start: Floats, tolerance: float | None, gap: float, max_steps: int
    ) -> Trained[Floats]:
        """A fit that this way could not finish, or not prove, goes on alone."""
        point, gradient = (each.reshape(self._scores, -1).T.reshape(start.shape) for each in ended.at[::2])
        coefficients = self._coordinates.to_user_units(point)
        if not (np.isfinite(ended.at.value) and np.isfinite(coefficients).all()):
            return self._alone(member, start, [], tolerance, max_steps)
        is_converged = ended.is_level
        if is_converged and gap < np.inf:
            objective = linear_objective(self._rows_of(member), self.stats, float(member.strengths))
            own = objective.standardization
            gradient = gradient.copy()
            gradient[1:] = (
                (gradient[1:] + np.multiply.outer(self._coordinates.centre - own.centre, gradient[0])).T / own.scale
            ).T
            at = Iterate(objective.point_of(coefficients), ended.at.value, gradient[objective.free].ravel())
            is_converged = is_proved(objective, self.stats, at, gap)
        if not is_converged and len(ended.values) <= max_steps:
            return self._alone(member, coefficients, ended.values[:-1], tolerance, max_steps)
        losses = np.array(ended.values) / self._weights[member.folds].sum()
        return Trained(
            coefficients, History(losses, Stop.CONVERGED if is_converged else Stop.BUDGET, max(len(losses) - 1, 1))
        )

    def _alone(
        self, member: Members, start: Floats, values: list[float], tolerance: float | None, max_steps: int
    ) -> Trained[Floats]:
        rows = self._rows_of(member)
        stats = replace(self.stats, total_weight=rows.total_weight)
        objective = linear_objective(rows, stats, float(member.strengths))
        run = train_logistic(objective, stats, max_steps - len(values), tolerance, start)
        return run.after(np.array(values) / rows.total_weight)
