"""Scenes side by side in a figure, and figures in files."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from separatrix.errors import InputError
from separatrix.files import writing
from separatrix.views.plots.painter import paint, wrapped_caption
from separatrix.views.plots.scene import Scene

_PLOT_WIDTH = 4.6  # inches, for the axes alone
_BESIDE, _SCALE, _ABOVE_AND_BELOW = 0.75, 0.65, 1.45
# Without the date, the same picture is the same file.
_UNDATED: dict[str, dict[str, None]] = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


def require_format(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot draw {path}: the name must end in .png, .svg or .pdf.")


def figure_size(scenes: Sequence[Scene]) -> tuple[float, float]:
    """The more scenes stand side by side, the smaller each is, so that their text stays legible on a page."""
    width = _PLOT_WIDTH / len(scenes) ** 0.45
    beside = sum(_BESIDE + _SCALE * bool(scene.field and scene.field.label) for scene in scenes)
    return len(scenes) * width + beside, width * max(scene.shape for scene in scenes) + _ABOVE_AND_BELOW


def blank_figure(scenes: Sequence[Scene], dpi: int) -> tuple[FigureCanvasAgg, list[Axes]]:
    figure = Figure(
        figure_size(scenes), dpi=dpi, facecolor="white", layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.1)
    )
    return FigureCanvasAgg(figure), [figure.add_subplot(1, len(scenes), at + 1) for at in range(len(scenes))]


def save_scenes(scenes: Sequence[Scene], path: Path, dpi: int = 150) -> None:
    """In the format that the suffix names."""
    canvas, axes = blank_figure(scenes, dpi)
    caption_lines = max(len(wrapped_caption(scene, axes[0])) for scene in scenes)
    for scene, ax in zip(scenes, axes, strict=True):
        paint(scene, ax, caption_lines)
    suffix = path.suffix.lower()
    with writing(path) as file:
        canvas.figure.savefig(file, format=suffix[1:], dpi=dpi, metadata=_UNDATED.get(suffix))
