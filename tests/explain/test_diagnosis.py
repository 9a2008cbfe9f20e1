import numpy as np
import pytest
from scipy.special import expit
from sklearn.neural_network import MLPClassifier

import separatrix as sx

XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
random = np.random.default_rng(0)
X = random.normal(size=(200, 2))
NOISY, SEPARABLE = (X @ [1, 1] + random.logistic(size=200) > 0) * 1, (X @ [1, 1] > 0) * 1


def descent(X, y, rate, epochs, start=0.0):
    A, line, losses = np.column_stack([np.ones(len(y)), X]), np.full(X.shape[1] + 1, start), []
    for _ in range(epochs):
        z = A @ line
        losses.append(np.mean(np.logaddexp(0, z) - y * z))
        line -= rate * A.T @ (expit(z) - y) / len(y)
    return losses


@pytest.mark.parametrize(
    ("X", "y", "rate", "epochs", "start", "finding"),
    [
        (X, NOISY, 1, 500, 0, "converged"),
        (X, NOISY, 0.01, 100, 0, "still falling"),
        (X, NOISY, 1e-5, 300, 0, "still falling"),
        (X * 100, NOISY, 0.01, 300, 0, "oscillating"),
        (X, NOISY, 13, 300, 0, "oscillating"),
        (X, SEPARABLE, 5, 3000, 0, "falling forever"),
        (*XOR, 0.01, 5000, 0.5, "stuck at the baseline"),
        (0 * X, np.arange(200) < 30, 1, 500, 0, "stuck at the baseline"),
    ],
)
@pytest.mark.parametrize("with_rows", [False, True])
def test_curves_of_plain_gradient_descent(X, y, rate, epochs, start, finding, with_rows):
    assert sx.diagnose(descent(X, y, rate, epochs, float(start)), y, X if with_rows else None).finding == finding


@pytest.mark.parametrize("losses", [[0.69, 3, 40, np.nan], 0.7 * 1.2 ** np.arange(30), [0.69, np.inf]])
def test_divergence_comes_with_a_rate_to_try(losses):
    found = sx.diagnose(losses, NOISY, learning_rate=5)
    assert (found.finding, found.learning_rate) == ("diverging", 0.5) and "0.5" in str(found)


def test_the_rate_that_is_offered_does_not_oscillate():
    rate = sx.diagnose(descent(X * 100, NOISY, 0.1, 100), NOISY, X * 100, learning_rate=0.1).learning_rate
    assert np.all(np.diff(descent(X * 100, NOISY, rate, 100)) < 1e-12)


def test_the_rows_tell_a_hopeless_line_from_a_stuck_optimiser():
    assert "No line can do better" in str(sx.diagnose([np.log(2)] * 50, XOR[1], XOR[0]))
    assert "has not reached the minimum" in str(sx.diagnose([np.log(2)] * 50, NOISY, X))
    assert sx.diagnose([0.69, 0.66] + [0.65] * 50, NOISY, X).finding == "stuck on a plateau"


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_two_units_stall_on_xor_and_are_told_so():
    runs = [
        MLPClassifier((2,), "tanh", learning_rate_init=0.1, max_iter=300, random_state=seed).fit(*XOR)
        for seed in range(12)
    ]
    stalled = [run for run in runs if 0.3 < run.loss_ < 0.4]
    assert stalled and {sx.diagnose(run.loss_curve_, XOR[1]).finding for run in stalled} == {"stuck on a plateau"}


def test_the_noise_of_mini_batches_is_not_oscillation():
    noise = np.random.default_rng(0).normal(0, 0.02, 2000)
    assert sx.diagnose(0.45 + 0.24 * np.exp(-np.arange(2000) / 50) + noise, NOISY).finding == "converged"


def test_summed_losses_are_recognised():
    assert sx.diagnose(200 * np.array(descent(X, NOISY, 1, 500)), NOISY, X).finding == "converged"


@pytest.mark.parametrize("losses", [[], [0.5], [-3, -2]])
def test_what_is_no_loss_curve_is_refused(losses):
    with pytest.raises(sx.InputError):
        sx.diagnose(losses, NOISY)
