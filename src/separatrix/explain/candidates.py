"""The terms that a line might be missing: a bend in one number, or the product of two columns.

A category takes part as a whole, and its reference level makes no difference.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatrix.arrays import Floats, Indices, Matrix
from separatrix.explain.evidence import NullModel, normal_score
from separatrix.matrix.layouts import block_of
from separatrix.tables.dataset import Dataset
from separatrix.tables.expressions import evaluate, quantile_knots
from separatrix.tables.recomputing import column_values
from separatrix.tables.term_expander import SPLINE_DF, make_natural_spline_terms

_MOST_DF = 60
_ROWS_PER_DF = 5  # of the smaller class
_LEAST_SPLINE_VALUES = 8


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Floats  # a number as it was read; for a category, an indicator for each level, the commonest first
    levels: tuple[str, ...] = ()

    @cached_property
    def parts(self) -> Floats:
        """What the line uses of it."""
        return self.values[:, 1:] if self.levels else scaled(self.values[:, None])

    @cached_property
    def is_skewed(self) -> bool:
        return bool(np.mean(self.parts**3) > 0.5)


@dataclass(frozen=True)
class Candidate:
    name: str  # as `--term` takes it
    form: str  # "product", "square", "log" or "spline"
    columns: tuple[Column, ...]


def scaled(values: Floats) -> Floats:
    values = values / np.maximum(np.abs(values).max(axis=0), 1e-300)  # so that squares stay finite
    centred = values - values.mean(axis=0)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-300))


def standardised(X: Matrix) -> Floats:
    return scaled(block_of(X).dense())


def columns_of(dataset: Dataset, only: Container[str] | None = None) -> Iterator[Column]:
    """A column that a formula uses only inside other terms is passed over."""
    spec = dataset.spec
    for variable, own in zip(spec.variables, spec.own_terms.values(), strict=True):
        own = [at for at in own if variable.levels or spec.terms[at].level is None]
        name = spec.terms[own[0]].name if own and not variable.levels else variable.name
        if not own or (only is not None and name not in only):
            continue
        if not variable.levels:
            yield Column(name, block_of(dataset.X[:, own]).dense()[:, 0])
            continue
        indicators = (column_values(dataset, variable)[:, None] == np.arange(len(variable.levels))) * 1.0
        counts = indicators.sum(axis=0)
        order = sorted(range(len(counts)), key=lambda at: (-counts[at], variable.levels[at]))
        yield Column(name, indicators[:, order], tuple(variable.levels[at] for at in order))


class Candidates:
    def __init__(self, dataset: Dataset, whole: Dataset) -> None:
        """`whole` is what the dataset is a sample of. A logarithm must be defined on all of that."""
        spec, self._counts = dataset.spec, dataset.counts
        self._columns = [column for column in columns_of(dataset) if np.ptp(column.parts, axis=0).any()]
        filled = {each.name for each in spec.variables if each.has_filled_numbers}
        others = [at for at, term in enumerate(spec.terms) if term.factors or (term.level and term.column in filled)]
        given = [standardised(dataset.X[:, others])] if others else []
        self.line = np.hstack([np.empty((len(dataset.y), 0)), *(column.parts for column in self._columns), *given])
        lows = whole.X.min(axis=0)
        self._lows = dict(
            zip(spec.names, np.ravel(lows if isinstance(lows, np.ndarray) else lows.toarray()), strict=True)
        )
        # The terms that the user gave need no care: they add nothing to the line, so their tests find nothing.
        self._bends = [list(self._bends_of(column)) for column in self._columns]
        sizes = np.array([column.parts.shape[1] for column in self._columns], int)
        self._df = np.outer(sizes, sizes)
        pairs = np.triu(np.ones(self._df.shape, bool), 1)
        self._is_open = pairs & (self._df <= np.clip(dataset.rows.smaller_class / _ROWS_PER_DF, 2, _MOST_DF))
        self.too_large = int((pairs & ~self._is_open).sum())
        self._is_open[np.diag_indices(len(sizes))] = list(map(bool, self._bends))
        self._df[np.diag_indices(len(sizes))] = 1
        self.count = int(np.triu(self._is_open, 1).sum()) + sum(map(len, self._bends))

    def _bends_of(self, column: Column) -> Iterator[Candidate]:
        if column.levels or (distinct := len(np.unique(column.values))) < 3:
            return
        name, low = column.name, self._lows[column.name]
        if np.abs(column.values).max() < 1e100:
            yield Candidate(f"{name}^2", "square", (column,))
        if low >= 0:
            yield Candidate(f"log({name})" if low > 0 else f"log1p({name})", "log", (column,))
        if distinct >= _LEAST_SPLINE_VALUES and len(quantile_knots(column.values, self._counts, SPLINE_DF + 1)) > 3:
            yield Candidate(f"ns({name}, df={SPLINE_DF})", "spline", (column,))

    def values(self, candidate: Candidate) -> Floats:
        first, second = candidate.columns[0], candidate.columns[-1]
        if candidate.form == "log":
            return scaled((np.log if self._lows[first.name] > 0 else np.log1p)(first.values)[:, None])
        if candidate.form == "spline":
            parts = make_natural_spline_terms(first.name, quantile_knots(first.values, self._counts, SPLINE_DF + 1))
            return scaled(np.column_stack([evaluate(part, {first.name: first.values}) for part in parts]))
        return (first.parts[:, :, None] * second.parts[:, None, :]).reshape(len(first.parts), -1)

    def close(self, candidate: Candidate) -> None:
        """One bend is enough for a column."""
        self._is_open[self._columns.index(candidate.columns[0]), self._columns.index(candidate.columns[-1])] = False

    @cached_property
    def _screen(self) -> tuple[Floats, Floats, Indices]:
        """Every level's indicator and every number; their squares; and where each column starts among them."""
        blocks = [column.values if column.levels else column.parts.clip(-1e4, 1e4) for column in self._columns]
        joined = np.hstack(blocks, dtype=np.float32)
        return joined, joined * joined, np.cumsum([0, *(block.shape[1] for block in blocks[:-1])])

    def promising(self, base: NullModel, most_df: int) -> list[list[Candidate]]:
        """The best by a rough score, up to this many columns in all. The forms of one bend come together.

        Each is scored against the line's errors, so a product is found even where neither column has an effect alone.
        """
        if not self._is_open.any():
            return []
        joined, squares, starts = self._screen
        pulls = joined.T @ (joined * base.errors.astype(np.float32)[:, None])
        spread = squares * np.sqrt(base.curvatures).astype(np.float32)[:, None]
        rough = np.add.reduceat(np.add.reduceat(pulls**2 / (spread.T @ spread + 0.5), starts), starts, axis=1)
        merit = normal_score(rough, self._df)
        # The rough score underrates a bend that is close to the column itself, as a logarithm is.
        merit[np.diag_indices(len(merit))] += 2
        pairs = np.argwhere(self._is_open)[np.argsort(-merit[self._is_open], kind="stable")]
        sizes = np.where(pairs[:, 0] == pairs[:, 1], 1 + SPLINE_DF, self._df[pairs[:, 0], pairs[:, 1]])
        return [self._at(first, second) for first, second in pairs[np.cumsum(sizes) - sizes < most_df].tolist()]

    def _at(self, first: int, second: int) -> list[Candidate]:
        columns = self._columns[first], self._columns[second]
        return (
            self._bends[first]
            if first == second
            else [Candidate(f"{columns[0].name}*{columns[1].name}", "product", columns)]
        )
