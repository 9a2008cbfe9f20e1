"""Parsing a training column of text as numbers or dates, and refusing cells that have a second reading."""

import re

import numpy as np

from separatrix.arrays import Floats, Mask
from separatrix.errors import InputError, option
from separatrix.tables.features import Variable
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.numbers import is_currency, unit_key
from separatrix.tables.options import ReadOptions
from separatrix.tables.quantities import Notations, Quantities
from separatrix.tables.quoting import counted, listed, quoted
from separatrix.tables.table import Table

_INTEGER_PAIR = re.compile(r"\s*(\d+),(\d+)\s*")


def get_header_advice(table: Table, options: ReadOptions) -> str:
    """Return advice for an error that a header row causes when it is taken for data, or "" if that cannot be."""
    if table.has_header or options.header is not None:
        return ""
    return f" If the first row holds column names, add {option('header', True)}."


class NumberParser:
    """Parses the text columns of one table. `is_labelled` marks the rows whose cells must be valid."""

    def __init__(self, table: Table, options: ReadOptions, notations: Notations, is_labelled: Mask) -> None:
        self._table = table
        self._options = options
        self._notations = notations
        self._is_labelled = is_labelled
        self._accepts_ambiguity = LegacyRule.ACCEPT_AMBIGUOUS_CELLS in options.legacy_rules
        self.default_mark = "," if notations.decimal_comma else None
        self.notes: list[str] = []

    def parse(self, name: str, column: Quantities, is_declared_numeric: bool) -> tuple[Variable, Floats]:
        notation = self._notations.settle(name, column)
        values, is_stray = column.read(notation)
        self._refuse_strays(name, column, is_stray & self._is_labelled)
        if column.dated:
            return Variable(name, "date", notation=notation), values
        unit = self._find_unit(name, column, values)
        if notation == "," and not (is_declared_numeric or self._options.decimal or self._accepts_ambiguity):
            self._refuse_multiple_choice(name, column)
        ambiguous_row = None if self._options.decimal else column.doubtful_row()
        if ambiguous_row is not None and (notation == "," or self._table.delimiter == ";"):
            reading = f"{quoted(column.cell(ambiguous_row))} was read as {values[ambiguous_row]:.15g}"
            self.notes.append(f"In {name}, {reading}, to agree with the other columns.")
        if notation != "," and not any("," in spelling for spelling in column.spellings):
            notation = None if notation else self.default_mark
        return Variable(name, notation=notation, unit=unit), values

    def _refuse_strays(self, name: str, column: Quantities, is_stray: Mask) -> None:
        if not is_stray.any():
            return
        row = int(is_stray.argmax())
        other_count = int(is_stray.sum()) - 1
        others = f" (and {counted(other_count, 'more such row')})" if other_count else ""
        header_advice = get_header_advice(self._table, self._options) if row == 0 else ""
        raise InputError(
            f"Column {quoted(name)} holds {'dates' if column.dated else 'numbers'}, but row {row + 1:,} has "
            f"{quoted(column.cell(row))}{others}. Fix the cell, leave it empty, {_list_remedies(name)}.{header_advice}"
        )

    def _find_unit(self, name: str, column: Quantities, values: Floats) -> str:
        """Return the column's unit. A bare number beside "45 k" may be in thousands or not, so that is refused."""
        if not column.named_units:
            return ""
        codes = column.codes[self._is_labelled & (values != 0)]
        used_units = {column.units[code] for code in np.unique(codes).tolist()}
        units = sorted(filter(None, used_units)) or column.named_units[:1]
        may_be_omitted = is_currency(units[0]) or (self._accepts_ambiguity and units != ["%"])
        if len(set(map(unit_key, units))) > 1:
            mixture = listed(units)
        elif "" in used_units and len(used_units) > 1 and not may_be_omitted:
            examples = [column.spellings[column.units.index(unit)] for unit in (units[0], "")]
            mixture = f"{listed(units)} and none, as in {quoted(examples[0])} and {quoted(examples[1])}"
        else:
            self.notes.append(f"The numbers in {name} are taken as written, in {units[0]}.")
            return units[0]
        raise InputError(f"Column {quoted(name)} mixes units: {mixture}. Write it in one unit, {_list_remedies(name)}.")

    def _refuse_multiple_choice(self, name: str, column: Quantities) -> None:
        """Refuse cells such as "1,2" where they may be the list of a multiple-choice answer."""
        cells = [spelling for spelling in column.spellings if "," in spelling]
        matches = list(map(_INTEGER_PAIR.fullmatch, cells))
        if not cells or not all(matches):
            return
        pairs = [(match[1], match[2]) for match in matches if match]
        rising_count = sum(0 < int(first) < int(second) for first, second in pairs)
        has_single_choices = any(spelling.strip().isdecimal() for spelling in column.spellings)
        are_half_points = {second for _, second in pairs} == {"5"}
        are_short = all(len(second) == 1 or second in column.spellings for _, second in pairs)
        # Of decimal numbers, about half have a last digit above the first, and some end in 0.
        are_choice_lists = (
            has_single_choices and are_short and not are_half_points and 4 * rising_count >= 3 * len(pairs)
        )
        if self._table.delimiter == ";":
            are_choice_lists &= all(second in column.spellings for _, second in pairs)  # the usual decimal mark there
        if self._notations.has_decimal_point or are_choice_lists:
            raise InputError(
                f"In column {quoted(name)}, {quoted(cells[0])} may be a decimal number or a list of choices. For a "
                f"number, add {option('numeric', name)}. Otherwise, {_list_remedies(name)}."
            )


def _list_remedies(name: str) -> str:
    return f"read the column as categories with {option('categorical', name)}, or leave it out with {option('drop')}"
