"""What happened in each row of a table: one label, or a number of events out of a number of trials."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from separatrix.arrays import Floats, Indices, Labels
from separatrix.errors import InputError, option
from separatrix.tables.faults import Faults
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import quoted
from separatrix.tables.roles import Roles, read_amounts
from separatrix.tables.table import Table

EVENT_CLASSES = ("no", "yes")
_NAMES_TRIALS = re.compile(
    r"(?i)(?:n|num|number|no)?[\W_]*(?:n|totals?|trials?|people|persons|patients|subjects|tested|exposed|attempts|at.?risk)"
)
_MOST_SCREENED_COLUMNS = 100


@dataclass(frozen=True)
class Outcomes:
    """Each array has an entry for every row of the table."""

    y: Labels | None
    weights: Floats | None
    events: Floats | None = None  # instead of y: how much of the weight they are
    trial_row_weights: Floats | None = None  # with events, the weight column, which `weights` multiplies by the trials

    @property
    def row_weights(self) -> Floats | None:
        """The values of the weight column."""
        return self.weights if self.events is None else self.trial_row_weights

    def of_rows(self, rows: Indices) -> tuple[Indices, Labels, Floats | None]:
        """A row with both outcomes becomes two."""
        if self.y is not None:
            return rows, self.y[rows], None if self.weights is None else self.weights[rows]
        assert self.events is not None and self.weights is not None
        both = np.column_stack([self.events, self.weights - self.events])[rows].ravel()
        kept = np.flatnonzero(both > 0)
        return rows[kept // 2], kept % 2 == 0, both[kept]


def read_trials(
    table: Table, target: str, name: str, weights: Floats | None, options: ReadOptions, faults: Faults
) -> Outcomes:
    events, trials = (
        read_amounts(table, each, options, what, are_whole=True)
        for each, what in ((target, "events"), (name, "trials"))
    )
    if (excess := events > trials).any():
        row = int(excess.argmax())
        raise InputError(
            f"Row {row + 1:,} has more events than trials: {target} = {events[row]:g}, and {name} = {trials[row]:g}."
        )
    faults.add(np.isnan(events), f"no value for {target}")
    faults.add(~(trials > 0), "no trials")
    each = 1.0 if weights is None else weights
    return Outcomes(None, each * trials, each * events, weights)


def refuse_counts_as_classes(table: Table, roles: Roles) -> None:
    """Whole numbers that never exceed another column are events, if its name or their reaching it says so."""

    def whole(name: str) -> Floats | None:
        if (column := table.column(name)).dtype.is_temporal():
            return None
        values = column.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
        known = values[np.isfinite(values)]
        return values if 2 * len(known) > len(values) and (known >= 0).all() and not (known % 1).any() else None

    if len(table.names) > _MOST_SCREENED_COLUMNS or (events := whole(roles.target)) is None:
        return
    for name in table.names:
        is_named = bool(_NAMES_TRIALS.fullmatch(name))
        if name == roles.target or not (is_named or table.rows < 10_000) or (trials := whole(name)) is None:
            continue
        is_reached = 0 in events and np.any((events == trials) & (events > 1)) and np.nanmax(trials) > np.nanmax(events)
        if not (events > trials).any() and (is_named or is_reached):
            raise InputError(
                f"The target {quoted(roles.target)} looks like a count of events out of {quoted(name)}. If it is, add "
                f"{option('trials', name)}. If its values are classes, add {option('categorical', roles.target)}."
            )
