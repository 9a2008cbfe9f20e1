# mypy: allow-untyped-decorators
"""The compiled forms of `scalar`. A call to the C library would stop a loop from being vectorised."""

import math
from itertools import zip_longest
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import intrinsic, overload

from separatrix.kernels import scalar

# The series below depend on their order of evaluation.
_ORDERED: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}

_LN2_HIGH = float(np.float32(math.log(2)))  # short enough that a multiple of it is exact
_LN2_LOW = -1.904654299957768e-09  # ln 2 − _LN2_HIGH
_ROUNDER = 1.5 * 2.0**52  # adding this leaves the nearest integer in the low bits
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13))
_ATANH_SERIES = tuple(2 / power for power in range(1, 32, 2))
# Lambert's continued fraction for tanh, cut after ten levels: within 2e-5, which is ample for training.
_TANH_ABOVE = tuple(map(np.float32, (654729075, 91891800, 2837835, 25740, 55)))
_TANH_BELOW = tuple(map(np.float32, (654729075, 310134825, 18918900, 315315, 1485, 1)))
_TANH_CLAMP = np.float32(6)


def _polynomial(coefficients: tuple[Any, ...]) -> Any:
    """Estrin's scheme, lowest power first: unlike Horner's rule, it has few steps that wait for each other.

    It is written out in full, because a loop inside would stop the outer one from being vectorised.
    """
    kind = from_dtype(np.asarray(coefficients).dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms, power = [context.get_constant(kind, float(coefficient)) for coefficient in coefficients], arguments[0]
        while len(terms) > 1:
            pairs = zip_longest(terms[::2], terms[1::2])
            terms = [low if high is None else builder.fadd(builder.fmul(high, power), low) for low, high in pairs]
            power = builder.fmul(power, power)
        return terms[0]

    return intrinsic(lambda context, x: (kind(kind), generate))


_exp_series, _atanh_series = _polynomial(_EXP_SERIES), _polynomial(_ATANH_SERIES)
_tanh_above, _tanh_below = _polynomial(_TANH_ABOVE), _polynomial(_TANH_BELOW)


@intrinsic
def _power_of_two(context: Any, rounded: Any) -> Any:
    """2^k, from k + _ROUNDER, by writing k into the exponent bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = ir.IntType(64)
        biased = builder.add(builder.bitcast(arguments[0], bits), bits(1023))
        return builder.bitcast(builder.shl(biased, bits(52)), ir.DoubleType())

    return types.float64(types.float64), generate


@overload(scalar.exp, jit_options=_ORDERED)
def _exp(x: Any) -> Any:
    def exp(x: Any) -> Any:
        # e^x = 2^k · e^r, with r small enough for a short Taylor series.
        x = -708.0 if x < -708.0 else np.float64(x)
        rounded = x * (1 / math.log(2)) + _ROUNDER
        k = rounded - _ROUNDER
        r = x - k * _LN2_HIGH - k * _LN2_LOW
        return _exp_series(r) * _power_of_two(rounded)

    return exp


@overload(scalar.log1p, jit_options=_ORDERED)
def _log1p(x: Any) -> Any:
    def log1p(x: Any) -> Any:
        # ln(1 + x) = 2·atanh(s), with s = x / (2 + x) at most 1/3.
        s = x / (2 + x)
        return _atanh_series(s * s) * s

    return log1p


@overload(scalar.tanh, strict=False, jit_options=_ORDERED)
def _tanh(x: Any) -> Any:
    if x != types.float32:
        return lambda x: math.tanh(x)

    def tanh(x: Any) -> Any:
        x = _TANH_CLAMP if x > _TANH_CLAMP else x
        x = -_TANH_CLAMP if x < -_TANH_CLAMP else x
        return x * _tanh_above(x * x) / _tanh_below(x * x)

    return tanh


@overload(scalar.abs, strict=False)
def _abs(x: Any) -> Any:
    return lambda x: abs(x)


@overload(scalar.zeros_like, strict=False)
def _zeros_like(x: Any) -> Any:
    zero = x.cast_python_value(0)
    return lambda x: zero


@overload(scalar.ones_like, strict=False)
def _ones_like(x: Any) -> Any:
    one = x.cast_python_value(1)
    return lambda x: one
