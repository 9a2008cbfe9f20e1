"""Stacking the terms into X."""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, groupby
from typing import NamedTuple, cast

import numpy as np

from separatrix.arrays import Floats, Indices, Mask, Matrix
from separatrix.matrix.threads import in_order
from separatrix.tables.features import FeatureSpec, Inputs, Term, Variable
from separatrix.tables.levels import UNSEEN, Levels
from separatrix.tables.table import Table

# For each variable: its values, its levels, or where it lies in the table's numbers.
type Values = dict[str, Floats | Levels | int]

_SPARSE_FROM_TERMS = 256
_SPARSE_BELOW_DENSITY = 0.1
_CELLS_PER_STEP = 1 << 20


def inputs_of(variables: Iterable[Variable], table: Table, values: Values, rows: Indices | slice) -> Inputs:
    def own(name: str) -> np.ndarray:
        if isinstance(found := values[name], Levels):
            return found.codes[rows]
        return (found if isinstance(found, np.ndarray) else table.column(name).to_numpy())[rows].astype(float)

    return {each.name: own(each.name) for each in variables}


def undefined_rows(spec: FeatureSpec, table: Table, values: Values) -> Iterator[tuple[Term, Mask]]:
    """For each derived term, the rows where it is no finite number. Rows with another fault may be among them."""
    derived = [term for term in spec.terms if term.factors]
    inputs = inputs_of(spec.inputs, table, values, slice(None)) if derived else {}
    return ((term, ~np.isfinite(own)) for term, own in zip(derived, spec.values_of(derived, inputs), strict=True))


class _Run(NamedTuple):
    """Neighbouring terms that are made at once: those of one category, plain numbers, or any others."""

    terms: list[Term]
    levels: Levels | None
    slots: list[int]  # where plain numbers lie in the table's numbers

    def compute_average_level(self, variable: Variable) -> Floats:
        """Return the value of each term in a row whose level was never seen."""
        frequencies = dict(zip(variable.levels, variable.frequencies, strict=False))
        return np.array([frequencies.get(term.level or "", 0.0) for term in self.terms])

    def places(self) -> Indices:
        """For each level, its place among these terms, or −1. The last entry is for a level that was never seen."""
        assert self.levels is not None
        place = {term.level: position for position, term in enumerate(self.terms)}
        return np.array([*(place.get(name, -1) for name in self.levels.names), -1], np.int32)


def _runs(spec: FeatureSpec, values: Values) -> list[_Run]:
    def source(term: Term) -> Levels | bool:
        found = values.get(term.column or "")
        return found if isinstance(found, Levels) else isinstance(found, int) and term.level is None

    runs = []
    for kind, group in groupby(spec.terms, source):
        terms = list(group)
        slots = [cast(int, values[term.column or ""]) for term in terms] if kind is True else []
        runs.append(_Run(terms, kind if isinstance(kind, Levels) else None, slots))
    return runs


def assemble(spec: FeatureSpec, table: Table, values: Values, rows: Indices, allow_sparse: bool = True) -> Matrix:
    """X for the given rows, which are in increasing order. Numbers that are X already are not copied."""
    inputs, runs, numbers = inputs_of(spec.inputs, table, values, rows), _runs(spec, values), table.numbers
    variables, width = spec.variables_by_name, len(spec.terms)

    def column(term: Term) -> Floats:
        if term.factors:
            return next(spec.values_of([term], inputs))
        variable = variables[term.column or ""]
        return variable.term_values(term.level, inputs_of([variable], table, values, rows)[variable.name])

    # For each run of a category: the rows whose level was never seen, and the values that they get.
    averages: dict[int, tuple[Indices, Floats]] = {
        index: (unseen_rows, run.compute_average_level(variables[run.terms[0].column or ""]))
        for index, run in enumerate(runs)
        if run.levels
        and run.levels.codes.min(initial=0) == UNSEEN
        and len(unseen_rows := np.flatnonzero(run.levels.codes[rows] == UNSEEN))
    }
    is_whole_table = len(runs) == 1 and runs[0].slots and runs[0].slots == list(range(numbers.shape[1]))
    if is_whole_table and np.array_equal(rows, np.arange(table.rows)):
        return numbers if table.is_sparse else np.ascontiguousarray(numbers)
    entries = sum(1 if run.levels else len(run.terms) for run in runs)
    if table.is_sparse or (allow_sparse and width >= _SPARSE_FROM_TERMS and entries < _SPARSE_BELOW_DENSITY * width):
        return _sparse(runs, numbers, rows, column, averages)
    sources = (numbers if isinstance(each := values.get(term.column or ""), int) else each for term in spec.terms)
    is_float32 = all(getattr(each, "dtype", None) == np.float32 for each in sources)
    is_float32 &= not any(variable.has_filled_numbers for variable in spec.variables)
    X = _dense(runs, numbers, rows, column, np.zeros((len(rows), width), np.float32 if is_float32 else np.float64))
    for index, (row_indices, average) in averages.items():
        start = sum(len(run.terms) for run in runs[:index])
        X[row_indices, start : start + len(average)] = average
    return X


def _sparse(
    runs: list[_Run],
    numbers: Matrix,
    rows: Indices,
    column: Callable[[Term], Floats],
    averages: dict[int, tuple[Indices, Floats]],
) -> Matrix:
    from scipy.sparse import csr_array, hstack

    parts = [csr_array((len(rows), 0))]
    for index, run in enumerate(runs):
        if run.levels:
            ones = _ones(run.places(), run.levels.codes[rows])
            parts.append(csr_array((np.ones(len(ones[0])), ones), shape=(len(rows), len(run.terms))))
            if index in averages:
                unseen_rows, average = averages[index]
                is_unseen = csr_array((np.ones(len(unseen_rows)), (unseen_rows, 0 * unseen_rows)), shape=(len(rows), 1))
                parts[-1] += is_unseen @ csr_array(average[None])
        elif run.slots:
            parts.append(csr_array(numbers[:, run.slots][rows]))
        else:
            parts += (csr_array(column(term)[:, None]) for term in run.terms)
    return hstack(parts, format="csr", dtype=np.float64)


def _dense(runs: list[_Run], numbers: Floats, rows: Indices, column: Callable[[Term], Floats], X: Floats) -> Floats:
    """Fills X, which holds zeros."""
    starts = list(accumulate((len(run.terms) for run in runs), initial=0))
    places = [run.places() if run.levels else np.array(run.slots, int) for run in runs]
    step = max(256, _CELLS_PER_STEP // max(X.shape[1], numbers.shape[1], 1))

    def fill(first: int) -> None:
        """A few rows at a time: the work stays in the cache, and needs no second copy of X."""
        block, own = X[first : first + step], rows[first : first + step]
        own_numbers = numbers[own]
        for run, start, chosen in zip(runs, starts, places, strict=False):
            if run.levels:
                at, place = _ones(chosen, run.levels.codes.take(own))
                block.ravel()[at * X.shape[1] + (start + place)] = 1
            elif run.slots:
                block[:, start : start + len(chosen)] = own_numbers.take(chosen, axis=1)

    list(in_order(fill, range(0, len(rows), step)))
    for run, start in zip(runs, starts, strict=False):
        if not (run.levels or run.slots):
            for position, term in enumerate(run.terms, start):
                X[:, position] = column(term)
    return X


def _ones(places: Indices, codes: Indices) -> tuple[Indices, Indices]:
    """The rows that have a term for their level, and that term's place."""
    positions = places.take(codes)
    return (found := np.flatnonzero(positions >= 0).astype(np.int32)), positions.take(found)
