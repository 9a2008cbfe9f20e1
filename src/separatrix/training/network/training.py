"""Choosing how to train a network: full-batch second-order steps on small data, mini-batches on large."""

from dataclasses import replace

import numpy as np

from separatrix.matrix.rows import Rows
from separatrix.matrix.scaling import get_input_scaling
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.stats import ColumnStats
from separatrix.training.network import marquardt
from separatrix.training.network.architecture import choose_solver
from separatrix.training.network.epochs import split_rows, train_on_batches
from separatrix.training.network.layers import Network
from separatrix.training.network.marquardt import Batch
from separatrix.training.network.minibatch import MiniBatchLearner
from separatrix.training.network.restarts import SmallTraining
from separatrix.training.network.updates import Schedule
from separatrix.training.result import Trained
from separatrix.training.settings import NetworkSettings


def get_network_scaling(rows: Rows, stats: ColumnStats, settings: NetworkSettings) -> Standardization:
    """Return the coordinates in which the network learns: the raw columns, if `settings.standardize` is False."""
    if not settings.standardize:
        return Standardization(np.zeros(rows.width), np.ones(rows.width))
    return get_input_scaling(stats, rows.is_sparse)


def train_network(
    rows: Rows,
    stats: ColumnStats,
    settings: NetworkSettings,
    random: np.random.Generator,
    scores: int = 1,
    start: Network | None = None,
) -> Trained[Network]:
    if choose_solver(settings, rows, scores) == "lm":
        return _train_small(rows, stats, settings, random, scores, start)
    learner = new_learner(rows, stats, settings, random, scores, start)
    return train_on_batches(rows, stats.total_weight, learner, random, settings)


def new_learner(
    rows: Rows,
    stats: ColumnStats,
    settings: NetworkSettings,
    random: np.random.Generator,
    scores: int,
    start: Network | None,
) -> MiniBatchLearner:
    """`start` is in the user's units."""
    is_adam, standardization = settings.solver != "sgd", get_network_scaling(rows, stats, settings)
    # Adam moves every weight at the same pace, so a unit with many inputs needs a slower one.
    usual_rate = min(0.01, 0.04 / np.sqrt(max(rows.cells / rows.count, *settings.hidden))) if is_adam else 0.03
    schedule = Schedule(
        is_adam,
        settings.learning_rate_init or usual_rate,
        settings.beta_1 if is_adam and settings.beta_1 is not None else settings.momentum,
        settings.given_batch_size or 200,
        settings.nesterovs_momentum,
        settings.beta_2,
        settings.epsilon,
    )
    decay = min(1 / rows.total_weight, 1e-3) if settings.alpha is None else settings.alpha / rows.total_weight
    if start:
        return MiniBatchLearner(start.standardised(standardization), standardization, schedule, decay)
    start = Network.random(rows.width, settings.hidden, settings.activation, random, scores)
    return MiniBatchLearner(start, standardization, schedule, decay)


def _train_small(
    rows: Rows,
    stats: ColumnStats,
    settings: NetworkSettings,
    random: np.random.Generator,
    scores: int,
    start: Network | None,
) -> Trained[Network]:
    standardization = get_network_scaling(rows, stats, settings)
    chunk = rows.take(np.arange(rows.count))
    chunk = chunk.take(np.flatnonzero(chunk.weights))
    X = (chunk.X.dense() - standardization.centre) / standardization.scale
    kept, used = split_rows(chunk.y, settings.held_out_share, random)
    batch, held_out = (Batch(X[part], chunk.y[part], chunk.weights[part]) for part in (used, kept))
    training = SmallTraining(
        batch,
        settings.hidden,
        settings.activation,
        settings.alpha,
        random,
        settings.max_iter or marquardt.MAX_STEPS,
        settings.tol,
        held_out if len(kept) else None,
        settings.record,
        scores,
        settings.n_iter_no_change,
    )
    run = training.resumed(start.standardised(standardization)) if start else training.run()
    path = tuple(network.in_user_units(standardization) for network in run.path)
    return replace(run, parameters=run.parameters.in_user_units(standardization), path=path)
