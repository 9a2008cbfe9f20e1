"""Making a dataset's derived terms again: with more of them, or with what they learned taken from fewer rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from separatrix.arrays import Floats, Indices
from separatrix.errors import InputError
from separatrix.matrix.layouts import block_of, is_dask, with_added_columns
from separatrix.tables.dataset import Dataset
from separatrix.tables.derived_terms import THE_MODEL, rival_spec, with_derived_terms
from separatrix.tables.expressions import calls_in, relearned
from separatrix.tables.features import FeatureSpec, Term, Variable
from separatrix.tables.formula import parse_formula, require_same_target
from separatrix.tables.missing_values import compute_weighted_median
from separatrix.tables.spelling import folded
from separatrix.tables.term_expander import TrainingRows


def column_values(dataset: Dataset, variable: Variable) -> np.ndarray:
    """As `Variable.term_values` takes them. A column that no term is computed from is read back from X."""
    if variable.name in dataset.inputs:
        return dataset.inputs[variable.name]
    own = dataset.spec.own_terms[variable.name]
    codes = [variable.levels.index(dataset.spec.terms[at].level) if variable.levels else 1 for at in own]
    return block_of(dataset.X[:, own]).scores(np.array(codes, np.float64))


def _get_training_rows(dataset: Dataset) -> TrainingRows:
    variables = dataset.spec.variables_by_name

    def get_term_values(term: Term) -> Floats:
        variable = variables[term.column or ""]
        return variable.term_values(term.level, column_values(dataset, variable))

    return TrainingRows(get_term_values, dataset.counts)


def with_formula_terms(dataset: Dataset, text: str) -> Dataset:
    """The same rows, with the terms of another formula. It can use only the dataset's own columns."""
    if not isinstance(text, str):
        raise InputError("`against` takes a formula. For two fitted models, use `sx.compare`.")
    if dataset.spec.array_columns is not None or is_dask(dataset.X):
        raise InputError("A second formula needs a table in memory. Fit both models, and use `sx.compare`.")
    formula = parse_formula(text, [THE_MODEL])
    require_same_target(formula, dataset.target)
    spec = rival_spec(dataset.spec, formula, text, _get_training_rows(dataset), _numbers_as_factors(dataset))
    if not spec.terms:
        raise InputError("The test against the intercept alone is below the table. Name some columns to keep.")
    inputs = {each.name: column_values(dataset, each) for each in spec.variables}
    X = np.column_stack(list(spec.values_of(spec.terms, inputs)))
    has_intercept = formula.has_intercept and (dataset.has_intercept or THE_MODEL not in formula.columns)
    return replace(dataset, X=X, spec=spec, inputs=inputs, has_intercept=has_intercept)


def _numbers_as_factors(dataset: Dataset) -> set[str]:
    """The columns that are categories only because the dataset's own formula says `factor`."""
    marked = map(folded, parse_formula(dataset.options.formula).factor_columns if dataset.options.formula else ())
    names = set(marked).difference(map(folded, dataset.options.categorical))
    return {
        each.name
        for each in dataset.spec.variables
        if folded(each.name) in names and all(re.fullmatch(r"-?\d+(\.\d+)?", level) for level in each.levels)
    }


def with_terms(dataset: Dataset, texts: Sequence[str]) -> Dataset:
    """What reading the table again with these terms would give."""
    spec = with_derived_terms(dataset.spec, texts, _get_training_rows(dataset))
    inputs = {each.name: column_values(dataset, each) for each in spec.inputs}
    added = np.column_stack(list(spec.values_of(spec.terms[len(dataset.spec.terms) :], inputs)))
    options = structs.replace(dataset.options, terms=(*dataset.options.terms, *texts))
    return replace(dataset, X=with_added_columns(dataset.X, added), spec=spec, options=options, inputs=inputs)


def learns_from_rows(spec: FeatureSpec) -> bool:
    has_knots = any(call.knots for term in spec.terms for call in calls_in(term.expression))
    return has_knots or any(each.has_filled_numbers for each in spec.variables)


def learned_from(dataset: Dataset, rows: Indices, weights: Floats | None) -> Dataset:
    """All the rows, with the medians for gaps, the knots and the scales of these rows and weights alone."""
    if not learns_from_rows(dataset.spec):
        return dataset
    spec, own = dataset.spec, {name: values[rows] for name, values in dataset.inputs.items()}
    filled = {each.name for each in spec.variables if each.has_filled_numbers}
    learners = {at for at, term in enumerate(spec.terms) if any(call.knots for call in calls_in(term.expression))}

    def refilled(variable: Variable) -> Variable:
        if variable.name not in filled or not (known := ~np.isnan(own[variable.name])).any():
            return variable
        return structs.replace(
            variable,
            fill=compute_weighted_median(own[variable.name][known], None if weights is None else weights[known]),
        )

    spec, terms = structs.replace(spec, variables=tuple(map(refilled, spec.variables))), list(spec.terms)
    factors = dict(zip((each.name for each in spec.factors), spec.values_of(spec.factors, own), strict=True))
    counts = weights if dataset.sampling.weights_are_counts else None
    for at in learners:
        terms[at] = structs.replace(terms[at], expression=relearned(terms[at].expression or 0.0, factors, counts))
    spec = structs.replace(spec, terms=tuple(terms))
    changed = [at for at, columns in enumerate(spec.sources) if at in learners or filled.intersection(columns)]
    X = dataset.X.copy() if isinstance(dataset.X, np.ndarray) else dataset.X.tolil()
    X[:, changed] = np.column_stack(list(spec.values_of((terms[at] for at in changed), dataset.inputs)))
    return replace(dataset, X=X if isinstance(X, np.ndarray) else X.tocsr(), spec=spec)
