"""The cost by epoch, the sigmoid and the cross-entropy."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.maths.logistic import cross_entropy, sigmoid
from separatrix.maths.scores import baseline_loss
from separatrix.models.model import Model
from separatrix.views.plots.geometry import level, strokes, vertical_line
from separatrix.views.plots.palette import FAINT, INK, MUTED, NEGATIVE, POSITIVE
from separatrix.views.plots.scene import Axis, Field, Markers, Note, Polyline, Scene
from separatrix.views.wording import number

_MOST_STRETCHES = 300
_CURVE_SHAPE = 0.62


def _by_epoch(losses: Floats, first_epoch: int) -> Floats:
    """A long curve keeps the lowest and highest point of each stretch, so that no swing is hidden."""
    shown = np.where(np.isfinite(losses), losses, np.nan)
    stretches = np.array_split(np.arange(len(losses)), min(len(losses), _MOST_STRETCHES))
    extremes = [part[pick(losses[part])] for part in stretches for pick in (np.argmin, np.argmax)]
    kept = np.unique([0, *extremes, len(losses) - 1])
    return np.column_stack([kept + first_epoch, shown[kept]])


def _history_scene(title: str, caption: str, quantity: str, curve: Floats, beside: Sequence[Polyline] = ()) -> Scene:
    own = Polyline(curve, INK, 1.8 if len(curve) < _MOST_STRETCHES else 1.2, "training" if beside else "")
    drawn = np.vstack([line.points for line in (*beside, own)])
    x = replace(Axis.around("epoch", np.append(drawn[:, 0], curve[0, 0] + 1), 0.03), whole_numbers=True)
    y = Axis.around(quantity, np.append(drawn[:, 1], 0), 0.06)
    return Scene(title, caption, x, y, (*beside, own, Markers(curve[-1:], "dot", INK, 4)), shape=_CURVE_SHAPE)


def cost_scene(losses: Floats, class_shares: Floats, held_out: Floats | None = None, first_epoch: int = 0) -> Scene:
    """`losses` are mean cross-entropies, one for each epoch."""
    if losses.ndim != 1 or not np.isfinite(losses).any():
        raise InputError("A loss curve is a list of numbers, one for each epoch.")
    baseline = baseline_loss(class_shares)
    value = f"ln 2 = {baseline:.3f}" if math.isclose(baseline, math.log(2)) else f"{baseline:.3f}"
    span = np.array([[first_epoch, baseline], [first_epoch + max(len(losses) - 1, 1), baseline]])
    beside = [Polyline(span, NEGATIVE, 1.4, f"guessing the class share: {value}", dashed=True)]
    if held_out is not None and len(held_out):
        beside.append(Polyline(_by_epoch(held_out, first_epoch), POSITIVE, 1.6, "held out"))
    caption = f"It ends at {number(losses[-1], 3)}." if np.isfinite(losses[-1]) else "It ends by overflowing."
    return _history_scene("The cost by epoch", caption, "mean cross-entropy", _by_epoch(losses, first_epoch), beside)


def training_scene(model: Model, class_shares: Floats) -> Scene:
    history = model.history
    if not len(history.losses):
        raise InputError("This model was not trained by epochs, so it has no cost curve.")
    # Some solvers also record the cost before their first step.
    first_epoch = int(len(history.losses) <= history.epochs)
    curve = _by_epoch(history.losses, first_epoch)
    if model.kind == "perceptron":
        return _history_scene("Updates by epoch", history.stop.sentence, "updates per row", curve)
    scene = cost_scene(history.losses, class_shares, history.held_out_losses, first_epoch)
    return (
        replace(scene, y=replace(scene.y, label="penalised cost"))
        if model.method not in (None, "mle", "firth")
        else scene
    )


def sigmoid_scene() -> Scene:
    x = Axis("score z = w·x + b", -7, 7)
    y = Axis("probability σ(z)", -0.06, 1.06, tuple((tick, f"{tick:g}") for tick in (0, 0.25, 0.5, 0.75, 1)))
    z = x.spaced(281)
    marks = (
        Polyline(strokes([level(0, x), level(1, x)]), MUTED, 0.6),
        Polyline(vertical_line(0, y), MUTED, 1, dashed=True),
        Polyline(np.column_stack([z, sigmoid(z)]), INK, 2.4),
        Markers(np.array([[0, 0.5]]), "dot", INK, 6),
        Note((0, 0.5), "σ(0) = 0.5: the boundary", (10, -4), INK),
        Note((-3.8, 0.8), "z < 0: predict 0", (0, 0), INK),
        Note((3.8, 0.2), "z ≥ 0: predict 1", (0, 0), INK),
    )
    caption = "It turns any score into a probability, and passes 0.5 exactly where the score is 0."
    field = Field(np.tile(sigmoid(z), (2, 1)))
    return Scene("The sigmoid: σ(z) = 1 / (1 + e⁻ᶻ)", caption, x, y, marks, field, _CURVE_SHAPE)


def cross_entropy_scene() -> Scene:
    x, y = Axis("predicted probability p that y = 1", -0.02, 1.02), Axis("cost of one row", -0.12, 4.5)
    z, even = np.linspace(-7, 7, 281), math.log(2)
    marks = (
        Polyline(level(even, x), FAINT, 1, dashed=True),
        Polyline(np.column_stack([sigmoid(z), cross_entropy(z, 0)]), NEGATIVE, 2.4, "y = 0: −ln(1 − p)"),
        Polyline(np.column_stack([sigmoid(z), cross_entropy(z, 1)]), POSITIVE, 2.4, "y = 1: −ln p"),
        Markers(np.array([[0.5, even]]), "dot", INK, 6),
        Note((0.5, even), f"ln 2 = {even:.3f}", (0, 16), INK),
    )
    caption = "Answering 0.5 costs ln 2 for either label. Being sure and wrong costs without limit."
    return Scene("The cross-entropy", caption, x, y, marks, shape=_CURVE_SHAPE)
