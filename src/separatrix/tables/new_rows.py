"""Reading new rows as a model's training rows were read."""

from collections import Counter

import numpy as np
import polars as pl

from separatrix.arrays import Floats, Mask, Matrix
from separatrix.errors import InputError, option
from separatrix.tables.assembly import Values, assemble, undefined_rows
from separatrix.tables.faults import Faults
from separatrix.tables.features import FeatureSpec, Variable
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.levels import UNSEEN, Levels
from separatrix.tables.missing_codes import mask_missing_codes
from separatrix.tables.missing_values import is_null_marker
from separatrix.tables.numbers import is_currency, unit_key
from separatrix.tables.options import ReadOptions
from separatrix.tables.quantities import Notations, Quantities
from separatrix.tables.quoting import counted, listed, quoted
from separatrix.tables.table import Table, as_floats, distinct_cells, holds_dates, is_text


class RowReader:
    """Reads a table, or one batch of it after another. What a column is comes from the spec alone.

    An unseen level is scored as the average level if `averages_unseen` is set, or the model fills missing values.
    """

    def __init__(
        self,
        spec: FeatureSpec,
        options: ReadOptions,
        notations: dict[str, str] | None = None,
        *,
        averages_unseen: bool = False,
    ) -> None:
        self._spec = spec
        self._options = options
        self._averages_unseen = averages_unseen
        self._next_row = 1
        self._notations = notations or {}  # by column: known beforehand, or settled by an earlier batch
        self._presumed: set[str] = set()
        self._substituted_rows: dict[str, Mask] = {}  # of the current batch
        # The scored rows in which a value was replaced. Each key completes "3 rows had ...".
        self.substitution_counts = Counter[str]()

    def read(self, table: Table, faults: Faults, allow_sparse: bool = True) -> Matrix:
        """X for the rows that have no fault."""
        names = self._find_columns(table)
        variables = self._spec.variables
        table = mask_missing_codes(
            table, {names[each.name]: each.missing_codes for each in variables if each.missing_codes}
        )
        self._substituted_rows.clear()
        values: Values = {}
        parsed = {
            each.name: Quantities.of(column, each.kind == "date")
            for each in self._spec.variables
            if not each.levels
            and isinstance(column := table.by_name.get(names[each.name], 0), pl.Series)
            and is_text(column)
        }
        notations = Notations(table, self._options, parsed.values())
        for variable in self._spec.variables:
            name, found = variable.name, names[variable.name]
            if not variable.levels and name not in parsed and found:
                self._require_no_misreading(variable, table.decimal_mark)
                if (
                    variable.kind == "number"
                    and variable.unit != "%"
                    and name == found
                    and table.slot(name) is not None
                ):
                    values[name] = table.by_name[name]  # type: ignore[assignment]
                    continue
            column = table.column(found) if found else pl.zeros(table.rows, eager=True)
            if variable.levels:
                values[name] = self._read_levels(variable, column, faults)
            else:
                values[name] = self._numbers(variable, column, parsed.get(name), notations, faults)
        for term, is_undefined in undefined_rows(self._spec, table, values):
            faults.add(is_undefined, f"a value that {term.name} is not defined for")
        self._next_row += table.rows
        rows = faults.usable_rows
        self.substitution_counts += {reason: int(mask[rows].sum()) for reason, mask in self._substituted_rows.items()}
        return assemble(self._spec, table, values, rows, allow_sparse)

    def describe_substitutions(self) -> list[str]:
        return [f"{counted(count, 'row')} had {reason}." for reason, count in self.substitution_counts.items()]

    def _read_levels(self, variable: Variable, column: pl.Series, faults: Faults) -> Levels:
        spellings, spelling_codes = distinct_cells(column)
        merge_booleans = LegacyRule.SEPARATE_BOOLEAN_SPELLINGS not in self._spec.legacy_rules
        levels = Levels.matching(
            spellings, spelling_codes, variable.levels, variable.case_matters, merge_booleans=merge_booleans
        )
        is_unseen = levels.codes == UNSEEN
        is_missing = np.zeros_like(is_unseen)
        if is_unseen.any() and LegacyRule.MISSING_CATEGORY_AS_LEVEL not in self._spec.legacy_rules:
            is_missing = is_unseen & np.array(list(map(is_null_marker, spellings)))[spelling_codes]
            is_unseen &= ~is_missing
        if variable.fill_level is None:
            faults.add(is_missing, f"no value for {variable.name}")
        else:
            levels.codes[is_missing] = variable.levels.index(variable.fill_level)
            self._substituted_rows[f"no value for {variable.name}, which was filled in"] = is_missing
        reason = f"an unseen level of {variable.name}"
        if variable.frequencies and (self._averages_unseen or variable.fill_level is not None):
            self._substituted_rows[f"{reason}, which was scored as the average level"] = is_unseen
        else:
            faults.add(is_unseen, reason, column)
        return levels

    def _find_columns(self, table: Table) -> dict[str, str]:
        """The table's name for each variable. A sparse file has none for a column of zeros."""
        found = {each.name: table.lookup.find(each.name) or "" for each in self._spec.variables}
        # One column cannot stand in for both 'a' and 'A'.
        found = {name: "" if match != name and match in found else match for name, match in found.items()}
        if absent := [name for name, match in found.items() if not (match or (table.is_sparse and name.isdigit()))]:
            if len(absent) == 1:
                table.lookup.require(absent[0], f"{table.source} lacks a column that the model needs:")
            raise InputError(
                f"{table.source} lacks columns that the model needs: {listed(absent)}. It has {listed(table.names)}."
            )
        if table.is_sparse and "0" in table.by_name and "0" not in found and "1" in found:
            raise InputError(
                f"{table.source} numbers its columns from 0, and the training data from 1. They must agree."
            )
        return found

    def _numbers(
        self, variable: Variable, column: pl.Series, parsed: Quantities | None, notations: Notations, faults: Faults
    ) -> Floats:
        name, units = variable.name, parsed.named_units if parsed else []
        if parsed is None:
            values = as_floats(column)
            strays = ~np.isnan(values) & (holds_dates(column) != (variable.kind == "date"))
        else:
            self._require_no_misreading(variable, parsed.evident)
            if name not in self._notations and (
                notation := notations.settle(name, parsed, variable.notation, self._next_row)
            ):
                self._notations[name] = notation
                self._presumed.update([] if parsed.evident or notations.chosen(parsed) else [name])
            values, strays = parsed.read(self._notations.get(name))
        if ("%" in units) != (variable.unit == "%") and not np.isnan(values).all():
            here, there = ("has", "had none") if "%" in units else ("has no", "had them")
            raise InputError(
                f"Column {quoted(name)} {here} percent signs, and the training data {there}, "
                "so 5% could be 5 or 0.05. Write the column as it was then."
            )
        faults.add(strays, f"something other than a {variable.kind} in {name}", column)
        if parsed and units:
            is_other_unit = self._find_other_units(variable, parsed)[parsed.codes] & (values != 0)
            reason = f"a unit other than {variable.unit}" if variable.unit else "a unit that training lacked"
            faults.add(is_other_unit, f"{reason} in {name}", column)
        faults.add(np.isinf(values), f"an infinite value of {name}")
        if variable.fill is None:
            faults.add(np.isnan(values), f"no value for {name}")
        else:
            self._substituted_rows[f"no value for {name}, which was filled in"] = np.isnan(values)
        if variable.bounds:
            reason = f"a date outside the training range of {name}, which was scored as the nearest training date"
            self._substituted_rows[reason] = (values < variable.bounds[0]) | (values > variable.bounds[1])
            values = values.clip(*variable.bounds)
        return values

    def _find_other_units(self, variable: Variable, parsed: Quantities) -> Mask:
        """For each spelling of a column that has units, return whether its unit may differ from that in training."""
        accepts_bare_numbers = LegacyRule.ACCEPT_AMBIGUOUS_CELLS in self._spec.legacy_rules

        def is_other(unit: str) -> bool:
            if unit and variable.unit:
                return unit_key(unit) != unit_key(variable.unit)
            if unit:
                return not is_currency(unit)
            return bool(variable.unit) and not (is_currency(variable.unit) or accepts_bare_numbers)

        other_units = set(filter(is_other, {unit for unit in parsed.units if unit is not None}))
        return np.array([unit in other_units for unit in parsed.units])

    def _require_no_misreading(self, variable: Variable, evident: str | None) -> None:
        if variable.name in self._presumed and evident not in (None, self._notations[variable.name]):
            raise InputError(
                f"After row {self._next_row - 1:,}, column {quoted(variable.name)} shows that its earlier rows were "
                f"misread. Add {option('dates' if variable.kind == 'date' else 'decimal', evident)}"
            )
