"""The logistic fits of one dataset along a grid of C, each from where the last one ended."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.maths.hyperplane import default_names
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats
from separatrix.matrix.threads import serial_blas
from separatrix.tables.dataset import Dataset
from separatrix.training.lasso.solver import Lasso
from separatrix.training.logistic import linear_objective, train_logistic
from separatrix.training.result import Stop, Trained

_MOST_VALUES = 10_000
_WIDEST_RANGE = 1e4  # of a grid that is not given
_RANGE_WITH_FEW_ROWS = 100


@dataclass(frozen=True, eq=False)
class LogisticPath:
    """The result of `logistic_path`: `Cs`, and `coefs`, `intercepts` and `converged` with a row for each C.

    With several classes, that row has a part for each class.
    """

    Cs: Floats
    coefs: Floats
    intercepts: Floats
    converged: np.ndarray
    l1_ratio: float
    classes: np.ndarray
    names: tuple[str, ...]
    spreads: Floats  # each column's standard deviation


def fit_path(dataset: Dataset, Cs: int | Floats, l1_ratio: float, tolerance: float | None = None) -> LogisticPath:
    """A number of values asks for a grid that starts where the first weight leaves zero."""
    with serial_blas():
        rows, stats = dataset.rows, dataset.column_stats()
        # A ridge has no such start, so it gets that of a faint L1 penalty.
        lasso = Lasso(rows, stats, l1_ratio or 1e-3, tolerance=tolerance)
        if isinstance(Cs, int):
            reach = _WIDEST_RANGE if rows.count > rows.width else _RANGE_WITH_FEW_ROWS
            Cs = np.geomspace(1, reach * (1 if l1_ratio else 1e3), Cs) / (lasso.strongest or 1.0)
        fits, converged = np.empty((len(Cs), lasso.objective.loss.scores, rows.width + 1)), Cs < 0
        order = np.argsort(Cs)
        runs = lasso.path(1 / Cs[order]) if l1_ratio else _ridge_path(rows, stats, 1 / Cs[order], tolerance)
        for done, at in enumerate(order):
            progress.report("Following the path", done / len(Cs))
            with progress.listening(None):
                run = next(runs)
            fits[at], converged[at] = run.parameters.T, run.history.stop == Stop.CONVERGED
    fits, names = fits[:, 0] if len(dataset.classes) == 2 else fits, dataset.spec.names or default_names(rows.width)
    return LogisticPath(
        Cs, fits[..., 1:], fits[..., 0], converged, l1_ratio, dataset.classes, tuple(names), stats.deviation
    )


def _ridge_path(
    rows: Rows, stats: ColumnStats, strengths: Floats, tolerance: float | None
) -> Iterator[Trained[Floats]]:
    start = None
    for strength in strengths:
        yield (run := train_logistic(linear_objective(rows, stats, strength), stats, None, tolerance, start))
        start = run.parameters


def checked_grid(Cs: Any, name: str = "Cs") -> int | Floats:
    if isinstance(Cs, Integral) and 0 < int(Cs) <= _MOST_VALUES:
        return int(Cs)
    values = np.asarray(Cs)
    if (
        values.ndim != 1
        or values.dtype.kind not in "fiu"
        or not 0 < len(values) <= _MOST_VALUES
        or not ((values > 0) & np.isfinite(values)).all()
    ):
        raise InputError(
            f"{name} takes a list of finite numbers above zero, or how many to choose: 1 to {_MOST_VALUES:,}."
        )
    return values.astype(np.float64)
