"""Which rows belong together, and cutting the rows into folds that respect it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import cycle, islice

import numpy as np

from separatrix.arrays import Floats, Indices, Labels
from separatrix.errors import InputError
from separatrix.matrix.hashing import equal_rows, maybe_equal_rows
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import spread_indices

_MOST_DRAWN = 10**9 - 1  # NumPy's limit for drawing without replacement


class GroupKind(Enum):
    """The rows of any group share a fold. The kind says what the groups mean for standard errors."""

    CLUSTERS = auto()  # errors are robust to them
    COPIES = auto()  # equal rows, which change no error of a coefficient
    TRIALS = auto()  # the two outcomes of a row of trials; errors are robust if the counts are overdispersed


@dataclass(frozen=True, eq=False)
class Sampling:
    """How the rows were collected."""

    groups: Indices | None = None  # for each row, its group's number from 0
    weights_are_counts: bool = True  # or else sampling weights, whose scale means nothing
    group_kind: GroupKind = GroupKind.CLUSTERS

    @property
    def group_description(self) -> str:
        """The plural noun for the groups in a message."""
        return "rows of trials" if self.group_kind == GroupKind.TRIALS else "groups of rows"

    @property
    def needs_robust_errors(self) -> bool:
        return not self.weights_are_counts or (self.groups is not None and self.group_kind == GroupKind.CLUSTERS)

    def of_rows(self, rows: Indices) -> Sampling:
        return self if self.groups is None else replace(self, groups=numbered(self.groups[rows]))

    def with_copies_grouped(self, rows: Rows) -> Sampling:
        """Unless groups are known, or the equal rows may well be different cases that happen to agree."""
        if self.groups is not None:
            return self
        counts = rows.weights if self.weights_are_counts else np.sign(rows.weights)
        if not _are_repeats_common(maybe_equal_rows(rows), counts):
            return self
        groups = equal_rows(rows)
        return replace(self, groups=groups, group_kind=GroupKind.COPIES) if _are_copies(rows, groups, counts) else self


def numbered(values: np.ndarray) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def _are_repeats_common(groups: Indices, counts: Floats) -> bool:
    return bool(np.count_nonzero(np.bincount(groups, counts)) <= 0.99 * counts.sum())


def _are_copies(rows: Rows, groups: Indices, counts: Floats) -> bool:
    """Copies are many, agree in their label, and are far more than the columns would give by chance."""
    if not _are_repeats_common(groups, counts):
        return False
    total = counts.sum()
    sizes, shares = np.bincount(groups, counts), np.bincount(rows.labels, counts) / total
    alike = np.bincount(numbered(groups * len(shares) + rows.labels), counts) / total
    sizes = sizes / total
    pairs = sizes @ sizes - 1 / total  # of equal rows, as a share of all pairs
    if sizes @ sizes - alike @ alike > pairs * (1 - shares @ shares) / 4:  # a quarter of what strangers show
        return False
    counted = np.flatnonzero(counts)
    chosen = counted[spread_indices(len(counted), 1000)]
    X, shares = rows.take(chosen).X.on_host(), counts[chosen] / counts[chosen].sum()
    if not isinstance(X, np.ndarray):
        X = X[:, np.argsort(-np.bincount(X.indices))[:500]].toarray()
    # The chance that two rows agree in every column, were the columns independent.
    chance = np.prod([np.sum(np.bincount(numbered(column), shares) ** 2) for column in X.T[:500]])
    return bool(pairs > 20 * chance)


@dataclass(frozen=True, eq=False)
class Folds:
    """For each fold, how much of each row's weight it trains on, and how much it is scored on.

    A row with a frequency weight may be in both parts, with some of its weight in each.
    """

    training: Floats
    held_out: Floats

    def __len__(self) -> int:
        return len(self.held_out)

    @classmethod
    def make_random(
        cls, rows: Rows, sampling: Sampling, fold_count: int, seed: int, *, limit: int | None = None
    ) -> Folds:
        """Return stratified folds that keep each group whole. With `limit`, only that many of them are made."""
        weights = rows.weights
        held_out = np.array(
            list(islice(_draw_held_out_weights(rows.labels, weights, sampling, fold_count, seed), limit))
        )
        return cls(np.where(held_out < weights * (1 - 1e-12), weights - held_out, 0), held_out)

    @classmethod
    def from_indices(cls, rows: Rows, splits: Sequence[tuple[np.ndarray, np.ndarray]]) -> Folds:
        """`splits` holds the training indices and the held-out indices of each fold, as from a splitter."""
        indices = np.arange(rows.count)
        parts = [
            [np.bincount(indices[part], minlength=rows.count) * rows.weights for part in split] for split in splits
        ]
        if not parts or not all(weights.any() for split in parts for weights in split):
            raise InputError("The folds must each have some rows to train on, and some to hold out.")
        return cls(*np.array(parts).swapaxes(0, 1))

    def split_rows(self, rows: Rows) -> list[tuple[Rows, Rows]]:
        """Return each fold's training rows and held-out rows. They share X, and differ in their weights."""
        return [
            (rows.with_weights(training), rows.with_weights(held_out))
            for training, held_out in zip(self.training, self.held_out, strict=True)
        ]


def _draw_held_out_weights(y: Labels, weights: Floats, sampling: Sampling, folds: int, seed: int) -> Iterator[Floats]:
    random = np.random.default_rng(seed)
    if sampling.groups is not None:
        if (group_count := np.count_nonzero(np.bincount(sampling.groups, weights))) < folds:
            raise InputError(f"Cannot make {folds} folds of {group_count:,} {sampling.group_description}.")
        fold_of_row = _group_folds(y, weights, sampling.groups, folds, random)[sampling.groups]
        return (weights * (fold_of_row == fold) for fold in range(folds))
    counts = np.ceil(weights) if sampling.weights_are_counts else np.sign(weights)
    if counts.sum() < folds:
        raise InputError(f"Cannot make {folds} folds of {counts.sum():,.0f} rows.")
    each = np.divide(weights, counts, out=np.zeros(len(y)), where=counts > 0)
    return (each * part for part in _dealt(y, counts, folds, random))


def _dealt(y: Labels, counts: Floats, folds: int, random: np.random.Generator) -> Iterator[Floats]:
    """A row of count 3 is dealt out as three rows would be."""
    left, classes = counts.copy(), [np.flatnonzero(y == label) for label in np.unique(y)[::-1]]
    for remaining in range(folds, 0, -1):
        part = np.zeros(len(y))
        # The classes round up and down in turn, so that no fold is empty.
        for members, rounded in zip(classes, cycle((np.ceil, np.floor))):
            wanted = rounded((own := left[members]).sum() / remaining)
            if own.sum() > _MOST_DRAWN:
                part[members] = own / remaining
            elif wanted or (own.any() and not part.any()):
                part[members] = random.multivariate_hypergeometric(own.astype(np.int64), int(wanted or 1))
        left -= part
        yield part


def _group_folds(y: Labels, weights: Floats, groups: Indices, folds: int, random: np.random.Generator) -> Indices:
    """Groups that are alike in class and in size are dealt to different folds."""
    sizes = np.bincount(groups, weights)
    mean_label = np.bincount(groups, weights * y) / np.maximum(sizes, 1e-300)
    size_class = np.floor(np.log2(np.maximum(sizes / sizes.mean(), 1)))
    order = np.lexsort((random.random(len(sizes)), size_class, np.ceil(2 * mean_label), sizes == 0))
    fold_of_group = np.empty(len(sizes), np.int64)
    fold_of_group[order] = np.arange(len(sizes)) % folds
    return fold_of_group
