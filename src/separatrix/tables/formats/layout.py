"""Where the table sits in a grid of cells: below which titles, under which header, how many columns wide."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from separatrix.errors import InputError, option
from separatrix.tables.dates import is_date
from separatrix.tables.formats.request import Request
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.levels import level_key
from separatrix.tables.limits import MAX_TEXT_COLUMNS
from separatrix.tables.numbers import is_missing, is_number
from separatrix.tables.quoting import counted, listed, quoted
from separatrix.tables.spelling import Names

type Row = Sequence[str]

_MOST_TITLE_ROWS = 40
_CELLS_JUDGED = 6_000
_MAX_HEADER_ROW_COUNT = 4
_REMARK = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]|N/A)|```|sep=)")
_RULE = re.compile(r"[-:=+ ]{3,}")
_NO_UNIT = re.compile(r"-*|[(\[].*[)\]]")


@dataclass(frozen=True)
class Layout:
    headings: list[str]  # one for each column; empty where it has no name
    has_header: bool
    first_row: int  # the index of the first row of data
    delimiter: str | None
    first_cells: frozenset[str]  # how the sampled rows of data begin
    notes: list[str]  # shared by the tables that are read with this layout

    @property
    def width(self) -> int:
        return len(self.headings)


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell.strip()]


def is_remark(row: Row) -> bool:
    return bool(row and _REMARK.match(row[0]))


def find_layout(sample: Sequence[Row], request: Request, delimiter: str | None, notes: list[str]) -> Layout:
    """`sample` is the first rows of the grid, blank ones included."""
    places = [index for index, row in enumerate(sample) if filled(row)]
    if not places:
        raise InputError(f"{request.name} is empty.")
    rows = [sample[index] for index in places]
    length = _usual_length(rows)
    if length > MAX_TEXT_COLUMNS:
        raise InputError(f"{request.name} has {length:,} columns, past the limit of {MAX_TEXT_COLUMNS:,}.")
    body = _Body(rows, length)
    top, has_header = _find_top(rows, body, request)

    header_rows = range(top, top + has_header)
    if has_header and not request.has_rule(LegacyRule.SINGLE_HEADER_ROW):
        header_rows = _find_header_rows(rows, top, body)
    top, header = _choose_names(rows, header_rows, top, request) if has_header else (top, [])
    if header and is_remark(header) and _is_commented_header(header, length, delimiter):
        header = header[1:] if len(header) > length else [header[0].lstrip("# "), *header[1:]]
    first = header_rows.stop
    if header and len(header) == length - 1 and _starts_with_row_names(rows[first:], delimiter):
        header.insert(0, "")
    if titles := [row for row in rows[:top] if not row[0].startswith(("sep=", "```"))]:
        notes.append(f"Skipped {counted(len(titles), 'line')} above the table, from {quoted(filled(titles[0])[0])}.")
    if first > top + 1:
        notes.append(f"The header has {first - top} rows. The last begins with {quoted(filled(rows[first - 1])[0])}.")
    if has_header and first + 1 < len(rows) and (body.is_units(rows[first]) or _is_dashes(rows[first], request)):
        notes.append(f"Skipped the row of units below the header: {listed(filled(rows[first]), 4)}.")
        first += 1

    # A header sets the width, so that a row with a cell too many is an error and not a nameless column.
    width = len(header) if has_header else length
    while width and not (header[width - 1 : width] and header[width - 1].strip()):
        if any(len(row) >= width and row[width - 1].strip() for row in rows[first:]):
            break
        width -= 1
    headings = (header + [""] * width)[:width]
    first_cells = frozenset(level_key(filled(row)[0]) for row in rows[first:-1] if len(row) >= width)
    return Layout(headings, has_header, places[first - 1] + 1 if first else 0, delimiter, first_cells, notes)


def _is_dashes(row: Row, request: Request) -> bool:
    """Return whether `row` is a row of units in which no column has one."""
    return not request.has_rule(LegacyRule.SINGLE_HEADER_ROW) and all(cell.strip() == "-" for cell in filled(row))


def _find_header_rows(rows: list[Row], top: int, body: _Body) -> range:
    """Return the indices of the header's rows. Survey exports put the question, and more, below each name."""
    stop = top + 1
    while stop < min(top + _MAX_HEADER_ROW_COUNT, len(rows) - 2) and body.is_subheader(rows, stop):
        stop += 1
    return range(top, stop)


def _choose_names(rows: list[Row], header_rows: range, top: int, request: Request) -> tuple[int, list[str]]:
    """Return the index of the header row that names the columns, and the names."""
    if len(header_rows) == 1:
        return top, list(rows[top])
    expected_names = request.expected or list(filter(None, [request.options.target]))
    if (offset := _row_naming(expected_names, rows[top : header_rows.stop])) is not None:
        return top + offset, list(rows[top + offset])
    for index in header_rows:
        cells = rows[index][0 if rows[index][0].strip() else 1 :]  # the corner above a row index is blank
        if len(set(filled(cells))) == len(cells):
            return index, list(rows[index])
    # No row tells the columns apart. The first names groups of columns, and is blank where a group continues.
    groups = list(rows[top])
    for index in range(1, len(groups)):
        groups[index] = groups[index].strip() or groups[index - 1]
    return top, [" ".join(filled(pair)) for pair in zip(groups, rows[top + 1], strict=False)]


def _usual_length(rows: list[Row]) -> int:
    lengths = Counter(len(row) for row in [row for row in rows if not is_remark(row)] or rows)
    return max(lengths, key=lambda length: (lengths[length] if length > 1 else lengths[1] / 3, length))


def _is_commented_header(header: Row, length: int, delimiter: str | None) -> bool:
    """NumPy writes `# a,b,y`. A column that is called `#` or `# of rooms` is left alone."""
    if len(header) > length:
        return header[0] == "#"
    return delimiter is not None and header[0].startswith("# ") and " " not in header[0][2:].strip()


def _starts_with_row_names(rows: list[Row], delimiter: str | None) -> bool:
    """R writes no heading above its row names. They must not be confused with the 1 of a stray `1,5`."""
    firsts = [row[0] for row in rows]
    if len(rows) < 3 or len(set(firsts)) < len(rows) or not any(row[-1].strip() for row in rows):
        return False
    if delimiter == "," and any(map(str.isdigit, firsts)):
        return firsts == [str(number) for number in range(1, len(rows) + 1)]
    return all(first.isdigit() or not is_number(first) for first in firsts)


def _is_quantity(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


class _Votes(NamedTuple):
    """How many of a row's cells are..."""

    numbers: int  # numbers or dates, in a column of them
    repeats: int  # found again in the same column
    mismatches: int  # words among numbers, or unlike the few values that their column repeats


class _Body:
    """What the rows of data look like, column by column, so that a row of names stands out."""

    def __init__(self, rows: list[Row], length: int) -> None:
        self.length = length
        self._rows = [row for row in rows if len(row) == length]
        self._used = sum(any(row[at].strip() for row in self._rows) for at in range(length))
        judged = sorted({*range(min(length, 30)), *range(max(length - 30, 0), length)})
        lower = self._rows[1:][-max(8, _CELLS_JUDGED // len(judged)) :]
        self._numeric: set[int] = set()
        self._values: dict[int, Counter[str]] = {}
        for at in judged:
            cells = [row[at] for row in lower if not is_missing(row[at])]
            if cells and 2 * sum(map(_is_quantity, cells[-20:])) >= len(cells[-20:]):
                self._numeric.add(at)
            self._values[at] = Counter(level_key(row[at]) for row in self._rows if row[at].strip())

    def votes(self, row: Row) -> _Votes:
        numbers = repeats = mismatches = 0
        for at, values in self._values.items():
            if at >= len(row) or not row[at].strip() or (at in self._numeric and is_missing(row[at])):
                continue
            if row[at] == "y" and row.count("y") == 1 and "n" in values:
                continue  # a target called y often holds y and n, so this says nothing either way
            key = level_key(row[at])
            others = values - Counter([key] if len(row) == self.length else [])
            if at in self._numeric and not _is_quantity(row[at]):
                mismatches += 1
                continue
            numbers += at in self._numeric
            repeats += key in others
            mismatches += at not in self._numeric and key not in others and 0 < 2 * len(others) <= others.total()
        return _Votes(numbers, repeats, mismatches)

    def fullness(self, row: Row) -> int:
        """How many columns the row has something for. The corner above an index is often blank."""
        count = len(filled(row))
        return min(self._used, count + (count > 1 and not row[0].strip()))

    def could_be_header(self, row: Row) -> bool:
        if is_remark(row) and len(row) - (row[0] == "#" and len(row) > self.length) != self.length:
            return False
        return 2 * self.fullness(row) > self._used

    def is_data(self, row: Row) -> bool:
        if len(row) != self.length and (is_remark(row) or len(filled(row)) == 1):
            return False
        votes = self.votes(row)
        return max(votes.numbers, votes.repeats) > votes.mismatches and not self.is_numbered_header(row)

    def is_names(self, row: Row) -> bool:
        if not self.could_be_header(row) or any(map(_is_quantity, row)):
            return False
        votes = self.votes(row)
        return votes.mismatches > votes.repeats

    def is_numbered_header(self, row: Row) -> bool:
        """Names such as 0, 1, 2 or 2019, 2020 or wavelengths: numbers that rise in even steps."""
        if len(self._rows) < 5 or row is not self._rows[0]:
            return False
        values = [float(cell) for cell in row[:200] if re.fullmatch(r" *-?[0-9]+(\.[0-9]+)? *", cell)]
        steps = {round(after - before, 6) for before, after in pairwise(values)}
        if len(steps) != 1 or not min(steps) > 0:
            return False
        if self.votes(row).mismatches:
            return len(values) >= 3 or (steps == {1} and (values[0] == 0 or values[0] > 1900))
        last_is_unique = self._values[self.length - 1][level_key(row[-1])] == 1
        return len(values) >= 3 and values[0] in (0, 1) and steps == {1} and last_is_unique

    def is_subheader(self, rows: list[Row], index: int) -> bool:
        """Return whether the row at `index` is text that none of the rows below it has in the same column."""
        row = rows[index]
        if len(row) != self.length or len(filled(row)) <= max(self.length / 2, 1) or any(map(_is_quantity, row)):
            return False
        if all(_NO_UNIT.fullmatch(cell.strip()) or _RULE.fullmatch(cell) or is_number(f"1{cell}") for cell in row):
            return False  # a row of units, which must not give the names
        rows_below = [other for other in rows[index + 1 :] if len(other) == self.length]
        is_repeated = any(
            row[column].strip() and level_key(row[column]) in {level_key(other[column]) for other in rows_below}
            for column in self._values
        )
        return not is_repeated and self.votes(row).mismatches > 0

    def is_units(self, row: Row) -> bool:
        """Whether it is a row such as `kg, -, (years)`, or a rule of dashes."""
        if all(_RULE.fullmatch(cell) for cell in filled(row)):
            return True
        votes = self.votes(row)
        texts = (cell.strip() for at, cell in enumerate(row) if at in self._values and at not in self._numeric)
        if votes.numbers or not votes.mismatches or not all(map(_NO_UNIT.fullmatch, texts)):
            return False
        return votes.mismatches > 1 or any(cell[0] in "([" or is_number(f"1{cell}") for cell in filled(row))


def _find_top(rows: list[Row], body: _Body, request: Request) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header."""
    header_option = request.options.header
    upper = rows[: _MOST_TITLE_ROWS if request.options.skip is None else 1]
    if header_option is not False and (top := _row_naming(request.expected, upper)) is not None:
        return top, True

    # Lines such as `Exported,2024-05-01` can pass for data, but are less full than the names below them.
    names = next((at for at, row in enumerate(upper) if body.is_names(row)), None)
    needed = 0 if names is None else body.fullness(upper[names])
    data = (at for at, row in enumerate(upper) if at > (names or 0) or body.fullness(row) >= needed)
    first_data = next((at for at in data if body.is_data(upper[at])), None)
    above = [at for at, row in enumerate(upper[:first_data]) if body.could_be_header(row)]
    if not above and first_data and len(filled(last := upper[first_data - 1])) > 1 and not is_remark(last):
        above = [first_data - 1]  # too few names for the rows: an error to show, not a title to skip
    if not above:
        return first_data or 0, bool(header_option)
    top = max(above, key=lambda at: (body.fullness(rows[at]), not is_remark(rows[at]), at == names))
    return top, _is_header(rows[top], body, request) if header_option is None else header_option


def _row_naming(columns: list[str], rows: list[Row]) -> int | None:
    """The row that holds most of these names. Those that could be the numbers of unnamed columns do not count."""
    width = max(map(len, rows), default=0)
    names = Names(name for name in columns if not name.isdecimal() or int(name[:9]) > width)
    for at, row in enumerate(rows if columns else ()):
        if 2 * sum(names.find(cell.lstrip("# ")) is not None for cell in row) > len(columns):
            return at
    return None


def _is_header(row: Row, body: _Body, request: Request) -> bool:
    """For a first row that is not plainly data."""
    votes = body.votes(row)
    if not votes.mismatches:
        trained_without = request.model is not None and all(map(str.isdigit, request.expected))
        return body.is_numbered_header(row) or not (trained_without or any(map(_is_quantity, row)))
    if votes.repeats >= votes.mismatches and not body.is_numbered_header(row):
        raise InputError(
            f"The first row of {request.name} ({listed(filled(row), 4)}) could be column names or data. "
            f"Add {option('header', True)} or {option('header', False)}."
        )
    return True
