"""A text column read as numbers or dates, and the choice between notations such as 1,234 and 01/02/2024."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from separatrix.arrays import Floats, Indices, Mask
from separatrix.errors import InputError, option
from separatrix.tables.dates import parse_dates
from separatrix.tables.numbers import is_missing, parse_numbers
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import quoted
from separatrix.tables.table import Table, distinct_cells


@dataclass(frozen=True, eq=False)
class Quantities:
    """The value of each spelling in a column under each notation; NaN where that notation gives none."""

    spellings: list[str]
    codes: Indices  # which spelling each row has
    by_notation: dict[str, Floats]
    units: list[str | None]  # of each spelling that is a number
    dated: bool = False

    @classmethod
    def of(cls, column: pl.Series, dated: bool = False) -> Self:
        spellings, codes = distinct_cells(column)
        if dated:
            return cls(spellings, codes, parse_dates(pl.Series(spellings, dtype=pl.String)), [], dated)
        by_mark, units = parse_numbers(pl.Series(spellings, dtype=pl.String))
        return cls(spellings, codes, by_mark, units.to_list())

    def cell(self, row: int) -> str:
        return self.spellings[int(self.codes[row])]

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.codes, minlength=len(self.spellings))

    @cached_property
    def named_units(self) -> list[str]:
        return sorted(filter(None, set(self.units)))

    @cached_property
    def readable(self) -> Mask:
        """The spellings that some notation makes sense of."""
        return np.asarray(~np.isnan(list(self.by_notation.values())).all(axis=0))

    @cached_property
    def missing(self) -> Mask:
        pairs = zip(self.spellings, self.readable.tolist(), strict=True)
        return np.array([not is_readable and is_missing(spelling) for spelling, is_readable in pairs], bool)

    @cached_property
    def fitting(self) -> list[str]:
        """The notations that read the most rows."""
        read = {name: self.counts[~np.isnan(values)].sum() for name, values in self.by_notation.items()}
        return [name for name in read if read[name] == max(read.values())]

    @property
    def evident(self) -> str | None:
        return self.fitting[0] if len(self.fitting) == 1 else None

    def doubtful_row(self) -> int | None:
        """The first row whose value depends on which of the fitting notations is meant."""
        values = np.array([self.by_notation[name] for name in self.fitting])
        differs = ~np.isclose(values, values[0], rtol=0, atol=0, equal_nan=True).all(axis=0)[self.codes]
        return int(differs.argmax()) if differs.any() else None

    def read(self, notation: str | None) -> tuple[Floats, Mask]:
        """The value of each row, and the rows that are neither readable in this notation nor missing."""
        values = self.by_notation.get(notation or self.fitting[0], np.full(len(self.spellings), np.nan))
        return values[self.codes], (np.isnan(values) & ~self.missing)[self.codes]


class Notations:
    """Settles each column's notation: by option, by its own cells, by the other columns, or by custom."""

    def __init__(self, table: Table, options: ReadOptions, columns: Iterable[Quantities]) -> None:
        self._options, self._delimiter = options, table.delimiter
        self._shown = {table.decimal_mark, *(column.evident for column in columns)}
        self.has_decimal_point = "." in self._shown
        # Whether that is the habit of the file as a whole.
        self.decimal_comma = options.decimal == "," or self._shown & {".", ","} == {","}

    def chosen(self, column: Quantities) -> str | None:
        return self._options.dates if column.dated else self._options.decimal

    def settle(self, name: str, column: Quantities, before: str | None = None, first_row: int = 1) -> str | None:
        """The notation to read `column` in, or None if it makes no difference.

        `before` is the notation that the column had in the model's training data.
        """
        if chosen := self.chosen(column) or column.evident:
            return chosen
        row = column.doubtful_row()
        if row is None:
            return None
        shown = [notation for notation in column.fitting if notation in self._shown]
        cell = column.cell(row)
        # The file's decimal commas do not outvote a column that had thousands commas in training.
        if len(shown) == 1 and not (before == "." and shown == [","] and "," in cell):
            return shown[0]
        if presumed := None if shown else before if column.dated else self._presumed_mark(cell, before):
            return presumed
        where = f"In column {quoted(name)}, row {first_row + row:,}, {quoted(cell)}"
        if column.dated:
            choices = " or ".join(option("dates", order) for order in column.fitting)
            raise InputError(f"{where} does not show the order of day, month and year. Add {choices}.")
        raise InputError(
            f"{where} could have a decimal mark or a thousands separator. Name the decimal mark with "
            f"{option('decimal', '.')} or {option('decimal', ',')}"
        )

    def _presumed_mark(self, cell: str, before: str | None) -> str | None:
        # Where the decimal mark is a comma, spreadsheets separate their cells with something else.
        if self._delimiter == ",":
            return None if before == "," else "."
        return before or ("." if "." in cell and self._delimiter != ";" else None)
