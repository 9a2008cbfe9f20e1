"""Rows of text cells, from a file or a sheet, gathered into tables."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

import polars as pl

from separatrix.errors import InputError, option
from separatrix.tables.formats.layout import Layout, Row, filled, is_remark
from separatrix.tables.formats.request import Request, rows_per_batch
from separatrix.tables.legacy_rules import TOTAL_LABELS, LegacyRule
from separatrix.tables.levels import level_key
from separatrix.tables.numbers import MISSING_WORDS, is_missing, is_number
from separatrix.tables.quoting import counted, quoted
from separatrix.tables.table import Table, concatenated, side_by_side

# Gives the rows below the header, in batches of text. The columns that it is given may come as floats instead.
type Frames = Callable[[list[str]], Iterator[pl.DataFrame]]

MOST_FOOTER_ROWS = 6
_PARENTHESIZED = re.compile(r"\s*[(\[].*\d.*[)\]]\s*")
# A number whose point cannot be a separator of thousands, as that of 12.000 can.
SURE_POINT = r"^ *[-+]?(?:0?|[0-9]{4,})\.[0-9]|[0-9]\.(?:[0-9]{0,2}|[0-9]{4,}|[0-9]*[eE].*) *$"


def grid_tables(frames: Frames, layout: Layout, request: Request) -> Iterator[Table]:
    """`frames` is called again if a column that began with plain numbers turns out to hold something else."""
    options, model = request.options, request.model.variables if request.model else ()
    blank = Table(request.name, layout.headings, (), None, True, layout.has_header, layout.delimiter)
    as_text = (*options.categorical, options.group, options.target, *(each.name for each in model if each.levels))
    excluded = {blank.lookup.find(name) for name in as_text if name} | set(blank.names[-1:] if not model else ())
    candidates = [str(at) for at, name in enumerate(blank.names) if name not in excluded]
    is_settled, notes, blank.notes = request.in_batches, list(layout.notes), layout.notes

    def tables() -> Iterator[Table]:
        cast = _Cast(options.decimal, layout.delimiter)
        for frame in frames([] if request.in_batches or options.decimal == "," else list(candidates)):
            numbers = cast.plain_numbers(frame.select(candidates))
            slots, matrix = {name: slot for slot, name in enumerate(numbers.columns)}, side_by_side(numbers, len(frame))
            columns = [slots.get(column.name, column) for column in frame.iter_columns()]
            yield replace(blank, columns=columns, numbers=matrix, decimal_mark=cast.mark, as_written=frame)

    def agreeing() -> Iterator[Table]:
        """The batches, for as long as the same columns hold plain numbers. The others stop being candidates."""
        nonlocal is_settled
        for number, batch in enumerate(each for at, each in enumerate(tables()) if each.rows or not at):
            plain = [str(at) for at, column in enumerate(batch.columns) if isinstance(column, int)]
            is_settled, candidates[:] = not number or (is_settled and plain == candidates), plain
            yield from [batch] * is_settled

    while not is_settled:
        layout.notes[:] = notes
        whole = concatenated(agreeing())
    yield from tables() if request.in_batches else [whole]


class _Cast:
    """Finds, batch after batch, the columns that a cast reads just as the rules for numbers would."""

    def __init__(self, mark: str | None, delimiter: str | None) -> None:
        self.mark, self._delimiter = mark, delimiter
        self._sure: set[str] = set()  # the columns that have shown the decimal mark

    def plain_numbers(self, cells: pl.DataFrame) -> pl.DataFrame:
        self._sure |= set(cells.select(pl.col(pl.Float64)).columns)
        mark, top = self.mark, cells.head(30)
        if not (mark or self._sure or self._delimiter == "," or _matching(top, r"[0-9]\.")):
            mark = "," if _matching(top, SURE_POINT.replace(r"\.", ",")) else None
        cells = cells.select(pl.all().str.replace_many([",", "."], [".", ","])) if mark == "," else cells
        plain = {}
        for text, values in zip(cells, cells.select(pl.all().cast(pl.Float64, strict=False)), strict=True):
            if values.null_count() > text.null_count():
                values = (stripped := text.str.strip_chars()).cast(pl.Float64, strict=False)
                words = stripped.filter(values.is_null()).str.to_lowercase()
                if not words.is_in(list(MISSING_WORDS)).all() or (
                    values.is_null().all() and text.name not in self._sure
                ):
                    continue
            plain[text.name] = values
        self._sure |= _matching(cells.head(30).select(plain.keys() - self._sure), SURE_POINT)
        # A code such as 007, or perhaps twelve thousand.
        doubt = r"^\s*0[0-9]" if self._sure and self._delimiter == "," and mark != "," else r"^\s*0[0-9]|\."
        self._sure |= _matching(
            doubtful := cells.select(_matching(cells.select(plain.keys() - self._sure), doubt)), SURE_POINT
        )
        self.mark = (mark or ".") if self._sure else self.mark
        return pl.DataFrame([values for name, values in plain.items() if name in self._sure or name not in doubtful])


def _matching(cells: pl.DataFrame, pattern: str) -> set[str]:
    return {hits.name for hits in cells.select(pl.col(pl.String).str.contains(pattern).any()) if hits.item()}


def text_frames(rows: Iterable[Row], layout: Layout, request: Request, rows_before: int = 0) -> Iterator[pl.DataFrame]:
    """At least one batch of these rows, which reach the end of the table. An empty cell is null."""
    body = _even_rows(_without_footer(rows, layout, request), layout, request, rows_before)
    size = rows_per_batch(8 * layout.width)
    while True:
        batch = list(islice(body, size))
        columns = zip(*batch, strict=True) if batch else [()] * layout.width
        yield pl.DataFrame(
            [pl.Series(str(at), [cell or None for cell in cells], pl.String) for at, cells in enumerate(columns)]
        )
        if len(batch) < size:
            return


def _even_rows(rows: Iterable[Row], layout: Layout, request: Request, number: int) -> Iterator[Row]:
    """The rows of data, each with one cell for each column. Blank lines and comments are not rows."""
    width = layout.width
    # Whoever asks for predictions expects a line for each row, even for one whose cells are all empty.
    keep_empty = request.in_batches and layout.delimiter is not None
    for row in rows:
        if not any(map(str.strip, row)) and not (keep_empty and len(row) >= width):
            continue
        if len(row) != width and is_remark(row) and len(filled(row)) <= max(1, width // 2):
            continue
        if len(row) < width or filled(row[width:]):
            raise InputError(
                f"In {request.name}, row {number + 1:,} has {counted(len(row), 'cell')} where the table has {width:,}: "
                f"{quoted((layout.delimiter or ',').join(row))}. Fix the row (a cell that holds the delimiter needs "
                f"quotes), or see {option('delimiter')} and {option('skip')}."
            )
        number += 1
        yield row[:width]


def _without_footer(rows: Iterable[Row], layout: Layout, request: Request) -> Iterator[Row]:
    """The rows without the blank ones and the remarks that stand below the data."""
    held, held_filled = deque[Row](), 0
    for row in rows:
        held_filled += any(map(str.strip, row))
        held.append(held[-1] if held and row == held[-1] else row)  # a million blank rows are then held as one
        while held_filled > MOST_FOOTER_ROWS:
            held_filled -= any(map(str.strip, held[0]))
            yield held.popleft()
    while held and (
        not filled(held[-1])
        or _is_footer(held[-1], layout, stands_apart=len(held) > 1 and not filled(held[-2]))
        or (request.has_rule(LegacyRule.TOTALS_BY_LABEL) and _has_total_label(held[-1], layout))
    ):
        if (cells := filled(held.pop())) and not cells[0].startswith(("```", "\x1a")):
            layout.notes.append(f"Skipped the line {quoted(cells[0])} below the table.")
    yield from held


def _is_footer(row: Row, layout: Layout, *, stands_apart: bool) -> bool:
    """Return whether the row is one phrase on a line of its own, such as a source or "(50 rows)"."""
    first, *rest = filled(row)
    is_plain_number = is_number(first) and not any(map(str.isalpha, first))
    if layout.width == 1 or is_plain_number or level_key(first) in layout.first_cells:
        return first.startswith("```")
    # One word might be all that is left of a row in a truncated file.
    has_words = " " in first.strip() and (len(row) == 1 or stands_apart)
    return not rest and (has_words or is_remark(row) or first == "\x1a" or bool(_PARENTHESIZED.fullmatch(first)))


def _has_total_label(row: Row, layout: Layout) -> bool:
    first, *rest = filled(row)
    is_label = level_key(first).rstrip(":") in TOTAL_LABELS and level_key(first) not in layout.first_cells
    return layout.width > 1 and is_label and all(is_number(cell) or is_missing(cell) for cell in rest)
