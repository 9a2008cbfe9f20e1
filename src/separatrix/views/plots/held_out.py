"""The ROC curve and the calibration of a model on rows that it has not seen."""

import numpy as np

from separatrix.errors import InputError
from separatrix.models.evaluation import Evaluation
from separatrix.views.performance import auc_sentence, calibration_sentence, held_out_name
from separatrix.views.plots.geometry import strokes
from separatrix.views.plots.palette import INK, MUTED, POSITIVE
from separatrix.views.plots.scene import Axis, Markers, Polyline, Scene
from separatrix.views.wording import sentences

_MOST_POINTS = 2000


def _require_two_classes(evaluation: Evaluation, picture: str) -> None:
    if not evaluation.has_both_classes:
        raise InputError(f"{picture} needs a model of two classes, and held-out rows of both.")


def roc_scene(evaluation: Evaluation) -> Scene:
    _require_two_classes(evaluation, "The ROC curve")
    curve, metrics = evaluation.roc_curve(), evaluation.metrics
    chosen = np.array([[1 - (metrics.specificity or 0), metrics.sensitivity or 0]])
    marks = (
        Polyline(np.array([[0.0, 0], [1, 1]]), MUTED, 0.8, "chance", dashed=True),
        Polyline(curve[np.unique(np.linspace(0, len(curve) - 1, _MOST_POINTS).astype(int))], POSITIVE, 2),
        Markers(
            chosen,
            "dot",
            INK,
            6,
            f"threshold {evaluation.model.threshold:g}" if evaluation.model.has_probabilities else "the boundary",
        ),
    )
    x, y = Axis("1 − specificity", -0.02, 1.02), Axis("sensitivity", -0.02, 1.02)
    return Scene(
        f"The ROC curve: {held_out_name(evaluation)}", auc_sentence(evaluation), x, y, marks, shape=1, to_scale=True
    )


def calibration_scene(evaluation: Evaluation) -> Scene:
    _require_two_classes(evaluation, "A calibration plot")
    if not evaluation.model.has_probabilities:
        raise InputError("A perceptron gives no probabilities, so it has no calibration.")
    groups = evaluation.calibration_groups()
    top = min(1.05 * float(groups.max()), 1.0)
    marks = (
        Polyline(np.array([[0, 0], [top, top]]), MUTED, 0.8, "perfect calibration", dashed=True),
        Polyline(strokes(np.array([[mean, low], [mean, high]]) for mean, _, low, high in groups), POSITIVE, 1.4),
        Markers(groups[:, :2], "dot", POSITIVE, 6, "a group of similar predictions, with its 95% interval"),
    )
    x, y = (Axis(label, -0.02 * top, 1.02 * top) for label in ("predicted probability", "observed share"))
    caption = sentences(calibration_sentence(evaluation), f"The Brier score is {evaluation.metrics.brier:.4f}.")
    return Scene(f"Calibration: {held_out_name(evaluation)}", caption, x, y, marks, shape=1, to_scale=True)
