"""Deciding, from training rows, what each column means and which terms it gives."""

import numpy as np
import polars as pl
from msgspec.structs import replace

from separatrix.arrays import Floats, Indices, Mask
from separatrix.errors import InputError, option
from separatrix.tables.assembly import Values, inputs_of, undefined_rows
from separatrix.tables.booleans import are_boolean_spellings
from separatrix.tables.category_columns import CategoryColumn, refuse_ditto_marks, sum_weights_by_code
from separatrix.tables.derived_terms import formula_spec, with_derived_terms
from separatrix.tables.expressions import calls_in
from separatrix.tables.faults import Faults
from separatrix.tables.features import INTERCEPT, MISSING, FeatureSpec, Term, Variable, term_name
from separatrix.tables.kinds import as_quantities, has_padded_codes, identifies_rows, is_identifier, is_long_code
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.levels import Levels, level_key
from separatrix.tables.limits import MAX_TERMS
from separatrix.tables.missing_values import MIN_INDICATOR_ROW_COUNT, compute_weighted_median, is_null_marker
from separatrix.tables.number_columns import NumberParser
from separatrix.tables.options import ReadOptions
from separatrix.tables.quantities import Notations, Quantities
from separatrix.tables.quoting import counted, quoted
from separatrix.tables.roles import IDENTIFIER, Roles
from separatrix.tables.spelling import unique_names
from separatrix.tables.table import Table, as_floats, distinct_cells, holds_dates, is_text
from separatrix.tables.term_expander import TrainingRows

_MAX_BOOLEAN_SPELLING_COUNT = 40


class Planner:
    """The constructor reads every feature column, and adds the rows with missing values to `faults`.

    `build_spec` then makes the terms from the rows that remain.
    """

    def __init__(
        self,
        table: Table,
        roles: Roles,
        options: ReadOptions,
        faults: Faults,
        *,
        weights: Floats | None,
        weights_are_counts: bool,
    ) -> None:
        self._table = table
        self._roles = roles
        self._options = options
        self._faults = faults
        self._weights = weights
        self._counts = weights if weights_are_counts else None
        self._categorical = set(map(table.require, options.categorical))
        self._numeric = set(map(table.require, options.numeric))
        if both := self._categorical & self._numeric:
            raise InputError(f"{quoted(min(both))} is given to both {option('categorical')} and {option('numeric')}.")
        self._references = {table.require(name): level for name, level in options.reference}
        self._requested = self._numeric | roles.named
        self._labelled_rows = faults.usable_rows
        self._missing_counts: dict[str, int] = {}
        self._variables: dict[str, Variable] = {}
        self._categories: list[CategoryColumn] = []
        self.values: Values = {}
        self.left_out = dict(roles.left_out)
        self.notes: list[str] = []

        quantities, category_names = self._infer_kinds()
        self._read_numbers(quantities)
        complete_rows = faults.usable_rows
        for name in category_names:
            self._read_category(name, complete_rows)
        self._refuse_losing_most_rows()

    def _has_rule(self, rule: LegacyRule) -> bool:
        return rule in self._options.legacy_rules

    def _infer_kinds(self) -> tuple[dict[str, Quantities | None], list[str]]:
        """Return the number and date columns, with None for one that needs no parsing, and the categories."""
        quantities: dict[str, Quantities | None] = {}
        category_names = []
        for name in self._roles.features:
            column = self._table.by_name[name]
            if name in self._categorical:
                category_names.append(name)
            elif isinstance(column, int) or not is_text(column):
                quantities[name] = None
            elif name in self._numeric:
                quantities[name] = Quantities.of(column)
            elif parsed := self._parse_if_quantities(name, column):
                quantities[name] = parsed
            else:
                category_names.append(name)
        return quantities, category_names

    def _parse_if_quantities(self, name: str, column: pl.Series) -> Quantities | None:
        if self._has_rule(LegacyRule.CODES_AS_NUMBERS):
            return None if column.dtype == pl.Boolean else as_quantities(column.cast(pl.String))
        if column.dtype != pl.String:
            return None
        if has_padded_codes(column):
            self.notes.append(f"{name} has leading zeros: for numbers, not codes, add {option('numeric', name)}.")
            return None
        parsed = as_quantities(column)
        if parsed and len(parsed.spellings) <= _MAX_BOOLEAN_SPELLING_COUNT:
            keys = {level_key(spelling) for spelling in parsed.spellings if not is_null_marker(spelling)}
            if are_boolean_spellings(keys) and not keys <= {"0", "1"}:
                return None
        return parsed

    def _read_numbers(self, quantities: dict[str, Quantities | None]) -> None:
        is_labelled = np.zeros(self._table.rows, bool)
        is_labelled[self._labelled_rows] = True
        notations = Notations(self._table, self._options, filter(None, quantities.values()))
        parser = NumberParser(self._table, self._options, notations, is_labelled)
        for name, parsed in quantities.items():
            if self._is_numeric_identifier(name, parsed):
                self.left_out[name] = IDENTIFIER
                self.notes.append(f"If {name} is a measurement, add {option('numeric', name)}.")
            elif parsed:
                self._add_number(*parser.parse(name, parsed, is_declared_numeric=name in self._numeric))
            elif (slot := self._table.slot(name)) is not None:
                self._variables[name] = Variable(name, notation=parser.default_mark)
                self.values[name] = slot
            else:
                column = self._table.column(name)
                variable = (
                    Variable(name, "date") if holds_dates(column) else Variable(name, notation=parser.default_mark)
                )
                self._add_number(variable, as_floats(column))
        self.notes += parser.notes
        for name, values in self.values.items():
            if self._options.missing == "fill" and not self._table.is_sparse:
                self._fill_number(name)
            elif isinstance(values, np.ndarray):
                self._drop_missing(name, np.isnan(values))

    def _is_numeric_identifier(self, name: str, parsed: Quantities | None) -> bool:
        if name in self._requested or self._has_rule(LegacyRule.IDENTIFIERS_AS_NUMBERS):
            return False
        if is_identifier(name, self._table):
            return True
        return not self._has_rule(LegacyRule.LONG_CODES_AS_NUMBERS) and is_long_code(name, self._table, parsed)

    def _add_number(self, variable: Variable, values: Floats) -> None:
        if (is_infinite := np.isinf(values)).any():
            raise InputError(
                f"Column {quoted(variable.name)} has an infinite value in row {is_infinite.argmax() + 1:,}. "
                f"Fix the cell, leave it empty, or leave the column out with {option('drop')}."
            )
        if np.isnan(values[self._labelled_rows]).all():
            self.left_out[variable.name] = "empty"
        else:
            self._variables[variable.name] = variable
            self.values[variable.name] = values

    def _drop_missing(self, name: str, is_missing: Mask) -> None:
        if is_missing.any():
            self._missing_counts[name] = int(is_missing[self._labelled_rows].sum())
            self._faults.add(is_missing, f"no value for {name}")

    def _can_estimate_indicator(self, missing_rows: Indices) -> bool:
        row_count = len(missing_rows) if self._counts is None else self._counts[missing_rows].sum()
        has_any_count_rule = self._has_rule(LegacyRule.INDICATOR_FOR_ANY_MISSING_COUNT)
        return bool(row_count > 0 if has_any_count_rule else row_count >= MIN_INDICATOR_ROW_COUNT)

    def _fill_number(self, name: str) -> None:
        rows = self._labelled_rows
        values = inputs_of([self._variables[name]], self._table, self.values, rows)[name]
        is_missing = np.isnan(values)
        weights = None if self._weights is None else self._weights[rows[~is_missing]]
        median = compute_weighted_median(values[~is_missing], weights)
        self._variables[name] = replace(
            self._variables[name],
            fill=median,
            has_missing=bool(is_missing.any()),
            has_missing_indicator=self._can_estimate_indicator(rows[is_missing]),
        )
        if is_missing.any():
            missing_values = counted(int(is_missing.sum()), "missing value")
            self.notes.append(f"Filled {missing_values} in {name} with its median, {median:.6g}.")

    def _read_category(self, name: str, complete_rows: Indices) -> None:
        spellings, codes = distinct_cells(self._table.column(name))
        is_requested = name in self._categorical or name in self._references or name in self._requested
        if not is_requested and identifies_rows(
            spellings, sum_weights_by_code(codes, complete_rows, self._counts, len(spellings))
        ):
            self.left_out[name] = IDENTIFIER
            return
        if name not in self._categorical and not self._has_rule(LegacyRule.ACCEPT_AMBIGUOUS_CELLS):
            refuse_ditto_marks(name, spellings, codes)
        levels = Levels.of_spellings(spellings, codes)
        row_counts = sum_weights_by_code(levels.codes, self._labelled_rows, self._counts, len(levels.names))
        if all(is_null_marker(levels.names[code]) for code in np.flatnonzero(row_counts)) and not self._has_rule(
            LegacyRule.MISSING_CATEGORY_AS_LEVEL
        ):
            self.left_out[name] = "empty"
            return
        category = CategoryColumn.from_levels(
            name, levels, row_counts=row_counts, requested_reference=self._references.get(name), options=self._options
        )
        self._categories.append(category)
        if category.missing_code is None:
            return
        if self._options.missing == "drop":
            self._drop_missing(name, category.is_missing)
            return
        missing_rows = self._labelled_rows[category.is_missing[self._labelled_rows]]
        if not self._can_estimate_indicator(missing_rows):
            mode = category.fill_with_mode(self._sum_level_weights(category))
            missing_values = counted(len(missing_rows), "missing value")
            self.notes.append(f"Filled {missing_values} in {name} with its most frequent level, {mode}.")

    def _sum_level_weights(self, category: CategoryColumn) -> Floats:
        levels = category.levels
        return sum_weights_by_code(levels.codes, self._faults.usable_rows, self._weights, len(levels.names))

    def _refuse_losing_most_rows(self) -> None:
        labelled_count = len(self._labelled_rows)
        lost_count = labelled_count - len(self._faults.usable_rows)
        if self._roles.target and lost_count > labelled_count / 2:
            worst = sorted(self._missing_counts.items(), key=lambda item: -item[1])[:6]
            details = ", ".join(f"{quoted(name)} lacks {count:,}" for name, count in worst if count)
            raise InputError(
                f"Missing values would leave out {lost_count:,} of {counted(labelled_count, 'row')}: {details}. "
                f"Leave such columns out with {option('drop')}, or fill them with {option('missing', 'fill')}."
            )

    def _add_category(self, category: CategoryColumn) -> None:
        name = category.name
        level_weights = self._sum_level_weights(category)
        if len(observed := np.flatnonzero(level_weights)) == 1:
            self.left_out[name] = "the same in every row" if category.levels.names[observed[0]] else "empty"
            return
        declared_order = list(self._table.declared_order(name))
        variable, self.values[name] = category.build_variable(
            level_weights, declared_order, fills=self._options.missing == "fill"
        )
        self._variables[name] = variable
        if variable.case_matters:
            self.notes.append(f"In {name}, upper and lower case are different codes.")
        if "" in variable.levels and len(variable.levels) > 2 and not variable.has_missing:
            self.notes.append(f"Most cells of {name} are empty, so that is a level, and not a missing value.")
        if "NA" in variable.levels and not (variable.has_missing and variable.fill_level == "NA"):
            self.notes.append(
                f"In {name}, NA is a level. If it is missing, add {option('missing_codes', f'{name}=NA')}."
            )

    def build_spec(self) -> FeatureSpec:
        if numbers := [name for name in self._references if name in self._variables]:
            raise InputError(f"{quoted(numbers[0])} holds numbers. For a reference level, add {option('categorical')}.")
        for category in self._categories:
            self._add_category(category)
        spec = self._build_main_effects()
        rows = self._faults.usable_rows

        def get_term_values(term: Term) -> Floats:
            variable = self._variables[term.column or ""]
            return variable.term_values(
                term.level, inputs_of([variable], self._table, self.values, rows)[variable.name]
            )

        training_rows = TrainingRows(
            get_term_values,
            counts=None if self._counts is None else self._counts[rows],
            left_out=self.left_out,
            legacy_rules=self._options.legacy_rules,
        )
        if self._roles.formula:
            spec = formula_spec(spec, self._roles.formula, self._options.formula or "", training_rows)
        spec = with_derived_terms(spec, self._options.terms, training_rows)
        for term, is_undefined in undefined_rows(spec, self._table, self.values):
            if len(indices := np.flatnonzero(is_undefined[rows])):
                factors = [factor for factor in spec.factors if factor.name in term.factors]
                values = {factor.name: get_term_values(factor)[indices[0]] for factor in factors}
                raise InputError(_describe_undefined_term(term, rows[indices] + 1, values))
        return self._add_date_bounds(spec)

    def _add_date_bounds(self, spec: FeatureSpec) -> FeatureSpec:
        """Dates that share a term, as in `end - start`, get no bounds: clipping each would change their difference."""
        names = {variable.name for variable in spec.variables if variable.kind == "date"}
        if not names:
            return spec
        names -= {name for sources in spec.sources if len(names.intersection(sources)) > 1 for name in sources}

        def add_bounds(variable: Variable) -> Variable:
            dates = inputs_of([variable], self._table, self.values, self._faults.usable_rows)[variable.name]
            return replace(variable, bounds=(float(np.nanmin(dates)), float(np.nanmax(dates))))

        variables = (add_bounds(variable) if variable.name in names else variable for variable in spec.variables)
        return replace(spec, variables=tuple(variables))

    def _complete_variable(self, name: str) -> Variable:
        variable = self._variables[name]
        codes = self._roles.missing_codes.get(name)
        return replace(variable, missing_codes=codes) if codes else variable

    def _build_main_effects(self) -> FeatureSpec:
        variables = tuple(self._complete_variable(name) for name in self._roles.features if name in self._variables)
        if not variables:
            reasons = ", ".join(f"{quoted(name)} ({reason})" for name, reason in list(self.left_out.items())[:8])
            advice = f"Left out: {reasons}." if reasons else f"If it has several columns, add {option('delimiter')}."
            raise InputError(
                f"{self._table.source} has no column to predict {quoted(self._roles.target or 'y')} from. {advice}"
            )
        sources = [(variable.name, level) for variable in variables for level in _list_term_levels(variable)]
        if len(sources) > MAX_TERMS:
            raise InputError(f"The columns make {len(sources):,} terms, past the limit of {MAX_TERMS:,}.")
        names = unique_names((term_name(name, level) for name, level in sources), [INTERCEPT])
        return FeatureSpec(tuple(Term(name, *source) for name, source in zip(names, sources, strict=True)), variables)


def _describe_undefined_term(term: Term, row_numbers: Indices, values: dict[str, float]) -> str:
    cells = " and ".join(f"{name} = {value:g}" for name, value in values.items())
    others = f" (and {counted(len(row_numbers) - 1, 'more such row')})" if len(row_numbers) > 1 else ""
    is_log_of_zero = 0 in values.values() and any(call.function.startswith("log") for call in calls_in(term.expression))
    advice = " For counts that start at 0, use log1p." if is_log_of_zero else ""
    problem = "is too large for a floating-point number" if term.expression is None else "is not defined"
    return f"The term {quoted(term.name)} {problem} in row {row_numbers[0]:,}, which has {cells}{others}.{advice}"


def _list_term_levels(variable: Variable) -> tuple[str | None, ...]:
    if variable.levels:
        return variable.levels[1:]
    return (None, MISSING) if variable.has_missing_indicator else (None,)
