"""Making small networks just work: choosing the penalty, and starting again when a run stalls."""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.maths.scores import baseline_loss, margins
from separatrix.training.network.layers import Network
from separatrix.training.network.marquardt import Batch, left_out_loss, refine, step_work
from separatrix.training.result import History, Trained

_PENALTIES = (5.0, 1.5, 0.4, 0.1, 0.02, 0.003)
_WEAK_PENALTY = 1e-3
_TRUTH_TABLE_ROWS = 20  # so few rows are all there is to learn, not a sample with noise
_MOST_RESTARTS = 200


@dataclass
class SmallTraining:
    """`penalty` of None is chosen from the rows."""

    batch: Batch
    hidden: tuple[int, ...]
    activation: str
    penalty: float | None
    random: np.random.Generator
    max_steps: int
    tolerance: float
    held_out: Batch | None = None
    record: bool = False
    scores: int = 1
    n_iter_no_change: float | None = None
    _work: float = 0.0

    def run(self) -> Trained[Network]:
        """The best of several runs. One that leaves mistakes may have stalled, so more follow while cheap."""
        batch, runs = self.batch, []
        is_table = batch.weights.sum() <= _TRUTH_TABLE_ROWS
        # Narrow networks are the ones that stall, and in a truth table no mistake can be noise.
        budget = 1e9 if len(batch.y) <= _TRUTH_TABLE_ROWS else 2e8 if min(self.hidden, default=9) <= 4 else 0
        # A penalty that was asked for leaves mistakes on purpose, so they say less about a stall.
        budget *= 0.15 if (self.penalty or 0) > 10 * _WEAK_PENALTY else 1
        while True:
            if self.penalty is None and not is_table and self.held_out is None:
                runs.append(self._along_penalties())
            else:
                run = self._refined(
                    self._fresh(), _WEAK_PENALTY if self.penalty is None else self.penalty, self.max_steps
                )
                runs.append((batch.loss(run.parameters.scores(batch.X)), run))
            learned = self._has_learned(runs[-1][1])
            if learned or self._work > budget or len(runs) > _MOST_RESTARTS:
                best = runs[-1][1] if learned else min(runs, key=lambda entry: entry[0])[1]
                return replace(best, history=replace(best.history, restarts=len(runs) - 1))

    def resumed(self, start: Network) -> Trained[Network]:
        """One run from weights that were learned before."""
        return self._refined(start, _PENALTIES[3] if self.penalty is None else self.penalty, self.max_steps)

    def _fresh(self) -> Network:
        return Network.random(self.batch.X.shape[1], self.hidden, self.activation, self.random, self.scores)

    def _refined(self, start: Network, penalty: float, steps: int, tolerance: float | None = None) -> Trained[Network]:
        tolerance = self.tolerance if tolerance is None else tolerance
        run = refine(
            start,
            self.batch,
            penalty,
            steps,
            tolerance,
            held_out=self.held_out,
            record=self.record,
            n_iter_no_change=self.n_iter_no_change,
        )
        self._work += (1 + run.history.epochs) * step_work(len(self.batch.y) * self.scores, len(start.flat))
        return run

    def _has_learned(self, run: Trained[Network]) -> bool:
        """A score of zero counts as positive, but a row that sits there has not been learned."""
        return bool((margins(run.parameters.scores(self.batch.X), self.batch.y) >= 0.5).all())

    def _along_penalties(self) -> tuple[float, Trained[Network]]:
        """Relax the penalty step by step, for as long as rows that are left out would gain by it."""
        batch, stages, losses = self.batch, [], []
        baseline = batch.weights.sum() * baseline_loss(np.bincount(batch.y, batch.weights) / batch.weights.sum())
        start, steps_left = self._fresh(), self.max_steps
        for penalty in _PENALTIES:
            stages.append(self._refined(start, penalty, steps_left, 20 * self.tolerance))
            network, steps_left = stages[-1].parameters, steps_left - stages[-1].history.epochs
            losses.append(left_out_loss(network, batch, penalty))
            if not steps_left or (min(losses) < 0.98 * baseline and losses[-1] > min(losses)):
                break
            # A unit that the penalty has silenced sits on a saddle, and needs a push to wake.
            start = network.with_flat(network.flat + 0.5 * self._fresh().flat)
        if min(losses) >= 0.98 * baseline:
            # Parity and spirals cannot be guessed from other rows, and yet can be learned exactly.
            exact = self._refined(self._fresh(), _WEAK_PENALTY, self.max_steps)
            if self._has_learned(exact):
                return 0.0, exact
        chosen = stages[: int(np.argmin(losses)) + 1]
        curve = np.concatenate([stage.history.losses[min(at, 1) :] for at, stage in enumerate(chosen)])
        path = tuple(network for at, stage in enumerate(chosen) for network in stage.path[min(at, 1) :])
        return min(losses), Trained(
            chosen[-1].parameters, History(curve, chosen[-1].history.stop, len(curve) - 1), path
        )
