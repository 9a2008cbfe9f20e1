"""Arithmetic on single numbers, passed to the formulas in `maths` as their `xp`.

These are the plain meanings. `lowering` gives compiled code versions of exp, log1p and tanh that have no
branches and call no library, so that a loop over them runs several numbers at a time.
"""

import math

from separatrix.kernels import helper


def exp(x: float) -> float:
    """e^x, for x ≤ 0."""
    return math.exp(x)


def log1p(x: float) -> float:
    """ln(1 + x), for x from 0 to 1."""
    return math.log1p(x)


def tanh(x: float) -> float:
    return math.tanh(x)


def abs(x: float) -> float:
    return math.fabs(x)


@helper
def sign(x: float) -> float:
    return (1.0 if x > 0 else 0.0) - (1.0 if x < 0 else 0.0)


def zeros_like(x: float) -> float:
    return type(x)(0)


def ones_like(x: float) -> float:
    return type(x)(1)


@helper
def maximum(x: float, y: float) -> float:
    return y if y > x else x


@helper
def where(condition: bool, chosen: float, otherwise: float) -> float:
    return chosen if condition else otherwise
