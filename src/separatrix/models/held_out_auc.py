"""The AUC and the ROC curve of held-out rows. Only the scores of one fold are compared with each other.

A fold's intercept moves against its own rows, so pooling the scores of different folds would bias the AUC down.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from separatrix.arrays import Floats, Indices, Labels, Mask
from separatrix.maths.scores import log_probabilities
from separatrix.models.metrics import weights_by_score

_ROC_GRID_SIZE = 1001
_NEGLIGIBLE_FRACTION = 1e-9


class Auc(NamedTuple):
    estimate: float
    influence: Floats  # of each row: the estimate's error is about their weighted mean


def _split_folds(y: Mask, weights: Floats, fold_ids: Indices) -> Iterator[tuple[Indices, float]]:
    """Yield the rows of each fold that has both classes, and van Elteren's weight for it."""
    order = np.argsort(fold_ids, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(fold_ids[order])) + 1):
        positive_weight = weights[rows] @ y[rows]
        negative_weight = weights[rows] @ ~y[rows]
        if positive_weight and negative_weight:
            yield rows, float(1 / (1 / positive_weight + 1 / negative_weight))


def compute_unweighted_auc(scores: Floats, y: Mask) -> float | None:
    """Return the AUC of one set of unweighted rows. Without each row's influence, it needs no ranks."""
    positives = np.sort(scores[y])
    negatives = np.sort(scores[~y])
    if not (len(positives) and len(negatives)):
        return None
    doubled_win_count = sum(int(np.searchsorted(negatives, positives, side).sum()) for side in ("left", "right"))
    return doubled_win_count / (2 * len(positives) * len(negatives))


def compute_auc(scores: Floats, y: Labels, weights: Floats, fold_ids: Indices, groups: Indices | None) -> Auc | None:
    """Return the weighted mean of the folds' AUCs, or None if no fold has rows to compare.

    A fold of a few `groups` has far more pairs within a group than new data would, so those pairs are left out.
    With several classes, it is the mean over each class against the rest.
    """
    fractions = weights / weights.max()
    fractions /= fractions.sum()
    if scores.ndim == 1:
        return _compute_binary_auc(scores, y, fractions, fold_ids, groups)
    class_scores = enumerate(log_probabilities(scores).T)
    results = [
        auc
        for label, column in class_scores
        if (auc := _compute_binary_auc(column, y == label, fractions, fold_ids, groups))
    ]
    if not results:
        return None
    return Auc(float(np.mean([auc.estimate for auc in results])), np.mean([auc.influence for auc in results], axis=0))


def _compute_binary_auc(
    scores: Floats, y: Mask, fractions: Floats, fold_ids: Indices, groups: Indices | None
) -> Auc | None:
    wins, opponents = _count_wins(scores, y, fractions, fold_ids)
    if groups is not None:
        group_wins, group_opponents = _count_wins(scores, y, fractions, groups)
        if fractions @ (opponents - group_opponents) > _NEGLIGIBLE_FRACTION * (fractions @ opponents):
            wins -= group_wins
            opponents -= group_opponents
        elif np.allclose(wins, opponents / 2, rtol=1e-9, atol=1e-15):
            return None  # each fold is one group, whose rows all have the same score
    # Dividing a fold's pairs by its size gives van Elteren's weights.
    scales = 1 / np.bincount(fold_ids, fractions)[fold_ids]
    pair_weight = (fractions * scales) @ (opponents * y)
    if not pair_weight > 0:
        return None
    estimate = round(float((fractions * scales) @ (wins * y) / pair_weight), 12)  # a tie of all scores is exactly 0.5
    # DeLong's placements. Deviations from a fold's own AUC would vanish in folds of a few rows or groups.
    return Auc(estimate, scales * (wins - estimate * opponents) / pair_weight)


def _count_wins(scores: Floats, y: Mask, weights: Floats, strata: Indices) -> tuple[Floats, Floats]:
    """Return the weight of the other class in each row's stratum: that ranked correctly against it, and all of it."""
    ranks, negatives, positives = weights_by_score(scores, y, weights)
    stratum_of_rank = np.zeros(len(negatives), np.int64)
    if strata.any():
        keys = strata.astype(np.int64) * len(negatives) + ranks
        ranks, negatives, positives = weights_by_score(keys, y, weights)
        stratum_of_rank = np.empty(len(negatives), np.int64)
        stratum_of_rank[ranks] = strata

    def sum_below(rank_weights: Floats) -> tuple[Floats, Floats]:
        totals = np.bincount(stratum_of_rank, rank_weights)
        stratum_offsets = (np.cumsum(totals) - totals)[stratum_of_rank]
        below = np.cumsum(rank_weights) - rank_weights / 2 - stratum_offsets
        return below[ranks], totals[strata]

    negatives_below, negative_totals = sum_below(negatives)
    positives_below, positive_totals = sum_below(positives)
    wins = np.where(y, negatives_below, positive_totals - positives_below)
    return wins, np.where(y, negative_totals, positive_totals)


def compute_roc_curve(scores: Floats, y: Mask, weights: Floats, fold_ids: Indices) -> Floats:
    """Return (false positive rate, true positive rate) in rising order. Folds are averaged vertically."""
    curves = []
    fold_weights = []
    for rows, fold_weight in _split_folds(y, weights, fold_ids):
        counts = np.column_stack(weights_by_score(scores[rows], y[rows], weights[rows])[1:])[::-1]
        curves.append(np.vstack([[0, 0], counts]).cumsum(axis=0) / counts.sum(axis=0))
        fold_weights.append(fold_weight)
    if len(curves) == 1:
        return np.asarray(curves[0])
    grid = np.linspace(0, 1, _ROC_GRID_SIZE)
    true_positive_rates = np.average([np.interp(grid, *curve.T) for curve in curves], axis=0, weights=fold_weights)
    return np.vstack([[0, 0], np.column_stack([grid, true_positive_rates])])
