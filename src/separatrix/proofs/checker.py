"""Checking a certificate against the rows. Only exact arithmetic and rigorous error bounds decide here.

This file takes nothing on trust from the search, and shares no code with it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from flint import fmpz_mat
from scipy.linalg import lapack

from separatrix import progress
from separatrix.arrays import Floats, Indices, Mask
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.products import gram_matrix, times_triangle
from separatrix.matrix.rows import LocalRows
from separatrix.proofs.certificate import Balance, Certificate, Direction, Verdict, as_floats
from separatrix.proofs.problem import ROUNDING, UNDERFLOW, Problem, remainder_values, whole_numbers

_MOST_EXACT_WORK = 3e8
_OFFENDERS = 100


class Rejected(Exception):
    """The certificate does not hold. `rows` are some that contradict it, if particular rows do."""

    def __init__(self, reason: str, rows: Any = ()) -> None:
        super().__init__(reason)
        self.rows = np.asarray(rows, np.int64)


def check_certificate(problem: Problem, certificate: Certificate) -> None:
    """Returns only if the certificate proves its verdict. The rows must be finite."""
    balance, witness = certificate.balance, certificate.witness
    separated, on_boundary, tied = _count_separated(problem, certificate.direction)
    if tied and balance is None:
        raise Rejected("A row lies on the boundary, and nothing shows that it has to.", on_boundary)
    if separated != certificate.separated_rows:
        raise Rejected(f"The direction separates {separated} rows, not {certificate.separated_rows}.")
    shown = Verdict.COMPLETE if not tied else Verdict.QUASI_COMPLETE if separated else Verdict.OVERLAP
    if shown != certificate.verdict:
        raise Rejected(f"The direction shows the verdict '{shown}', not '{certificate.verdict}'.")
    if balance is not None:
        _check_balance(problem, balance)
        # Rows that cancel exactly are on the boundary of any direction that gets no row wrong, so they are
        # among the tied rows. If they are as many, there is nothing more to show.
        if not (balance.is_exact and len(balance.rows) == tied):
            _check_span(problem, balance, certificate.direction)
    if witness is not None and (witness != balance or len(witness.rows) > problem.rows.width + 2):
        check_witness(problem, witness)


def check_witness(problem: Problem, witness: Balance) -> None:
    """No direction gets all its rows right."""
    if len(witness.rows) > problem.rows.width + 2:
        raise Rejected("The witness has more rows than any witness needs.")
    _check_balance(problem, witness)
    if not witness.is_exact:  # floats speak only for their own columns, so those must account for all the others
        alone = Problem(LocalRows(problem.rows.take(np.array(witness.rows))), problem.decimal)
        _check_span(alone, replace(witness, rows=tuple(range(len(witness.rows)))), {})


def count_separated(problem: Problem, direction: Direction) -> int:
    return _count_separated(problem, direction)[0]


def exact_signs(chunk: Chunk, direction: Direction, decimal: bool) -> Indices:
    """The sign of y·z on each row. Floating point settles the rows where its error cannot matter."""
    if not direction:
        return np.zeros(len(chunk.y), np.int64)
    coefficients = as_floats(direction, chunk.X.values.shape[1] + 1)
    slack = (len(direction) + 4) * ROUNDING * np.abs(coefficients)
    slack[list(direction)] += UNDERFLOW
    with np.errstate(all="ignore"):
        scores = chunk.X.scores(coefficients[1:]) + coefficients[0]
        errors = chunk.X.absolute().scores(slack[1:]) + slack[0] + UNDERFLOW
        unsure = np.flatnonzero(~(np.abs(scores) > errors) | np.isinf(scores))
    if len(unsure):
        scores[unsure] = _signs_by_integers(chunk.take(unsure), direction, decimal)
    return np.asarray(np.sign(scores) * chunk.signs, np.int64)


def _signs_by_integers(chunk: Chunk, direction: Direction, decimal: bool) -> Any:
    columns = np.array([position - 1 for position in direction if position], np.int64)
    X, places = chunk.X.with_columns(columns).on_host(), np.arange(len(chunk.y))
    if isinstance(X, np.ndarray) and len(columns) > 50:  # long rows that are tied are mostly copies of a few
        _, firsts, places = np.unique([row.tobytes() + b"." for row in X], return_index=True, return_inverse=True)
        X = X[firsts]
    count = X.shape[0]
    whole = whole_numbers(np.append(1.0, X if isinstance(X, np.ndarray) else X.data), decimal)
    fits = whole.dtype != object and int(np.abs(whole).max()) * sum(map(abs, direction.values())) < 2**63
    factors = np.array([direction[column + 1] for column in columns.tolist()], np.int64 if fits else object)
    scores = np.full(count, int(whole[0]) * direction.get(0, 0), factors.dtype)
    if isinstance(X, np.ndarray):
        scores += whole[1:].reshape(X.shape) @ factors
    else:
        np.add.at(scores, np.repeat(np.arange(count), np.diff(X.indptr)), whole[1:] * factors[X.indices])
    return np.sign(scores)[places]


def _count_separated(problem: Problem, direction: Direction) -> tuple[int, Indices, int]:
    """How many rows the direction gets right, some that it leaves on the boundary, and how many those are."""
    decimal = problem.decimal

    def tally(chunk: Chunk) -> tuple[int, int, Indices, Indices]:
        signs, counted = exact_signs(chunk, direction, decimal), chunk.weights > 0
        wrong, tied = np.flatnonzero(counted & (signs < 0)), np.flatnonzero(counted & (signs == 0))
        right = int(np.count_nonzero(counted)) - len(wrong) - len(tied)
        return right, len(tied), chunk.start + wrong[:_OFFENDERS], chunk.start + tied[:_OFFENDERS]

    tallies = problem.rows.map(tally)
    if problem.probe is not None:
        score = direction.get(problem.probe[0], 0) * problem.probe[1]
        wrong_probe = np.full(int(score < 0), problem.rows.count)
        tallies.append((int(score > 0), int(score == 0), wrong_probe, wrong_probe[:0]))
    right, tied, wrong, on_boundary = zip(*tallies, strict=True)
    if any(map(len, wrong)):
        raise Rejected("The direction puts a row on the wrong side.", np.concatenate(wrong))
    return sum(right), np.concatenate(on_boundary), sum(tied)


def _check_balance(problem: Problem, balance: Balance) -> None:
    """No direction within `columns` gets one of these rows right without getting another wrong."""
    rows, last = balance.rows, problem.rows.count - (problem.probe is None)
    if not rows or len(set(rows)) != len(balance.weights) or len(rows) != len(balance.weights):
        raise Rejected("The balancing rows and their weights do not pair up.")
    if min(rows) < 0 or max(rows) > last or not all(weight > 0 for weight in balance.weights):
        raise Rejected("A balancing row is not in the data, or its weight is not positive.")
    if not all(balance.remainders.values()):
        raise Rejected("A remainder has no terms.")
    signed = problem.signed(np.array(rows))
    if not (signed[:, 0].all() or signed.any(axis=1).all()):
        raise Rejected("A balancing row has a weight of zero in the data.")
    columns = list(balance.columns)
    if not balance.is_exact:
        if not 0 < len(columns) < len(rows) or not _cancels_within_bounds(*_weighted(signed, balance, problem.decimal)):
            raise Rejected("The balancing rows do not cancel under their weights.")
        return
    whole = whole_numbers(signed if signed.size < 1000 else signed[:, signed.any(axis=0)], problem.decimal)
    if np.array(balance.weights, object).dot(whole).any():
        raise Rejected("The balancing rows do not cancel under their weights.")
    if columns and _exact_rank(signed[:, columns], problem.decimal) != len(columns):
        raise Rejected("The balancing rows span fewer columns than is claimed.")


def _weighted(signed: Floats, balance: Balance, decimal: bool) -> tuple[Floats, Floats]:
    """The balance's rows and columns, times its weights, and a bound on each entry's error in a product."""
    values, weights = signed.take(balance.columns, axis=1), np.array(balance.weights, float)
    with np.errstate(all="ignore"):
        errors = ROUNDING * np.abs(values) + 5e-324 if decimal else np.zeros(values.shape)
        # Subtracting a multiple of the first column changes only the basis. It is exact if that column is ±1.
        if set(np.abs(first := values[:, :1])[:, 0].tolist()) <= {0, 1}:
            some = slice(None, None, 1 + len(values) // 512)
            values[:, 1:] -= first * np.sort(first[some] * values[some, 1:], axis=0)[len(first[some]) // 2]
        # Any functions of the rows will do, if as many of them are independent as there are columns.
        if places := [at for at, column in enumerate(balance.columns) if column in balance.remainders]:
            relations = [balance.remainders[balance.columns[at]] for at in places]
            values[:, places], errors[:, places] = remainder_values(signed, relations, decimal)
        factors = (weights / weights.max())[:, None] / np.maximum(values.max(axis=0), -values.min(axis=0))
        if not factors.min() > UNDERFLOW:
            raise Rejected("The balancing weights are too uneven to check.")
        values *= factors
        errors *= factors
        errors += (len(balance.columns) + 6) * ROUNDING * np.abs(values) + UNDERFLOW
    return values, errors


def _cancels_within_bounds(weighted: Floats, errors: Floats) -> bool:
    """Let Q be the weighted rows, in a basis that makes Q's columns nearly orthonormal.

    If Q·v ≥ 0, then sum(Q·v) ≥ ‖Q·v‖ ≥ ‖v‖/2. But sum(Q·v) = (Q's column sums)·v ≤ ‖v‖/4. So v = 0.
    """
    # Any basis may be tried. The first is far quicker to find, and the second is found more precisely.
    for triangle in (lambda: lapack.dpotrf(gram_matrix(weighted).T)[0], lambda: np.linalg.qr(weighted, mode="r")):
        progress.report("Checking the proof")
        with np.errstate(all="ignore"):
            basis = lapack.dtrtri(triangle(), overwrite_c=True)[0]
            error = np.linalg.norm(
                times_triangle(errors, np.abs(basis))
            )  # bounds the distance from Q to its true value
            Q = times_triangle(weighted, basis)
            if (
                error * np.sqrt(len(Q)) < 0.2
                and np.linalg.norm(Q.sum(axis=0)) < 0.001
                and np.linalg.norm(gram_matrix(Q) - np.eye(len(basis))) < 0.1
            ):
                return True
    return False


class _Leftover(NamedTuple):
    """What the relations leave unexplained among a block's tied rows."""

    misfits: Indices
    columns: Mask


def _check_span(problem: Problem, balance: Balance, direction: Direction) -> None:
    """On the tied rows and the balancing rows, every column is a combination of `balance.columns`."""
    size, decimal, relations = problem.rows.width + 1, problem.decimal, balance.relations
    independent = set(balance.columns)
    if len(independent) == size:
        return
    explained = [{column for column, value in each.items() if value} - independent for each in relations]
    if any(len(columns) != 1 for columns in explained):
        raise Rejected("A relation does not write one column in terms of the independent ones.")
    balancing = np.array(balance.rows)

    def covered(chunk: Chunk) -> Indices:
        mask = (exact_signs(chunk, direction, decimal) == 0) & (chunk.weights > 0)
        mask[balancing[(balancing >= chunk.start) & (balancing < chunk.start + len(mask))] - chunk.start] = True
        return np.flatnonzero(mask)

    def leftover(chunk: Chunk) -> _Leftover:
        indices = covered(chunk)
        tied = chunk.take(indices)
        misfits = np.zeros(len(indices), bool)
        for relation in relations if len(indices) else ():
            misfits |= _signs_by_integers(tied, relation, decimal) != 0
        used = np.asarray(abs(tied.X.on_host()).sum(axis=0)).ravel() != 0
        return _Leftover(chunk.start + indices[misfits][:_OFFENDERS], np.append(len(indices) > 0, used))

    found = problem.rows.map(leftover)
    probed = problem.probe is not None and (problem.rows.count in balance.rows or problem.probe[0] not in direction)
    if problem.probe is not None and probed:
        misfit = any(problem.probe[0] in relation for relation in relations)
        found.append(_Leftover(np.full(int(misfit), problem.rows.count), np.arange(size) == problem.probe[0]))
    if len(misfits := np.concatenate([part.misfits for part in found])):
        raise Rejected("A relation between columns does not hold on a row that is said to overlap.", misfits)
    used = set(np.flatnonzero(np.any([part.columns for part in found], axis=0)).tolist())
    remaining = sorted(independent | used.difference(*explained))
    if len(remaining) == len(independent):
        return

    # Columns without a relation are settled by the rank itself.
    indices = problem.rows.vector(lambda chunk: chunk.start + covered(chunk))
    indices, distinct = np.append(indices, np.full(int(probed), problem.rows.count)), dict[bytes, Floats]()
    for part in np.array_split(indices, 1 + len(indices) * size // 2**22):
        signed = problem.signed(part)[:, remaining]
        distinct |= {row.tobytes(): row.copy() for row in signed * np.where(signed[:, :1] < 0, -1, 1) + 0.0}
        if len(distinct) > max(len(independent), _MOST_EXACT_WORK / 10 / size):
            break
    else:
        if len(distinct) <= len(independent) or _exact_rank(np.array([*distinct.values()]), decimal) <= len(
            independent
        ):
            return
    outside = np.setdiff1d(indices, balancing)[: 10 * _OFFENDERS]
    raise Rejected("Some rows that are said to overlap lie outside the span of the balancing rows.", outside)


def _exact_rank(values: Floats, decimal: bool) -> int:
    if values.size * min(values.shape) > _MOST_EXACT_WORK:
        raise Rejected("The proof needs an exact rank that is too large to compute.")
    return int(fmpz_mat(whole_numbers(values, decimal).tolist()).rank())
