"""Data frames of pandas, Polars and Arrow."""

from typing import Any

import numpy as np
import polars as pl

from separatrix.errors import InputError
from separatrix.tables.formats.request import reading_as, require_own_process
from separatrix.tables.table import Table, cell_text, typed_table


def table_from_frame(frame: Any) -> Table:
    require_own_process()
    if hasattr(frame, "iloc") and frame.ndim == 2 and frame.columns.is_unique:
        with reading_as("a table", "the data frame"):
            columns = [_from_pandas(column).alias(str(at)) for at, (_, column) in enumerate(frame.items())]
        return typed_table("the data frame", pl.DataFrame(columns), list(map(str, frame.columns)))
    if hasattr(frame, "iloc") or not (isinstance(frame, pl.LazyFrame) or hasattr(frame, "__arrow_c_stream__")):
        raise InputError("Expected a pandas or Polars data frame with distinct column names.")
    return typed_table("the data frame", frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame))


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype == "category":
        levels = pl.Series([*map(cell_text, column.cat.categories.tolist()), None], dtype=pl.String)
        kind = pl.Enum(levels.drop_nulls().unique(maintain_order=True)) if column.cat.ordered else pl.Categorical
        return levels.cast(kind).gather(column.cat.codes.to_numpy(int))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub" and column.dtype.isnative:
        return pl.Series(column.to_numpy(), nan_to_null=True)
    try:
        converted = pl.from_pandas(column.to_frame("cells")).to_series()
        if not (
            column.dtype.kind == "O"
            and isinstance(converted.dtype, pl.Extension)
            and "pandas." in converted.dtype.ext_name()
        ):
            return converted
    except TypeError, ValueError, NotImplementedError, OverflowError, pl.exceptions.PolarsError:
        pass  # cells of mixed types
    return pl.Series(list(map(cell_text, column.astype(object).where(column.notna(), None))), dtype=pl.String)
