"""A classifier's decision boundary, over its probabilities and under the rows."""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.arrays import Floats
from separatrix.maths.logistic import sigmoid
from separatrix.maths.scores import predicted
from separatrix.matrix.layouts import is_sparse
from separatrix.tables.quoting import counted
from separatrix.views.plots.geometry import grid_points, level_curve, strokes
from separatrix.views.plots.palette import INK
from separatrix.views.plots.points import count_marks, ring_marks, row_marks
from separatrix.views.plots.projection import edge_on, influential_columns
from separatrix.views.plots.sample import Sample, column_label
from separatrix.views.plots.scene import Axis, Field, Mark, Polyline, Scene
from separatrix.views.plots.scorer import Scorer
from separatrix.views.wording import percent, sentences

RESOLUTION = 160
_MOST_GRID_CELLS = 3e6
_CURVE_POINTS = 500
_FLAT = 1e-7  # log-odds that differ by less than this differ only by rounding


@dataclass(frozen=True, eq=False)
class _View:
    """Where the rows are drawn, and the model's scores on a grid behind them."""

    x: Axis
    y: Axis
    points: Floats
    grid: Floats
    caption: str = ""
    curve: Polyline | None = None


def boundary_scene(
    scorer: Scorer, sample: Sample, columns: tuple[int, int] | None = None, resolution: int = RESOLUTION
) -> Scene:
    """`columns` asks for a slice along those two, whatever the model."""
    scores = scorer.scores(sample.X)
    if scores.ndim == 2:
        return _regions_scene(scorer, sample, scores, columns, resolution)
    if sample.width == 1:
        view = _one_column(scorer, sample)
    elif sample.width > 2 and scorer.is_linear and columns is None:
        view = _projection(scorer, sample, scores)
    else:
        view = _slice(scorer, sample, columns or slice_columns(scorer, sample), resolution)

    has_no_opinion = scorer.gives_log_odds and np.abs(view.grid).max() < _FLAT
    wrong = ((scores >= scorer.cut) != sample.y) & (not has_no_opinion)
    edge = level_curve(view.x, view.y, view.grid, scorer.cut) if not has_no_opinion else strokes([])
    marks: list[Mark] = [view.curve] if view.curve else []
    if len(edge):
        marks.append(
            Polyline(
                edge,
                label="boundary" + f" at {sigmoid(scorer.cut):g}" * bool(scorer.cut),
                dashed=view.curve is not None,
            )
        )
    marks += row_marks(sample, view.points) + ring_marks(view.points, wrong, "mistake")
    marks += count_marks(sample, view.points)

    outcome = _mistakes_sentence(float(sample.weights[wrong].sum()), sample)
    if has_no_opinion:
        outcome = "Every probability is 0.5, so there is no boundary."
    elif not len(edge):
        outcome += " The boundary does not cross this view."
    if unplaced := int((~np.isfinite(view.points)).any(axis=1).sum()):
        outcome += f" Not drawn: {counted(unplaced, 'row')} with a gap."
    scale = f"probability of {sample.class_name(True)}" if scorer.gives_log_odds else ""
    caption = sentences(sample.choice.caption, outcome, view.caption)
    return Scene(scorer.name, caption, view.x, view.y, tuple(marks), Field(scorer.shades(view.grid), scale))


def _regions_scene(
    scorer: Scorer, sample: Sample, scores: Floats, columns: tuple[int, int] | None, resolution: int
) -> Scene:
    """For several classes. A region's colour fades where its class has a close rival."""
    resolution = int(np.clip(np.sqrt(_MOST_GRID_CELLS / scores.shape[1]), 24, resolution))
    if sample.width == 1:
        x = sample.axis(0)
        grid = np.tile(scorer.scores(x.spaced(_CURVE_POINTS)[:, None]), (2, 1, 1))
        view = _View(x, sample.class_axis(), sample.points_by_class, grid)
    elif sample.width > 2 and scorer.is_linear and columns is None:
        view = _plane_of_scores(sample, scores, resolution)
    else:
        view = _slice(scorer, sample, columns or slice_columns(scorer, sample), resolution)
    winners, (second, best) = view.grid.argmax(axis=2), np.moveaxis(np.sort(view.grid, axis=2)[:, :, -2:], 2, 0)
    leads = (view.grid[:, :, own] - np.where(winners == own, second, best) for own in np.unique(winners)[1:])
    edge, wrong = strokes(level_curve(view.x, view.y, lead) for lead in leads), predicted(scores) != sample.y
    marks: list[Mark] = [Polyline(edge, width=1.1, label="boundary")] if np.isfinite(edge).any() else []
    marks += [*row_marks(sample, view.points), *ring_marks(view.points, wrong, "mistake")]
    outcome = _mistakes_sentence(float(sample.weights[wrong].sum()), sample)
    caption = sentences(sample.choice.caption, outcome, view.caption)
    strengths = 0.15 + 0.6 * np.tanh((best - second) / 2) if scorer.gives_log_odds else np.full(best.shape, 0.5)
    title, field = f"{scorer.name}: {column_label(sample.words.target)}", Field(strengths, classes=winners)
    return Scene(title, caption, view.x, view.y, (*marks, *count_marks(sample, view.points)), field)


def _plane_of_scores(sample: Sample, scores: Floats, resolution: int) -> _View:
    """Only differences between scores matter, so those of three classes lie in a plane, and nothing is lost."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    axes = np.linalg.svd(scores - (middle := scores.mean(axis=0)), full_matrices=len(scores) < 2)[2][:2]
    points = (scores - middle) @ axes.T
    names = ("the main direction of the scores", "the second direction of the scores")
    x, y = (replace(Axis.around(name, own), ticks=()) for name, own in zip(names, points.T, strict=True))
    grid = (middle + grid_points(x, y, resolution) @ axes).reshape(resolution, resolution, -1)
    caption = f"All {sample.width:,} {sample.noun}, seen through the class scores"
    caption += ": a row's region is its prediction." if len(middle) == 3 else ". A row can be right on another colour."
    return _View(x, y, points, grid, caption)


def slice_columns(scorer: Scorer, sample: Sample) -> tuple[int, int]:
    return influential_columns(scorer, sample) if sample.width > 2 else (0, 1)


def _mistakes_sentence(mistakes: float, sample: Sample) -> str:
    rows = "these" if sample.choice.caption else f"{len(sample.y):,} rows"
    if not mistakes:
        return f"All {rows} are right."
    if (sample.weights != 1).any():
        return f"By weight, {percent(mistakes / float(sample.weights.sum()))} of {rows} are wrong."
    return f"{mistakes:,.0f} of {rows} {'is' if mistakes == 1 else 'are'} wrong."


def _one_column(scorer: Scorer, sample: Sample) -> _View:
    x = sample.axis(0)
    along = x.spaced(_CURVE_POINTS)
    scores, y, curve = scorer.scores(along[:, None]), sample.class_axis(), None
    if scorer.gives_log_odds:
        ticks = ((0.0, "0"), (0.5, "0.5"), (1.0, "1"))
        y = replace(y, label=f"probability of {sample.class_name(True)}", ticks=ticks)
        curve = Polyline(np.column_stack([along, sigmoid(scores)]), INK, 2.2, "probability")
    return _View(x, y, sample.points_by_class, np.tile(scores, (2, 1)), curve=curve)


def _projection(scorer: Scorer, sample: Sample, scores: Floats) -> _View:
    unit = " (log-odds)" if scorer.gives_log_odds else ""
    across = np.where(np.abs(scores) < _FLAT, 0.0, scores) if scorer.gives_log_odds else scores
    x = Axis.around(f"score z = w·x + b{unit}", np.append(across, scorer.cut))
    points, y = edge_on(sample, across)
    grid = np.tile(x.spaced(_CURVE_POINTS), (2, 1)) * across.any()
    caption = f"All {sample.width:,} {sample.noun}, with the boundary edge-on: a row's side is its prediction."
    return _View(x, y, points, grid, caption)


def _slice(scorer: Scorer, sample: Sample, columns: tuple[int, int], resolution: int) -> _View:
    x, y = map(sample.axis, columns)
    # A point (a, b) of the picture stands for the row (1, a, b) · basis.
    basis = np.zeros((3, sample.width))
    basis[0] = sample.typical
    basis[:, list(columns)] = [[0, 0], [1, 0], [0, 1]]
    stored = np.count_nonzero(basis) if is_sparse(sample.X) else sample.width
    count = int(np.clip(np.sqrt(_MOST_GRID_CELLS / stored), min(24, resolution), resolution))
    places = np.column_stack([np.ones(count**2), grid_points(x, y, count)])
    if is_sparse(sample.X):
        places, basis = type(sample.X)(places), type(sample.X)(basis)
    grid = (scores := scorer.scores(places @ basis)).reshape(count, count, *scores.shape[1:])
    return _View(x, y, sample.columns(columns), grid, slice_caption(sample.width, sample.noun))


def slice_caption(width: int, noun: str = "columns") -> str:
    if width <= 2:
        return ""
    held = f"{noun[:-1]} at a typical value" if width == 3 else f"{width - 2:,} {noun} at typical values"
    return f"The colours are a slice, with the other {held}, so a row can be right on the other colour."
