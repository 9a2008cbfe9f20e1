"""What every training algorithm returns."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from separatrix.arrays import Floats


class Stop(StrEnum):
    CONVERGED = "converged"
    NO_MISTAKES = "no mistakes"
    NOT_SEPARABLE = "not separable"
    HELD_OUT_LOSS_ROSE = "early stopping"
    MISTAKES_LEVELLED = "no change"
    BUDGET = "budget"
    STALLED = "stalled"
    DIVERGED = "diverged"

    @property
    def sentence(self) -> str:
        return _SENTENCES[self]


_SENTENCES = {
    Stop.CONVERGED: "The cost had stopped falling.",
    Stop.NO_MISTAKES: "A whole epoch passed without a mistake.",
    Stop.NOT_SEPARABLE: "No line separates the classes, so the updates would never have ended.",
    Stop.HELD_OUT_LOSS_ROSE: "The cost on the held-out rows had stopped falling.",
    Stop.MISTAKES_LEVELLED: "The number of mistakes had stopped falling.",
    Stop.BUDGET: "The budget of epochs ran out.",
    Stop.STALLED: "No step lowered the cost, although the gradient was not yet zero.",
    Stop.DIVERGED: "The cost rose instead of falling: the learning rate is too high.",
}


@dataclass(frozen=True)
class History:
    """`losses` holds the mean cost by epoch, or for the perceptron the share of rows that caused an update."""

    losses: Floats
    stop: Stop
    epochs: int
    learning_rate: float | None = None
    restarts: int = 0
    held_out_losses: Floats = field(default_factory=lambda: np.empty(0))
    held_out_accuracies: Floats = field(default_factory=lambda: np.empty(0))  # one for each epoch


@dataclass(frozen=True)
class Trained[Parameters]:
    """A linear model's parameters are one vector, intercept first, or one such column for each class.

    All are in the user's units."""

    parameters: Parameters
    history: History
    # The parameters along the way, where recording was asked for.
    path: tuple[Parameters, ...] = ()

    def after(self, losses: Floats) -> Trained[Parameters]:
        """As the end of a run that began with these losses."""
        history = replace(self.history, losses=np.append(losses, self.history.losses))
        return replace(self, history=replace(history, epochs=max(len(history.losses) - 1, 1)))
