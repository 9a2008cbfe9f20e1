"""What a user can say about how a table is to be read."""

from typing import Literal

from separatrix.errors import InputError, option
from separatrix.tables.features import Record
from separatrix.tables.legacy_rules import LegacyRules

_CHOICES = {
    "missing": ("drop", "fill"),
    "decimal": (None, ".", ","),
    "dates": (None, "dmy", "mdy", "ymd"),
    "totals": (None, "skip", "keep"),
}


class ReadOptions(Record, frozen=True):
    """Each field is the command-line option of the same name. `None` leaves the choice to the reader."""

    target: str | None = None
    positive: str | None = None
    drop: tuple[str, ...] = ()
    reference: tuple[tuple[str, str], ...] = ()  # (column, level)
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    weight: str | None = None
    weight_type: Literal["frequency", "sampling"] | None = None
    group: str | None = None
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    missing: Literal["drop", "fill"] = "drop"
    missing_codes: tuple[tuple[str, str], ...] = ()  # (column, value)
    trials: str | None = None
    formula: str | None = None
    terms: tuple[str, ...] = ()  # 'a*b', 'a^2', 'log(a)'
    seed: int = 0
    delimiter: str | None = None  # one character, 'tab' or 'space'
    decimal: str | None = None
    dates: str | None = None
    skip: int | None = None  # lines above the table
    totals: str | None = None
    legacy_rules: LegacyRules = ()  # set only by the migration of a saved proof

    def __post_init__(self) -> None:
        for name, allowed in _CHOICES.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{option(name)} takes {' or '.join(repr(each) for each in allowed if each)}.")
        mark = self.delimiter
        if mark not in (None, "tab", "space", r"\t") and (len(mark or "") != 1 or mark in ('"', "\r", "\n", "\0")):
            raise InputError(f"{option('delimiter')} takes one character, such as ';', or the word 'tab' or 'space'.")
        if self.seed < 0 or (self.skip or 0) < 0:
            raise InputError(f"{option('seed')} and {option('skip')} cannot be negative.")

    def given(self) -> dict[str, object]:
        """The options that are not at their default."""
        return {
            name: value for name in self.__struct_fields__ if (value := getattr(self, name)) != getattr(DEFAULTS, name)
        }


DEFAULTS = ReadOptions()
