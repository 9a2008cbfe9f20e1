"""L-BFGS for many fits in step. Each pass tries one point for each, and those that are done drop out.

The host sees a few numbers for each fit once a pass, and nothing else until that fit ends.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.training.batch.objective import BatchObjective, Evaluated, Members
from separatrix.training.newton import CurvaturePair, Iterate, corrected

REMEMBERED_STEPS = 12
_MOST_REJECTIONS = 12  # in a row


class Ended(NamedTuple):
    member: int
    at: Iterate  # on the host
    values: list[float]
    is_level: bool  # whether the next step would gain less than the tolerance


def descend(
    objective: BatchObjective, members: Members, starts: Floats, tolerance: float, gap: float, most_passes: int
) -> Iterator[Ended]:
    """A fit ends when a step would gain under `tolerance` of its value, and ‖gradient‖² / ridge is under `gap`."""
    X, xp, left = objective.X, objective.X.xp, np.arange(len(starts))
    batch, pairs = objective.of(members), list[CurvaturePair]()
    current = batch.evaluate(X.put(starts, X.precision))
    lengths, histories = xp.ones_like(current.points[:, :1]), [list[float]() for _ in left]
    for passes in range(most_passes + 1):
        solve = partial(batch.solve, curvatures=current.curvatures)
        directions = -corrected(current.gradients, solve, pairs, _dots(xp))
        slopes = -_dots(xp)(current.gradients, directions)
        facts = current.values, slopes[:, 0] / 2, xp.vecdot(current.gradients, current.gradients), lengths[:, 0]
        values, decreases, squares, last_lengths = X.get(xp.stack([xp.astype(each, xp.float64) for each in facts]))
        for member, value in zip(left[last_lengths == 1].tolist(), values[last_lengths == 1].tolist(), strict=True):
            histories[member].append(value)
        is_level = (decreases >= 0) & (decreases <= tolerance * values)
        is_tight = (squares <= gap * values * members.strengths[left]) | (decreases <= 1e-5 * tolerance * values)
        is_stuck = ~(decreases >= 0) | (last_lengths < 0.5**_MOST_REJECTIONS)
        if (is_done := (is_level & is_tight) | is_stuck | (passes == most_passes)).any():
            done, kept = (X.put(np.flatnonzero(each), xp.int64) for each in (is_done, ~is_done))
            points, gradients = (X.get(xp.take(each, done, axis=0)) for each in (current.points, current.gradients))
            for point, gradient, at in zip(points, gradients, np.flatnonzero(is_done), strict=True):
                yield Ended(
                    int(left[at]), Iterate(point, values[at], gradient), histories[left[at]], bool(is_level[at])
                )
            if not len(left := left[~is_done]):
                return
            batch, current = (
                objective.of(members.take(left)),
                Evaluated(*(xp.take(each, kept, axis=0) for each in current)),
            )
            directions, slopes, lengths = (xp.take(each, kept, axis=0) for each in (directions, slopes, lengths))
            for age, pair in enumerate(pairs):
                pairs[age] = CurvaturePair(*(xp.take(each, kept, axis=0) for each in pair))
        trial = batch.evaluate(current.points + (steps := lengths * directions))
        pairs = [*pairs[1 - REMEMBERED_STEPS :], _pair(steps, trial.gradients - current.gradients, xp)]
        rise, is_flat = trial.values - current.values, xp.vecdot(trial.gradients, directions) <= 0.8 * slopes[:, 0]
        # Near the minimum, rounding drowns the decrease in the value, but the slope still shows it.
        is_lower = (rise < -1e-4 * xp.astype(lengths * slopes, xp.float64)[:, 0]) | (
            (rise <= 1e-6 * current.values) & is_flat
        )
        current = Evaluated(
            *(
                xp.where(is_lower if new.ndim == 1 else is_lower[:, None], new, old)
                for new, old in zip(trial, current, strict=True)
            )
        )
        lengths = xp.where(is_lower[:, None], xp.ones_like(lengths), lengths / 2)
        progress.report("Fitting")


def _dots(xp: Any) -> Any:
    """Row by row. PyTorch has no `vecdot` of its own, and the stand-in takes several calls."""
    if xp is np:
        return lambda first, second: np.vecdot(first, second)[:, None]
    return lambda first, second: xp.sum(first * second, axis=1, keepdims=True)


def _pair(steps: Any, changes: Any, xp: Any) -> CurvaturePair:
    """A step that is not taken still shows the curvature. One that rounding has spoiled counts for nothing."""
    products = _dots(xp)(steps, changes)
    return CurvaturePair(steps, changes, xp.where(products > 0, products, xp.full_like(products, xp.inf)))
