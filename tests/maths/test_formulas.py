from decimal import Decimal, localcontext

import numpy as np
import pytest

from separatrix import Hyperplane, textbook
from separatrix.maths.activations import ACTIVATIONS, activate, activation_slope
from separatrix.maths.logistic import cross_entropy, cross_entropy_slope, entropy, sigmoid, sigmoid_slope

XOR_X, XOR_Y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def slope(function, at, step=1e-6):
    return (function(at + step) - function(at - step)) / (2 * step)


@pytest.mark.parametrize("z", [-700.0, -40.0, -1.5, 0.0, 1e-9, 3.0, 40.0, 700.0])
def test_values_agree_with_high_precision_arithmetic(z):
    with localcontext(prec=400):
        p = 1 / (1 + Decimal(-z).exp())
        assert sigmoid(z) == pytest.approx(float(p), rel=1e-14, abs=0)
        assert cross_entropy(z, 1) == pytest.approx(float(-p.ln()), rel=1e-14, abs=0)
        assert cross_entropy(z, 0) == pytest.approx(float(-(1 - p).ln()), rel=1e-14, abs=0)


def test_each_derivative_is_that_of_its_formula():
    z = np.linspace(-6, 6, 40)
    np.testing.assert_allclose(sigmoid_slope(z), slope(sigmoid, z), atol=1e-9)
    for y in (0, 1):
        np.testing.assert_allclose(cross_entropy_slope(z, y), slope(lambda z, y=y: cross_entropy(z, y), z), atol=1e-8)
    for kind in ACTIVATIONS.values():
        numeric = slope(lambda z, kind=kind: activate(kind, z), z)
        np.testing.assert_allclose(activation_slope(kind, activate(kind, z)), numeric, atol=1e-8)


def test_the_baseline_of_balanced_classes_is_ln_2():
    assert entropy(0.5) == pytest.approx(np.log(2))
    assert entropy(0.0) == 0


def test_the_textbook_gradient_agrees_with_finite_differences():
    random = np.random.default_rng(0)
    X, y, W = random.normal(size=(30, 3)), random.integers(2, size=30), random.normal(size=3)
    in_W, in_b = textbook.compute_gradient(X, y, W, 0.3)
    numeric = [slope(lambda t, unit=unit: textbook.compute_cost(X, y, W + t * unit, 0.3), 0.0) for unit in np.eye(3)]
    np.testing.assert_allclose(in_W, numeric, atol=1e-8)
    assert in_b == pytest.approx(slope(lambda b: textbook.compute_cost(X, y, W, b), 0.3), abs=1e-8)


@pytest.mark.filterwarnings("error")
def test_the_textbook_functions_stay_finite_and_take_lists():
    assert textbook.sigmoid([-(10**6), 0, 10**6]).tolist() == [0, 0.5, 1]
    assert textbook.compute_cost([[1000]], [0], [1000], 0) == 10**6
    assert textbook.predict(np.array(XOR_X, np.uint8), [0, 0], 0).tolist() == [0.5] * 4


def test_a_column_of_labels_does_not_broadcast_against_a_row_of_scores():
    expected = textbook.compute_cost(XOR_X, XOR_Y, [1, 2], -1)
    assert textbook.compute_cost(XOR_X, np.c_[XOR_Y], [1, 2], -1) == expected
    assert textbook.compute_cost(XOR_X, XOR_Y, [[1], [2]], -1) == expected
    with pytest.raises(ValueError, match="0 or a 1"):
        textbook.compute_cost(XOR_X, [-1, 1, 1, -1], [1, 2], -1)


def test_gradient_descent_takes_exactly_that_many_steps(capsys):
    start = np.array([1.0, -2.0])
    W, b = start, 0.5
    for _ in range(250):
        errors = 1 / (1 + np.exp(-(np.dot(XOR_X, W) + b))) - XOR_Y
        W, b = W - 0.1 * np.transpose(XOR_X) @ errors / 4, b - 0.1 * errors.mean()
    found = textbook.gradient_descent(XOR_X, XOR_Y, start, 0.5, 250, 0.1)
    np.testing.assert_allclose([*found[0], found[1]], [*W, b])
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == ["0", "100", "200"]
    assert start.tolist() == [1, -2]


def test_a_hyperplane_measures_and_writes_itself():
    plane = Hyperplane(np.array([3.0, -4.0]), 5.0, ("a", "b"))
    assert plane.unit_normal.tolist() == [0.6, -0.8]
    assert plane.threshold == -5
    assert plane.signed_distance([[0, 0], [0, 5]]).tolist() == [1, -3]
    assert str(plane) == "3·a − 4·b + 5 = 0"
    assert Hyperplane(np.array([-1.0, 0.0]), 0.0).equation() == "−1·x1 = 0"
