"""The missing-value policy: which cells are missing, and what replaces them under `missing="fill"`.

Numbers, dates and categories share it, so recoding a column between them changes no fit.
"""

import re
from collections.abc import Sequence

import numpy as np

from separatrix.arrays import Floats
from separatrix.tables.booleans import TRUTH_VALUES, is_boolean_pair
from separatrix.tables.levels import is_usual_scale, level_key
from separatrix.tables.numbers import NULL_MARKERS

# With fewer missing rows than this, the coefficient of a missing indicator would be decided by one or two outcomes.
MIN_INDICATOR_ROW_COUNT = 10

_UPPERCASE_CODE = re.compile(r"[A-Z]{2,4}")
_NUMERALS_OR_GENOTYPES = re.compile(r"[IVX]+|[ACGT]+")
_NULL_KEYS = frozenset(map(level_key, NULL_MARKERS))


def is_null_marker(level: str) -> bool:
    """Return whether `level` is empty, or is what software writes for a null, such as NA or NULL."""
    return level_key(level) in _NULL_KEYS


def find_missing_levels(names: Sequence[str], row_counts: Floats) -> list[int]:
    """Return the indices of the levels in `names` that are missing values. `row_counts` has an entry for each level."""
    observed = np.flatnonzero(row_counts).tolist()
    markers = [index for index in observed if is_null_marker(names[index])]
    other_names = [names[index] for index in observed if index not in markers]

    def is_level(index: int) -> bool:
        if names[index] == "NA" and _are_uppercase_codes(other_names):
            return True  # North America, or Namibia
        if names[index].isalpha() and names[index].istitle() and not is_boolean_pair(list(map(level_key, other_names))):
            return True  # software writes NA, NaN or null, but not Na or Null
        # A checkbox has one other value. In a column that is mostly empty, an empty cell means "none".
        return len(other_names) == 1 or (names[index] == "" and row_counts[index] > row_counts.sum() / 2)

    return [index for index in markers if not is_level(index)]


def _are_uppercase_codes(names: Sequence[str]) -> bool:
    """True for EU and APAC. False for upper-case words, such as YES and NO, and for single letters."""
    keys = [level_key(name) for name in names]
    if (
        all(key in TRUTH_VALUES for key in keys)
        or is_usual_scale(keys)
        or _NUMERALS_OR_GENOTYPES.fullmatch("".join(names))
    ):
        return False
    code_count = sum(bool(_UPPERCASE_CODE.fullmatch(name)) for name in names)
    # In a column that is all in upper case, MALE beside FEMALE is a word.
    return 2 * code_count > len(names) or (2 * code_count == len(names) and not "".join(names).isupper())


def compute_weighted_median(values: Floats, weights: Floats | None) -> float:
    """Return the median of `values`, each repeated as often as its weight says."""
    if weights is None:
        middle = [(len(values) - 1) // 2, len(values) // 2]
        lower, upper = np.partition(values, middle)[middle]
    else:
        order = np.argsort(values)
        cumulative_weights = np.cumsum(weights[order])
        half_weight = cumulative_weights[-1] / 2
        lower = values[order[np.searchsorted(cumulative_weights, half_weight)]]
        upper = values[order[min(np.searchsorted(cumulative_weights, half_weight, "right"), len(order) - 1)]]
    return float(lower) / 2 + float(upper) / 2  # the sum of two huge values would overflow
