"""`separatrix.diagnose`: reading any loss curve."""

import math
from typing import Any

import numpy as np

from separatrix.explain.diagnosis import Diagnosis, cost_limits, read_curve
from separatrix.matrix.inputs import host_vector
from separatrix.matrix.labels import as_numbers, distinct_labels, require_classes
from separatrix.tables.dataset import Dataset


def diagnose(losses: Any, y: Any, X: Any = None, *, learning_rate: float | None = None) -> Diagnosis:
    """Say in plain words what a curve of mean cross-entropies shows. It may come from any software.

    With X, the answer tells "no line can do better" from "the optimiser has not reached the minimum". With the
    `learning_rate` that was used, it names one to try.
    """
    curve, labels = np.array([float(loss) for loss in losses]), host_vector(y).ravel()
    require_classes(classes := distinct_labels(labels), len(labels))
    # Weights that start at zero give each row the loss of an even guess, which shows whether the curve is of sums.
    if len(curve) and math.isclose(curve[0], len(labels) * math.log(len(classes)), rel_tol=0.01):
        curve /= len(labels)
    limits = None if X is None else cost_limits(Dataset.of_arrays(X, y))
    return read_curve(curve, np.bincount(as_numbers(labels, classes)) / len(labels), len(labels), learning_rate, limits)
