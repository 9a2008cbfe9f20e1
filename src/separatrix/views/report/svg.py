"""A scene in the pixels of an inline SVG, for the template to write out.

This takes a few milliseconds where Matplotlib takes hundreds, and leaves text to the reader's own fonts.
"""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image
from rich.cells import cell_len

from separatrix.arrays import Floats
from separatrix.views.plots.palette import SCALE
from separatrix.views.plots.scene import Area, Axis, Field, Markers, Note, Polyline, Scene

WIDTH = 340
_CHARACTER = 5.7  # the width of an average character of a tick's label
_LABEL_ROOM, _EDGE, _BELOW = 18, 8, 38
_MARKER_SCALE = 0.95  # pixels for each point


@dataclass(frozen=True)
class Stroke:
    path: str
    colour: str
    width: float
    opacity: float
    is_filled: bool = False
    is_dashed: bool = False


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    text: str
    anchor: str
    colour: str = ""


@dataclass(frozen=True)
class Drawing:
    """Positions count from the top left corner of the plotting area, which lies `left` from the edge."""

    whole_width: float
    whole_height: float
    left: float
    width: float
    height: float
    image: str  # a data URL, or empty
    image_box: tuple[float, float, float, float]
    strokes: list[Stroke]
    notes: list[Text]
    x_ticks: list[Text]
    y_ticks: list[Text]
    key: list[tuple[str, Stroke]]  # each label, and its mark within 20 by 12 pixels


def drawing_of(scene: Scene) -> Drawing:
    x, y = scene.x, scene.y
    y_ticks = y.round_numbers() if y.ticks is None else y.ticks
    left = round(_EDGE + _LABEL_ROOM * bool(y.label) + _widest(y_ticks))
    width, height = WIDTH - left - _EDGE, round(300 * scene.shape)
    if scene.to_scale:
        height = round(width * (y.high - y.low) / (x.high - x.low))
    x_ticks = _across_ticks(x, width)

    def placed(points: Floats | tuple[float, float]) -> Floats:
        scale = np.array([width / (x.high - x.low), height / (y.low - y.high)])
        return np.asarray(np.round((np.asarray(points) - (x.low, y.high)) * scale, 1))

    def note(mark: Note) -> Text:
        across, down = np.round(placed(mark.point) + np.multiply(mark.offset, (1, -1)), 1)
        anchor = "middle" if not mark.offset[0] else "start" if mark.offset[0] > 0 else "end"
        return Text(across, down, mark.text, anchor, mark.colour)

    image, box = "", (0.0, 0.0, 0.0, 0.0)
    if scene.field:
        first, last, bottom, top = scene.field.extent(x, y)
        corner, opposite = placed((first, top)), placed((last, bottom))
        image, box = _data_url(scene.field), (*corner.tolist(), *np.round(opposite - corner, 1).tolist())
    return Drawing(
        WIDTH,
        height + _EDGE + _BELOW,
        left,
        width,
        height,
        image,
        box,
        [_stroke(mark, placed(mark.points)) for mark in scene.marks if not isinstance(mark, Note) and len(mark.points)],
        [note(mark) for mark in scene.marks if isinstance(mark, Note)],
        [Text(placed((place, y.low))[0], height + 12, text, "middle") for place, text in x_ticks],
        [Text(-6, placed((x.low, place))[1], text, "end") for place, text in y_ticks],
        [(mark.label, _specimen(mark)) for mark in scene.key],
    )


def _widest(ticks: tuple[tuple[float, str], ...]) -> float:
    return _CHARACTER * max((cell_len(text) for _, text in ticks), default=0)


def _across_ticks(x: Axis, width: float) -> tuple[tuple[float, str], ...]:
    """As many as fit side by side."""
    ticks = x.round_numbers() if x.ticks is None else x.ticks
    return ticks[:: 1 + int(len(ticks) * (_widest(ticks) + 4) / (1.1 * width))] if len(ticks) > 2 else ticks


def _specimen(mark: Markers | Polyline) -> Stroke:
    return _stroke(mark, np.array([[1, 6], [19, 6]] if isinstance(mark, Polyline) else [[12, 6]]))


def _stroke(mark: Markers | Polyline | Area, points: Floats) -> Stroke:
    if isinstance(mark, Area):
        return Stroke(f"{_polyline(points)}z", mark.colour, 0, mark.opacity, is_filled=True)
    if isinstance(mark, Polyline):
        return Stroke(_polyline(points), mark.colour, mark.width, mark.opacity, is_dashed=mark.dashed)
    symbol = _symbol(mark)
    path = "".join(f"M{across:g} {down:g}{symbol}" for across, down in points.tolist())
    return Stroke(path, mark.colour, round(mark.stroke, 2), mark.opacity, mark.shape in ("dot", "diamond"))


def _polyline(points: Floats) -> str:
    is_drawn = np.isfinite(points.sum(axis=1))
    goes_on = np.append(False, is_drawn[:-1])[is_drawn]
    return "".join(
        f"{'L' if joined else 'M'}{across:g} {down:g}"
        for joined, (across, down) in zip(goes_on.tolist(), points[is_drawn].tolist(), strict=True)
    )


def _symbol(mark: Markers) -> str:
    """The marker's outline, in moves from its centre."""
    r = round(_MARKER_SCALE * mark.radius, 1)
    d = round(2 * r, 1)
    if mark.shape == "cross":
        return f"m-{r}-{r}l{d} {d}m0-{d}l-{d} {d}"
    if mark.shape == "plus":
        return f"m-{r} 0h{d}m-{r}-{r}v{d}"
    if mark.shape == "square":
        return f"m-{r}-{r}h{d}v{d}h-{d}z"
    if mark.shape in ("triangle", "wedge"):
        return f"m0-{r}l{r} {d}h-{d}z" if mark.shape == "triangle" else f"m0 {r}l{r}-{d}h-{d}z"
    if mark.shape in ("diamond", "lozenge"):
        return f"m0-{r}l{r} {r}-{r} {r}-{r}-{r}z"
    return f"m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0"


def _data_url(field: Field) -> str:
    if field.classes is None:
        image = Image.fromarray(np.rint(field.values[::-1] * (len(SCALE) - 1)).astype(np.uint8))
        image.putpalette(SCALE.tobytes())
    else:
        image = Image.fromarray(field.pixels[::-1].copy()).quantize()
    image.save(content := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
