"""The proof about several classes: the regions of scores that get every row right, or the rows that none can."""

from dataclasses import replace

import numpy as np

from separatrix.proofs.classes import ClassSeparability
from separatrix.views.plots.boundary import RESOLUTION, boundary_scene
from separatrix.views.plots.points import ring_marks, row_marks
from separatrix.views.plots.projection import spreading_columns
from separatrix.views.plots.sample import Sample
from separatrix.views.plots.scene import Scene
from separatrix.views.plots.scorer import Scorer
from separatrix.views.wording import sentences


def class_proof_scene(result: ClassSeparability, sample: Sample, resolution: int = RESOLUTION) -> Scene:
    """The sample must hold the witness's rows."""
    if result.separable and (found := result.coefficients) is not None:
        layer = found[1] if len(found) == 2 else found.T
        scorer = Scorer("Complete separation", lambda X: X @ layer[1:] + layer[0], gives_log_odds=False, is_linear=True)
        return replace(boundary_scene(scorer, sample, resolution=resolution), title=scorer.name)
    is_witness = np.isin(sample.choice.indices, result.witness or [])
    if sample.width == 1:
        x, y, points = sample.axis(0), sample.class_axis(), sample.points_by_class
    else:
        columns = spreading_columns(sample, is_witness | (not is_witness.any()))
        x, y, points = *map(sample.axis, columns), sample.columns(columns)
    caption = sentences(
        sample.choice.caption,
        "No linear scores get all the ringed rows right." * bool(is_witness.any()),
        f"Two of the {sample.width:,} {sample.noun} are shown." * (sample.width > 2),
    )
    marks = (*row_marks(sample, points), *ring_marks(points, is_witness, "witness"))
    return Scene(f"The verdict is {result.verdict}", caption, x, y, marks)
