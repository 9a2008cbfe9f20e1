"""Which column is the target, which holds the weights, and which are there to predict from."""

import re
from dataclasses import dataclass, field

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.errors import InputError
from separatrix.tables.faults import Faults
from separatrix.tables.formula import Formula, parse_formula
from separatrix.tables.legacy_rules import LegacyRule
from separatrix.tables.levels import Levels
from separatrix.tables.numbers import is_missing
from separatrix.tables.options import ReadOptions
from separatrix.tables.quantities import Notations, Quantities
from separatrix.tables.quoting import quoted
from separatrix.tables.spelling import tidy
from separatrix.tables.table import Table, as_floats, cell_text, distinct_cells

# What pandas and R call the row labels that they write beside a table.
_INDEX_HEADING = re.compile(r"Unnamed: 0(?:\.\d+)?|__index_level_\d+__|rownames|\.\.\.1")

# Why a column was left out.
DROPPED, IDENTIFIER, NOT_IN_FORMULA = "dropped", "an identifier", "not in the formula"
ROW_INDEX = "the row index"


@dataclass(frozen=True)
class Roles:
    features: list[str]
    target: str = ""
    weight: str | None = None
    group: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # column: why
    trials: str | None = None
    formula: Formula | None = None
    named: frozenset[str] = frozenset()  # by the formula itself, and not through its dot
    missing_codes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by column

    @property
    def used_columns(self) -> list[str]:
        return [*self.features, *filter(None, (self.target, self.weight, self.group, self.trials))]


def assign_roles(table: Table, options: ReadOptions) -> Roles:
    given = options.target, options.weight, options.group, options.trials
    target, weight, group, trials = (name and table.require(name) for name in given)
    named = frozenset[str]()
    formula = None
    if options.formula is not None:
        # Columns called T or F decide what those letters mean. With no others, the dot adds next to nothing.
        letters = [name for name in ("T", "F") if name in table.by_name]
        formula = parse_formula(options.formula, letters, options.legacy_rules)
        named = frozenset(table.require(name) for name in formula.columns if name in formula.mentioned)
    left_out = dict.fromkeys(map(table.require, options.drop), DROPPED)
    if target and (target in (weight, group, trials) or target in left_out):
        raise InputError(f"{quoted(target)} is the target, so it cannot be dropped, or be the weight, group or trials.")
    asked_for = {target, *named, *map(table.require, (*options.categorical, *options.numeric))}
    names: list[str] = []
    for name, heading in zip(table.names, table.headings, strict=True):
        is_named = bool(tidy(heading))
        if (
            name in left_out
            or (name in (weight, group, trials) and name not in named)
            or (not is_named and _is_blank(table, name))
        ):
            continue
        is_index = _INDEX_HEADING.fullmatch(name) or (table.has_header and not is_named and not names)
        is_index = is_index or (name in table.index and LegacyRule.SAVED_INDEX_AS_COLUMN not in options.legacy_rules)
        if is_index and name not in asked_for and len(table.names) > 2:
            left_out[name] = ROW_INDEX
        else:
            names.append(name)
    if not (target := target or (names and names[-1]) or ""):
        raise InputError(f"{table.source} has no column left to be the target.")
    features = [name for name in names if name != target]
    if options.formula is not None:
        formula = parse_formula(options.formula, features, options.legacy_rules)
        list(map(table.require, formula.mentioned))  # a misspelt name after a minus sign would remove nothing
        if target in named:
            raise InputError(f"The formula predicts from {quoted(target)}, which is the target.")
        formula = formula.without(lambda name: table.require(name) in left_out)
        used = set(map(table.require, formula.columns))
        if not used:
            raise InputError("The formula names no column to predict from.")
        left_out |= {name: NOT_IN_FORMULA for name in features if name not in used}
        features = [name for name in features if name in used]
    return Roles(features, target, weight, group, left_out, trials, formula, named)


def _is_blank(table: Table, name: str) -> bool:
    return table.slot(name) is None and not any(map(tidy, distinct_cells(table.column(name))[0]))


def read_amounts(table: Table, name: str, options: ReadOptions, what: str, are_whole: bool = False) -> Floats:
    """NaN for an empty cell."""
    amounts: Floats
    if (column := table.column(name)).dtype.is_numeric():
        amounts, wrong = as_floats(column).astype(np.float64), np.zeros(len(column), bool)
    else:
        parsed = Quantities.of(column)
        amounts, wrong = parsed.read(Notations(table, options, ()).settle(name, parsed))
    if (wrong := wrong | (amounts < 0) | np.isinf(amounts) | (are_whole & (amounts > np.floor(amounts)))).any():
        where = f"row {wrong.argmax() + 1:,} has {quoted(cell_text(column[int(wrong.argmax())]))}"
        raise InputError(f"The {what} in {quoted(name)} must be {'whole ' * are_whole}numbers, 0 or more, but {where}.")
    return amounts


def read_weights(table: Table, name: str | None, options: ReadOptions, faults: Faults) -> Floats | None:
    if name is None:
        return None
    faults.add(np.isnan(weights := read_amounts(table, name, options, "weights")), "no weight")
    faults.add(weights == 0, "zero weight")
    return weights


def read_groups(table: Table, name: str | None, faults: Faults) -> Indices | None:
    if name is None:
        return None
    levels = Levels.found_in(table.column(name), case_matters=True)
    faults.add(np.array([is_missing(level) for level in levels.names])[levels.codes], f"no value for {name}")
    return levels.codes
