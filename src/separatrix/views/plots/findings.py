"""What an analysis found: the held-out comparison, and each missing term."""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.explain.candidates import Column, columns_of
from separatrix.explain.comparison import Comparison
from separatrix.explain.terms import MissingTerm
from separatrix.tables.dataset import Dataset
from separatrix.views.answer import contenders
from separatrix.views.plots.geometry import vertical_line
from separatrix.views.plots.palette import GROUP_COLOURS, MUTED, POSITIVE
from separatrix.views.plots.sample import class_name, column_label, short_labels, shortened
from separatrix.views.plots.scene import Axis, Mark, Markers, Polyline, Scene
from separatrix.views.wording import Vocabulary, number, sentences

_FEWEST_BINS, _MOST_BINS = 4, 12
_ROWS_PER_BIN = 40


def comparison_scene(comparison: Comparison) -> Scene:
    named = contenders(comparison)
    y = Axis("", 0.4 - len(named), 0.6, tuple((float(-row), name) for row, name in enumerate(named)))
    of_the_line = comparison.line.metrics.log_loss or 0.0
    marks: list[Mark] = [Polyline(vertical_line(of_the_line, y), MUTED, 0.8, dashed=True)]
    ends: list[float] = []
    for row, contender in enumerate(named.values()):
        gain = contender.over_line
        colour = POSITIVE if gain.is_clear else MUTED
        bar = np.array([[of_the_line - end, -row] for end in gain.interval])
        marks += [Polyline(bar, colour, 2), Markers(np.array([[of_the_line - gain.mean, -row]]), "dot", colour, 6)]
        ends += bar[:, 0].tolist()
    caption = "Bars are 99% intervals of the difference from the line. Blue is clearly better than the line."
    x = Axis.around("log loss (lower is better)", np.array(ends))
    return Scene("Log loss on held-out rows", caption, x, y, tuple(marks), shape=0.45)


@dataclass(frozen=True)
class Predicted:
    """For each row, the probability under the line, and under the line with the missing terms."""

    line: Floats
    wider: Floats


def term_scene(term: MissingTerm, dataset: Dataset, predicted: Predicted) -> Scene:
    """The outcome against one of the term's columns. For a product, the other column splits the rows."""
    words, columns = Vocabulary.of(dataset), {each.name: each for each in columns_of(dataset, set(term.columns))}
    along, *splitting = sorted(map(columns.__getitem__, term.columns), key=lambda each: -_variety(each))
    names, groups = _groups(splitting[0]) if splitting else (["observed"], np.zeros(len(dataset.y), int))
    weights = dataset.rows.weights
    values = _positions(along)
    bins = _bins(values, max(min(len(values) // _ROWS_PER_BIN, 16) // len(names), _FEWEST_BINS), bool(along.levels))
    marks: list[Mark] = []
    for group, (name, colour) in enumerate(zip(names, GROUP_COLOURS, strict=False)):
        own = (groups == group) & (bins >= 0)
        totals = np.bincount(bins[own], weights[own])
        places, line, wider, seen = (
            np.bincount(bins[own], (weights * each)[own])[totals > 0] / totals[totals > 0]
            for each in (values, predicted.line, predicted.wider, dataset.y)
        )
        marks += [
            Polyline(np.column_stack([places, line]), colour, 1.2, "the line" * (not group), dashed=True, opacity=0.8),
            Polyline(np.column_stack([places, wider]), colour, 2, "the wider line" * (not group)),
            Markers(np.column_stack([places, seen]), "dot", colour, 5, name),
        ]
    points = np.vstack([mark.points for mark in marks if isinstance(mark, Markers | Polyline)])
    x = Axis.around(column_label(along.name, among=words.names), points[:, 0])
    if along.levels:
        ticks = enumerate(short_labels(sorted(along.levels[:_MOST_BINS]), 12))
        x = replace(x, ticks=tuple((float(at), text) for at, text in ticks))
    y = Axis.around(f"share with {class_name(words, True)}", np.append(points[:, 1], 0))
    is_cut = len(along.levels) > _MOST_BINS or bool(splitting and len(splitting[0].levels) > len(GROUP_COLOURS))
    caption = sentences(
        "Dots are the observed share in each group of rows. Curves are each model's mean probability there, "
        "so they also follow the other columns.",
        "Only the commonest levels are shown." * is_cut,
    )
    return Scene(
        f"With {shortened(term.name)}", caption, x.as_dates() if along.name in words.dates else x, y, tuple(marks)
    )


def _variety(column: Column) -> int:
    return len(column.levels) or len(np.unique(column.values))


def _positions(column: Column) -> Floats:
    """A number itself. For a level, its place among the commonest in sort order, or −1."""
    if not column.levels:
        return column.values
    shown = sorted(column.levels[:_MOST_BINS])
    return np.asarray(column.values @ [shown.index(level) if level in shown else -1.0 for level in column.levels])


def _groups(column: Column) -> tuple[list[str], Indices]:
    label = column_label(column.name, 16)
    if column.levels:
        names = short_labels(column.levels[: len(GROUP_COLOURS)], 18)
        return [f"{label} = {name}" for name in names], column.values.argmax(axis=1)
    cut = float(min(np.quantile(column.values, 0.5, method="lower"), np.unique(column.values)[-2]))
    return [f"{label} {sign} {number(cut, 6)}" for sign in "≤>"], (column.values > cut).astype(int)


def _bins(values: Floats, wanted: int, are_levels: bool) -> Indices:
    """A group for each row: its value if there are few, or else its quantile."""
    if are_levels:
        return values.astype(int)
    edges, count = np.unique(values), min(wanted, _MOST_BINS)
    if len(distinct := edges) > count + 2:
        shares = np.arange(count) / count
        edges = np.unique(np.quantile(values, shares))
        if len(edges) < _FEWEST_BINS:  # most rows have one value, and all the others would share a group
            edges = np.union1d(distinct[:2], np.quantile(distinct, shares))
    return np.searchsorted(edges, values, side="right") - 1
