"""The shape of a cost curve, from the curve alone."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from separatrix.arrays import Floats


class Trend(Enum):
    RISING = auto()
    SWINGING = auto()
    FALLING = auto()
    FLAT = auto()


@dataclass(frozen=True)
class CurveShape:
    trend: Trend
    level: float  # where the curve ends, with its noise averaged out
    elasticity: float = 0.0  # the share by which the cost falls for each share of further training


def shape_of(losses: Floats) -> CurveShape:
    """There must be at least two losses."""
    if not np.isfinite(losses).all():
        return CurveShape(Trend.RISING, float("inf"))
    window = max(len(losses) // 10, 1)
    first, before, last = (
        float(part.mean()) for part in (losses[:window], losses[-2 * window : -window], losses[-window:])
    )
    changes = np.diff(losses[-max(len(losses) // 4, 7) :])
    recent = np.diff(losses[-max(len(losses) // 4, 25) :])
    is_noisy = bool(np.mean(changes > 1e-9 * last) > 0.2)
    level = last if is_noisy else float(losses[-1])

    swing = float(np.mean(np.abs(changes[changes > 0]))) if is_noisy else 0.0
    # A rate that is just too high overshoots at every step; the noise of mini-batches has no such rhythm.
    alternates = len(recent) >= 10 and np.mean(recent[1:] * recent[:-1] < 0) > 0.95
    if level > 1.1 * losses[0] and last > 1.5 * before + swing:
        return CurveShape(Trend.RISING, level)
    if (
        swing > max(0.25 * level, 0.05)
        or (is_noisy and level > 1.5 * losses[0] and last < 1.2 * before)
        or (alternates and swing > max(0.002 * level, 1e-4) and before - last < swing)
    ):
        return CurveShape(Trend.SWINGING, level)
    lowest = float(np.convolve(losses, np.ones(min(window, 50)) / min(window, 50), "valid").min())
    if level > 1.2 * lowest + 0.02 + 2 * swing and level > losses[0]:
        # Steps can also leap to and fro between two points that cost the same.
        return CurveShape(Trend.RISING if last > 1.01 * before else Trend.SWINGING, level)

    drop, windows = before - last, len(losses) / window
    elasticity = drop * windows / max(level, 1e-300)
    # A low rate makes for a small but steady fall, which has hardly slowed since the start.
    is_steady = drop * windows > 0.4 * (first - last) > 4e-5
    is_real = losses[-2] - losses[-1] > 1e-3 * drop / window
    if is_noisy:
        # Under noise, a fall shows only over a longer stretch.
        quarter = max(len(losses) // 4, 1)
        drop = float(losses[-2 * quarter : -quarter].mean() - losses[-quarter:].mean())
        elasticity, is_real = 4 * drop / max(level, 1e-300), drop > 3 * swing * (2 / quarter) ** 0.5
    return CurveShape(Trend.FALLING if is_real and (elasticity > 0.02 or is_steady) else Trend.FLAT, level, elasticity)
