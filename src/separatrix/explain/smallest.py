"""The fewest hidden units, in one layer, that get every row right.

From random starts a narrow network rarely finds its way. So a wide one is trained, and then shrunk: take out the
unit that the others can best stand in for, train again, and repeat for as long as that works.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.maths.logistic import cross_entropy
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.hashing import equal_rows
from separatrix.matrix.labels import require_two
from separatrix.matrix.rows import LocalRows
from separatrix.matrix.stats import column_stats
from separatrix.matrix.threads import serial_blas
from separatrix.models.fitting import Fit
from separatrix.models.model import Model
from separatrix.proofs.result import Separability
from separatrix.tables.dataset import Dataset
from separatrix.training.network.layers import Network
from separatrix.training.network.marquardt import Batch, refine, step_work
from separatrix.training.result import History, Stop, Trained
from separatrix.training.settings import NetworkSettings

SECONDS = 4.0  # the default budget, counted as work, so that a seed gives the same result on any machine
MOST_UNITS = 128
_PENALTY = 1e-6
_TRIES = 3  # units to try without, before a size is given up
_IDLE_ROUNDS = 24


@dataclass(frozen=True)
class Smallest:
    fit: Fit
    units: int
    # Proved for 0, and for 2 when no line separates: a single unit's boundary is still a line.
    is_minimal: bool


def smallest_network(
    data: Dataset,
    seed: int | np.random.Generator | None = 0,
    seconds: float = SECONDS,
    separability: Separability | None = None,
) -> Smallest:
    """Raises `InputError` if equal rows disagree, or if no network gets every row right within the budget."""
    require_two(data.classes, "The search for the smallest network")
    separability, stats = separability or data.check(), column_stats(data.rows)
    if separability.widest:
        plane = separability.widest.hyperplane
        layer = np.append(plane.intercept, plane.weights)[:, None] * (5 / (separability.widest.margin or 1e-12))
        line = Model.trained_on(
            data, NetworkSettings(()), Trained(Network((layer,), "tanh"), History(np.empty(0), Stop.NO_MISTAKES, 0))
        )

        def tally(chunk: Chunk) -> Floats:
            scores = line.chunk_scores(chunk)
            wrong = chunk.weights @ ((scores >= 0) != chunk.y)
            return np.array([wrong, chunk.weights @ cross_entropy(scores, chunk.y), chunk.weights.sum()])

        wrong, loss, total = data.rows.total(tally)
        if wrong:
            raise InputError("A line separates the rows, but by less than floating point can tell. Centre the columns.")
        line = replace(line, history=History(np.array([loss / total]), Stop.NO_MISTAKES, 0))
        return Smallest(Fit(line, data, stats), 0, True)
    if step_work(data.rows.count, 2 * data.rows.width) * 20 > seconds * 1e9:
        raise InputError("These rows are too many for the budget of the search. Use a sample, or a larger budget.")
    chunk = data.rows.take(data.rows.counted_indices())
    groups = equal_rows(LocalRows(chunk))
    distinct = np.unique(groups, return_index=True)[1]
    if len(disagreeing := np.flatnonzero(chunk.y != chunk.y[distinct[groups]])):
        indices = data.rows.counted_indices()[[distinct[groups[disagreeing[0]]], disagreeing[0]]]
        pair = " and ".join(map(str, data.row_numbers[indices] if len(data.row_numbers) else indices))
        raise InputError(f"Rows {pair} are equal but labelled differently, so no network can get every row right.")
    with serial_blas():
        standardization = stats.standard
        X = (chunk.X.dense()[distinct] - standardization.centre) / standardization.scale
        search = _Search(Batch(X, chunk.y[distinct], np.ones(len(X))), np.random.default_rng(seed), seconds * 1e9)
        run = search.run()
    run, units = replace(run, parameters=run.parameters.in_user_units(standardization)), _units(run)
    model = Model.trained_on(data, NetworkSettings((units,)), run)
    return Smallest(Fit(model, data, stats), units, units == 2 and separability.separable is False)


def _units(run: Trained[Network]) -> int:
    return run.parameters.hidden[0]


class _Search:
    def __init__(self, batch: Batch, random: np.random.Generator, work: float) -> None:
        self.batch, self.random, self.budget, self.spent = batch, random, work, 0.0

    def run(self) -> Trained[Network]:
        wide = self._first_that_fits(1)
        if wide is None:
            raise InputError(
                "No network that gets every row right was found within the budget. If the labels are noisy, "
                "`analyze` finds the smallest network that predicts as well as any."
            )
        best, idle_rounds = self._pruned(wide), 0
        while self.spent < self.budget and idle_rounds < _IDLE_ROUNDS and _units(best) > 2:
            idle_rounds += 1
            if idle_rounds % 3:
                start = (idle_rounds == 1 and self._with_parallel_units(best.parameters)) or self._with_fresh_units(
                    best.parameters
                )
            else:
                start = self._first_that_fits(_units(best))
            if start and _units(narrow := self._pruned(start)) <= _units(best):
                best, idle_rounds = narrow, idle_rounds if _units(narrow) == _units(best) else 0
        # The search stops at the first weights without a mistake. Going on moves the boundary clear of the rows.
        polished = refine(best.parameters, self.batch, 1e-3 if _units(best) <= 3 else _PENALTY, 60)
        if self.batch.mistakes(polished.parameters.scores(self.batch.X)):
            return best
        losses = np.append(best.history.losses, polished.history.losses[1:])
        return replace(polished, history=History(losses, Stop.NO_MISTAKES, len(losses) - 1))

    def _trained(self, start: Network, steps: int) -> Trained[Network] | None:
        """None unless it gets every row right."""
        cost = step_work(len(self.batch.y), len(start.flat))
        steps = min(steps, int((self.budget - self.spent) / cost))
        if steps < 1:
            self.spent = self.budget
            return None
        run = refine(start, self.batch, _PENALTY, steps, tolerance=1e-3, until_right=True)
        self.spent += (1 + run.history.epochs) * cost
        progress.report("Looking for the smallest network", min(self.spent / self.budget, 1.0))
        return run if run.history.stop == Stop.NO_MISTAKES else None

    def _first_that_fits(self, known: int) -> Trained[Network] | None:
        units = min(2 * known, MOST_UNITS)
        while self.spent < self.budget:
            if run := self._trained(self._random_network(units), 150):
                return run
            units = min(2 * units, MOST_UNITS)
        return None

    def _random_network(self, units: int) -> Network:
        """Each unit's line passes through a row, so that from the start there are bends wherever there is data."""
        X = self.batch.X
        weights = self.random.normal(size=(X.shape[1], units)) * (1 + np.sqrt(units) / 3) / X.shape[1]
        through = X[self.random.integers(len(X), size=units)] + 0.2 * self.random.normal(size=(units, X.shape[1]))
        hidden = np.vstack([-np.einsum("ij,ji->i", through, weights), weights])
        return Network((hidden, 0.1 * self.random.normal(size=(units + 1, 1))), "tanh")

    def _with_parallel_units(self, network: Network) -> Trained[Network] | None:
        """Parallel units, if the class changes only a few times along some direction, as it does for parity.

        The directions tried are those of the units, and the plain sums of the columns with the same signs.
        """
        X, y, weights = self.batch.X, self.batch.y, network.layers[0][1:].T

        def changes(direction: Floats) -> Floats:
            order = np.argsort(along := X @ direction)
            return np.asarray(((along[order][1:] + along[order][:-1]) / 2)[np.diff(y[order])])

        direction = min([*weights, *np.sign(weights)], key=lambda each: len(changes(each)))
        places = changes(direction)
        if len(places) > 2 * len(weights) or not (spread := np.ptp(X @ direction)):
            return None
        # A saw: one gentle unit climbs through every other change, and a steep one drops back at each of the rest.
        centres = np.append(places.mean(), places[1::2])
        steepness = np.append(0.5, np.full(len(centres) - 1, 4.0 * len(places))) / spread
        hidden = np.vstack([-centres, np.outer(direction, np.ones(len(centres)))]) * steepness
        network = Network((hidden, np.zeros((len(centres) + 1, 1))), "tanh")
        columns = np.column_stack([np.ones(len(X)), network.outputs(X)[0]])
        network.layers[1][:, 0] = np.linalg.lstsq(columns, 4.0 * y - 2)[0]
        return self._trained(network, 150)

    def _with_fresh_units(self, network: Network) -> Trained[Network] | None:
        """The same network with a few fresh units, trained for long enough that they can take over some work."""
        fresh = self._random_network(2 + network.hidden[0] // 4).layers
        layers = np.hstack([network.layers[0], fresh[0]]), np.vstack([network.layers[1], fresh[1][1:]])
        # A firmer penalty loosens the old units' hold.
        loosened = refine(Network(layers, "tanh"), self.batch, 3e-3, 25).parameters
        self.spent += 25 * step_work(len(self.batch.y), len(loosened.flat))
        return self._trained(loosened, 150)

    def _pruned(self, run: Trained[Network]) -> Trained[Network]:
        while _units(run) > 2:
            smaller = next(
                filter(None, (self._trained(start, 120) for start in self._without_one(run.parameters))), None
            )
            if smaller is None:
                break
            run = smaller
        return run

    def _without_one(self, network: Network) -> Iterator[Network]:
        """The most redundant units first, each with its part in the score handed to the others."""
        hidden, output = network.layers
        outputs, scores = network.outputs(self.batch.X)
        columns = np.column_stack([np.ones(len(outputs)), outputs])
        weighted = columns / (1 + np.abs(scores))[:, None]  # rows near the boundary matter most
        inverse: Floats = np.linalg.inv(weighted.T @ weighted + 1e-6 * np.eye(columns.shape[1]))
        for unit in np.argsort(output[1:, 0] ** 2 / np.diag(inverse)[1:])[:_TRIES].tolist():
            handed = output[:, 0] - output[unit + 1, 0] * inverse[:, unit + 1] / inverse[unit + 1, unit + 1]
            yield Network((np.delete(hidden, unit, axis=1), np.delete(handed, unit + 1)[:, None]), "tanh")
