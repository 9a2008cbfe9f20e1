"""When two spellings are the same, and how a name is looked up."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property

from separatrix.errors import InputError
from separatrix.tables.quoting import listed, quoted

INVISIBLE = r"\x1b\[[0-9;]*m|[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]"


def tidy(text: str) -> str:
    """The text as it looks: without invisible marks, surrounding space or doubled space."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", re.sub(INVISIBLE, "", text))
    return " ".join(text.split())


def standard(text: str) -> str:
    """The tidy text, with full-width and other variant characters replaced by the ordinary ones."""
    return tidy(text if text.isascii() else unicodedata.normalize("NFKC", text))


def folded(text: str) -> str:
    return standard(text).casefold()


def unique_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names in order, with `_2`, `_3`, ... added to each that is taken or came before."""
    wanted, used = list(names), set(taken)
    reserved = used.union(wanted)
    last_suffix: dict[str, int] = {}
    result = []
    for name in wanted:
        chosen = name
        while chosen in (used if chosen == name else reserved):
            last_suffix[name] = last_suffix.get(name, 1) + 1
            chosen = f"{name}_{last_suffix[name]}"
        used.add(chosen)
        reserved.add(chosen)
        result.append(chosen)
    return result


class Names:
    """Finds a name as it is written or, where only one fits, in another case or spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = dict.fromkeys(names)

    @cached_property
    def _loose(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self._exact:
            groups.setdefault(folded(name), []).append(name)
        return groups

    def find(self, wanted: str) -> str | None:
        if wanted in self._exact:
            return wanted
        fitting = self._loose.get(folded(wanted), [])
        return fitting[0] if len(fitting) == 1 else None

    def require(self, wanted: str, complaint: str) -> str:
        """The name meant by `wanted`, or an error that starts with `complaint` and offers the nearest."""
        if (found := self.find(wanted)) is not None:
            return found
        if nearest := get_close_matches(folded(wanted), self._loose, n=1):
            raise InputError(f"{complaint} {quoted(wanted)}. Did you mean {quoted(self._loose[nearest[0]][0])}?")
        raise InputError(f"{complaint} {quoted(wanted)}. It has {listed(list(self._exact), 12)}.")
