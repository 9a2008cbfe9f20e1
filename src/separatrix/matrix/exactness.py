"""Refusing values that would change on the way to float64, so that a proof is about the numbers that were given."""

from typing import Any

import numpy as np

from separatrix.errors import InputError
from separatrix.matrix.inputs import host_vector
from separatrix.matrix.layouts import is_dask, is_on_device, is_sparse

_EXACT_UP_TO = 2**53
_FLOAT = np.dtype(np.float64)


def require_exact_as_floats(X: Any, decimal: bool = False) -> None:
    """Nanosecond timestamps are the usual case. With `decimal`, narrow floats would gain digits when widened."""
    if isinstance(X, list | tuple):
        X = np.asarray(X) if isinstance(next(iter(X), None), np.ndarray) else np.array(X, object)
    for part in [X[name] for name in X.columns] if hasattr(X, "columns") else [X]:
        if getattr(part, "dtype", None) is _FLOAT:
            continue
        kind = str(getattr(part, "dtype", "")).lower()
        if decimal and kind.endswith(("float32", "float16")):
            raise InputError("decimal=True needs float64: narrower floats do not keep the decimals that were typed.")
        if kind.endswith(("int64", "object", "float128", "longdouble")) and not _survives(part):
            raise InputError("X holds numbers that floats cannot hold exactly. Round them, or subtract an offset.")


def _survives(part: Any) -> bool:
    if is_dask(part) or is_on_device(part):
        xp = part.__array_namespace__() if hasattr(part, "__array_namespace__") and not is_dask(part) else None
        largest = xp.max(xp.abs(part)) if xp else abs(part).max()
        return bool(host_vector(largest) <= _EXACT_UP_TO)
    values = part.tocsr().data if is_sparse(part) else np.asarray(part)
    if values.dtype.kind in "iu":
        if not values.size or max(int(values.max()), -int(values.min())) <= _EXACT_UP_TO:
            return True
        values = values.astype(object)
    try:
        widened = values.astype(np.float64)
    except ValueError, TypeError:
        return True  # not numbers at all, which gets its own message
    except OverflowError:
        return False
    return bool(((widened.astype(values.dtype) == values) | np.isnan(widened)).all())
