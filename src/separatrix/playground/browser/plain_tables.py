"""Tables without the full reader, which needs Polars: those that were exported with the site, and plain CSV."""

import csv
import io
import math
from typing import Any

import numpy as np
from msgspec import Struct

from separatrix.errors import InputError
from separatrix.playground.setup import require
from separatrix.playground.sources import MOST_CLASSES_OFFERED, Drawn, chosen_axes
from separatrix.tables.features import Variable
from separatrix.tables.labels import class_values, negative_then_positive
from separatrix.tables.levels import sort_key
from separatrix.tables.numbers import is_missing
from separatrix.tables.quoting import counted, listed, quoted
from separatrix.tables.spelling import unique_names

_PLAIN = "This page reads only plain CSV: UTF-8, a row of names, and numbers such as 1234.5."


class PlainTable(Struct):
    source: str
    cells: dict[str, list[str]]  # by column, with the usual target last
    positive: str | None = None
    variables: dict[str, Variable] = {}
    has_header: bool = True


def read_csv(name: str, content: bytes) -> PlainTable:
    try:
        text = content.decode("utf-8-sig")
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        rows = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) if any(row)]
    except UnicodeDecodeError, csv.Error:
        raise InputError(f"Cannot read {name}. {_PLAIN}") from None
    require(len(rows) > 1, f"{name} has no rows. {_PLAIN}")
    has_header = any(not is_missing(cell) and _number(cell) is None for cell in rows[0][:-1])
    names = [(cell.strip() if has_header else "") or str(at) for at, cell in enumerate(rows[0], 1)]
    for number, row in enumerate(rows := rows[has_header:], 1):
        require(len(row) == len(names), f"Row {number} of {name} has {len(row)} cells, not {len(names)}. {_PLAIN}")
    columns = ([cell.strip() for cell in column] for column in zip(*rows, strict=True))
    return PlainTable(name, dict(zip(unique_names(names), columns, strict=True)), has_header=has_header)


def _number(cell: str) -> float | None:
    try:
        return value if math.isfinite(value := float(cell)) and "_" not in cell else None
    except ValueError:
        return None


def _holds_numbers(cells: list[str]) -> bool:
    """Mostly. Rows that are just counted are no measurement."""
    values = [_number(cell) for cell in cells[:1000] if not is_missing(cell)]
    is_count = len(values) > 20 and values[0] in (0, 1) and values == [values[0] + at for at in range(len(values))]
    return 2 * values.count(None) < len(values) and not is_count


def plain_points(table: PlainTable, query: dict[str, str], seed: int) -> dict[str, Any]:
    """As `table_points` gives them."""
    target = query.get("target", usual := list(table.cells)[-1])
    require(target in table.cells, f"{table.source} has no column {quoted(target)}.")
    numbers = [name for name, cells in table.cells.items() if name != target and _holds_numbers(cells)]
    axes = chosen_axes([query.get(axis, "") for axis in ("x1", "x2")], numbers)
    classes = class_values(sorted(set(table.cells[target]), key=sort_key))
    choices = {"targets": list(table.cells), "target": target, "numbers": numbers, "axes": axes}
    choices["classes"] = classes if len(classes) <= MOST_CLASSES_OFFERED else []
    try:
        found = f"{table.source} has {counted(len(axes), 'such column')} besides the target"
        require(len(axes) == 2, f"The playground draws two columns of numbers, and {found}. {_PLAIN}")
        labels = _labels(target, classes, query.get("positive", table.positive if target == usual else None))
        return {
            "choices": choices | {"positive": labels[1]},
            **_points(table, target, set(classes), axes, labels, seed),
        }
    except InputError as error:
        return {"choices": choices, "error": str(error)}


def _labels(target: str, classes: list[str], positive: str | None) -> tuple[str, ...]:
    require(len(classes) > 1, f"The target {quoted(target)} has only one value. A boundary needs two classes.")
    if positive is not None and positive in classes:
        others = [each for each in classes if each != positive]
        return others[0] if len(others) == 1 else f"not {positive}", positive
    what = f"The target {quoted(target)} has {len(classes):,} values, not two: {listed(classes)}."
    require(len(classes) == 2, f"{what} Choose the class to set against the rest.")
    return negative_then_positive(*classes)


def _points(
    table: PlainTable, target: str, classes: set[str], axes: list[str], labels: tuple[str, ...], seed: int
) -> dict[str, Any]:
    kept = []
    for number, (label, *cells) in enumerate(zip(*(table.cells[name] for name in (target, *axes)), strict=True), 1):
        place = list(map(_number, cells))
        for name, cell, value in zip(axes, cells, place, strict=True):
            if value is None and not is_missing(cell):
                raise InputError(f"In row {number}, {quoted(name)} has {quoted(cell)}, which is not a plain number.")
        if None not in place and label in classes:
            kept.append([*place, label == labels[1], number])
    rows, count = np.array(kept, float).reshape(-1, 4), len(table.cells[target])
    require(0 < rows[:, 2].sum() < len(rows), "The rows that have both columns are not of two classes.")
    notes = [f"Read {table.source}: {counted(len(rows), 'row')}."]
    notes += [f"Left out {counted(count - len(rows), 'row')} with an empty cell."] * (len(rows) < count)
    variables = tuple(table.variables.get(name, Variable(name)) for name in axes)
    drawn = Drawn(
        rows[:, :2], rows[:, 2] == 1, rows[:, 3].astype(np.int64), variables, target, labels, table.has_header
    )
    return drawn.to_json(notes, seed)
