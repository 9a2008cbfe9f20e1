"""From the arguments of `fit` and `analyze` to a dataset."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from os import PathLike, fspath
from typing import Any

import msgspec
import numpy as np
import polars as pl

from separatrix.errors import InputError
from separatrix.matrix.inputs import host_vector
from separatrix.matrix.layouts import is_on_device
from separatrix.tables.dataset import Dataset
from separatrix.tables.formats.arrays import label_column, table_from_arrays
from separatrix.tables.formats.frames import table_from_frame
from separatrix.tables.loading import dataset_from_table, read_dataset
from separatrix.tables.options import ReadOptions
from separatrix.tables.spelling import unique_names
from separatrix.tables.table import Table

READ_OPTIONS = tuple(name for name in ReadOptions.__struct_fields__ if name != "legacy_rules")
_VECTOR_OPTIONS = ("target", "weight", "group", "trials")


def vector_options(options: dict[str, Any]) -> tuple[str, ...]:
    """Those that were given as a value for each row, and not as the name of a column."""
    return tuple(name for name in _VECTOR_OPTIONS if not isinstance(options.get(name), str | Integral | None))


def dataset_from_arguments(data: Any, options: dict[str, Any]) -> tuple[Dataset, Table | None]:
    """The target, the weight and the group are each a column's name, or a value for each row. Files give no table."""
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := given.keys() - set(READ_OPTIONS):
        raise InputError(f"There is no option {min(unknown)!r}. Those for reading are {', '.join(READ_OPTIONS)}.")
    vectors = {name: given.pop(name) for name in vector_options(given)}
    if isinstance(data, str | PathLike):
        if vectors:
            raise InputError(f"With a file, {min(vectors)} is the name of one of its columns.")
        return read_dataset(fspath(data), _read_options(given)), None
    if hasattr(data, "columns") or isinstance(data, pl.LazyFrame) or "target" not in vectors:
        table = table_from_frame(data)
    else:
        table = table_from_arrays("the arrays", host_vector(data) if is_on_device(data) else data, None)
    for option, vector in vectors.items():
        wanted = (
            name if isinstance(name := getattr(vector, "name", None), str) and name else option.replace("target", "y")
        )
        given[option] = name = unique_names([wanted], table.names)[0]
        column = label_column(host_vector(vector), table.rows, wanted)
        table = replace(table, headings=[*table.headings, name], columns=[*table.columns, column])
    return dataset_from_table(table, _read_options(given)), table


def _read_options(given: dict[str, Any]) -> ReadOptions:
    for name, value in given.items():
        if name in ("reference", "missing_codes"):
            items = value.items() if isinstance(value, Mapping) else [value] if isinstance(value, str) else value
            pairs = (item.partition("=")[::2] if isinstance(item, str) else item for item in items)
            given[name] = tuple(
                (str(column), str(item))
                for column, items in pairs
                for item in (items if isinstance(items, list | tuple | set) else [items])
            )
        elif name in ("drop", "categorical", "numeric", "terms"):
            given[name] = (str(value),) if isinstance(value, str | Integral) else tuple(map(str, value))
        elif name in (*_VECTOR_OPTIONS, "positive", "sheet"):
            given[name] = str(value)
        elif isinstance(value, np.generic):
            given[name] = value.item()
    try:
        return msgspec.convert(given, ReadOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"An option for reading is wrong: {str(error).replace('`$.', '`')}.") from None
