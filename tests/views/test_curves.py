"""Costs, formulas, odds ratios, the hidden space and the animation."""

import numpy as np
import pytest
import statsmodels.api as sm
from PIL import Image
from scipy.special import expit
from scipy.stats import entropy

import separatrix as sx


def test_the_cost_stands_against_the_entropy_of_the_labels(drawn, noisy):
    X, _ = noisy(100, 2)
    y = X[:, 0] ** 2 > 1
    model = sx.MLPClassifier(2).fit(X, y)
    sx.plot_cost(model, y, drawn.ax)
    np.testing.assert_allclose(drawn.points("training")[:, 1], model.loss_curve_)
    (baseline,) = (line for line in drawn.ax.lines if line.get_label().startswith("guessing"))
    np.testing.assert_allclose(baseline.get_ydata(), entropy(np.bincount(y)))


def test_a_long_curve_keeps_its_spike_and_survives_overflow(drawn):
    losses = np.linspace(0.6, 0.3, 100_000)
    losses[[54_321, -1]] = 9, np.inf
    sx.plot_cost(losses, [0, 1], drawn.ax)
    curve = drawn.points("training")
    assert len(curve) < 1000 and [54_321, 9] in curve.tolist() and 9 < drawn.ax.get_ylim()[1] < 11


def test_the_sigmoid(drawn):
    z, height = max((line.get_xydata() for line in sx.plot_sigmoid(drawn.ax).lines), key=len).T
    np.testing.assert_allclose(height, expit(z))


def test_the_cross_entropy(drawn):
    sx.plot_cross_entropy(drawn.ax)
    p, cost = drawn.points("y = 1: −ln p").T
    np.testing.assert_allclose(cost, -np.log(p))
    p, cost = drawn.points("y = 0: −ln(1 − p)").T
    np.testing.assert_allclose(cost, -np.log(1 - p))


@pytest.mark.parametrize("unit", [1, 100, 0.01])
def test_the_forest_shows_the_intervals_of_statsmodels(unit, drawn, noisy):
    X, y = noisy(200, 3)
    X *= unit
    sx.plot_forest(sx.LogisticRegression().fit(X, y).summary("wald"), drawn.ax)
    bars = [line.get_xdata() for line in drawn.ax.lines[1:] if len(line.get_xdata()) == 2]
    np.testing.assert_allclose(bars, sm.Logit(y, sm.add_constant(X)).fit(disp=0).conf_int()[1:] * unit, rtol=1e-5)
    ratios = [float(label.get_text()) for label in drawn.ax.get_xticklabels()]
    np.testing.assert_allclose(np.exp(drawn.ax.get_xticks()), ratios)
    assert len(ratios) >= 3 and 1 in ratios


def test_the_hidden_space_of_xor(drawn, xor):
    X, y = xor
    model = sx.MLPClassifier(2).fit(X, y)
    sx.plot_hidden_space(model, X, y, drawn.ax)
    assert drawn.shows("y = 1", np.tanh(X @ model.coefs_[0] + model.intercepts_[0])[y == 1])
    np.testing.assert_allclose(drawn.points("boundary") @ model.coefs_[1] + model.intercepts_[1], 0, atol=1e-9)


@pytest.mark.parametrize("hidden", [1, 5, (3, 2)])
def test_the_hidden_space_has_the_networks_own_mistakes(hidden, drawn, noisy):
    X, y = noisy(100, 3)
    model = sx.MLPClassifier(hidden).fit(X, y)
    sx.plot_hidden_space(model, X, y, drawn.ax)
    assert f"{np.sum(model.predict(X) != y)} of 100 rows are wrong" in drawn.caption


@pytest.mark.parametrize("model", [sx.Perceptron(max_iter=5, record=True), sx.MLPClassifier(2, record=True)])
def test_an_animation_is_capped_and_moves(model, noisy, tmp_path):
    X, y = noisy(60, 3)
    with Image.open(sx.animate(model.fit(X, y), X, y, tmp_path / "training.gif", max_frames=5)) as gif:
        first = np.asarray(gif.convert("RGB"))
        gif.seek(gif.n_frames - 1)
        assert gif.n_frames == 5 and (np.asarray(gif.convert("RGB")) != first).mean() > 0.03


def test_an_animation_needs_a_recording(xor, tmp_path):
    with pytest.raises(sx.InputError, match="record=True"):
        sx.animate(sx.MLPClassifier(2).fit(*xor), *xor, tmp_path / "training.gif")
    assert not list(tmp_path.iterdir())
