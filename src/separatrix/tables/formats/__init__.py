"""From a source to a `Table`. A format is known by its content, whatever the file is called."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from separatrix.tables.builtin import NAMES, builtin_table
from separatrix.tables.features import FeatureSpec
from separatrix.tables.formats.arrays import numpy_tables
from separatrix.tables.formats.parquet import ParquetFiles, parquet_files
from separatrix.tables.formats.request import Request, require_own_process
from separatrix.tables.formats.statistical import read_statistical_file
from separatrix.tables.formats.streams import Upload, unpacked
from separatrix.tables.formats.text import text_tables
from separatrix.tables.formats.workbook import workbook_tables
from separatrix.tables.options import ReadOptions
from separatrix.tables.table import Table


def read_table(source: str | Path | Upload, options: ReadOptions, model: FeatureSpec | None = None) -> Table:
    """`model` is the spec that the rows are meant for, if there is one already."""
    (table,) = read_batches(source, options, model, in_batches=False)
    return table


def read_batches(
    source: str | Path | Upload, options: ReadOptions, model: FeatureSpec | None, in_batches: bool = True
) -> Iterator[Table]:
    """The table in one or more pieces of bounded size."""
    require_own_process()
    name = source.name if isinstance(source, Upload) else "standard input" if source == "-" else str(source)
    request = Request(name, options, model, in_batches)
    if isinstance(source, str) and source in NAMES and not Path(source).is_file():
        yield builtin_table(source, options.seed)
    elif not isinstance(source, Upload) and (files := parquet_files(source)):
        yield from ParquetFiles(name, files, options).tables(request)
    else:
        # A folder, because on Windows a temporary file cannot be opened again by its name.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path, form = unpacked(source, name, Path(folder))
            if form == "parquet":
                yield from ParquetFiles(name, {path: {}}, options).tables(request)
            elif form in ("npy", "npz"):
                yield from numpy_tables(path, request)
            elif form == "workbook":
                yield from workbook_tables(path, request)
            elif form == "text":
                yield from text_tables(path, request, Path(folder))
            else:
                yield read_statistical_file(path, form, request)
