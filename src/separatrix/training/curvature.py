"""How much of the Hessian to work out, for a step or for a test, by a rough model of cost."""

from collections.abc import Iterator
from functools import partial

from separatrix.arrays import Floats
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.stats import spread_indices
from separatrix.training.factoring import solver_for, solver_from
from separatrix.training.linear import LinearObjective
from separatrix.training.newton import Curvature
from separatrix.training.preconditioners import by_diagonal, by_gram, by_low_rank

WIDEST_HESSIAN = 8192
_LOW_RANK = 1000


class Curvatures:
    """Chooses between the Hessian, that of a sample, a low-rank one and the diagonal."""

    def __init__(
        self, objective: LinearObjective, pilot: LinearObjective | None = None, is_careful: bool = False
    ) -> None:
        """The `pilot` is the objective on a sample, whose weights add up like the whole."""
        self.objective, self._pilot, self._is_careful = objective, pilot, is_careful
        rows, size, scores = objective.rows, objective.size, objective.loss.scores
        self.is_small = rows.count * size**2 + size**3 < 5e6
        # Nanoseconds on a modest core. Only their ratios matter.
        per_cell = 2.5 if rows.is_sparse else 0.5 if rows.single_precision else 1.2
        self._one_pass: float = rows.cells * per_cell * (1 + (scores - 1) / 5) + rows.count * 20 * scores**0.7 + 50_000
        self._growth, self._tests = 1.0, 0  # each sample is larger than the last

    def _sample_size(self, scores: int) -> float:
        return max(8.0 * len(self.objective.free) * scores, min(2 * self._one_pass / self._per_row(scores), 50_000))

    def _per_row(self, scores: int) -> float:
        rows, size = self.objective.rows, float(len(self.objective.free) * scores)
        entries: float = 1 + rows.cells / rows.count
        if scores > 1:
            return size * size / 16 + 3 * size
        return min(size * size / (35 if rows.single_precision else 16), 20 * entries * entries)

    def _cost(self, rows: float, scores: int) -> float:
        """Of the Hessian of this many rows and scores, in passes."""
        size = len(self.objective.free) * scores
        factorising = size**3 / 15 + 10 * size**2
        return float(min(rows, self.objective.rows.count) * self._per_row(scores) + factorising) / self._one_pass

    def _is_too_costly(self, rows: float, passes: float, scores: int) -> bool:
        """Without a penalty there is nothing else to use."""
        is_too_wide = len(self.objective.free) * scores > WIDEST_HESSIAN
        return self.objective.is_penalised and (is_too_wide or self._cost(rows, scores) > passes)

    def __call__(self, point: Floats, steps_taken: int) -> Curvature:
        objective, rows, scores = self.objective, self.objective.rows, self.objective.loss.scores
        if self._is_careful and not self._is_too_costly(rows.count, 300 + 10 * steps_taken, scores):
            return Curvature(solver_from(objective.hessian_factor(point)), cost=0)
        if self.is_small:
            return Curvature(solver_for(objective.hessian(point)), cost=0)
        # Of a square X, a sample of the rows would cost nearly as much as all of them, and say far less.
        is_square = not rows.is_sparse and 0.8 * rows.count < rows.width <= min(rows.count, 2 * _LOW_RANK)
        if not is_square and self._is_too_costly(self._growth * self._sample_size(1), 28 + steps_taken, 1):
            if rows.is_sparse:
                return Curvature(objective.approximate_solver(point, by_diagonal), 5 + steps_taken, is_rough=True)
            low_rank = partial(by_low_rank, share=min(_LOW_RANK, len(objective.free) // 2) / rows.count)
            return Curvature(objective.approximate_solver(point, low_rank), 4 + steps_taken / 2, is_rough=True)
        source, growth = (self._pilot if not steps_taken else None) or objective, self._growth
        self._growth *= 1.5 if source is objective else 1
        # The Hessian of several scores is worked out in full only once the steps have cost as much.
        whole_sample = growth * self._sample_size(scores)
        is_whole = scores == 1 or (
            objective.size <= WIDEST_HESSIAN and self._cost(whole_sample, scores) < 3 + steps_taken
        )
        share = (whole_sample if is_whole else growth * self._sample_size(1)) / source.rows.count
        # float32 products blur directions that barely bend. If steps drag on, those may be the cause.
        share, exact = 1.0 if share > 0.5 else share, steps_taken > 30
        if is_whole:
            cost = 2 + self._cost(self._growth * self._sample_size(scores), scores)
            return Curvature(solver_for(source.hessian(point, share, exact)), cost)
        solver = source.approximate_solver(point, partial(by_gram, share=share, exact=exact))
        return Curvature(solver, 3 + self._cost(self._growth * self._sample_size(1), 1) + steps_taken, is_rough=True)

    def parts_to_test(self) -> Iterator[tuple[Rows, bool]]:
        """Rows to bound the duality gap with, the cheapest first, and whether to do without their Hessian.

        Each further test may spend more.
        """
        rows, size, scores = self.objective.rows, self.objective.size, self.objective.loss.scores
        self._tests += 1
        passes = 2.0 ** min(self._tests, 40) * (100 if self._is_careful else 1)
        some = max(6 * size + 500, rows.count // 100)
        if self._is_too_costly(some, 2, scores) and not self.is_small:
            # With a penalty, a handful of rows will do: they are needed only for the intercepts.
            yield (
                self._spread(max(min(16, size - 1), 1) if scores == 1 else 10 * scores * 2 ** min(self._tests, 20)),
                True,
            )
            if self._is_too_costly(2 * some, passes, scores):
                return
        if rows.drawn and self._cost(rows.drawn[1].count, scores) < 1:
            yield rows.drawn[1].with_weights(rows.weights[rows.drawn[0]]), False  # it holds the rare levels
        elif rows.count > 4 * some:
            yield self._spread(some), False
        if not self._is_too_costly(rows.count, 4 * passes, scores) or rows.count <= 4 * some:
            yield rows, False

    def _spread(self, count: int) -> LocalRows:
        rows = self.objective.rows
        return LocalRows(rows.take(spread_indices(rows.count, count)))
