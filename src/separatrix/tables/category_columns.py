"""A training column of categories: its levels, its missing values and its reference level."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from separatrix.arrays import Floats, Indices, Mask
from separatrix.errors import InputError, option
from separatrix.tables.features import Variable
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.levels import UNSEEN, Levels
from separatrix.tables.limits import MAX_LEVELS
from separatrix.tables.missing_values import find_missing_levels, is_null_marker
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import listed, quoted, shown

_DITTO_MARKS = frozenset({'"', "''", "〃", "″", "”", "„", '-"-'})


def sum_weights_by_code(codes: Indices, rows: Indices, weights: Floats | None, code_count: int) -> Floats:
    """Return the total weight of each code among `rows`."""
    selection = rows if len(rows) < len(codes) else slice(None)
    return np.bincount(codes[selection], None if weights is None else weights[selection], code_count).astype(np.float64)


def refuse_ditto_marks(name: str, spellings: list[str], codes: Indices) -> None:
    for code, spelling in enumerate(spellings):
        if spelling.strip() in _DITTO_MARKS:
            row = np.argmax(codes == code)
            raise InputError(
                f"In column {quoted(name)}, row {row + 1:,} holds only the quote {spelling.strip()}. "
                f"If it is a ditto mark, write out its value. If it is a level, add {option('categorical', name)}."
            )


@dataclass
class CategoryColumn:
    name: str
    levels: Levels
    missing_code: int | None  # all the spellings of a missing value share this code
    requested_reference: str | None

    @classmethod
    def from_levels(
        cls, name: str, levels: Levels, *, row_counts: Floats, requested_reference: str | None, options: ReadOptions
    ) -> Self:
        """Merge the spellings of true, of false and of a missing value. `row_counts` has an entry for each level."""
        if LegacyRule.SEPARATE_BOOLEAN_SPELLINGS not in options.legacy_rules:
            observed = [code for code in np.flatnonzero(row_counts).tolist() if not is_null_marker(levels.names[code])]
            groups = levels.group_boolean_spellings(observed)
            levels = levels.merge(groups)
            row_counts = row_counts.copy()
            for first, *others in filter(None, groups):
                row_counts[first] += row_counts[others].sum()
                row_counts[others] = 0
        missing_codes = []
        if LegacyRule.MISSING_CATEGORY_AS_LEVEL not in options.legacy_rules:
            reference_code = _find_level(levels, requested_reference)
            missing_codes = [code for code in find_missing_levels(levels.names, row_counts) if code != reference_code]
        missing_codes.sort(key=lambda code: -row_counts[code])
        return cls(
            name, levels.merge([missing_codes]), missing_codes[0] if missing_codes else None, requested_reference
        )

    @property
    def is_missing(self) -> Mask:
        return np.asarray(self.levels.codes == (UNSEEN if self.missing_code is None else self.missing_code))

    def fill_with_mode(self, level_weights: Floats) -> str:
        """Give the missing rows the most frequent level, and return its name."""
        assert self.missing_code is not None
        mode = self._find_mode(level_weights)
        self.levels = self.levels.merge([[mode, self.missing_code]])
        self.missing_code = None
        return self.levels.names[mode]

    def _find_mode(self, level_weights: Floats) -> int:
        return int(np.where(np.arange(len(level_weights)) == self.missing_code, -1, level_weights).argmax())

    def build_variable(self, level_weights: Floats, declared_order: list[str], fills: bool) -> tuple[Variable, Levels]:
        """Return the variable of the levels that have weight, and each row's index into its levels."""
        names = self.levels.names
        observed = np.flatnonzero(level_weights).tolist()
        if len(observed) > MAX_LEVELS:
            raise InputError(
                f"Column {quoted(self.name)} has {len(observed):,} levels, past the limit of {MAX_LEVELS:,}. "
                f"Group its values, or leave it out with {option('drop')}."
            )
        reference = mode = self._find_mode(level_weights)
        if self.requested_reference is not None:
            reference = _find_level(self.levels.reordered(observed), self.requested_reference)
            if reference == UNSEEN:
                raise InputError(
                    f"{option('reference')}: {quoted(self.name)} has no level {quoted(self.requested_reference)}. "
                    f"It has {listed([shown(names[code]) for code in observed])}."
                )
            reference = observed[reference]
        order = [observed[index] for index in self.levels.reordered(observed).natural_order(declared_order)]
        codes = [reference, *(code for code in order if code != reference)]
        has_missing_level = self.missing_code in observed
        variable = Variable(
            self.name,
            "category",
            tuple(names[code] for code in codes),
            self.levels.case_matters,
            reference_place=order.index(reference),
            frequencies=tuple((level_weights[codes] / level_weights.sum()).round(12).tolist()),
            fill_level=names[(self.missing_code or 0) if has_missing_level else mode] if fills else None,
            has_missing=has_missing_level,
        )
        return variable, self.levels.reordered(codes)


def _find_level(levels: Levels, name: str | None) -> int:
    if name is None:
        return UNSEEN
    return levels.find("" if name == shown("") and name not in levels.names else name)
