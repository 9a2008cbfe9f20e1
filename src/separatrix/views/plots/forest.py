"""Odds ratios and their intervals, one term to a row, on a logarithmic scale."""

import math
from dataclasses import replace

import numpy as np

from separatrix.errors import InputError
from separatrix.inference.table import Coefficient
from separatrix.views.odds_table import odds_text
from separatrix.views.plots.geometry import vertical_line
from separatrix.views.plots.palette import CLASS_COLOURS, INK, MUTED
from separatrix.views.plots.sample import class_name, short_labels
from separatrix.views.plots.scene import Axis, Mark, Markers, Note, Polyline, Scene
from separatrix.views.summary import Summary
from separatrix.views.wording import as_column, sentences

MOST_TERMS = 25


def forest_scene(summary: Summary, most: int = MOST_TERMS) -> Scene:
    shown = {
        row.label: row.coefficient
        for row in summary.rows(most)
        if row.coefficient and row.coefficient.position and row.has_odds
    }
    if not shown:
        why = "each is part of a curve" if summary.term_count else "the penalty has set every weight to zero"
        raise InputError(f"This model has no term with an odds ratio to draw: {why}.")
    ends = [end for each in shown.values() for end in (each.estimate, *(each.interval or ()))]
    x = Axis.around("odds ratio (logarithmic scale)", np.array([-1e-9, 1e-9, *ends]), 0.13)
    rows = tuple((float(-row), label) for row, label in enumerate(short_labels(list(map(as_column, shown)), 32)))
    y = Axis("", 0.4 - len(shown), 0.85, rows)
    marks: list[Mark] = [Polyline(vertical_line(0, y), MUTED, 0.8, dashed=True)]
    for row, each in enumerate(shown.values()):
        marks += _term_marks(each, -row, x, is_untested=bool(summary.inference.intervals) and each.interval is None)

    inference, words = summary.inference, summary.words
    caption = sentences(
        "For one more unit of a number, or the step that is stated; or a level against its reference.",
        f"Bars are {100 * inference.level:g}% intervals; grey ones include 1." if inference.intervals else "",
        f"These are the {len(shown)} strongest terms." if summary.term_count > most else "",
    )
    title = (
        f"Odds of {class_name(words, 1)}"
        if summary.has_two_classes
        else f"Odds against {class_name(words, inference.reference)}"
    )
    return Scene(title, caption, replace(x, ticks=ratio_ticks(x)), y, tuple(marks), shape=0.16 + 0.07 * len(shown))


def _term_marks(term: Coefficient, height: float, x: Axis, is_untested: bool) -> list[Mark]:
    low, high = term.interval or (term.estimate, term.estimate)
    colour = MUTED if low <= 0 <= high or is_untested else CLASS_COLOURS[term.estimate > 0]
    bar = np.column_stack([np.clip([low, high], x.low, x.high), [height, height]])
    # The figure goes on the side away from the line at 1, unless that would take it out of the picture.
    share = (term.estimate - x.low) / (x.high - x.low)
    goes_right = share < 0.12 or (term.estimate > 0 and share < 0.88)
    return [
        Polyline(bar, colour, 2),
        Markers(np.array([[term.estimate, height]]), "dot", colour, 5.5),
        Note((term.estimate, height), odds_text(term.estimate, 2), (4 if goes_right else -4, 7.5), INK),
    ]


def ratio_ticks(x: Axis) -> tuple[tuple[float, str], ...]:
    """Round ratios, at their logarithms."""
    decades = (x.high - x.low) / math.log(10)
    if decades < 0.7:
        ratios = Axis("", math.exp(x.low), math.exp(x.high)).round_numbers()
        return tuple((math.log(ratio), text) for ratio, text in ratios)
    stride, factors = math.ceil(decades / 6), (1, 2, 5) if decades < 2.2 else (1,)
    powers = range(stride * math.floor(x.low / math.log(10) / stride), math.ceil(x.high / math.log(10)), stride)
    ticks = (
        (
            math.log(factor) + power * math.log(10),
            f"{factor * 10.0**power:g}" if abs(power) < 5 else f"{factor}e{power}",
        )
        for power in powers
        for factor in factors
    )
    return tuple(tick for tick in ticks if x.low <= tick[0] <= x.high)
