# mypy: allow-untyped-decorators
"""The compiled forms of `rows`: a loop for each layout."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from separatrix.kernels import rows
from separatrix.kernels.lowering import INLINED

_CACHE_LINE = 64
_PREFETCHED_BYTES = 512  # past this the processor has noticed the pattern by itself


@overload(rows.row_dot, jit_options=INLINED)
def _row_dot(X: Any, row: Any, weights: Any) -> Any:
    zero = weights.dtype.cast_python_value(0)

    def dense(X: Any, row: Any, weights: Any) -> Any:
        total = zero
        for column in range(X.shape[1]):
            total += X[row, column] * weights[column]
        return total

    def sparse(X: Any, row: Any, weights: Any) -> Any:
        total = 0.0
        for entry in range(X.row_starts[row], X.row_starts[row + 1]):
            total += X.values[entry] * weights[X.columns[entry]]
        return total

    return dense if isinstance(X, types.Array) else sparse


@overload(rows.row_at, strict=False, jit_options=INLINED)
def _row_at(X: Any, position: Any, count: Any) -> Any:
    if isinstance(X, types.Array):
        return lambda X, position, count: rows.interleaved(position, count)
    return lambda X, position, count: position


def _run(X: Any, batch: Any, number: int) -> Any:
    """Values of the batch that lie side by side: its row of this number or, if X is stored by columns, its column."""


@overload(_run, strict=False, jit_options=INLINED)
def _run_by_layout(X: Any, batch: Any, number: Any) -> Any:
    if isinstance(X, types.Array):
        return lambda X, batch, number: X[batch[number]]
    return lambda X, batch, number: X.values[number * X.stride + batch[0] :]


@register_jitable(**INLINED)
def _four_runs(X: Any, batch: Any, first: int, last: int) -> Any:
    """Four at a time, the other vector is loaded a quarter as often. Past the end, the last one is repeated."""
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return _run(X, batch, first), _run(X, batch, second), _run(X, batch, third), _run(X, batch, fourth)


@register_jitable(**INLINED)
def _add_dots(X: Any, batch: Any, vector: Any, totals: Any) -> None:
    """totals[k] += (run k) · vector."""
    for first in range(0, len(totals), 4):
        a, b, c, d = _four_runs(X, batch, first, len(totals) - 1)
        with_a = with_b = with_c = with_d = vector.dtype.type(0)
        for at in range(len(vector)):
            with_a += a[at] * vector[at]
            with_b += b[at] * vector[at]
            with_c += c[at] * vector[at]
            with_d += d[at] * vector[at]
        totals[first] += with_a
        if first + 1 < len(totals):
            totals[first + 1] += with_b
        if first + 2 < len(totals):
            totals[first + 2] += with_c
        if first + 3 < len(totals):
            totals[first + 3] += with_d


@register_jitable(**INLINED)
def _add_multiples(X: Any, batch: Any, factors: Any, total: Any) -> None:
    """total += Σ factors[k] · (run k)."""
    kind, count = total.dtype.type, len(factors)
    for first in range(0, count, 4):
        a, b, c, d = _four_runs(X, batch, first, count - 1)
        of_a = kind(factors[first])
        of_b = kind(factors[first + 1] if first + 1 < count else 0)
        of_c = kind(factors[first + 2] if first + 2 < count else 0)
        of_d = kind(factors[first + 3] if first + 3 < count else 0)
        for at in range(len(total)):
            total[at] += of_a * a[at] + of_b * b[at] + of_c * c[at] + of_d * d[at]


def _for_layout(X: Any, by_rows: Any, by_columns: Any, sparse: Any) -> Any:
    return by_rows if isinstance(X, types.Array) else by_columns if X.instance_class is rows.Columns else sparse


@overload(rows.add_scores, strict=False, jit_options=INLINED)
def _add_scores(X: Any, batch: Any, weights: Any, scores: Any) -> Any:
    def sparse(X: Any, batch: Any, weights: Any, scores: Any) -> Any:
        for at in range(len(batch)):
            scores[at] += rows.row_dot(X, batch[at], weights)

    return _for_layout(
        X,
        lambda X, batch, weights, scores: _add_dots(X, batch, weights, scores),
        lambda X, batch, weights, scores: _add_multiples(X, batch, weights, scores),
        sparse,
    )


@overload(rows.add_rows, strict=False, jit_options=INLINED)
def _add_rows(X: Any, batch: Any, factors: Any, total: Any) -> Any:
    def sparse(X: Any, batch: Any, factors: Any, total: Any) -> Any:
        for at in range(len(batch)):
            row, factor = batch[at], factors[at]
            for entry in range(X.row_starts[row], X.row_starts[row + 1]):
                total[X.columns[entry]] += factor * X.values[entry]

    return _for_layout(
        X,
        lambda X, batch, factors, total: _add_multiples(X, batch, factors, total),
        lambda X, batch, factors, total: _add_dots(X, batch, factors, total),
        sparse,
    )


@overload(rows.row_step, jit_options=INLINED)
def _row_step(X: Any, row: Any, factor: Any, centre: Any, inverse_scale: Any, total: Any) -> Any:
    def dense(X: Any, row: Any, factor: Any, centre: Any, inverse_scale: Any, total: Any) -> Any:
        at_centre = 0.0
        for column in range(X.shape[1]):
            step = factor * ((X[row, column] - centre[column]) * inverse_scale[column]) * inverse_scale[column]
            total[column] += step
            at_centre += step * centre[column]
        return at_centre

    def sparse(X: Any, row: Any, factor: Any, centre: Any, inverse_scale: Any, total: Any) -> Any:
        for entry in range(X.row_starts[row], X.row_starts[row + 1]):
            column = X.columns[entry]
            total[column] += factor * (X.values[entry] * inverse_scale[column]) * inverse_scale[column]
        return 0.0

    return dense if isinstance(X, types.Array) else sparse


@intrinsic
def _prefetch(context: Any, array: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, pointer), [arguments[1]], source_etype=ir.IntType(8))
        prototype = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], prototype)
        builder.call(hint, [address, flag(0), flag(0), flag(1)])  # to read, once only, as data

    return types.void(array, types.int64), generate


@overload(rows.row_prefetch, jit_options=INLINED)
def _row_prefetch(X: Any, row: Any) -> Any:
    def dense(X: Any, row: Any) -> Any:
        for offset in range(0, min(X.strides[0], _PREFETCHED_BYTES) + _CACHE_LINE, _CACHE_LINE):
            _prefetch(X, row * X.strides[0] + offset)

    def sparse(X: Any, row: Any) -> Any:
        first, end = np.int64(X.row_starts[row]), np.int64(X.row_starts[row + 1])
        for entry in range(first, min(end, first + _PREFETCHED_BYTES // 8) + 8, 8):
            _prefetch(X.values, entry * X.values.itemsize)
            _prefetch(X.columns, entry * X.columns.itemsize)

    return dense if isinstance(X, types.Array) else sparse


@overload(rows.item_prefetch, strict=False, jit_options=INLINED)
def _item_prefetch(vector: Any, index: Any) -> Any:
    return lambda vector, index: _prefetch(vector, index * vector.itemsize)


@overload(rows.row_start_prefetch, strict=False, jit_options=INLINED)
def _row_start_prefetch(X: Any, row: Any) -> Any:
    if isinstance(X, types.Array):
        return lambda X, row: None
    return lambda X, row: rows.item_prefetch(X.row_starts, row)
