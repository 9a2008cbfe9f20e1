"""Intervals and tests from the profile likelihood: fix one coefficient, and fit the others as well as can be."""

import math
from dataclasses import dataclass

import numpy as np

from separatrix.arrays import Floats
from separatrix.inference.likelihood import Expansion, Fitted, Likelihood, hessian_whitener

_MOST_STEPS = 100
_TRUSTED_STEP = 0.05  # standard errors
_SCATTERED_ROWS = 40  # so few rows can have optima anywhere, so random starts are added


def _least_value(found: Fitted) -> float:
    """What one more step would reach. After a passed test that step is short, so its prediction can be trusted."""
    return found.at.value + (float(found.at.gradient @ found.step) / 2 if found.has_converged else 0)


@dataclass(frozen=True)
class Profile:
    """Along one coefficient, which is `combination` · θ. Offsets from the estimate are in standard errors.

    A figure is NaN if the fit of the other coefficients, on which it rests, did not converge.
    """

    likelihood: Likelihood
    best: Expansion
    combination: Floats  # scaled so that it gives standard errors
    ray: Floats  # how θ moves for each standard error, were the likelihood quadratic
    is_small: bool  # small samples get more digits, and a search for other local optima

    @classmethod
    def along(cls, combination: Floats, likelihood: Likelihood, best: Expansion, is_small: bool) -> Profile:
        combination = combination / np.hypot.reduce(combination @ best.whitener)
        return cls(likelihood, best, combination, best.whitener @ (combination @ best.whitener), is_small)

    @property
    def _to_zero(self) -> float:
        """The offset at which the coefficient is zero."""
        return -float(self.combination @ self.best.point)

    def _moved(self, point: Floats, like: Floats) -> Floats:
        """The nearest point whose coefficient is that of `like`."""
        normal = self.combination / np.hypot.reduce(self.combination)
        return np.asarray(point + normal * (normal @ (like - point)))

    def _fit_from(self, start: Floats, tolerance: float | None = None) -> Fitted:
        tolerance = tolerance or (1e-10 if self.is_small else 1e-5)
        return self.likelihood.minimise(start, self.combination[None, :], tolerance, max_steps=200)

    def _fit_others(self, start: Floats, tolerance: float | None = None) -> Fitted:
        if (found := self._fit_from(start, tolerance)).has_converged:
            return found
        # A start that was guessed can lie where every probability has rounded to 0 or 1.
        again = self._fit_from(self._moved(0 * start, start), tolerance)
        return again if again.has_converged or again.at.value < found.at.value else found

    def _better_optimum(self, found: Fitted, offset: float) -> Fitted:
        """Firth's penalised likelihood can have several local optima, so on small samples other starts are tried."""
        if not (self.is_small and self.likelihood.firth):
            return found
        best, point = self.best.point, found.at.point
        on_ray = best + offset * self.ray
        guesses = [on_ray, 0 * on_ray, best, 2.5 * point]
        if (stretch := 1 - offset / self._to_zero if self._to_zero else 0) > 0:
            guesses.append(stretch * best)  # the same boundary, held more or less firmly
        if self.likelihood.objective.rows.count <= _SCATTERED_ROWS:
            scatter = np.random.default_rng(0).normal(size=(8, len(on_ray))) @ self.best.whitener.T
            guesses += [point + (2 + abs(offset)) * nudge for nudge in scatter]
        rival = min((self._fit_from(self._moved(guess, on_ray), 1e-3) for guess in guesses), key=_least_value)
        if not _least_value(rival) < _least_value(found) - 1e-3:
            return found
        rival = self._fit_from(rival.at.point)
        return rival if _least_value(rival) < _least_value(found) - 1e-6 else found

    def deviance_at_zero(self) -> float:
        """Twice the log-likelihood that is lost when the coefficient is held at zero."""
        offset = self._to_zero
        found = self._fit_others(self.best.point + offset * self.ray, None if self.is_small else 2e-4 * (1 + offset**2))
        found = self._better_optimum(found, offset)
        return max(2 * (_least_value(found) - self.best.value), 0.0) if found.has_converged else math.nan

    def bound(self, target: float) -> float:
        """The offset at which the signed root of the deviance reaches `target`, by a safeguarded Newton search."""
        side, goal = math.copysign(1, target), abs(target)
        inside, outside, distance = 0.0, math.inf, goal
        start = self.best.point + target * self.ray
        for attempt in range(_MOST_STEPS):
            # If Wald's bound is nearly right, the likelihood is nearly quadratic, and the model of it that one
            # evaluation gives is good to the cube of the correction.
            trusting = attempt == 0 and not self.is_small
            found = self._fit_others(start, _TRUSTED_STEP**2 / 2 if trusting else None)
            root, step = self._newton_step(found, side, goal)
            if trusting and abs(step) < _TRUSTED_STEP and found.has_converged:
                return side * (distance + step)
            if abs(step) < (1e-5 if self.is_small else 2e-3) or outside - inside < 1e-9:
                better = self._better_optimum(found, side * distance)
                if better is found:
                    return side * (distance + (step if abs(step) < 1e-2 else 0)) if found.has_converged else math.nan
                found, outside = better, math.inf
                root, step = self._newton_step(found, side, goal)
            inside, outside = (distance, outside) if root < goal else (inside, distance)
            if not inside < distance + step < min(outside, 3 * distance):
                step = min((inside + outside) / 2, 2 * distance) - distance
            distance += step
            start = found.at.point + (found.step if found.has_converged else 0) + side * step * self._tangent(found)
        return side * math.inf if math.isinf(outside) else math.nan

    def _tangent(self, found: Fitted) -> Floats:
        """How the best θ moves from here for each further standard error."""
        if not found.has_converged:
            return self.ray
        root = hessian_whitener(found.at, self.combination[None, :])
        tangent = root @ (self.combination @ root)
        return np.asarray(tangent / (self.combination @ tangent))

    def _newton_step(self, found: Fitted, side: float, goal: float) -> tuple[float, float]:
        root = math.sqrt(max(2 * (_least_value(found) - self.best.value), 0))
        slope = side * float(found.at.gradient @ self._tangent(found))
        return root, (goal - root) * root / slope if slope > 0 and 0 < root < math.inf else math.inf
