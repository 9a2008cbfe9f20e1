"""Refusing the designs whose odds ratios an ordinary logistic regression would get wrong."""

import math
from collections import Counter

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError, option
from separatrix.inference.estimate import Estimate
from separatrix.tables.dataset import Dataset
from separatrix.tables.features import Term
from separatrix.tables.quoting import quoted
from separatrix.tables.recomputing import column_values

# By chance, 15 pairs meet these conditions in 1 table of 1,000, and more or larger sets far less often.
_MIN_MATCHED_SET_COUNT = 15
_MIN_COMPLETE_SET_FRACTION = 0.8  # a set may have lost its case to a missing value
_MAX_MATCHED_SET_SIZE = 30  # the bias of a coefficient is about 1 / size
_MAX_CASE_COUNT = 4  # of one set; with more, the table is a balanced sample
# A product of columns far from 0 differs from its lower-order terms by about this fraction, or less.
_MAX_CANCELLED_FRACTION = 1e-4


def are_matched_sets(event_counts: Floats, sizes: Floats) -> bool:
    """Return whether these are many small sets that have the same number of cases, or of controls, by design."""
    is_present = sizes > 0
    sizes = sizes[is_present]
    if len(sizes) < _MIN_MATCHED_SET_COUNT or sizes.mean() > _MAX_MATCHED_SET_SIZE:
        return False
    for counts in (event_counts[is_present], sizes - event_counts[is_present]):
        is_complete = (counts == counts.max()) & (counts > 0) & (counts < sizes)
        if counts.max() <= _MAX_CASE_COUNT and is_complete.mean() >= _MIN_COMPLETE_SET_FRACTION:
            return True
    return False


def refuse_matched_sets(dataset: Dataset) -> None:
    spec = dataset.spec
    min_level_count = max(_MIN_MATCHED_SET_COUNT, dataset.rows.count / _MAX_MATCHED_SET_SIZE)
    candidates = [variable for variable in spec.variables if len(variable.levels) >= min_level_count]
    if not candidates or len(dataset.classes) > 2 or len(spec.variables) < 2 or dataset.report.trials:
        return

    def count_rows(is_counted: np.ndarray) -> Floats:
        return dataset.rows.total(lambda chunk: chunk.X.column_sums(is_counted[chunk.span] * 1.0))

    labels = dataset.rows.labels
    sizes = count_rows(np.ones(len(labels), bool))
    event_counts = count_rows(labels)
    own_terms = spec.own_terms
    for variable in candidates:
        if are_matched_sets(event_counts[own_terms[variable.name]], sizes[own_terms[variable.name]]):
            raise InputError(
                f"The levels of {quoted(variable.name)} are matched sets: each has the same number of cases. A term "
                "for each set biases the odds ratios. Use conditional logistic regression, such as clogit in R or "
                f"ConditionalLogit in statsmodels. For prediction alone, add {option('method', 'ridge')}."
            )


def refuse_cancelled_products(dataset: Dataset, estimate: Estimate) -> None:
    """Refuse to leave out a power, such as year^3, that is redundant only to working precision."""
    for position in estimate.redundant if dataset.spec.factors else ():
        term = dataset.spec.terms[position - 1]
        if term.factors and term.expression is None and (name := _find_distant_factor(dataset, term)):
            center = np.nanmean(column_values(dataset, dataset.spec.variables_by_name[name]))
            raise InputError(
                f"The term {quoted(term.name)} cannot be told apart from the lower-order terms, because {quoted(name)} "
                f"lies far from 0. Use poly({name}, ...) without raw=TRUE, or center the column, as in "
                f"I(({name} - {center:.4g})^2)."
            )


def _find_distant_factor(dataset: Dataset, term: Term) -> str | None:
    """Return the factor of `term` that lies farthest from 0, if their offsets explain why `term` seems redundant."""
    columns = {factor.name: factor.column or "" for factor in dataset.spec.factors if factor.level is None}
    variables = dataset.spec.variables_by_name
    relative_spreads = []
    for name, exponent in Counter(columns[factor] for factor in term.factors if factor in columns).items():
        values = variables[name].term_values(None, column_values(dataset, variables[name]))
        if len(np.unique(values)) <= exponent:
            return None  # with so few values, the power is redundant exactly
        relative_spreads += [(float(values.std() / np.abs(values).max()), name)] * exponent
    smallest_spreads = sorted(relative_spreads)[:-1]
    is_cancelled = math.prod(spread for spread, _ in smallest_spreads) < _MAX_CANCELLED_FRACTION
    return smallest_spreads[0][1] if is_cancelled else None
