"""A table of text cells, in the forms that go into a paper. A name from the data stays text in each."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

from separatrix.errors import InputError
from separatrix.tables.quoting import printable
from separatrix.tables.spreadsheets import escape_formula

type Cells = Sequence[Sequence[str]]  # the heading comes first
_MARKDOWN_SIGNS = re.compile(r"([\\`*_\[\]<>|$~&])")
# pandas leaves these as they are, and LaTeX's usual font would print other signs for them, or none.
_LATEX_SIGNS = {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "∞": r"$\infty$"}


def as_frame(cells: Cells) -> Any:
    """Indexed by the first column, with a minus sign that every program knows."""
    import pandas as pd

    heading, *rows = ([printable(cell).replace("−", "-") for cell in row] for row in cells)
    return pd.DataFrame(rows, columns=heading, dtype=object).set_index(heading[0])


def as_csv(cells: Cells) -> str:
    return str(as_frame(cells).rename(index=escape_formula).to_csv(lineterminator="\n"))


def as_markdown(cells: Cells) -> str:
    heading, *rows = cells
    frame = as_frame([heading, *([_MARKDOWN_SIGNS.sub(r"\\\1", printable(cell)) for cell in row] for row in rows)])
    return f"{frame.to_markdown(disable_numparse=True, colalign=['left', *['right'] * frame.shape[1]])}\n"


def as_latex(cells: Cells) -> str:
    frame = as_frame(cells).reset_index()
    text = frame.to_latex(index=False, escape=True, column_format="l" + "r" * (frame.shape[1] - 1))
    # After the end of a row, LaTeX would take a bracket or a star for an option.
    return re.sub(r"(?m)^(?=[\[*])", "{}", text.translate(str.maketrans(_LATEX_SIGNS)))


def as_html(cells: Cells) -> str:
    heading, *rows = ([escape(printable(cell)) for cell in row] for row in cells)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return (
        f"<table><thead><tr>{''.join(f'<th>{cell}</th>' for cell in heading)}</tr></thead><tbody>{body}</tbody></table>"
    )


def require_table_format(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".md", ".tex", ".html"):
        raise InputError(f"Cannot write the table {path}: the name must end in .csv, .md, .tex or .html.")
