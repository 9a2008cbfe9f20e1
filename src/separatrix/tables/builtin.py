"""The data sets that go by a name instead of a file."""

from collections.abc import Callable
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from separatrix.arrays import Floats, Mask
from separatrix.errors import InputError
from separatrix.tables.table import Table, array_table

type Points = tuple[Floats, Mask]

# name: (inputs, the label as a function of how many of them are 1)
_GATES: dict[str, tuple[int, Callable[[Floats], Mask]]] = {
    "xor": (2, lambda ones: ones == 1),
    "and": (2, lambda ones: ones == 2),
    "or": (2, lambda ones: ones > 0),
    "nand": (2, lambda ones: ones < 2),
    **{f"parity{bits}": (bits, lambda ones: ones % 2 == 1) for bits in range(3, 9)},
}


def _blobs(along: Floats, second: Mask) -> Floats:
    return np.outer(np.where(second, 1.0, -1.0), [1.5, 1.5])


def _circles(along: Floats, second: Mask) -> Floats:
    angle, radius = 2 * np.pi * along * (1 - 2 / len(along)), np.where(second, 0.5, 1.0)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _moons(along: Floats, second: Mask) -> Floats:
    arc = np.column_stack([np.cos(np.pi * along), np.sin(np.pi * along)])
    return np.where(second[:, None], [1.0, 0.5] - arc, arc)


def _spirals(along: Floats, second: Mask) -> Floats:
    """Wieland's two spirals: three turns each, from radius 6.5 in to 0.5, one the other's mirror image."""
    angle, radius = 6 * np.pi * along, (6.5 - 6 * along) * np.where(second, -1, 1)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


# name: (the point at a share of the way along either class's curve, rows, noise)
_SHAPES: dict[str, tuple[Callable[[Floats, Mask], Floats], int, float]] = {
    "blobs": (_blobs, 200, 0.6),
    "circles": (_circles, 200, 0.07),
    "moons": (_moons, 200, 0.1),
    "spirals": (_spirals, 194, 0.0),
}

_CELL_MEASURES = (
    "radius", "texture", "perimeter", "area", "smoothness",
    "compactness", "concavity", "concave_points", "symmetry", "fractal_dimension",
)  # fmt: skip

# name: (the file in scikit-learn, the columns with the target last)
_REAL = {
    "iris": ("iris.csv", ["sepal_length", "sepal_width", "petal_length", "petal_width", "species"]),
    "breast-cancer": (
        "breast_cancer.csv",
        [form.format(each) for form in ("mean_{}", "{}_error", "worst_{}") for each in _CELL_MEASURES] + ["diagnosis"],
    ),
}

GENERATED = (*_GATES, *_SHAPES)
NAMES = (*GENERATED, *_REAL)


def generate(
    name: str, *, rows: int | None = None, noise: float | None = None, seed: int = 0
) -> tuple[Floats, Mask, list[str]]:
    """X, y and the names of X's columns. `noise` is the standard deviation added to each coordinate."""
    if name not in GENERATED:
        raise InputError(f"There is no generated data set {name!r}. The choices are {', '.join(GENERATED)}.")
    if rows is not None and rows < 4:
        raise InputError("A generated data set needs at least 4 rows.")
    if (noise is not None and not 0 <= noise < np.inf) or seed < 0:
        raise InputError("The noise and the seed cannot be negative.")
    if name in _GATES:
        (X, y), usual_noise = _truth_table(name, rows), 0.0
    else:
        curve, usual_rows, usual_noise = _SHAPES[name]
        row = np.arange(rows or usual_rows)
        y = row % 2 == 1
        X = curve((row // 2) / (row[-1] // 2), y)
    X = X + np.random.default_rng(seed).normal(0, usual_noise if noise is None else noise, X.shape)
    # Six decimals are the same on every machine, whatever its sine's last bit, so a saved proof travels.
    return X.round(6) + 0.0, y, [f"x{column + 1}" for column in range(X.shape[1])]


def _truth_table(name: str, rows: int | None) -> Points:
    bits, rule = _GATES[name]
    corners = np.array(list(product([0.0, 1.0], repeat=bits)))
    X = np.resize(corners, (rows or len(corners), bits))
    return X, rule(X.sum(axis=1))


def builtin_table(name: str, seed: int) -> Table:
    if name in GENERATED:
        X, y, names = generate(name, seed=seed)
        return array_table(name, X, [*names, "y"], pl.Series(y * 1), decimal=True)
    file, names = _REAL[name]
    package = find_spec("sklearn")  # found, not imported: importing takes over a second
    if package is None or package.origin is None:
        raise InputError(f"The data set '{name}' comes with scikit-learn, which is not installed.")
    first, *lines = (Path(package.origin).parent / "datasets" / "data" / file).read_text("utf-8").splitlines()
    cells = np.loadtxt(lines, delimiter=",")
    labels = pl.Series(first.split(",")[2:]).gather(cells[:, -1].astype(np.intp))
    return array_table(name, cells[:, :-1], names, labels, decimal=True)
