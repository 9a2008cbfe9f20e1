"""The search in whole numbers: for tiny inputs, and for ties that floating point cannot settle."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpz, fmpz_mat

from separatrix.arrays import Indices
from separatrix.proofs.certificate import Balance, Direction

WORK = 1e9  # machine-word operations, roughly: some tens of seconds
_FREE_SIZE = 8  # equations, up to which a pivot costs less than keeping count of it


class OutOfBudget(Exception):
    """The message says which budget ran out."""


@dataclass
class Budget:
    left: float = WORK

    def spend(self, work: float) -> None:
        self.left -= work
        if self.left < 0:
            raise OutOfBudget(
                "The rows are too close to a tie for floating point, and too many for the budget of exact arithmetic."
            )


def lowest_terms(values: Iterable[Any]) -> list[int]:
    whole = [int(value) for value in values]
    divisor = math.gcd(*whole) or 1
    return [value // divisor for value in whole]


def as_direction(positions: Iterable[int], values: Iterable[Any]) -> Direction:
    return {int(position): value for position, value in zip(positions, lowest_terms(values), strict=True) if value}


def _combine(generators: list[list[int]], target: list[int], budget: Budget) -> tuple[dict[int, Any], Any, list[Any]]:
    """Farkas's alternative, by the simplex method with whole-number pivots.

    Returns (weights, denominator, []) if the target is a non-negative combination of the generators, and
    otherwise ({}, 0, v), where v scores no generator below zero and the target below zero.
    """
    size, matrix = len(target), fmpz_mat([[0, *generator] for generator in generators])
    # A line for each equation: its basic variable's value, then that row of the inverse basis. The last line is
    # their sum over the artificial variables, which reaches zero exactly when the target has been met.
    signs = [-1 if value < 0 else 1 for value in target]
    lines = [[abs(target[row]), *[0] * row, signs[row], *[0] * (size - row - 1)] for row in range(size)]
    tableau = fmpz_mat([*lines, [sum(map(abs, target)), *signs]])
    denominator, basis = fmpz(1), {}
    while (entries := tableau.entries())[-size - 1]:
        prices = (matrix * fmpz_mat(size + 1, 1, entries[-size - 1 :])).entries()
        if (best := max(prices)) <= 0:
            return {}, 0, [-dual for dual in entries[-size:]]
        entering = prices.index(best)
        column = (tableau * fmpz_mat(size + 1, 1, [0, *generators[entering]])).entries()
        leaving = _first_to_reach_zero(entries, column, size)
        pivot, line = column[leaving], entries[leaving * (size + 1) : (leaving + 1) * (size + 1)]
        column[leaving] -= denominator
        tableau = (tableau * pivot - fmpz_mat(size + 1, 1, column) * fmpz_mat(1, size + 1, line)) / denominator
        denominator, basis[leaving] = pivot, entering
        if size > _FREE_SIZE:
            words = 4 + pivot.bit_length() / 64
            budget.spend(size * words * (size * words**0.5 + len(generators) / 4))
    weights = {generator: entries[row * (size + 1)] for row, generator in basis.items()}
    return {generator: weight for generator, weight in sorted(weights.items()) if weight}, denominator, []


def _first_to_reach_zero(entries: list[Any], column: list[Any], size: int) -> int:
    """The ratio test. Ties go to the lexicographically smallest line, which rules out cycling."""
    leaving, *rivals = [row for row in range(size) if column[row] > 0]
    for rival in rivals:
        for place in range(size + 1):
            ours = entries[leaving * (size + 1) + place] * column[rival]
            theirs = entries[rival * (size + 1) + place] * column[leaving]
            if ours != theirs:
                leaving = rival if theirs < ours else leaving
                break
    return leaving


def _echelon(whole: Any) -> tuple[list[int], list[Direction]]:
    """The first independent columns, and a relation for each other column that is not all zeros."""
    reduced, denominator, rank = fmpz_mat(whole.tolist()).rref()
    lines = reduced.tolist()[:rank]
    pivots = [next(column for column, value in enumerate(line) if value) for line in lines]
    others = sorted(set(np.flatnonzero((whole != 0).any(axis=0)).tolist()) - set(pivots))
    return pivots, [
        as_direction([*pivots, other], [*(-line[other] for line in lines), denominator]) for other in others
    ]


def split_exactly(
    whole: Any, indices: Indices, is_everything: bool, budget: Budget
) -> tuple[Direction, Balance | None, Balance | None]:
    """For these signed rows: a direction that separates all that can be, a balance of the rest, and a witness."""
    columns: Sequence[int] = range(whole.shape[1])
    if whole.shape[1] > len(whole):
        columns = _echelon(whole)[0]
    rows = (whole if isinstance(columns, range) else whole[:, columns]).tolist()
    size, names = len(columns), indices.tolist()

    # Either the origin lies in the hull of the rows, or one direction gets them all right.
    weights, _, refutation = _combine([[*row, 1] for row in rows], [0] * size + [1], budget)
    if refutation:
        return as_direction(columns, refutation[:size]), None, None
    witness = Balance(tuple(names[row] for row in weights), tuple(lowest_terms(weights.values())))

    # Either the rows that are left cancel with every weight at least 1, or a direction takes some more away.
    left, direction = list(range(len(rows))), [0] * size
    while True:
        generators = [rows[row] for row in left]
        total = [-sum(column) for column in zip(*generators, strict=True)]
        extra, denominator, step = _combine(generators, total, budget)
        if not step:
            break
        gains = (fmpz_mat(rows) * fmpz_mat(size, 1, step)).entries()
        earlier = (fmpz_mat(rows) * fmpz_mat(size, 1, direction)).entries()
        # Enough of the earlier direction that the rows it separated stay separated.
        factor = 1 + max([0, *(-gain // score for gain, score in zip(gains, earlier, strict=True) if score)])
        direction = lowest_terms(factor * old + new for old, new in zip(direction, step, strict=True))
        left = [row for row in left if not gains[row]]
    totals = lowest_terms(denominator + extra.get(place, 0) for place in range(len(left)))
    pivots, relations = ([], []) if is_everything else _echelon(whole[left])
    balance = Balance(tuple(names[row] for row in left), tuple(totals), tuple(pivots), tuple(relations))
    return as_direction(columns, direction), balance, witness


def solving_work(whole: np.ndarray) -> float:
    return float(min(whole.shape) ** 3 * (2 if whole.dtype == object else 0.3))
