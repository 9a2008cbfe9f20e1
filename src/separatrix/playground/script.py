"""Python that repeats a run. Only numbers and the playground's own words go into it, never a user's text."""

import textwrap
from pprint import pformat

import numpy as np

from separatrix.arrays import Mask
from separatrix.playground.inputs import INPUTS
from separatrix.playground.setup import Points, Setup, require
from separatrix.playground.stepping import RunState, as_layers
from separatrix.training.network.layers import Network

_TITLES = {"perceptron": "a perceptron", "logistic": "logistic regression", "mlp": "a network"}
_SCRIPT = """\
\"\"\"Repeats a run from the separatrix playground: {title}, trained for {epochs:,.6g} epochs.\"\"\"

from itertools import islice

import numpy as np

from separatrix import textbook


def inputs_and_labels(points):
    x1, x2, y = np.array(points).T
    return np.column_stack([{inputs}]), y


def main():
    X, y = inputs_and_labels(TRAINING)
    mean, deviation = {standardization}
    X = (X - mean) / deviation
    batches = textbook.batches(len(y), size={settings.rows_per_batch}, seed={settings.seed}, first_epoch={first_epoch})

{training}

    for name, points in {parts}:
        X, y = inputs_and_labels(points)
        X = (X - mean) / deviation
        is_right = {is_right}
        print(f"{{name}} accuracy: {{is_right.mean():.1%}}")


{data}

if __name__ == "__main__":
    main()
"""
_PERCEPTRON = """\
    w, b = {start}
    for (point,) in islice(batches, {batches}):
        x, sign = X[point], float(2 * y[point] - 1)
        if textbook.is_wrong(x, sign, w, b):
            w, b = textbook.perceptron_update(x, sign, w, b, lr={settings.learning_rate})
    print("weights:", [b, *w.tolist()])"""
_DESCENT = """\
    layers = {start}
    for batch in islice(batches, {batches}):
        gradient = textbook.backpropagate(X[batch], y[batch], layers{activation})
        layers = textbook.descend(layers, gradient, lr={settings.learning_rate}, l2={settings.l2})
    print("weights:", np.concatenate([np.append(b, W) for W, b in layers]).tolist())"""


def python_script(setup: Setup, progress: RunState, start: Network | None) -> str:
    """`start` holds the weights as they were when something was last changed by hand, if it ever was."""
    require(setup.can_train, "There is no run to repeat: training needs a training point of each class.")
    points, settings, width = setup.points, setup.settings, len(setup.settings.inputs)
    activation = f', "{settings.activation}"' * (settings.model == "mlp")
    data = [f"# x1, x2, label\nTRAINING = {_literal(points, ~points.is_test)}"]
    data += [f"TEST = {_literal(points, points.is_test)}"] * bool(points.is_test.any())
    if start:
        layers = pformat([(W.tolist(), b.tolist()) for W, b in as_layers(start)], width=100, compact=True)
        data.insert(0, f"# W and b of each layer, when something was last changed by hand.\nSTART = {layers}\n")
    if settings.model == "perceptron":
        loop, is_right = _PERCEPTRON, "~textbook.is_wrong(X, 2 * y - 1, w, b)"
        first = "np.ravel(START[0][0]), START[0][1][0]" if start else f"np.zeros({width}), 0.0"
    else:
        loop, is_right = _DESCENT, f"(textbook.forward(X, layers{activation})[1] >= 0) == y"
        first = f"[(np.zeros(({width}, 1)), np.zeros(1))]  # one layer, and no hidden one"
        if settings.model == "mlp":
            first = f"textbook.random_layers({width}, {list(settings.hidden)}{activation}, seed={settings.seed})"
        first = "[(np.array(W), np.array(b)) for W, b in START]" if start else first
    return _SCRIPT.format(
        title=_TITLES[settings.model],
        epochs=progress.epochs(setup) - progress.first_epoch,
        settings=settings,
        first_epoch=progress.first_epoch,
        inputs=", ".join(INPUTS[name].python for name in settings.inputs),
        standardization="textbook.standardize(X)" if settings.standardize else "0, 1  # the inputs as they are",
        training=loop.format(start=first, batches=progress.batches, settings=settings, activation=activation),
        parts='[("training", TRAINING)' + ', ("test", TEST)' * bool(points.is_test.any()) + "]",
        is_right=is_right,
        data="\n".join(data),
    )


def _literal(points: Points, members: Mask) -> str:
    rows = np.column_stack([points.places, points.y])[members].tolist()
    # The lines are broken between points, so the spaces inside each point are put in afterwards.
    lines = textwrap.wrap(" ".join(f"({x1!r}|{x2!r}|{y:.0f})," for x1, x2, y in rows), 90, break_on_hyphens=False)
    return "\n".join(["[", *(f"    {line}".replace("|", ", ") for line in lines), "]"])
