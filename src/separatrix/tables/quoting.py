"""How users' words stand in a message."""

import re
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_QUOTE = 60


def printable(text: str) -> str:
    """The text with each character that a terminal would obey written as its escape."""
    return _CONTROL.sub(lambda found: ascii(found.group())[1:-1], text)


def quoted(text: str) -> str:
    return f"'{printable(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + '...')}'"


def listed(texts: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(map(quoted, texts[:most]))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def shown(level: str) -> str:
    return level or "(empty)"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
