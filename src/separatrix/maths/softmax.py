"""The softmax and its cross-entropy, for one score a class. Classes lie along the first axis."""

from typing import Any

import numpy as np


def softmax(z: Any, xp: Any = np) -> Any:
    """e^z / Σ e^z, arranged so that no exponential exceeds 1."""
    powers = xp.exp(z - xp.max(z, axis=0))
    return powers / xp.sum(powers, axis=0)


def softmax_loss_and_slope(z: Any, is_own: Any, weights: Any, xp: Any = np) -> tuple[Any, Any]:
    """Each row's −ln p of its own class, and the weighted derivative in z: p, less 1 for its own class.

    The other classes are summed by themselves, because p − 1 would round a small error to zero.
    """
    z = z - xp.max(z, axis=0)
    own_part = xp.astype(is_own, z.dtype)
    own = xp.vecdot(z, own_part, axis=-2)
    # In float32, anything smaller would be subnormal after weighting, and products with those are very slow.
    powers = xp.exp(z if z.dtype == xp.float64 else xp.maximum(z, xp.full_like(z[:1, :], -60)))
    powers -= powers * own_part
    others = xp.sum(powers, axis=0)
    excess = others + xp.expm1(own)  # of the sum of all the powers over 1
    powers -= own_part * others
    powers *= xp.astype(weights / (1 + excess), z.dtype, copy=False)
    return xp.astype(xp.log1p(excess) - own, xp.float64, copy=False), powers
