"""The search in floating point, on a working set of rows. It proposes; it proves nothing."""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.proofs.conflicting_rows import opposite_pairs
from separatrix.proofs.elimination import NEGLIGIBLE, Basis, eliminate, is_large
from separatrix.proofs.interior import partition

_MOST_CAREFUL_WORK = 3e10  # rows × columns × the smaller of the two

IN_SPAN = 1e-9  # a row whose `off_span` score is smaller than this lies in the span of the core


class Inconclusive(Exception):
    """Floating point found neither a direction nor rows that cancel."""


@dataclass(frozen=True)
class Split:
    """The working rows are those that `direction` gets right, and those in the span of the `core`."""

    direction: Floats | None
    core: Indices  # rows that cancel under positive weights
    circuit: Indices  # a smallest set of them that cancels, if the search came upon one
    weights: Floats | None  # of the core, if it came upon those
    pivots: Indices  # columns that are independent on the core
    free: Indices  # the other columns
    shares: Floats  # on the core, the free columns equal the pivot columns times this

    def null(self, entries: Floats) -> Floats:
        return null_direction(entries, self.pivots, self.free, self.shares)

    def off_span(self) -> Floats:
        """A row in the core's span scores zero in every null direction; any other row hardly will in a random one."""
        mixture = self.null(np.random.default_rng(0).uniform(1, 2, len(self.free)))
        return np.asarray(mixture / np.abs(mixture).max())


def nearest_point(rows: Floats) -> tuple[Floats, Floats | None]:
    """Weights of the point in the rows' convex hull that is nearest to the origin.

    Unless that is the origin itself, it also gives the direction with the widest margin, scaled to score 1.
    """
    system, target = np.vstack([rows.T, np.ones(len(rows))]), np.zeros(rows.shape[1] + 1)
    target[-1] = 1
    weights = _nonnegative_solution(system, target)
    weights /= weights.sum()
    point = weights @ rows
    if (distance := np.linalg.norm(point)) < 1e-14:
        return weights, None
    direction = point / distance**2
    if distance < 1e-5:
        # The point is all cancellation by now; the rows that hold it up still give the direction.
        support = rows[weights > 0]
        direction = np.linalg.lstsq(support, np.ones(len(support)), rcond=1e-15)[0]
    return weights, direction if (rows @ direction).min() > 0.1 else None


def _nonnegative_solution(system: Floats, target: Floats) -> Floats:
    from scipy.optimize import nnls  # a third of a second, which a fit on overlapping rows never needs

    if not 0 < system.size * min(system.shape) <= _MOST_CAREFUL_WORK:  # SciPy crashes on an empty system
        raise Inconclusive
    order, best = np.arange(system.shape[1]), (np.inf, np.zeros(system.shape[1]))
    # Among many ties the method can lose its way. That shows in its answer, and another order of rows fixes it.
    for attempt in range(4):
        solution = np.zeros(len(order))
        try:
            solution[order] = nnls(system[:, order] if attempt else system, target, maxiter=10 * len(order) + 100)[0]
        except (RuntimeError, ValueError) as error:
            raise Inconclusive from error
        residual = target - system @ solution
        slopes, size = residual @ system, float(np.linalg.norm(residual))
        best = min(best, (size, solution), key=lambda found: found[0])
        if np.where(solution > 0, np.abs(slopes), slopes).max() <= 1e-7 * size + 1e-14 * (1 + solution.sum()):
            return solution
        order = np.random.default_rng(attempt).permutation(order)
    return best[1]


def split(rows: Floats, known_core: Indices, known_circuit: Indices, basis: Basis | None, is_careful: bool) -> Split:
    """Find rows that cancel, look at the rest with their span divided out, and repeat. Rows have length 1.

    `is_careful` keeps to least squares, which is far slower on many columns but can tell finer ties apart.
    """
    size, pairs = rows.shape[1], opposite_pairs(rows)
    core, circuit, core_weights = np.union1d(known_core, pairs), pairs[0] if len(pairs) else known_circuit, None
    quotient, direction = _Quotient(rows, np.empty(0, np.int64), np.arange(size), np.empty((0, size))), None
    if len(core):
        quotient = quotient.without_span_of(core)
    while len(quotient.free):
        outside, units = np.arange(len(rows)), rows
        if len(core):
            lengths = np.linalg.norm(quotient.rows, axis=1)
            if not len(outside := np.flatnonzero(lengths > NEGLIGIBLE)):
                break
            units = quotient.rows[outside] / lengths[outside, None]
        if finds_all := is_large(units) and not is_careful:
            weights, found, rank = partition(units, None if len(core) else basis)
        else:
            weights, found = nearest_point(units)
        if found is not None:
            direction = quotient.lift(found)
            break
        cancelling = weights > NEGLIGIBLE * weights.max()
        core_weights = None if len(core) else weights[cancelling]
        if finds_all:
            is_spanning = cancelling.all() and rank == len(quotient.free)
        else:
            circuit = circuit if len(core) else outside[cancelling]
            is_spanning = np.count_nonzero(cancelling) > len(quotient.free)
            if len(core) and not is_spanning:
                # Categories cancel a pair at a time, which would take a round for each level.
                cancelling[_all_that_cancel(units)] = True
        core = np.union1d(core, outside[cancelling])
        if is_spanning:
            return Split(None, core, circuit, core_weights, np.arange(size), core[:0], np.empty((size, 0)))
        quotient = quotient.without_span_of(outside[cancelling])
    return Split(direction, core, circuit, core_weights, quotient.pivots, quotient.free, quotient.shares)


@dataclass(frozen=True)
class _Quotient:
    """What is left of the rows in the free columns, once the pivot columns have explained what they can."""

    rows: Floats
    pivots: Indices
    free: Indices
    shares: Floats  # on the rows divided out, the free columns equal the pivot columns times this

    def lift(self, direction: Floats) -> Floats:
        return null_direction(direction, self.pivots, self.free, self.shares)

    def without_span_of(self, spanning: Indices) -> _Quotient:
        if not len(spanning):
            raise Inconclusive
        chosen, others, shares = eliminate(self.rows[spanning], first_is_intercept=not len(self.pivots))
        rows = self.rows[:, others] - self.rows[:, chosen] @ shares
        rows[spanning] = 0
        earlier = self.shares[:, others] - self.shares[:, chosen] @ shares
        return _Quotient(
            rows, np.append(self.pivots, self.free[chosen]), self.free[others], np.vstack([earlier, shares])
        )


def null_direction(entries: Floats, pivots: Indices, free: Indices, shares: Floats) -> Floats:
    """The direction with these entries in the free columns that scores the core zero."""
    direction = np.empty((len(pivots) + len(free), *entries.shape[1:]))
    direction[free], direction[pivots] = entries, -shares @ entries
    return direction


def _all_that_cancel(rows: Floats) -> Indices:
    """The shortest sum with every weight at least 1 is zero, or is a direction that takes some rows away."""
    left = np.arange(len(rows))
    while len(left):
        part = rows[left]
        helps, hurts = part > NEGLIGIBLE, part < -NEGLIGIBLE
        # A column with a single sign is such a direction by itself.
        taken = (helps | hurts)[:, helps.any(axis=0) != hurts.any(axis=0)].any(axis=1)
        if not taken.any():
            used = part[:, helps.any(axis=0)]
            weights = cancelling_weights(used)
            bar = NEGLIGIBLE * float(weights.max())
            if weights.max() > 1e6:
                # Under such weights the rounding in rows that do cancel can offset rows that do not.
                weights, bar = cancelling_weights(used, price=1e-7), 1e-6
            if np.linalg.norm(total := weights @ used) < bar:
                break
            taken = used @ total > 1e-7 * np.linalg.norm(total)
        left = left[~taken] if taken.any() else left[:0]
    return left


def cancelling_weights(rows: Floats, price: float = 0.0) -> Floats:
    """Weights of at least 1 under which the rows cancel, given that there are such. A `price` keeps them moderate."""
    if is_large(rows) and (weights := partition(rows).weights).min() > 0:
        return np.asarray(weights / weights.min())
    system, target = rows.T, -rows.sum(axis=0)
    if price:
        system, target = np.vstack([system, np.full(len(rows), price)]), np.append(target, 0)
    return 1 + _nonnegative_solution(system, target)
