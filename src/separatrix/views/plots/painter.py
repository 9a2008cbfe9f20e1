"""Drawing a scene on Matplotlib axes. No global setting is changed, and pyplot is not needed."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as MatplotlibAxis
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, ScaledTranslation, TransformedBbox
from rich.cells import cell_len

from separatrix.views.plots.fonts import Lettering, lettering_for
from separatrix.views.plots.palette import FAINT, INK, MUTED, SCALE
from separatrix.views.plots.scene import Area, Axis, Mark, Markers, Note, Polyline, Scene

_SYMBOLS = {"cross": "x", "circle": "o", "ring": "o", "dot": "o", "diamond": "D"}
_SYMBOLS |= {"triangle": "^", "square": "s", "plus": "+", "wedge": "v", "lozenge": "D"}
_TITLE, _LABEL, _SMALL = 11.5, 9.5, 8.5  # font sizes
_CHARACTER = 0.54 * _SMALL  # the width of an average small character
_BOLD_CHARACTER = 0.56  # likewise, as a share of the font size
_LINE = 1.3 * _SMALL
_LEGEND_DROP = 36  # from the axes down to the legend, past the ticks and the label


def lettering_of(scene: Scene) -> Lettering:
    ticks = (text for axis in (scene.x, scene.y) for _, text in axis.ticks or ())
    notes = (mark.text for mark in scene.marks if isinstance(mark, Note))
    labels = (mark.label for mark in scene.key)
    scale = scene.field.label if scene.field else ""
    return lettering_for(
        "".join([scene.title, scene.caption, scene.x.label, scene.y.label, scale, *ticks, *notes, *labels])
    )


def paint(scene: Scene, ax: Axes, caption_lines: int = 0) -> Axes:
    """Room is left for at least `caption_lines`, so that the titles of neighbours can be level."""
    paint_frame(scene, ax, caption_lines)
    paint_contents(scene, ax)
    return ax


def paint_contents(scene: Scene, ax: Axes) -> list[Artist]:
    """The field and the marks, from the bottom up. They are all that changes within an animation."""
    lettering, artists = lettering_of(scene), list[Artist]()
    if scene.field:
        extent = scene.field.extent(scene.x, scene.y)
        image = scene.field.pixels
        artists.append(
            ax.imshow(image, origin="lower", extent=extent, aspect=ax.get_aspect(), interpolation="bilinear")
        )
    artists += [_paint_mark(mark, ax, lettering) for mark in scene.marks]
    for height, artist in enumerate(artists):
        artist.set_zorder(1 + height / len(artists))
    return artists


def _paint_mark(mark: Mark, ax: Axes, lettering: Lettering) -> Artist:
    if isinstance(mark, Area):
        return ax.add_patch(Polygon(mark.points, facecolor=mark.colour, alpha=mark.opacity, linewidth=0))
    if isinstance(mark, Note):
        side = "center" if not mark.offset[0] else "left" if mark.offset[0] > 0 else "right"
        note = ax.annotate(lettering.text(mark.text), mark.point, mark.offset, textcoords="offset points")
        note.set(ha=side, va="center", color=mark.colour, size=_SMALL, in_layout=False, **lettering.style)
        return note
    return ax.add_line(Line2D(*mark.points.T, label=lettering.text(mark.label), **_pen(mark)))


def _pen(mark: Markers | Polyline) -> dict[str, Any]:
    pen: dict[str, Any] = {"color": mark.colour, "alpha": mark.opacity}
    if isinstance(mark, Polyline):
        return pen | {"linewidth": mark.width, "linestyle": (0, (4, 3)) if mark.dashed else "-", "marker": ""}
    return pen | {
        "linestyle": "",
        "marker": _SYMBOLS[mark.shape],
        "markersize": mark.radius * (2**0.5 if mark.shape in ("diamond", "lozenge") else 2),
        "markeredgewidth": mark.stroke,
        "markeredgecolor": mark.colour,
        "markerfacecolor": mark.colour if mark.shape in ("dot", "diamond") else "none",
    }


def _width(ax: Axes) -> float:
    return float(72 * ax.get_window_extent().width / ax.figure.dpi)


def wrapped_caption(scene: Scene, ax: Axes) -> list[str]:
    return textwrap.wrap(scene.caption, max(int(_width(ax) / _CHARACTER), 30))


def paint_frame(scene: Scene, ax: Axes, caption_lines: int = 0) -> Text:
    """Everything around the marks: axes, caption, legend, colour scale and the title, which is returned."""
    lettering = lettering_of(scene)
    ax.set(xlim=(scene.x.low, scene.x.high), ylim=(scene.y.low, scene.y.high))
    ax.set_aspect("equal" if scene.to_scale else "auto")
    for axis, drawn in ((scene.x, ax.xaxis), (scene.y, ax.yaxis)):
        _paint_axis(axis, drawn, lettering)
    ax.spines[:].set_color(FAINT)
    ax.set_facecolor("white")  # a dark style would swallow the ink
    ax.grid(visible=False)

    caption = list(map(lettering.text, wrapped_caption(scene, ax)))
    caption += [" "] * (caption_lines - len(caption))
    above = 6 + _LINE * len(caption)
    ax.annotate(
        "\n".join(caption), (0, 1), (0, 5), "axes fraction", "offset points",
        va="bottom", size=_SMALL, color=MUTED, linespacing=1.3, **lettering.style,
    )  # fmt: skip
    title = ax.set_title(
        lettering.text(scene.title),
        loc="left",
        y=1,
        pad=above + 4,
        size=max(_SMALL, min(_TITLE, _width(ax) / (_BOLD_CHARACTER * cell_len(scene.title)))),
        weight="bold",
        color=INK,
        **lettering.style,
    )
    legend_rows = _paint_legend(scene, ax, lettering)
    if scale := scene.field.label if scene.field and scene.field.label != scene.y.label else "":
        _paint_scale(scale, ax, lettering)
    _make_room(ax, above + _TITLE, 1.5 * _LINE * legend_rows, bool(scale))
    return title


def _paint_axis(axis: Axis, drawn: MatplotlibAxis, lettering: Lettering) -> None:
    drawn.set_label_text(lettering.text(axis.label), size=_LABEL, color=INK, **lettering.style)
    drawn.set_tick_params(labelsize=_SMALL, color=FAINT, labelcolor=MUTED, length=3)
    drawn.get_offset_text().set(size=_SMALL, color=MUTED)
    if axis.ticks is None:
        drawn.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis.whole_numbers))
    else:
        labels = [lettering.text(text) for _, text in axis.ticks]
        drawn.set_ticks([place for place, _ in axis.ticks], labels, **lettering.style)


def _paint_legend(scene: Scene, ax: Axes, lettering: Lettering) -> int:
    """Below the axes, where it can hide no row. Returns how many rows it has."""
    if not (key := scene.key):
        return 0
    labels = [lettering.text(mark.label) for mark in key]
    handles = [Line2D([], [], **_pen(mark)) for mark in key]
    rows = int(np.ceil(sum(_CHARACTER * cell_len(label) + 26 for label in labels) / (1.25 * _width(ax))))
    below = ax.transAxes + ScaledTranslation(0, -_LEGEND_DROP / 72, ax.figure.dpi_scale_trans)
    legend = ax.legend(
        handles, [""] * len(key), loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below,
        ncols=-(-len(key) // rows), frameon=False, fontsize=_SMALL, borderaxespad=0, borderpad=0,
        handlelength=1.5, handletextpad=0.4, columnspacing=1.1,
    )  # fmt: skip
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, color=INK, **lettering.style)
    return rows


def _paint_scale(label: str, ax: Axes, lettering: Lettering) -> None:
    """An image and some text. Axes of its own are slow to make and to draw."""
    left, width = 1.025, 0.03
    bar = BboxImage(TransformedBbox(Bbox.from_bounds(left, 0, width, 1), ax.transAxes), origin="lower", clip_on=False)
    bar.set(data=SCALE[:, None], interpolation="nearest")
    ax.add_artist(bar)
    ax.add_artist(
        Rectangle((left, 0), width, 1, transform=ax.transAxes, fill=False, color=FAINT, lw=0.8, clip_on=False)
    )
    texts = [("0", 0, 4, 0), ("0.5", 0.5, 4, 0), ("1", 1, 4, 0), (lettering.text(label), 0.5, 22, 90)]
    for text, height, offset, rotation in texts:
        beside = ax.transAxes + ScaledTranslation(offset / 72, 0, ax.figure.dpi_scale_trans)
        style = {"va": "center", "rotation": rotation, "size": _SMALL, "color": MUTED, **lettering.style}
        ax.text(left + width, height, text, transform=beside, **style)


def _make_room(ax: Axes, above: float, below: float, has_scale: bool) -> None:
    """If the figure does not lay itself out, take room for the caption and legend from the axes' cell."""
    figure, cell = ax.figure.figure, ax.get_subplotspec()
    if cell is None or figure.get_layout_engine() is not None:
        return
    box, point = cell.get_position(figure), figure.dpi / 72 / ax.figure.bbox.height
    above, below = (min(room * point, box.height / 4) for room in (above, below))
    ax.set_position((box.x0, box.y0 + below, box.width * (0.85 if has_scale else 1), box.height - above - below))
    ax.set_in_layout(True)
