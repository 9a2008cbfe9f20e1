"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 7 %, (20.25), 3 kg.

Python matches these patterns to single cells, and Polars to whole columns, so they use only what both understand.
"""

import re

import polars as pl

from separatrix.arrays import Floats
from separatrix.tables.spelling import INVISIBLE, standard

# What software writes for a null. These are missing in a column of any kind.
NULL_MARKERS = frozenset(
    {"", ".", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "<na>", "\\n", "(null)"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# What people type for a missing number. In a category, these are answers.
MISSING_WORDS = NULL_MARKERS | {"?", "-", "--", "–", "—", "none", "missing"}
# Ł and Ą are what £ and ¥ become when a Western file with few letters is taken for a Central European one.
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₩₹₽₺₫₪฿¢ŁĄ]|\\|(?:USD|EUR|GBP|CHF|JPY|CNY|KRW|INR|CAD|AUD) )"
_SAME_UNIT = {"usd": "$", "eur": "€", "gbp": "£", "ł": "£", "jpy": "¥", "ą": "¥", "krw": "₩", "원": "₩"}
# A word that touches the digits is a unit only if it is a well-known one: 12kg is a number, 12b a code.
_MEASURE = r"(?:[kmcμ]?[gm]|[kK]g|m[lLs]|min|lbs?|[KMG]B|k?Wh|k?Hz|°[CF]?|[원명개세살회円元])"
_WORD = r"[A-Za-zª-힣]{1,12}"


def _digits(mark: str, grouper: str) -> str:
    thousands = "|".join(f"[1-9][0-9]{{0,2}}(?:[{each}][0-9]{{3}})+" for each in (grouper, "'", " "))
    lakhs = f"[1-9][0-9]?(?:[{grouper}][0-9]{{2}})+[{grouper}][0-9]{{3}}"
    return f"(?:[0-9]+|{thousands}|{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_NUMBER = (
    rf"(?P<sign>\(?[-+−–]?) ?(?P<before>{_CURRENCY})? ?(?P<late_sign>[-+−–]?)(?P<digits>{'|'.join(_DIGITS.values())})"
    rf"(?P<exponent>[eE][-+]?[0-9]+)?(?P<after> ?(?:%|{_CURRENCY}|{_MEASURE})| {_WORD}(?:/{_WORD})?)?(?P<end>[-)]?)"
)
_INFINITY = r"[-+]?(?i:inf|infinity|∞)"
_ANY_NUMBER = re.compile(f"{_NUMBER}|{_INFINITY}")


def is_missing(cell: str) -> bool:
    return standard(cell).lower() in MISSING_WORDS


def is_number(cell: str) -> bool:
    return len(cell) <= 1000 and bool(_ANY_NUMBER.fullmatch(standard(cell).replace("’", "'")))


def standard_cells(cells: pl.Expr) -> pl.Expr:
    """What `standard` does to one cell."""
    return cells.str.normalize("NFKC").str.replace_all(INVISIBLE, "").str.replace_all(r"\s+", " ").str.strip_chars()


def parse_numbers(cells: pl.Series) -> tuple[dict[str, Floats], pl.Series]:
    """Each cell's value if the decimal mark is a point, and if it is a comma, or else NaN; and its unit."""
    text, digits = standard_cells(pl.first()).str.replace_all("’", "'"), pl.col("digits")
    parts = cells.to_frame().select(text.str.extract_groups(f"^{_NUMBER}$").struct.unnest(), text.alias("text"))
    signs = pl.concat_str("sign", "late_sign", "end").str.replace_all("[−–]", "-")
    sign = signs.replace_strict({"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}, default=None)

    def value(mark: str, pattern: str) -> pl.Expr:
        plain = digits.str.replace_all(f"[^0-9{mark}]", "")
        # Nobody groups thousands in 1,234e-03.
        fits = digits.str.contains(f"^(?:{pattern})$") & (pl.col("exponent").is_null() | (plain == digits))
        size = (plain.str.replace(",", ".") + pl.col("exponent").fill_null("")).cast(pl.Float64, strict=False)
        return pl.when(fits).then(sign * size).when(pl.col("text").str.contains(f"^{_INFINITY}$")).then(float("inf"))

    unit = pl.concat_str("before", "after", ignore_nulls=True).str.strip_chars()
    found = parts.select(*(value(*each).alias(each[0]) for each in _DIGITS.items()), unit=pl.when(sign != 0).then(unit))
    return {mark: found[mark].to_numpy() for mark in _DIGITS}, found["unit"]


def is_currency(unit: str) -> bool:
    """People omit a currency from some cells of a column, and it never changes a number's scale."""
    return bool(re.fullmatch(_CURRENCY, unit) or re.fullmatch(_CURRENCY, f"{unit} ")) or unit in ("원", "円", "元")


def unit_key(unit: str) -> str:
    """What the spellings of one unit have in common, such as `lb` and `Lbs`."""
    return _SAME_UNIT.get(unit.lower(), unit.lower().removesuffix("s" if len(unit) > 2 else ""))
