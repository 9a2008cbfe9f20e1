"""Whether counts of events vary more than the binomial distribution allows."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from separatrix.arrays import Floats, Indices, Labels
from separatrix.maths.logistic import sigmoid

_SIGNIFICANCE_LEVEL = 0.05


class Dispersion(NamedTuple):
    ratio: float  # Pearson's χ² over its degrees of freedom; 1 for binomial counts
    p_value: float

    @property
    def is_excessive(self) -> bool:
        return self.p_value < _SIGNIFICANCE_LEVEL


def measure_dispersion(
    scores: Floats, y: Labels, weights: Floats, row_ids: Indices, parameter_count: int
) -> Dispersion:
    """Return Farrington's form of Pearson's test, which also holds where rows have few trials.

    The events and the non-events of one row of the table are two weighted rows with the same entry of `row_ids`.
    """
    trials = np.bincount(row_ids, weights)
    is_used = trials > 0
    events = np.bincount(row_ids, weights * y)[is_used]
    row_scores = np.zeros(len(trials))
    row_scores[row_ids] = scores
    trials = trials[is_used]
    probabilities = sigmoid(row_scores[is_used]).clip(1e-12, 1 - 1e-12)
    residual_df = len(trials) - parameter_count
    variance = 2 * np.sum(1 - 1 / trials) * residual_df / len(trials)
    if variance <= 0:
        return Dispersion(1.0, 1.0)
    residuals = events - trials * probabilities
    variances = trials * probabilities * (1 - probabilities)
    pearson = np.sum(residuals**2 / variances)
    statistic = pearson - np.sum((1 - 2 * probabilities) * residuals / variances)
    # Fitting lowers the mean by less than the parameter count, because a row of one trial always adds exactly 1.
    mean = len(trials) - parameter_count * np.mean(1 - 1 / trials)
    matched_df = variance / 2  # of the shifted χ² distribution with that mean and variance
    return Dispersion(float(pearson / residual_df), float(chdtrc(matched_df, max(statistic - mean + matched_df, 0))))
