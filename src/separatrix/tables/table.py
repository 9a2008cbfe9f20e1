"""A table as its source holds it: named columns, with no meaning attached yet."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from uuid import UUID

import numpy as np
import polars as pl

from separatrix.arrays import Floats, Indices, Mask, Matrix
from separatrix.errors import InputError, option
from separatrix.tables.quoting import quoted
from separatrix.tables.spelling import Names, tidy, unique_names

_TICKS_PER_DAY = {"ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


@dataclass(eq=False)
class Table:
    """Plain numbers lie side by side in a dense or sparse matrix, so that they can become X without a copy."""

    source: str
    headings: Sequence[str]  # as written; empty where a column has none
    columns: Sequence[pl.Series | int]  # a whole number stands for that column of `numbers`
    numbers: Matrix
    decimal: bool = False  # the numbers were typed as decimals, not stored in binary
    has_header: bool = True
    delimiter: str | None = None
    decimal_mark: str | None = None  # as shown by the text that `numbers` came from
    sheet: str | None = None
    sheets: Sequence[str] = ()  # all those of its workbook
    index: Sequence[str] = ()  # the columns that the source declares to be row labels
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by heading: the label of each code
    orders: dict[str, list[str]] = field(default_factory=dict)  # by heading: the levels of an ordered category
    notes: list[str] = field(default_factory=list)
    as_written: pl.DataFrame | None = None  # the cells, for a batch that is to be written back
    read_again: Callable[[str], pl.Series] | None = None  # for numbers that were checked, and left on disk
    known_finite: Mask | None = None  # caches `finite`, and survives `replace`

    @property
    def rows(self) -> int:
        return int(self.numbers.shape[0])

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.numbers, np.ndarray)

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column: its heading or, where it has none, its position from 1."""
        written = [tidy(heading) for heading in self.headings]
        named = iter(unique_names(filter(None, written)))
        unnamed = iter(unique_names((str(at + 1) for at, name in enumerate(written) if not name), taken=written))
        return unique_names(next(named if name else unnamed) for name in written)

    @cached_property
    def by_name(self) -> dict[str, pl.Series | int]:
        return dict(zip(self.names, self.columns, strict=True))

    @cached_property
    def lookup(self) -> Names:
        return Names(self.names)

    @property
    def finite(self) -> Mask:
        """For each column of `numbers`, in one pass: a sum is finite only if all its terms are."""
        if self.known_finite is None:
            with np.errstate(all="ignore"):
                self.known_finite = np.asarray(np.isfinite(self.numbers.sum(axis=0)))
        return self.known_finite

    def declared_order(self, name: str) -> Sequence[str]:
        """Of a category's levels. Empty if the source gives none."""
        if isinstance(kind := getattr(self.by_name[name], "dtype", None), pl.Enum):
            return kind.categories.to_list()
        return self.orders.get(name) or list(self.value_labels.get(name, {}).values())

    def slot(self, name: str) -> int | None:
        """Where the column lies in `numbers`, if it does and has no gap."""
        return column if isinstance(column := self.by_name[name], int) and self.finite[column] else None

    def column(self, name: str) -> pl.Series:
        if not isinstance(column := self.by_name[name], int):
            return column
        if self.read_again:
            return self.read_again(name)
        return pl.Series(self.numbers[:, [column]].toarray()[:, 0] if self.is_sparse else self.numbers[:, column])

    def with_nulls(self, rows: Indices, names: Iterable[str]) -> Table:
        """Return a copy in which these cells are null. The changed columns no longer refer to `numbers`."""
        if not len(rows):
            return self
        columns = dict(self.by_name)
        for name in names:
            columns[name] = self.column(name).clone().scatter(rows, None)
        return replace(self, columns=list(columns.values()))

    def without_rows(self, rows: Indices) -> Table:
        """Return a copy of a dense table without these rows."""
        is_kept = np.isin(np.arange(self.rows), rows, invert=True)
        return replace(
            self,
            columns=[column if isinstance(column, int) else column.filter(is_kept) for column in self.columns],
            numbers=self.numbers[is_kept],
            as_written=None if self.as_written is None else self.as_written.filter(is_kept),
        )

    def require(self, name: str) -> str:
        unnamed = "" if self.has_header else f", read as having no header (see {option('header', True)}),"
        return self.lookup.require(name, f"{self.source}{unnamed} has no column")


def array_table(source: str, X: Matrix, names: Sequence[str], y: pl.Series | None, decimal: bool = False) -> Table:
    """The columns of X, followed by y if there is one."""
    X = X.astype(np.float32 if X.dtype.kind == "f" and X.dtype.itemsize <= 4 else np.float64, copy=False)
    return Table(source, names, [*range(X.shape[1]), *([] if y is None else [y])], X, decimal)


def typed_table(source: str, frame: pl.DataFrame, headings: Sequence[str] | None = None) -> Table:
    """A column `v` of equally long lists becomes `v[0]`, `v[1]`, and so on."""
    names, columns = list[str](), list[pl.Series]()
    for heading, column in zip(headings or frame.columns, frame.iter_columns(), strict=True):
        parts = _plain_columns(
            source, (column.ext.storage() if isinstance(column.dtype, pl.Extension) else column).alias(heading)
        )
        names += [f"{heading}[{at}]" for at in range(len(parts))] if isinstance(parts, list) else [heading]
        columns += parts if isinstance(parts, list) else [parts]
    # Single precision is kept where most columns have it. The last column is usually the target, and stays apart.
    kinds = [column.dtype for column in columns[:-1]]
    kind = max((pl.Float64(), pl.Float32()), key=kinds.count)
    slots = {at: slot for slot, at in enumerate(at for at, each in enumerate(kinds) if each == kind)}
    numbers = side_by_side(pl.DataFrame({str(at): columns[at] for at in slots}), frame.height)
    return Table(source, names, [slots.get(at, column) for at, column in enumerate(columns)], numbers)


def side_by_side(frame: pl.DataFrame, rows: int) -> Floats:
    return frame.to_numpy(order="c") if frame.width else np.empty((rows, 0))


def _plain_columns(source: str, column: pl.Series) -> pl.Series | list[pl.Series]:
    kind = column.dtype
    if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric():
        lengths = (column.list if kind == pl.List else column.arr).len().unique().to_list()
        if len(lengths) != 1 or not lengths[0]:
            raise InputError(f"In {source}, the lists in column {quoted(column.name)} are not all of one length.")
        values = column.explode().cast(pl.Float32 if kind.inner in (pl.Float16, pl.Float32) else pl.Float64)
        return [values.gather_every(lengths[0], at) for at in range(lengths[0])]
    if kind == pl.Map:
        return pl.Series([None if pairs is None else str(list(pairs.items())) for pairs in column], dtype=pl.String)
    if kind.is_nested() or kind in (pl.Object, pl.Binary, pl.Decimal, pl.Time, pl.Null):
        return pl.Series(column.name, list(map(cell_text, column.to_list())), pl.String)
    return column.cast(pl.Float32) if kind == pl.Float16 else column


def concatenated(batches: Iterable[Table], keep_numbers: bool = True) -> Table:
    """One table from its consecutive batches, which have the same columns."""
    pieces: list[Sequence[pl.Series | int]] = []
    for batch in batches:
        if not pieces:
            numbers, finite, rows = np.empty((0, batch.numbers.shape[1]), batch.numbers.dtype), batch.finite, 0
        pieces.append(batch.columns)
        finite, rows = finite & batch.finite, rows + batch.rows
        if keep_numbers:
            numbers.resize((rows, len(finite)), refcheck=False)  # grows in place, so X is never held twice
            numbers[rows - batch.rows :] = batch.numbers
    columns = [parts[0] if isinstance(parts[0], int) else pl.concat(parts) for parts in zip(*pieces, strict=True)]
    if not keep_numbers:
        numbers = np.broadcast_to(batch.numbers[:1], (rows, len(finite)))  # the shape, and one row as a sample
    return replace(batch, columns=columns, numbers=numbers, as_written=None, known_finite=finite)


def is_text(column: pl.Series) -> bool:
    return not (column.dtype.is_numeric() or column.dtype.is_temporal())


def holds_dates(column: pl.Series) -> bool:
    return column.dtype in (pl.Date, pl.Datetime)


def as_floats(column: pl.Series) -> Floats:
    """Dates become days since 1970, and durations days. A missing cell is NaN."""
    ticks = _TICKS_PER_DAY.get(getattr(column.dtype, "time_unit", ""))
    values = column.to_physical().cast(pl.Float32 if column.dtype == pl.Float32 else pl.Float64).to_numpy()
    return values / ticks if ticks else values


def distinct_cells(column: pl.Series) -> tuple[list[str], Indices]:
    """The column as text: its spellings, and which of them each row has. A missing cell is empty."""
    values = column.unique(maintain_order=True)
    if column.dtype in (pl.Categorical, pl.Enum):
        # The cells are numbered already, so no text has to be compared. A missing one gets the last number.
        distinct, numbers = (each.to_physical().cast(pl.Int64).fill_null(-1).to_numpy() for each in (values, column))
        places = np.empty(distinct.max(initial=0) + 2, np.int32)
        places[distinct] = np.arange(len(distinct))
        return values.cast(pl.String).fill_null("").to_list(), places.take(numbers)
    codes = column.replace_strict(values, pl.int_range(len(values), dtype=pl.Int32, eager=True))
    cells = values.fill_null("").to_list() if values.dtype == pl.String else list(map(cell_text, values.to_list()))
    return cells, codes.to_numpy().astype(np.int32, copy=False)


def cell_text(cell: object) -> str:
    if cell is None or (isinstance(cell, float) and cell != cell):
        return ""
    if isinstance(cell, date | datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    if isinstance(cell, bytes):
        text = cell.decode(errors="replace")
        return str(UUID(bytes=cell)) if len(cell) == 16 and not (text.isascii() and text.isprintable()) else text
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
