"""What a proof consists of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.maths.hyperplane import Hyperplane

# Whole numbers by position, with 0 for the intercept and zeros left out. Only signs of scores matter, so any
# rational direction can be written this way.
type Direction = dict[int, int]


class Verdict(StrEnum):
    COMPLETE = "complete"
    QUASI_COMPLETE = "quasi-complete"
    OVERLAP = "overlap"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Balance:
    """Rows with positive weights under which they cancel: Σ weight·y·(1, x) = 0.

    Whole-number weights cancel exactly. Floats come so close that exact ones are sure to lie beside them.

    The rows also vouch for every row in their span. `columns` are independent on them, and each of `relations`
    writes one further column in terms of those.

    Each of `remainders` takes the place of one of the columns that is nearly a combination of the others. It is what
    that combination leaves over, which floating point can tell from the others.
    """

    rows: tuple[int, ...]
    weights: tuple[int, ...] | tuple[float, ...]
    columns: tuple[int, ...] = ()
    relations: tuple[Direction, ...] = ()
    remainders: dict[int, Direction] = field(default_factory=dict)

    @property
    def is_exact(self) -> bool:
        return all(isinstance(weight, int) for weight in self.weights)

    def within(self, rows: Indices, positions: Sequence[int]) -> Balance:
        return Balance(
            tuple(rows[list(self.rows)].tolist()),
            self.weights,
            tuple(positions[column] for column in self.columns),
            tuple(moved(each, positions) for each in self.relations),
            {positions[column]: moved(each, positions) for column, each in self.remainders.items()},
        )


@dataclass(frozen=True)
class Certificate:
    """`direction` gets `separated_rows` rows right and leaves the rest on the boundary; `balance` shows that no
    direction does better on those. `witness`, if one was found, is a smallest set of rows that already cannot be
    separated."""

    verdict: Verdict
    separated_rows: int
    direction: Direction
    balance: Balance | None = None
    witness: Balance | None = None

    def within(self, rows: Indices, positions: Sequence[int]) -> Certificate:
        """Numbered for a larger problem, of which it is about these rows and these positions."""
        balance, witness = (each and each.within(rows, positions) for each in (self.balance, self.witness))
        return replace(self, direction=moved(self.direction, positions), balance=balance, witness=witness)


def moved(direction: Direction, positions: Sequence[int]) -> Direction:
    return {positions[position]: value for position, value in direction.items()}


def as_floats(direction: Direction, size: int) -> Floats:
    """The direction, scaled so that its largest entry has size 1, with each entry correctly rounded."""
    floats, largest = np.zeros(size), max(map(abs, direction.values()), default=1)
    for position, value in direction.items():
        floats[position] = value / largest
    return floats


def as_hyperplane(direction: Direction, width: int, names: Sequence[str]) -> Hyperplane:
    """Rounded to floats, and scaled to weights of length 1."""
    coefficients = as_floats(direction, width + 1)
    return Hyperplane.from_coefficients(coefficients / (math.hypot(*coefficients[1:]) or 1.0), names)
