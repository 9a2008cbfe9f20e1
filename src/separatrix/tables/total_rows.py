"""Detecting the rows that total other rows, by their sums. No label is compared with a list of words.

A row totals a block of rows if most of its values that lie outside the block's range equal the block's sums. Values
inside the range are ignored, because they may be rates, means or keys.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from separatrix.arrays import Floats, Indices, Mask
from separatrix.errors import InputError, option
from separatrix.tables.kinds import as_quantities
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.numbers import is_number
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import counted, quoted
from separatrix.tables.table import Table, as_floats, cell_text, distinct_cells

# Subtotals and margins occur in reports. In a larger table, only the first and the last rows are examined.
MAX_REPORT_CELL_COUNT = 1_000_000
_MAX_SUMMED_COLUMN_COUNT = 32
_ROUNDING_TOLERANCE = 1e-3  # relative, for a column with fractions
# A total that is out of date, or that includes suppressed rows, is still this close to the sum.
_STALE_TOLERANCE = 0.1
_MIN_STALE_BLOCK_SIZE = 4
# Each matching sum of k rows adds k - 1 to the evidence. Two sums of two rows match by chance in small tables.
_AMBIGUOUS_EVIDENCE = 2
_CERTAIN_EVIDENCE = 4
_MAX_UNTOTALED_RUN = 3  # consecutive rows that no subtotal covers, such as groups of one row
_MAX_UNSUPPORTED_TOTAL_COUNT = 10  # that only repeat the row above, as every other row of a sorted table does
_MAX_MARGIN_LEVEL_COUNT = 1000
_MIN_MARGIN_RATIO = 1.3  # of a margin's mean to the mean of the other rows; a total of two equal rows has 2
# How plainly a cell marks its row as a total: a label in a column where every row has its own; a label that no data
# row has; and a blank, or a word among numbers.
_WEAK_MARKER, _LABEL_MARKER, _STRONG_MARKER = 1, 2, 4
_FIRST_WINDOW_SIZE = 64


@dataclass(frozen=True)
class _Block:
    """The column statistics of some rows. With a leading axis, those of several blocks."""

    sums: Floats
    minima: Floats
    maxima: Floats
    has_missing: Mask

    @classmethod
    def from_rows(cls, values: Floats) -> _Block:
        return cls(
            np.nansum(values, axis=0), np.fmin.reduce(values), np.fmax.reduce(values), np.isnan(values).any(axis=0)
        )

    @classmethod
    def from_prefixes(cls, values: Floats) -> _Block:
        has_missing = np.logical_or.accumulate(np.isnan(values))
        return cls(np.nancumsum(values, axis=0), np.fmin.accumulate(values), np.fmax.accumulate(values), has_missing)

    def count_matches(self, row: Floats, tolerance: Floats | float) -> Indices:
        """Return how many values of `row` are sums outside the range, or 0 if as many others are outside it."""
        is_outside = (row < self.minima) | (row > self.maxima)
        is_sum = np.abs(row - self.sums) <= tolerance * np.abs(row)
        match_count = (is_outside & is_sum).sum(axis=-1)
        may_include_suppressed = self.has_missing & (row > self.sums)
        mismatch_count = (is_outside & ~is_sum & ~may_include_suppressed).sum(axis=-1)
        return np.where(match_count > mismatch_count, match_count, 0)


@dataclass
class _Hypothesis:
    """Some rows that may be totals."""

    rows: list[int] = field(default_factory=list)
    evidence: int = 0
    max_match_count: int = 0
    is_approximate: bool = False
    is_partial: bool = False  # some rows are covered by no total, so there were more chances of a match

    def add(self, row: int, match_count: int, block_size: int) -> None:
        self.rows.append(row)
        self.evidence += match_count * (block_size - 1)
        self.max_match_count = max(self.max_match_count, match_count)


class _Columns:
    """A table's numeric columns as one matrix, and its other columns as labels."""

    def __init__(self, table: Table, ignored_names: Collection[str]) -> None:
        self.is_report = table.rows * len(table.names) <= MAX_REPORT_CELL_COUNT
        self._label_columns: list[pl.Series] = []
        self.has_word_among_numbers = np.zeros(table.rows, bool)
        names = [name for name in table.names if name not in ignored_names]
        half_count = _MAX_SUMMED_COLUMN_COUNT // 2
        numeric_columns = []
        for name in dict.fromkeys(names[:half_count] + names[-half_count:]):
            if (values := self._parse_numbers(table, name)) is None:
                self._label_columns.append(table.column(name))
            else:
                numeric_columns.append(values)
        if not (self.is_report or any(map(_has_unusual_end, numeric_columns))):
            numeric_columns.clear()
        self.values = np.array(numeric_columns, np.float64).reshape(-1, table.rows).T
        self.values[np.isinf(self.values)] = np.nan
        self.is_integer = ~(self.values > np.floor(self.values)).any(axis=0)
        self.tolerance = np.where(self.is_integer, 0, _ROUNDING_TOLERANCE)

    def _parse_numbers(self, table: Table, name: str) -> Floats | None:
        column = table.by_name[name]
        if isinstance(column, int):
            return np.asarray(table.numbers[:, column])
        if column.dtype.is_numeric():
            return as_floats(column)
        if column.dtype != pl.String:
            return None
        if not self.is_report:
            has_number_at_end = any(is_number(cell_text(column[row])) for row in (0, -1))
            return column.cast(pl.Float64, strict=False).to_numpy() if has_number_at_end else None
        if (parsed := column.cast(pl.Float64, strict=False)).null_count() == column.null_count():
            return parsed.to_numpy()
        if (quantities := as_quantities(column)) is None or quantities.dated:
            return None
        values, is_word = quantities.read(None)
        self.has_word_among_numbers |= is_word
        return values

    @cached_property
    def labels(self) -> list[tuple[list[str], Indices]]:
        """For each label column, its spellings and each row's index into them."""
        return [distinct_cells(column) for column in self._label_columns]

    def score_markers(self, rows: list[int]) -> int:
        """Return the summed score of the marker cells in that row of `rows` where it is lowest."""
        scores = _STRONG_MARKER * (self.has_word_among_numbers[rows] | np.isnan(self.values[rows]).any(axis=1))
        for spellings, codes in self.labels:
            other_counts = np.bincount(np.delete(codes, rows), minlength=len(spellings))
            label_score = _LABEL_MARKER if other_counts.max() > 1 else _WEAK_MARKER
            is_blank = np.array([not spellings[code].strip() for code in codes[rows]])
            scores += np.where(is_blank, _STRONG_MARKER, label_score) * (other_counts[codes[rows]] == 0)
        return int(scores.min())


def _has_unusual_end(values: Floats) -> bool:
    """Return whether an end value is outside the range of a sample of the others, or is a fraction among integers."""
    sample = values[2 : -2 : 1 + len(values) // 10_000]
    ends = values[[0, -2, -1]]
    if not len(sample) or ((ends < np.fmin.reduce(sample)) | (ends > np.fmax.reduce(sample))).any():
        return True
    return bool((ends > np.floor(ends)).any() and not (sample > np.floor(sample)).any())


def find_total_rows(
    table: Table, options: ReadOptions, ignored_names: Collection[str] = (), *, keep_ambiguous: bool = False
) -> Indices:
    """Return the indices of the total rows. Rows that may be data raise InputError, unless `keep_ambiguous`."""
    is_disabled = options.totals == "keep" or LegacyRule.TOTALS_BY_LABEL in options.legacy_rules
    if is_disabled or table.rows < 3 or table.is_sparse or table.read_again:
        return np.empty(0, np.int64)
    with np.errstate(all="ignore"):
        columns = _Columns(table, ignored_names)
        hypotheses = list(_generate_hypotheses(columns))
    for hypothesis in hypotheses:
        if hypothesis.evidence < _AMBIGUOUS_EVIDENCE:
            continue
        marker_score = columns.score_markers(hypothesis.rows)
        is_plausible = _is_plausible(hypothesis, marker_score)
        if _is_certain(hypothesis, marker_score) or (is_plausible and options.totals == "skip"):
            return np.sort(hypothesis.rows)
        if is_plausible and not keep_ambiguous:
            row = min(hypothesis.rows)
            cells = ", ".join(cell_text(table.column(name)[row]) for name in table.names[:8])
            others = f" and {counted(len(hypothesis.rows) - 1, 'other row')}" if len(hypothesis.rows) > 1 else ""
            raise InputError(
                f"In {table.source}, row {row + 1:,} ({quoted(cells)}){others} may be data or the total of other rows. "
                f"For a total, add {option('totals', 'skip')}; for data, {option('totals', 'keep')}."
            )
    return np.empty(0, np.int64)


def _is_plausible(hypothesis: _Hypothesis, marker_score: int) -> bool:
    if not marker_score:
        # Doses of 0, 1, 2 and 3 always add up, so an unlabelled row needs far more.
        return (
            len(hypothesis.rows) == 1
            and hypothesis.max_match_count > 1
            and hypothesis.evidence >= 2 * _CERTAIN_EVIDENCE
        )
    if hypothesis.is_partial and marker_score < _STRONG_MARKER:
        return hypothesis.max_match_count > 1 and hypothesis.evidence >= _CERTAIN_EVIDENCE
    has_repeated_label = len(hypothesis.rows) > 1 and marker_score >= _LABEL_MARKER
    return has_repeated_label or hypothesis.max_match_count > 1 or hypothesis.evidence > _AMBIGUOUS_EVIDENCE


def _is_certain(hypothesis: _Hypothesis, marker_score: int) -> bool:
    if hypothesis.is_approximate or (hypothesis.is_partial and marker_score < _STRONG_MARKER):
        return False
    if marker_score >= _STRONG_MARKER:
        return True
    if len(hypothesis.rows) > 1:
        min_evidence = _CERTAIN_EVIDENCE if marker_score >= _LABEL_MARKER else 2 * _CERTAIN_EVIDENCE
        return marker_score > 0 and hypothesis.evidence >= min_evidence
    # With two sums, these are blocks of 7, 4 and 3 rows.
    min_evidence = {0: 12, _WEAK_MARKER: 6}.get(marker_score, _CERTAIN_EVIDENCE)
    return hypothesis.max_match_count >= 2 and hypothesis.evidence >= min_evidence


def _generate_hypotheses(columns: _Columns) -> Iterator[_Hypothesis]:
    """Yield the layouts that fit, those with more total rows first."""
    row_count, column_count = columns.values.shape
    if not column_count:
        return
    order = np.arange(row_count)
    yield _match_summary_rows(columns, order[-2:])  # a total and a mean
    if columns.is_report and (columns.labels or np.isnan(columns.values).any()):
        yield _find_margins(columns)
        yield _find_subtotals(columns, order)
        yield _find_subtotals(columns, order[::-1])
    for rows in (order[-1:], order[:1]):
        yield _match_summary_rows(columns, rows)
    if row_count > _MIN_STALE_BLOCK_SIZE:
        for row, others in ((row_count - 1, slice(None, -1)), (0, slice(1, None))):
            match_count = int(
                _Block.from_rows(columns.values[others]).count_matches(columns.values[row], _STALE_TOLERANCE)
            )
            if match_count >= 2:
                yield _Hypothesis([row], match_count, match_count, is_approximate=True)


def _match_summary_rows(columns: _Columns, rows: Indices) -> _Hypothesis:
    """Test whether each of `rows` holds the sums or the means of all the other rows."""
    body = np.delete(columns.values, rows, axis=0)
    block = _Block.from_rows(body)
    hypothesis = _Hypothesis()
    for row in rows.tolist():
        values = columns.values[row]
        match_count = int(block.count_matches(values, columns.tolerance)) or _count_matching_means(values, body, block)
        if not match_count:
            return _Hypothesis()
        hypothesis.add(row, match_count, len(body))
    return hypothesis


def _count_matching_means(row: Floats, body: Floats, block: _Block) -> int:
    """A real row can be average. A row of means is known by a fraction in a column of integers."""
    is_new_fraction = (row > np.floor(row)) & ~(body > np.floor(body)).any(axis=0)
    if not is_new_fraction.any():
        return 0
    means = block.sums / (~np.isnan(body)).sum(axis=0)
    is_mean = np.any([np.abs(np.round(means, digits) - row) <= 1e-9 * np.abs(row) for digits in range(10)], axis=0)
    return int(is_mean.sum()) if (is_mean | np.isnan(row)).all() else 0


def _find_subtotals(columns: _Columns, order: Indices) -> _Hypothesis:
    """Test whether the rows, taken in `order`, are consecutive blocks that each end with their subtotal."""
    values = columns.values[order]
    maxima = np.where(np.fmin.reduce(values) >= 0, np.fmax.reduce(values), -np.inf)
    is_data = np.ones(len(values), bool)
    hypothesis = _Hypothesis()
    outer_starts = [0]  # where the blocks of the higher-level totals start
    start = 0
    untotaled_count = 0
    while start < len(values):
        if len(hypothesis.rows) > _MAX_UNSUPPORTED_TOTAL_COUNT * (1 + hypothesis.evidence):
            return _Hypothesis()
        # Most rows are ruled out as outer totals by the last few rows, without a pass over the whole block.
        recent = slice(max(start - _FIRST_WINDOW_SIZE, 0), start)
        is_large = (values[start] > np.fmax.reduce(values[recent][is_data[recent]], initial=-np.inf)).any()
        for level, outer_start in enumerate(outer_starts if is_large else []):
            block_rows = values[outer_start:start][is_data[outer_start:start]]
            if len(block_rows) and (match_count := _match_outer_total(values[start], block_rows, columns.tolerance)):
                total_index, block_size = start, len(block_rows)
                outer_starts[max(level, 1) :] = [start + 1]
                break
        else:
            block_size, match_count = _find_first_subtotal(values[start:], maxima, columns.tolerance)
            if not block_size:
                untotaled_count += 1
                if untotaled_count > _MAX_UNTOTALED_RUN:
                    return _Hypothesis()
                hypothesis.is_partial = True
                start += 1
                continue
            total_index = start + block_size
        untotaled_count = 0
        hypothesis.add(int(order[total_index]), match_count, block_size)
        is_data[total_index] = False
        start = total_index + 1
    return hypothesis if len(hypothesis.rows) > 1 or hypothesis.is_partial else _Hypothesis()


def _match_outer_total(row: Floats, block_rows: Floats, tolerance: Floats) -> int:
    return int(_Block.from_rows(block_rows).count_matches(row, tolerance))


def _find_first_subtotal(values: Floats, maxima: Floats, tolerance: Floats) -> tuple[int, int]:
    """Return the size of the first block of `values` that its next row totals, and the match count; or (0, 0)."""
    window_size = _FIRST_WINDOW_SIZE
    while len(values) > 1:
        window = values[:window_size]
        prefixes = _Block.from_prefixes(window[:-1])
        match_counts = prefixes.count_matches(window[1:], tolerance)
        # The subtotal of one row repeats it. Where two blocks fit, the row was no subtotal.
        repeats_first_row = bool(((window[1] == window[0]) | np.isnan(window[1])).all())
        if match_counts.any() and not (
            repeats_first_row and match_counts.argmax() == 1 and _is_repeated_in_next_row(values, 2)
        ):
            index = int((match_counts > 0).argmax())
            return index + 1, int(match_counts[index])
        if window_size >= len(values) or (prefixes.sums[-1] > maxima).all():
            return int(repeats_first_row), 0
        window_size *= 4
    return 0, 0


def _is_repeated_in_next_row(values: Floats, index: int) -> bool:
    return index + 1 < len(values) and np.array_equal(values[index], values[index + 1], equal_nan=True)


def _find_margins(columns: _Columns) -> _Hypothesis:
    """Find the levels that total the other levels of their column, such as the "All" of a cross table."""
    hypothesis = _Hypothesis()
    values = np.nan_to_num(columns.values)
    column_sums = values.sum(axis=0)
    for label_index, (spellings, codes) in enumerate(columns.labels):
        if not 3 <= len(spellings) <= min(len(codes) / 2, _MAX_MARGIN_LEVEL_COUNT):
            continue
        level_counts = np.bincount(codes)[:, None]
        level_sums = np.column_stack([np.bincount(codes, column) for column in values.T])
        other_means = (column_sums - level_sums) / (len(codes) - level_counts)
        # A margin holds half of a column's sum, or a little more or less where other margins are incomplete.
        is_large = (level_sums / level_counts > _MIN_MARGIN_RATIO * other_means) & (other_means > 0)
        is_large &= (level_sums > column_sums / 4) & (level_counts > 1)
        for level in np.flatnonzero(is_large.any(axis=1)):
            margin = _match_margin(columns, label_index, codes == level, is_large[level])
            if margin.evidence:
                hypothesis.rows = sorted({*hypothesis.rows, *margin.rows})
                hypothesis.evidence += margin.evidence
                hypothesis.max_match_count = max(hypothesis.max_match_count, margin.max_match_count)
    return hypothesis


def _match_margin(columns: _Columns, label_index: int, is_margin: Mask, is_large: Mask) -> _Hypothesis:
    """Test whether each row of `is_margin` totals the other rows that agree with it on all the other keys."""
    keys = [codes for index, (_, codes) in enumerate(columns.labels) if index != label_index]
    for column in columns.values.T[~is_large]:
        if np.array_equal(np.unique(column[is_margin]), np.unique(column[~is_margin])):
            keys.append(column)  # such as a year
    if not keys:
        return _Hypothesis()
    cells = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1]
    margin_counts = np.bincount(cells, is_margin)
    is_testable = (margin_counts == 1) & (np.bincount(cells) > 1)
    if margin_counts.max() > 1 or is_testable.sum() < max(2, is_margin.sum() / 2):
        return _Hypothesis()
    hypothesis = _Hypothesis()
    order = np.lexsort((is_margin, cells))
    order = order[is_testable[cells[order]]]
    is_summed = is_large.copy()
    for rows in np.split(order, np.flatnonzero(is_margin[order])[:-1] + 1):
        block = _Block.from_rows(columns.values[rows[:-1]])
        total = columns.values[rows[-1]]
        is_summed &= (np.abs(total - block.sums) <= columns.tolerance * np.abs(total)) | block.has_missing
        if not is_summed.any():
            return _Hypothesis()
        hypothesis.add(int(rows[-1]), int(block.count_matches(total, columns.tolerance)), len(rows) - 1)
    hypothesis.rows = np.flatnonzero(is_margin).tolist()
    return hypothesis
