"""The table of a logistic fit as a reader wants it: round steps, reference levels, and the same digits in each row."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from separatrix.arrays import Floats, Mask, Matrix
from separatrix.inference.table import Coefficient, odds
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats
from separatrix.models.rare_levels import find_indicator_columns
from separatrix.tables.features import FeatureSpec, Variable, term_name
from separatrix.views.wording import number

NOT_FOUND = "?"
_REFERENCE = "reference"


@dataclass(frozen=True)
class Row:
    label: str
    coefficient: Coefficient | None  # for the step that the label states; a reference level has none
    has_odds: bool = True  # a part of a spline means nothing alone


def round_steps(spreads: Floats, is_integer: Mask | bool) -> Floats:
    """The power of ten nearest below a little more than each standard deviation; but 1 from 0.2 up to 7.

    A column of integers has no step below 1.
    """
    with np.errstate(all="ignore"):
        is_unit = (spreads == 0) | (((spreads >= 0.2) | is_integer) & (spreads < 7))
        return np.where(is_unit, 1.0, 10.0 ** np.floor(np.log10(spreads / 0.7)))


def term_steps(rows: Rows, stats: ColumnStats, spec: FeatureSpec) -> Floats:
    """For the intercept and each term. A product has its factors' steps, so that the rows can be read together."""
    spreads = np.where(stats.has_outliers, stats.typical_spread, stats.deviation)
    is_integer = find_indicator_columns(stats)
    if len(columns := np.flatnonzero(round_steps(spreads, is_integer) < 1)):
        is_integer[columns] = rows.total(lambda chunk: _count_fractions(chunk.X.with_columns(columns).on_host())) == 0
    steps = round_steps(spreads, is_integer)
    own = {term.name: 1.0 if term.level is not None else step for term, step in zip(spec.terms, steps, strict=False)}
    own |= {factor.name: 1.0 for factor in spec.factors if factor.level is not None}
    curved = spec.curve_parts
    for at, term in enumerate(spec.terms):
        if at in curved or term.level is not None:
            steps[at] = 1
        elif term.factors and term.expression is None and own.keys() >= set(term.factors):
            steps[at] = math.prod(map(own.__getitem__, term.factors))
    return np.append(1.0, steps)


def _count_fractions(X: Matrix) -> Floats:
    return np.asarray((X.astype(np.int64) != X).sum(axis=0), np.float64).ravel()


def with_step(name: str, step: float) -> str:
    return name if step == 1 else f"{name} (per {f'{step:,.0f}' if 1 < step < 1e9 else f'{step:g}'})"


def _scaled(each: Coefficient, step: float) -> Coefficient:
    interval = each.interval and (step * each.interval[0], step * each.interval[1])
    return replace(
        each, estimate=step * each.estimate, std_error=each.std_error and step * each.std_error, interval=interval
    )


def table_rows(named: Iterable[tuple[str, str, Coefficient]], spec: FeatureSpec, steps: Floats) -> list[Row]:
    """From each coefficient, after what its label starts with and the name of its term."""
    variables, rows = {each.name: each for each in spec.variables if each.levels}, list[Row]()
    curved, own_terms = spec.curve_parts, spec.own_terms

    def category(entry: tuple[str, str, Coefficient]) -> tuple[str, Variable | None]:
        position = entry[2].position
        return entry[0], variables.get(spec.terms[position - 1].column or "") if spec.terms and position else None

    for (prefix, variable), run in groupby(named, category):
        own, levels = [], []
        for _, name, each in run:
            term, step = (
                spec.terms[each.position - 1] if spec.terms and each.position else None,
                float(steps[each.position]),
            )
            own.append(Row(prefix + with_step(name, step), _scaled(each, step), each.position - 1 not in curved))
            levels.append(term and term.level)
        fitted = {spec.terms[at].level for at in own_terms[variable.name]} if variable else set()
        if variable and fitted == set(variable.levels[1:]):
            earlier = set(variable.levels[1 : 1 + variable.reference_place])
            own.insert(
                sum(level in earlier for level in levels),
                Row(prefix + term_name(variable.name, variable.levels[0]), None),
            )
        rows += own
    return rows


def p_text(p_value: float) -> str:
    if math.isnan(p_value):
        return NOT_FOUND
    return "<1e-300" if p_value < 1e-300 else f"{p_value:.3f}" if p_value >= 0.001 else f"{p_value:.0e}"


def p_equals(p_value: float) -> str:
    text = p_text(p_value)
    return f"p < {text[1:]}" if text[0] == "<" else f"p = {text}"


def fixed(value: float, decimals: int) -> str:
    """With a power of ten where those decimals would show too little, or too much."""
    if math.isnan(value):
        return NOT_FOUND
    if abs(value) >= 1e5 or math.isinf(value):
        return number(value, 2)
    return f"{value:.{decimals}f}".replace("-", "−") if round(value, decimals) else f"{0:.{decimals}f}"


def odds_text(log_odds: float, decimals: int) -> str:
    ratio = math.nan if math.isnan(log_odds) else odds(log_odds)
    return f"{ratio:.1e}" if 0 < ratio < 10**-decimals else fixed(ratio, decimals)


def odds_decimals(rows: Sequence[Row]) -> int:
    """Two; or three, if an interval that leaves out 1 would seem to reach it."""
    intervals = [row.coefficient.interval for row in rows if row.coefficient and row.has_odds]
    return 3 if any(each and each[0] * each[1] > 0 and min(map(abs, each)) < 0.005 for each in intervals) else 2


def odds_cells(rows: Sequence[Row], level: float | None) -> list[list[str]]:
    """The heading, then the rows. `level` is None for a fit that has no intervals."""
    heading = ["term", "estimate", "std. error", "odds ratio", f"{100 * (level or 0):g}% interval", "p-value"]
    cells, decimals = [heading], odds_decimals(rows)
    for row in rows:
        if (each := row.coefficient) is None:
            cells.append([row.label, "", "", fixed(1, decimals), _REFERENCE, ""])
            continue
        interval = " to ".join(odds_text(end, decimals) for end in each.interval or ())
        p_value = "" if each.p_value is None else p_text(each.p_value)
        std_error = "" if each.std_error is None else fixed(each.std_error, 3)
        ratios = [odds_text(each.estimate, decimals), interval, p_value] if row.has_odds else [""] * 3
        cells.append([row.label, fixed(each.estimate, 3), std_error, *ratios])
    if level is None:
        return [[row[0], _REFERENCE if row[4] == _REFERENCE else row[1], row[3]] for row in cells]
    return cells
