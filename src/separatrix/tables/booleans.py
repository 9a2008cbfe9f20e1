"""The spellings of true and false. Every function takes level keys, which are in lower case."""

from collections.abc import Collection

# Each family is (true spellings, false spellings).
_FAMILIES = (
    (("true", "t"), ("false", "f")),
    (("yes", "y"), ("no", "n")),
    (("1",), ("0",)),
    (("positive", "pos"), ("negative", "neg")),
    (("wahr", "vrai", "verdadero", "참"), ("falsch", "faux", "falso", "거짓")),
    (
        ("ja", "oui", "si", "sí", "sim", "да", "예", "네", "是", "はい"),
        ("nein", "non", "não", "нет", "아니오", "아니요", "否", "いいえ"),
    ),
)
TRUTH_VALUES = {key: side == 0 for family in _FAMILIES for side in (0, 1) for key in family[side]}
_FAMILY_INDEX = {key: index for index, family in enumerate(_FAMILIES) for side in family for key in side}


def are_boolean_spellings(keys: Collection[str]) -> bool:
    """Return whether every key spells true or false.

    A single letter counts only beside another spelling of its family: the N of T, F, N is a third answer.
    """
    if not keys or any(key not in TRUTH_VALUES for key in keys):
        return False
    families = [_FAMILY_INDEX[key] for key in keys]
    letters = [key for key in keys if len(key) == 1 and key.isascii() and key.isalpha()]
    return all(families.count(_FAMILY_INDEX[letter]) > 1 for letter in letters)


def list_abbreviations(keys: Collection[str]) -> dict[str, str]:
    """Return the word for each initial, such as yes for y, if `keys` has both words of that family."""
    pairs = [pair for pair in (("yes", "no"), ("true", "false")) if pair[0] in keys and pair[1] in keys]
    return {word[0]: word for pair in pairs for word in pair}


def is_boolean_pair(keys: Collection[str]) -> bool:
    """Return whether `keys` are one spelling of true and one of false."""
    return len(keys) == 2 and {TRUTH_VALUES.get(key) for key in keys} == {True, False}
