"""Ridge fits with a given strength, of one target or of many, by the way that suits where X lives and its shape."""

from dataclasses import replace

import numpy as np

from separatrix.arrays import Floats, Labels
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.stats import ColumnStats
from separatrix.training.batch.fits import Batch
from separatrix.training.batch.objective import Members
from separatrix.training.batch.row_space import RowSpace, is_wide
from separatrix.training.logistic import (
    PROVED_GAP,
    as_trained,
    is_proved,
    linear_objective,
    quick_minimum,
    train_logistic,
)
from separatrix.training.newton import Iterate
from separatrix.training.result import Stop, Trained

_MOST_ROWS_FOR_ONE_FIT = 1200  # past this, finding the row space costs more than the steps that it saves


def fit_ridge(
    rows: Rows,
    stats: ColumnStats,
    strength: float,
    max_steps: int | None,
    tolerance: float | None,
    start: Floats | None,
) -> Trained[Floats]:
    if isinstance(rows, LocalRows) and rows.on_device:
        batch = Batch(rows, stats, rows.labels[None], rows.weights[None], len(rows.class_shares))
        only = Members(np.zeros(1, int), np.zeros(1, int), np.array([strength]))
        return batch.fit(only, None if start is None else start[None], tolerance, max_steps)[0]
    objective = linear_objective(rows, stats, strength)
    if start is not None or not is_wide(rows) or rows.count > min(rows.width / 3, _MOST_ROWS_FOR_ONE_FIT):
        return train_logistic(objective, stats, max_steps, tolerance, start)
    space, gap = RowSpace(rows, stats, exact=False), max(PROVED_GAP, 100 * (tolerance or 1e-8 * objective.is_float32))
    narrow, steps = linear_objective(space.rows, space.stats, strength), min(max_steps or 100, 100)
    share = min(tolerance or 1, 1e-11 if objective.is_float32 else 1e-15)
    run = as_trained(quick_minimum(narrow, space.stats, share, steps, is_estimate=True), narrow, space.stats)
    # The row space was found with rounding, so it is the rows themselves that must show the optimum.
    point = objective.point_of(coefficients := space.lifted(run.parameters))
    with np.errstate(all="ignore"):
        is_optimal = is_proved(objective, stats, Iterate(point, *objective.evaluate(point)), gap)
    if is_optimal or run.history.epochs == max_steps:
        return Trained(coefficients, replace(run.history, stop=Stop.CONVERGED if is_optimal else Stop.BUDGET))
    rest, start = max_steps and max_steps - run.history.epochs, coefficients if np.isfinite(point).all() else None
    return train_logistic(objective, stats, rest, tolerance, start).after(run.history.losses[:-1])


def fit_targets(
    rows: Rows,
    stats: ColumnStats,
    labels: Labels,
    weights: Floats,
    strength: float,
    max_steps: int | None,
    tolerance: float | None,
) -> list[Trained[Floats]]:
    """`labels` has a row for each target. `weights` has one row for them all, or one for each."""
    space, targets = RowSpace(rows, stats) if is_wide(rows) else None, np.arange(len(labels))
    batch = Batch(space.rows if space else rows, space.stats if space else stats, labels, weights, 2)
    runs = batch.fit(
        Members(targets, targets % len(weights), np.full(len(labels), strength)), None, tolerance, max_steps
    )
    return space.lifted_runs(runs) if space else runs
