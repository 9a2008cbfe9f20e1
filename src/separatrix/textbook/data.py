"""Getting points ready for a learner."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from separatrix.arrays import Floats, Indices


def standardize(X: Floats) -> tuple[Floats, Floats]:
    """The mean and the deviation to use in (X − mean) / deviation. A constant column has 1 for its deviation."""
    size = np.maximum(np.abs(X).max(axis=0), 1e-300)  # squares of huge or tiny numbers would not fit in a float
    return X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, (X / size).std(axis=0) * size, 1.0)


def batches(rows: int, size: int, seed: int = 0, first_epoch: int = 0) -> Iterator[Indices]:
    """Row indices, `size` at a time, without end. Each epoch is shuffled by a seed of its own, so a run can resume."""
    for epoch in count(first_epoch):
        order = np.random.default_rng([seed, epoch]).permutation(rows)
        yield from (order[first : first + size] for first in range(0, rows, size))
