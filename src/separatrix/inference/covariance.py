"""The cluster-robust covariance estimator: CR2 (Bell and McCaffrey), with Satterthwaite's degrees of freedom.

Groups, sampling weights and overdispersed trials all use it; without groups, each row is one.

Everything is in whitened parameters, in which the information matrix is the identity. Group g's share of it is
B = FᵀF, and CR2 multiplies the group's gradient by (I − B)^(−1/2). F has no more rows than there are parameters, so
no matrix of a group's size is formed, and the cost is linear in the rows.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from separatrix.arrays import Floats, Indices
from separatrix.matrix.folds import Sampling

# A direction with this leverage is determined by one group, whose residuals are then zero along it.
_SINGULAR_LEVERAGE = 1 - 1e-7
# An estimate "rests on a single group" when this fraction of its model-based variance lies in such directions.
MAX_SINGULAR_FRACTION = 0.05
# Below this leverage, (I − B)^(−1/2) equals I + B/2 to 4e-5, which needs no eigendecomposition.
_SMALL_LEVERAGE = 0.01
_MAX_STORED_VALUE_COUNT = 2**21  # of the factors F; the groups with the least leverage are summarized
_MAX_CROSS_TERM_GROUP_COUNT = 128  # the cross terms of the others change the degrees of freedom by under 1%
_MAX_CROSS_TERM_SIZE = 600  # groups × contrasts
_NORMAL_KURTOSIS = 3.0


class RowBatch(NamedTuple):
    """Rows in the order of their groups. A group may continue in the next batch."""

    group_ids: Indices
    factors: Floats  # of shape (rows, scores, parameters): FᵀF is the row's information
    gradients: Floats  # of shape (rows, parameters)

    def select(self, rows: slice) -> RowBatch:
        return RowBatch(self.group_ids[rows], self.factors[rows], self.gradients[rows])

    def append(self, other: RowBatch) -> RowBatch:
        group_ids = np.append(self.group_ids, other.group_ids)
        return RowBatch(
            group_ids, np.vstack([self.factors, other.factors]), np.vstack([self.gradients, other.gradients])
        )


class _GroupFactors(NamedTuple):
    """Groups of one padded size. The rows of each F are orthogonal, unless its leverages are taken as 0."""

    factors: Floats  # of shape (groups, rank, parameters)
    leverages: Floats  # of shape (groups, rank): the eigenvalues of B


@dataclass(frozen=True, eq=False)
class Sandwich:
    covariance: Floats  # in a singular direction, where CR2 is 0, it holds the model-based variance of 1
    group_count: int
    singular_directions: Floats  # orthonormal rows
    stored_groups: tuple[_GroupFactors, ...]

    @cached_property
    def factor(self) -> Floats:
        """The symmetric square root of the covariance."""
        variances, axes = np.linalg.eigh(self.covariance)
        return np.asarray(axes * np.sqrt(np.maximum(variances, 0)) @ axes.T)

    def compute_degrees_of_freedom(self, contrasts: Floats) -> float:
        """Return those of the Wishart distribution that matches the covariance of the rows of `contrasts`.

        For one row, they are Satterthwaite's; for several, those of Hotelling's T² (Tipton and Pustejovsky). The result
        is NaN if a combination of the contrasts rests on a single group.
        """
        if not np.isfinite(contrasts).all() or not contrasts.any(axis=1).all():
            return math.nan
        basis = np.linalg.qr((contrasts / np.abs(contrasts).max(axis=1, keepdims=True)).T)[0]
        contrast_count = basis.shape[1]
        if (
            len(self.singular_directions)
            and np.linalg.norm(self.singular_directions @ basis, 2) ** 2 > MAX_SINGULAR_FRACTION
        ):
            return math.nan
        loadings = [group.factors @ basis for group in self.stored_groups]
        traces = [np.einsum("grq,grq->g", loading, loading) for loading in loadings]
        variance = 0.0
        for loading, trace in zip(loadings, traces, strict=True):
            gram = loading @ loading.mT if loading.shape[1] < contrast_count else loading.mT @ loading
            variance += float(np.vdot(gram, gram) + trace @ trace)
        all_traces = np.concatenate([np.empty(0), *traces])
        if unstored_count := self.group_count - len(all_traces):
            variance += 2 * _NORMAL_KURTOSIS * (contrast_count - all_traces.sum()) ** 2 / unstored_count
        if len(all_traces):
            largest_count = min(
                _MAX_CROSS_TERM_GROUP_COUNT, _MAX_CROSS_TERM_SIZE // contrast_count + 1, len(all_traces)
            )
            is_largest = np.zeros(len(all_traces), bool)
            is_largest[np.argpartition(all_traces, -largest_count)[-largest_count:]] = True
            selections = np.split(is_largest, np.cumsum([len(trace) for trace in traces[:-1]], dtype=int))
            variance += self._sum_cross_terms(loadings, selections)
        degrees_of_freedom = contrast_count * (contrast_count + 1) / variance if variance > 0 else math.nan
        return float(np.minimum(degrees_of_freedom, self.group_count - 1))

    def _sum_cross_terms(self, loadings: Sequence[Floats], selections: list[np.ndarray]) -> float:
        """Return the part of the variance that comes from the correlation between different groups' residuals."""
        projections = np.concatenate(
            [
                (loading[selected] / np.sqrt(1 - group.leverages[selected, :, None])).mT @ group.factors[selected]
                for group, loading, selected in zip(self.stored_groups, loadings, selections, strict=True)
            ]
        )
        group_count, contrast_count, _ = projections.shape
        stacked = projections.reshape(group_count * contrast_count, -1)
        products = (stacked @ stacked.T).reshape(group_count, contrast_count, group_count, contrast_count)
        terms = np.einsum("gsht,gths->gh", products, products) + np.einsum("gshs->gh", products) ** 2
        np.fill_diagonal(terms, 0)
        return float(terms.sum())

    @cached_property
    def leverage_axes(self) -> tuple[Floats, Floats]:
        """Orthonormal columns that tell well and badly determined directions apart, and the degrees of freedom of each.

        They summarize the groups without holding their rows, so a saved model can give each prediction its own t.
        """
        concentration = 1e6 * self.singular_directions.T @ self.singular_directions
        for factors, leverages in self.stored_groups:
            weighted = (factors * np.sqrt(leverages / (1 - leverages))[:, :, None]).reshape(-1, factors.shape[2])
            concentration += weighted.T @ weighted
        axes = np.linalg.eigh(concentration)[1]
        return axes, np.array([self.compute_degrees_of_freedom(axis[None]) for axis in axes.T])


def estimate_sandwich(
    batches: Iterable[RowBatch], *, row_count: int, extra_meat: Floats | float = 0.0, is_jackknife: bool = False
) -> Sandwich:
    """`row_count` is the number of rows in all the batches. `extra_meat` is added to the covariance.

    With `is_jackknife`, the adjustment is (I − B)^(−1), which no correlation within groups can make too small.
    """
    covariance: Floats | float = extra_meat
    group_count = 0
    singular_directions = []
    stored_groups = []
    for factors, gradients in _collect_groups(batches):
        parameter_count = gradients.shape[1]
        factors, leverages = _diagonalize(factors)
        is_singular = leverages > _SINGULAR_LEVERAGE
        singular_directions.append(factors[is_singular])
        leverages[is_singular] = 0
        root = np.sqrt(1 - leverages)
        # (adjustment − 1) / λ, without the cancellation at 0. A singular direction is projected out.
        multipliers = np.where(is_singular, -1, 1 / (root**2 if is_jackknife else root * (1 + root)))
        adjusted = gradients + np.vecmat(multipliers * np.matvec(factors, gradients), factors)
        covariance = covariance + adjusted.T @ adjusted
        group_count += len(gradients)
        factors[is_singular] = 0
        # The leverages of all groups add up to at most the parameter count, which bounds the size of what is stored.
        is_small_design = row_count * parameter_count <= _MAX_STORED_VALUE_COUNT
        min_leverage = 0 if is_small_design else factors.shape[1] * parameter_count**2 / _MAX_STORED_VALUE_COUNT
        if (is_stored := np.einsum("grp,grp->g", factors, factors) >= min(min_leverage, 0.5)).any():
            stored_groups.append(_GroupFactors(factors[is_stored], leverages[is_stored]))
    singular = np.concatenate(singular_directions)
    return Sandwich(covariance + singular.T @ singular, group_count, singular, tuple(stored_groups))


def _collect_groups(batches: Iterable[RowBatch]) -> Iterator[tuple[Floats, Floats]]:
    """Yield whole groups of similar size: their stacked factors, padded with zeros, and their gradients."""
    pending: RowBatch | None = None
    for batch in batches:
        if pending is not None:
            # The last group of the previous batch may continue, so it is carried over, reduced by QR.
            start = int(np.searchsorted(pending.group_ids, pending.group_ids[-1]))
            if start:
                yield from _pad_groups(pending.select(slice(start)))
            batch = _reduce_group(pending.select(slice(start, None))).append(batch)
        pending = batch
    if pending is not None:
        yield from _pad_groups(pending)


def _reduce_group(group: RowBatch) -> RowBatch:
    """Return as few rows as have the information and the gradient of `group`."""
    _, score_count, parameter_count = group.factors.shape
    triangle = np.linalg.qr(group.factors.reshape(-1, parameter_count), mode="r")
    factors = np.pad(triangle, ((0, -len(triangle) % score_count), (0, 0))).reshape(-1, score_count, parameter_count)
    gradients = np.zeros((len(factors), parameter_count))
    gradients[0] = group.gradients.sum(axis=0)
    return RowBatch(group.group_ids[: len(factors)], factors, gradients)


def _pad_groups(batch: RowBatch) -> Iterator[tuple[Floats, Floats]]:
    starts = np.flatnonzero(np.diff(batch.group_ids, prepend=-1))
    if len(starts) == len(batch.group_ids):
        yield batch.factors, batch.gradients
        return
    sizes = np.diff(starts, append=len(batch.group_ids))
    gradients = np.add.reduceat(batch.gradients, starts)
    size_classes = np.ceil(np.log2(sizes))
    for size_class in np.unique(size_classes):
        members = np.flatnonzero(size_classes == size_class)
        offsets = np.arange(sizes[members].max())
        factors = batch.factors.take(starts[members, None] + offsets, axis=0, mode="clip")
        factors[offsets >= sizes[members, None]] = 0
        yield factors.reshape(len(members), -1, factors.shape[-1]), gradients[members]


def _diagonalize(factors: Floats) -> _GroupFactors:
    """Return factors of the same B with orthogonal rows, and the squared lengths of those rows."""
    _, rank, parameter_count = factors.shape
    squared_lengths = np.einsum("grp,grp->gr", factors, factors)
    if rank == 1:
        return _GroupFactors(factors.copy(), squared_lengths)
    if squared_lengths.sum(axis=1).max() < _SMALL_LEVERAGE:
        return _GroupFactors(factors.copy(), np.zeros_like(squared_lengths))
    if rank <= parameter_count:
        leverages, axes = np.linalg.eigh(factors @ factors.mT)
        return _GroupFactors(axes.mT @ factors, np.maximum(leverages, 0))
    leverages, axes = np.linalg.eigh(factors.mT @ factors)
    leverages = np.maximum(leverages, 0)
    return _GroupFactors(np.sqrt(leverages)[:, :, None] * axes.mT, leverages)


class MeanError(NamedTuple):
    variance: float
    degrees_of_freedom: float


def estimate_mean_error(deviations: Floats, weights: Floats, sampling: Sampling) -> MeanError:
    """Return the error of a weighted mean, from each row's deviation from it. This is CR2 for an intercept."""
    total_weight = float(weights.sum())
    fractions = weights / total_weight
    if sampling.groups is None and sampling.weights_are_counts:
        is_defined = total_weight > 1
        return MeanError(
            float(fractions @ deviations**2 / (total_weight - 1)) if is_defined else math.nan, total_weight - 1
        )
    groups = np.arange(len(weights)) if sampling.groups is None else sampling.groups
    leverages = np.bincount(groups, fractions)
    if leverages.max() > _SINGULAR_LEVERAGE:
        return MeanError(math.nan, math.nan)
    variance = np.sum(np.bincount(groups, fractions * deviations) ** 2 / (1 - leverages))
    cross_terms = leverages**2 / (1 - leverages)
    return MeanError(
        float(variance), float(1 / (leverages @ leverages + cross_terms.sum() ** 2 - cross_terms @ cross_terms))
    )


def compute_critical_value(level: float, degrees_of_freedom: Floats | float) -> Floats:
    """Return the two-sided quantile of Student's t: that of the normal for infinite degrees of freedom, NaN for NaN."""
    probability = (1 + level) / 2
    quantiles = stdtrit(degrees_of_freedom, probability)
    return np.asarray(np.where(np.isinf(degrees_of_freedom), ndtri(probability), quantiles))
