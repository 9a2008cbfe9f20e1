"""The textbook is the reference: it is held to finite differences, and the fast learners to it."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import separatrix as sx
from separatrix import textbook
from separatrix.matrix.chunk import chunk_of
from separatrix.matrix.standardization import Standardization
from separatrix.training.network.layers import Network
from separatrix.training.network.minibatch import MiniBatchLearner
from separatrix.training.network.updates import Schedule

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
each_activation = pytest.mark.parametrize("activation", ["tanh", "relu", "sigmoid"])


def drawn():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 3))
    return X, X[:, 0] * X[:, 1] + X[:, 2] > 0


def flat(layers):
    return np.concatenate([np.append(b, W) for W, b in layers])


@each_activation
def test_backpropagation_gives_the_slopes_of_the_cost(activation):
    (X, y), layers, slopes = drawn(), textbook.random_layers(3, [4, 2], activation), []
    for part in (part for W, b in layers for part in (b, W)):
        for at in np.ndindex(part.shape):
            costs = []
            for shift in (1e-6, -2e-6, 1e-6):
                part[at] += shift
                costs.append(np.logaddexp(0, textbook.forward(X, layers, activation)[1] * (1 - 2 * y)).mean())
            slopes.append((costs[0] - costs[1]) / 2e-6)
    np.testing.assert_allclose(flat(textbook.backpropagate(X, y, layers, activation)), slopes, atol=1e-8)


@each_activation
def test_the_compiled_network_takes_the_textbooks_steps(activation):
    (X, y), layers = drawn(), textbook.random_layers(3, [4, 2], activation, seed=5)
    start = Network.random(3, (4, 2), activation, np.random.default_rng(5))
    learner = MiniBatchLearner(start, Standardization(np.zeros(3), np.ones(3)), Schedule(False, 0.2, 0.0, 7), 0.03)
    for _, batch in zip(range(20), textbook.batches(60, 7), strict=False):
        layers = textbook.descend(layers, textbook.backpropagate(X[batch], y[batch], layers, activation), 0.2, 0.03)
        learner.visit(chunk_of(X, y), batch)
    np.testing.assert_allclose(learner.network.flat, flat(layers), atol=2e-5)


@pytest.mark.filterwarnings("ignore")
def test_the_compiled_perceptron_takes_the_textbooks_steps():
    X, y = drawn()
    model = sx.Perceptron(max_iter=4, eta0=0.5, shuffle=False, standardize=False, keep_best=False).fit(X, y)
    w, b = textbook.train_perceptron(X, y, epochs=4, lr=0.5)
    np.testing.assert_allclose([*model.coef_[0], *model.intercept_], [*w, b], atol=1e-9)


@pytest.mark.parametrize("lr", [0.1, 0.3, 0.003])
def test_the_rate_only_scales_a_perceptron_whatever_floats_make_of_it(lr):
    whole, scaled = (np.append(*textbook.train_perceptron(CORNERS, [0, 0, 0, 1], lr=each)) for each in (1, lr))
    np.testing.assert_allclose(scaled, lr * whole)


def test_a_hidden_layer_learns_xor():
    layers = textbook.train_network(CORNERS, [0, 1, 1, 0], textbook.random_layers(2, [4]), 1000, 0.5)
    assert (textbook.forward(CORNERS, layers)[1] > 0).tolist() == [False, True, True, False]


@pytest.mark.parametrize("page", ["xor.md", "ko/xor.md"])
def test_the_lesson_shows_the_code_as_it_is(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    shown = re.findall(r"^```py\n(.*?)^```", text, re.S | re.M)
    sources = "".join(map(inspect.getsource, (textbook.perceptron, textbook.logistic, textbook.network)))
    assert len(shown) == 3 and all(block.strip() in sources for each in shown for block in each.split("\n\n\n"))
