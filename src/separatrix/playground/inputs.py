"""What a model can be given, besides the two columns themselves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from separatrix.arrays import Floats


@dataclass(frozen=True)
class Input:
    label: str
    of: Callable[[Floats, Floats], Floats]
    python: str  # as the downloaded script writes it


# The keys are formulas that `--term` understands.
INPUTS = {
    "x1": Input("x₁", lambda x1, x2: x1, "x1"),
    "x2": Input("x₂", lambda x1, x2: x2, "x2"),
    "x1^2": Input("x₁²", lambda x1, x2: x1 * x1, "x1 * x1"),
    "x2^2": Input("x₂²", lambda x1, x2: x2 * x2, "x2 * x2"),
    "x1*x2": Input("x₁·x₂", lambda x1, x2: x1 * x2, "x1 * x2"),
    "sin(x1)": Input("sin x₁", lambda x1, x2: np.sin(x1), "np.sin(x1)"),
    "sin(x2)": Input("sin x₂", lambda x1, x2: np.sin(x2), "np.sin(x2)"),
}
PLANE = ("x1", "x2")


def input_matrix(names: Sequence[str], places: Floats) -> Floats:
    """A column for each of these inputs, and a row for each place (x₁, x₂)."""
    return np.column_stack([INPUTS[name].of(*places.T) for name in names])
