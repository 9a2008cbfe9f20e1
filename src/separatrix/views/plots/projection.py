"""Choosing two directions in which to show rows that have more."""

import numpy as np

from separatrix.arrays import Floats, Mask
from separatrix.maths.scores import probabilities
from separatrix.matrix.layouts import is_sparse
from separatrix.views.plots.sample import Sample
from separatrix.views.plots.scene import Axis
from separatrix.views.plots.scorer import Scorer

_POWER_STEPS = 15
_MOST_CANDIDATES = 40
_PROBED_ROWS = 100


def _comparable(values: Floats) -> Floats:
    """Centred columns of like spread, in which a rare level or a lone outlier does not dominate."""
    values = values / np.maximum(np.abs(np.nan_to_num(values)).max(axis=0), 1e-300)  # so that squares stay finite
    centred = np.nan_to_num(values - np.nan_to_num(values).mean(axis=0))
    spread = np.maximum(centred.std(axis=0), np.ptp(centred, axis=0) / 5)
    return np.asarray(centred / np.where(spread > 0, spread, 1))


def _distinct_counts(values: Floats) -> Floats:
    return np.asarray(1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0), float)


def edge_on(sample: Sample, across: Floats) -> tuple[Floats, Axis]:
    """Points with `across`, a linear function of the rows, as their first coordinate, and the second's axis.

    A hyperplane on which that function is constant is then seen edge-on, as a line, whatever the second
    coordinate is. So it is free to spread the rows out: it is the first principal component of what is left.
    """
    values, direction = sample.columns(sample.densest_columns), _comparable(across[:, None])[:, 0]
    # Left at full strength, the levels of a category would gather the rows into a few streaks.
    rest = _comparable(values) * np.where(_distinct_counts(values) > 2, 1, 0.3)
    rest -= np.outer(direction, direction @ rest / (direction @ direction or 1))
    heights = rest @ np.random.default_rng(0).normal(size=rest.shape[1])
    for _ in range(_POWER_STEPS):
        heights = rest @ (heights @ rest)
        heights /= np.abs(heights).max() or 1
    fitted = Axis.around("the main remaining variation", heights, 0.1)
    return np.column_stack([across, heights]), Axis(fitted.label, fitted.low, fitted.high, ticks=())


def influential_columns(scorer: Scorer, sample: Sample) -> tuple[int, int]:
    """The two columns whose loss would change the predictions most. Those with few values make poor axes."""
    values = sample.columns(sample.densest_columns)
    standard = _comparable(values)
    association = np.abs((np.unique(sample.y)[:, None] == sample.y) @ standard).max(axis=0)
    shortlist = np.sort(np.argsort(-association, kind="stable")[:_MOST_CANDIDATES])
    candidates = sample.densest_columns[shortlist]

    probed = np.linspace(0, len(sample.y) - 1, min(len(sample.y), _PROBED_ROWS)).astype(int)
    rows, copies = sample.X[probed], np.tile(np.arange(len(probed)), len(candidates))
    altered = rows[copies].tolil() if is_sparse(rows) else rows[copies]
    lost = np.repeat(candidates, len(probed))
    altered[np.arange(len(copies)), lost] = sample.typical[lost]
    after = scorer.scores(altered.tocsr() if is_sparse(rows) else altered)
    changes = probabilities(after).reshape(len(candidates), len(probed), -1) - probabilities(scorer.scores(rows))
    influence = np.abs(changes).sum(axis=2).mean(axis=1)

    distinct = _distinct_counts(values[:, shortlist])
    merit = (influence + 1e-9) * np.interp(distinct, [1, 2, 10], [0, 0.1, 1])
    first, second = np.sort(candidates[np.argsort(-merit, kind="stable")[:2]]).tolist()
    return first, second


def spreading_columns(sample: Sample, chosen: Mask) -> tuple[int, int]:
    """Two columns in which the chosen rows are well spread, and not along one line."""
    values = sample.columns(sample.densest_columns)
    own = _comparable(values[chosen])
    variety = _distinct_counts(values[chosen]) - 1 + _distinct_counts(values) / (len(values) + 1)
    first = int(variety.argmax())
    lengths = np.linalg.norm(own, axis=0)
    likeness = np.abs(own[:, first] @ own) / np.maximum(lengths * lengths[first], 1e-300)
    merit = variety * (1.01 - likeness)
    merit[first] = -1
    left, right = np.sort(sample.densest_columns[[first, int(merit.argmax())]]).tolist()
    return left, right
