"""What takes the place of the packages that a browser does not have.

SciPy is a large download and slow to start, and the playground calls only a few of its routines, on a few columns.
Here they are in NumPy, with the arguments that the library passes. Any other name can be imported, but not called.
"""

import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from separatrix.arrays import Floats, Indices


def qr(matrix: Floats, **_: Any) -> tuple[Floats, Indices]:
    """With pivoting: the triangle, and the order of the columns."""
    left, order = matrix.copy(), list[int]()
    for _step in range(min(matrix.shape)):
        lengths = np.vecdot(left.T, left.T)
        lengths[order] = -1
        order.append(longest := int(lengths.argmax()))
        left -= np.outer(left[:, longest], left[:, longest] @ left / (lengths[longest] or 1))
    columns = np.append(order, np.setdiff1d(np.arange(matrix.shape[1]), order))
    return np.asarray(np.linalg.qr(matrix[:, columns], mode="r")), columns


def solve_triangular(triangle: Floats, targets: Floats, trans: str = "N", lower: bool = False, **_: Any) -> Floats:
    triangle = np.tril(triangle) if lower else np.triu(triangle)
    return np.linalg.solve(triangle.T if trans == "T" else triangle, targets)


def dpotrf(matrix: Floats, lower: bool = False, **_: Any) -> tuple[Floats, int]:
    try:
        return np.linalg.cholesky(matrix, upper=not lower), 0
    except np.linalg.LinAlgError:
        return np.zeros(matrix.shape), 1


def dpstrf(matrix: Floats, tolerance: float, **_: Any) -> tuple[Floats, Indices, int, int]:
    """Lower, with the order counted from 1."""
    left, order, factor = matrix.copy(), list[int](), np.zeros(matrix.shape)
    while len(order) < len(left) and left.diagonal().max() > tolerance:
        order.append(largest := int(left.diagonal().argmax()))
        factor[:, len(order) - 1] = column = left[:, largest] / np.sqrt(left[largest, largest])
        left -= np.outer(column, column)
    rows = np.append(order, np.setdiff1d(np.arange(len(left)), order)).astype(int)
    return factor[rows], rows + 1, len(order), 0


def dpotrs(factor: Floats, targets: Floats, lower: bool) -> tuple[Floats, int]:
    return solve_triangular(factor, solve_triangular(factor, targets, lower=lower), "T", lower), 0


def dtrtri(triangle: Floats, lower: bool = False, **_: Any) -> tuple[Floats, int]:
    if not triangle.diagonal().all():
        return triangle, 1
    return solve_triangular(triangle, np.eye(len(triangle)), lower=lower), 0


def dger(factor: float, first: Floats, second: Floats, a: Floats, **_: Any) -> None:
    a += np.outer(factor * first, second)


def nnls(system: Floats, target: Floats, maxiter: int) -> tuple[Floats, float]:
    """Lawson and Hanson's method."""
    solution, is_used = np.zeros(system.shape[1]), np.zeros(system.shape[1], bool)
    residual, is_spent = target, np.zeros(system.shape[1], bool)
    for _ in range(maxiter):
        slopes = np.where(is_used | is_spent, 0, residual @ system)
        if slopes.max() <= 1e-15 * np.abs(residual).max() or is_used.sum() == len(target):
            break
        is_used[entering := slopes.argmax()], earlier = True, solution.copy()
        while is_used.any():
            old, new = solution[is_used], np.linalg.lstsq(system[:, is_used], target, rcond=1e-15)[0]
            reach = np.where(new > 0, np.inf, old / np.maximum(old - new, 1e-300))
            solution[is_used] = (
                new if (new > 0).all() else np.where(reach == reach.min(), 0, old + reach.min() * (new - old))
            )
            is_used = solution > 0
            if (new > 0).all():
                break
        if np.linalg.norm(target - system @ solution) < np.linalg.norm(residual):
            residual, is_spent[:] = target - system @ solution, False
        elif np.linalg.norm(residual) < 1e-14 or is_spent.sum() > 20:
            return earlier, float(np.linalg.norm(residual))
        else:  # only rounding made it look useful
            solution, is_used, is_spent[entering] = earlier, earlier > 0, True
    return solution, float(np.linalg.norm(residual))


def ThreadpoolController() -> Any:
    """A browser's BLAS has no threads to limit."""
    return SimpleNamespace(select=lambda **_: SimpleNamespace(lib_controllers=[]))


_ROUTINES: dict[str, list[Callable[..., Any]]] = {
    "scipy": [],
    "scipy.linalg": [qr, solve_triangular],
    "scipy.linalg.lapack": [dpotrf, dpotrs, dpstrf, dtrtri],
    "scipy.linalg.blas": [dger],
    "scipy.optimize": [nnls],
    "scipy.special": [],
    "threadpoolctl": [ThreadpoolController],
    "polars": [],
    "rich": [],
    "rich.cells": [],
}


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if (inner := f"{self.__name__}.{name}") in sys.modules:
            return sys.modules[inner]

        def refuse(*_: Any, **__: Any) -> None:
            raise ModuleNotFoundError(f"{inner} does not run in a browser.")

        return type(name, (), {"__new__": refuse})  # a class, which can also stand in an annotation


def install() -> None:
    for name, routines in _ROUTINES.items():
        sys.modules[name] = package = _Package(name)
        vars(package).update({each.__name__: each for each in routines})
