"""A smallest set of rows that already cannot be separated."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from flint import fmpz_mat
from scipy.linalg import lu, solve_triangular

from separatrix import progress
from separatrix.arrays import Floats, Indices
from separatrix.proofs.certificate import Balance
from separatrix.proofs.elimination import NEGLIGIBLE, independent_rows
from separatrix.proofs.exact import Budget, lowest_terms, solving_work
from separatrix.proofs.floating import Inconclusive
from separatrix.proofs.problem import Problem, remainder_columns, whole_numbers

ALWAYS_EXACT = 12  # a witness this small gets exact weights, which a reader can check by hand
_DELAYED = 64  # updates that are applied together, as one matrix product


def exact_witness(indices: Indices, signed: Floats, unit: Floats, decimal: bool, budget: Budget) -> Balance:
    """For rows that cancel in just one way. `unit` holds them in coordinates that floating point can work with."""
    columns = independent_rows(unit[1:].T) if len(indices) > 2 else np.array([0])
    whole = whole_numbers(signed[:, np.union1d(columns, [0])], decimal)
    budget.spend(solving_work(whole))
    basis, dimension = fmpz_mat(whole.T.tolist()).nullspace()
    if dimension != 1:
        raise Inconclusive
    used = [row for row in range(len(indices)) if basis[row, 0]]
    return Balance(tuple(indices[used].tolist()), tuple(lowest_terms(abs(basis[row, 0]) for row in used)))


def witnesses_within(
    problem: Problem, balance: Balance, balance_of: Callable[[Indices], Balance | None]
) -> Iterator[Balance]:
    """Among the rows of a balance whose weights are floats: the same few rows, with proofs from cheap to expensive."""
    indices, weights = np.array(balance.rows), np.array(balance.weights)
    signed = problem.signed(indices)
    values = signed - signed[:, :1] * np.append(0, np.median(signed[:255, :1] * signed[:255, 1:], axis=0))
    values[:, list(balance.remainders)] = remainder_columns(signed, balance.remainders, problem.decimal)
    values *= weights[:, None] / np.maximum(np.abs(values).max(axis=0), 1e-300)
    chosen, shares = _circuit(values[:, balance.columns])
    if len(chosen) > max(len(balance.columns), ALWAYS_EXACT):
        weights = shares * weights[chosen]
        yield replace(balance, rows=tuple(indices[chosen].tolist()), weights=tuple(weights.tolist()))
    if len(chosen) > ALWAYS_EXACT and (own := balance_of(indices[chosen])):
        yield own
    unit = np.zeros((len(chosen), values.shape[1]))
    unit[:, balance.columns] = values[chosen][:, balance.columns]
    yield exact_witness(indices[chosen], signed[chosen], unit, problem.decimal, Budget())


def _circuit(rows: Floats) -> tuple[Indices, Floats]:
    """Carathéodory's reduction, for rows that add up to zero: each spare row's weight is moved onto a basis.

    Either it all goes, or a row of the basis runs out of weight first and gives up its place.
    """
    size, rows = rows.shape[1] + 1, np.column_stack([rows, np.ones(len(rows))])
    places, lower, _ = lu(rows, p_indices=True, check_finite=False)
    order = np.argsort(places)
    basis, spare, weights = order[:size], order[size:], np.ones(size)
    # Row j of the tableau makes spare row j out of the basis.
    tableau = solve_triangular(lower[:size], lower[size:].T, "T", lower=True, check_finite=False).T
    changes, amounts, waiting = np.zeros((_DELAYED, size)), np.zeros((len(spare), _DELAYED)), 0
    for at, row in enumerate(spare):
        parts = tableau[at] + amounts[at, :waiting] @ changes[:waiting]
        leaving = int(np.argmax(drain := -parts / (weights + 1e-300) * (parts < -1e-9)))
        moved = 1 / max(drain[leaving], 1.0)
        weights = np.maximum(weights + moved * parts, 0)
        if moved == 1:
            continue
        basis[leaving], weights[leaving] = row, 1 - moved
        amounts[at:, waiting] = tableau[at:, leaving] + amounts[at:, :waiting] @ changes[:waiting, leaving]
        changes[waiting] = -parts / parts[leaving]
        changes[waiting, leaving] += 1 / parts[leaving]
        if (waiting := (waiting + 1) % _DELAYED) == 0:
            tableau[at:] += amounts[at:] @ changes
            progress.report("Finding a smallest witness", at / len(spare))
    basis = np.sort(basis)
    weights = np.linalg.solve(rows[basis].T, np.eye(1, size, size - 1)[0])  # afresh, without the steps' rounding
    return basis[kept := weights > NEGLIGIBLE * weights.max()], weights[kept]
