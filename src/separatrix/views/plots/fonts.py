"""Finding fonts for the user's own words, so that Korean or Japanese names are not drawn as empty boxes."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font

from separatrix import progress
from separatrix.tables.quoting import printable

# Tried before the machine's other fonts, since each covers a whole script in a style that suits the rest.
_PREFERRED = ("Noto Sans CJK KR", "Noto Sans CJK JP", "Malgun Gothic", "Apple SD Gothic Neo", "NanumGothic")


@dataclass(frozen=True)
class Lettering:
    families: tuple[str, ...]
    undrawable: frozenset[str] = frozenset()

    def text(self, text: str) -> str:
        return "".join("\N{REPLACEMENT CHARACTER}" if each in self.undrawable else each for each in printable(text))

    @property
    def style(self) -> dict[str, Any]:
        """Text properties under which a `$` or a backslash is just a character."""
        return {"fontfamily": list(self.families), "parse_math": False, "usetex": False}


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(FT2Font(path).get_charmap())


@cache
def _ask_for_a_font() -> None:
    progress.notice(
        "No installed font has all the characters in these names. Install Noto Sans for their script "
        "(for Korean, Chinese and Japanese on Debian or Ubuntu: fonts-noto-cjk), then delete Matplotlib's "
        "list of fonts, fontlist-*.json in its cache folder."
    )


def lettering_for(text: str) -> Lettering:
    """The user's usual font, followed by as many others as this text needs."""
    families = list(rcParams["font.family"])
    usual = _characters(font_manager.findfont(font_manager.FontProperties()))
    missing = set(map(ord, printable(text))) - usual
    ranks = {name: rank for rank, name in enumerate(("DejaVu Sans", *_PREFERRED))}
    installed = font_manager.fontManager.ttflist if missing else []
    for font in sorted(installed, key=lambda font: (ranks.get(font.name, len(ranks)), font.name)):
        # The Last Resort font claims every character, and draws a box for each.
        if missing and not font.name.startswith("Last") and missing & _characters(font.fname):
            families.append(font.name)
            missing -= _characters(font.fname)
    if missing:
        _ask_for_a_font()
    return Lettering(tuple(families), frozenset(map(chr, missing)))
