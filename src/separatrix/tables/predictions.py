"""Every row of a new file, written back with the model's prediction beside it."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from separatrix import progress
from separatrix.arrays import Floats, Labels, Matrix
from separatrix.tables.faults import Faults
from separatrix.tables.features import FeatureSpec
from separatrix.tables.formats import read_batches
from separatrix.tables.new_rows import RowReader
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import counted, printable
from separatrix.tables.spelling import unique_names
from separatrix.tables.spreadsheets import FORMULA, escape_formula
from separatrix.tables.table import Table, as_floats, cell_text
from separatrix.tables.total_rows import find_total_rows

# Each row's class, and the columns of numbers to write beside it.
type Score = Callable[[Matrix], tuple[Labels, dict[str, Floats]]]


class Predictions(NamedTuple):
    rows: int
    unscored: dict[str, int]  # the reason completes "3 rows with ..."
    notes: list[str]


def write_predictions(
    source: str | Path, options: ReadOptions, spec: FeatureSpec, labels: Sequence[str], score: Score, out: IO[bytes]
) -> Predictions:
    """Write CSV, holding one batch of rows in memory at a time."""
    reader, rows, unscored = RowReader(spec, options), 0, Counter[str]()
    for number, table in enumerate(_skip_totals(read_batches(source, options, spec), options)):
        X = reader.read(table, faults := Faults(table.rows))
        # With no row to score, one of zeros still shows whether the model gives probabilities.
        predicted, chances = score(X if len(scored := faults.usable_rows) else np.zeros((1, len(spec.terms))))
        reasons = faults.explanations()
        added = {
            "prediction": (scored, pl.Series(labels).gather(predicted.astype(np.int32))),
            **{name: (scored, pl.Series(own)) for name, own in chances.items()},
            "reason": (np.array(list(reasons), int), pl.Series(reasons.values(), dtype=pl.String)),
        }
        columns, names = _echoed(table), unique_names(added, taken=table.names)
        for name, (at, values) in zip(names, added.values(), strict=True):
            columns[name] = values.clear(table.rows).scatter(at, values[: len(at)])
        if not number:
            notes = table.notes + [f"The input has such columns already, so the new ones are {', '.join(names)}."] * (
                names != list(added)
            )
            _write([pl.Series([name]) for name in columns], set(), out)
        _write(
            list(columns.values()),
            {at for at, name in enumerate(columns) if isinstance(table.by_name.get(name), int)},
            out,
        )
        rows, unscored = rows + table.rows, unscored + Counter(faults.tally())
        progress.report(f"Predicting: {rows:,} rows")
    return Predictions(rows, unscored, notes + reader.describe_substitutions())


def _skip_totals(batches: Iterator[Table], options: ReadOptions) -> Iterator[Table]:
    """Totals are found by their sums, which needs the whole table. So only a table of one batch is examined."""
    first_batches = list(islice(batches, 2))
    if len(first_batches) == 1:
        # A row that may be data gets its prediction.
        total_rows = find_total_rows(table := first_batches[0], options, keep_ambiguous=True)
        if len(total_rows):
            note = f"Skipped {counted(len(total_rows), 'row')} with the totals of other rows."
            first_batches = [replace(table.without_rows(total_rows), notes=[*table.notes, note])]
    while first_batches:
        yield first_batches.pop(0)
    yield from batches


def _echoed(table: Table) -> dict[str, pl.Series]:
    """The input's own columns. Of a sparse file, which may have millions, only the labels."""
    if table.as_written is not None:
        return dict(zip(table.names, table.as_written.iter_columns(), strict=True))
    return {name: table.column(name) for name in (table.names[-1:] if table.is_sparse else table.names)}


def _write(columns: list[pl.Series], are_numbers: set[int], out: IO[bytes]) -> None:
    """The cells are changed only where a spreadsheet or a terminal would obey them."""
    for at, column in enumerate(columns):
        if column.dtype == pl.Duration:
            columns[at] = pl.Series(as_floats(column), nan_to_null=True)
        elif column.dtype == pl.Boolean or (getattr(column.dtype, "time_zone", None) or " ")[0] in "+-":
            columns[at] = pl.Series([cell_text(cell) or None for cell in column], dtype=pl.String)
        elif column.dtype in (pl.String, pl.Categorical, pl.Enum) and (at not in are_numbers or out.isatty()):
            cells = column.cast(pl.String).replace("", None)
            found = cells.drop_nulls() if out.isatty() else cells.filter(cells.str.contains(FORMULA))
            safe = {
                cell: printable(escape_formula(cell)) if out.isatty() else escape_formula(cell)
                for cell in found.unique()
            }
            columns[at] = cells.replace(safe)
    frame = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
    frame.write_csv(text := io.BytesIO(), include_header=False)  # Polars would hide why a write to `out` failed
    out.write(text.getbuffer())
