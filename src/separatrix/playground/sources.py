"""Where points come from: a generated set, or two columns of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from msgspec import to_builtins

from separatrix.arrays import Floats, Indices, Mask
from separatrix.playground import limits
from separatrix.playground.setup import Columns, Points, require, require_point_count
from separatrix.tables.builtin import generate
from separatrix.tables.features import Variable
from separatrix.training.network.epochs import split_rows

type PlaneSet = Literal["and", "or", "nand", "xor", "blobs", "circles", "moons", "spirals"]
PLANE_SETS = get_args(PlaneSet.__value__)
REAL_SETS = ("iris", "breast-cancer")

MOST_CLASSES_OFFERED = 50


@dataclass(frozen=True)
class GeneratedSet:
    name: PlaneSet
    rows: int
    noise: float


def generated_points(recipe: GeneratedSet, seed: int) -> dict[str, Any]:
    require_point_count(recipe.rows)
    X, y, (first, second) = generate(recipe.name, rows=recipe.rows, noise=recipe.noise, seed=seed)
    points = Points(X, y, np.zeros(len(y), bool), np.arange(len(y)) + 1)
    return {"points": points.to_json(), "columns": to_builtins(Columns((first, second), "y", ("0", "1")))}


def require_test_share(share: float) -> None:
    require(0 <= share <= 0.9, "The test share must be 0 to 90%.")


def with_test_share(points: Points, share: float, seed: int) -> Points:
    """This share of each class is held out, but never a class's last training point."""
    require_test_share(share)
    require(seed >= 0, "The seed cannot be negative.")
    held_out, _ = split_rows(points.y, share, np.random.default_rng(seed))
    return replace(points, is_test=np.isin(np.arange(len(points.y)), held_out))


def chosen_axes(wanted: Sequence[str], numbers: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for name in (*wanted, *numbers) if name in numbers))[:2]


@dataclass(frozen=True)
class Drawn:
    """Every usable row of a table, in two of its columns."""

    places: Floats
    y: Mask
    row_numbers: Indices
    variables: tuple[Variable, ...]
    target: str
    labels: tuple[str, ...]
    has_header: bool

    def to_json(self, notes: list[str], seed: int) -> dict[str, Any]:
        rows = _sample(self.y, seed)
        points = Points(self.places[rows], self.y[rows], np.zeros(len(rows), bool), self.row_numbers[rows])
        names = (*(each.name for each in self.variables), self.target)
        first, second, target = (name if self.has_header else f"column {name}" for name in names)
        sample_of = len(self.y) if len(rows) < len(self.y) else None
        if sample_of:
            notes = [
                *notes,
                f"This is a random sample of {len(rows):,} of the {sample_of:,} rows, and the proof is about "
                "the sample. `separatrix check` takes every row.",
            ]
        labels = self.labels[0], self.labels[1]
        columns = Columns((first, second), target, labels, self.variables, self.has_header, sample_of)
        return {"points": points.to_json(), "columns": to_builtins(columns), "notes": notes}


def _sample(y: Mask, seed: int) -> Indices:
    """As many rows as the playground holds, in order, with at least one of each class."""
    order = np.random.default_rng(seed).permutation(len(y))
    one_of_each = [y[order].argmax(), y[order].argmin()]
    rest = np.delete(order, one_of_each)[: limits.MAX_POINTS - 2]
    return np.sort(np.concatenate([order[one_of_each], rest]))
