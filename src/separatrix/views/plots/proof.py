"""What a proof of separability looks like: the widest margin, the rows set apart, or the witness."""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.arrays import Floats, Indices, Mask
from separatrix.errors import InputError
from separatrix.maths.hyperplane import Hyperplane
from separatrix.proofs.certificate import Verdict
from separatrix.proofs.fewest.result import FewestErrors
from separatrix.proofs.margin import Margin
from separatrix.proofs.result import Meeting, Separability
from separatrix.tables.quoting import counted
from separatrix.views.fewest import fewest_sentence
from separatrix.views.plots.geometry import convex_hull, grid_points, level_curve, strokes, vertical_line
from separatrix.views.plots.palette import CLASS_COLOURS, INK, MUTED
from separatrix.views.plots.points import count_marks, name_marks, ring_marks, row_marks
from separatrix.views.plots.projection import edge_on, spreading_columns
from separatrix.views.plots.sample import Sample
from separatrix.views.plots.scene import Area, Axis, Mark, Markers, Polyline, Scene
from separatrix.views.verdict import boundary_noun
from separatrix.views.wording import number, sentences

_MOST_KEPT_APART = 200
_MOST_NUMBERED_ROWS = 8


def proof_rows(result: Separability) -> Indices:
    """The rows that a sample must hold for the picture to show the proof."""
    if result.certificate is None:
        raise InputError(f"There is no proof to draw. {result.reason}")
    if result.widest:
        return result.widest.support
    apart = result.separated[:: 1 + len(result.separated) // _MOST_KEPT_APART]
    return np.union1d(result.witness or [], apart).astype(np.int64)


def proof_scene(result: Separability, sample: Sample, row_numbers: Indices | None = None) -> Scene:
    """The sample must hold the `proof_rows`. Without `row_numbers`, rows go by their indices."""
    if result.widest:
        return _margin_scene(result.widest, sample)
    if result.verdict == Verdict.QUASI_COMPLETE and result.direction:
        return _quasi_scene(result, result.direction, sample)
    if result.meeting is None:
        raise InputError("The rows overlap, but no smallest witness was found to draw.")
    scene = witness_scene(result.meeting, sample, row_numbers)
    return replace(scene, title=f"Overlap: no {boundary_noun(sample.width)} separates the classes")


@dataclass(frozen=True, eq=False)
class _EdgeOnView:
    """Rows in a view in which a hyperplane is a line."""

    x: Axis
    y: Axis
    points: Floats
    corners: Floats  # the signed distance from the hyperplane of each corner of the view
    caption: str = ""
    to_scale: bool = False

    def at_distance(self, distance: float) -> Floats:
        return level_curve(self.x, self.y, self.corners, distance)

    def between(self, low: float, high: float) -> Floats:
        """The part of the view in which the signed distance lies between these."""
        distances = self.corners.ravel()
        inside = grid_points(self.x, self.y, 2)[(low <= distances) & (distances <= high)]
        cuts = [self.at_distance(distance) for distance in (low, high) if np.isfinite(distance)]
        outline = np.vstack([inside, *cuts])
        return convex_hull(outline) if len(outline := outline[np.isfinite(outline).all(axis=1)]) else outline


def _edge_on_view(plane: Hyperplane, sample: Sample, on_it: Mask | None = None) -> _EdgeOnView:
    used, caption, to_scale = np.flatnonzero(plane.weights), "", False
    if sample.width == 1:
        x, y, points = sample.axis(0), sample.class_axis(), sample.points_by_class
        normal = np.append(plane.weights, 0)
    elif sample.width == 2:
        x, y, points, normal = sample.axis(0), sample.axis(1), sample.X, plane.weights
        to_scale = 0.5 < (y.high - y.low) / (x.high - x.low) < 1.4
    else:
        caption = f"All {sample.width:,} {sample.noun}, with the boundary edge-on."
        if len(used) == 1:
            x, normal = sample.axis(int(used[0])), np.append(plane.weights[used], 0)
            points, y = edge_on(sample, sample.columns(used)[:, 0])
        else:
            distances = sample.X @ plane.weights + plane.intercept
            # The proof puts these rows exactly on the hyperplane. Only its rounding to floats does not.
            points, y = edge_on(sample, distances if on_it is None else np.where(on_it, 0.0, distances))
            x = Axis.around("signed distance from the boundary", points[:, 0])
            return _EdgeOnView(x, y, points, np.tile(x.spaced(2), (2, 1)), caption)
    corners = (grid_points(x, y, 2) @ normal + plane.intercept).reshape(2, 2)
    return _EdgeOnView(x, y, points, corners, caption, to_scale)


def _sides(view: _EdgeOnView, gap: float) -> list[Mark]:
    negative, positive = view.between(-np.inf, -gap), view.between(gap, np.inf)
    return [
        Area(side, colour, 0.12) for side, colour in zip((negative, positive), CLASS_COLOURS, strict=True) if len(side)
    ]


def _margin_scene(widest: Margin, sample: Sample) -> Scene:
    view, margin = _edge_on_view(widest.hyperplane, sample), widest.margin
    marks = [
        *_sides(view, margin),
        Polyline(view.at_distance(0), label="boundary"),
        Polyline(strokes(map(view.at_distance, (-margin, margin))), MUTED, 1, "margin", dashed=True),
        *row_marks(sample, view.points),
        *ring_marks(view.points, np.isin(sample.choice.indices, widest.support), "support row"),
        *count_marks(sample, view.points),
    ]
    which = "The widest margin" if widest.is_widest else "The widest margin that was found"
    caption = sentences(
        f"{which} is {number(margin, 3)}.",
        view.caption,
        sample.choice.caption,
    )
    title = f"Complete: a {boundary_noun(sample.width)} separates the classes"
    return Scene(title, caption, view.x, view.y, tuple(marks), to_scale=view.to_scale)


def _quasi_scene(result: Separability, direction: Hyperplane, sample: Sample) -> Scene:
    apart = np.isin(sample.choice.indices, result.separated)
    view, count = _edge_on_view(direction, sample, on_it=~apart), len(result.separated)
    marks = [
        *_sides(view, 0),
        Polyline(view.at_distance(0), width=1, label="boundary"),
        *row_marks(sample, view.points),
        *count_marks(sample, view.points),
    ]
    caption = sentences(
        f"The other {result.rows - count:,} lie exactly on the boundary, where the classes overlap.",
        view.caption,
        sample.choice.caption and f"{sample.choice.caption} It favours those set apart.",
    )
    title = f"Quasi-complete: {counted(count, 'row')} can be set apart"
    return Scene(title, caption, view.x, view.y, tuple(marks), to_scale=view.to_scale)


def ringed_rows(fewest: FewestErrors) -> Indices:
    return fewest.rows[:: 1 + len(fewest.rows) // _MOST_KEPT_APART]


def fewest_scene(fewest: FewestErrors, sample: Sample, unit: str | None, row_numbers: Indices | None = None) -> Scene:
    """The sample must hold the `ringed_rows`."""
    plane, wrong = fewest.hyperplane, np.isin(sample.choice.indices, fewest.rows)
    if is_flat := not plane.weights.any():  # every row is on one side, so any boundary beyond them all stands for it
        column = sample.columns([0])[:, 0]
        side, gap = np.sign(plane.intercept), 0.02 * (np.ptp(column) or 1)
        plane = Hyperplane(side * np.eye(1, sample.width)[0], side * (gap - column.min()))
    view = _edge_on_view(plane, sample)
    marks = [
        *_sides(view, 0),
        Polyline(view.at_distance(0), label="boundary"),
        *row_marks(sample, view.points),
        *ring_marks(view.points, wrong, "wrong"),
        *([] if sample.choice.caption else count_marks(sample, view.points)),  # those of this sample would mislead
    ]
    numbers = np.unique(fewest.rows if row_numbers is None else row_numbers[fewest.rows])
    caption = sentences(
        fewest_sentence(fewest, unit),
        f"Ringed: {_row_names(numbers)}." * (0 < len(numbers) <= _MOST_NUMBERED_ROWS),
        "It puts every row in the larger class." if is_flat else view.caption,
        sample.choice.caption and f"{sample.choice.caption} Ringed rows have more than their share in it.",
    )
    title = f"The {boundary_noun(sample.width)} with the fewest errors{'' if fewest.is_exact else ' that was found'}"
    return Scene(title, caption, view.x, view.y, tuple(marks), to_scale=view.to_scale)


def witness_scene(meeting: Meeting, sample: Sample, row_numbers: Indices | None = None) -> Scene:
    """A weighted mean of rows is the same mean of any of their columns, so the hulls meet in every view."""
    chosen = np.isin(sample.choice.indices, meeting.rows)
    shared: Mark
    if sample.width == 1:
        x, y, points = sample.axis(0), sample.class_axis(), sample.points_by_class
        shared = Polyline(vertical_line(meeting.point[0], y), INK, 1.2, "shared point", dashed=True)
    else:
        columns = spreading_columns(sample, chosen) if sample.width > 2 else (0, 1)
        (x, y), points = map(sample.axis, columns), sample.columns(columns)
        shared = Markers(
            meeting.point[None, list(columns)], "lozenge", INK, 15, "shared point"
        )  # hollow: rows often lie there

    marks: list[Mark] = []
    for label, colour in enumerate(CLASS_COLOURS):
        hull = convex_hull(points[chosen & (sample.y == label)])
        marks += [Area(hull, colour), Polyline(np.vstack([hull, hull[:1]]), colour, 1.6)]
    marks += [*row_marks(sample, points, highlighted=chosen), shared]
    if chosen.sum() <= _MOST_NUMBERED_ROWS:
        indices = sample.choice.indices[chosen]
        numbers = indices if row_numbers is None else row_numbers[indices]
        marks += name_marks(points[chosen], x, y, lambda own: _row_names(numbers[own]))

    claim = f"The hulls of these {len(meeting.rows):,} rows share a point, which would have to lie on both sides."
    caption = sentences(
        "These two rows are equal but labelled differently." if meeting.is_conflicting_pair else claim,
        f"They meet in all {sample.width:,} {sample.noun}; two are shown." if sample.width > 2 else "",
        sample.choice.caption,
    )
    return Scene("The witness", caption, x, y, tuple(marks))


def _row_names(numbers: Indices) -> str:
    return f"{'row' if len(numbers) == 1 else 'rows'} {', '.join(map(str, numbers))}"
