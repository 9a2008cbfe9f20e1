"""Spreadsheets: xlsx, and also xls, xlsb and ods."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import dropwhile
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from separatrix.errors import InputError, option
from separatrix.tables.formats.grid import grid_tables, text_frames
from separatrix.tables.formats.layout import filled, find_layout
from separatrix.tables.formats.request import Request, reading_as
from separatrix.tables.limits import MAX_SHEET_CELLS
from separatrix.tables.quoting import listed, quoted
from separatrix.tables.spelling import Names
from separatrix.tables.table import Table

_SAMPLE_ROWS = 200
_LAST_CELL = re.compile(rb'<dimension ref="(?:[A-Z]+\d+:)?([A-Z]+)(\d+)"')
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def workbook_tables(path: Path, request: Request) -> Iterator[Table]:
    notes: list[str] = []
    with reading_as("a workbook", request.name), path.open("rb") as file:
        _refuse_vast_sheets(path, request.name)
        book = CalamineWorkbook.from_filelike(file)
        cells = _cells(book, sheet := _choose_sheet(book, request, notes))[request.options.skip :]
    rows = [list(map(_as_typed, row)) for row in cells]
    margin = min((next(at for at, cell in enumerate(row) if cell) for row in rows if any(row)), default=0)
    rows = [row[margin:] for row in dropwhile(lambda row: not any(row), rows)]
    layout = find_layout(rows[:_SAMPLE_ROWS], request, None, notes)
    for table in grid_tables(lambda _: text_frames(rows[layout.first_row :], layout, request), layout, request):
        yield replace(table, sheet=sheet, sheets=book.sheet_names)


def _choose_sheet(book: CalamineWorkbook, request: Request, notes: list[str]) -> str:
    """The sheet asked for, or else the first that holds a table."""
    if (wanted := request.options.sheet) is not None:
        by_position = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
        if wanted in by_position and wanted not in book.sheet_names:
            return by_position[wanted]
        return Names(book.sheet_names).require(wanted, f"{request.name} has no sheet")
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ] or book.sheet_names
    if len(names) == 1:
        return names[0]
    sizes = {name: _table_cells(book, name) for name in names}
    # A cover page or a codebook is far smaller than the data.
    chosen = next(name for name in names if 4 * sizes[name] >= max(sizes.values()))
    if others := [name for name in names if name != chosen and sizes[name]]:
        notes.append(f"Read the sheet {quoted(chosen)}. For another ({listed(others)}), add {option('sheet')}.")
    return chosen


def _cells(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    """The cells from A1 on. One that is merged down a column gives its value to each of its rows."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    cells = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in merged:
        for row in cells[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = cells[top][left : left + 1]
    return cells


def _table_cells(book: CalamineWorkbook, name: str) -> int:
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=_SAMPLE_ROWS)
    counts = [len(filled(list(map(str, row)))) for row in rows]
    return sum(count for count in counts if count > 1) or min(sum(counts), 1)


def _as_typed(cell: object) -> str:
    """A cell as text that reads back as the same value, so that sheets and text files take one path."""
    cell = cell / timedelta(days=1) if isinstance(cell, timedelta) else cell
    text = str(cell)
    if isinstance(cell, float):
        return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text.removesuffix(".0")
    return text


def _refuse_vast_sheets(path: Path, name: str) -> None:
    """The library makes room for every cell up to the farthest one, and cannot survive failing to."""
    if not zipfile.is_zipfile(path):
        return
    archive = zipfile.ZipFile(path)
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and (last := _LAST_CELL.search(archive.open(member).read(4096))):
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last[1])))
            if columns * int(last[2]) > MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet of {name} reaches cell {(last[1] + last[2]).decode()}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the unused rows and columns, or save it as CSV."
                )
