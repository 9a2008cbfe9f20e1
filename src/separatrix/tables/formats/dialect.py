"""What separates the cells of a text table, and splitting its lines at that."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from separatrix.errors import InputError
from separatrix.tables.formats.request import Request
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.limits import MAX_LINE_BYTES
from separatrix.tables.numbers import is_number
from separatrix.tables.spelling import Names

SPACES = " "  # any run of spaces and tabs
# On a tie the earlier wins: commas inside cells (1,5) are common; semicolons in every row are not.
_CANDIDATES = ("\t", ";", "|", ",")
_BY_NAME = {"tab": "\t", r"\t": "\t", "space": SPACES}
_ONE_COLUMN = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')


def split_rows(lines: Iterable[str], delimiter: str, request: Request) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    if delimiter == SPACES:
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    refuses_ditto = not request.has_rule(LegacyRule.ACCEPT_AMBIGUOUS_CELLS)
    pending: list[str] = []  # the lines of the row that is being read

    def watched() -> Iterator[str]:
        for line in lines:
            pending.append(line)
            yield line
        pending.append("")

    reader, start = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for row in reader:
            if len(pending) > 1:
                if refuses_ditto and _is_ditto(pending, len(row), delimiter):
                    raise InputError(
                        f"In {request.name}, line {start:,} has a cell that is only a quote, which would join it to "
                        "the next lines. If it is a ditto mark, write out its value."
                    )
                # Loose quoting is forgiven within a line. Across lines, it would swallow whole rows.
                next(csv.reader(pending, delimiter=delimiter, skipinitialspace=True, strict=True))
            pending.clear()
            start = reader.line_num + 1
            yield row
    except csv.Error:
        raise InputError(f"In {request.name}, a quotation mark on line {start:,} is never closed.") from None


def _is_ditto(lines: list[str], cell_count: int, delimiter: str) -> bool:
    """Return whether the lines of one quoted record are whole rows, of which the first has a lone quote as a cell."""
    if '"' not in map(str.strip, lines[0].split(delimiter)):
        return False
    unquoted_lines = (re.sub(rf'"[^"{re.escape(delimiter)}][^"]*"', "", line) for line in lines if line.strip())
    split_lines = [line.split() if delimiter == SPACES else line.split(delimiter) for line in unquoted_lines]
    return len(split_lines) > 1 and all(len(cells) == cell_count for cells in split_lines)


def find_delimiter(sample: list[str], request: Request) -> str:
    if chosen := request.options.delimiter:
        return _BY_NAME.get(chosen, chosen)
    if sample and (hint := _EXCEL_HINT.fullmatch(sample[0])) and hint[1] not in '"\0':
        return hint[1]
    lines = [line for line in sample if line.strip()]
    if lines and Names(request.expected).find(lines[0].strip().strip('"')):
        return _ONE_COLUMN
    lines = [line for line in lines if not line.startswith("#")] or lines
    shares = {candidate: _regularity(lines, candidate, request) for candidate in _CANDIDATES}
    best = max(shares, key=shares.__getitem__)
    spaced = _regularity(lines, SPACES, request)
    if spaced > max(shares[best], 0.5) and (shares[best] < 0.5 or best == "\t" or _commas_are_decimal(lines)):
        return SPACES
    return best if shares[best] else ","


def _regularity(lines: list[str], delimiter: str, request: Request) -> float:
    """The share of rows that have the commonest number of cells, if that is two or more."""
    widths: Counter[int] = Counter()
    with suppress(InputError):  # the sample may end inside a quote
        widths.update(map(len, split_rows(lines, delimiter, request)))
    commonest = max((count for width, count in widths.items() if width > 1), default=0)
    return commonest / widths.total() if commonest else 0.0


def _commas_are_decimal(lines: list[str]) -> bool:
    return all(is_number(word) for word in lines[-1].split() if "," in word)
