"""Two columns of a table as points, by the reader that the command line uses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs

from separatrix.arrays import Floats
from separatrix.errors import InputError, option
from separatrix.playground.setup import require
from separatrix.playground.sources import MOST_CLASSES_OFFERED, REAL_SETS, Drawn, chosen_axes
from separatrix.tables.builtin import builtin_table
from separatrix.tables.dataset import Dataset
from separatrix.tables.formats import read_table
from separatrix.tables.formats.streams import Upload
from separatrix.tables.kinds import holds_numbers, is_identifier, is_repeated_identifier
from separatrix.tables.labels import class_values
from separatrix.tables.levels import Levels
from separatrix.tables.loading import dataset_from_table
from separatrix.tables.options import DEFAULTS, ReadOptions
from separatrix.tables.quoting import counted, listed, quoted
from separatrix.tables.roles import assign_roles
from separatrix.tables.table import Table
from separatrix.views.reading import reading_lines


@dataclass(frozen=True)
class Opening:
    """What the command line named: a generated set, a table, or nothing."""

    options: ReadOptions = DEFAULTS
    generated: str | None = None
    table: Table | None = None
    source: str | None = None  # as typed


def table_answer(opening: Opening, query: dict[str, str], content: bytes) -> dict[str, Any]:
    """`name` only labels an upload in messages. It is never opened."""
    source, options = query.get("source", "upload"), ReadOptions(seed=opening.options.seed, sheet=query.get("sheet"))
    if source == "given" and opening.table:
        table, options = opening.table, opening.options
        if opening.source and opening.source != "-" and query.get("sheet", table.sheet) != table.sheet:
            # The options name the columns of the first sheet.
            table = read_table(opening.source, options := ReadOptions(seed=options.seed, sheet=query["sheet"]))
    elif source in REAL_SETS:
        table = builtin_table(source, options.seed)
    else:
        require(source == "upload", "There is no such table.")
        table = read_table(Upload(query.get("name", "the file"), content), options)
    if "target" in query:
        options = structs.replace(options, target=query["target"], positive=query.get("positive"))
    try:
        return table_points(table, options, tuple(query[axis] for axis in ("x1", "x2") if axis in query))
    except InputError as error:
        if len(table.sheets) < 2:
            raise
        return {"choices": {"sheets": table.sheets, "sheet": table.sheet}, "error": str(error)}


def table_points(table: Table, options: ReadOptions, wanted: tuple[str, ...] = ()) -> dict[str, Any]:
    """The `wanted` two columns, or else the first two of numbers, and what else could be picked.

    A fault that another choice might fix is returned beside the choices, under "error".
    """
    roles = assign_roles(table, options)
    categorical, numeric = (set(map(table.require, names)) for names in (options.categorical, options.numeric))
    numbers = [name for name in roles.features if name not in categorical and holds_numbers(table, name)]
    numbers = [name for name in numbers if name in numeric or not is_identifier(name, table)]
    axes = chosen_axes(wanted, numbers)
    choices = {
        "targets": [name for name in table.names if name not in roles.left_out],
        "target": roles.target,
        "sheets": table.sheets,
        "sheet": table.sheet,
        "numbers": numbers,
        "axes": axes,
        "classes": _classes(table, roles.target),
    }
    try:
        dataset = _dataset(table, options, roles.features, axes)
        return {"choices": choices | {"positive": str(dataset.classes[1])}, **_points(table, dataset, axes)}
    except InputError as error:
        return {"choices": choices, "error": str(error)}


def _classes(table: Table, target: str) -> list[str]:
    """The target's values, if they are few enough to pick the positive class from."""
    names = class_values(Levels.found_in(table.column(target)).names)
    return names if len(names) <= MOST_CLASSES_OFFERED else []


def dataset_of(table: Table, options: ReadOptions, features: list[str], kept: list[str]) -> Dataset:
    """The other columns are dropped, so that a gap in one of them costs no row."""
    unused = tuple(name for name in features if name not in kept)
    numeric = (*options.numeric, *(name for name in kept if is_repeated_identifier(name, table)))  # an axis is no group
    return dataset_from_table(
        table, structs.replace(options, drop=options.drop + unused, numeric=numeric, reference=())
    )


def _dataset(table: Table, options: ReadOptions, features: list[str], axes: list[str]) -> Dataset:
    if len(axes) < 2:
        dataset_from_table(table, options)  # any fault of the file itself explains more than the one below
        raise InputError(
            f"The playground draws two columns of numbers, and {table.source} has "
            f"{counted(len(axes), 'such column')} besides the target."
        )
    dataset = dataset_of(table, options, features, axes)
    if len(classes := dataset.classes.tolist()) > 2:
        raise InputError(
            f"The target {quoted(dataset.target)} has {len(classes):,} values, not two: "
            f"{listed(classes)}. The playground draws two classes. "
            f"To set one against the rest, add {option('positive', 'VALUE')}."
        )
    return dataset


def column_values(dataset: Dataset, name: str) -> Floats:
    positions = {term.column: index for index, term in enumerate(dataset.spec.terms) if term.level is None}
    require(name in positions, f"The column {quoted(name)} is empty in every labelled row.")
    X = dataset.X[:, [positions[name]]]
    return np.asarray(X if isinstance(X, np.ndarray) else X.toarray(), np.float64).ravel()


def _points(table: Table, dataset: Dataset, axes: list[str]) -> dict[str, Any]:
    places, variables = np.column_stack([column_values(dataset, name) for name in axes]), dataset.spec.variables
    own = tuple(each for name in axes for each in variables if each.name == name)
    labels, notes = tuple(map(str, dataset.classes)), reading_lines(dataset, without=("Numbers", "Columns left out"))
    drawn = Drawn(places, dataset.y, dataset.row_numbers, own, dataset.target, labels, table.has_header)
    return drawn.to_json([note for note in notes if not note.startswith("Read the sheet")], dataset.options.seed)
