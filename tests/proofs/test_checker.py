from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import separatrix as sx
from separatrix.matrix.chunk import chunk_of
from separatrix.matrix.inputs import as_rows
from separatrix.matrix.stats import column_stats
from separatrix.proofs.certificate import Balance, Certificate, Verdict
from separatrix.proofs.checker import Rejected, check_certificate, exact_signs
from separatrix.proofs.optimum import proves_overlap
from separatrix.proofs.problem import Problem, whole_numbers

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
floats = st.floats(allow_nan=False, allow_infinity=False) | st.decimals(-100, 100, places=2).map(float)


def exact(value, decimal):
    return Fraction(repr(value)) if decimal else Fraction(value)


def quasi_separated(columns, rows=400):
    random = np.random.default_rng(columns)
    X, y = random.normal(size=(rows, columns)), random.random(rows) < 0.5
    X[:, 0], X[:, 1] = np.arange(rows) < 5, X[:, 2]
    y[:5] = True
    return X, y


@seeded
@given(st.lists(floats, min_size=1, max_size=5), st.booleans())
def test_whole_numbers_keep_every_ratio(values, decimal):
    *whole, unit = whole_numbers(np.array([*values, 1.0]), decimal).tolist()
    assert [Fraction(each, unit) for each in whole] == [exact(value, decimal) for value in values]


@seeded
@given(floats, floats, st.integers(-3, 3), st.booleans())
def test_signs_are_exact_even_where_everything_cancels(first, second, nudge, decimal):
    total = exact(first, decimal) * 3 - exact(second, decimal)
    direction = {0: nudge - total.numerator, 1: 3 * total.denominator, 2: -total.denominator}
    chunk = chunk_of(np.array([[first, second]]), np.array([True]))
    assert exact_signs(chunk, {key: value for key, value in direction.items() if value}, decimal) == [np.sign(nudge)]


def corruptions(proof):
    balance, witness = proof.balance, proof.witness
    yield replace(proof, verdict=Verdict.COMPLETE)
    yield replace(proof, verdict=Verdict.OVERLAP, direction={}, separated_rows=0)
    yield replace(proof, separated_rows=proof.separated_rows + 1)
    yield replace(proof, direction={position: -value for position, value in proof.direction.items()})
    yield replace(proof, direction={0: 1, **{position: value * 10**40 for position, value in proof.direction.items()}})
    yield replace(proof, balance=None)
    yield replace(proof, balance=replace(balance, relations=({balance.columns[1]: 1},)))
    yield replace(proof, balance=replace(balance, columns=tuple(range(max(balance.columns) + 1))))
    for name, part in (("balance", balance), ("witness", witness)):
        yield replace(proof, **{name: replace(part, weights=(part.weights[0] * 2, *part.weights[1:]))})
        yield replace(proof, **{name: replace(part, weights=tuple(-weight for weight in part.weights))})
        yield replace(proof, **{name: replace(part, rows=part.rows[1:], weights=part.weights[1:])})
        yield replace(proof, **{name: replace(part, rows=(0, *part.rows[1:]))})
        yield replace(proof, **{name: replace(part, rows=(10**6, *part.rows[1:]))})
        yield replace(proof, **{name: replace(part, rows=(), weights=())})


@pytest.mark.parametrize(("columns", "rows"), [(4, 400), (20, 400)])
def test_every_corruption_of_a_proof_is_rejected(columns, rows):
    X, y = quasi_separated(columns, rows)
    proof, problem = sx.check(X, y).certificate, Problem(as_rows(X, y))
    assert (proof.verdict, proof.separated_rows) == ("quasi-complete", 5)
    check_certificate(problem, proof)
    for corrupted in corruptions(proof):
        with pytest.raises(Rejected):
            check_certificate(problem, corrupted)


def test_rows_that_cancel_do_not_vouch_for_rows_outside_their_span():
    X, y = np.array([[0.0], [0], [1]]), np.array([True, False, True])
    for relations in ((), ({1: 1},), ({1: 0},)):
        with pytest.raises(Rejected):
            claim = Certificate(Verdict.OVERLAP, 0, {}, Balance((0, 1), (1, 1), (0,), relations))
            check_certificate(Problem(as_rows(X, y)), claim)


def test_weights_that_cancel_but_for_rounding_prove_nothing():
    X, y = np.array([[0.1, 0.9], [0.3, 0.7], [0.2, 0.8]] * 2), np.array([True, True, False] * 2)
    claim = Certificate(Verdict.OVERLAP, 0, {}, Balance(tuple(range(6)), (0.5, 0.5, 1.0) * 2, (0, 1, 2)))
    with pytest.raises(Rejected, match="do not cancel"):
        check_certificate(Problem(as_rows(X, y)), claim)


def test_a_proof_fails_on_changed_data():
    X, y = quasi_separated(4)
    result = sx.check(X, y)
    assert result.verify(X, y)
    assert not result.verify(X, np.append(False, y[1:]))
    assert not result.verify(X[:, :3], y)
    X[-1, 1] = np.nextafter(X[-1, 1], 9)
    assert not result.verify(X, y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(30))
def test_the_quick_proof_of_overlap_never_contradicts_the_search(seed):
    random = np.random.default_rng(seed)
    X = random.integers(3, size=(24, 3)) * 1.0
    y = X @ [2, -2, 1] + random.logistic(size=24) > 1
    rows, overlaps = as_rows(X, y), sx.check(X, y).verdict == "overlap"
    model = sx.LogisticRegression(C=1e12, tol=1e-15).fit(X, y)
    assert proves_overlap(rows, column_stats(rows), np.append(model.intercept_, model.coef_), np.arange(4)) == overlaps
