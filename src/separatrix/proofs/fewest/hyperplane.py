"""Looking for the hyperplane with the fewest errors."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.maths.logistic import sigmoid
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats
from separatrix.proofs.fewest.vertices import Walk
from separatrix.proofs.fewest.work import Work
from separatrix.proofs.problem import Problem
from separatrix.proofs.rationalise import WorkingSet, without_noise
from separatrix.proofs.scan import signed_scorer
from separatrix.training.logistic import linear_objective, quick_minimum

_MOST_WALKED_ROWS = 3000
_FITS = 12


class HyperplaneSearch:
    """`direction` is the best so far, in standardised coordinates. It has these `scores` and `errors`."""

    def __init__(self, rows: Rows, stats: ColumnStats) -> None:
        self._rows, self._stats, self._random = rows, stats, np.random.default_rng(0)
        self.direction = np.eye(1, rows.width + 1)[0] * (1 if rows.positive_share > 0.5 else -1)
        self.scores = self._scores(self.direction)
        self.errors = float(rows.weights @ (self.scores <= 0))
        self._one_class: tuple[Floats, float] = self.direction, self.errors

    @property
    def simplest(self) -> Floats:
        """As good a direction: without weights that are only noise, or without any."""
        if self.errors >= self._one_class[1] * (1 - 1e-12):
            return self._one_class[0]
        plain = without_noise(self.direction)
        return plain if self._rows.weights @ (self._scores(plain) <= 1e-12) <= self.errors else self.direction

    def _scores(self, direction: Floats) -> Floats:
        return self._rows.vector(signed_scorer(direction, self._stats.standardization))

    def consider(self, direction: Floats) -> None:
        """And every mixture of it with the best."""
        scores, weights = self._scores(direction), self._rows.weights
        if not np.isfinite(scores).all() or not (size := float(np.abs(scores).mean())):
            return
        direction, scores = direction / size, scores / size
        crossing = np.flatnonzero((scores > 0) != (self.scores > 0))
        shares = self.scores[crossing] / (self.scores[crossing] - scores[crossing])
        order = np.argsort(shares)
        edges = np.concatenate([[0], shares[order], [1]])
        changes = np.append(0, np.cumsum(np.where(scores > 0, -weights, weights)[crossing[order]]))
        best = int(np.argmin(np.where(np.diff(edges) > 1e-9, changes, np.inf)))
        share = 1.0 if best == len(crossing) else edges[best : best + 2].mean()
        scores = (1 - share) * self.scores + share * scores
        if (errors := float(weights @ (scores <= 1e-12))) <= self.errors:
            self.direction, self.scores, self.errors = (1 - share) * self.direction + share * direction, scores, errors

    def fit(self) -> None:
        """Logistic fits that care less and less about the rows that the last one got wrong."""
        rows, point, trust = self._rows, None, np.ones(self._rows.count)
        for done in range(_FITS):
            progress.report("Looking for the best line", done / _FITS)
            objective = linear_objective(rows.with_weights(rows.weights * trust), self._stats)
            ridge = (objective.free > 0) * self._stats.total_weight * 1e-5 * 0.4**done
            point = quick_minimum(replace(objective, ridge=ridge), self._stats, 1e-4, 15, point, is_estimate=True).point
            self.consider(point)
            trust = sigmoid(1.5 * self._scores(point)) ** min(0.3 * (done + 1), 1) + 1e-9

    @property
    def suits_a_walk(self) -> bool:
        """With very many errors, a line that is fitted to the nearest rows gains nothing on the others."""
        return bool(np.count_nonzero(self.scores <= 0) < _MOST_WALKED_ROWS / 2)

    def walk(self, work: Work) -> None:
        """Among the rows that are nearest to the boundary."""
        nearest = np.sort(np.argsort(np.abs(self.scores), kind="stable")[:_MOST_WALKED_ROWS])
        size = self._rows.width + 1
        if not work.allows(1.5 * len(nearest) * size, 4 * size):
            return
        working = WorkingSet.of(Problem(self._rows), nearest, self._stats.standardization)
        columns, direction = working.basis.pivots, np.zeros(size)
        with suppress(np.linalg.LinAlgError):
            walk = Walk(working.unit[:, columns], self._rows.weights[nearest], self._random)
            with suppress(np.linalg.LinAlgError):  # a basis has become singular, and the best so far stands
                walk.start(self.scores[nearest], work)
                walk.reclaim(work.part(0.5))
                walk.anneal(work)
            direction[columns] = walk.best
            self.consider(direction)
