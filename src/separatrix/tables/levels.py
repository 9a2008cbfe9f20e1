"""The values of a category: which spellings are one level, and what each level is called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import polars as pl

from separatrix.arrays import Indices
from separatrix.tables.booleans import TRUTH_VALUES, are_boolean_spellings, is_boolean_pair, list_abbreviations
from separatrix.tables.numbers import NULL_MARKERS
from separatrix.tables.spelling import standard, tidy
from separatrix.tables.table import distinct_cells

UNSEEN = -1

# 3.0, +3, 3,00 and 3.0e+00 are all 3. Zero-padded codes, and 1.1 beside 1.10, are left as they are.
_NUMERAL = re.compile(r"[-+]?(?:0|[1-9]\d{0,14})(?:,00?|\.\d*)?(?:[eE][-+]\d\d?)?")

_RANGE = re.compile(
    r"(?:(<=?|≤|under|below|less than)|(>=?|≥|over|above|more than))?[\s(\[$€£]*(-?\d+(?:,\d{3})*(?:\.\d+)?)"
)
_SCALES = (
    (
        "none",
        "very low",
        "low",
        "mild",
        "small",
        "medium",
        "med",
        "mid",
        "moderate",
        "high",
        "large",
        "severe",
        "very high",
    ),
    ("never", "rarely", "sometimes", "often", "always"),
    ("strongly disagree", "disagree", "neutral", "agree", "strongly agree"),
    ("poor", "fair", "good", "very good", "excellent"),
)
_LONGEST_CODE = 3
_CASUAL_WORDS = frozenset({"y", "n", "yes", "no", "m", "f", "t", "on", "off", "low", "mid", "old", "new", "men"})


@dataclass(frozen=True, eq=False)
class Levels:
    """Row i has the level `names[codes[i]]`, or one that is not among them if its code is UNSEEN."""

    names: tuple[str, ...]
    codes: Indices
    case_matters: bool = False

    @classmethod
    def found_in(cls, column: pl.Series, case_matters: bool | None = None) -> Self:
        """The levels in sort order, each named by its most frequent spelling."""
        return cls.of_spellings(*distinct_cells(column), case_matters)

    @classmethod
    def of_spellings(cls, spellings: Sequence[str], codes: Indices, case_matters: bool | None = None) -> Self:
        counts = Counter[str]()
        for spelling, count in zip(spellings, np.bincount(codes).tolist(), strict=True):
            counts[tidy(spelling)] += count
        case_matters = _case_tells_codes_apart(counts) if case_matters is None else case_matters
        names: dict[str, str] = {}
        for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
            names.setdefault(level_key(spelling, case_matters), _whole_number(spelling) or spelling)
        return cls.matching(spellings, codes, sorted(names.values(), key=sort_key), case_matters)

    @classmethod
    def matching(
        cls,
        spellings: Sequence[str],
        codes: Indices,
        names: Sequence[str],
        case_matters: bool,
        *,
        merge_booleans: bool = False,
    ) -> Self:
        """With `merge_booleans`, any spelling of true or false matches a boolean pair among `names`."""
        code_by_key = {level_key(name, case_matters): code for code, name in enumerate(names)}
        if merge_booleans and is_boolean_pair(boolean_keys := code_by_key.keys() - NULL_MARKERS):
            code_by_truth = {TRUTH_VALUES[key]: code_by_key[key] for key in boolean_keys}
            code_by_key = {key: code_by_truth[truth] for key, truth in TRUTH_VALUES.items()} | code_by_key
        elif merge_booleans:
            code_by_key = {
                key: code_by_key[word] for key, word in list_abbreviations(code_by_key).items()
            } | code_by_key
        level_codes = [code_by_key.get(level_key(spelling, case_matters), UNSEEN) for spelling in spellings]
        return cls(tuple(names), np.array(level_codes, np.int32).take(codes), case_matters)

    def find(self, spelling: str) -> int:
        return int(self.matching([spelling], np.arange(1), self.names, self.case_matters, merge_booleans=True).codes[0])

    def group_boolean_spellings(self, codes: Sequence[int]) -> list[list[int]]:
        """Return the groups of `codes` that spell the same truth value, each with its longest name first.

        If all are boolean, these are false and true. Beside other answers, only an initial joins its word.
        """
        keys = {code: level_key(self.names[code]) for code in sorted(codes, key=lambda code: -len(self.names[code]))}
        if not are_boolean_spellings(set(keys.values())):
            abbreviations = list_abbreviations(set(keys.values())).items()
            return [[code for code, key in keys.items() if key in pair] for pair in abbreviations]
        return [[code for code, key in keys.items() if TRUTH_VALUES[key] == truth] for truth in (False, True)]

    def merge(self, groups: Sequence[Sequence[int]]) -> Self:
        """Give the rows of each group of codes its first code. The other levels keep their codes, and have no rows."""
        if all(len(group) < 2 for group in groups):
            return self
        new_codes = np.append(np.arange(len(self.names), dtype=np.int32), np.int32(UNSEEN))
        for group in filter(None, groups):
            new_codes[list(group)] = group[0]
        return type(self)(self.names, new_codes.take(self.codes), self.case_matters)

    def natural_order(self, declared: Sequence[str]) -> list[int]:
        """The codes in the declared order; or else that of a usual scale, or of ranges such as `<20` and `20-50`."""
        keys = [level_key(name, self.case_matters) for name in self.names]
        for scale in (declared, *_SCALES):
            place = {level_key(name, self.case_matters): at for at, name in enumerate(scale)}
            if place and (scale is declared or place.keys() >= set(keys) - {""}):
                return sorted(range(len(keys)), key=lambda code: place.get(keys[code], len(place)))
        starts = [_range_start(key) for key in keys]
        is_ranges = sum(start[0] < np.inf for start in starts) >= max(2, len(keys) - 2)
        return sorted(range(len(keys)), key=starts.__getitem__ if is_ranges else None)

    def reordered(self, order: Sequence[int]) -> Self:
        """Only the levels in `order`, in that order."""
        moved = np.full(len(self.names) + 1, UNSEEN, np.int32)  # the spare entry keeps UNSEEN unseen
        moved[list(order)] = np.arange(len(order))
        return type(self)(tuple(self.names[code] for code in order), moved.take(self.codes), self.case_matters)


@lru_cache(4096)  # each step of reading a category asks again
def level_key(spelling: str, case_matters: bool = False) -> str:
    """What all the spellings of one level have in common."""
    text = standard(spelling)
    text = _whole_number(text) or text.rstrip(".") or text
    return text if case_matters else text.casefold()


def is_usual_scale(keys: Sequence[str]) -> bool:
    return any(set(scale) >= set(keys) for scale in _SCALES)


def sort_key(name: str) -> tuple[float, str, str]:
    """Numbers by value, and then words by alphabet."""
    return float(name.replace(",", ".")) if _NUMERAL.fullmatch(name) else np.inf, name.casefold(), name


def _range_start(key: str) -> tuple[float, int]:
    if not (found := _RANGE.match(key)):
        return np.inf, 0
    return float(found[3].replace(",", "")), -1 if found[1] else 1 if found[2] else 0


def _whole_number(text: str) -> str | None:
    text = text.replace("−", "-")
    if _NUMERAL.fullmatch(text) and (value := float(text.replace(",", "."))).is_integer():
        return str(int(value))
    return None


def _case_tells_codes_apart(counts: Counter[str]) -> bool:
    """True of genotypes (AA, Aa, aa) and one-letter codes; false of a slip (Yes, yes) and of M, m, F, f."""
    groups: dict[str, Counter[str]] = {}
    for spelling, count in counts.items():
        groups.setdefault(level_key(spelling), Counter())[level_key(spelling, case_matters=True)] += count
    clashing = {key: group for key, group in groups.items() if len(group) > 1}
    if not clashing or any(len(key) > _LONGEST_CODE for key in groups) or _CASUAL_WORDS.issuperset(clashing):
        return False
    rows = sum(group.total() for group in clashing.values())
    rarer = rows - sum(max(group.values()) for group in clashing.values())
    return rarer >= max(3, rows / 5)
