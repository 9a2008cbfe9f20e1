"""Turning what floating point found into the whole numbers of a certificate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpz_mat

from separatrix.arrays import Floats, Indices
from separatrix.matrix.standardization import Standardization
from separatrix.proofs.certificate import Balance, Direction
from separatrix.proofs.elimination import Basis, independent_rows
from separatrix.proofs.exact import Budget, as_direction, solving_work
from separatrix.proofs.floating import Inconclusive, Split, cancelling_weights
from separatrix.proofs.problem import Problem, whole_numbers
from separatrix.proofs.witness import ALWAYS_EXACT, exact_witness

_NOISE = 1e-9


def without_noise(vectors: Floats) -> Floats:
    return np.where(np.abs(vectors) > _NOISE * np.abs(vectors).max(axis=0), vectors, 0.0)


def whole_direction(parameters: Floats, standardization: Standardization) -> Direction:
    """A standardised direction in the user's units. The intercept is worked out exactly, as it may cancel."""
    weights = parameters[1:] / standardization.scale
    used = np.flatnonzero(weights)
    *whole, intercept = whole_numbers(np.append(weights[used], parameters[0])).tolist()
    *centre, unit = whole_numbers(np.append(standardization.centre[used], 1.0)).tolist()
    intercept = intercept * unit - sum(weight * middle for weight, middle in zip(whole, centre, strict=True))
    return as_direction([0, *(used + 1)], [intercept, *(weight * unit for weight in whole)])


@dataclass(frozen=True)
class WorkingSet:
    """Signed rows, as they are and as the search sees them: standardised, then divided by their lengths."""

    indices: Indices
    signed: Floats
    unit: Floats
    lengths: Floats
    standardization: Standardization
    decimal: bool

    @classmethod
    def of(cls, problem: Problem, indices: Indices, standardization: Standardization) -> WorkingSet:
        signed = problem.signed(indices)
        unit = signed[:, :1] * np.append(0, -standardization.centre)
        unit += signed
        unit[:, 1:] /= standardization.scale
        is_huge = max(unit.max(), -unit.min()) > 1e150
        lengths = np.hypot.reduce(unit, axis=1) if is_huge else np.sqrt(np.vecdot(unit, unit))
        unit /= lengths[:, None]
        return cls(indices, signed, unit, lengths, standardization, problem.decimal)

    @property
    def basis_if_computed(self) -> Basis | None:
        return vars(self).get("basis")

    @cached_property
    def basis(self) -> Basis:
        return Basis(self.unit, first_is_intercept=True)

    def direction(self, found: Split, budget: Budget) -> Direction:
        if found.direction is None:
            return {}
        if not len(found.core):
            return whole_direction(found.direction, self.standardization)
        return self._tied_to_core(found.direction, found, budget)

    def balance(self, found: Split, tied_rows: int, budget: Budget) -> Balance | None:
        if not len(found.core):
            return None
        core, relations, weights = found.core, [], found.weights
        if weights is None:
            weights = cancelling_weights(self.unit[np.ix_(core, found.pivots)])
        needed = np.flatnonzero(self.signed[np.ix_(core, found.free)].any(axis=0))
        if (simple := self._simple_relations(found, needed)) is not None:
            relations = [as_direction(np.flatnonzero(each), each[each != 0]) for each in simple.T]
        elif len(needed) <= 10 or tied_rows > 3 * len(found.pivots):
            # For a few tied rows in many columns, the checker's exact rank is cheaper than a relation a column.
            units = (np.eye(1, len(found.free), column)[0] for column in needed.tolist())
            relations = [self._tied_to_core(found.null(unit), found, budget) for unit in units]
        rows, columns = tuple(self.indices[core].tolist()), tuple(sorted(found.pivots.tolist()))
        return Balance(rows, tuple((weights / self.lengths[core]).tolist()), columns, tuple(relations))

    def witness(self, found: Split, balance: Balance, budget: Budget) -> Balance | None:
        if not len(circuit := np.sort(found.circuit)):
            return None
        if len(circuit) > ALWAYS_EXACT:
            # Exact weights for so many rows are slow, so floats serve: now, or when a witness is asked for.
            if len(circuit) == len(balance.rows):
                return balance
            if len(circuit) > len(balance.columns):
                return None
        return exact_witness(self.indices[circuit], self.signed[circuit], self.unit[circuit], self.decimal, budget)

    def _simple_relations(self, found: Split, chosen: Indices) -> Indices | None:
        """For these of the free columns, if all are of small whole numbers, as those among indicators are."""
        if len(found.pivots) <= ALWAYS_EXACT:
            return None
        units = np.zeros((len(found.free), len(chosen)))
        units[chosen, np.arange(len(chosen))] = 1
        ratios = self.standardization.to_user_units(without_noise(found.null(units)))
        whole = np.rint(ratios := ratios / ratios[found.free[chosen], np.arange(len(chosen))])
        errors = np.abs(ratios - whole)
        is_simple = np.abs(whole) < 1e4, errors[0] < 1e-9, errors[1:] <= 1e-9 * np.abs(whole[1:])
        return whole.astype(np.int64) if all(each.all() for each in is_simple) else None

    def _tied_to_core(self, vector: Floats, found: Split, budget: Budget) -> Direction:
        """Keep the vector's free entries, and solve for its pivots so that the core scores exactly zero."""
        coefficients = self.standardization.to_user_units(vector := without_noise(vector))
        fixed = found.free[chosen := np.flatnonzero(vector[found.free])]
        given = whole_numbers(coefficients[fixed]).astype(object)
        if (simple := self._simple_relations(found, chosen)) is not None:
            totals, (positions, relations) = np.zeros(len(vector), object), np.nonzero(simple)
            np.add.at(totals, positions, simple[positions, relations] * given[relations])
            return as_direction(range(len(vector)), totals)
        unknown = np.sort(found.pivots[(vector[found.pivots] != 0) | (found.pivots == 0)])
        rows = found.core[independent_rows(self.unit[np.ix_(found.core, unknown)])]
        whole = whole_numbers(self.signed[np.ix_(rows, np.append(unknown, fixed))], self.decimal)
        budget.spend(solving_work(whole[:, : len(unknown)]))
        target = fmpz_mat(len(rows), 1, (-(whole[:, len(unknown) :] @ given)).tolist())
        try:
            solution, denominator = fmpz_mat(whole[:, : len(unknown)].tolist()).solve(target).numer_denom()
        except (ZeroDivisionError, ValueError) as error:
            raise Inconclusive from error
        return as_direction([*unknown, *fixed], [*solution.entries(), *(given * int(denominator))])
