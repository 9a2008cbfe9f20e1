"""A block of rows held by an array-API library: CuPy, PyTorch or another. X stays on its device."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from typing import Any, cast

import array_api_compat
import numpy as np

from separatrix.arrays import Floats, Indices, Matrix
from separatrix.matrix.block import Block


def to_host(array: Any) -> Any:
    if array_api_compat.is_torch_array(array) or array_api_compat.is_cupy_array(array):
        return np.asarray(array_api_compat.to_device(detached(array), "cpu"))
    if array_api_compat.is_jax_array(array):
        return np.array(array)  # a view would be read-only
    return np.from_dlpack(array, device="cpu")


def as_host_array(array: Any) -> np.ndarray:
    """Of a caller's array. NumPy has no bfloat16."""
    if "bfloat16" in str(array.dtype):
        xp = array_api_compat.array_namespace(array)
        array = xp.astype(detached(array), xp.float32)
    return np.asarray(to_host(array))


def lacks_float64(array: Any) -> bool:
    """Unless told otherwise, JAX gives float32 where float64 is asked for. No proof may rest on that."""
    return array_api_compat.is_jax_array(array) and not sys.modules["jax"].config.jax_enable_x64


def to_device_of(example: Matrix, array: Any) -> Any:
    xp = array_api_compat.array_namespace(example)
    return xp.asarray(array, device=array_api_compat.device(example), copy=True)


def detached(X: Matrix) -> Matrix:
    """Activations often still carry PyTorch's graph, which must not grow with every pass."""
    return X.detach() if array_api_compat.is_torch_array(X) else X


@contextmanager
def _full_precision_in_torch(device_type: str) -> Iterator[None]:
    torch = sys.modules["torch"]
    # PyTorch has had these settings since 2.9.
    products: Any = getattr(torch.backends.cuda if device_type == "cuda" else torch.backends.mkldnn, "matmul", None)
    earlier = getattr(products, "fp32_precision", "ieee")
    with torch.autocast(device_type, enabled=False), ExitStack() as undo:
        if earlier in ("tf32", "bf16"):
            products.fp32_precision = "ieee"
            undo.callback(setattr, products, "fp32_precision", earlier)
        yield


class DeviceBlock(Block):
    @cached_property
    def xp(self) -> Any:
        return array_api_compat.array_namespace(self.values)

    @property
    def precision(self) -> Any:
        xp = self.xp
        narrow = xp.isdtype(self.values.dtype, "real floating") and self.values.dtype != xp.float64
        return xp.float32 if narrow else xp.float64

    @property
    def device(self) -> Any:
        return array_api_compat.device(self.values)

    def arithmetic(self) -> AbstractContextManager[Any]:
        """Networks are often run with products in 16 bits or in TF32, whose gradients are too rough for a proof."""
        if array_api_compat.is_torch_array(self.values):
            return _full_precision_in_torch(self.device.type)
        if array_api_compat.is_jax_array(self.values):
            return cast(AbstractContextManager[Any], sys.modules["jax"].default_matmul_precision("highest"))
        return super().arithmetic()

    def put(self, array: Any, dtype: Any) -> Any:
        return self.xp.astype(to_device_of(self.values, array), dtype, copy=False)

    def get(self, array: Any) -> Floats:
        return super().get(array if isinstance(array, np.ndarray) else to_host(array))

    def as_type(self, dtype: Any) -> Matrix:
        return self.xp.astype(self.values, dtype, copy=False)

    def _select(self, indices: Indices, axis: int) -> Matrix:
        return self.xp.take(self.values, to_device_of(self.values, indices), axis=axis)

    def on_host(self) -> Matrix:
        return to_host(self.as_type(self.precision))

    def scores(self, weights: Floats) -> Floats:
        # A device may run a matrix product in reduced precision; it may not do that to × and +.
        xp = self.xp
        if weights.ndim == 2:  # no proof has several scores a row
            return self.get(self.as_type(xp.float64) @ self.put(weights, xp.float64))
        return self.get(xp.sum(self.as_type(xp.float64) * self.put(weights, xp.float64), axis=1))

    def column_sums(self, row_weights: Floats) -> Floats:
        xp = self.xp
        return self.get(xp.sum(self.as_type(xp.float64) * self.put(row_weights, xp.float64)[:, None], axis=0))
