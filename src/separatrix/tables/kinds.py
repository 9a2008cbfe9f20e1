"""What a text column holds: numbers, dates or categories."""

import re

import numpy as np
import polars as pl

from separatrix.arrays import Floats
from separatrix.tables.dates import is_date
from separatrix.tables.levels import level_key
from separatrix.tables.numbers import MISSING_WORDS, is_number
from separatrix.tables.quantities import Quantities
from separatrix.tables.table import Table, as_floats, holds_dates, is_text

_FEW_VALUES = 20
_MIN_IDENTIFIER_VALUE_COUNT = 5
_SAMPLE_SIZE = 1000
_NAMES_AN_ID = re.compile(
    r"(?:^|[\W_])(?i:id|uid|mrn|seqn)$|[a-z]I[dD]$|^(?i:id)[\W_]"
    r"|^(?i:(?:user|pat|patient|subj|subject|cust|customer|case|row)id)$"
)
_NAMES_A_PHONE = re.compile(
    r"(?i)(?:phone|(?:^|[\W_])(?:tel|fax|mobile?|msisdn)|t[eé]l[eé]f[oó]no?e?|전화|電話|电话)"
    r"[\W_]*(?:number|nummer|num|no|nr|번호|番号|号码|\d)?\W*$"
)
_MIN_PHONE_NUMBER = 1e6
_MIN_CODE_DIGIT_COUNT = 10  # a measurement of this size seldom keeps both one length and all its digits
# The years 2001 to 2033 in Unix seconds, milliseconds, microseconds and nanoseconds; and yyyymmddhh, with mm and ss.
_TIMESTAMP_RANGES = [(10**exponent, 2 * 10**exponent) for exponent in (9, 12, 15, 18)]
_TIMESTAMP_RANGES += [(1900 * 10**exponent, 2100 * 10**exponent) for exponent in (6, 8, 10)]
_MAY_NAME_AN_ID = re.compile(
    r"(?:^|[\W_])(?i:index|idx|key|row|code|num|number|nr|no\.?)$|[a-z](?:Number|No|Key)$|#$|번호$"
)


def as_quantities(column: pl.Series) -> Quantities | None:
    """The column as numbers or dates if that is what it is meant to hold, stray words and all."""
    # Looking at a sample saves trying to parse a million names.
    spellings = column.drop_nulls().unique(maintain_order=True)
    sample = spellings.gather_every(1 + len(spellings) // _SAMPLE_SIZE).to_list()
    for dated, matches in ((False, is_number), (True, is_date)):
        is_likely = sum(map(matches, sample)) > (0.75 * len(sample) if len(spellings) > _SAMPLE_SIZE else 0)
        if is_likely and _holds_quantities(found := Quantities.of(column, dated)):
            # '1 year', '2 years' and '6 months' are the answers to a question, not a measurement.
            is_answer_scale = len(found.named_units) > 1 and all(map(str.isalpha, found.named_units))
            return None if is_answer_scale and found.readable.sum() <= _FEW_VALUES else found
    return None


def _holds_quantities(column: Quantities) -> bool:
    words = ~column.readable & ~column.missing
    readable_rows, word_rows = (int(column.counts[mask].sum()) for mask in (column.readable, words))
    if not word_rows:
        return readable_rows > 0
    is_measured = any((values[np.isfinite(values)] % 1).any() for values in column.by_notation.values())
    if words.sum() > _FEW_VALUES and word_rows > readable_rows / (1 if is_measured else 9):
        return False  # codes, some of which happen to be all digits
    return readable_rows > word_rows or bool(column.readable.sum() > _FEW_VALUES)


def has_padded_codes(column: pl.Series) -> bool:
    """Such as the postal code 02134. Nobody writes a measurement so."""
    return bool(column.str.contains(r"^\s*0[0-9]+(-[0-9]+)?\s*$").any() and not column.str.contains("[.,][0-9]").any())


def is_identifier(name: str, table: Table) -> bool:
    """Whether both the name and the values say so. An identifier may repeat, as a patient's does for each visit."""
    is_named = bool(_NAMES_AN_ID.search(name))
    if not (is_named or _MAY_NAME_AN_ID.search(name)) or (column := table.column(name)).dtype.is_temporal():
        return False
    present = column.cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_numpy()
    values = np.unique(present)
    if len(values) < _MIN_IDENTIFIER_VALUE_COUNT or (values != np.floor(values)).any():
        return False
    if is_named:
        return len(values) > _FEW_VALUES or len(values) >= 0.9 * len(present)
    # A price index or a number of cells may be distinct too, but is seldom a counter, or a long code of one length.
    is_counter = values[-1] - values[0] < 2 * len(values)
    is_code = values[0] >= 1e5 and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    return len(values) == len(present) and bool(is_counter or is_code)


def is_long_code(name: str, table: Table, parsed: Quantities | None) -> bool:
    """Return whether the column holds integers such as phone numbers: long, of one length, and mostly distinct."""
    column = table.by_name[name]
    if isinstance(column, int) and (table.is_sparse or abs(table.numbers[0, column]) < _MIN_PHONE_NUMBER):
        return False  # decided by one cell, because a table may have a million such columns
    if parsed:
        if parsed.dated or parsed.named_units:
            return False
        values = parsed.read(None)[0]
    elif (series := table.column(name)).dtype.is_numeric() and series.dtype != pl.Float32:
        values = as_floats(series)
    else:
        return False
    values = values[np.isfinite(values)]
    if len(values) <= _FEW_VALUES or not _MIN_PHONE_NUMBER <= (low := values.min()) <= (high := values.max()) < 1e20:
        return False
    if (values != np.floor(values)).any() or 2 * len(np.unique(values)) < len(values):
        return False
    if _NAMES_A_PHONE.search(name):
        return True
    digit_counts = {len(f"{value:.0f}") for value in (low, high)}
    is_rounded = high < 2**53 and not (values % 10).any()
    is_timestamp = any(start <= low and high < stop for start, stop in _TIMESTAMP_RANGES)
    return len(digit_counts) == 1 and min(digit_counts) >= _MIN_CODE_DIGIT_COUNT and not (is_rounded or is_timestamp)


def identifies_rows(spellings: list[str], totals: Floats) -> bool:
    """Whether nearly every row has a value of its own. `totals` counts the rows of each spelling."""
    present = [code for code in np.flatnonzero(totals).tolist() if spellings[code].strip().lower() not in MISSING_WORDS]
    values = len({level_key(spellings[code]) for code in present}) if len(present) <= _SAMPLE_SIZE else len(present)
    return bool(values >= 3 and values >= (0.7 if values > 50 else 0.9) * np.maximum(totals[present], 1).sum())


def is_repeated_identifier(name: str, table: Table) -> bool:
    """Return whether the column is named as an identifier, and has two or more rows for each value on average."""
    if not _NAMES_AN_ID.search(name) or (column := table.column(name).drop_nulls()).dtype.is_temporal():
        return False
    numbers = column.cast(pl.String).cast(pl.Float64, strict=False).drop_nulls().drop_nans()
    if (numbers != numbers.floor()).any():
        return False
    present = column.filter(~column.cast(pl.String).str.strip_chars().str.to_lowercase().is_in(list(MISSING_WORDS)))
    # A column that most rows lack, such as that of a referring customer, does not say which rows belong together.
    return 2 * len(present) > table.rows and _MIN_IDENTIFIER_VALUE_COUNT <= present.n_unique() <= len(present) / 2


def may_name_groups(name: str, table: Table, is_identifier: bool) -> bool:
    """Whether the column is an identifier that repeats, as a patient's does for each visit."""
    if not (is_identifier or _NAMES_AN_ID.search(name)):
        return False
    present = table.column(name).drop_nulls()
    return _FEW_VALUES < present.n_unique() <= 0.8 * len(present)


def holds_numbers(table: Table, name: str) -> bool:
    if (column := table.column(name)).dtype == pl.String:
        return not has_padded_codes(column) and (found := as_quantities(column)) is not None and not found.dated
    return not is_text(column) and not holds_dates(column)
