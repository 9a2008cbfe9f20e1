"""Standardising as a change of coordinates, so that X itself is never rewritten."""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import Floats


@dataclass(frozen=True)
class Standardization:
    """A row x is seen as (1, (x − centre) / scale). Parameters θ in these coordinates start with the intercept."""

    centre: Floats
    scale: Floats
    has_intercept: bool = True  # without one, the centre is zero, and so is the first parameter

    def to_user_units(self, parameters: Floats) -> Floats:
        """The intercept and weights that give the same scores on raw rows. Also maps a matrix, by columns."""
        coefficients = parameters.astype(np.float64)
        weights = coefficients[1:]
        weights /= self.scale if weights.ndim == 1 else self.scale[:, None]
        coefficients[0] -= self.centre @ weights
        return coefficients

    def from_user_units(self, coefficients: Floats) -> Floats:
        weights = coefficients[1:]
        return np.concatenate([coefficients[:1] + self.centre @ weights, (weights.T * self.scale).T])

    def far_centre(self, spreads: float) -> Floats:
        """The centre of the columns that lie this many spreads from zero, and zero for the others."""
        return np.where(np.abs(self.centre) / spreads > self.scale, self.centre, 0.0)
