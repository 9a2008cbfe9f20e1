# mypy: allow-untyped-decorators
"""The compiled forms of the atomic operations in `turns`."""

from typing import Any

from numba import types
from numba.extending import intrinsic, overload

from separatrix.kernels import turns
from separatrix.kernels.lowering import INLINED


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


@intrinsic
def _read(context: Any, counters: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return types.int64(counters, types.int64), generate


@intrinsic
def _step(context: Any, counters: Any, place: Any, expected: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, old = _address(context, builder, signature, arguments), arguments[2]
        return builder.extract_value(builder.cmpxchg(address, old, builder.add(old, old.type(1)), "seq_cst"), 1)

    return types.boolean(counters, types.int64, types.int64), generate


@overload(turns.atomic_read, strict=False, jit_options=INLINED)
def _atomic_read(counters: Any, place: Any) -> Any:
    return lambda counters, place: _read(counters, place)


@overload(turns.atomic_step, strict=False, jit_options=INLINED)
def _atomic_step(counters: Any, place: Any, expected: Any) -> Any:
    return lambda counters, place, expected: _step(counters, place, expected)
