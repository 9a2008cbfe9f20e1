"""How far each row, or group of rows, moves the estimate. That gives robust errors and leave-one-out predictions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, starmap
from typing import cast

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.inference.covariance import RowBatch, Sandwich, estimate_sandwich
from separatrix.maths.logistic import sigmoid, sigmoid_slope
from separatrix.maths.scores import losses, probabilities, slopes
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.folds import Sampling
from separatrix.training.factoring import whitener
from separatrix.training.linear import LinearObjective
from separatrix.training.objective import LogisticObjective

_BATCH_VALUE_COUNT = 2**22


@dataclass(frozen=True)
class Influence:
    """At `point`, which is the objective's optimum, or Firth's estimate."""

    objective: LinearObjective
    point: Floats
    sampling: Sampling
    firth: bool = False

    @cached_property
    def scores(self) -> Floats:
        return self.objective.rows.vector(self.objective.scorer(self.point))

    @cached_property
    def _errors(self) -> Floats:
        return slopes(self.scores, self.objective.rows.labels)

    @cached_property
    def whitener(self) -> Floats:
        return whitener(self.objective.hessian_factor(self.point))

    def _leverages(self, root: Floats) -> Floats:
        standardization, padded = self.objective.standardization, self.objective.padded(root)
        return self.objective.rows.vector(lambda chunk: chunk.X.leverages(standardization, padded))

    @cached_property
    def _extra_weights(self) -> Floats:
        """Firth's penalty adds each row's hat value in observations, half of each class."""
        return np.asarray(self.objective.rows.weights * sigmoid_slope(self.scores) * self._leverages(self.whitener))

    def _score_changes(self, root: Floats) -> Callable[[Chunk], Iterator[tuple[slice, Floats]]]:
        """Some rows at a time: where they lie, and how each of their scores changes along each column of `root`."""
        objective, scores = self.objective, self.objective.loss.scores
        standardization, padded = objective.standardization, objective.padded(root.reshape(len(objective.free), -1))

        def of_chunk(chunk: Chunk) -> Iterator[tuple[slice, Floats]]:
            for span, part in chunk.X.in_parts(padded.shape[1]):
                changes = part.products(standardization, padded[1:]) + padded[0]
                yield slice(chunk.start + span.start, chunk.start + span.stop), changes.reshape(part.height, scores, -1)

        return of_chunk

    def _row_gradients(self, root: Floats) -> Callable[[Chunk], Iterator[tuple[slice, Floats]]]:
        """Likewise, the gradients of their losses."""
        changes, pulls = (
            self._score_changes(root),
            self.objective.rows.weights[:, None] * self._errors.reshape(len(self._errors), -1),
        )
        return lambda chunk: ((span, np.einsum("ik,ikj->ij", pulls[span], own)) for span, own in changes(chunk))

    def _by_row(self, root: Floats, work: Callable[[slice, Floats], Floats]) -> Floats:
        changes = self._score_changes(root)
        return self.objective.rows.vector(lambda chunk: np.concatenate(list(starmap(work, changes(chunk)))))

    def _group_gradients(self, groups: Indices, root: Floats) -> Floats:
        """A row for each group."""
        gradients = self._row_gradients(root)

        def summed(span: slice, own: Floats) -> tuple[Indices, Floats]:
            from scipy.sparse import csr_array

            present, places = np.unique(groups[span], return_inverse=True)
            return present, csr_array((np.ones(len(places)), (places, np.arange(len(places))))) @ own

        sums = np.zeros((groups.max() + 1, root.shape[1]))
        for present, part in chain(*self.objective.rows.map(lambda chunk: list(starmap(summed, gradients(chunk))))):
            sums[present] += part
        return sums

    def estimate_sandwich(self) -> Sandwich:
        """Return the robust covariance, in the parameters that `whitener` maps to the objective's."""
        extra_meat: Floats | float = 0.0
        if self.firth:
            # Separated rows have next to no errors, which would make their terms look certain.
            p = sigmoid(self.scores)
            variances = self._extra_weights * (p**2 + (1 - p) ** 2) / 2
            objective = cast(LogisticObjective, self.objective)
            extra_meat = objective.gram_in_basis(lambda chunk: variances[chunk.span], self.whitener)
        row_count = self.objective.rows.count * self.objective.loss.scores
        return estimate_sandwich(self._generate_row_batches(), row_count=row_count, extra_meat=extra_meat)

    def _generate_row_batches(self) -> Iterator[RowBatch]:
        objective = self.objective
        score_count = objective.loss.scores
        indices = group_ids = objective.rows.counted_indices()
        if self.sampling.groups is not None:
            # In the order of their first rows, so that a batch needs few of the chunks of a table on disk.
            _, first_rows, groups = np.unique(self.sampling.groups[indices], return_index=True, return_inverse=True)
            order = np.argsort(first_rows[groups], kind="stable")
            indices = indices[order]
            group_ids = first_rows[groups][order]
        basis = objective.padded(self.whitener.reshape(len(objective.free), -1))
        batch_size = max(_BATCH_VALUE_COUNT // max(basis.shape), 2 * len(self.whitener))
        for start in range(0, len(indices), batch_size):
            rows = indices[start : start + batch_size]
            chunk = objective.rows.take(rows)
            changes = chunk.X.products(objective.standardization, basis[1:]) + basis[0]
            changes = changes.reshape(len(rows), score_count, -1)
            gradients = np.vecmat(chunk.weights[:, None] * self._errors[rows].reshape(len(rows), -1), changes)
            if score_count == 1:
                curvatures = sigmoid_slope(self.scores[rows])[:, None]
            else:
                curvatures = probabilities(self.scores[rows])
                changes -= np.vecmat(curvatures, changes)[:, None]
            changes *= np.sqrt(chunk.weights[:, None] * curvatures)[:, :, None]
            yield RowBatch(group_ids[start : start + batch_size], changes, gradients)

    def training_loss(self) -> float:
        return self._mean_loss(self.scores)

    def _mean_loss(self, scores: Floats) -> float:
        rows = self.objective.rows
        return float(np.average(losses(scores, rows.labels), weights=rows.weights))

    def leave_one_out_loss(self) -> float:
        """The mean loss of each unit under a fit without it, which one Newton step from this fit approximates."""
        groups, weights, root, scores = self.sampling.groups, self.objective.rows.weights, self.whitener, self.scores
        # Without a row that alone decides a weight, the step would be infinite, but Firth's estimate stays finite.
        least_kept = 0.1 if self.firth else 1e-9
        left_out = np.minimum(weights, 1) if self.sampling.weights_are_counts else weights
        if groups is not None:
            gradients = self._group_gradients(groups, root)
            moves = self._by_row(root, lambda span, changes: np.einsum("ikj,ij->ik", changes, gradients[groups[span]]))
            # The group's share of the curvature along its own step, which leaves with it.
            curvature = np.bincount(groups, weights * _curvature_along(scores, moves))
            own_share = (curvature / np.maximum(np.vecdot(gradients, gradients), 1e-300))[groups]
            moves = (moves / np.maximum(1 - own_share, least_kept)[:, None]).reshape(scores.shape)
        elif scores.ndim == 1:
            leverages = left_out * self._leverages(root)
            moves = self._errors * leverages / np.maximum(1 - sigmoid_slope(scores) * leverages, least_kept)
        else:
            moves = self._by_row(root, partial(_moves_of_several, probabilities(scores), self._errors, left_out))
        return self._mean_loss(scores + moves)


def _curvature_along(scores: Floats, moves: Floats) -> Floats:
    if scores.ndim == 1:
        return np.asarray(sigmoid_slope(scores) * moves[:, 0] ** 2)
    p = probabilities(scores)
    return np.asarray(np.vecdot(p, (moves - np.vecdot(p, moves)[:, None]) ** 2))


def _moves_of_several(chances: Floats, errors: Floats, left_out: Floats, span: slice, changes: Floats) -> Floats:
    """As for two classes, with a small matrix for each row's leverage, and another for its curvature."""
    p, leverages = chances[span], left_out[span, None, None] * changes @ changes.mT
    own_share = p[:, :, None] * (leverages - p[:, None, :] @ leverages)
    kept = (1 + 1e-9) * np.eye(p.shape[1]) - own_share
    return np.asarray((leverages @ np.linalg.solve(kept, errors[span, :, None]))[:, :, 0])
