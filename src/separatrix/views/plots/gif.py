"""Frames as an animated GIF."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from separatrix import progress
from separatrix.errors import InputError
from separatrix.files import writing
from separatrix.views.plots.figure import blank_figure
from separatrix.views.plots.painter import paint_contents, paint_frame, wrapped_caption
from separatrix.views.plots.replay import Frame

_DPI = 88
_MILLISECONDS, _SLOWEST_FRAME, _LAST_FRAME = 5000, 600, 2500
_COLOURS = 200


def require_gif(path: Path) -> None:
    if path.suffix.lower() != ".gif":
        raise InputError(f"Cannot draw {path}: the name of an animation must end in .gif.")


def save_gif(frames: Sequence[Frame], path: Path) -> None:
    images = _rendered(frames)
    # One palette for all frames, so that colours do not flicker.
    specimen = Image.fromarray(np.vstack([images[0], images[len(images) // 2], images[-1]]))
    palette = specimen.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE)
    first, *rest = (Image.fromarray(image).quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    durations = [min(_MILLISECONDS // len(frames), _SLOWEST_FRAME)] * len(rest) + [_LAST_FRAME]
    with writing(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def _rendered(frames: Sequence[Frame]) -> list[np.ndarray]:
    """Axes and legends are drawn once. Each frame adds its marks and its title to a copy of them."""
    last = frames[-1]
    canvas: Any  # Matplotlib leaves the methods for blitting untyped
    canvas, axes = blank_figure([last.boundary, last.cost], _DPI)
    fullest = max((frame.boundary for frame in frames), key=lambda scene: len(scene.key))
    caption_lines = max(len(wrapped_caption(scene, axes[0])) for scene in (fullest, last.cost))
    heading = paint_frame(fullest, axes[0], caption_lines)
    paint_frame(last.cost, axes[1], caption_lines)
    canvas.draw()
    canvas.figure.set_layout_engine("none")
    heading.set_text("")
    canvas.draw()
    background, images = canvas.copy_from_bbox(canvas.figure.bbox), []
    for done, frame in enumerate(frames):
        progress.report("Drawing the animation", done / len(frames))
        canvas.restore_region(background)
        for scene, ax in zip((frame.boundary, frame.cost), axes, strict=True):
            for artist in paint_contents(scene, ax):
                ax.draw_artist(artist)
                artist.remove()
        heading.set_text(frame.boundary.title)
        axes[0].draw_artist(heading)
        images.append(np.asarray(canvas.buffer_rgba())[..., :3].copy())
    return images
