"""How raw columns become the terms of a model. It is saved with the model, so it holds no rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from separatrix.arrays import Floats
from separatrix.tables.expressions import BASES, Call, calls_in, evaluate, parts_of
from separatrix.tables.legacy_rules import LegacyRules
from separatrix.tables.quoting import shown
from separatrix.tables.spelling import unique_names

INTERCEPT = "intercept"
MISSING = "(missing)"  # the level of the term that marks where a number was filled in


class Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Something that is saved as JSON, and checked against its annotations when it is loaded."""


class Term(Record, frozen=True):
    """One column of X: a number (`age`), a level (`plan=trial`), a product (`age*dose`) or a function (`log(age)`)."""

    name: str
    column: str | None = None
    level: str | None = None
    factors: tuple[str, ...] = ()
    expression: Call | None = None  # of the factors; without one, they are multiplied

    def from_factors(self, columns: Sequence[Floats]) -> Floats:
        if self.expression is None:
            with np.errstate(all="ignore"):
                return np.asarray(np.prod(columns, axis=0))
        return np.asarray(evaluate(self.expression, dict(zip(self.factors, columns, strict=True))), np.float64)

    @property
    def is_spline(self) -> bool:
        return any(call.function in BASES for call in calls_in(self.expression))


class Variable(Record, frozen=True):
    """How one raw column is read."""

    name: str
    kind: Literal["number", "date", "category"] = "number"
    levels: tuple[str, ...] = ()  # the reference level comes first
    case_matters: bool = False
    fill: float | None = None  # stands in for a missing number
    notation: str | None = None  # a date's order, or the decimal mark of numbers that had commas
    unit: str = ""
    reference_place: int = 0  # among the other levels, which are in their own order
    frequencies: tuple[float, ...] = ()  # of each level in training; they are the indicators of the average level
    fill_level: str | None = None  # stands in for a missing level
    has_missing: bool = False  # in training: a number was filled in, or `fill_level` is the level of the missing rows
    has_missing_indicator: bool = False  # a number has the term `name=(missing)`
    missing_codes: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None  # of a date in training; its trend is not extrapolated past them

    @property
    def ordered_levels(self) -> tuple[str, ...]:
        others, place = self.levels[1:], self.reference_place
        return (*others[:place], *self.levels[:1], *others[place:])

    @property
    def has_filled_numbers(self) -> bool:
        return self.has_missing and self.fill is not None

    def term_values(self, level: str | None, values: np.ndarray) -> Floats:
        """`values` are numbers, with NaN if missing; or indices into `levels`, with -1 for the average level."""
        if level is not None and self.levels:
            index = self.levels.index(level)
            return np.where(values < 0, self.frequencies[index] if self.frequencies else 0.0, values == index)
        if level is not None:
            return np.isnan(values).astype(np.float64)
        return np.asarray(values if self.fill is None else np.where(np.isnan(values), self.fill, values), np.float64)


type Inputs = Mapping[str, np.ndarray]  # the values of some columns, as `Variable.term_values` takes them


class FeatureSpec(Record, frozen=True):
    terms: tuple[Term, ...] = ()  # one for each column of X; there is no intercept
    variables: tuple[Variable, ...] = ()
    factors: tuple[Term, ...] = ()  # what derived terms are made from, which need not be columns of X
    # Instead of all that, for an array whose columns are the terms: their names, if they have any.
    array_columns: tuple[str, ...] | None = None
    legacy_rules: LegacyRules = ()  # set only by the migration of a saved model

    @property
    def names(self) -> list[str]:
        return [term.name for term in self.terms] if self.array_columns is None else list(self.array_columns)

    @property
    def variables_by_name(self) -> dict[str, Variable]:
        return {each.name: each for each in self.variables}

    @property
    def own_terms(self) -> dict[str, list[int]]:
        """For each column, the indices of the terms that are made from it alone."""
        found: dict[str, list[int]] = {each.name: [] for each in self.variables}
        for index, term in enumerate(self.terms):
            found.get(term.column or "", []).append(index)
        return found

    @property
    def categories(self) -> list[list[int]]:
        """For each category, the indices of its indicators."""
        names = [each.name for each in self.variables if each.levels]
        return list(map(self.own_terms.__getitem__, names)) if names else []

    @property
    def sources(self) -> list[tuple[str, ...]]:
        """For each term, the columns that it is made from."""
        columns = {factor.name: factor.column or "" for factor in self.factors}
        return [
            (term.column,) if term.column else tuple(dict.fromkeys(map(columns.__getitem__, term.factors)))
            for term in self.terms
        ]

    @property
    def blocks(self) -> dict[tuple[str, ...], list[int]]:
        """The indices of the terms, by the columns that they are made from."""
        found: dict[tuple[str, ...], list[int]] = {}
        spelling: dict[frozenset[str], tuple[str, ...]] = {}
        for index, columns in enumerate(self.sources):
            found.setdefault(spelling.setdefault(frozenset(columns), columns), []).append(index)
        return found

    @property
    def curve_parts(self) -> set[int]:
        """The indices of the terms that mean nothing alone: the parts of a spline, and a slope beside them."""
        return {
            at
            for own in self.blocks.values()
            if any(self.terms[at].is_spline for at in own)
            for at in own
            if self.terms[at].level is None
            and not any(call.is_comparison for call in calls_in(self.terms[at].expression))
        }

    @property
    def inputs(self) -> list[Variable]:
        """The columns that some terms are computed from, or that have their gaps filled."""
        names = {factor.column for factor in self.factors}
        return [each for each in self.variables if each.name in names or each.has_filled_numbers]

    @property
    def missing_indicators(self) -> list[Term]:
        """The terms that mark the rows in which a number or a level was missing."""
        levels = {
            each.name: each.fill_level or "" if each.levels else MISSING for each in self.variables if each.has_missing
        }
        return [term for term in self.terms if term.column in levels and term.level == levels[term.column]]

    def values_of(self, terms: Iterable[Term], inputs: Inputs) -> Iterator[Floats]:
        variables, factors = self.variables_by_name, {each.name: each for each in self.factors}

        def simple(term: Term) -> Floats:
            return variables[term.column or ""].term_values(term.level, inputs[term.column or ""])

        for term in terms:
            yield term.from_factors([simple(factors[name]) for name in term.factors]) if term.factors else simple(term)

    def without(self, term_indices: Iterable[int]) -> Self:
        """The other terms. The columns that they do not need are forgotten."""
        gone = set(map(int, term_indices))
        terms = tuple(term for index, term in enumerate(self.terms) if index not in gone)
        multiplied = {name for term in terms for name in term.factors}
        factors = tuple(factor for factor in self.factors if factor.name in multiplied)
        needed = {term.column for term in terms + factors}
        variables = tuple(variable for variable in self.variables if variable.name in needed)
        return replace(self, terms=terms, variables=variables, factors=factors)

    @classmethod
    def numeric(cls, names: Iterable[str]) -> Self:
        """For a table whose columns are the terms."""
        columns = unique_names(map(str, names))
        terms = map(Term, unique_names(columns, taken=[INTERCEPT]), columns, strict=True)
        return cls(tuple(terms), tuple(map(Variable, columns)))

    def is_consistent(self) -> bool:
        readable = {(each.name, level) for each in self.variables for level in each.levels or (None, MISSING)}
        simple = [*self.factors, *(term for term in self.terms if not term.factors)]
        multiplied = {name for term in self.terms for name in term.factors}
        return (
            all((each.kind == "category") == bool(each.levels) for each in self.variables)
            and all(len(each.frequencies) in (0, len(each.levels)) for each in self.variables)
            and all(each.fill_level in (None, *each.levels) for each in self.variables)
            and len({INTERCEPT, *(term.name for term in self.terms)}) == len(self.terms) + 1
            and len({variable.name for variable in self.variables}) == len(self.variables)
            and all((term.column, term.level) in readable and not (term.expression or term.factors) for term in simple)
            and all(term.column is None for term in self.terms if term.factors)
            and all(call.is_consistent() for term in self.terms for call in calls_in(term.expression))
            and all(
                part in term.factors
                for term in self.terms
                for part in parts_of(term.expression)
                if isinstance(part, str)
            )
            and multiplied <= {factor.name for factor in self.factors}
        )


def term_name(column: str, level: str | None) -> str:
    return column if level is None else f"{column}={shown(level)}"
