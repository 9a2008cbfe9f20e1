"""Columns that are combinations of others but for rounding, such as a total beside its parts.

Floating point cannot tell such a column from the others. It can tell the column's exact remainder from them, and
putting that in its place is only a change of basis.
"""

import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np

from separatrix.arrays import Floats, Indices, Mask
from separatrix.matrix.standardization import Standardization
from separatrix.proofs.certificate import Balance, Direction
from separatrix.proofs.conflicting_rows import opposite_pairs
from separatrix.proofs.exact import as_direction
from separatrix.proofs.floating import IN_SPAN, Split
from separatrix.proofs.problem import Problem, remainder_values, unit_of
from separatrix.proofs.rationalise import WorkingSet, whole_direction, without_noise

type Remainders = dict[int, Direction]


def find_remainders(working: WorkingSet) -> Remainders:
    """A column that is exactly a combination of the others needs none."""
    unit = working.unit
    if len(unit) <= unit.shape[1]:
        return {}
    basis = working.basis
    suspects = basis.free[unit[:, basis.free].any(axis=0)]
    if not len(suspects) or len(unit) - len(opposite_pairs(unit)) <= len(basis.pivots):
        return {}
    vectors = -basis.explain(unit[:, suspects])[0]
    vectors[suspects, np.arange(len(suspects))] = 1
    relations = [
        _relation(*each, working.standardization) for each in zip(without_noise(vectors).T, suspects, strict=True)
    ]
    values = remainder_values(working.signed, relations, working.decimal)[0] / working.lengths[:, None]
    values /= np.maximum(np.abs(values).max(axis=0), 1e-300)
    is_new = np.abs(basis.explain(values)[1]).max(axis=0) > 1e-6
    return {int(suspects[at]): relations[at] for at in np.flatnonzero(is_new)}


def _relation(vector: Floats, position: int, standardization: Standardization) -> Direction:
    """With simple fractions where those fit, for then the remainder is often a float exactly, or zero."""
    used = np.union1d(np.flatnonzero(vector), [0])
    ratios = standardization.to_user_units(vector) * standardization.scale[position - 1]
    tolerances = 1e-9 * np.abs(ratios)
    tolerances[0] = tolerances[1:] @ (np.abs(standardization.centre) + standardization.scale)
    fractions = []
    for ratio, tolerance in zip(ratios[used].tolist(), tolerances[used].tolist(), strict=True):
        if not math.isfinite(ratio) or abs((fraction := Fraction(ratio).limit_denominator(1000)) - ratio) > tolerance:
            return whole_direction(vector, standardization)
        fractions.append(fraction)
    common = math.lcm(*(each.denominator for each in fractions))
    return as_direction(used, [each * common for each in fractions])


def substituted(direction: Direction, remainders: Remainders) -> Direction:
    """The same direction in the original columns."""
    common, total = max(map(unit_of, remainders.values()), default=1), Counter[int]()
    for position, value in direction.items():
        relation = remainders.get(position, {position: 1})
        factor = value * (common // unit_of(relation))
        total.update({other: factor * share for other, share in relation.items()})
    return as_direction(total.keys(), total.values())


def substituted_balance(balance: Balance, remainders: Remainders, is_zero: Mask) -> Balance:
    """`is_zero` marks the columns and remainders that are zero on its rows. Such a remainder becomes a relation."""
    vanishing = [
        {other: value for other, value in relation.items() if other == position or not is_zero[other]}
        for position, relation in remainders.items()
        if is_zero[position]
    ]
    return replace(
        balance,
        relations=(*(substituted(each, remainders) for each in balance.relations), *vanishing),
        remainders={position: each for position, each in remainders.items() if position in balance.columns},
    )


def remainders_among_ties(
    problem: Problem, indices: Indices, standardization: Standardization, found: Split
) -> Remainders:
    """A total may be a total on all the rows but a few, such as those with a typing error."""
    if not (len(found.core) and len(found.free)):
        return {}
    unit = WorkingSet.of(problem, indices, standardization).unit
    tied = indices[np.abs(unit @ found.off_span()) < IN_SPAN]
    return find_remainders(WorkingSet.of(problem, tied, standardization)) if len(tied) else {}
