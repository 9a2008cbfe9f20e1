"""Dates as people write them, turned into days since 1970. A time with no zone is taken as UTC."""

import re

import polars as pl

from separatrix.arrays import Floats
from separatrix.tables.numbers import standard_cells
from separatrix.tables.spelling import standard
from separatrix.tables.table import as_floats

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = "(?:" + "|".join(_MONTHS) + ")(?:uary|ruary|ch|il|[eyt]|ust|(?:t?em|o)ber)?"
_CENTURY_TURN = 69  # as in POSIX: '69 is 1969 and '68 is 2068
_FORMS = (
    r"\d{1,4}[-/]\d\d?[-/]\d{1,4}",
    r"\d{4}[.년年] ?\d\d?[.월月] ?\d\d?[.일日]?",
    r"\d\d?\. ?\d\d?\. ?\d{4}",
    r"\d\d\.\d\d\.\d\d",  # padded, or it could be a version number
    rf"\d\d?(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[.,]?[- /]?(?:\d{{4}}|\d\d)",
    rf"{_MONTH}\.? \d\d?(?:st|nd|rd|th)?,? \d{{4}}",
)
_DATE = (
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{'|'.join(_FORMS)})"
    r"(?:(?:t|,? )(?P<half>오전 |오후 )?(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d|60)(?:[.,](?P<fraction>\d+))?)? ?(?P<late_half>[ap]m)? ?"
    r"(?:z|utc|gmt|(?P<zone_sign>[-+])(?P<zone_hour>[01]\d|2[0-3]):?(?P<zone_minute>[0-5]\d)?)?)?"
).replace(r"\d", "[0-9]")


def is_date(cell: str) -> bool:
    return bool(re.fullmatch(_DATE, standard(cell).lower()))


def parse_dates(cells: pl.Series) -> dict[str, Floats]:
    """Each cell's value under each order of day, month and year; NaN where that order makes no date of it."""
    text = standard_cells(pl.first()).str.to_lowercase()
    parts = cells.to_frame().select(text.str.extract_groups(f"^{_DATE}$").struct.unnest())
    pieces = pl.col("date").str.extract_all(f"[0-9]+|{'|'.join(_MONTHS)}")
    parts = parts.select(*(pieces.list.get(at).alias(str(at)) for at in range(3)), time=_time_of_day())

    def moment(order: str) -> pl.Expr:
        year, month, day = (pl.col(str(order.index(letter))) for letter in "ymd")
        number, digits = year.cast(pl.Int32, strict=False), year.str.len_bytes()
        century = pl.when(digits == 4).then(0).when(digits == 2).then(2000 - 100 * (number >= _CENTURY_TURN))
        month = month.replace(_MONTHS, [str(at + 1) for at in range(12)])
        written = pl.format("{}-{}-{}", (number + century).cast(pl.String).str.zfill(4), month, day)
        return written.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False) + pl.col("time")

    # A month's name, or a year of four digits that comes first, leaves no choice.
    evident = pl.when(pl.col("0").is_in(_MONTHS)).then(moment("mdy"))
    chain = evident.when(pl.col("0").str.len_bytes() == 4).then(moment("ymd")).when(pl.col("1").is_in(_MONTHS))
    found = parts.lazy().select(
        chain.then(moment("dmy")).otherwise(moment(order)).alias(order) for order in ("dmy", "mdy", "ymd")
    )
    return {column.name: as_floats(column) for column in found.collect()}


def _time_of_day() -> pl.Expr:
    def number(part: pl.Expr) -> pl.Expr:
        return part.cast(pl.Int64).fill_null(0)

    half, hour = pl.coalesce("half", "late_half"), number(pl.col("hour"))
    zone = number(pl.col("zone_sign") + "1") * (60 * number(pl.col("zone_hour")) + number(pl.col("zone_minute")))
    return pl.duration(
        hours=pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * half.is_in(["pm", "오후 "])),
        minutes=number(pl.col("minute")) - zone,
        seconds=number(pl.col("second")),
        microseconds=number(pl.col("fraction").str.pad_end(6, "0").str.head(6)),
        time_unit="us",
    )
