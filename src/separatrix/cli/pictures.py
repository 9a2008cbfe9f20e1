"""The pictures that `fit` and `check` write."""

from pathlib import Path

import numpy as np

from separatrix.models.evaluation import Evaluation
from separatrix.models.fitting import Fit
from separatrix.proofs.classes import ClassSeparability
from separatrix.proofs.fewest.result import FewestErrors
from separatrix.proofs.result import Separability
from separatrix.tables.dataset import Dataset
from separatrix.views.fewest import counted_as
from separatrix.views.plots.boundary import boundary_scene
from separatrix.views.plots.class_proof import class_proof_scene
from separatrix.views.plots.curves import training_scene
from separatrix.views.plots.effect import effect_scene
from separatrix.views.plots.figure import require_format, save_scenes
from separatrix.views.plots.forest import forest_scene
from separatrix.views.plots.gif import require_gif, save_gif
from separatrix.views.plots.held_out import calibration_scene, roc_scene
from separatrix.views.plots.products import in_original_columns
from separatrix.views.plots.proof import fewest_scene, proof_rows, proof_scene, ringed_rows
from separatrix.views.plots.replay import training_frames
from separatrix.views.plots.sample import Sample
from separatrix.views.plots.scorer import Scorer
from separatrix.views.summary import Summary


def require_formats(*pictures: Path | None, animation: Path | None = None) -> None:
    for path in filter(None, pictures):
        require_format(path)
    if animation:
        require_gif(animation)


def draw_fit(fit: Fit, plot: Path | None, cost_plot: Path | None, animate: Path | None) -> None:
    model, dataset, share = fit.model, fit.dataset, fit.dataset.rows.class_shares
    if plot:
        shown = in_original_columns(Scorer.of(model), Sample.of(dataset), dataset.spec)
        save_scenes([boundary_scene(*shown)], plot)
    if cost_plot:
        save_scenes([training_scene(model, share)], cost_plot)
    if animate:
        updates = fit.learner.updates if fit.learner else ()
        save_gif(training_frames(model, Sample.of(dataset), share, updates, dataset.spec), animate)


def draw_summary(summary: Summary, forest: Path | None, effect_plot: Path | None, along: str | None) -> None:
    if forest:
        save_scenes([forest_scene(summary)], forest)
    if effect_plot:
        save_scenes([effect_scene(summary, along)], effect_plot)


def draw_held_out(evaluation: Evaluation, roc: Path | None, calibration: Path | None) -> None:
    if roc:
        save_scenes([roc_scene(evaluation)], roc)
    if calibration:
        save_scenes([calibration_scene(evaluation)], calibration)


def draw_check(
    dataset: Dataset, result: Separability | ClassSeparability, path: Path, fewest: FewestErrors | None
) -> None:
    if fewest and fewest.upper:
        scene = fewest_scene(
            fewest, Sample.of(dataset, keep=ringed_rows(fewest)), counted_as(dataset), dataset.row_numbers
        )
    elif isinstance(result, ClassSeparability):
        scene = class_proof_scene(result, Sample.of(dataset, keep=np.array(result.witness or [], int)))
    else:
        scene = proof_scene(result, Sample.of(dataset, keep=proof_rows(result)), dataset.row_numbers)
    save_scenes([scene], path)
