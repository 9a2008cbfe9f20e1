"""The story of XOR, a screen at a time. Every number in it is computed as it is told."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separatrix.explain.diagnosis import cost_limits
from separatrix.maths.hyperplane import Hyperplane
from separatrix.models.fitting import Fit, fit_model
from separatrix.models.model import Model
from separatrix.tables.loading import read_dataset
from separatrix.training.network.layers import Network
from separatrix.training.settings import LogisticSettings, NetworkSettings, PerceptronSettings, Settings
from separatrix.views.lines import Heading, Verbatim, aligned
from separatrix.views.plots.boundary import boundary_scene
from separatrix.views.plots.curves import cross_entropy_scene, sigmoid_scene, training_scene
from separatrix.views.plots.geometry import grid_points, level_curve, strokes
from separatrix.views.plots.hidden import hidden_scene
from separatrix.views.plots.palette import INK, MUTED, NEGATIVE, POSITIVE
from separatrix.views.plots.proof import proof_scene
from separatrix.views.plots.sample import Sample
from separatrix.views.plots.scene import Axis, Polyline, Scene
from separatrix.views.plots.scorer import Scorer
from separatrix.views.verdict import witness_sentence
from separatrix.views.wording import joined, number

EPOCHS, LEARNING_RATE = 5000, 0.01
_PERCEPTRON_EPOCHS = 20
_START = (1.5, 1.5, 0.5)  # b, w1 and w2. Zeros would be XOR's optimum already, with nothing to watch.
_RANDOM_LINES = 5000
_MOST_DRAWN = 12


@dataclass(frozen=True)
class Screen:
    lines: Sequence[str]
    file: str = ""
    scenes: Sequence[Scene] = ()


class Gate:
    """A truth table, and models fitted to it."""

    def __init__(self, name: str) -> None:
        self.name, self.dataset = name.upper(), read_dataset(name)
        self.sample = Sample.of(self.dataset)

    def fit(self, settings: Settings) -> Fit:
        return fit_model(self.dataset, settings)

    @cached_property
    def perceptron(self) -> Fit:
        """Rosenblatt's rule as a textbook gives it: on the raw inputs, row by row in order."""
        return self.fit(PerceptronSettings(max_iter=_PERCEPTRON_EPOCHS, shuffle=False, standardize=False, record=True))

    @cached_property
    def descent(self) -> Model:
        settings = LogisticSettings(learning_rate=LEARNING_RATE, max_iter=EPOCHS, tol=0)
        return fit_model(self.dataset, settings, Network.linear(np.array(_START))).model

    @cached_property
    def network(self) -> Model:
        return self.fit(NetworkSettings((2,))).model

    def random_lines_that_work(self) -> list[Hyperplane]:
        lines = np.random.default_rng(0).normal(size=(_RANDOM_LINES, 3))
        predictions = lines[:, :1] + lines[:, 1:] @ self.dataset.X.T >= 0
        return [Hyperplane.from_coefficients(line) for line in lines[(predictions == self.dataset.y).all(axis=1)]]

    def scene(self, model: Model, title: str) -> Scene:
        return replace(boundary_scene(Scorer.of(model), self.sample), title=title)

    def hidden_scene(self) -> Scene:
        return hidden_scene(self.network.network, self.sample)

    def witness_scene(self) -> Scene:
        return proof_scene(self.dataset.check(), self.sample, self.dataset.row_numbers)

    def table(self, columns: dict[str, np.ndarray]) -> list[str]:
        """The inputs, and beside them these columns."""
        inputs = self.dataset.X.T
        cells = [[name, *(f"{value:g}" for value in values)] for name, values in zip(("x1", "x2"), inputs, strict=True)]
        for name, values in columns.items():
            places = 0 if values.dtype == bool else 3
            cells.append([name, *(f"{value:.{places}f}".replace("-", "−") for value in values)])
        return _indented(list(zip(*cells, strict=True)))


def _indented(rows: Sequence[Sequence[str]]) -> list[str]:
    return ["", *(Verbatim(f"  {line}") for line in aligned(rows)), ""]


def screens() -> Iterator[Screen]:
    """Each is worked out only when it is asked for, so the first shows before anything is compiled."""
    both, either, xor = map(Gate, ("and", "or", "xor"))
    yield Screen(
        [
            Heading("Can a line separate two classes?"),
            "Here are three tiny problems. Each row is a point (x1, x2), and each gate labels it 0 or 1.",
            *xor.table({gate.name: gate.dataset.y for gate in (both, either, xor)}),
            "A linear model gives a point the score z = w1·x1 + w2·x2 + b, and predicts 1 where z ≥ 0.",
        ]
    )
    yield _perceptron_learns([both, either])
    yield _perceptron_cycles(xor)
    yield _descent_stalls(xor)
    yield _boundary_is_straight(both)
    yield _network_bends(xor)


def _perceptron_learns(gates: Sequence[Gate]) -> Screen:
    rows, scenes, counts = [["gate", "updates", "epochs", "boundary"]], [], []
    for gate in gates:
        model, others = gate.perceptron.model, gate.random_lines_that_work()
        rows.append([gate.name, str(len(model.path)), str(model.history.epochs), str(model.hyperplane)])
        scenes.append(_with_lines(gate.scene(model, f"The perceptron on {gate.name}"), others))
        counts.append(f"{len(others)} get {gate.name} right")
    lines = [
        Heading("1. The perceptron learns AND and OR"),
        "It visits the rows in turn. Wherever it is wrong, it moves the line towards getting that row right.",
        *_indented(rows),
        f"Many lines would do: of {_RANDOM_LINES:,} drawn at random, {joined(counts)}.",
    ]
    return Screen(lines, "1-and-or.png", scenes)


def _with_lines(scene: Scene, lines: Sequence[Hyperplane]) -> Scene:
    corners = grid_points(scene.x, scene.y, 2)
    drawn = (level_curve(scene.x, scene.y, line.score(corners).reshape(2, 2)) for line in lines[:_MOST_DRAWN])
    others = Polyline(strokes(drawn), MUTED, 0.7, "also right", opacity=0.55)
    return replace(scene, marks=(others, *scene.marks))


def _weights_scene(model: Model) -> Scene:
    weights = np.vstack([np.zeros(3), *(step.layers[0][:, 0] for step in model.path[:_MOST_DRAWN])])
    steps = np.arange(len(weights))
    pens = {"w1": (1, NEGATIVE, 4.5), "w2": (2, POSITIVE, 2.2), "b": (0, INK, 1.0)}
    marks = tuple(
        Polyline(np.column_stack([steps, weights[:, at]]), colour, width, name)
        for name, (at, colour, width) in pens.items()
    )
    x = replace(Axis.around("update", steps * 1.0, 0.03), whole_numbers=True)
    y = replace(Axis.around("weight", weights, 0.2), whole_numbers=True)
    return Scene("The perceptron cycles on XOR", "The same weights repeat again and again.", x, y, marks)


def _perceptron_cycles(xor: Gate) -> Screen:
    fit, meeting = xor.perceptron, xor.dataset.check().meeting
    assert fit.learner is not None and meeting is not None
    updates = fit.learner.updates
    # The rows come in a fixed order, so after an epoch that ends where another began, everything repeats.
    ends = [(0.0, 0.0, 0.0), *{update.epoch: tuple(update.line) for update in updates}.values()]
    repeat = next(epoch for epoch, line in enumerate(ends) if line in ends[:epoch])
    rows = [["epoch", "wrong on", "then w1", "w2", "b"]] + [
        [
            str(each.epoch + 1),
            "({:g}, {:g})".format(*xor.dataset.X[each.row]),
            *map(number, np.roll(each.line, -1)),
        ]
        for each in updates
        if each.epoch < repeat
    ]
    proof = witness_sentence(meeting, xor.dataset.row_numbers, xor.sample.words)
    lines = [
        Heading("2. On XOR it never stops"),
        "It never gets through the rows without a mistake.",
        *_indented(rows),
        f"After {len(rows) - 1} updates the weights are back where epoch {ends.index(ends[repeat]) + 1} "
        "began, so the same mistakes repeat forever.",
        "",
        f"No line can work, and here is the proof. {proof}",
    ]
    return Screen(lines, "2-xor-cycles.png", [_weights_scene(fit.model), xor.witness_scene()])


def _descent_stalls(xor: Gate) -> Screen:
    model = xor.descent
    costs = model.history.losses
    epochs = [epoch for epoch in (0, 100, 1000) if epoch < len(costs) - 1] + [len(costs) - 1]
    lines = [
        Heading("3. Logistic regression can only answer 0.5"),
        "It turns the score into a probability σ(z), and lowers the cross-entropy cost by gradient descent: "
        f"here {epochs[-1]:,} epochs at a learning rate of {LEARNING_RATE}.",
        *_indented([["epoch", *(f"{epoch:,}" for epoch in epochs)], ["cost", *(f"{costs[at]:.3f}" for at in epochs)]])[
            :-1
        ],
        *xor.table({"XOR": xor.dataset.y, "probability": model.probabilities(xor.dataset.X)}),
        f"It ends at a cost of {costs[-1]:.3f}, with every prediction near 0.5. That is no fault of the "
        f"optimiser: the lowest cost of any line is {cost_limits(xor.dataset).linear:.6f}, and the cost "
        f"of answering 0.5 is ln 2 = {math.log(2):.6f}.",
    ]
    scenes = [
        training_scene(model, np.full(2, 0.5)),
        xor.scene(model, "Logistic regression on XOR"),
        cross_entropy_scene(),
    ]
    return Screen(lines, "3-xor-logistic.png", scenes)


def _boundary_is_straight(gate: Gate) -> Screen:
    model = gate.descent
    lines = [
        Heading("4. The sigmoid is curved, but the boundary is straight"),
        "The sigmoid passes 0.5 exactly where z = 0, and the points where w1·x1 + w2·x2 + b = 0 form a "
        "line. The curve only sets how sure the model is on either side. "
        f"On {gate.name}, the same training gives:",
        "",
        Verbatim(f"  {model.hyperplane.equation(3)}"),
        "",
    ]
    scenes = [sigmoid_scene(), gate.scene(model, f"Logistic regression on {gate.name}")]
    return Screen(lines, "4-straight-boundary.png", scenes)


def _network_bends(xor: Gate) -> Screen:
    model, X = xor.network, xor.dataset.X
    network = model.network
    first, second = network.outputs(X)[0].T
    output = Hyperplane.from_coefficients(network.layers[-1][:, 0], ("h1", "h2"))
    right = int((model.predict(X) == xor.dataset.y).sum())
    lines = [
        Heading("5. Two hidden units bend the space until a line works"),
        f"Each unit draws a line of its own and passes its score through {network.activation}. That "
        "moves every point (x1, x2) to a new place (h1, h2).",
        *xor.table({"h1": first, "h2": second, "XOR": xor.dataset.y, "probability": model.probabilities(X)}),
        f"There, the line {output.equation(3)} gets {right} of the {len(X)} rows right, at a cost of "
        f"{number(model.history.losses[-1], 2)}.",
    ]
    return Screen(lines, "5-hidden-units.png", [xor.scene(model, "XOR with two hidden units"), xor.hidden_scene()])
