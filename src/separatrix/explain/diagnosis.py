"""What a cost curve shows, in plain words. Given the rows too, it says whether any line could do better."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.explain.curves import CurveShape, Trend, shape_of
from separatrix.maths.logistic import entropy
from separatrix.maths.scores import baseline_loss
from separatrix.matrix.hashing import equal_rows
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.threads import serial_blas
from separatrix.models.fitting import Fit
from separatrix.tables.dataset import Dataset
from separatrix.training.descent import safe_learning_rate
from separatrix.training.logistic import least_cost
from separatrix.training.result import Stop

_MOST_CELLS_UNASKED = 200_000
_TRUTH_TABLE = 64  # distinct rows
_XOR_ROWS = 4
# As shares of the baseline cost.
_NEAR, _NEGLIGIBLE_GAP = 0.01, 0.003
_PENALTY_ALLOWANCE = 0.25  # by which its penalty may keep a network above the best line


class Finding(StrEnum):
    CONVERGED = "converged"
    STILL_FALLING = "still falling"
    DIVERGING = "diverging"
    OSCILLATING = "oscillating"
    AT_BASELINE = "stuck at the baseline"
    ON_PLATEAU = "stuck on a plateau"
    FALLING_FOREVER = "falling forever"


@dataclass(frozen=True)
class Diagnosis:
    """The result of `diagnose`: a `finding`, a `message`, and maybe a `learning_rate` to try."""

    finding: Finding
    message: str
    baseline: float  # the cost of always guessing the class share
    learning_rate: float | None = None  # one to try
    best_linear_loss: float | None = None  # known only if the rows were given

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class CostLimits:
    """How low the cost can go on these rows."""

    linear: float
    is_separable: bool
    safe_rate: float  # for gradient descent on a line
    any_model: float | None  # known for a truth table, where fitting every row is no overfitting


def cost_limits(data: Dataset) -> CostLimits:
    rows = data.rows
    with serial_blas():
        stats = data.column_stats()
        separable = bool(data.separability(stats).separable)
        linear = 0.0 if separable else least_cost(rows, stats)
    return CostLimits(linear, separable, safe_learning_rate(stats, classes=len(data.classes)), _truth_table_floor(rows))


def _truth_table_floor(rows: Rows) -> float | None:
    if rows.cells > _MOST_CELLS_UNASKED:
        return None
    chunk = rows.take(np.arange(rows.count))
    groups = equal_rows(LocalRows(chunk))
    if groups.max() >= _TRUTH_TABLE:
        return None
    counts = [np.bincount(chunk.y[groups == group], chunk.weights[groups == group]) for group in np.unique(groups)]
    return float(sum(own.sum() * baseline_loss(own / own.sum()) for own in counts if own.any()) / rows.total_weight)


def read_curve(
    losses: Floats,
    class_shares: Floats,
    rows: float,
    learning_rate: float | None = None,
    limits: CostLimits | None = None,
    is_linear: bool | None = None,
) -> Diagnosis:
    """`losses` are mean cross-entropies by epoch. `is_linear` is None if the kind of model is not known."""
    if losses.ndim != 1 or len(losses) < 2:
        raise InputError("A loss curve is a list of at least two numbers.")
    if (losses < -1e-9).any():
        raise InputError("A cross-entropy cannot be negative. If these are log-likelihoods, negate them.")
    reader = _CurveDiagnoser(shape_of(losses), baseline_loss(class_shares), rows, learning_rate, limits, is_linear)
    return replace(reader.diagnosis(), best_linear_loss=limits.linear if limits else None)


@dataclass(frozen=True)
class _CurveDiagnoser:
    shape: CurveShape
    baseline: float
    rows: float
    rate: float | None
    limits: CostLimits | None
    is_linear: bool | None  # None if the kind of model is not known

    @property
    def _is_network(self) -> bool:
        return self.is_linear is False

    def _says(self, finding: Finding, message: str, rate: float | None = None) -> Diagnosis:
        return Diagnosis(finding, message, self.baseline, rate)

    @property
    def _cost(self) -> str:
        return f"{self.shape.level:.3g}"

    @property
    def _gap_to_best_line(self) -> float | None:
        """Zero if the difference is too small to matter."""
        if self.limits is None:
            return None
        gap = self.shape.level - self.limits.linear
        return gap if abs(gap) > _NEGLIGIBLE_GAP * self.baseline else 0.0

    @property
    def _not_there_yet(self) -> str:
        assert self.limits is not None
        reach = "separates these rows" if self.limits.is_separable else f"reaches {self.limits.linear:.3g}"
        return f"The optimiser has not reached the minimum: a line {reach}."

    def diagnosis(self) -> Diagnosis:
        if self.shape.trend in (Trend.RISING, Trend.SWINGING):
            return self._unstable()
        level, near, is_best_line = self.shape.level, _NEAR * self.baseline, self._gap_to_best_line == 0
        may_be_xor_network = not self.is_linear and self.rows <= _XOR_ROWS
        only_creeps = may_be_xor_network and self.shape.elasticity < 0.15 and self._has_given_up_on_rows()
        has_arrived = is_best_line and level > near
        if self.shape.trend == Trend.FALLING and not (only_creeps or has_arrived):
            return self._falling()
        is_near_a_guess = min(abs(level - self.baseline), abs(level - max(math.log(2), self.baseline))) < near
        is_useful_line = is_best_line and level < self.baseline - near
        if is_near_a_guess and not is_useful_line:
            return self._at_baseline()
        return self._flat()

    def _unstable(self) -> Diagnosis:
        rate = None if self.rate is None else self.rate / 10
        if self.limits and not self._is_network:
            rate = min(self.limits.safe_rate, rate or math.inf)
        advice = "Try a tenth of the learning rate" if rate is None else f"Try a learning rate of {rate:.2g}"
        advice += "."
        if self.shape.trend == Trend.SWINGING:
            return self._says(Finding.OSCILLATING, f"The cost is oscillating: each step overshoots. {advice}", rate)
        how = "it is no longer a finite number" if math.isinf(self.shape.level) else f"it has risen to {self._cost}"
        return self._says(Finding.DIVERGING, f"The cost is diverging: {how}. {advice}", rate)

    def _falling(self) -> Diagnosis:
        level = self.shape.level
        # One wrong row alone would add ln 2 to the sum of the losses.
        all_right = level * self.rows < math.log(2)
        known = self.limits.is_separable if self.limits and not self._is_network else None
        looks_so = level < 0.1 * self.baseline and self.shape.elasticity > 0.3
        if all_right or (known and level < 0.25 * self.baseline) or (known is None and looks_so):
            why = "the classes are separable" if all_right or known else "the classes appear to be separable"
            why = "the network already gets every row right" if self._is_network and all_right else why
            return self._says(
                Finding.FALLING_FOREVER,
                f"The cost, now {self._cost}, will fall forever, because {why}: larger weights only make the "
                "same boundary more confident. Stop here, or add a penalty.",
            )
        behind = f" {self._not_there_yet}" if (self._gap_to_best_line or 0) > 0 else ""
        return self._says(
            Finding.STILL_FALLING, f"The cost, now {self._cost}, is still falling.{behind} Train for longer."
        )

    def _at_baseline(self) -> Diagnosis:
        is_ln2 = abs(self.baseline - math.log(2)) < 5e-4
        close = "close to " * (abs(self.shape.level - self.baseline) >= 5e-4)
        what = (
            "ln 2, the cost of answering 0.5 for every row" if is_ln2 else "the cost of always guessing the class share"
        )
        if self._gap_to_best_line is None:
            why = "Either this kind of model can find no signal, as a line cannot in XOR, or it has not begun to learn."
        elif self._gap_to_best_line > 0:
            why = self._not_there_yet
        elif self._is_network:
            why = (
                "No line can do better, and the network has found no curve that helps. Try another start or more units."
            )
        else:
            why = "No line can do better, so the optimiser is not at fault."
        return self._says(
            Finding.AT_BASELINE, f"The cost is stuck at the baseline: {self._cost} is {close}{what}. {why}"
        )

    def _flat(self) -> Diagnosis:
        level, gap = self.shape.level, self._gap_to_best_line
        stuck = f"The cost is stuck on a plateau at {self._cost}"
        if gap == 0 and level > _NEAR * self.baseline and not self._is_network:
            return self._says(Finding.CONVERGED, f"The cost has converged at {self._cost}. No line can do better.")
        if level * self.rows >= math.log(2):
            if gap is not None and gap > (_PENALTY_ALLOWANCE * self.baseline if self._is_network else 0):
                return self._says(Finding.ON_PLATEAU, f"{stuck}. {self._not_there_yet}")
            floor = self.limits.any_model if self.limits else None
            if level > self.baseline:
                return self._says(Finding.ON_PLATEAU, f"{stuck}, which is worse than always guessing the class share.")
            if not self.is_linear and (self._has_given_up_on_rows() if floor is None else level > floor + 0.1):
                return self._says(
                    Finding.ON_PLATEAU,
                    f"{stuck}, higher than necessary: the model seems to have given up on some rows and answers "
                    "them with a guess. Start again from other weights, or add a hidden unit.",
                )
        return self._says(
            Finding.CONVERGED,
            f"The cost has converged at {self._cost}, against a baseline of {self.baseline:.3g}.",
        )

    def _has_given_up_on_rows(self) -> bool:
        """Two of XOR's four corners left at even odds cost 0.347; three left together cost 0.477."""
        if self.rows > _XOR_ROWS and (self.limits or self.baseline < 0.69):
            return False
        tolerance = 0.04 if self.rows <= _XOR_ROWS else 0.005
        return any(
            abs(self.shape.level / cost - 1) < tolerance for cost in (entropy(1 / 2) / 2, entropy(1 / 3) * 3 / 4)
        )


def diagnose_fit(fit: Fit) -> Diagnosis:
    """Our own fits also know why they stopped."""
    data, model, stats, history = fit.dataset, fit.model, fit.stats, fit.model.history
    baseline = baseline_loss(data.rows.class_shares)
    final = float(history.losses[-1]) if len(history.losses) else math.inf
    if model.kind == "perceptron":
        findings = {Stop.NO_MISTAKES: Finding.CONVERGED, Stop.NOT_SEPARABLE: Finding.OSCILLATING}
        findings[Stop.MISTAKES_LEVELLED] = Finding.ON_PLATEAU
        kept = "" if history.stop == Stop.NO_MISTAKES else " The weights with the fewest mistakes were kept."
        return Diagnosis(findings.get(history.stop, Finding.STILL_FALLING), history.stop.sentence + kept, baseline)
    is_exact = model.kind == "logistic" and history.learning_rate is None and history.stop == Stop.CONVERGED
    if is_exact and model.method != "mle":
        return Diagnosis(Finding.CONVERGED, "The penalised cost has converged to its minimum.", baseline)
    if is_exact and final < 0.99 * baseline:
        return Diagnosis(
            Finding.CONVERGED, "The fit has converged: no other estimates for these terms fit better.", baseline
        )
    if history.stop == Stop.HELD_OUT_LOSS_ROSE:
        return Diagnosis(Finding.CONVERGED, f"{history.stop.sentence} The best weights were kept.", baseline)
    limits = CostLimits(final, False, 0.0, None) if is_exact else None
    if not is_exact and data.rows.cells <= _MOST_CELLS_UNASKED and model.method in (None, "mle", "firth"):
        limits = cost_limits(data)
    shape = CurveShape(Trend.RISING, math.inf) if history.stop == Stop.DIVERGED else CurveShape(Trend.FLAT, final)
    if history.stop not in (Stop.CONVERGED, Stop.DIVERGED) and len(history.losses) > 1:
        shape = shape_of(history.losses)
    elif history.stop == Stop.BUDGET:
        shape = CurveShape(Trend.FALLING, final)
    return _CurveDiagnoser(
        shape, baseline, stats.total_weight, history.learning_rate, limits, model.kind == "logistic"
    ).diagnosis()
