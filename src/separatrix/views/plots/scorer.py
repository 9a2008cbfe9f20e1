"""All that a picture needs to know of a classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from separatrix.arrays import Floats, Matrix
from separatrix.maths.logistic import sigmoid
from separatrix.models.model import Model
from separatrix.tables.quoting import counted


@dataclass(frozen=True)
class Scorer:
    name: str
    scores: Callable[[Matrix], Floats]  # one a row, positive from the cut up; or a column for each of several classes
    gives_log_odds: bool
    is_linear: bool
    cut: float = 0.0  # the score at the boundary

    @classmethod
    def of(cls, model: Model) -> Self:
        name = "Perceptron" if model.kind == "perceptron" else "Logistic regression"
        hidden = model.network.hidden
        if hidden:
            earlier = "".join(f"{units} + " for units in hidden[:-1])
            name = f"Network of {earlier}{counted(hidden[-1], 'hidden unit')}"
        return cls(name, model.scores, model.has_probabilities, not hidden, model.cut)

    def shades(self, scores: Floats) -> Floats:
        """Probabilities, or where there are none, one even tint for each side."""
        return np.asarray(sigmoid(scores) if self.gives_log_odds else np.where(scores >= 0, 0.75, 0.25))
