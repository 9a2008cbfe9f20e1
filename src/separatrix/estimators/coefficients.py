"""The choice of `coef_` where a logistic fit leaves some weights undetermined."""

from dataclasses import replace

import numpy as np

from separatrix.matrix.rank import build_minimum_norm_projection
from separatrix.models.fitting import Fit
from separatrix.models.model import Model
from separatrix.training.network.layers import Network

_EXCLUDED_CLASS_LOG_ODDS = -40.0  # the probability is then below the precision of float64


def apply_minimum_norm(fit: Fit) -> Model:
    """Return the model of `fit`, with the equivalent weights of minimum norm if columns of an array are collinear.

    The fit gives each redundant column a weight of 0, which depends on the order of the columns. A model of a table
    keeps those weights, because new rows need not have its redundant columns.
    """
    model = fit.model
    if fit.estimate is None or not fit.estimate.redundant or model.spec.array_columns is None:
        return model
    project = build_minimum_norm_projection(fit.dataset.rows, fit.estimate.redundant, model.network.layers[0])
    network, *path = (Network.linear(project(step.layers[0])) for step in (model.network, *model.path))
    return replace(model, network=network, path=tuple(path))


def exclude_zero_weight_classes(model: Model) -> Model:
    """Return `model` with a probability of 0, on any row, for each class whose `class_weight` is 0.

    No row determines the weights of such a class, so without a penalty they could make it win on new rows.
    """
    class_weight = model.settings.class_weight
    if not isinstance(class_weight, dict):
        return model
    is_excluded = np.array([class_weight.get(label) == 0 for label in model.classes.tolist()])
    if not is_excluded.any():
        return model
    layer = model.network.layers[0].copy()
    if len(model.classes) == 2:
        layer[1:] = 0
        layer[0] = _EXCLUDED_CLASS_LOG_ODDS if is_excluded[1] else -_EXCLUDED_CLASS_LOG_ODDS
    else:
        layer[:, is_excluded] = layer[:, ~is_excluded].mean(axis=1, keepdims=True)
        layer[0, is_excluded] += _EXCLUDED_CLASS_LOG_ODDS
    return replace(model, network=Network.linear(layer))
