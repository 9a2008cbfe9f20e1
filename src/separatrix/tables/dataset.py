"""What every model is fitted to, whether it came from a file, a data frame or arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import Floats, Indices, Labels, Matrix
from separatrix.errors import option
from separatrix.matrix.folds import Sampling
from separatrix.matrix.inputs import as_rows, column_names, in_one_order, labelled
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats, column_stats
from separatrix.tables.features import FeatureSpec, Inputs
from separatrix.tables.options import DEFAULTS, ReadOptions
from separatrix.tables.spelling import Names, folded

if TYPE_CHECKING:
    from separatrix.proofs.classes import ClassSeparability
    from separatrix.proofs.result import Separability

UNNAMED = FeatureSpec(array_columns=())


@dataclass(frozen=True)
class ReadReport:
    """What was read from a table, for the user to check."""

    source: str = "the arrays"
    # From 1. A row of trials can be here twice.
    row_numbers: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    left_out: tuple[tuple[str, int], ...] = ()  # (reason, rows); each row is counted under its first reason
    columns_left_out: tuple[tuple[str, str], ...] = ()  # (column, reason)
    weight: str | None = None
    group: str | None = None
    notes: tuple[str, ...] = ()
    possible_group: str | None = None  # an identifier that repeats, where no group was named
    trials: str | None = None
    has_ordered_target: bool = False
    has_named_terms: bool = False  # a formula names every column of the model

    @property
    def rows_left_out(self) -> int:
        return sum(count for _, count in self.left_out)


@dataclass(frozen=True, eq=False)
class Dataset:
    X: Matrix  # without an intercept column
    y: Labels
    weights: Floats | None = None
    classes: np.ndarray = field(default_factory=lambda: np.arange(2))  # of two, the positive one is last
    spec: FeatureSpec = UNNAMED
    sampling: Sampling = field(default_factory=Sampling)
    target: str = "y"
    decimal: bool = False  # the numbers were typed as decimals, so a proof takes each at its shortest decimal
    options: ReadOptions = DEFAULTS
    report: ReadReport = field(default_factory=ReadReport)
    has_intercept: bool = True
    inputs: Inputs = field(default_factory=dict)  # for the spec's `inputs`
    rest_labels: tuple[str, ...] = ()  # with one label against the rest, the labels that make up the rest

    @classmethod
    def of_arrays(cls, X: Any, y: Any, weights: Any = None, decimal: bool = False) -> Dataset:
        X, y, weights = in_one_order(X, y, weights)
        return cls(*labelled(X, y, weights), FeatureSpec(array_columns=column_names(X)), decimal=decimal)

    @cached_property
    def rows(self) -> Rows:
        return as_rows(self.X, self.y, self.weights)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def counts(self) -> Floats | None:
        """The weights, if they are frequencies."""
        return self.weights if self.sampling.weights_are_counts else None

    @property
    def row_numbers(self) -> Indices:
        return self.report.row_numbers

    def reference_class(self, wanted: object = None) -> int:
        """The class that the others are compared with: the one asked for, or else the most frequent."""
        asked = [level for column, level in self.options.reference if folded(column) == folded(self.target)]
        if (wanted := next(iter(asked), None) if wanted is None else wanted) is None:
            return int(self.rows.class_shares.argmax())
        names = list(map(str, self.classes))
        return names.index(Names(names).require(str(wanted), f"{option('reference')}: the target has no class"))

    def column_stats(self) -> ColumnStats:
        return column_stats(self.rows) if self.has_intercept else column_stats(self.rows).through_origin()

    def separability(self, stats: ColumnStats | None = None) -> Separability | ClassSeparability:
        from separatrix.proofs.classes import ClassSeparability

        if len(self.classes) == 2 and self.has_intercept:
            return self.check(stats)
        words = self.spec.names, self.spec.categories
        return ClassSeparability(self.rows, stats or self.column_stats(), self.classes.tolist(), self.decimal, *words)

    def check(self, stats: ColumnStats | None = None) -> Separability:
        """Of two classes, by any hyperplane."""
        from separatrix.proofs.result import check_rows

        return check_rows(self.rows, self.decimal, self.spec.names, self.spec.categories, stats)

    def take(self, indices: Sequence[int] | Indices, weights: Floats | None = None) -> Dataset:
        """These rows. `weights`, if given, has an entry for each row of the whole dataset."""
        weights, at = self.weights if weights is None else weights, np.asarray(indices)
        return replace(
            self,
            X=self.X[at],
            y=self.y[at],
            weights=None if weights is None else weights[at],
            sampling=self.sampling.of_rows(at),
            report=ReadReport(),
            inputs={name: values[at] for name, values in self.inputs.items()},
        )

    def with_target(self, y: Labels, target: str) -> Dataset:
        """Another yes-or-no target, which shares these rows."""
        other = replace(self, y=y, target=target)
        vars(other)["rows"] = self.rows.with_labels(y)
        return other

    def against_the_rest(self, number: int) -> Dataset:
        label = str(self.classes[number])
        return replace(self, y=self.y == number, classes=np.array([f"not {label}", label]))

    def pair(self, negative: int, positive: int) -> Dataset:
        """The rows of these two classes."""
        both = self.take(np.flatnonzero((self.y == negative) | (self.y == positive)))
        return replace(both, y=both.y == positive, classes=self.classes[[negative, positive]])

    def with_normalized_weights(self) -> Dataset:
        """With sampling weights that average 1, so that their scale changes nothing."""
        if self.weights is None or self.sampling.weights_are_counts:
            return self
        weights = self.weights / self.weights.max()
        return replace(self, weights=weights * (np.count_nonzero(weights) / weights.sum()))
