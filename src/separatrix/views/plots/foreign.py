"""Other libraries' classifiers and data frames, known only through the methods that they offer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import narwhals
import numpy as np

from separatrix.arrays import Floats, Labels, Matrix
from separatrix.maths.scores import predicted, probabilities
from separatrix.views.plots.sample import Choice, Sample
from separatrix.views.plots.scorer import Scorer
from separatrix.views.wording import Vocabulary

_PROBED_ROWS = 200
_SUREST = 1e-12  # a probability is taken to be at least this far from 0 and 1


def frame_sample(frame: Any, y: Labels, choice: Choice, words: Vocabulary) -> tuple[Sample, Callable[[Floats], Any]]:
    """The chosen rows as numbers, with text as codes, and the way back from such numbers to a frame."""
    table = narwhals.from_native(frame, eager_only=True)[choice.indices]
    X, levels, first_rows = np.empty(table.shape), {}, {}
    for at, column in enumerate(table.iter_columns()):
        if column.dtype.is_numeric():
            X[:, at] = column.cast(narwhals.Float64).to_numpy()
        else:
            texts = np.array([str(value) for value in column.to_list()])
            names, first_rows[at], X[:, at] = np.unique(texts, return_index=True, return_inverse=True)
            levels[at] = names.tolist()

    def column_of(at: int, values: Floats) -> Any:
        if at not in levels:
            return values
        # Taken from the original column, so that a categorical type survives.
        codes = np.clip(np.rint(values), 0, len(levels[at]) - 1).astype(int)
        return narwhals.maybe_reset_index(table[:, at][first_rows[at][codes]])

    def as_frame(numbers: Floats) -> Any:
        columns = {name: column_of(at, numbers[:, at]) for at, name in enumerate(table.columns)}
        return narwhals.from_dict(columns, backend=table.implementation).to_native()

    return Sample(X, y[choice.indices], np.ones(len(X)), choice, words, levels), as_frame


def foreign_scorer(model: Any, classes: np.ndarray, sample: Sample, restore: Callable[[Matrix], Any]) -> Scorer:
    """The boundary always follows `predict`. Probabilities are shown only if they pass 0.5 on it."""

    def ask(method: str, X: Matrix) -> np.ndarray:
        return np.asarray(getattr(model, method)(restore(X)))

    def decisions(X: Matrix) -> Floats:
        scores = ask("decision_function", X).astype(float)
        return _ties_to_negative(scores.ravel()) if len(classes) == 2 else scores

    def log_odds(X: Matrix) -> Floats:
        logarithms = np.log(np.maximum(ask("predict_proba", X).astype(float), _SUREST))
        if len(classes) == 2:
            return _ties_to_negative(logarithms[:, 1] - logarithms[:, 0])
        return np.asarray(logarithms - logarithms.mean(axis=1, keepdims=True))

    def votes(X: Matrix) -> Floats:
        cast = np.where(ask("predict", X).reshape(-1, 1) == classes, 1.0, -1.0)
        return cast[:, 1] if len(classes) == 2 else cast

    def agrees(scores: Floats) -> bool:
        return scores.shape == chosen.shape and bool((predicted(scores) == predicted(chosen)).all())

    name = type(model.steps[-1][1] if hasattr(model, "steps") else model).__name__
    chosen, few = votes(sample.X), sample.X[:_PROBED_ROWS]
    has_probabilities = hasattr(model, "predict_proba")
    scorer = Scorer(name, votes, gives_log_odds=False, is_linear=False)
    follows_decisions = hasattr(model, "decision_function") and agrees(decisions(sample.X))
    if follows_decisions and (
        not has_probabilities or np.allclose(probabilities(decisions(few)), probabilities(log_odds(few)), atol=1e-5)
    ):
        scorer = replace(scorer, scores=decisions, gives_log_odds=has_probabilities)
    elif has_probabilities and agrees(log_odds(sample.X)):
        scorer = replace(scorer, scores=log_odds, gives_log_odds=True)
    elif follows_decisions:
        scorer = replace(scorer, scores=decisions)
    return replace(scorer, is_linear=sample.width > 2 and not sample.levels and _is_linear(scorer, few))


def _ties_to_negative(scores: Floats) -> Floats:
    """scikit-learn gives a score of exactly 0 to the negative class, and separatrix to the positive one."""
    return np.where(scores == 0, -np.finfo(float).tiny, scores)


def _is_linear(scorer: Scorer, X: Matrix) -> bool:
    """Whether the score halfway between two rows is the mean of theirs. That sees through any pipeline."""
    partners, scores = np.random.default_rng(0).permutation(X.shape[0]), scorer.scores(X)
    try:
        halfway = scorer.scores((X + X[partners]) / 2)
    except ValueError:  # an encoder that knows only the values that it was fitted on
        return False
    spread = np.ptp(scores)
    return bool(spread and np.abs(halfway - (scores + scores[partners]) / 2).max() <= 1e-5 * spread)
