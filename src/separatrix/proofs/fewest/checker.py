"""What a proof of the two bounds consists of, and checking it in whole numbers."""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from separatrix.arrays import Indices
from separatrix.matrix.hashing import row_hashes
from separatrix.proofs.certificate import Balance, Direction
from separatrix.proofs.checker import Rejected, check_witness, exact_signs
from separatrix.proofs.problem import Problem, whole_numbers

# Witnesses, by number, each with a share. The sum of the shares is a lower bound on the weight of the wrong rows,
# after subtracting the amount by which each row's shares exceed its weight.
type Packing = tuple[tuple[int, float], ...]

_PARTS = 2**30  # shares are rounded down to so many parts of the least step in the weights


@dataclass(frozen=True)
class ErrorProof:
    """Equal rows with one label are right or wrong together, so each stands for all its copies.

    `cases` is a tree, written out from its root. A row number splits a case in two: first that row is wrong, and then
    it is right. A packing settles a case.
    """

    direction: Direction
    pairs: tuple[tuple[int, int], ...] = ()  # of equal rows with different labels
    witnesses: tuple[Balance, ...] = ()
    cases: tuple[int | Packing, ...] = ((),)


class Bounds(NamedTuple):
    lower: Fraction
    upper: Fraction
    wrong: Indices  # under the direction


def whole_weights(problem: Problem) -> tuple[Any, Fraction]:
    """The rows' weights, as typed, in the largest step that makes them all whole; and that step."""
    distinct, places = np.unique(problem.rows.weights, return_inverse=True)
    *whole, one = whole_numbers(np.append(distinct, 1.0), decimal=True).tolist()
    step = math.gcd(*whole)
    return np.array([each // step for each in whole], object)[places], Fraction(step, one)


def checked_bounds(problem: Problem, proof: ErrorProof) -> Bounds:
    """The bounds that it proves. A row on the boundary counts as wrong."""
    weights, step = whole_weights(problem)
    signs = problem.rows.vector(lambda chunk: exact_signs(chunk, proof.direction, problem.decimal))
    wrong = np.flatnonzero((signs <= 0) & (problem.rows.weights > 0))
    named = {row for rows in (*proof.pairs, *(each.rows for each in proof.witnesses)) for row in rows}
    named |= {case for case in proof.cases if isinstance(case, int)}
    if not all(0 <= row < problem.rows.count for row in named):
        raise Rejected("The proof uses a row that is not in the data.")
    kinds, left, forced = _kinds(problem, sorted(named)), Counter[Any](), 0
    for row, kind in kinds.items():
        left[kind] += weights[row] * _PARTS
    for first, second in ((kinds[one], kinds[other]) for one, other in proof.pairs):
        if first[0] != second[0] or first[1] == second[1]:
            raise Rejected("Two rows that are said to be equal and differently labelled are not.")
        forced += (share := min(left[first], left[second]))
        left.subtract({first: share, second: share})
    for witness in proof.witnesses:
        check_witness(problem, witness)

    def least_in(packing: Packing, is_wrong: dict[Any, bool]) -> int:
        total, loads = 0, Counter[Any]()
        for number, share in packing:
            if not (0 <= number < len(proof.witnesses) and 0 <= share < math.inf):
                raise Rejected("A share is negative, or is given to no witness.")
            total += (whole := int(Fraction(share) / step * _PARTS))
            loads.update(dict.fromkeys({kinds[row] for row in proof.witnesses[number].rows}, whole))
        total += sum(left[kind] - loads[kind] for kind, wrong in is_wrong.items() if wrong)
        return total + sum(min(left[kind] - load, 0) for kind, load in loads.items() if kind not in is_wrong)

    waiting, totals = [dict[Any, bool]()], []
    for case in proof.cases:
        if not waiting:
            raise Rejected("The proof settles more cases than it has.")
        known = waiting.pop()
        if isinstance(case, int):
            waiting += [known | {kinds[case]: False}, known | {kinds[case]: True}]
        else:
            totals.append(least_in(case, known))
    if waiting:
        raise Rejected("The proof leaves a case open.")
    return Bounds(-(-(forced + max(min(totals), 0)) // _PARTS) * step, int(weights[wrong].sum()) * step, wrong)


def _kinds(problem: Problem, named: list[int]) -> dict[int, tuple[int, bool]]:
    """For these rows and their copies: a number that only equal rows share, and the label."""
    hashes, numbers, kinds = problem.rows.vector(row_hashes), dict[bytes, int](), {}
    alike = np.flatnonzero(np.isin(hashes, hashes[named]))
    for part in np.array_split(alike, 1 + len(alike) * problem.rows.width // 2**22):
        chunk = problem.rows.take(part)
        for row, values, label in zip(part.tolist(), chunk.X.dense() + 0.0, chunk.y.tolist(), strict=True):
            used = np.flatnonzero(values)
            kinds[row] = numbers.setdefault(used.tobytes() + values[used].tobytes(), len(numbers)), label
    return kinds
