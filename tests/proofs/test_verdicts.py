import itertools
import math
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from sklearn.svm import SVC

import separatrix as sx
from separatrix.proofs import search
from separatrix.proofs.chance import chance_separable

seeded = settings(derandomize=True, deadline=None, max_examples=120, database=None)


def is_feasible(constraints):
    """Fourier–Motzkin elimination in exact arithmetic, on constraints (a, strict) that ask a·v > 0 or a·v ≥ 0."""
    constraints = {(tuple(map(Fraction, row)), strict) for row, strict in constraints}
    while constraints and len(next(iter(constraints))[0]):
        above, below = ([(row, strict) for row, strict in constraints if sign * row[0] > 0] for sign in (1, -1))
        constraints = {(row[1:], strict) for row, strict in constraints if row[0] == 0} | {
            (tuple(x / up[0] - z / down[0] for x, z in zip(up[1:], down[1:], strict=True)), first or second)
            for up, first in above
            for down, second in below
        }
    return not any(strict for _, strict in constraints)


def signed(X, y):
    return np.where(y, 1, -1)[:, None] * np.column_stack([np.ones(len(y)), X])


def separable_rows(X, y):
    weak = [(row, False) for row in signed(X, y).tolist()]
    return [at for at, (row, _) in enumerate(weak) if is_feasible([*weak, (row, True)])]


def separable_count(X, y):
    """By one linear program: the most rows that can score 1 while none scores below 0."""
    A = sparse.csr_array(signed(X, y))
    bounds = [(None, None)] * A.shape[1] + [(0, 1)] * len(y)
    program = linprog(
        [0] * A.shape[1] + [-1] * len(y),
        sparse.hstack([-A, sparse.eye_array(len(y))]),
        np.zeros(len(y)),
        bounds=bounds,
    )
    return round(-program.fun)


@st.composite
def degenerate(draw, most_rows=8, most_columns=3):
    columns = draw(st.integers(1, most_columns))
    row = st.tuples(st.lists(st.integers(-2, 2), min_size=columns, max_size=columns), st.booleans())
    X, y = map(np.array, zip(*draw(st.lists(row, min_size=2, max_size=most_rows)), strict=True))
    assume(0 < y.sum() < len(y))
    return X.astype(float), y


@pytest.mark.parametrize(("inputs", "published"), [(2, 14), (3, 104), (4, 1882)])
def test_the_published_counts_of_threshold_functions(inputs, published):
    X = np.array(list(itertools.product([0.0, 1.0], repeat=inputs)))
    tables = np.array(list(itertools.product([0, 1], repeat=len(X))))
    # Reordering or flipping inputs only moves the corners, so one function of each such family is checked for all.
    places = 2 ** np.arange(inputs)[::-1]
    moves = [
        (np.abs(X[:, order] - flips) @ places).astype(int)
        for order in itertools.permutations(range(inputs))
        for flips in X
    ]
    families = np.min([tables[:, move] @ 2 ** np.arange(len(X))[::-1] for move in moves], axis=0)
    leaders, sizes = np.unique(families, return_counts=True)
    assert (
        2
        + sum(
            size
            for leader, size in zip(leaders[1:-1], sizes[1:-1], strict=True)
            if sx.check(X, tables[leader]).separable
        )
        == published
    )


@pytest.mark.parametrize("tiny", [0, search._TINY], ids=["floats first", "whole numbers"])
@seeded
@given(degenerate())
def test_the_separated_rows_are_those_of_an_exact_oracle(tiny, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_TINY", tiny)
        result, expected = sx.check(*data), separable_rows(*data)
    assert result.separated.tolist() == expected
    assert result.verdict == (
        "complete" if len(expected) == len(data[1]) else "quasi-complete" if expected else "overlap"
    )
    if not result.separable:
        X, y = (part[result.witness] for part in data)
        assert len(y) <= X.shape[1] + 2 and separable_rows(X, y) == []
        meeting = result.meeting
        for side in (y, ~y):
            assert meeting.weights[side].sum() == pytest.approx(1)
            np.testing.assert_allclose(meeting.weights[side] @ X[side], meeting.point, atol=1e-12)


@pytest.mark.parametrize("tiny", [0, search._TINY], ids=["floats first", "whole numbers"])
@seeded
@given(degenerate(7, 2))
def test_limits_are_those_of_an_exact_oracle(tiny, data):
    A = signed(*data)
    assume(np.linalg.matrix_rank(A) == A.shape[1])
    weak, words = [(row, False) for row in A.tolist()], ["finite", "+inf", "-inf", "undetermined"]
    expected = [
        words[is_feasible([*weak, (unit, True)]) + 2 * is_feasible([*weak, (-unit, True)])]
        for unit in np.eye(A.shape[1])
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_TINY", tiny)
        assert list(sx.check(*data).limits.values()) == expected


@seeded
@given(degenerate(40, 5), st.integers(0, 2**32))
def test_the_verdict_survives_what_should_not_matter(data, seed):
    (X, y), random = data, np.random.default_rng(seed)
    expected = sx.check(X, y).separated
    repeated = random.permutation(np.repeat(np.arange(len(y)), random.integers(1, 9, len(y))))
    assert set(repeated[sx.check(X[repeated], y[repeated]).separated]) == set(expected)
    for changed in (
        (X, ~y),
        (X * 2.0 ** random.integers(-40, 41, X.shape[1]), y),
        (X + 1_700_000_000, y),
        (np.column_stack([X, X.sum(axis=1), np.ones(len(y))]), y),
        (sparse.csr_array(X), y),
    ):
        assert sx.check(*changed).separated.tolist() == expected.tolist()


def test_xor_meets_in_the_middle():
    result = sx.check([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert (result.verdict, result.witness, result.meeting.point.tolist()) == (
        "overlap",
        [0, 1, 2, 3],
        [0.5, 0.5],
    )
    assert result.hyperplane is None and result.chance_separable == 14 / 16


def test_decimals_and_binary_values_can_differ():
    X, y = [[0.1, 0.9], [0.3, 0.7], [0.2, 0.8]], [1, 1, 0]
    assert (sx.check(X, y).verdict, sx.check(X, y, decimal=True).verdict) == ("complete", "overlap")


@pytest.mark.parametrize("gap", [1e-6, 1e-10, 2.0**-50, 0])
def test_no_gap_is_too_thin_to_see(gap):
    along = np.linspace(1, 2, 257)
    y = np.arange(257) % 2
    assert sx.check(np.column_stack([along, along + gap * y]), y).verdict == ("complete" if gap else "overlap")


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_categories_with_many_ties_agree_with_a_linear_program(seed, layout):
    random = np.random.default_rng(seed)
    X = np.hstack([np.eye(levels)[random.zipf(1.4, 2500) % levels] for levels in (110, 20, 4)])
    y = random.random(2500) < 0.2
    result = sx.check(layout(X), y)
    assert 0 < result.separated_rows == separable_count(X, y) and len(result.witness) == 2


@pytest.mark.parametrize("flipped", [0, 3])
@pytest.mark.parametrize("columns", [8, 120])
def test_a_few_rows_among_many_decide(columns, flipped):
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, columns)).astype(np.float32)
    scores = X.astype(float) @ random.normal(size=columns)
    y = scores > 0
    y[np.argsort(scores)[:flipped]] = True
    result = sx.check(X, y)
    assert result.verdict == ("overlap" if flipped else "complete") and result.verify(X, y)


def test_a_column_that_is_a_sum_but_for_rounding_is_settled_exactly():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 4)), random.random(400) < 0.5
    result = sx.check(np.column_stack([X, X[:, 0] + X[:, 1]]), y)
    assert (result.verdict, result.redundant) == ("overlap", ["x5"])
    assert set(result.limits.values()) == {"finite"}


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_wide_data_is_separable_but_for_its_twins(layout):
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 2000)) * (random.random((150, 2000)) < 0.02)
    y = np.arange(150) % 2
    assert sx.check(layout(X), y).chance_separable == 1
    X[1] = X[0]
    result = sx.check(layout(X), y)
    assert (result.separated_rows, result.witness, result.meeting.is_conflicting_pair) == (148, [0, 1], True)


def test_one_pair_of_twins_among_many_rows_is_the_witness():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(30_000, 5)), random.random(30_000) < 0.5
    X[20_001], y[20_001] = X[777], ~y[777]
    assert sx.check(X, y).witness == [777, 20_001]


@pytest.mark.parametrize("copies", [1, 200])
def test_rows_of_weight_zero_do_not_count(copies):
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (copies, 1)), np.tile([0, 1, 1, 0], copies)
    weights = np.tile([1, 2, 3, 0], copies)
    result = sx.check(X, y, weights)
    assert (result.verdict, result.separated_rows) == ("complete", 3 * copies)
    assert result.verify(X, y, weights) and not result.verify(X, y)


def test_the_widest_margin_is_that_of_a_support_vector_machine():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3)) * [1, 4, 0.5] + 50
    X = X[np.abs(X @ [1, 1, 1] - 150) > 0.4]
    y = X @ [1, 1, 1] > 150
    peer, widest = SVC(kernel="linear", C=1e6, tol=1e-9).fit(X - 50, y), sx.check(X, y).widest
    assert widest.is_widest and widest.margin == pytest.approx(1 / np.linalg.norm(peer.coef_), rel=1e-4)
    assert widest.support.tolist() == sorted(peer.support_)
    assert np.min(widest.hyperplane.signed_distance(X) * np.where(y, 1, -1)) == pytest.approx(widest.margin)


@pytest.mark.parametrize(("rows", "rank"), [(4, 3), (20, 10), (200, 90), (30, 30)])
def test_chance_is_covers_count(rows, rank):
    assert chance_separable(rows, rank) == pytest.approx(2 * sum(math.comb(rows - 1, k) for k in range(rank)) / 2**rows)


def test_a_budget_that_runs_out_gives_undecided_with_the_reason(monkeypatch):
    monkeypatch.setattr(search, "MOST_WORKING_CELLS", 10)
    random = np.random.default_rng(0)
    X, y = random.normal(size=(500, 3)), random.random(500) < 0.5
    result = sx.check(X, y)
    assert (result.verdict, result.separable, result.verify(X, y)) == ("undecided", None, False)
    assert "too many" in result.reason


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1], [2]], [1, 1], "one class"),
        (np.eye(30), np.arange(30), "30 values"),
        ([[1], [np.nan]], [0, 1], r"NaN, first at X\[1, 0\]"),
        ([[1], [2]], [0, np.nan], "NaN"),
        ([1, 2], [0, 1], "reshape"),
        ([[1], [2]], [0, 1, 1], "one label for each"),
        ([["a"], ["b"]], [0, 1], "must hold numbers"),
        ([[2**60], [2**60 + 1]], [0, 1], "cannot hold exactly"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(sx.InputError, match=message):
        sx.check(X, y)


@pytest.mark.parametrize("layout", [sparse.csr_array, pd.DataFrame, da.from_array, lambda X: X.astype(object)])
def test_numbers_that_floats_would_round_are_refused_in_every_layout(layout):
    X = np.array([[2**53], [2**53 + 1]])
    with pytest.raises(sx.InputError, match="cannot hold exactly"):
        sx.check(layout(X), [0, 1])
    assert sx.check(layout(X - 2**53), [0, 1]).separable


def test_float32_has_no_typed_decimals():
    with pytest.raises(sx.InputError, match="needs float64"):
        sx.check(np.float32([[0.1], [0.2]]), [0, 1], decimal=True)
