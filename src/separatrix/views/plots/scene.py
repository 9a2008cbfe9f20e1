"""A picture as a plain record. Positions are in the units of its axes, and sizes in points."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.views.plots.palette import INK, MUTED, class_tints, tints

type Shape = Literal["cross", "circle", "ring", "dot", "diamond", "triangle", "square", "plus", "wedge", "lozenge"]


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...] | None = None  # None leaves round numbers to the painter
    whole_numbers: bool = False

    @classmethod
    def around(cls, label: str, values: Floats, margin: float = 0.07) -> Self:
        """Fitted to the values, whatever their scale or offset."""
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        room = margin * (high - low) or 0.1 * abs(low) or 1.0
        return cls(label, low - room, high + room)

    def spaced(self, count: int) -> Floats:
        return np.linspace(self.low, self.high, count)

    def as_dates(self) -> Self:
        """For days since 1970: ticks at round years, months, days, hours or minutes, whichever gives a few."""
        ends = (np.clip([self.low, self.high], -7e5, 3e6) * 86_400).astype("M8[s]")
        for unit in "YMDhms":
            if (steps := int(np.diff(ends.astype(f"M8[{unit}]"))[0].astype(int))) >= 2:
                break
        first, last = ends.astype(f"M8[{unit}]") + (one := np.ones(1, f"m8[{unit}]")[0])
        moments = np.arange(first, last, one * max(math.ceil(steps / (5 if unit == "Y" else 3)), 1))
        texts = moments.astype("M8[m]" if unit == "h" else moments.dtype).astype(str)
        places = moments.astype("M8[s]").astype(float) / 86_400
        return replace(self, ticks=tuple(zip(places.tolist(), (text.replace("T", " ") for text in texts), strict=True)))

    def round_numbers(self, most: int = 6) -> tuple[tuple[float, str], ...]:
        """Ticks in steps of 1, 2 or 5 times a power of ten, with the digits that tell them apart."""
        least = max((self.high - self.low) / most, float(self.whole_numbers))
        power = math.floor(math.log10(least))
        step = next(factor * 10.0**power for factor in (1, 2, 5, 10) if factor * 10.0**power >= least)
        values = [step * each for each in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        largest = max(abs(self.low), abs(self.high))
        digits = max(math.floor(math.log10(largest)) - power + 1, 1 if largest >= 1e7 else 7)
        return tuple((value, f"{value:,.{digits}g}".replace("-", "−")) for value in values)


@dataclass(frozen=True, eq=False)
class Markers:
    points: Floats
    shape: Shape
    colour: str
    size: float
    label: str = ""
    opacity: float = 1.0

    @property
    def radius(self) -> float:
        """From the centre to the side. The shapes differ, so that at one size they look equally large."""
        return self.size * {"cross": 0.42, "diamond": 0.7, "square": 0.43, "plus": 0.58, "lozenge": 0.6}.get(
            self.shape, 0.5
        )

    @property
    def stroke(self) -> float:
        return min(self.size / 11, 1.2) if self.shape == "ring" else min(self.size / 4.5, 2.2)


@dataclass(frozen=True, eq=False)
class Polyline:
    points: Floats  # a row of NaN lifts the pen
    colour: str = INK
    width: float = 1.7
    label: str = ""
    dashed: bool = False
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Area:
    points: Floats
    colour: str
    opacity: float = 0.14


@dataclass(frozen=True)
class Note:
    """Text beside a point. It runs away from the point, or is centred if it is not moved sideways."""

    point: tuple[float, float]
    text: str
    offset: tuple[float, float] = (0, 10)  # right and up
    colour: str = MUTED


type Mark = Markers | Polyline | Area | Note


@dataclass(frozen=True, eq=False)
class Field:
    """Values from 0 to 1 on an even grid from edge to edge, with the bottom row first."""

    values: Floats
    label: str = ""  # empty if the values only tell the two sides apart, and need no scale
    classes: Indices | None = None  # of several: each point's class, whose colour is as strong as the value

    @property
    def pixels(self) -> np.ndarray:
        return tints(self.values) if self.classes is None else class_tints(self.classes, self.values)

    def extent(self, x: Axis, y: Axis) -> tuple[float, float, float, float]:
        """Left, right, bottom and top of an image whose pixels are centred on the grid."""
        rows, columns = self.values.shape
        across, up = (x.high - x.low) / (columns - 1) / 2, (y.high - y.low) / (rows - 1) / 2
        return x.low - across, x.high + across, y.low - up, y.high + up


@dataclass(frozen=True, eq=False)
class Scene:
    """Later marks lie on top. The caption holds whatever a reader must know in order not to be misled."""

    title: str
    caption: str
    x: Axis
    y: Axis
    marks: tuple[Mark, ...]
    field: Field | None = None
    shape: float = 0.8  # the height that suits it, as a share of the width
    to_scale: bool = False  # one unit is as long across as up, so that right angles look right

    @property
    def key(self) -> list[Markers | Polyline]:
        """The marks that a legend explains: the markers, all at one size, and then the lines."""
        named = [mark for mark in self.marks if isinstance(mark, Markers | Polyline) and mark.label]
        markers = [
            replace(mark, size=10.5 if mark.shape == "ring" else 6.5, opacity=1.0)
            for mark in named
            if isinstance(mark, Markers)
        ]
        return [*markers, *(mark for mark in named if isinstance(mark, Polyline))]
