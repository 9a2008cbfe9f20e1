"""The rows that cannot be used, each with the first reason found."""

import numpy as np
import polars as pl

from separatrix.arrays import Indices, Mask
from separatrix.tables.quoting import quoted
from separatrix.tables.table import cell_text


class Faults:
    def __init__(self, rows: int) -> None:
        self._codes = np.zeros(rows, np.int32)
        self._reasons: list[tuple[str, pl.Series | None]] = [("", None)]

    def add(self, rows: Mask, reason: str, showing: pl.Series | None = None) -> None:
        """`reason` completes "3 rows with ...". `showing` is the column whose cell explains it."""
        if (new := rows & (self._codes == 0)).any():
            self._codes[new] = len(self._reasons)
            self._reasons.append((reason, showing))

    @property
    def usable_rows(self) -> Indices:
        return np.flatnonzero(self._codes == 0)

    def tally(self) -> dict[str, int]:
        counts = np.bincount(self._codes, minlength=len(self._reasons))[1:].tolist()
        return {reason: count for (reason, _), count in zip(self._reasons[1:], counts, strict=True)}

    def __str__(self) -> str:
        return ", ".join(f"{count:,} with {reason}" for reason, count in self.tally().items())

    def explanations(self) -> dict[int, str]:
        """For each row that cannot be used, why."""
        reasons = {row: self._reasons[self._codes[row]] for row in np.flatnonzero(self._codes).tolist()}
        return {
            row: reason if column is None else f"{reason}: {quoted(cell_text(column[row]))}"
            for row, (reason, column) in reasons.items()
        }
