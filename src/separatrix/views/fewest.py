"""The fewest errors of any line, in words and as JSON. Rows are called by their numbers in the file."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from separatrix.arrays import Indices
from separatrix.proofs.fewest.result import FewestErrors
from separatrix.tables.dataset import Dataset
from separatrix.views.lines import Heading
from separatrix.views.verdict import boundary_noun, equation_line, hyperplane_json
from separatrix.views.wording import joined


def _count(weight: float) -> str:
    return f"{weight:,}" if isinstance(weight, int) else f"{weight:,.10g}"


def _accuracy(found: FewestErrors, errors: float, rounded: Callable[[float], int]) -> str:
    digits = max(1, math.ceil(-math.log10((found.lower or found.upper) / found.total)) - 1)
    return f"{rounded(round(10 ** (digits + 2) * (1 - errors / found.total), 6)) / 10**digits:.{digits}f}%"


def counted_as(dataset: Dataset) -> str | None:
    """What the weights count. Sampling weights count nothing, as only their ratios have a meaning."""
    if dataset.weights is None or dataset.report.trials:
        return "rows" if dataset.weights is None else "trials"
    return "people" if dataset.sampling.weights_are_counts else None


def fewest_sentence(found: FewestErrors, unit: str | None, noun: str = "") -> str:
    noun = noun or boundary_noun(len(found.hyperplane.weights))
    whole = f"the {found.total:,.10g} {unit}" if unit else "the weight"
    lower, upper = (_count(each) if unit else f"{100 * each / found.total:.3g}%" for each in (found.lower, found.upper))
    if not found.upper:
        return f"The best {noun} gets none of {whole} wrong."
    least, most = _accuracy(found, found.upper, math.floor), _accuracy(found, found.lower, math.ceil)
    if found.is_exact:
        exactly = "exactly " * bool(unit)
        return f"The best {noun} gets {exactly}{upper} of {whole} wrong, so no {noun} gets over {most} right."
    return (
        f"Every {noun} gets at least {lower} of {whole} wrong, and the best one found gets {upper} wrong. "
        f"So the best accuracy on these rows lies between {least} and {most}."
    )


def fewest_lines(found: FewestErrors, dataset: Dataset) -> list[str]:
    lines: list[str] = [Heading(fewest_sentence(found, unit := counted_as(dataset)))]
    if not found.upper:
        return lines
    if not found.hyperplane.weights.any():
        return [*lines, "That boundary just puts every row in the larger class."]
    numbers = list(map(str, np.unique(dataset.row_numbers[found.rows])))
    rows = "trials in " * (unit == "trials") + ("row" if len(numbers) == 1 else "rows")
    lines += [
        equation_line(found.hyperplane),
        f"It gets {rows} {joined(numbers, 30)} wrong." + " --json lists them all." * (len(numbers) > 31),
    ]
    is_nearly_separable = found.upper <= 0.05 * found.total
    advice = "If the classes should be separable, check those labels first. Another boundary may miss other rows."
    return lines + [advice] * is_nearly_separable


def fewest_json(found: FewestErrors, row_numbers: Indices) -> dict[str, Any]:
    return {
        "lower": found.lower,
        "upper": found.upper,
        "is_exact": found.is_exact,
        "rows": np.unique(row_numbers[found.rows]).tolist(),
        "hyperplane": hyperplane_json(found.hyperplane),
    }
