"""A walk among the directions that give as many rows as there are columns a score of exactly 1.

Some such direction is a best one. A step frees one of those rows, and moves until another takes its place.
"""

import numpy as np
from scipy.linalg.blas import dger

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.proofs.elimination import independent_rows
from separatrix.proofs.fewest.work import Work

_TINY = 1e-7


class Walk:
    """The signed rows must have independent columns. `best` is the best direction so far."""

    def __init__(self, rows: Floats, weights: Floats, random: np.random.Generator) -> None:
        self._rows, self._weights, self._random = rows, weights / np.median(weights), random
        self._targets = 1 + 1e-3 * random.random(len(rows))  # they differ, so that no further row meets its own
        self._basis = independent_rows(rows).copy()
        self._best_basis, self._fewest = self._basis.copy(), np.inf
        self.best: Floats = np.zeros(rows.shape[1])
        self._refresh()

    def _refresh(self) -> None:
        """Row j of the tableau is how the scores change when basic row j is freed."""
        self._tableau = np.ascontiguousarray(np.linalg.solve(self._rows[self._basis].T, self._rows.T))
        self._slacks = self._targets[self._basis] @ self._tableau - self._targets
        self._slacks[self._basis] = 0

    def _pivot(self, freed: int, entering: int) -> None:
        changes = self._tableau[freed].copy()
        self._slacks -= self._slacks[entering] / changes[entering] * changes
        parts = self._tableau[:, entering] / changes[entering]
        parts[freed] -= 1 / changes[entering]
        dger(-1, changes, parts, a=self._tableau.T, overwrite_a=True)
        self._basis[freed] = entering
        self._slacks[self._basis] = 0

    def _errors(self) -> float:
        """It keeps the direction if that is the best, judged afresh so that no rounding has piled up."""
        if (errors := float(self._weights @ (self._slacks + self._targets <= _TINY))) < self._fewest:
            direction = np.linalg.solve(self._rows[self._basis], self._targets[self._basis])
            errors = float(self._weights @ ~(self._rows @ direction > _TINY + 1e-12 * np.abs(direction).sum()))
            if errors < self._fewest:
                self._best_basis, self._fewest, self.best = self._basis.copy(), errors, direction
        return errors

    def _minimise(self, costs: Floats, work: Work) -> None:
        """Σ cost · shortfall from the target: the simplex method, passing many rows in each step."""
        tableau, slacks = self._tableau, self._slacks
        while work.spend(1.5 * tableau.size):
            pulls = tableau @ (costs * (slacks < 0))
            gains = np.maximum(pulls, -pulls - costs[self._basis])
            if gains[freed := int(np.argmax(gains / np.sqrt(np.vecdot(tableau, tableau))))] < 1e-9:
                return
            changes = np.sign(pulls[freed]) * tableau[freed]
            passed = np.flatnonzero((slacks * changes < 0) & (np.abs(changes) > _TINY))
            if not len(passed := passed[np.argsort(-slacks[passed] / changes[passed])]):
                return
            turn = np.searchsorted(np.cumsum(costs[passed] * np.abs(changes[passed])), gains[freed] - 1e-12)
            self._pivot(freed, passed[min(int(turn), len(passed) - 1)])

    def _forgiving_costs(self) -> Floats:
        """A row that is far off is all but given up."""
        return np.asarray(self._weights / (1 + 2 * np.maximum(-self._slacks, 0)) ** 2)

    def _settle(self, costs: Floats, work: Work) -> float:
        for _ in range(4):
            self._minimise(costs, work)
            costs = self._forgiving_costs()
        return self._errors()

    def start(self, scores: Floats, work: Work) -> None:
        """Near the direction that gives these scores."""
        self._settle(self._weights * np.where(scores > 0, 1, 0.01), work)

    def reclaim(self, work: Work) -> None:
        """Insist on a wrong row or two, and see which others must go. It suits few errors in many columns."""
        self._basis, errors = self._best_basis.copy(), self._fewest
        self._refresh()
        while errors and work.spend(self._tableau.size * len(self._basis) / 8, 3):
            progress.report("Looking for the best line")
            costs, earlier = self._forgiving_costs(), self._basis.copy()
            if not len(short := np.flatnonzero(self._slacks < 0)):
                return
            costs[self._random.choice(short, self._random.integers(1, 3))] = 10
            found = self._settle(costs * self._random.lognormal(size=len(costs)), work)
            if found <= errors + (self._random.random() < 0.1):
                errors = found
            else:
                self._basis = earlier
            self._refresh()

    def anneal(self, work: Work) -> None:
        """Count the errors all along an edge, and favour the places with few. It suits many errors in few columns."""
        self._basis, steps, period = self._best_basis.copy(), 0, 100 * len(self._basis)
        while self._fewest and work.spend(self._tableau.size / 2 + 60 * len(self._rows), 0.7):
            if not steps % 200:
                progress.report("Looking for the best line")
                self._refresh()
            steps += 1
            changes = self._tableau[freed := int(self._random.integers(len(self._basis)))]
            passed = np.flatnonzero(np.abs(changes) > 1e-5)
            passed = passed[np.argsort(-self._slacks[passed] / changes[passed])]
            gains = self._weights[passed] * np.sign(changes[passed])
            right = (np.cumsum(gains) - np.minimum(gains, 0)) / (1 - 0.7 * (steps % period) / period)
            self._pivot(freed, passed[np.argmax(right + self._random.gumbel(size=len(passed)))])
            self._errors()
