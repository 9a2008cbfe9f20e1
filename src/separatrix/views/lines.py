"""The kinds of line that terminal text is made of. A plain string is a paragraph, which may be wrapped."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from separatrix.tables.quoting import printable


class Heading(str):
    """A line to stand out."""


class Verbatim(str):
    """A line whose spacing matters."""


def spaced(paragraphs: Iterable[Sequence[str]]) -> list[str]:
    """With an empty line before each paragraph. Empty paragraphs are left out."""
    return [line for lines in paragraphs if any(lines) for line in ["", *filter(None, lines)]]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table under its heading row, by the width that characters take on a terminal.

    The first column stands to the left and the others to the right.
    """
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))]
        lines.append("  ".join(padded).rstrip())
    lines.insert(1, "─" * (sum(widths) + 2 * (len(widths) - 1)))
    return list(map(Verbatim, lines))
