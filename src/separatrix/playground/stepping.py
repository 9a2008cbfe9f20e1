"""Taking a run one update, or a few epochs, further, with the textbook's learners."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any, Self

import numpy as np

from separatrix import textbook
from separatrix.arrays import Floats, Indices
from separatrix.playground import limits
from separatrix.playground.setup import Settings, Setup, read, require
from separatrix.textbook.network import Layers
from separatrix.training.network.layers import Network
from separatrix.training.result import Stop

# Small batches of many points make long epochs. A frame ends early rather than keep the page waiting.
_MOST_BATCHES_PER_FRAME = 200
_MOST_VISITS_PER_FRAME = 2000


def read_network(document: Any, key: str, settings: Settings) -> Network:
    """A linear model is a network without hidden layers, so one shape serves all three models."""
    layers = read(tuple[tuple[tuple[float, ...], ...], ...], document, key)
    sizes = pairwise((len(settings.inputs), *settings.hidden_layers, 1))
    require(
        [list(map(len, layer)) for layer in layers] == [[units] * (before + 1) for before, units in sizes],
        "The weights do not fit the model.",
    )
    return Network(tuple(map(np.array, layers)), settings.activation)


def layers_json(network: Network) -> list[list[list[float]]]:
    return [layer.tolist() for layer in network.layers]


def as_layers(network: Network) -> Layers:
    return [(layer[1:], layer[0]) for layer in network.layers]


def _as_network(layers: Layers, settings: Settings) -> Network:
    return Network(tuple(np.vstack([b, W]) for W, b in layers), settings.activation)


def _linear(w: Floats, b: float) -> Network:
    return Network.linear(np.append(b, w))


@dataclass(frozen=True)
class RunState:
    """Where a run stands. `batches` counts from the start of `first_epoch`, when the setup last changed."""

    network: Network
    first_epoch: int = 0
    batches: int = 0
    updates: int = 0

    @classmethod
    def from_request(cls, request: dict[str, Any], settings: Settings) -> Self:
        """A request that names no progress is at the start."""
        if (given := request.get("progress")) is None:
            width = len(settings.inputs)
            if settings.model != "mlp":
                return cls(_linear(np.zeros(width), 0))
            layers = textbook.random_layers(width, settings.hidden, settings.activation, settings.seed)
            return cls(_as_network(layers, settings))
        counts = [read(int, given, key) for key in ("first_epoch", "batches", "updates")]
        require(all(0 <= count < limits.MAX_COUNT for count in counts), "The run's counters are damaged.")
        return cls(read_network(given, "weights", settings), *counts)

    def to_json(self) -> dict[str, Any]:
        counts = {"first_epoch": self.first_epoch, "batches": self.batches, "updates": self.updates}
        return {"weights": layers_json(self.network), **counts}

    @property
    def line(self) -> tuple[Floats, float]:
        """w and b, of a linear model."""
        return self.network.last_layer[1:], float(self.network.last_layer[0])

    def epochs(self, setup: Setup) -> float:
        return self.first_epoch + self.batches / _batches_per_epoch(setup)

    def after(self, network: Network, batches: int, updates: int) -> Self:
        return replace(self, network=network, batches=self.batches + batches, updates=self.updates + updates)


@dataclass(frozen=True)
class Update:
    """The latest change to the weights, with the numbers that the learner used."""

    before: Network
    rows: Indices  # among the training points
    gradient: Network | None = None  # the perceptron has none


@dataclass(frozen=True)
class Step:
    progress: RunState
    update: Update | None = None
    stop: Stop | None = None


def advance(setup: Setup, progress: RunState, epochs: int) -> Step:
    """Train to the end of this many epochs, or for one update if `epochs` is 0."""
    require(setup.can_train, "Training needs a training point of each class.")
    require(
        0 <= epochs <= limits.MAX_EPOCHS_PER_FRAME,
        f"One frame trains for at most {limits.MAX_EPOCHS_PER_FRAME} epochs.",
    )
    if setup.settings.model == "perceptron":
        step = _perceptron(setup, progress, epochs)
    else:
        wanted = _MOST_BATCHES_PER_FRAME if epochs else 1
        step = _descent(setup, progress, list(islice(_upcoming(setup, progress, epochs or 1), wanted)))
    network = step.progress.network
    if np.isfinite(network.flat).all() and np.isfinite(network.scores(setup.training.X.values)).all():
        return step
    return Step(progress, stop=Stop.DIVERGED)


def _batches_per_epoch(setup: Setup) -> int:
    return max(-(-len(setup.training_places) // setup.settings.rows_per_batch), 1)


def _upcoming(setup: Setup, progress: RunState, epochs: int) -> Iterator[Indices]:
    """The batches that remain of this epoch, and of the next ones up to `epochs` in all."""
    settings, per_epoch = setup.settings, _batches_per_epoch(setup)
    whole, done = divmod(progress.batches, per_epoch)
    batches = textbook.batches(
        len(setup.training_places), settings.rows_per_batch, settings.seed, progress.first_epoch + whole
    )
    return islice(batches, done, epochs * per_epoch)


def _perceptron(setup: Setup, progress: RunState, epochs: int) -> Step:
    X, signs, (w, b) = setup.training.X.values, setup.training.signs, progress.line
    if not textbook.is_wrong(X, signs, w, b).any():
        return Step(progress, stop=Stop.NO_MISTAKES)
    # The next mistake may lie in the next epoch.
    order = np.concatenate(list(islice(_upcoming(setup, progress, epochs or 2), _MOST_VISITS_PER_FRAME)))
    until_last, updates, last = 0, 0, None
    for visited, row in enumerate(order.tolist(), 1):
        if textbook.is_wrong(X[row], signs[row], w, b):
            last, until_last, updates = (w, b, row), visited, updates + 1
            w, b = textbook.perceptron_update(X[row], float(signs[row]), w, b, setup.settings.learning_rate)
            if not epochs:
                break
    if not textbook.is_wrong(X, signs, w, b).any():
        visited = until_last  # the run ends with its last update, at any speed
    update = None if last is None else Update(_linear(*last[:2]), np.array(last[2:]))
    return Step(progress.after(_linear(w, b), visited, updates), update)


def _descent(setup: Setup, progress: RunState, batches: list[Indices]) -> Step:
    settings, X, y, layers = setup.settings, setup.training.X.values, setup.training.y, as_layers(progress.network)
    for batch in batches:
        before, gradient = layers, textbook.backpropagate(X[batch], y[batch], layers, settings.activation)
        layers = textbook.descend(layers, gradient, settings.learning_rate, settings.l2)
    update = Update(_as_network(before, settings), batches[-1], _as_network(gradient, settings))
    return Step(progress.after(_as_network(layers, settings), len(batches), len(batches)), update)
