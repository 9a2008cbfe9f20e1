"""Training as a series of scenes: the boundary at one moment, beside the cost up to then."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.models.model import Model
from separatrix.tables.features import FeatureSpec
from separatrix.training.perceptron import Update
from separatrix.views.plots.boundary import boundary_scene, slice_caption, slice_columns
from separatrix.views.plots.curves import training_scene
from separatrix.views.plots.geometry import vertical_line
from separatrix.views.plots.palette import POSITIVE
from separatrix.views.plots.products import in_original_columns
from separatrix.views.plots.sample import Sample
from separatrix.views.plots.scene import Polyline, Scene
from separatrix.views.plots.scorer import Scorer
from separatrix.views.wording import sentences

MOST_FRAMES = 40
_RESOLUTION = 110


@dataclass(frozen=True, eq=False)
class Frame:
    boundary: Scene
    cost: Scene


def spread_steps(count: int, most: int) -> list[int]:
    """At most `most` of `count` steps, closer together at the start, where training changes most."""
    if count <= most:
        return list(range(count))
    return [frame + round((count - most) * (frame / max(most - 1, 1)) ** 3) for frame in range(most)]


def training_frames(
    model: Model,
    sample: Sample,
    class_shares: Floats,
    updates: Sequence[Update] = (),
    spec: FeatureSpec | None = None,
    most: int = MOST_FRAMES,
) -> list[Frame]:
    """The last frame is the fitted model. A perceptron's path has a step for each of its `updates`."""
    if not model.path:
        raise InputError("This model did not record its training. Fit it with record=True.")

    def seen(shown: Model) -> tuple[Scorer, Sample]:
        scorer = Scorer.of(shown)
        return in_original_columns(scorer, sample, spec) if spec else (scorer, sample)

    (final, rows), cost = seen(model), training_scene(model, class_shares)
    # A projection would turn with the weights. A slice keeps the rows still while the boundary moves.
    columns = slice_columns(final, rows)
    caption = sentences(sample.choice.caption, slice_caption(rows.width))

    def frame(shown: Model, moment: str, epoch: float) -> Frame:
        scene = boundary_scene(*seen(shown), columns, _RESOLUTION)
        now = Polyline(vertical_line(epoch, cost.y), POSITIVE, 1.2)
        return Frame(
            replace(scene, title=f"{final.name}: {moment}", caption=caption),
            replace(cost, marks=(*cost.marks, now)),
        )

    frames = []
    for step in spread_steps(len(model.path), most - 1):
        epoch = updates[step].epoch + 1 if updates else step
        moment = f"update {step + 1:,}" if updates else f"epoch {step:,}"
        frames.append(frame(replace(model, network=model.path[step]), moment, epoch))
    return [*frames, frame(model, "fitted", model.history.epochs)]
