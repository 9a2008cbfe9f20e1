"""What a logistic estimator keeps of its fit for `summary`."""

from functools import cached_property
from typing import Any

import numpy as np

from separatrix.errors import InputError
from separatrix.inference.table import Inference
from separatrix.matrix.hashing import sample_hash
from separatrix.matrix.inputs import host_vector
from separatrix.models.fitting import Fit
from separatrix.training.network.layers import Network
from separatrix.views.summary import Summary, summarise


class TrainingRecord:
    """A `fit`, which refers to the training rows, and the `network` that the estimator took from it."""

    def __init__(self, fit: Fit, network: Network) -> None:
        self.fit = fit
        self.network = network
        self._sample_hash = sample_hash(fit.dataset.rows)

    def summarize(self, intervals: str, level: float = 0.95, reference: Any = None) -> Summary:
        assert self.fit.estimate is not None
        if sample_hash(self.fit.dataset.rows) != self._sample_hash or not self.fit.estimate.describes_its_rows():
            raise InputError("X or the weights have been changed since `fit`. Fit again for a summary.")
        return summarise(self.fit, intervals, level, reference)

    @cached_property
    def wald_inference(self) -> Inference:
        return self.summarize("wald").inference


def are_weights_ambiguous(sample_weight: Any, weight_type: str | None) -> bool:
    """Return whether `sample_weight` could be frequencies or sampling weights. Zeros and ones only select rows."""
    if sample_weight is None or weight_type is not None:
        return False
    weights = host_vector(sample_weight).astype(np.float64, copy=False)
    return bool(weights.max() > 1 and (weights == np.floor(weights)).all())
