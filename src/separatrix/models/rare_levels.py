"""Scoring a level that is too rare to estimate as the average level.

Firth's penalty pulls a level's risk towards one half, not towards the base rate. So where events are rare, a level
with one row and no event would become the riskiest of all.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from separatrix.arrays import Floats, Indices, Mask
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.stats import ColumnStats
from separatrix.tables.dataset import Dataset
from separatrix.tables.features import FeatureSpec

# A level with so few rows, and so small a share of them, is never estimated from its own outcomes.
_MAX_RARE_ROW_COUNT = 2
_MAX_RARE_FRACTION = 0.02


@dataclass(frozen=True, eq=False)
class AveragedLevel:
    """Positions count the intercept as 0."""

    position: int  # of the level's indicator, or of the category's first one if it is the reference level
    # For each term that has the indicator as a factor: its position, and those of the same term for the other levels.
    terms: tuple[tuple[int, Indices], ...]
    sibling_weights: tuple[Floats, ...]  # for each term, the frequencies of those levels; the reference has the rest
    is_reference: bool = False


def average_coefficients(coefficients: Floats, levels: tuple[AveragedLevel, ...]) -> Floats:
    """Return a copy of `coefficients`, or of any array with a row for each, with the `levels` replaced by averages."""
    averaged = coefficients.copy()
    for level in levels:
        for (position, siblings), weights in zip(level.terms, level.sibling_weights, strict=True):
            average = np.tensordot(weights, averaged[siblings], 1)
            if level.is_reference:
                averaged[position] += average
                averaged[siblings] -= average
            else:
                averaged[position] = average
    return averaged


def find_indicator_columns(stats: ColumnStats) -> Mask:
    """Return whether the mean and the standard deviation of each column are those of a column of 0 and 1."""
    fractions = stats.mean.clip(0, 1)
    return np.asarray(np.isclose(stats.deviation, np.sqrt(fractions * (1 - fractions)), rtol=1e-4, atol=0))


def find_rare_levels(dataset: Dataset, stats: ColumnStats, coefficients: Floats) -> tuple[AveragedLevel, ...]:
    """Return the levels of one class only that have next to no rows, or that the average level predicts better.

    A column of 0 and 1 counts as a category, whose reference level is the 0.
    """
    rows = dataset.rows

    def sum_columns(chunk: Chunk) -> Floats:
        weight_vectors = (chunk.weights, chunk.weights * chunk.y)
        return np.column_stack([np.append(weights.sum(), chunk.X.column_sums(weights)) for weights in weight_vectors])

    sums = rows.total(sum_columns)
    level_weights = sums[:, 0]
    estimable_weights = np.where(_is_pure(sums), 0, level_weights)
    max_rare_weight = min(_MAX_RARE_ROW_COUNT * (1 + 1e-9), _MAX_RARE_FRACTION * rows.total_weight)

    def is_rare(level_sums: Floats, score_change: float) -> bool:
        is_improved = score_change > 0 if level_sums[1] > level_sums[0] / 2 else score_change < 0
        return bool(is_improved or level_sums[0] <= max_rare_weight)

    rare_levels = []
    for families in _list_term_families(dataset.spec, stats):
        indicators = np.array(list(families[0]))
        reference_sums = sums[0] - sums[indicators].sum(axis=0)
        averaged_weight = estimable_weights[indicators].sum()
        is_rare_reference = False
        if dataset.has_intercept and len(families) == 1 and averaged_weight and _is_pure(reference_sums):
            weights = estimable_weights[indicators] / averaged_weight
            if is_rare_reference := is_rare(reference_sums, float(weights @ coefficients[indicators])):
                rare_levels.append(AveragedLevel(int(indicators[0]), ((0, indicators),), (weights,), is_reference=True))
        averaged_weight += 0 if is_rare_reference else reference_sums[0]
        for position in indicators[estimable_weights[indicators] == 0].tolist() if averaged_weight > 0 else ():
            own_families = [family for family in families if position in family]
            level = AveragedLevel(
                position,
                tuple((family[position], np.array(list(family.values()))) for family in own_families),
                tuple(estimable_weights[list(family)] / averaged_weight for family in own_families),
            )
            # A level's terms are zero in all other rows, so their sums give its mean change of score.
            score_change = (average_coefficients(coefficients, (level,)) - coefficients) @ level_weights
            if is_rare(sums[position], float(score_change)):
                rare_levels.append(level)
    return tuple(rare_levels)


def _is_pure(sums: Floats) -> Mask:
    """`sums` holds the weight of some rows and that of their events, along the last axis."""
    weights, event_weights = np.moveaxis(sums, -1, 0)
    return np.asarray(np.minimum(event_weights, weights - event_weights) <= 1e-9 * weights)


def _list_term_families(spec: FeatureSpec, stats: ColumnStats) -> list[list[dict[int, int]]]:
    """For each category, list its families: the terms that differ only in the level, by the position of its indicator.

    The first family is the indicators themselves.
    """
    is_indicator = find_indicator_columns(stats) & (stats.mean > 0)
    if not spec.terms:
        return [[{position: position}] for position in (np.flatnonzero(is_indicator) + 1).tolist()]
    categories = {variable.name for variable in spec.variables if variable.levels}
    families: dict[str, dict[object, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
    indicators: dict[str, tuple[str, int]] = {}  # by term name: its category and its position
    for position, term in enumerate(spec.terms, 1):
        if not term.factors and (term.column in categories or is_indicator[position - 1]):
            category = term.column if term.column in categories else term.name
            indicators[term.name] = (category or "", position)
            families[category or ""][()][position] = position
    for position, term in enumerate(spec.terms, 1):
        for factor in set(term.factors) & indicators.keys():
            category, indicator_position = indicators[factor]
            other_factors = tuple(sorted(name for name in term.factors if name != factor))
            key = (other_factors, repr(term.expression).replace(repr(factor), ""))
            families[category][key][indicator_position] = position
    return [list(category_families.values()) for category_families in families.values()]
