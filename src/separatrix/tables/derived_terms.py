"""From a formula, or from terms that are asked for by name, such as `a*b`, `log(age)` or `bs(age, df=5)`, to a spec."""

import ast
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from msgspec import structs

from separatrix.errors import InputError, option
from separatrix.tables.expressions import Expression, parts_of, written
from separatrix.tables.features import INTERCEPT, FeatureSpec, Term
from separatrix.tables.formula import Formula, names_in, parse_expression
from separatrix.tables.function_arguments import InvalidTermError
from separatrix.tables.limits import MAX_POWER
from separatrix.tables.quoting import quoted
from separatrix.tables.spelling import Names, unique_names
from separatrix.tables.term_expander import TermExpander, TrainingRows, list_simple_terms, multiply_all

THE_MODEL = "(the fitted model)"


@contextmanager
def _report_errors(option_name: str, text: str) -> Iterator[None]:
    try:
        yield
    except InvalidTermError as error:
        raise InputError(f"{option(option_name, text)} {error}.") from None
    except SyntaxError, RecursionError, MemoryError:
        raise InputError(
            f"Cannot read {option(option_name, text[:200])}. Write it as 'a*b', 'a^2' or 'log(a)'."
        ) from None


def _make_term(expression: Expression, simple_terms: dict[str, Term]) -> Term:
    if isinstance(expression, str):
        return simple_terms[expression]
    factors = tuple(part for part in parts_of(expression) if isinstance(part, str))
    if not factors or isinstance(expression, float):
        raise InvalidTermError("names no column")
    if expression.function == "*" and factors == expression.arguments:
        return Term(written(expression), factors=factors)
    return Term(written(expression), factors=tuple(dict.fromkeys(factors)), expression=expression)


def _replace_terms(
    spec: FeatureSpec, simple_terms: dict[str, Term], kept: Sequence[Term], expressions: Sequence[Expression]
) -> FeatureSpec:
    """Return `spec` with the `kept` terms and those of `expressions`. A product counts once, in any order."""
    distinct: dict[object, Term] = {}
    for term in (*kept, *(_make_term(expression, simple_terms) for expression in expressions)):
        distinct.setdefault(term.expression or tuple(sorted(term.factors)) or term.name, term)
    names = iter(unique_names((term.name for term in distinct.values() if term.factors), [INTERCEPT, *simple_terms]))
    terms = tuple(structs.replace(term, name=next(names)) if term.factors else term for term in distinct.values())
    used_names = {name for term in terms for name in term.factors}
    factors = tuple(term for name, term in simple_terms.items() if name in used_names)
    return structs.replace(spec, terms=terms, factors=factors)


def with_derived_terms(spec: FeatureSpec, texts: Sequence[str], rows: TrainingRows) -> FeatureSpec:
    """Add the terms of `texts`. Unlike in a formula, `a*b` is the product alone."""
    for text in texts:
        expander = TermExpander(spec, rows)
        with _report_errors("terms", text):
            expressions = expander.expand_product(parse_expression(text, expander.names))
            if set(expressions) <= set(spec.names):
                raise InvalidTermError(
                    f"is in the model already. A term must multiply 2 to {MAX_POWER} factors, or be a function"
                )
            spec = _replace_terms(spec, expander.simple_terms, spec.terms, expressions)
    return spec


def terms_without(columns: Sequence[str], texts: Sequence[str], spec: FeatureSpec) -> tuple[str, ...]:
    """Return those of `texts`, which made `spec`, that use none of `columns`."""
    column_by_name = {variable.name: variable.name for variable in spec.variables}
    column_by_name |= {name: term.column or name for name, term in list_simple_terms(spec).items()}
    lookup = Names(column_by_name)

    def is_kept(text: str) -> bool:
        used_names = names_in(parse_expression(text, list(column_by_name)))
        return not any(column_by_name.get(lookup.find(name) or "") in columns for name in used_names)

    return tuple(filter(is_kept, texts))


def formula_spec(spec: FeatureSpec, formula: Formula, text: str, rows: TrainingRows) -> FeatureSpec:
    with _report_errors("formula", text):
        return _apply_formula(spec, formula, TermExpander(spec, rows), ())


def rival_spec(
    spec: FeatureSpec, formula: Formula, text: str, rows: TrainingRows, numeric_categories: Collection[str]
) -> FeatureSpec:
    """Return the spec of a second model on the same columns. `THE_MODEL` in `formula` stands for all of `spec`."""
    expander = TermExpander(spec, rows, numeric_categories)
    added_terms = tuple(term for term in formula.terms if list(map(ast.unparse, term)) != [THE_MODEL])
    kept: list[Term] = []
    with _report_errors("against", text):
        if any(ast.unparse(factor) == THE_MODEL for term in added_terms for factor in term):
            raise InvalidTermError("multiplies the dot, which here stands for the whole fitted model")
        if len(added_terms) < len(formula.terms):
            removed = {index for term in formula.removed for index in _find_term_indices(spec, term, expander)}
            kept = [term for index, term in enumerate(spec.terms) if index not in removed]
        return _apply_formula(spec, replace(formula, terms=added_terms), expander, kept)


def _find_term_indices(spec: FeatureSpec, term: Sequence[ast.expr], expander: TermExpander) -> set[int]:
    """A column stands for every term of `spec` that it is part of."""
    columns = {expander.find_column(factor) for factor in term}
    indices = {index for index, sources in enumerate(spec.sources) if columns <= set(sources)}
    if not indices:
        expressions = multiply_all(list(map(expander.expand_factor, term)))
        names = _replace_terms(spec, expander.simple_terms, (), expressions).names
        indices = {index for index, name in enumerate(spec.names) if name in names}
    if not indices:
        raise InvalidTermError(f"removes {quoted(':'.join(map(ast.unparse, term)))}, which is not in the fitted model")
    return indices


def _apply_formula(spec: FeatureSpec, formula: Formula, expander: TermExpander, kept: Sequence[Term]) -> FeatureSpec:
    """As in R, a factor is coded by contrasts in a term whose other factors are a term too, and otherwise in full."""
    keys_by_term = [[expander.find_column(factor) or ast.dump(factor) for factor in term] for term in formula.terms]
    margins = set(map(frozenset[str], keys_by_term))
    if formula.has_intercept:
        margins.add(frozenset())
    expressions: list[Expression] = []
    for term, keys in zip(formula.terms, keys_by_term, strict=True):
        choices = [
            expander.expand_factor(factor, full_coding=not kept and frozenset(keys) - {key} not in margins)
            for factor, key in zip(term, keys, strict=True)
        ]
        expressions += multiply_all(choices)
        if len(term) == 1 and expander.is_categorical(term[0]):
            margins.add(frozenset())  # its indicators add up to an intercept
    parts = (part for expression in expressions for part in parts_of(expression) if isinstance(part, str))
    used_columns = {expander.simple_terms[part].column for part in parts}
    missing_indicators = [term.name for term in spec.missing_indicators if term.column in used_columns]
    return _replace_terms(spec, expander.simple_terms, kept, [*expressions, *missing_indicators])
