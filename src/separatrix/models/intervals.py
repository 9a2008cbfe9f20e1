"""Confidence intervals for a logistic regression's predicted probabilities."""

from dataclasses import replace

import numpy as np

from separatrix.arrays import Floats, Matrix
from separatrix.errors import InputError
from separatrix.inference.covariance import MAX_SINGULAR_FRACTION, compute_critical_value
from separatrix.inference.table import Inference
from separatrix.maths.logistic import sigmoid
from separatrix.maths.scores import log_probabilities
from separatrix.matrix.block import Block
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.inputs import as_rows
from separatrix.models.model import MOST_SAVED_WEIGHTS, Model, Uncertainty
from separatrix.models.rare_levels import average_coefficients


def with_uncertainty(model: Model, inference: Inference | None) -> Model:
    if inference is None or inference.root is None:
        return model
    layer_shape = model.network.layers[0].shape

    def arrange_as_layer(factor: Floats) -> Floats:
        layer = np.zeros((*layer_shape, factor.shape[1]))
        for coefficient, row in zip(inference.coefficients, factor, strict=True):
            layer[coefficient.position, coefficient.outcome % layer_shape[1]] = row
        return average_coefficients(layer, model.averaged_levels)

    uncertainty = Uncertainty(inference.root)
    if inference.sandwich and inference.whitened_basis is not None:
        axes, degrees_of_freedom = inference.sandwich.leverage_axes
        uncertainty = Uncertainty(inference.root, np.nan_to_num(degrees_of_freedom), inference.whitened_basis @ axes)
    return replace(model, uncertainty=uncertainty.map_factors(arrange_as_layer))


def require_uncertainty(model: Model) -> Uncertainty:
    if model.uncertainty is None:
        raise InputError(
            "This model has no intervals. They need a logistic regression as it was fitted, with no penalty or "
            f"class weights, and are saved with up to {MOST_SAVED_WEIGHTS} weights."
        )
    return model.uncertainty


def probability_bounds(model: Model, X: Matrix, level: float = 0.95) -> Floats:
    """Return the lower and the upper bound along the last axis: of the positive class, or of each of several.

    Both are NaN for a probability that rests on a single group.
    """
    uncertainty = require_uncertainty(model)
    if not 0 < level < 1:
        raise InputError(f"level must be in (0, 1), got {level}.")
    scores = model.scores(X)
    if not len(scores):
        return np.empty((*scores.shape, 2))

    def compute_bounds(block: Block, block_scores: Floats) -> Floats:
        log_odds, changes = _linearize_log_odds(block, block_scores, uncertainty.root)
        degrees_of_freedom: Floats | float = np.inf
        if uncertainty.degrees_of_freedom is not None:
            axes = uncertainty.axes
            loadings = changes if axes is None else _linearize_log_odds(block, block_scores, axes)[1]
            degrees_of_freedom = _combine_degrees_of_freedom(loadings, uncertainty.degrees_of_freedom)
        half_widths = compute_critical_value(level, degrees_of_freedom) * np.linalg.norm(changes, axis=-1)
        return np.asarray(sigmoid(log_odds[..., None] + half_widths[..., None] * [-1, 1]))

    def compute_chunk_bounds(chunk: Chunk) -> Floats:
        parts = chunk.X.in_parts(uncertainty.root[0].size)
        return np.concatenate([compute_bounds(block, scores[chunk.span][span]) for span, block in parts])

    return as_rows(X).vector(compute_chunk_bounds)


def _linearize_log_odds(block: Block, scores: Floats, factor: Floats) -> tuple[Floats, Floats]:
    """Return each class's log-odds against all the others, and their change along each column of `factor`."""
    flat_factor = factor.reshape(len(factor), -1)
    changes = (block.scores(flat_factor[1:]) + flat_factor[0]).reshape(-1, *factor.shape[1:])
    if scores.ndim == 1:
        return scores, changes[:, 0]
    logarithms = log_probabilities(scores)
    others = np.maximum(np.exp(logarithms), 1e-300)[:, None, :] * (1 - np.eye(scores.shape[1]))
    return logarithms - np.log(others.sum(axis=2)), changes - others / others.sum(axis=2, keepdims=True) @ changes


def _combine_degrees_of_freedom(loadings: Floats, axis_dfs: Floats) -> Floats:
    """Return the harmonic mean of the axes' degrees of freedom, weighted by each axis's share of the variance."""
    variances = loadings**2 + 1e-300
    fractions = variances / variances.sum(axis=-1, keepdims=True)
    is_singular = axis_dfs == 0
    combined = 1 / (fractions @ (1 / np.where(is_singular, 1, axis_dfs)))
    return np.where(fractions @ is_singular > MAX_SINGULAR_FRACTION, np.nan, combined)
