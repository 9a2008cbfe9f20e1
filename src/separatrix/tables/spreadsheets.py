"""Text that a spreadsheet would take for a formula."""

import re

from separatrix.tables.numbers import is_number

FORMULA = r"^(?:[\t\r]|\s*[-+=@＝＠＋－])"  # how a cell starts that a spreadsheet might run


def escape_formula(cell: str) -> str:
    """The cell, marked as text if a spreadsheet would run it. A negative number, or a dash for none, stays as it is."""
    return f"'{cell}" if re.match(FORMULA, cell) and cell.strip() not in ("-", "+") and not is_number(cell) else cell
