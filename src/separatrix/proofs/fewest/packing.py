"""Looking for witnesses that share few rows. Together they show that many rows must be wrong."""

from collections.abc import Iterator

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Indices, Mask
from separatrix.proofs.elimination import NEGLIGIBLE
from separatrix.proofs.fewest.checker import Packing
from separatrix.proofs.fewest.work import Work
from separatrix.proofs.floating import Inconclusive, nearest_point


def total_share(packing: Packing) -> float:
    return sum(share for _, share in packing)


class Witnesses:
    """Those found so far among some signed rows, each as its rows and the weights under which they cancel."""

    def __init__(self, rows: Floats, weights: Floats) -> None:
        self.rows, self.weights, self._random = rows, weights, np.random.default_rng(0)
        self.found: list[tuple[Indices, Floats]] = []
        self.last_direction: Floats | None = None  # which separated the rows of the last search that found none
        self._numbers: dict[bytes, int] = {}
        self._table = np.empty((0, rows.shape[1] + 1), np.int64)

    @property
    def table(self) -> Indices:
        """A line of rows for each witness, filled up with the number of rows."""
        return self._table[: len(self.found)]

    def among(self, candidates: Indices, work: Work) -> int | None:
        """The number of one, if there is one."""
        size, self.last_direction = self.rows.shape[1], None
        work.spend(len(candidates) * size * (8 + min(size, len(candidates))), 2)
        try:
            weights, self.last_direction = nearest_point(self.rows[candidates])
        except Inconclusive:
            return None
        used = np.flatnonzero(weights > NEGLIGIBLE * weights.max())
        if self.last_direction is not None or len(used) > size + 1:
            return None
        used = used[np.argsort(candidates[used])]
        if (number := self._numbers.setdefault(candidates[used].tobytes(), len(self.found))) == len(self.found):
            if number == len(self._table):
                self._table = np.vstack([self._table, np.full((number + 16, size + 1), len(self.rows))])
            self._table[number, : len(used)] = candidates[used]
            self.found.append((candidates[used], weights[used]))
        return number

    def greedy(self, is_wrong: Mask, work: Work) -> Packing:
        """A witness for each row that the best line gets wrong, with rows that are still unused.

        Where there are enough right rows to go round, the first of those serve, so no witness holds two wrong ones.
        """
        left, packing, size = self.weights.copy(), list[tuple[int, float]](), self.rows.shape[1]
        is_scarce = self.weights @ is_wrong * size > 1.5 * self.weights.sum()
        order, width = np.argsort(is_wrong, kind="stable"), 3 * size
        for row in np.flatnonzero(is_wrong)[:: -1 if is_scarce else 1]:
            progress.report("Proving a lower bound")
            width = max(int(0.8 * width), 3 * size) if is_scarce else 3 * size
            while left[row] > 0 and work.spend(5 * len(order), 0):
                order = order[left[order] > 0]
                window = self._random.choice(order, min(width, len(order)), False) if is_scarce else order[:width]
                if (number := self.among(np.union1d(window, [row]), work)) is not None:
                    rows = self.found[number][0]
                    packing.append((number, float(left[rows].min())))
                    left[rows] -= packing[-1][1]
                    work.spend(*checking_work(size))
                elif width >= len(order):
                    return tuple(packing)
                elif (width := 2 * width) > 200 * size + 3000:
                    break
        return tuple(packing)

    def fractional(self, work: Work) -> Iterator[Packing]:
        """Better and better shares, by linear programs. Each round's new witnesses avoid the rows that are scarce."""
        count, size = self.rows.shape
        while self.found and work.allows(cells := 2.5 * len(self.found) ** 1.5 * size, 60):
            from scipy import sparse
            from scipy.optimize import linprog

            work.spend(60 * cells, 60)
            progress.report("Proving a lower bound")
            used, places = np.unique(self.table, return_inverse=True)
            loads = sparse.csr_array((np.ones(places.size), (places.ravel(), np.arange(places.size) // (size + 1))))
            used, unit = used[used < count], np.median(self.weights)
            best = linprog(-np.ones(len(self.found)), loads[: len(used)], self.weights[used] / unit, method="highs-ds")
            if not best.success:
                return
            yield tuple((int(number), float(best.x[number] * unit)) for number in np.flatnonzero(best.x > 1e-9))
            scarcity, before = np.zeros(count), len(self.found)
            scarcity[used] = -best.ineqlin.marginals
            for _ in range(60):
                kept = np.flatnonzero(self._random.random(count) > self._random.uniform(1, 4) * scarcity)
                if work.left > 0 and len(kept):
                    self.among(self._random.permutation(kept)[: self._random.choice([10 * size, count])], work)
            if len(self.found) == before:
                return


def checking_work(size: int) -> tuple[float, float]:
    """Of making one witness exact, and checking it."""
    return 10.0 * size**3, 12
