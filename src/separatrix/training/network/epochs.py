"""Training a network on mini-batches, epoch after epoch: the rate's schedule, and when to stop."""

import math

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Indices, Labels
from separatrix.maths.scores import baseline_loss, predicted
from separatrix.maths.scores import losses as row_losses
from separatrix.matrix.rows import Rows
from separatrix.training.network.layers import Network
from separatrix.training.network.minibatch import MiniBatchLearner
from separatrix.training.result import History, Stop, Trained
from separatrix.training.settings import NetworkSettings

_LOWEST_RATE = 1e-6
# The default of `n_iter_no_change` spans at least this many epochs, and this many batches.
_MIN_IDLE_EPOCHS = 10
_MIN_IDLE_STEPS = 100
# Fractions of the loss of a model that ignores the columns. The noise of the batches stays below both.
_MAX_EXCESS_OVER_BASELINE = 0.02
_MAX_EXCESS_OVER_LOWEST = 0.25
# Times the loss of equal probabilities. Random initial weights stay below it.
_MAX_INITIAL_LOSS = 3.0


def train_on_batches(
    rows: Rows,
    total_weight: float,
    learner: MiniBatchLearner,
    random: np.random.Generator,
    settings: NetworkSettings,
) -> Trained[Network]:
    """Stops after some epochs without a gain of `tol`: in the held-out loss, if there is one.

    Unless a rate was given, it falls during a lull and towards the last epoch, which quiets the batches' noise.
    """
    first, easing, shuffle, record = learner.schedule, 1.0, settings.shuffle, settings.record
    held_out_share, tolerance = settings.held_out_share, settings.tol
    # Few rows make short epochs, so more of them are needed, and more before a lull means anything.
    steps_per_epoch = -(-rows.count // first.batch_size)
    max_epochs = settings.max_iter or max(200, 3000 // steps_per_epoch)
    max_idle_epochs = settings.n_iter_no_change or max(_MIN_IDLE_EPOCHS, _MIN_IDLE_STEPS // steps_per_epoch)
    plan = "constant" if first.adam else settings.learning_rate
    pieces, split_seed = rows.pieces(mix_classes=shuffle), int(random.integers(2**32))
    losses: list[float] = []
    held_out_losses: list[float] = []
    held_out_accuracies: list[float] = []
    best = learner.network.in_user_units(learner.standardization)
    path, lowest, idle_epochs, stop = [best], np.inf, 0, Stop.BUDGET
    for epoch in range(max_epochs):
        share = (1 + epoch * rows.count) ** -settings.power_t if plan == "invscaling" else easing
        if plan == "constant" and settings.learning_rate_init is None:
            easing *= 0.5 if 2 * idle_epochs >= max_idle_epochs else 1.0
            share = min(easing, 1.25 * ((max_epochs - epoch) / max_epochs) ** 1.3)
        learner.schedule = first._replace(learning_rate=share * first.learning_rate)
        training, held_out = np.zeros(2), np.zeros(3)  # summed loss, summed weight, and weight of correct rows
        for number, piece in enumerate(pieces):
            order: Indices = np.arange(len(piece.y))
            if held_out_share:
                kept, order = split_rows(piece.y, held_out_share, np.random.default_rng([split_seed, number]))
            if shuffle:
                random.shuffle(order)
            weight = float((piece.weights[order] if held_out_share else piece.weights).sum())
            training += learner.visit(piece, order, total_weight / rows.count), weight
            network = learner.network.in_user_units(learner.standardization)
            if held_out_share:
                test = piece.take(kept)
                scores = network.scores(test.X.values)
                is_correct = predicted(scores) == test.y
                held_out += test.weights @ row_losses(scores, test.y), test.weights.sum(), test.weights @ is_correct
        if not np.isfinite(training[0] + network.flat.sum()):
            stop = Stop.DIVERGED
            break
        losses.append(training[0] / training[1])
        if held_out[1]:
            held_out_losses.append(held_out[0] / held_out[1])
            held_out_accuracies.append(held_out[2] / held_out[1])
        watched = (held_out_losses or losses)[-1]
        if not held_out_losses or watched < lowest:
            best = network
        if record:
            path.append(network)
        idle_epochs, lowest = 0 if watched < lowest - tolerance else idle_epochs + 1, min(lowest, watched)
        if idle_epochs >= max_idle_epochs and plan == "adaptive" and learner.schedule.learning_rate > _LOWEST_RATE:
            easing, idle_epochs = easing / 5, 0
        if idle_epochs >= max_idle_epochs:
            stop = _classify_plateau(losses, rows.class_shares)
            if held_out_losses and stop != Stop.DIVERGED:
                stop = Stop.HELD_OUT_LOSS_ROSE
            break
        progress.report("Training the network", (epoch + 1) / max_epochs)
    learner.schedule, rate = first, first.learning_rate
    history = History(
        np.array(losses),
        stop,
        len(losses),
        rate,
        held_out_losses=np.array(held_out_losses),
        held_out_accuracies=np.array(held_out_accuracies),
    )
    return Trained(best, history, tuple(path) if record else ())


def _classify_plateau(losses: list[float], class_fractions: Floats) -> Stop:
    """Return why `losses` stopped falling: at a minimum, or no lower than a model that ignores the columns."""
    baseline = baseline_loss(class_fractions)
    class_count = len(class_fractions)
    has_risen = losses[-1] > min(losses) + _MAX_EXCESS_OVER_LOWEST * baseline
    if has_risen or losses[-1] > _MAX_INITIAL_LOSS * math.log(class_count):
        return Stop.DIVERGED
    if losses[-1] > (1 + _MAX_EXCESS_OVER_BASELINE) * baseline:
        return Stop.STALLED
    return Stop.CONVERGED


def split_rows(y: Labels, share: float, random: np.random.Generator) -> tuple[Indices, Indices]:
    """The indices of this share of each class, and those of the rest."""
    chosen = np.zeros(len(y), bool)
    for members in (np.flatnonzero(y == label) for label in np.unique(y)[::-1]):
        chosen[random.choice(members, min(round(share * len(members)), max(len(members) - 1, 0)), replace=False)] = True
    return np.flatnonzero(chosen), np.flatnonzero(~chosen)
