"""The rows that a picture shows: all of them, or a sample that says it is one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Self

import numpy as np
from rich.cells import cell_len, set_cell_size

from separatrix.arrays import Floats, Indices, Labels, Matrix
from separatrix.matrix.inputs import as_rows
from separatrix.matrix.layouts import is_sparse
from separatrix.tables.dataset import Dataset
from separatrix.tables.spelling import unique_names
from separatrix.views.plots.scene import Axis
from separatrix.views.wording import Vocabulary, as_column, number

MOST_ROWS = 1000
_RARE_CLASS_SHARE = 0.05
_MOST_DENSE_COLUMNS = 500
_LONGEST_NAME = 36


def shortened(name: str, most: int = _LONGEST_NAME) -> str:
    """From the middle, because long names tend to differ at their ends. A Korean or Chinese character counts as two."""
    if cell_len(name) <= most:
        return name
    return f"{set_cell_size(name, most // 2).rstrip()}…{set_cell_size(name[::-1], most // 2 - 1).rstrip()[::-1]}"


def short_labels(names: Sequence[str], most: int = _LONGEST_NAME) -> list[str]:
    """Names that would come out alike show the part in which they differ."""
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(shortened(name, most), []).append(name)
    labels = {}
    for label, group in alike.items():
        start = max(_shared_start(group) - most // 8, 0)
        end = max(_shared_start([name[::-1] for name in group]) - most // 8, 0)
        for name in group:
            middle = f"{'…' * bool(start)}{name[start : len(name) - end]}{'…' * bool(end)}"
            labels[name] = label if len(group) == 1 else shortened(middle, most)
    return unique_names(map(labels.__getitem__, names))


def _shared_start(names: Sequence[str]) -> int:
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))


def column_label(name: str, most: int = _LONGEST_NAME, among: Sequence[str] = ()) -> str:
    rivals = [other for other in among if other != name and other[: most // 4] == name[: most // 4]][:100]
    return short_labels([as_column(name), *rivals], most)[0] if cell_len(name) > most else as_column(name)


def class_name(words: Vocabulary, number: int) -> str:
    return f"{column_label(words.target, 20)} = {short_labels(words.labels, 20)[number]}"


@dataclass(frozen=True, eq=False)
class Choice:
    indices: Indices  # sorted
    caption: str = ""  # empty if no row is left out


def choose_rows(y: Labels, weights: Floats | None = None, most: int = MOST_ROWS, keep: Indices | None = None) -> Choice:
    """Each class in proportion, unless one would then be too rare to see. Rows in `keep` are added."""
    counted = np.ones(len(y), bool) if weights is None else weights > 0
    classes = sorted((np.flatnonzero(counted & (y == label)) for label in np.unique(y)[::-1]), key=len)
    if (total := sum(map(len, classes))) <= most:
        return Choice(np.flatnonzero(counted))
    least = round(most * min(_RARE_CLASS_SHARE, 0.5 / len(classes)))
    due = [round(most * len(own) / total) for own in classes[:-1]]
    given = [min(max(share, least), len(own)) for share, own in zip(due, classes, strict=False)]
    random, sizes = np.random.default_rng(0), [*given, int(np.clip(most - sum(given), least, len(classes[-1])))]
    parts = [random.choice(own, size, replace=False) for own, size in zip(classes, sizes, strict=True)]
    indices = np.unique(np.concatenate(parts if keep is None else [*parts, keep]))
    favour = ", with more than its share of the rarer class" if given > due else ""
    return Choice(indices, f"A sample of {len(indices):,} of the {total:,} rows{favour}.")


@dataclass(frozen=True, eq=False)
class Sample:
    X: Matrix  # NumPy float64, or compressed rows if wide and sparse
    y: Labels
    weights: Floats
    choice: Choice
    words: Vocabulary
    # For each column that holds the codes 0, 1, 2, ... of a category: what they stand for.
    levels: Mapping[int, Sequence[str]] = field(default_factory=dict)
    axes: Mapping[int, Axis] = field(default_factory=dict)  # for columns whose axis is not to be fitted
    noun: str = "columns"  # what a caption calls them

    @classmethod
    def take(cls, X: Matrix, y: Labels, weights: Floats | None, choice: Choice, words: Vocabulary) -> Self:
        block = as_rows(X).take(choice.indices).X
        stays_sparse = is_sparse(block.values) and block.width > _MOST_DENSE_COLUMNS
        counts = np.ones(len(choice.indices)) if weights is None else weights[choice.indices]
        return cls(block.on_host() if stays_sparse else block.dense(), y[choice.indices], counts, choice, words)

    @classmethod
    def of(cls, dataset: Dataset, most: int = MOST_ROWS, keep: Indices | None = None) -> Self:
        choice = choose_rows(dataset.y, dataset.weights, most, keep)
        sample = cls.take(dataset.X, dataset.y, dataset.weights, choice, Vocabulary.of(dataset))
        return (
            replace(sample, noun="terms")
            if any(term.level is not None or term.factors for term in dataset.spec.terms)
            else sample
        )

    def with_columns(self, X: Matrix, names: Sequence[str]) -> Self:
        """The same rows, described by other columns."""
        return replace(self, X=X, words=replace(self.words, names=names), levels={}, axes={})

    @property
    def width(self) -> int:
        return int(self.X.shape[1])

    def columns(self, indices: Sequence[int] | Indices) -> Floats:
        part = self.X[:, list(indices)]
        return np.asarray(part.toarray() if is_sparse(part) else part, np.float64)

    @property
    def points_by_class(self) -> Floats:
        """Rows that have one column, as points at the height of their class's number."""
        return np.column_stack([self.columns([0]), self.y.astype(float)])

    @cached_property
    def densest_columns(self) -> Indices:
        """Every column of dense rows. Of sparse ones, as many of the fullest as can be made dense."""
        if not is_sparse(self.X):
            return np.arange(self.width)
        filled = np.bincount(self.X.indices, minlength=self.width)
        return np.sort(np.argsort(-filled, kind="stable")[:_MOST_DENSE_COLUMNS])

    @cached_property
    def typical(self) -> Floats:
        """A row of each number's median and each category's commonest level."""
        row, ordered = np.zeros(self.width), np.sort(self.columns(self.densest_columns), axis=0)
        known = np.isfinite(ordered).sum(axis=0)
        row[self.densest_columns] = ordered[(known - 1) // 2, np.arange(len(known))]
        for column in self.levels:
            row[column] = np.bincount(self.X[:, column].astype(int)).argmax()
        return row

    def axis(self, column: int) -> Axis:
        if column in self.axes:
            return self.axes[column]
        name, values = self.words.names[column], self.columns([column])[:, 0]
        label = column_label(name, among=self.words.names)
        distinct = np.unique(values[np.isfinite(values)])
        if column in self.levels:
            ticks = tuple((float(code), level) for code, level in enumerate(short_labels(self.levels[column], 14)))
            return Axis(label, -0.5, len(ticks) - 0.5, ticks[:: 1 + len(ticks) // 10])
        if name in self.words.levels:
            source, level, reference = self.words.levels[name]
            has_two_levels = sum(each[0] == source for each in self.words.levels.values()) == 1
            other = reference if has_two_levels else "(others)"
            return Axis(column_label(source), -0.35, 1.35, tuple(enumerate(short_labels([other, level], 14))))
        if name in self.words.dates:
            return Axis.around(label, distinct).as_dates()
        if len(distinct) == 2:
            marked = tuple((value, number(value, 10)) for value in distinct.tolist())
            return replace(Axis.around(label, distinct, 0.35), ticks=marked)
        return Axis.around(label, distinct, 0.07 if len(values) > 20 else 0.15)

    def class_axis(self) -> Axis:
        ticks = tuple(enumerate(short_labels(self.words.labels, 14)))
        return Axis(column_label(self.words.target), -0.2, len(ticks) - 0.8, ticks)

    def class_name(self, number: int) -> str:
        return class_name(self.words, number)
