"""The target column: which rows have a label, what the classes are, and which of two is the positive one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from separatrix.arrays import Labels, Mask
from separatrix.errors import InputError, option
from separatrix.maths.scores import as_labels
from separatrix.matrix.labels import FEW_CLASSES, MOST_CLASSES
from separatrix.tables.booleans import TRUTH_VALUES, is_boolean_pair
from separatrix.tables.legacy_rules import LegacyRule, LegacyRules
from separatrix.tables.levels import UNSEEN, Levels, level_key, sort_key
from separatrix.tables.numbers import MISSING_WORDS
from separatrix.tables.quoting import counted, listed, quoted

_YES = frozenset(
    {
        "1",
        "+",
        "true",
        "verdadero",
        "yes",
        "y",
        "positive",
        "pos",
        "present",
        "on",
        "ja",
        "wahr",
        "oui",
        "vrai",
        "si",
        "sí",
    }
    | {"sim", "да", "예", "네", "참", "양성", "긍정", "있음", "유", "是", "はい"}
)
_NO = frozenset(
    {"0", "-1", "-", "false", "falso", "no", "n", "negative", "neg", "absent", "off", "nein", "falsch", "non", "faux"}
    | {"não", "нет", "아니오", "아니요", "거짓", "음성", "부정", "없음", "무", "否", "いいえ", "none"}
)
_PAIRS = {("case", "control"), ("cases", "controls"), ("case", "ctrl")}  # yes, then no
_NEGATION = re.compile(r"(?:not|non|no|un|비|미|불)[-_ ]?(.+)")
_MAYBE_LABELS = ("none", "-")
_NO_LABEL = {level_key(word) for word in MISSING_WORDS}.difference(_MAYBE_LABELS)


@dataclass(frozen=True, eq=False)
class Classes:
    names: tuple[str, ...]  # of two, the positive one is last
    spellings: tuple[tuple[str, ...], ...]  # the values that make up each
    case_matters: bool = False
    against_the_rest: bool = False

    def read(self, column: pl.Series) -> tuple[Labels, Mask, Mask]:
        """For each row: its class, whether it has no label, and whether it has a label that belongs to no class."""
        levels = Levels.found_in(column, self.case_matters)
        known = {level_key(name, self.case_matters): at for at, own in enumerate(self.spellings) for name in own}
        keys = [level_key(name, self.case_matters) for name in levels.names]
        numbers = as_labels(np.array([known.get(key, 0) for key in keys], np.int32), len(self.names))
        unknown = np.array([key not in known for key in keys], bool)
        unlabelled = unknown & np.array([key.casefold() in {*_NO_LABEL, *_MAYBE_LABELS} for key in keys], bool)
        foreign = unknown & ~unlabelled & (not self.against_the_rest)
        return numbers[levels.codes], unlabelled[levels.codes], foreign[levels.codes]


def known_labels(*names: str) -> Classes:
    """For other rows than those in which the names were found."""
    if len(names) > 2:
        return Classes(names, tuple(zip(names)), len(set(map(level_key, names))) < len(names))
    negative, positive = names
    keys = level_key(negative), level_key(positive)
    spellings = tuple((name, *_list_synonyms(key, keys)) for name, key in zip(names, keys, strict=True))
    return Classes((negative, positive), spellings, keys[0] == keys[1], negative == f"not {positive}")


def _list_synonyms(key: str, class_keys: Sequence[str]) -> list[str]:
    """Return the other spellings of one of two classes, if they are true and false."""
    if not is_boolean_pair(class_keys):
        return []
    return [spelling for spelling, truth in TRUTH_VALUES.items() if truth == TRUTH_VALUES[key]]


def find_labels(
    name: str,
    column: pl.Series,
    positive: str | None,
    advice: str,
    is_weighted: bool,
    check_many_classes: Callable[[], None] | None,
    legacy_rules: LegacyRules = (),
) -> Classes:
    """`advice` is added to the error if the column does not hold classes.

    `check_many_classes` may refuse more than two. It is None where the user has said that the values are classes.
    """
    levels = _labelled(Levels.found_in(column, case_matters=False))
    if len(levels.names) != 2:
        levels = _labelled(Levels.found_in(column))
    values = levels.names
    if len(values) < 2:
        holds = f"only the class {quoted(values[0])}" if values else "no labels"
        raise InputError(f"The target {quoted(name)} holds {holds}, and two classes are needed.{advice}")
    sides = _two_classes(levels, legacy_rules)
    if positive is not None:
        if (code := levels.find(positive)) == UNSEEN:
            raise InputError(
                f"{option('positive')}: {quoted(positive)} is not a value of the target {quoted(name)}, "
                f"which holds {listed(values)}."
            )
        if sides is None:
            chosen, rest = values[code], values[:code] + values[code + 1 :]
            return Classes((f"not {chosen}", chosen), (rest, (chosen,)), levels.case_matters, True)
        if values[code] in sides[0]:
            sides = sides[1], sides[0]
    if sides is None:
        if len(values) > MOST_CLASSES:
            raise InputError(
                f"The target {quoted(name)} has more values than the limit of {MOST_CLASSES:,} classes.{advice}"
            )
        if check_many_classes:
            check_many_classes()
        if check_many_classes and (doubt := _doubt_about_classes(levels, is_weighted)):
            raise InputError(
                f"The target {quoted(name)} has {len(values):,} values: {listed(values)}. {doubt} If these are the "
                f"classes, add {option('categorical', name)}; for one against the rest, {option('positive', 'VALUE')}."
                + advice
            )
        return Classes(values, tuple(zip(values)), levels.case_matters)
    return Classes((max(sides[0], key=len), max(sides[1], key=len)), sides, levels.case_matters)


def _doubt_about_classes(levels: Levels, is_weighted: bool) -> str:
    """Why more than two values may not be meant as classes. With weights, one row can be a whole class."""
    counts, numbers = np.bincount(levels.codes[levels.codes != UNSEEN]), [sort_key(name)[0] for name in levels.names]
    is_many = len(counts) > FEW_CLASSES
    if np.isfinite(numbers).all():
        are_codes = (
            numbers[0] in (0, 1) and (np.diff(numbers) == 1).all() and counts.min() >= max(10, counts.max() / 20)
        )
        if (is_many and not are_codes) or (len(counts) > FEW_CLASSES / 2 and np.any(np.mod(numbers, 1))):
            is_share = numbers[0] >= 0 and numbers[-1] <= 1
            shares = f" For shares, give the number of events as the target, with {option('trials')}."
            return "That looks like a measurement or an identifier." + shares * bool(is_share)
    if (is_many and np.median(counts) < 10) or (not is_weighted and 2 * len(counts) > counts.sum()):
        return "With so few rows for each, that looks like an identifier or a measurement."
    rarest = int(counts.argmin())
    if not is_weighted and counts[rarest] <= (min(2 + counts.sum() / 1000, 9) if len(counts) <= 4 else 1):
        first = np.flatnonzero(levels.codes == rarest)[0] + 1
        return (
            f"The rarest, {quoted(levels.names[rarest])}, is first in row {first:,}. With only "
            f"{counted(int(counts[rarest]), 'row')}, it may be a typing error."
        )
    return ""


def _labelled(levels: Levels) -> Levels:
    kept = set(class_values(levels.names))
    return levels.reordered([code for code, name in enumerate(levels.names) if name in kept])


def class_values(names: Sequence[str]) -> list[str]:
    """Without the values that mean "no label". `None` is one beside yes and no, but a class beside `Mild`."""
    keys = [level_key(name) for name in names]
    sure = {key for key in keys if key not in _NO_LABEL and key not in _MAYBE_LABELS}
    if len(sure) < 2:
        maybe = {"none"} if sure - _NO - {"1", "true"} else set()
        maybe |= {"-"} if "+" in sure else set()
    else:
        maybe = set() if sure <= _YES | _NO or all(key.isdigit() for key in sure) else {"none"}
    return [name for name, key in zip(names, keys, strict=True) if key in sure or key in maybe]


def _two_classes(levels: Levels, legacy_rules: LegacyRules) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """Return the negative values and the positive ones, if they make two classes. `levels` are in sort order."""
    values = levels.names
    if LegacyRule.SEPARATE_BOOLEAN_SPELLINGS in legacy_rules:
        word_sets = (_NO - {"none"}, _YES) if len(values) > 2 else ()
        groups = [[name for name in values if name.isalpha() and level_key(name) in words] for words in word_sets]
    else:
        groups = [[values[code] for code in group] for group in levels.group_boolean_spellings(range(len(values)))]
    if len(groups) == 2 and all(groups) and sum(map(len, groups)) == len(values):
        return tuple(groups[0]), tuple(groups[1])
    if len(values) == 2:
        negative, positive = negative_then_positive(*values)
        return (negative,), (positive,)
    return None


def _affirmation(key: str, other: str) -> int:
    """How plainly `key` means yes, beside the other label."""
    negated = _NEGATION.fullmatch(key)
    if (key in _NO and not other.lstrip("-").isdigit()) or (negated and negated[1] == other):
        return -1
    return 1 if key in _YES or (key, other) in _PAIRS else 0


def negative_then_positive(first: str, second: str) -> tuple[str, str]:
    """Of two values in sort order."""
    keys = level_key(first), level_key(second)
    try:
        swap = float(keys[0].replace(",", ".")) > float(keys[1].replace(",", "."))
    except ValueError:
        swap = _affirmation(*keys) > _affirmation(keys[1], keys[0])
    return (second, first) if swap else (first, second)
