"""Smaller problems with the same answer. Each is given a way to solve one, and what it returns is not yet checked."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from separatrix.arrays import Indices
from separatrix.matrix.chunk import chunk_of
from separatrix.matrix.hashing import equal_rows, maybe_equal_rows
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.stats import spread_indices
from separatrix.proofs.certificate import Certificate, Verdict
from separatrix.proofs.problem import Problem, remainder_columns, signed_rows
from separatrix.proofs.remainders import Remainders, substituted, substituted_balance
from separatrix.proofs.warm_start import peel

type Solve = Callable[[Rows], Certificate]


def with_equal_rows_merged(rows: LocalRows, solve: Solve) -> Certificate | None:
    if rows.count > 2 * (wanted := 20 * rows.width + 2000):  # on tall data, only copies that show in a sample matter
        sample = LocalRows(rows.take(spread_indices(rows.count, wanted)))
        if maybe_equal_rows(sample).max() > 0.95 * wanted:
            return None
    counted = rows.counted_indices()
    for numbering in (maybe_equal_rows, equal_rows):
        firsts = np.unique((2 * numbering(rows) + rows.labels)[counted], return_index=True)[1]
        if len(firsts) > 0.95 * len(counted):
            return None
    distinct = np.sort(counted[firsts])
    return solve(LocalRows(rows.take(distinct))).within(distinct, range(rows.width + 1))


def with_easy_rows_peeled(rows: LocalRows, solve: Solve) -> Certificate | None:
    if not rows.is_sparse:
        return None
    left, extend = peel(rows)
    if len(left) == len(rows.counted_indices()):
        return None
    rest = rows.take(left)
    if rest.y.all() or not rest.y.any():
        return Certificate(Verdict.COMPLETE, 0, extend({0: 1 if rest.y.all() else -1}))
    columns = np.union1d(rest.X.values.indices, [0])
    inner = solve(LocalRows(replace(rest, X=rest.X.with_columns(columns)))).within(left, [0, *(columns + 1).tolist()])
    return replace(inner, direction=extend(inner.direction))


def without_columns(problem: Problem, positions: list[int], solve: Solve) -> Certificate:
    narrower, kept = problem.without(positions)
    return solve(narrower.rows).within(np.arange(problem.rows.count), kept.tolist())


def with_remainders(
    problem: Problem, indices: Indices, remainders: Remainders, solve: Solve
) -> tuple[Certificate, bool]:
    """Of these rows alone; and whether its direction makes use of a remainder."""
    chunk = problem.rows.take(indices)
    signed = signed_rows(chunk)
    signed[:, list(remainders)] = remainder_columns(signed, remainders, problem.decimal)
    X = signed[:, 1:] * signed[:, :1]
    del signed
    inner = solve(LocalRows(chunk_of(X, chunk.y)))
    is_zero = np.append(False, ~X[list(inner.balance.rows if inner.balance else ())].any(axis=0))
    inner = inner.within(indices, range(problem.rows.width + 1))
    balance = inner.balance and substituted_balance(inner.balance, remainders, is_zero)
    # Exact weights are exact for the remainders as they were rounded, so only a pair of equal rows keeps them.
    is_pair = inner.witness and len(inner.witness.rows) == 2
    witness = inner.witness if is_pair else balance if inner.witness == inner.balance else None
    found = replace(inner, direction=substituted(inner.direction, remainders), balance=balance, witness=witness)
    return found, not remainders.keys().isdisjoint(inner.direction)
