"""The classes that an array of labels holds, and each row's number among them."""

from typing import Any

import numpy as np

from separatrix.arrays import Labels
from separatrix.errors import InputError

MOST_CLASSES = 25_000
FEW_CLASSES = 20  # so few values are never taken for a measurement or an identifier


def distinct_labels(y: np.ndarray) -> np.ndarray:
    """Sorted. Two comparisons settle the usual case, where sorting a million labels would outlast the fit."""
    try:
        differs = y != y[0]
        other = y[differs.argmax()]
        is_pair = (differs == (y == other)).all()
        classes = np.sort(np.array([y[0], other], y.dtype)) if is_pair else np.unique(y)
    except TypeError as error:
        raise InputError("y mixes labels of different types, or has missing ones.") from error
    if (classes != classes).any():
        raise InputError("Input y contains NaN. Leave out the rows that have no label.")
    return classes


def _some(classes: np.ndarray) -> str:
    return ", ".join(map(repr, classes[:6].tolist())) + (", …" if len(classes) > 6 else "")


def require_classes(classes: np.ndarray, rows: float = np.inf) -> None:
    if len(classes) == 1:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}. A boundary needs two.")
    if len(classes) > MOST_CLASSES:
        raise InputError(f"y has more values than the limit of {MOST_CLASSES:,} classes: {_some(classes)}.")
    if len(classes) > max(FEW_CLASSES, rows / 2):
        raise InputError(
            f"y has {len(classes):,} values in {rows:,.0f} rows: {_some(classes)}. That looks like a measurement or "
            "an identifier, not like classes. Group the values, or pass `y > value` for two classes."
        )


def require_two(classes: np.ndarray, job: str) -> None:
    require_classes(classes)
    if len(classes) > 2:
        raise InputError(f"{job} is for two classes, and there are {len(classes):,}: {_some(classes)}.")


def as_numbers(y: Any, classes: np.ndarray) -> Labels:
    """y may be a Dask array. A label that is not among the classes, as a row of weight zero may have, gets any."""
    if len(classes) == 2:
        labels: Labels = y == classes[1]
    elif hasattr(y, "map_blocks"):
        labels = y.map_blocks(as_numbers, classes, dtype=np.int32, meta=np.empty(0, np.int32))
    else:
        order = np.argsort(classes)
        labels = order[np.searchsorted(classes, y, sorter=order).clip(max=len(classes) - 1)].astype(np.int32)
    return labels
