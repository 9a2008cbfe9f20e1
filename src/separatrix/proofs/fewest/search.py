"""Bringing the two bounds together, within a budget. What it returns is not yet checked."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.matrix.hashing import equal_rows
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.stats import column_stats, spread_indices
from separatrix.proofs.certificate import Balance, Direction, as_floats
from separatrix.proofs.checker import Rejected, check_witness
from separatrix.proofs.elimination import LARGE
from separatrix.proofs.exact import Budget, OutOfBudget, as_direction
from separatrix.proofs.fewest.cases import Cases, cases_for
from separatrix.proofs.fewest.checker import ErrorProof, whole_weights
from separatrix.proofs.fewest.hyperplane import HyperplaneSearch
from separatrix.proofs.fewest.packing import Witnesses, total_share
from separatrix.proofs.fewest.work import Work
from separatrix.proofs.floating import Inconclusive
from separatrix.proofs.problem import Problem, remainder_columns, whole_numbers
from separatrix.proofs.rationalise import WorkingSet, whole_direction
from separatrix.proofs.remainders import Remainders, find_remainders
from separatrix.proofs.result import Separability, check_rows
from separatrix.proofs.search import Search
from separatrix.proofs.witness import ALWAYS_EXACT, exact_witness

_WORK = 2.2e8  # for each bound of a small table
_WORK_FOR_EACH_CELL, _MOST_WORK = 2000, 4e9
_MOST_PACKED_CELLS = 2e7
_FEW_ROWS = 60  # for so few, more work on cases usually makes the bounds meet


def search_bounds(problem: Problem, effort: float) -> ErrorProof:
    """The rows must not be separable."""
    pairs, indices, weights = _net_rows(problem.rows)
    net = LocalRows(replace(problem.rows.take(indices), weights=weights))
    if not net.labels.any() or net.labels.all():
        return ErrorProof({0: 1 if net.labels.any() else -1}, pairs)
    if pairs and (verdict := check_rows(net, problem.decimal)).separable:
        return ErrorProof(_shifted_off_rows(problem, wide_margin_direction(verdict)), pairs)
    search = _BoundSearch(Problem(net, problem.decimal), float(whole_weights(problem)[1]), effort)
    search.run()
    proof, positions = search.proof(), range(net.width + 1)
    cases = tuple(int(indices[case]) if isinstance(case, int) else case for case in proof.cases)
    witnesses = tuple(each.within(indices, positions) for each in proof.witnesses)
    return ErrorProof(_shifted_off_rows(problem, proof.direction), pairs, witnesses, cases)


def _shifted_off_rows(problem: Problem, direction: Direction) -> Direction:
    """The search never saw the pairs that cancel, and a boundary through one would get both of its rows wrong."""
    rows, line = problem.rows, as_floats(direction, problem.rows.width + 1)
    distances = np.abs(rows.vector(lambda chunk: chunk.X.scores(line[1:])) + line[0])[rows.weights > 0]
    if (is_on_it := distances <= 1e-12 * distances.max()).all() or not is_on_it.any():
        return direction
    line[0] += distances[~is_on_it].min() / 2
    return as_direction(range(len(line)), whole_numbers(line))


def wide_margin_direction(verdict: Separability) -> Direction:
    """For separable rows. The proof's own may pass so close to one that it does not survive rounding to floats."""
    assert verdict.certificate is not None
    if verdict.problem.rows.width <= LARGE and (plane := verdict.hyperplane):
        coefficients = whole_numbers(np.append(plane.intercept, plane.weights))
        if found := Search(verdict.problem).separating(as_direction(range(len(coefficients)), coefficients)):
            return found.direction
    return verdict.certificate.direction


def _net_rows(rows: Rows) -> tuple[tuple[tuple[int, int], ...], Indices, Floats]:
    """Of equal rows, the rarer label is wrong at best. That leaves one row, with the weight of the difference."""
    counted = rows.counted_indices()
    kinds, at, places = np.unique((2 * equal_rows(rows) + rows.labels)[counted], True, True)
    firsts, weights = counted[at], np.bincount(places, rows.weights[counted]).astype(float)
    first = np.flatnonzero(np.diff(kinds // 2) == 0)
    both = np.array([first, first + 1])
    weights[both] -= weights[both].min(axis=0)
    kept = np.flatnonzero(weights > 0)
    kept = kept[np.argsort(firsts[kept])]
    return tuple(map(tuple, firsts[both].T.tolist())), firsts[kept], weights[kept]


class _BoundSearch:
    """`step` divides every weight, so a bound that is over one step short of another is rounded up to it."""

    def __init__(self, problem: Problem, step: float, effort: float) -> None:
        self._problem, self._rows, self._stats = problem, problem.rows, column_stats(problem.rows)
        self._step, self._line = step, HyperplaneSearch(self._rows, self._stats)
        self._work = effort * float(np.clip(_WORK_FOR_EACH_CELL * self._rows.cells, _WORK, _MOST_WORK))
        self._cases: Cases = ((),)
        self._lower = 0.0

    @property
    def _is_open(self) -> bool:
        return self._lower < self._just_under(self._line.errors) * (1 - 1e-12)

    def _just_under(self, bound: float) -> float:
        return bound - 0.99 * self._step

    @cached_property
    def _working(self) -> WorkingSet:
        """Nearest to the boundary first. Of too many rows, the nearest that are right and a spread of the others."""
        scores, most = self._line.scores, int(_MOST_PACKED_CELLS / 2 / (self._rows.width + 1))
        order = np.argsort(np.abs(scores), kind="stable")
        right, wrong = order[scores[order] > 0], order[scores[order] <= 0]
        wrong = wrong[spread_indices(len(wrong), most)]
        chosen = np.concatenate([right[: min(most, 10 * (self._rows.width + 1) * len(wrong) + 3000)], wrong])
        return WorkingSet.of(self._problem, chosen, self._stats.standardization)

    @cached_property
    def _remainders(self) -> Remainders:
        return find_remainders(self._working)

    @cached_property
    def _witnesses(self) -> Witnesses:
        working = self._working
        if remainders := self._remainders:
            values = remainder_columns(working.signed, remainders, working.decimal)
            working.unit[:, list(remainders)] = values / np.abs(values).max(axis=0) / working.lengths[:, None]
        return Witnesses(working.unit, self._rows.weights[working.indices])

    def _offer(self, cases: Cases, bound: float) -> None:
        if bound > self._lower:
            self._cases, self._lower = cases, bound

    def run(self) -> None:
        line, for_line, for_proof = self._line, Work(2 * self._work), Work(self._work)
        line.fit()
        line.walk(for_line.part(0.15))
        packing = self._witnesses.greedy(line.scores[self._working.indices] <= 0, for_proof)
        self._offer((packing,), total_share(packing))
        for share in (0.5, 1) if line.suits_a_walk else ():
            if self._is_open:
                line.walk(for_line.part(share))
        if self._is_open:
            for packing in self._witnesses.fractional(for_proof.part(0.6)):
                self._offer((packing,), total_share(packing))
                if not self._is_open:
                    break
        for_proof.left += 14 * self._work * (self._rows.count <= _FEW_ROWS)
        while self._is_open:
            reached = np.ceil(self._lower / self._step - 0.005) * self._step
            wanted = self._just_under(min(reached + max(float(np.median(self._rows.weights)), self._step), line.errors))
            found, errors = cases_for(wanted, self._witnesses, for_proof), line.errors
            if isinstance(found, tuple):
                self._offer(found, wanted)
                continue
            if found is not None and not self._remainders:
                line.consider(found)
            if line.errors >= errors:
                break

    def proof(self) -> ErrorProof:
        """A witness that exact arithmetic does not confirm is left out, and the bound is lower for it."""
        used = sorted({number for case in self._cases if not isinstance(case, int) for number, _ in case})
        confirmed = {number: witness for number in used if (witness := self._confirmed(number))}
        places = {number: place for place, number in enumerate(confirmed)}
        cases = tuple(
            int(self._working.indices[case])
            if isinstance(case, int)
            else tuple((places[number], share) for number, share in case if number in places)
            for case in self._cases
        )
        direction = whole_direction(self._line.simplest, self._stats.standardization)
        return ErrorProof(direction, (), tuple(confirmed.values()), cases)

    def _confirmed(self, number: int) -> Balance | None:
        (rows, weights), working = self._witnesses.found[number], self._working
        indices, size = working.indices[rows], self._rows.width + 1
        with suppress(Rejected, Inconclusive, OutOfBudget):
            if len(rows) > max(size, ALWAYS_EXACT):
                floats = tuple((weights / working.lengths[rows]).tolist())
                witness = Balance(tuple(indices.tolist()), floats, tuple(range(size)), (), self._remainders)
            else:
                witness = exact_witness(indices, working.signed[rows], working.unit[rows], working.decimal, Budget())
            check_witness(self._problem, witness)
            return witness
        return None
