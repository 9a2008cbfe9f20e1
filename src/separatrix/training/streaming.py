"""Training on a stream of batches, in coordinates that follow the statistics of all the rows so far."""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.arrays import Floats
from separatrix.matrix.rows import Rows
from separatrix.matrix.scaling import apply_column_scaling, get_input_scaling
from separatrix.matrix.stats import ColumnStats, merge_stats
from separatrix.training.network.epochs import train_on_batches
from separatrix.training.network.layers import Network
from separatrix.training.network.training import new_learner
from separatrix.training.result import Trained
from separatrix.training.settings import NetworkSettings

_TRAINED_STANDARD_DEVIATIONS = 2.0  # the latest values of a linear trend are 1.7 from its mean
_DRIFT_STANDARD_ERRORS = 2.0
_DRIFT_WEIGHT = 2.0  # so that a drifting column adds at most a quarter to the step in the intercept


@dataclass(frozen=True)
class StreamState:
    """What one batch passes to the next, besides the weights."""

    stats: ColumnStats | None = None  # of all the rows so far
    batch_stats: ColumnStats | None = None  # of the latest batch
    initial_layer: Floats | None = None  # the first layer, if the stream started from a trained model
    rng: np.random.Generator | None = None
    moments: Floats | None = None  # the running averages of a network's optimizer
    step_count: int = 0  # of that optimizer


def advance_stream(
    state: StreamState,
    rows: Rows,
    batch_stats: ColumnStats,
    network: Network | None,
    *,
    standardize: bool | str,
    has_categories: bool,
) -> tuple[StreamState, Network | None]:
    """Return `state` with the statistics of the batch `rows` added, and `network` adapted to the new scales."""
    previous = state.stats
    state = replace(state, batch_stats=batch_stats)
    stats = batch_stats if previous is None else merge_stats(previous, batch_stats)
    if not standardize:
        return replace(state, stats=stats), network
    # Choosing costs more than a small batch, so it is repeated only when the number of rows passes a power of 2.
    if previous is None or stats.counted_rows.bit_length() > previous.counted_rows.bit_length():
        stats = apply_column_scaling(rows, stats, standardize, has_categories)
    if previous is not None and network is not None:
        factors = _compute_shrink_factors(previous, stats, rows.is_sparse)
        anchor = _find_anchor(previous, batch_stats)
        layer = _shrink_layer(network.layers[0], state.initial_layer, factors, anchor)
        network = replace(network, layers=(layer, *network.layers[1:]))
    return replace(state, stats=stats), network


def _compute_shrink_factors(previous: ColumnStats, current: ColumnStats, is_sparse: bool) -> Floats:
    """Return each column's previous scale divided by its current one, where the scale has grown.

    A weight that was learned while its column barely varied is mostly noise, and is huge in the user's units. Later
    steps, on the larger scale, would be too small to undo it.
    """
    factors = get_input_scaling(previous, is_sparse).scale / get_input_scaling(current, is_sparse).scale
    # The scale of a column that has not varied yet is a placeholder, so its initial weights may also grow.
    return np.where(previous.deviation > 0, np.minimum(factors, 1.0), factors)


def _find_anchor(previous: ColumnStats, batch_stats: ColumnStats) -> Floats:
    """Return the point nearest to the batch mean whose scores the previous rows have trained, or else the origin."""
    if not batch_stats.has_intercept:
        return np.zeros_like(batch_stats.mean)
    reach = _TRAINED_STANDARD_DEVIATIONS * previous.deviation
    return np.clip(batch_stats.mean, previous.mean - reach, previous.mean + reach)


def _shrink_layer(layer: Floats, initial_layer: Floats | None, factors: Floats, anchor: Floats) -> Floats:
    """Return the first `layer`, with what the stream has added to each weight multiplied by `factors`.

    The intercepts keep the scores at the point `anchor` unchanged.
    """
    learned = layer[1:] if initial_layer is None else layer[1:] - initial_layer[1:]
    change = (factors - 1)[:, None] * learned
    return layer + np.vstack([-anchor @ change, change])


def widen_drifting_columns(stats: ColumnStats, batch_stats: ColumnStats) -> ColumnStats:
    """Return `stats` with a larger standard deviation for each column whose batch mean is off center beyond chance.

    Within a batch, such a column acts as a second intercept. It would multiply the perceptron's steps in the
    intercept, and with them the noise of its last weights.
    """
    offsets = np.abs(batch_stats.mean - stats.mean)
    chance_offsets = _DRIFT_STANDARD_ERRORS * stats.deviation / np.sqrt(batch_stats.counted_rows)
    drifts = np.maximum(offsets - chance_offsets, 0)
    return replace(stats, deviation=np.hypot(stats.deviation, _DRIFT_WEIGHT * drifts))


def train_network_epoch(
    rows: Rows, settings: NetworkSettings, score_count: int, start: Network | None, state: StreamState
) -> tuple[Trained[Network], StreamState]:
    """Return the network after one epoch of mini-batches from `start`, and `state` with the optimizer's averages."""
    assert state.stats is not None
    assert state.rng is not None
    learner = new_learner(rows, state.stats, settings, state.rng, score_count, start)
    if state.moments is not None:
        learner.restore_optimizer(state.moments, state.step_count)
    one_epoch = replace(settings, max_iter=1, early_stopping=False, learning_rate_init=learner.schedule.learning_rate)
    result = train_on_batches(rows, rows.total_weight, learner, state.rng, one_epoch)
    return result, replace(state, moments=learner.moments, step_count=learner.step_count)
