"""Rosenblatt's perceptron: wherever y·z ≤ 0, add y·x to the weights and y to the intercept.

With more than two classes, each has weights of its own. Wherever a row's class does not have the highest score, x is
added to that class's weights, and taken from those of its best rival.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from operator import call
from typing import Any, NamedTuple

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Indices, Labels
from separatrix.kernels import helper, kernel
from separatrix.kernels.rows import (
    item_prefetch,
    kernel_view,
    read_only,
    row_dot,
    row_prefetch,
    row_start_prefetch,
    row_step,
)
from separatrix.maths.scores import margins, score_count
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.scaling import get_input_scaling
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.stats import ColumnStats
from separatrix.matrix.threads import in_order
from separatrix.training.result import History, Stop, Trained
from separatrix.training.settings import PerceptronSettings

_WORK = 4e8  # the default budget, in cells visited
_MOST_EPOCHS = 100_000
_EPOCHS_BEFORE_PROOF = 1000
_ROWS_PER_CALL = 2**16  # the kernel returns this often, so that Ctrl-C is heard
_TINY = 64  # with no more rows than this, the weights after every update compete to be the best
_MOST_RECORDED_NUMBERS = 2**22
_LOOKAHEAD = 4
# The mean squared length of a row on a common scale. The intercept's input is 1, so with much longer rows the
# intercept would learn too slowly for unbalanced classes.
_COMMON_SCALE_SQUARED_NORM = 4.0


class _State(NamedTuple):
    """Lines are held intercept first, in the user's units, and one after another if there are several."""

    line: Floats
    contender: Floats  # the line that this epoch began with; its errors are counted on the way
    best: Floats
    tally: Floats
    trail: Floats  # a row for each recorded update: epoch, row, line


class _Frame(NamedTuple):
    centre: Floats
    inverse_scale: Floats
    intercept: float  # the constant input: 1, or 0 for a line through the origin


_BEST_ERRORS, _CONTENDER_ERRORS, _MISTAKES, _UPDATES, _EPOCH = range(5)


@helper
def _is_wrong(signed_score: Any, intercept: float, slack: float) -> Any:
    return signed_score <= slack * (1 + abs(intercept))


@helper
def _judged(X: Any, row: int, label: Any, line: Floats, slack: float, classes: int | None) -> tuple[bool, int]:
    """Whether the row is wrong, and its best rival. `classes` is None for two, which share one line."""
    if classes is None:
        return _is_wrong((2.0 * label - 1) * (row_dot(X, row, line[1:]) + line[0]), line[0], slack), 0
    size, own, best, rival = len(line) // classes, 0.0, -np.inf, 0
    for other in range(classes):
        score = row_dot(X, row, line[other * size + 1 : (other + 1) * size]) + line[other * size]
        if other == label:
            own = score
        elif score > best:
            best, rival = score, other
    return _is_wrong(own - best, abs(line[label * size]) + abs(line[rival * size]), slack), rival


@helper
def _add_row(X: Any, row: int, step: float, frame: _Frame, line: Floats) -> None:
    """In standardised coordinates the step is along (x − centre) / scale."""
    line[0] += step * frame.intercept - row_step(X, row, step, frame.centre, frame.inverse_scale, line[1:])


@helper
def _copy(source: Floats, target: Floats) -> None:
    # Slice assignment would take Numba seconds to compile.
    for index in range(len(source)):
        target[index] = source[index]


@helper
def _keep_if_best(state: _State, line: Floats, errors: float) -> None:
    if errors <= state.tally[_BEST_ERRORS]:
        state.tally[_BEST_ERRORS] = errors
        _copy(line, state.best)


@kernel
def _sweep(
    X: Any,
    y: Labels,
    classes: int | None,
    row_weights: Floats,
    orders: Indices,
    frame: _Frame,
    rate: float,
    slack: float,
    judges: bool,
    is_tiny: bool,
    state: _State,
    mistakes: Floats,
) -> int:
    """Visit the rows in each of `orders`. Where `mistakes` has room, an order ends its epoch and is entered.

    Returns how many epochs ended, which is fewer than asked after one without a mistake.
    """
    line, contender, tally, trail = state.line, state.contender, state.tally, state.trail
    for epoch in range(len(orders)):
        order = orders[epoch]
        for position in range(len(order)):
            ahead = order[min(position + _LOOKAHEAD, len(order) - 1)]
            row_prefetch(X, ahead)
            row_start_prefetch(X, order[min(position + 2 * _LOOKAHEAD, len(order) - 1)])
            item_prefetch(y, ahead)
            row = order[position]
            label, weight = y[row], row_weights[row if len(row_weights) > 1 else 0]
            if judges:
                tally[_CONTENDER_ERRORS] += weight * _judged(X, row, label, contender, slack, classes)[0]
            if weight == 0 or rate == 0:
                continue
            is_wrong, rival = _judged(X, row, label, line, slack, classes)
            if not is_wrong:
                continue
            # The rule itself.
            if classes is None:
                _add_row(X, row, rate * weight * (2.0 * label - 1), frame, line)
            else:
                size = len(line) // classes
                _add_row(X, row, rate * weight, frame, line[label * size : (label + 1) * size])
                _add_row(X, row, -rate * weight, frame, line[rival * size : (rival + 1) * size])
            tally[_MISTAKES] += weight
            update = int(tally[_UPDATES])
            if update < len(trail):
                trail[update, 0], trail[update, 1] = tally[_EPOCH], row
                _copy(line, trail[update, 2:])
            tally[_UPDATES] += 1
            if is_tiny:
                errors = 0.0
                for other in range(len(y)):
                    wrong = _judged(X, other, y[other], line, slack, classes)[0]
                    errors += wrong * row_weights[other if len(row_weights) > 1 else 0]
                _keep_if_best(state, line, errors)
        if epoch < len(mistakes):
            if judges:
                _keep_if_best(state, contender, tally[_CONTENDER_ERRORS])
            _copy(line, state.contender)
            mistakes[epoch] = tally[_MISTAKES]
            tally[_CONTENDER_ERRORS] = tally[_MISTAKES] = 0
            tally[_EPOCH] += 1
            if mistakes[epoch] == 0:
                return epoch + 1
    return len(mistakes)


@dataclass(frozen=True)
class Update:
    epoch: int  # from 0
    row: int  # the index of the row that was wrong
    line: Floats  # intercept and weights afterwards, in the user's units; a column for each of several classes


class Rosenblatt:
    """A perceptron in training. It keeps the line with the fewest errors seen, besides the latest."""

    def __init__(
        self,
        width: int,
        standardization: Standardization | None = None,
        learning_rate: float = 1.0,
        record: bool = False,
        classes: int = 2,
        has_intercept: bool = True,
    ) -> None:
        self._scores, self._has_intercept = score_count(classes), has_intercept
        self.standardization = standardization or Standardization(np.zeros(width), np.ones(width))
        self.learning_rate = learning_rate
        # Standardising rounds, so a row that lies on the line may seem a hair's breadth to its right side.
        self._slack = 0.0 if standardization is None else 1e-12
        self._next_order: Indices = np.empty(0, np.int64)
        line = np.zeros((width + 1) * self._scores)
        trail = np.empty((_MOST_RECORDED_NUMBERS // (len(line) + 2) if record else 0, len(line) + 2))
        self._state = _State(line, line.copy(), line.copy(), np.array([np.inf, 0, 0, 0, 0]), trail)

    def resume_from(self, line: Floats) -> None:
        """Go on from this line, forgetting which was the best so far."""
        state, line = self._state, line.T.ravel()
        tally = np.array([np.inf, 0, 0, *state.tally[_UPDATES:]])
        self._state = _State(line.copy(), line.copy(), line.copy(), tally, np.require(state.trail, requirements="W"))

    def _shaped(self, line: Floats) -> Floats:
        return (line if self._scores == 1 else line.reshape(self._scores, -1).T).copy()

    @property
    def line(self) -> Floats:
        return self._shaped(self._state.line)

    @property
    def update_count(self) -> int:
        return int(self._state.tally[_UPDATES])

    @property
    def updates(self) -> list[Update]:
        trail = self._state.trail[: self.update_count]
        return [Update(int(entry[0]), int(entry[1]), self._shaped(entry[2:])) for entry in trail]

    def visit(
        self, chunk: Chunk, orders: Indices, ends_epoch: bool = True, learn: bool = True, judges: bool = True
    ) -> Floats:
        """Returns the weight of the mistakes in each epoch that ended."""
        centre, rate = self.standardization.centre, self.learning_rate if learn else 0.0
        equal_weights = not chunk.weights.strides[0]
        mistakes = np.empty(len(orders) if ends_epoch else 0)
        # The kernel leaves sparse rows uncentred, so they are shifted here and the lines with them.
        origin = np.zeros_like(centre) if isinstance(chunk.X.values, np.ndarray) else centre
        lines = [line for kept in self._state[:3] for line in kept.reshape(self._scores, -1)] if origin.any() else []
        for line in lines:
            line[0] += origin @ line[1:]
        ended = _sweep(
            kernel_view(chunk.X.shifted(origin).values),
            read_only(chunk.y),
            None if self._scores == 1 else self._scores,
            read_only(chunk.weights[:1].copy() if equal_weights else chunk.weights),
            orders,
            _Frame(read_only(centre), 1 / self.standardization.scale, float(self._has_intercept)),
            float(rate),
            self._slack,
            judges,
            ends_epoch and len(chunk.y) <= _TINY,
            self._state,
            mistakes,
        )
        for line in lines:
            line[0] -= origin @ line[1:]
        return mistakes[:ended]

    def epochs(
        self, pieces: Iterable[Chunk], count: int, random: np.random.Generator | None, learn: bool = True
    ) -> Floats:
        """Several epochs at once if the rows are in one piece, or else one."""
        if isinstance(pieces, list) and len(pieces[0].y) > _ROWS_PER_CALL:
            return self._long_epoch(pieces[0], random, learn)
        if isinstance(pieces, list):
            return self.visit(pieces[0], _orders(len(pieces[0].y), count, random), learn=learn)
        for piece in pieces:
            self.visit(piece, _orders(len(piece.y), 1, random), ends_epoch=False, learn=learn)
        return self._end_epoch(piece)

    def _long_epoch(self, chunk: Chunk, random: np.random.Generator | None, learn: bool) -> Floats:
        """The rule is sequential, so a second core shuffles for the next epoch.

        It also judges the last epoch's line on sparse rows. A dense row is cheaper to judge while it is at hand.
        """
        line, rows = self.line, LocalRows(chunk)

        def wrong(part: Chunk) -> Floats:
            leads = margins(part.X.scores(line[1:]) + line[0], part.y)
            return np.array([part.weights @ _is_wrong(leads, np.abs(line[0]).max(), self._slack)])

        def assist() -> Floats:
            self._next_order = _orders(rows.count, 1, random)
            return rows.total(wrong) if rows.is_sparse else np.full(1, np.inf)

        if learn:
            order = self._next_order if self._next_order.size else _orders(rows.count, 1, random)
            mistakes, errors = in_order(call, [lambda: self.visit(chunk, order, judges=not rows.is_sparse), assist])
        else:
            mistakes, errors = np.zeros(1), rows.total(wrong)
        if errors[0] <= self._state.tally[_BEST_ERRORS]:
            self._state.tally[_BEST_ERRORS], self._state.best[:] = errors[0], line.T.ravel()
        return mistakes

    def release(self) -> None:
        """Let go of what only training needs."""
        self._next_order = np.empty(0, np.int64)

    def _end_epoch(self, piece: Chunk) -> Floats:
        return self.visit(piece, np.empty((1, 0), np.int64), learn=False)

    def best(self, pieces: Iterable[Chunk]) -> Floats:
        """The line with the fewest errors, after counting those of the latest."""
        self.epochs(pieces, 1, None, learn=False)
        return self._shaped(self._state.best)


def _orders(rows: int, epochs: int, random: np.random.Generator | None) -> Indices:
    orders = np.tile(np.arange(rows), (epochs, 1)) if epochs > 1 else np.arange(rows)[None, :]
    return orders if random is None else random.permuted(orders, axis=1, out=orders)


def create_perceptron(rows: Rows, stats: ColumnStats, settings: PerceptronSettings, class_count: int) -> Rosenblatt:
    """Return a perceptron with zero weights, which learns in the coordinates that `stats` and `settings` give."""
    standardization = get_input_scaling(stats, rows.is_sparse) if settings.standardize else None
    if standardization is not None and stats.scale_floor:
        factor = np.sqrt(rows.width / _COMMON_SCALE_SQUARED_NORM)
        standardization = replace(standardization, scale=factor * standardization.scale)
    return Rosenblatt(rows.width, standardization, settings.eta0, settings.record, class_count, stats.has_intercept)


def train_perceptron(
    rows: Rows,
    learner: Rosenblatt,
    max_epochs: int | None = None,
    random: np.random.Generator | None = None,
    keep_best: bool = True,
    is_hopeless: Callable[[], bool] = lambda: False,
    tolerance: float | None = None,
    patience: int = 5,
) -> Trained[Floats]:
    """Rows are visited in order unless `random` is given.

    With no `max_epochs`, the budget is a fixed amount of work, and `is_hopeless` is asked once on the way.
    With a `tolerance`, it stops once the share of mistakes has not fallen by that much for `patience` epochs.
    """
    budget = max_epochs or int(
        np.clip(_WORK / (rows.cells + 10 * rows.count) / score_count(len(rows.class_shares)), 10, _MOST_EPOCHS)
    )
    pieces = rows.pieces(mix_classes=random is not None)
    mistakes: list[float] = []
    stop = Stop.BUDGET
    while len(mistakes) < budget:
        pause = _EPOCHS_BEFORE_PROOF if len(mistakes) < _EPOCHS_BEFORE_PROOF else budget
        count = min(1 + len(mistakes), _ROWS_PER_CALL // rows.count or 1, min(pause, budget) - len(mistakes))
        mistakes += learner.epochs(pieces, count if tolerance is None else 1, random).tolist()
        if not mistakes[-1]:
            stop = Stop.NO_MISTAKES
            break
        earlier = min(mistakes[:-patience], default=np.inf) if tolerance is not None else np.inf
        if min(mistakes[-patience:]) >= earlier - (tolerance or 0) * rows.total_weight:
            stop = Stop.MISTAKES_LEVELLED
            break
        if max_epochs is None and len(mistakes) == _EPOCHS_BEFORE_PROOF and is_hopeless():
            stop = Stop.NOT_SEPARABLE
            break
        progress.report("Training the perceptron", len(mistakes) / budget)
    line = learner.best(pieces) if keep_best and stop != Stop.NO_MISTAKES else learner.line
    learner.release()
    history = History(np.array(mistakes) / rows.total_weight, stop, len(mistakes), learner.learning_rate)
    return Trained(line, history, tuple(update.line for update in learner.updates))
