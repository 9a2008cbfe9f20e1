"""The files of Stata, SPSS and SAS."""

import mmap
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from separatrix.errors import InputError
from separatrix.tables.features import Variable
from separatrix.tables.formats.request import Request, reading_as
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.levels import level_key, sort_key
from separatrix.tables.spelling import Names
from separatrix.tables.table import Table, cell_text, typed_table

_SECONDS_PER_DAY = 86_400
# Stata counts these periods from the start of 1960. The values are the months in one period.
_STATA_PERIOD_MONTHS = {"m": 1, "q": 3, "h": 6}
_STATA_PERIOD_FORMAT = re.compile(r"%-?t?([wmqh])")  # %ty holds the year itself, which is best left a number
_STATA_WEEKS_PER_YEAR = 52  # the last week has 8 or 9 days
_MAX_STRAY_FRACTION = 0.05  # of the rows of a labelled category, whose code has no label
_XPORT_RECORD_BYTES = 80
_XPORT_DATA_HEADER = re.compile(rb"HEADER RECORD\*{7}OBS(?:V8)? +HEADER RECORD!{7} *(\d*)")


def read_statistical_file(path: Path, form: str, request: Request) -> Table:
    """A column whose values all have labels becomes a category of those labels. For new rows, the model decides."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{request.name} is a Stata, SPSS or SAS file. Install separatrix with its extra: pip install '.[stats]'."
        ) from None
    read_file = getattr(pyreadstat, f"read_{form}")
    rules = request.options.legacy_rules + (request.model.legacy_rules if request.model else ())
    interprets_metadata = LegacyRule.UNINTERPRETED_STATISTICAL_METADATA not in rules
    variables = request.model.variables_by_name if request.model else {}
    with reading_as("a Stata, SPSS or SAS file", request.name):
        frame, metadata = read_file(str(path), output_format="polars")
        if interprets_metadata and (time_names := frame.select(pl.col(pl.Time)).columns):
            # pyreadstat makes a time of day from a duration, and so wraps it at 24 hours.
            raw = read_file(str(path), output_format="polars", usecols=time_names, disable_datetime_conversion=True)[0]
            seconds = raw.select(pl.all() / (1000 if form == "dta" else 1))
            frame = frame.with_columns(_convert_durations(seconds, metadata.original_variable_types, variables))
    if form == "xport" and interprets_metadata:
        _refuse_truncated_xport(path, request.name, frame.height, sum(metadata.variable_storage_width.values()))
    if form == "dta" and interprets_metadata:
        frame = frame.with_columns(_convert_stata_periods(frame, metadata.original_variable_types, variables))

    lookup = Names(frame.columns)
    numeric_names = set(map(lookup.find, request.options.numeric)) if interprets_metadata else set()
    categorical_names = set(map(lookup.find, request.options.categorical)) if interprets_metadata else set()
    value_labels = {}
    for name, labels in metadata.variable_value_labels.items():
        if name in variables:
            is_category = variables[name].kind == "category"
        else:
            is_fully_labelled = _has_only_labelled_codes(frame[name], labels, allows_strays=interprets_metadata)
            is_category = name in categorical_names or (is_fully_labelled and name not in numeric_names)
        if is_category:
            labels = _make_labels_distinct(labels) if interprets_metadata else labels
            cells = [labels.get(cell, cell_text(cell) or None) for cell in frame[name]]
            frame = frame.with_columns(pl.Series(name, cells, pl.String).cast(pl.Categorical))
        if is_category or interprets_metadata:
            codes = sorted(labels, key=lambda code: sort_key(cell_text(code)))
            value_labels[name] = {cell_text(code): labels[code] for code in codes}
    return replace(typed_table(request.name, frame), value_labels=value_labels)


def _has_only_labelled_codes(column: pl.Series, labels: dict[Any, str], *, allows_strays: bool) -> bool:
    counts = dict(column.drop_nulls().alias("code").value_counts().iter_rows())
    stray_counts = [count for code, count in counts.items() if code not in labels]
    is_rare = len(stray_counts) < len(counts) / 3 and sum(stray_counts) <= _MAX_STRAY_FRACTION * sum(counts.values())
    return not stray_counts or (allows_strays and is_rare)


def _make_labels_distinct(labels: dict[Any, str]) -> dict[Any, str]:
    """Add its code to a label that is blank or that several codes share, such as the inner points of a scale."""
    counts = Counter(map(level_key, labels.values()))
    return {
        code: label if counts[level_key(label)] == 1 and label.strip(" .") else f"{cell_text(code)} {label}".strip()
        for code, label in labels.items()
    }


def _convert_durations(
    seconds: pl.DataFrame, formats: dict[str, str], variables: dict[str, Variable]
) -> list[pl.Series]:
    """Return, in days, the columns that cannot be times of day."""

    def is_duration(column: pl.Series) -> bool:
        if column.name in variables:
            return variables[column.name].kind == "number"
        is_within_day = column.is_between(0, _SECONDS_PER_DAY, closed="left").all()
        return not is_within_day or formats[column.name].upper().startswith(("DTIME", "MTIME", "MMSS"))

    return [column / _SECONDS_PER_DAY for column in seconds if is_duration(column)]


def _convert_stata_periods(
    frame: pl.DataFrame, formats: dict[str, str], variables: dict[str, Variable]
) -> list[pl.Expr]:
    """Return the first day of each week, month, quarter or half-year."""
    dates = []
    for name, display_format in formats.items():
        match = _STATA_PERIOD_FORMAT.match(display_format or "")
        if not (match and frame[name].dtype.is_numeric()) or (name in variables and variables[name].kind != "date"):
            continue
        period = pl.col(name).cast(pl.Int64, strict=False)
        if match[1] == "w":
            new_year = pl.date(1960 + period // _STATA_WEEKS_PER_YEAR, 1, 1)
            dates.append((new_year + pl.duration(weeks=period % _STATA_WEEKS_PER_YEAR)).alias(name))
        else:
            months = period * _STATA_PERIOD_MONTHS[match[1]]
            dates.append(pl.date(1960 + months // 12, 1 + months % 12, 1).alias(name))
    return dates


def _refuse_truncated_xport(path: Path, source: str, row_count: int, row_bytes: int) -> None:
    """The rows fill records of 80 bytes, and only spaces follow the last row. Version 8 also states the row count."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        header = _XPORT_DATA_HEADER.search(content)
        if header is None:
            return
        end_of_rows = header.start() + _XPORT_RECORD_BYTES + row_count * row_bytes
        remainder = content[end_of_rows : end_of_rows + row_bytes + _XPORT_RECORD_BYTES].lstrip(b" ")
        has_partial_row = remainder and not remainder.startswith(b"HEADER RECORD")
        is_truncated = len(content) % _XPORT_RECORD_BYTES or has_partial_row or int(header[1] or 0) > row_count
        del header  # it holds a reference to the mapped file
    if is_truncated:
        raise InputError(f"{source} is truncated: it breaks off after row {row_count:,}. Copy or export it again.")
