"""Telling where an array lives, without importing a library that the caller has not."""

import sys

import numpy as np

from separatrix.arrays import Floats, Matrix
from separatrix.matrix.block import Block


def is_sparse(X: Matrix) -> bool:
    """While another thread imports it, the module is listed but still empty."""
    issparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return bool(issparse and issparse(X))


def is_dask(X: Matrix) -> bool:
    return hasattr(X, "__dask_graph__")


def is_on_device(X: Matrix) -> bool:
    """Whether X is a buffer of an array library other than NumPy. Dask has the array API too, but no buffer."""
    library = type(X).__module__.partition(".")[0]
    has_array_api = library in ("torch", "cupy") or hasattr(X, "__array_namespace__")
    return has_array_api and hasattr(X, "__dlpack__") and not isinstance(X, np.ndarray)


def is_single_precision(X: Matrix) -> bool:
    """Whether X holds float32. Formatting a NumPy type takes microseconds, so that is left to other libraries."""
    dtype = X.dtype
    return bool(dtype == np.float32) if isinstance(dtype, np.dtype) else str(dtype).endswith("float32")


def block_of(X: Matrix) -> Block:
    if is_sparse(X):
        from separatrix.matrix.sparse import SparseBlock, canonical

        return SparseBlock(canonical(X))
    if is_on_device(X):
        from separatrix.matrix.device import DeviceBlock, as_host_array, detached, lacks_float64

        return Block(as_host_array(X)) if lacks_float64(X) else DeviceBlock(detached(X))
    return Block(np.asarray(X))


def with_added_columns(X: Matrix, added: Floats) -> Matrix:
    """Dense or sparse, as X is."""
    if isinstance(X, np.ndarray):
        return np.hstack([X, added])
    from scipy import sparse

    return sparse.hstack([X, sparse.csr_array(added)], format="csr")
