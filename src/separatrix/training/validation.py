"""Checks of single settings. Each error names the setting as its user wrote it, in Python or in a shell."""

import math
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

from separatrix.errors import InputError, option


def require_count(name: str, value: Any, optional: bool = True) -> None:
    """Require an integer of at least 1, or None if `optional`."""
    if value is None and optional:
        return
    if not (isinstance(value, Integral) and int(value) >= 1):
        raise InputError(f"{option(name)} takes a whole number of at least 1, not {value!r}.")


def require_between(name: str, value: Any, high: float = math.inf, allow_zero: bool = False) -> None:
    """Require None, or a positive number below `high`."""
    if value is None or (isinstance(value, Real) and (0 < float(value) < high or (allow_zero and value == 0))):
        return
    lower_bound = "of at least zero" if allow_zero else "above zero"
    upper_bound = "" if high == math.inf else f" and below {high}"
    raise InputError(f"{option(name)} takes a number {lower_bound}{upper_bound}, not {value!r}.")


def require_threshold(value: Any) -> None:
    require_between("threshold", "nothing" if value is None else value, high=1)


def require_choice(name: str, value: Any, *choices: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option(name)} takes one of {', '.join(choices)}, not {value!r}.")


def require_flags(settings: Any) -> None:
    """Require True or False in each boolean field of `settings`. `standardize` may also be "auto"."""
    if settings.standardize not in (True, False, "auto"):
        raise InputError(f"{option('standardize')} takes True, False or 'auto', not {settings.standardize!r}.")
    for field in fields(settings):
        value = getattr(settings, field.name)
        if field.type is bool and value not in (True, False):
            raise InputError(f"{option(field.name)} takes True or False, not {value!r}.")
