"""What the page has set up: the points, their names and the model's settings, all checked on the way in."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import msgspec
import numpy as np

from separatrix.arrays import Floats, Indices, Mask
from separatrix.errors import InputError
from separatrix.matrix.chunk import Chunk, chunk_of
from separatrix.matrix.inputs import as_rows
from separatrix.matrix.standardization import Standardization
from separatrix.playground import limits
from separatrix.playground.inputs import INPUTS, input_matrix
from separatrix.proofs.result import Separability, check_rows
from separatrix.tables.features import Variable
from separatrix.textbook import standardize


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise InputError(complaint)


def read(kind: Any, document: Any, key: str) -> Any:
    """The entry `key` of a request, as a value of this type."""
    try:
        entry = document.get(key) if isinstance(document, dict) else None
        return msgspec.json.decode(json.dumps(entry, allow_nan=False), type=kind)
    except (ValueError, msgspec.DecodeError) as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(f"The saved entry '{key}' is damaged.") from error


@dataclass(frozen=True)
class Points:
    places: Floats  # a row (x₁, x₂) for each point
    y: Mask
    is_test: Mask
    numbers: Indices  # what each is called; for a file, its row

    @classmethod
    def from_json(cls, rows: Any) -> Self:
        """From rows of x₁, x₂, label, is_test and number."""
        damaged = "The points are damaged."
        require(isinstance(rows, list), damaged)
        require_point_count(len(rows))
        try:
            table = np.array(rows).reshape(len(rows), 5).astype(float)
        except ValueError, TypeError, OverflowError:
            raise InputError(damaged) from None
        require(np.isin(table[:, 2:4], (0, 1)).all() and (abs(table[:, 4]) < limits.MAX_COUNT).all(), damaged)
        return cls(table[:, :2], table[:, 2] == 1, table[:, 3] == 1, table[:, 4].astype(np.int64))

    def __post_init__(self) -> None:
        require(
            (np.abs(self.places) <= limits.MAX_COORDINATE).all(),
            f"The playground draws numbers up to ±{limits.MAX_COORDINATE:g}. Use larger units.",
        )

    def to_json(self) -> list[list[float]]:
        rows: list[list[float]] = np.column_stack([self.places, self.y, self.is_test, self.numbers]).tolist()
        return rows


def has_both_classes(y: Mask) -> bool:
    return bool(y.any() and not y.all())


@dataclass(frozen=True)
class Columns:
    names: tuple[str, str]
    target: str
    labels: tuple[str, str]  # negative, positive
    variables: tuple[Variable, ...] = ()  # how the two columns stand in their file, if they come from one
    has_header: bool = True
    sample_of: int | None = None  # the number of rows in that file, if the points are only some of them

    def __post_init__(self) -> None:
        require(
            all(0 < len(text) <= limits.MAX_NAME_LENGTH for text in (*self.names, self.target, *self.labels)),
            f"A column's name and a class's name must have 1 to {limits.MAX_NAME_LENGTH} characters.",
        )
        require(len({*self.names, self.target}) == 3, "Pick two different columns, and a third as the target.")
        require(self.labels[0] != self.labels[1], "The two classes need different names.")
        require(len(self.variables) in ((0, 2) if self.has_header else (2,)), "The columns are damaged.")
        places = [each.name for each in self.variables if not self.has_header]
        is_place = (each.isdecimal() and len(each) < 6 and 0 < int(each) < 20_000 for each in places)
        require(all(is_place), "The columns are damaged.")


@dataclass(frozen=True)
class Settings:
    model: Literal["logistic", "perceptron", "mlp"]
    inputs: tuple[str, ...]
    standardize: bool
    hidden: tuple[int, ...]
    activation: Literal["tanh", "relu", "sigmoid"]
    learning_rate: float
    batch_size: int
    l2: float
    seed: int

    def __post_init__(self) -> None:
        known = tuple(name for name in INPUTS if name in self.inputs)
        require(self.inputs and self.inputs == known, f"Pick one or more of the inputs {', '.join(INPUTS)}.")
        require(
            1 <= len(self.hidden) <= limits.MAX_LAYERS and all(1 <= units <= limits.MAX_UNITS for units in self.hidden),
            f"A network has 1 to {limits.MAX_LAYERS} hidden layers of 1 to {limits.MAX_UNITS} units.",
        )
        require(self.learning_rate > 0, "The learning rate must be above 0.")
        require(self.l2 >= 0, "The L2 penalty cannot be negative.")
        require(1 <= self.batch_size <= limits.MAX_POINTS, f"A batch has 1 to {limits.MAX_POINTS:,} points.")
        require(0 <= self.seed < limits.MAX_COUNT, "The seed must be a whole number, 0 or more.")

    @property
    def hidden_layers(self) -> tuple[int, ...]:
        """`hidden` is remembered while a linear model is chosen, but such a model has none."""
        return self.hidden if self.model == "mlp" else ()

    @property
    def rows_per_batch(self) -> int:
        return 1 if self.model == "perceptron" else self.batch_size


@dataclass(frozen=True)
class Setup:
    points: Points
    columns: Columns
    settings: Settings

    @classmethod
    def from_request(cls, request: dict[str, Any]) -> Self:
        setup = request.get("setup")
        columns, settings = read(Columns, setup, "columns"), read(Settings, setup, "settings")
        return cls(Points.from_json(request["setup"].get("points")), columns, settings)

    @cached_property
    def training_places(self) -> Floats:
        return self.points.places[~self.points.is_test]

    @cached_property
    def standardization(self) -> Standardization:
        """How the inputs are standardised, if they are: by the training points alone."""
        width = len(self.settings.inputs)
        if not (self.settings.standardize and len(self.training_places)):
            return Standardization(np.zeros(width), np.ones(width))
        return Standardization(*standardize(input_matrix(self.settings.inputs, self.training_places)))

    def inputs_at(self, places: Floats) -> Floats:
        """What the model is given. Its weights apply to these numbers."""
        standardization = self.standardization
        return (input_matrix(self.settings.inputs, places) - standardization.centre) / standardization.scale

    @cached_property
    def training(self) -> Chunk:
        return chunk_of(self.inputs_at(self.training_places), self.points.y[~self.points.is_test])

    def separability(self, inputs: Sequence[str], members: Mask | slice = slice(None)) -> Separability:
        """Each number counts as the decimal that the downloaded points show, so `separatrix check` agrees."""
        rows = as_rows(input_matrix(inputs, self.points.places[members]), self.points.y[members])
        return check_rows(rows, decimal=True, names=[INPUTS[name].label for name in inputs])

    @property
    def can_train(self) -> bool:
        return has_both_classes(self.training.y)


def require_point_count(count: int) -> None:
    require(count <= limits.MAX_POINTS, f"The playground holds at most {limits.MAX_POINTS:,} points.")
