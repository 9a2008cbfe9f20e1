"""Parquet: one file, or a folder of them that may be too large to hold."""

import glob
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from separatrix import progress
from separatrix.errors import InputError
from separatrix.tables.builtin import NAMES
from separatrix.tables.formats.request import Request, reading_as, rows_per_batch
from separatrix.tables.formats.streams import form_of
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import listed, quoted
from separatrix.tables.spelling import tidy
from separatrix.tables.table import Table, cell_text, concatenated, typed_table

# Without this, Polars panics at a zone that is an offset such as +05:30.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

# The folders of these formats also hold the files of rows that have been deleted or replaced.
_VERSIONED = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def parquet_files(source: str | Path) -> dict[Path, dict[str, str]]:
    """The files that a folder or a glob stands for, each with the columns that folders such as year=2024 give it."""
    root = Path(source)
    if os.path.isdir(source) and str(source) not in ("-", *NAMES):  # noqa: PTH112 (Path raises on a name that is too long)
        visible = (
            file for file in root.rglob("*") if not any(part[0] in "._" for part in file.relative_to(root).parts)
        )
        found = [
            file for file in visible if file.is_file() and (file.suffix == ".parquet" or form_of(file) == "parquet")
        ]
    elif re.search(r"[*?[]", str(source)) and not os.path.exists(source):  # noqa: PTH110
        found = [Path(file) for file in glob.glob(str(source), recursive=True) if Path(file).is_file()]  # noqa: PTH207
        root = Path(re.split(r"[*?[]", str(source))[0] + "_").parent
        if not found:
            raise InputError(f"No file is called {source}, and none matches it as a pattern.")
    else:
        return {}
    if not found:
        raise InputError(f"{source} is a folder with no Parquet files in it. Name a file.")
    for folder in {above for file in found for above in file.resolve().parents}:
        if kinds := [kind for marker, kind in _VERSIONED.items() if any(folder.glob(marker))]:
            raise InputError(
                f"{folder} is a {kinds[0]} table, whose files include deleted rows. Export it as plain Parquet."
            )
    # Padding the digits puts part.10 after part.9.
    found.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))
    return {
        file: dict(unquote(part).split("=", 1) for part in file.relative_to(root).parts[:-1] if "=" in part)
        for file in found
    }


@dataclass(frozen=True)
class ParquetFile:
    """What is needed to read a part of it, here or on a Dask worker."""

    source: str
    path: Path
    rows: int
    stored: dict[str, pl.DataType]
    partition: dict[str, str]
    schema: dict[str, pl.DataType] | None = None  # the columns and types of the whole table

    def scan(self, names: Sequence[str] | None = None) -> pl.LazyFrame:
        """At least the columns in `names`, or all of them."""
        wanted = {each for name in names or () for each in (name, name.rpartition("[")[0])}
        values = {
            key: pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pl.String)
            for key, value in self.partition.items()
        }
        scan = pl.scan_parquet(self.path, schema=self.stored, glob=False, hive_partitioning=False).with_columns(
            **values
        )
        kinds = {name: kind for name, kind in (self.schema or {}).items() if not names or tidy(name) in wanted}
        return scan.select(_as_kind(pl.selectors.by_name(name), kind) for name, kind in kinds.items())

    def table(self, first: int, rows: int, names: Sequence[str]) -> Table:
        with reading_as("Parquet", self.source):
            return typed_table(self.source, self.scan(names).slice(first, rows).collect())


def _as_kind(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind == pl.Categorical:
        column = column.cast(pl.String).str.replace(r" 00:00:00\.0+$", "")  # a day, as a frame's category names it
    return column if isinstance(kind, pl.Extension) else column.cast(kind)


class ParquetFiles:
    def __init__(self, source: str, files: dict[Path, dict[str, str]], options: ReadOptions) -> None:
        self.source = source
        with reading_as("Parquet", source):
            # pandas notes there which columns were its index, and which its categories.
            notes = json.loads(pl.read_parquet_metadata(next(iter(files)).absolute()).get("pandas", "{}"))
            self._index = [name for name in notes.get("index_columns", ()) if isinstance(name, str)]
            categories = {
                each["field_name"] for each in notes.get("columns", ()) if each["pandas_type"] == "categorical"
            }
            ordered = [
                each["field_name"] for each in notes.get("columns", ()) if (each.get("metadata") or {}).get("ordered")
            ]
            self._orders = _level_orders(next(iter(files)), ordered) if ordered else {}
        described = [
            self._describe(source if len(files) == 1 else str(path), path, values) for path, values in files.items()
        ]
        if not (described := [file for file in described if file.rows]):
            raise InputError(f"{source} has no data rows.")
        schema = _shared_schema(described)
        if LegacyRule.CODES_AS_NUMBERS not in options.legacy_rules:
            schema |= {name: pl.Categorical() for name in categories & schema.keys()}
        self.files = [replace(file, schema=schema) for file in described]

    @staticmethod
    def _describe(source: str, path: Path, partition: dict[str, str]) -> ParquetFile:
        with reading_as("Parquet", source):
            scan = pl.scan_parquet(path := path.resolve(), glob=False, hive_partitioning=False)
            stored, rows = dict(scan.collect_schema()), scan.select(pl.len()).collect().item()
            for name in [name for name, kind in stored.items() if kind == pl.Datetime("ns")]:
                # Spark's INT96 times can lie beyond the years of nanoseconds. No other type can change its unit.
                with suppress(pl.exceptions.SchemaError):
                    schema = stored | {name: pl.Datetime("us")}
                    pl.scan_parquet(path, schema=schema, glob=False, hive_partitioning=False).select(name).head(
                        1
                    ).collect()
                    stored = schema
        return ParquetFile(
            source, path, rows, stored, {key: value for key, value in partition.items() if key not in stored}
        )

    def tables(self, request: Request) -> Iterator[Table]:
        yield from self._batches() if request.in_batches else [self.table()]

    def _batches(self, names: Sequence[str] | None = None) -> Iterator[Table]:
        first: Table | None = None
        for done, file in enumerate(self.files):
            missing = file.rows
            with reading_as("Parquet", file.source):
                for frame in file.scan(names).collect_batches(
                    chunk_size=rows_per_batch(len(file.stored) if first is None else len(first.names))
                ):
                    table, missing = typed_table(self.source, frame), missing - len(frame)
                    if table.headings != (first := first or table).headings:
                        raise InputError(f"In {file.source}, the lists in a column are not all of one length.")
                    yield replace(table, index=self._index, orders=self._orders)
            if missing:  # at some kinds of damage, Polars ends its batches early and raises nothing
                raise InputError(f"{file.source} is damaged: it does not hold the {file.rows:,} rows that it lists.")
            progress.report(f"Reading {self.source}", (done + 1) / len(self.files))

    def table(self, keep_numbers: bool = True) -> Table:
        """All the rows, in one pass. The numbers can be checked on the way and left on disk."""
        table = concatenated(self._batches(), keep_numbers)
        if not keep_numbers:
            table.read_again = lambda name: pl.concat(batch.column(name) for batch in self._batches([name]))
        return table


def _level_orders(path: Path, names: list[str]) -> dict[str, list[str]]:
    """Polars reads an ordered category without its order."""
    from pyarrow import parquet

    first = next(parquet.ParquetFile(path).iter_batches(1, columns=names), None)
    stored = {name: getattr(first[name], "dictionary", None) for name in first.schema.names} if first else {}
    return {name: list(map(cell_text, levels.to_pylist())) for name, levels in stored.items() if levels is not None}


def _shared_schema(files: list[ParquetFile]) -> dict[str, pl.DataType]:
    schemas = [file.stored | dict.fromkeys(file.partition, pl.String()) for file in files]
    shared = dict(schemas[0])
    for file, schema in zip(files, schemas, strict=True):
        if odd := sorted(schema.keys() ^ shared.keys()):
            raise InputError(f"{file.source} and {files[0].source} do not have the same columns: see {listed(odd)}.")
        for name, kind in schema.items():
            if kind != shared[name]:
                families = {
                    "number"
                    if each.is_numeric()
                    else "text"
                    if each in (pl.String, pl.Categorical)
                    else each.base_type()
                    for each in (kind, shared[name])
                }
                if len(families - {pl.Null}) > 1:
                    raise InputError(
                        f"Column {quoted(name)} has one type in {files[0].source} and another in {file.source}."
                    )
                both = [pl.DataFrame(schema={name: each}) for each in (shared[name], kind)]
                shared[name] = pl.concat(both, how="vertical_relaxed").dtypes[0]
    return shared
