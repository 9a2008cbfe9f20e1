"""The objectives of many ridge fits, evaluated together: two matrix products with X serve them all."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from separatrix.arrays import Floats, Indices
from separatrix.kernels.batch import find_logistic_slopes, find_softmax_slopes
from separatrix.kernels.rows import read_only
from separatrix.maths.logistic import cross_entropy, cross_entropy_slope
from separatrix.maths.scores import score_count
from separatrix.maths.softmax import softmax_loss_and_slope
from separatrix.matrix.block import Block
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import LocalRows
from separatrix.training.batch.spectrum import Spectrum


class Members(NamedTuple):
    """For each fit: its row in the table of labels, its row in the table of weights, and its 1 / C."""

    targets: Indices
    folds: Indices
    strengths: Floats

    def take(self, chosen: Any) -> Members:
        return Members(self.targets[chosen], self.folds[chosen], self.strengths[chosen])


class Evaluated(NamedTuple):
    """A row for each fit. A point holds, for each score in turn, its intercept and then its weights."""

    points: Any
    values: Any
    gradients: Any
    curvatures: Any  # for each score, roughly the sum of the rows' second derivatives


@dataclass(frozen=True)
class BatchObjective:
    """Σ weight · loss + ½ strength · ‖w‖², with each score w·(x − centre) + b. All its arrays live where X does."""

    rows: LocalRows
    classes: int
    has_intercept: bool
    spectrum: Spectrum
    origin: Any  # is taken from the rows before any product, which would otherwise cancel away; or None
    centre: Any  # of the rows, after that
    labels: Any  # the tables, with a column for each row of X
    weights: Any
    members: Any = None

    @property
    def X(self) -> Block:
        return self.rows.whole.X

    @property
    def scores(self) -> int:
        return score_count(self.classes)

    def of(self, members: Members) -> BatchObjective:
        X, xp = self.X, self.X.xp
        placed = Members(*map(X.put, members, (xp.int64, xp.int64, X.precision), strict=True))
        return replace(self, members=placed)

    def _by_score(self, points: Any) -> tuple[Any, Any, Any]:
        """A row for each score of each fit: its intercept, its weights and its ridge."""
        xp = self.X.xp
        layers = xp.reshape(points, (-1, self.rows.width + 1))
        ridges = xp.broadcast_to(self.members.strengths[:, None], (points.shape[0], self.scores))
        return layers[:, :1], layers[:, 1:], xp.reshape(ridges, (-1, 1))

    def _joined(self, intercepts: Any, weights: Any) -> Any:
        xp = self.X.xp
        layers = xp.concat([intercepts * float(self.has_intercept), weights], axis=1)
        return xp.reshape(layers, (-1, self.scores * (self.rows.width + 1)))

    def evaluate(self, points: Any) -> Evaluated:
        xp, dtype, count = self.X.xp, points.dtype, points.shape[0]
        intercepts, weights, ridges = self._by_score(points)
        intercepts = intercepts[:, 0] - weights @ self.centre

        def of_chunk(chunk: Chunk) -> _Sums:
            X = chunk.X if self.origin is None else replace(chunk.X, values=self._shifted(chunk.X))
            X = replace(X, values=X.as_type(dtype))
            losses, errors = self._slopes(X.transposed_product(weights.T), intercepts, chunk)
            return _Sums(losses, xp.sum(errors, axis=1), xp.sum(xp.abs(errors), axis=1), errors @ X.values)

        sums = self.rows.total(of_chunk)
        pulls, totals = ridges * weights, sums.errors[:, None]
        penalties = xp.sum(xp.reshape(xp.astype(pulls * weights, xp.float64), (count, -1)), axis=1) / 2
        gradients = self._joined(totals, sums.products - totals * self.centre + pulls)
        # Where the probabilities are right, the mean of p·(1 − p) is half that of |p − y|.
        return Evaluated(points, sums.losses + penalties, gradients, xp.reshape(sums.sizes / 2, (count, -1)))

    def _shifted(self, X: Block) -> Any:
        return X.shifted(self.origin).values if self.rows.is_sparse else X.as_type(X.precision) - self.origin

    def _slopes(self, scores: Any, intercepts: Any, chunk: Chunk) -> tuple[Any, Any]:
        """Each fit's summed loss, and the weighted slopes in the scores, which they may overwrite."""
        xp, (targets, folds, _) = self.X.xp, self.members
        if self.rows.is_compiled:
            find_slopes = find_logistic_slopes if self.scores == 1 else find_softmax_slopes
            tables = read_only(self.labels), read_only(self.weights), read_only(targets), read_only(folds)
            return find_slopes(scores, intercepts, *tables, chunk.start), scores
        labels, weights = (
            xp.take(self.labels[:, chunk.span], targets, axis=0),
            xp.take(self.weights[:, chunk.span], folds, axis=0),
        )
        scores = scores + intercepts[:, None]
        if self.scores == 1:
            y = xp.astype(labels, scores.dtype)
            losses, errors = (
                cross_entropy(scores, y, xp),
                weights * cross_entropy_slope(xp.clip(scores, -60, 60), y, xp),
            )
        else:
            count, height = labels.shape
            by_class = xp.reshape(
                xp.permute_dims(xp.reshape(scores, (count, -1, height)), (1, 0, 2)), (self.scores, -1)
            )
            is_own = xp.arange(self.scores, dtype=labels.dtype, device=self.X.device)[:, None] == xp.reshape(
                labels, (-1,)
            )
            losses, errors = softmax_loss_and_slope(by_class, is_own, xp.reshape(weights, (-1,)), xp)
            losses = xp.reshape(losses, labels.shape)
            errors = xp.reshape(xp.permute_dims(xp.reshape(errors, (-1, count, height)), (1, 0, 2)), (-1, height))
        return xp.sum(xp.astype(losses * weights, xp.float64), axis=1), errors

    def solve(self, gradients: Any, curvatures: Any) -> Any:
        """With an approximate Hessian for each fit."""
        xp, curvatures = self.X.xp, self.X.xp.reshape(curvatures, (-1, 1)) + 1e-30
        intercepts, weights, ridges = self._by_score(gradients)
        steps = self._joined(intercepts / curvatures, self.spectrum.solve(weights, curvatures, ridges))
        if self.scores == 1:
            return steps
        # The classes' weights sum to zero at the optimum, so the steps keep them so.
        by_class = xp.reshape(steps, (steps.shape[0], self.scores, -1))
        return xp.reshape(by_class - xp.mean(by_class, axis=1, keepdims=True), steps.shape)


@dataclass
class _Sums:
    losses: Any
    errors: Any
    sizes: Any  # of the errors
    products: Any  # of the errors with X

    def __iadd__(self, other: _Sums) -> _Sums:
        self.losses += other.losses
        self.errors += other.errors
        self.sizes += other.sizes
        self.products += other.products
        return self
