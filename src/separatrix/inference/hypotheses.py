"""Tests of several coefficients at once: of a whole column, or of what a larger model adds to a smaller one."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from separatrix.arrays import Floats
from separatrix.inference.estimate import Estimate
from separatrix.inference.likelihood import Likelihood
from separatrix.inference.table import Inference, Test, Untestable, likelihood_ratio_test
from separatrix.matrix.threads import serial_blas
from separatrix.training.factoring import solver_for
from separatrix.training.linear import LinearObjective
from separatrix.training.newton import Curvature, Iterate, minimise
from separatrix.training.objective import LogisticObjective
from separatrix.training.result import Stop

_MOST_REFIT_WORK = 1e9  # stored cells × scores × columns to test; for Firth's estimate, also × terms / 10
_TOLERANCE = 1e-7  # in log-likelihood


@dataclass(frozen=True)
class Hypotheses:
    """By the likelihood ratio. Wald's test stands in with robust errors, and where the refits would take too long."""

    estimate: Estimate
    inference: Inference
    columns: int  # that may be tested

    @cached_property
    def _objective(self) -> LinearObjective:
        return self.estimate.objective.widened()

    @cached_property
    def _point(self) -> Floats:
        return self._objective.point_of(self.estimate.trained.parameters)

    @cached_property
    def _hessian(self) -> Floats:
        return self._objective.hessian(self._point)

    @property
    def _can_refit(self) -> bool:
        objective = self._objective
        each = objective.size / 10 if self.estimate.method == "firth" else objective.loss.scores
        work = (objective.rows.cells * each + objective.size**3 / 30) * self.columns
        return self.inference.intervals == "profile" or (
            self.inference.intervals == "wald" and work <= _MOST_REFIT_WORK
        )

    def of_terms(self, positions: Collection[int]) -> Test | Untestable | None:
        """Return the test that these terms are zero, the reason why there is none, or None if none is fitted."""
        chosen = [each for each in self.inference.coefficients if each.position in positions]
        others = (combination for position, combination in self.estimate.redundant.items() if position not in positions)
        if self.inference.root is None or not chosen:
            return None
        if any(combination[list(positions)].any() for combination in others):
            return Untestable.REDUNDANT
        selected, gain = self.inference.selecting(positions), np.nan
        with serial_blas(), np.errstate(all="ignore"):
            if len(chosen) == 1 and chosen[0].deviance is not None:
                gain = chosen[0].deviance / 2
            elif self._can_refit:
                gain = self._firth_gain(selected) if self.estimate.method == "firth" else self._gain(positions)
        return self.inference.wald_test(selected) if np.isnan(gain) else likelihood_ratio_test(gain, len(chosen))

    def of_smaller_model(self, combinations: Floats, log_likelihood: float) -> Test | Untestable | None:
        """The smaller model holds these combinations of the coefficients at zero, and has this log-likelihood."""
        if self.inference.intervals == "robust":
            return self.inference.wald_test(combinations)
        with serial_blas(), np.errstate(all="ignore"):
            is_firth = self.estimate.method == "firth"
            gain = self._firth_gain(combinations) if is_firth else self.inference.log_likelihood - log_likelihood
        return (
            self.inference.wald_test(combinations) if np.isnan(gain) else likelihood_ratio_test(gain, len(combinations))
        )

    def _gain(self, positions: Collection[int]) -> float:
        """The refit starts where the quadratic model puts it, and steers by the Hessian that is known already."""
        whole = self._objective
        is_kept = ~np.isin(whole.free, list(positions))
        rest = replace(whole, free=whole.free[is_kept], ridge=whole.ridge[is_kept])
        kept = np.flatnonzero(is_kept.repeat(whole.loss.scores))
        if not len(kept):
            return self.inference.log_likelihood + whole.evaluate(0 * self._point)[0]
        solve = solver_for(self._hessian[np.ix_(kept, kept)])

        def curvature_at(point: Floats, steps_taken: int) -> Curvature:
            nonlocal solve
            solve = solver_for(rest.hessian(point)) if steps_taken else solve
            return Curvature(solve, cost=2 + len(kept) / 10)

        def is_optimal(at: Iterate) -> bool:
            return bool(at.gradient @ solve(at.gradient) <= 10 * _TOLERANCE)

        start = solve(self._hessian[kept] @ self._point)
        found = minimise(rest.evaluate, curvature_at, is_optimal, start, lambda _: _TOLERANCE, max_steps=200)
        return self.inference.log_likelihood + found.values[-1] if found.stop == Stop.CONVERGED else np.nan

    def _firth_gain(self, combinations: Floats) -> float:
        """Under the larger model's own penalty, as two different penalties could not be compared."""
        objective = cast(LogisticObjective, self._objective)
        likelihood = Likelihood(objective, firth=True)
        best = likelihood.expand(self._point)
        held = (
            combinations
            @ objective.standardization.to_user_units(objective.padded(np.eye(objective.size)))[objective.free]
        )
        held /= np.hypot.reduce(held @ best.whitener, axis=1, initial=0)[:, None]
        nearest = self._point - best.whitener @ np.linalg.lstsq(held @ best.whitener, held @ self._point)[0]
        fits = [likelihood.minimise(start, held, _TOLERANCE) for start in (nearest, 0 * nearest)]
        return min((fit.at.value - best.value for fit in fits if fit.has_converged), default=np.nan)
