"""The diagnosis of a run that is still going on. It claims only what a proof or the optimum shows."""

from itertools import combinations

import numpy as np

from separatrix import textbook
from separatrix.explain.curves import Trend, shape_of
from separatrix.maths.logistic import cross_entropy
from separatrix.matrix.chunk import chunk_of
from separatrix.matrix.rows import LocalRows
from separatrix.matrix.stats import column_stats
from separatrix.playground.inputs import INPUTS, PLANE
from separatrix.playground.setup import Setup, require
from separatrix.playground.stepping import RunState
from separatrix.proofs.conflicting_rows import opposite_pairs
from separatrix.proofs.problem import signed_rows
from separatrix.proofs.result import check_rows
from separatrix.training.logistic import least_cost
from separatrix.views.wording import joined, number

_FEWEST_COSTS = 8  # a shorter curve has no shape to read
_PATIENCE = 500  # epochs: a network often rests on a plateau for hundreds, and then learns


def advice(setup: Setup, progress: RunState, costs: tuple[float, ...]) -> str:
    """`costs` are those since anything was last changed by hand."""
    require(setup.can_train, "A diagnosis needs a training point of each class.")
    if setup.settings.model == "perceptron":
        return _about_perceptron(setup, progress)
    if len(costs) < _FEWEST_COSTS:
        return "Train a little longer, and the diagnosis of the cost will appear here."
    training, trend = setup.training, shape_of(np.array(costs)).trend
    if trend in (Trend.RISING, Trend.SWINGING):
        how = "is rising" if trend == Trend.RISING else "jumps up and down"
        batch = ", or a larger batch" * (setup.settings.batch_size < len(training.y))
        return f"The cost {how}: the steps overshoot. Try a tenth of the learning rate{batch}."
    scores = progress.network.scores(training.X.values)
    cost = float(np.mean(cross_entropy(scores, training.y * 1.0)))
    if (training.signs * scores > 0).all() and not setup.settings.l2:
        return (
            f"Every training point is right. The cost, now {number(cost, 3)}, can fall forever: larger weights only "
            "make the same answers more confident. Stop here, or add a penalty."
        )
    if setup.settings.model == "logistic":
        return _about_logistic(setup, progress, cost)
    return _about_network(setup, progress, cost, np.array(costs))


def _model_noun(setup: Setup) -> str:
    """The proof beside the plot is about a straight line and all the points, so anything else has to say so."""
    return "line" if setup.settings.inputs == PLANE else "linear model of these inputs"


def _conflict_sentence(setup: Setup) -> str:
    """Two training points at one place are past the help of any input or unit."""
    places = chunk_of(setup.training_places, setup.training.y)
    if not len(pairs := opposite_pairs(signed_rows(places))):
        return ""
    first, second = setup.points.numbers[~setup.points.is_test][pairs[0]]
    return f"Points {first} and {second} are at one place with different labels, so no model gets both right."


def _remedy(setup: Setup) -> str:
    """For training points that the inputs do not separate."""
    if conflict := _conflict_sentence(setup):
        return f"{conflict} Move, relabel or erase one."
    inputs, training = setup.settings.inputs, ~setup.points.is_test
    unused = [name for name in INPUTS if name not in inputs]
    if unused and setup.separability(list(INPUTS), training).separable:
        for more in (*combinations(unused, 1), *combinations(unused, 2)):
            if setup.separability([*inputs, *more], training).separable:
                return f"With {joined([INPUTS[name].label for name in more])} switched on, they can be separated."
    return "If the classes meet along a bend, try the network."


def _about_perceptron(setup: Setup, progress: RunState) -> str:
    training = setup.training
    if not textbook.is_wrong(training.X.values, training.signs, *progress.line).any():
        return "Every training point is on its own side, so the perceptron has nothing left to learn."
    result = setup.separability(setup.settings.inputs, ~setup.points.is_test)
    if result.separable is None:
        return "It could not be settled whether the training points are separable."
    if not result.separable:
        return f"No {_model_noun(setup)} separates the training points, so the updates will never end. {_remedy(setup)}"
    widest = check_rows(LocalRows(training)).widest  # in the units that the perceptron sees
    bound = (
        widest and f": from zero weights, after at most (R/γ)² = {number(np.floor(widest.mistake_bound), 6)} of them"
    )
    return f"A {_model_noun(setup)} separates the training points, so the updates must end{bound or ''}."


def _about_logistic(setup: Setup, progress: RunState, cost: float) -> str:
    l2, line, rows = setup.settings.l2, _model_noun(setup), LocalRows(setup.training)
    is_separable = setup.separability(setup.settings.inputs, ~setup.points.is_test).separable
    if is_separable and not l2:
        return f"The cost is {number(cost, 3)}. A {line} separates the training points, so keep training."
    least, w = least_cost(rows, column_stats(rows), l2), progress.line[0]
    what, cost = "cost with its penalty" if l2 else "cost", cost + l2 * float(w @ w) / 2
    if cost > least + 0.002:
        return (
            f"The {what} is {number(cost, 3)}, and the best {line} reaches {number(least, 3)}. Keep training, and "
            f"lower the learning rate if the cost stops falling. {_conflict_sentence(setup)}"
        ).strip()
    is_chance = abs(least - np.log(2)) < 5e-4
    level = "ln 2 = 0.693, the cost of answering 0.5 for every point" if is_chance else number(cost, 3)
    return f"The {what} is {level}. No {line} does clearly better. {'' if is_separable else _remedy(setup)}".strip()


def _about_network(setup: Setup, progress: RunState, cost: float, costs: np.ndarray) -> str:
    """Its optimum is not known, so nothing here says that it has converged."""
    half, quarter = len(costs) // 2, len(costs) // 4
    is_falling = costs[-quarter:].mean() < 0.99 * costs[-half:-quarter].mean()
    opening, conflict = f"The cost is {number(cost, 3)}", _conflict_sentence(setup)
    if is_falling:
        return f"{opening}, and still falling. {conflict}".strip()
    if conflict or progress.epochs(setup) - progress.first_epoch < _PATIENCE:
        advice = conflict or "A network's cost often stays flat before it falls, so keep training."
        return f"{opening}, and flat for now. {advice}"
    if setup.settings.l2:
        return f"{opening}, and has been flat for a long time. The penalty may be what holds it there."
    return (
        f"{opening}, and has been flat for a long time. It may still fall later. If you think that it should be "
        "lower, try another seed, another learning rate or more units."
    )
