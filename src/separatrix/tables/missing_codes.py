"""Codes that stand for a missing value, such as an age of 999: given by an option, or labelled in Stata and SPSS."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from separatrix.arrays import Floats
from separatrix.errors import InputError, option
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.levels import Levels, level_key
from separatrix.tables.numbers import parse_numbers
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import quoted
from separatrix.tables.table import Table, as_floats, cell_text, is_text

type MissingCodes = dict[str, tuple[str, ...]]  # by column name

# By convention, a survey codes its non-answers at the top of a field: 9, 97, 998, 888, 7777.
_CONVENTIONAL_CODE = re.compile(r"9+[5-9]?|8{2,}|7{2,}")


def mask_missing_codes(table: Table, codes: Mapping[str, Sequence[str]]) -> Table:
    """Return `table` with a null in each cell that equals one of its column's `codes`."""
    for name, column_codes in codes.items():
        labels = table.value_labels.get(name, {})
        keys = {level_key(spelling) for code in column_codes for spelling in (code, labels.get(code, code))}
        levels = Levels.found_in(table.column(name), case_matters=False)
        is_code = np.array([level_key(level) in keys for level in levels.names], bool)
        if is_text(table.column(name)):  # such as "99,999" or "999 kg"
            numbers = parse_numbers(pl.Series([*levels.names, *column_codes], dtype=pl.String))[0]["."]
            is_code |= np.isin(numbers[: len(is_code)], numbers[len(is_code) :])
        table = table.with_nulls(np.flatnonzero(is_code[levels.codes]), [name])
    return table


def apply_missing_codes(table: Table, names: Iterable[str], options: ReadOptions) -> tuple[Table, MissingCodes]:
    """Mask the codes of `options.missing_codes`, and the labelled non-answers in the columns `names`."""
    codes: MissingCodes = {}
    for column, code in options.missing_codes:
        name = table.require(column)
        codes[name] = (*codes.get(name, ()), code)
    notes = list(table.notes)
    for name, column_codes in codes.items():
        if mask_missing_codes(table, {name: column_codes}) is table:
            notes.append(
                f"No cell of {name} is {' or '.join(map(quoted, column_codes))}, which {option('missing_codes')} names."
            )
    if LegacyRule.UNINTERPRETED_STATISTICAL_METADATA not in options.legacy_rules:
        numeric_names = set(map(table.require, options.numeric))
        for name in names:
            if name in codes or name not in table.value_labels or is_text(table.column(name)):
                continue
            labels = table.value_labels[name]
            if non_answers := _find_non_answers(name, as_floats(table.column(name)), labels, name in numeric_names):
                codes[name] = non_answers
                notes.append(f"In {name}, these labelled codes are missing values: {_describe(non_answers, labels)}.")
    return replace(mask_missing_codes(table, codes), notes=notes), codes


def _describe(codes: Iterable[str], labels: Mapping[str, str]) -> str:
    return ", ".join(f"{code} ({quoted(labels[code])})" for code in codes)


def _find_non_answers(name: str, values: Floats, labels: Mapping[str, str], is_numeric: bool) -> tuple[str, ...]:
    """Return the labelled codes that lie off the scale of a numeric column. Refuse a code that may lie on it.

    `is_numeric` is the user's statement that the codes are numbers.
    """
    observed = np.unique(values[np.isfinite(values)])
    codes = [float(code) for code in labels if re.fullmatch(r"-?[\d.]+", code)]
    scale = np.setdiff1d(observed, codes)
    if not len(scale):
        return tuple(map(cell_text, _find_codes_off_labelled_scale(observed)))
    if is_numeric:
        return ()
    non_answers, ambiguous_codes = _classify_codes(codes, scale, labels)
    if ambiguous := [cell_text(code) for code in ambiguous_codes if code in observed]:
        raise InputError(
            f"Column {quoted(name)} holds numbers and the labelled codes {_describe(ambiguous, labels)}, which may be "
            f"values or non-answers. For each non-answer, add {option('missing_codes', f'{name}={ambiguous[-1]}')}. "
            f"If all are values, add {option('numeric', name)} or {option('categorical', name)}."
        )
    return tuple(map(cell_text, sorted(non_answers)))


def _find_codes_off_labelled_scale(codes: Floats) -> list[float]:
    """Where every code is labelled, the scale ends before the first conventional code that follows a gap."""
    is_detached = np.diff(codes) > np.median(np.diff(codes)) if len(codes) > 2 else np.zeros(0, bool)
    for index in np.flatnonzero(is_detached) + 1:
        *others, last = codes[index:].tolist()
        if _is_conventional(last) and all(code in (7, 8) or _is_conventional(code) for code in others):
            return list(codes[index:].tolist())
    return list(codes[codes < 0].tolist()) if len(codes) and codes[0] != -codes[-1] else []


def _is_conventional(code: float) -> bool:
    return bool(_CONVENTIONAL_CODE.fullmatch(cell_text(code)))


def _classify_codes(
    codes: Sequence[float], scale: Floats, labels: Mapping[str, str]
) -> tuple[list[float], list[float]]:
    """Return the non-answers and the ambiguous codes. `scale` holds the unlabelled values, in increasing order."""
    low, high = float(scale[0]), float(scale[-1])
    step = max(float(np.diff(scale).max(initial=0)), 1)
    above = sorted(code for code in codes if code > high)
    below = sorted((code for code in codes if code < low), reverse=True)
    non_answers: list[float] = []
    ambiguous = [code for code in codes if low < code < high and code >= 97 and _is_conventional(code)]
    for end, outward_codes in ((high, above), (low, below)):
        for position, code in enumerate(outward_codes):
            gap = abs(code - end)
            is_conventional = _is_conventional(code)
            is_far = gap > 2 * (high - low + step)
            is_adjacent = position == 0 and gap <= (1 if is_conventional else step)
            # A label that quotes its code may describe a number, as "99 or older" does.
            is_quoted = cell_text(code) in labels[cell_text(code)]
            if code < 0 <= low and -code not in above:
                (ambiguous if below == [low - 1] and not above else non_answers).append(code)
            elif is_adjacent and is_conventional and not (below or is_quoted):
                ambiguous.append(code)  # the top of a scale would have a label at its bottom too
            elif code == 0 or is_adjacent:
                end = code  # an anchor of the scale, such as 0 "none" or 7 "fully"
            elif is_far or (is_conventional and gap > 1 and not is_quoted):
                non_answers.append(code)
            else:
                ambiguous.append(code)
    return non_answers, ambiguous
