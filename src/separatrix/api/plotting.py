"""The plotting functions. Each draws on `ax`, or else on a new pyplot figure, and returns the axes."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from separatrix.api.judging import HeldOut
from separatrix.arrays import Floats, Indices, Labels, Matrix
from separatrix.errors import InputError
from separatrix.estimators.base import Classifier
from separatrix.estimators.fitted import FittedModel
from separatrix.estimators.logistic import LogisticRegression
from separatrix.files import require_writable
from separatrix.maths.hyperplane import default_names
from separatrix.matrix.inputs import (
    as_matrix,
    column_names,
    host_vector,
    in_one_order,
    row_weights,
)
from separatrix.matrix.labels import as_numbers, distinct_labels, require_classes
from separatrix.matrix.layouts import is_dask
from separatrix.models.evaluation import Evaluation
from separatrix.models.path import LogisticPath
from separatrix.proofs.classes import ClassSeparability
from separatrix.proofs.fewest.result import FewestErrors
from separatrix.proofs.result import Separability
from separatrix.tables.quoting import listed
from separatrix.tables.spelling import Names
from separatrix.training.validation import require_count
from separatrix.views.plots.boundary import boundary_scene
from separatrix.views.plots.class_proof import class_proof_scene
from separatrix.views.plots.curves import cost_scene, cross_entropy_scene, sigmoid_scene, training_scene
from separatrix.views.plots.effect import effect_scene
from separatrix.views.plots.figure import figure_size
from separatrix.views.plots.foreign import foreign_scorer, frame_sample
from separatrix.views.plots.forest import MOST_TERMS, forest_scene
from separatrix.views.plots.gif import require_gif, save_gif
from separatrix.views.plots.held_out import calibration_scene, roc_scene
from separatrix.views.plots.hidden import hidden_scene
from separatrix.views.plots.painter import paint
from separatrix.views.plots.path import path_scene
from separatrix.views.plots.probe import probe_scene
from separatrix.views.plots.proof import fewest_scene, proof_rows, proof_scene, ringed_rows, witness_scene
from separatrix.views.plots.replay import MOST_FRAMES, training_frames
from separatrix.views.plots.sample import MOST_ROWS, Sample, choose_rows
from separatrix.views.plots.scene import Scene
from separatrix.views.plots.scorer import Scorer
from separatrix.views.probe import Sweep
from separatrix.views.summary import Summary
from separatrix.views.wording import Vocabulary


def plot_boundary(
    model: Any,
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    columns: Sequence[int | str] | None = None,
    max_rows: int = MOST_ROWS,
) -> Axes:
    """A fitted classifier's boundary and probabilities, or each class's region, with the rows and its mistakes on them.

    With more than two columns, a linear model is seen with its boundary edge-on, and any other in a slice
    along the two columns that matter most. `columns`, two names or indices, asks for a slice along those.
    Of more than `max_rows` rows, a sample is drawn.
    """
    require_count("max_rows", max_rows, optional=False)
    if not hasattr(model, "predict"):
        raise InputError(f"plot_boundary needs a fitted classifier first, not {type(model).__name__}.")
    X, y = in_one_order(X, y)
    # A model of a table makes terms of a frame's raw columns itself, as a pipeline does.
    if isinstance(model, Classifier) and not (model.model_.spec.array_columns is None and hasattr(X, "columns")):
        scorer, sample = Scorer.of(model.model_), _own_sample(model, X, y, max_rows)
    else:
        if isinstance(model, Classifier):  # the picture is about the positive class, which `model_` has last
            model = model._with_fitted(FittedModel(model.model_))
        classes = _classes(y, model)
        sample, restore = _foreign_sample(X, y, classes, max_rows)
        scorer = foreign_scorer(model, classes, sample, restore)
    return _drawn(boundary_scene(scorer, sample, None if columns is None else _two_columns(columns, sample)), ax)


def plot_hidden_space(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Where the last hidden layer of an `MLPClassifier` puts the rows. There, the boundary is straight."""
    if not (isinstance(model, Classifier) and model.kind == "mlp"):
        raise InputError(f"plot_hidden_space needs separatrix's MLPClassifier, not {type(model).__name__}.")
    return _drawn(hidden_scene(model.model_.network, _own_sample(model, *in_one_order(X, y))), ax)


def plot_cost(model: Any, y: Any, ax: Axes | None = None) -> Axes:
    """The cost by epoch, against that of always guessing the class share of y.

    `model` is one of ours, anything with a `loss_curve_`, or the mean cross-entropies themselves.
    """
    share = _shares(y, _classes(y))
    if isinstance(model, Classifier):
        return _drawn(training_scene(model.model_, share), ax)
    losses = getattr(model, "loss_curve_", model)
    if not np.iterable(losses):
        raise InputError(f"This {type(model).__name__} has no `loss_curve_`. Pass a list of losses.")
    return _drawn(cost_scene(np.array([float(loss) for loss in losses]), share), ax)


def plot_sigmoid(ax: Axes | None = None) -> Axes:
    """How a score becomes a probability."""
    return _drawn(sigmoid_scene(), ax)


def plot_cross_entropy(ax: Axes | None = None) -> Axes:
    """What a predicted probability costs, for either label."""
    return _drawn(cross_entropy_scene(), ax)


def plot_forest(model: Any, ax: Axes | None = None, *, max_terms: int = MOST_TERMS) -> Axes:
    """The odds ratios and intervals of a `LogisticRegression`, a report from `analyze`, or a summary."""
    require_count("max_terms", max_terms, optional=False)
    return _drawn(forest_scene(_summary_of(model, "plot_forest", "auto"), max_terms), ax)


def plot_effect(model: Any, column: str | None = None, ax: Axes | None = None) -> Axes:
    """The mean predicted probability along one column, with its band. By default, the column that has a spline."""
    return _drawn(effect_scene(_summary_of(model, "plot_effect", "wald"), column), ax)


def plot_roc(result: Any, ax: Axes | None = None) -> Axes:
    """The ROC curve, from `evaluate`, or from an estimator that `fit` returned with `cv` or `test`."""
    return _drawn(roc_scene(_evaluation_of(result)), ax)


def plot_calibration(result: Any, ax: Axes | None = None) -> Axes:
    """The observed share against the predicted probability, from the same as `plot_roc`."""
    return _drawn(calibration_scene(_evaluation_of(result)), ax)


def _summary_of(model: Any, picture: str, intervals: str) -> Summary:
    summary = (
        model.summary(intervals)
        if isinstance(model, LogisticRegression)
        else getattr(model, "summary", lambda: model)()
    )
    if not isinstance(summary, Summary):
        raise InputError(f"{picture} needs separatrix's LogisticRegression, not {type(model).__name__}.")
    return summary


def _evaluation_of(result: Any) -> Evaluation:
    if not isinstance(held_out := getattr(result, "held_out_", result), HeldOut):
        raise InputError("This picture needs held-out rows: pass `sx.fit(data, cv=5)`, or `sx.evaluate(model, X, y)`.")
    return held_out.evaluation


def plot_path(path: LogisticPath, ax: Axes | None = None) -> Axes:
    """Each weight against C, from what `logistic_path` returned."""
    if not isinstance(path, LogisticPath):
        raise InputError(f"plot_path needs the result of logistic_path, not {type(path).__name__}.")
    return _drawn(path_scene(path), ax)


def plot_probe(probes: Any, ax: Axes | None = None) -> Axes:
    """The held-out accuracy in each layer, beside that of shuffled labels, from what `probe` returned."""
    if not isinstance(sweep := getattr(probes, "sweep", None), Sweep):
        raise InputError(f"plot_probe needs the result of probe, not {type(probes).__name__}.")
    return _drawn(probe_scene(sweep), ax)


def plot_proof(
    result: Separability | ClassSeparability | FewestErrors,
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    sample_weight: Any = None,
    witness: bool = False,
) -> Axes:
    """What `check(X, y)` found: the widest margin, the rows that can be set apart, or the witness.

    A quasi-complete verdict has a witness too, which `witness=True` draws. A result of `fewest_errors` shows its
    line, with the wrong rows ringed. Rows go by their indices.
    """
    if isinstance(result, FewestErrors):
        keep = ringed_rows(result)
    else:
        keep = proof_rows(result) if isinstance(result, Separability) else np.array(result.witness or [], int)
    if not result.verify(X, y, sample_weight):
        raise InputError("This proof does not hold for these rows. Pass what `check` was given.")
    X, y, sample_weight = in_one_order(X, y, sample_weight)
    sample = _sample(X, y, _classes(y), column_names(X), keep=keep, weights=sample_weight)
    if isinstance(result, FewestErrors):
        return _drawn(fewest_scene(result, sample, None if result.is_weighted else "rows"), ax)
    if isinstance(result, ClassSeparability):
        return _drawn(class_proof_scene(result, sample), ax)
    if not witness:
        return _drawn(proof_scene(result, sample), ax)
    if result.meeting is None:
        raise InputError("The classes are separable, so there is no witness.")
    return _drawn(witness_scene(result.meeting, sample), ax)


def animate(model: Any, X: Any, y: Any, path: str | PathLike[str], *, max_frames: int = MOST_FRAMES) -> Path:
    """Write the training of a model that was fitted with `record=True` as a GIF, and return its path."""
    require_count("max_frames", max_frames, optional=False)
    require_gif(path := Path(path))
    require_writable(path)
    if not isinstance(model, Classifier):
        raise InputError(f"Only separatrix's own models record their training, not {type(model).__name__}.")
    fitted, (X, y) = model.model_, in_one_order(X, y)
    sample, share = _own_sample(model, X, y), _shares(y, fitted.classes)
    save_gif(training_frames(fitted, sample, share, getattr(model, "updates_", ()), most=max_frames), path)
    return path


def _drawn(scene: Scene, ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=figure_size([scene]), layout="constrained").add_subplot()
    return paint(scene, ax)


def _classes(y: Any, model: Any = None) -> np.ndarray:
    classes = np.asarray(model.classes_) if hasattr(model, "classes_") else distinct_labels(host_vector(y).ravel())
    require_classes(classes)
    return classes


def _numbered(y: Any, classes: np.ndarray) -> Labels:
    labels = host_vector(y).ravel()
    # A model from the command line knows its labels only as text.
    labels = labels.astype(str) if classes.dtype.kind == "U" else labels
    if not np.isin(labels, classes).all():
        raise InputError(f"y holds labels other than the model's, which are {listed(list(map(str, classes)))}.")
    return as_numbers(labels, classes)


def _shares(y: Any, classes: np.ndarray) -> Floats:
    return np.asarray(np.bincount(labels := _numbered(y, classes)) / len(labels))


def _labels_and_words(
    shape: tuple[int, ...], y: Any, classes: np.ndarray, names: Sequence[str]
) -> tuple[Labels, Vocabulary]:
    labels, target = _numbered(y, classes), getattr(y, "name", None)
    if len(labels) != shape[0]:
        raise InputError(f"X has {shape[0]:,} rows, but y has {len(labels):,} labels.")
    # A Dask array's name is that of its task.
    target = target if target and isinstance(target, str) and not is_dask(y) else "y"
    return labels, Vocabulary(names or default_names(shape[1]), target, tuple(map(str, classes)))


def _sample(
    X: Any,
    y: Any,
    classes: np.ndarray,
    names: Sequence[str],
    most: int = MOST_ROWS,
    keep: Indices | None = None,
    weights: Any = None,
) -> Sample:
    X = as_matrix(X)
    labels, words = _labels_and_words(X.shape, y, classes, names)
    weights = row_weights(weights, len(labels))
    return Sample.take(X, labels, weights, choose_rows(labels, weights, most, keep), words)


def _own_sample(model: Classifier, X: Any, y: Any, most: int = MOST_ROWS) -> Sample:
    return _sample(model._validate_new_rows(X), y, model.model_.classes, model.model_.spec.names, most)


def _foreign_sample(X: Any, y: Any, classes: np.ndarray, most: int) -> tuple[Sample, Callable[[Matrix], Any]]:
    """The sample, and how to hand rows like its own back to the model."""
    names = column_names(X)
    if not names or is_dask(X):
        return _sample(X, y, classes, names, most), lambda numbers: numbers
    labels, words = _labels_and_words(X.shape, y, classes, names)
    return frame_sample(X, labels, choose_rows(labels, most=most), words)


def _two_columns(columns: Sequence[int | str], sample: Sample) -> tuple[int, int]:
    names = list(sample.words.names)
    indices = [
        names.index(Names(names).require(each, "X has no column")) if isinstance(each, str) else each
        for each in columns
    ]
    if len(indices) != 2 or len(set(indices) & set(range(sample.width))) != 2:
        raise InputError(f"`columns` takes two different columns of the {sample.width:,}, by name or by index.")
    return indices[0], indices[1]
