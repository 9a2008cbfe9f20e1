"""The live proof: whether a line separates the points, in words and as shapes to draw."""

from typing import Any

import numpy as np

from separatrix.playground.inputs import PLANE
from separatrix.playground.setup import Setup, has_both_classes
from separatrix.proofs.certificate import Verdict
from separatrix.proofs.fewest.result import fewest_errors
from separatrix.proofs.result import Separability
from separatrix.views.fewest import fewest_sentence
from separatrix.views.verdict import headline, witness_sentence
from separatrix.views.wording import Vocabulary, joined, number

_EFFORT = 0.02  # too little for the search to start a linear program, which a browser cannot solve
_MOST_COUNTED_POINTS = 60  # the fewest errors of more would not keep up with a drag
_TITLES: dict[str, str] = {
    Verdict.COMPLETE: "Proved: a line can separate the classes",
    Verdict.QUASI_COMPLETE: "Proved: no line can, though one nearly does",
    Verdict.OVERLAP: "Proved: no line can separate the classes",
    Verdict.UNDECIDED: "Undecided",
}


def proof(setup: Setup) -> dict[str, Any]:
    """About all the points, test points included."""
    points, columns = setup.points, setup.columns
    if not has_both_classes(points.y):
        title = "Add a point of the other class" if len(points.y) else "Click the plot to add points"
        return {"verdict": "none", "title": title, "sentences": ["A proof needs a point of each class."]}

    result = setup.separability(PLANE)
    shapes: dict[str, Any] = {}
    sentences, title = [headline(result)], _TITLES[result.verdict]
    if columns.sample_of:
        title = title.replace("Proved:", "In this sample,")
        sentences.insert(0, f"This is about a sample of the file's {columns.sample_of:,} rows, not about them all.")
        sentences[1] = sentences[1].replace(f"{len(points.y):,} rows", f"{len(points.y):,} sampled rows")
    if plane := result.hyperplane:
        shapes["line"] = [plane.intercept, *plane.weights.tolist()]
    if widest := result.widest:
        shapes |= {"margin": widest.margin, "support": points.places[widest.support].tolist()}
        which = "The widest-margin line" if widest.is_widest else "The widest line that could be found"
        sentences.append(f"{which} is {widest.hyperplane.equation(3)}, with a margin of {number(widest.margin, 3)}.")
    if meeting := result.meeting:
        rows = meeting.rows
        witness = np.column_stack([points.places[rows], points.y[rows], points.numbers[rows]])
        shapes |= {"witness": witness.tolist(), "meeting": meeting.point.tolist()}
        words = Vocabulary(result.names, columns.target, columns.labels)
        sentences.append(witness_sentence(meeting, points.numbers, words))
    if result.separable is False and len(points.y) <= _MOST_COUNTED_POINTS:
        sentences.append(fewest_sentence(fewest_errors(result, effort=_EFFORT), "points"))
    if not set(setup.settings.inputs) <= set(PLANE) and not result.separable:
        sentences.append(_with_more_inputs(setup.separability(setup.settings.inputs)))
    return {"verdict": result.verdict, "title": title, "sentences": sentences, **shapes}


def _with_more_inputs(result: Separability) -> str:
    outcome = {True: "can separate them", False: "still cannot", None: "may or may not separate them"}
    return f"Given {joined(result.names)}, a linear model {outcome[result.separable]}."
