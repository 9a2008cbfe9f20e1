"""Many columns, and columns that are combinations of others but for rounding."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import separatrix as sx
from separatrix.cli import main
from separatrix.matrix.inputs import as_rows
from separatrix.proofs import elimination, result, search, witness
from separatrix.proofs.certificate import Balance, Certificate, Verdict
from separatrix.proofs.checker import Rejected, check_certificate
from separatrix.proofs.interior import partition
from separatrix.proofs.problem import Problem, remainder_values, unit_of


def separable_by_a_program(X, y):
    A = sparse.csr_array(np.where(y, 1, -1)[:, None] * np.column_stack([np.ones(len(y)), X]))
    bounds, costs = [(None, None)] * A.shape[1] + [(0, 1)] * len(y), [0] * A.shape[1] + [-1] * len(y)
    found = linprog(costs, sparse.hstack([-A, sparse.eye_array(len(y))]), np.zeros(len(y)), bounds=bounds)
    return np.flatnonzero(found.x[A.shape[1] :] > 0.5).tolist()


def with_total(rows=900, parts=90):
    X = np.random.default_rng(0).normal(size=(rows, parts)).round(2)
    return np.column_stack([X, X.sum(axis=1)]), np.random.default_rng(1).random(rows) < 0.5


def layer_normed(dtype, rows=800, columns=230):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)).astype(dtype)
    X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    return X * random.uniform(0.5, 2, columns).astype(dtype) + dtype(0.3), random.random(rows) < 0.5


def command(capsys, *words):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, words)))
    assert ended.value.code == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("seed", range(40))
def test_the_method_for_many_columns_agrees_with_a_linear_program(seed, monkeypatch):
    for module in (elimination, search):
        monkeypatch.setattr(module, "LARGE", 2)
    random = np.random.default_rng(seed)
    rows, columns = random.integers(20, 90), random.integers(12, 30)
    X = random.integers(-2, 3, (rows, columns)) * (random.random((rows, columns)) < random.uniform(0.05, 0.6)) * 1.0
    X, y = X[random.integers(rows, size=rows)] if seed % 3 == 0 else X, np.arange(rows) % 2 == 0
    expected, found = separable_by_a_program(X, y), sx.check(X, y)
    assert found.separated.tolist() == expected
    assert found.separable or separable_by_a_program(X[found.witness], y[found.witness]) == []
    signed = np.where(y, 1, -1)[:, None] * np.column_stack([np.ones(rows), X])
    assert np.flatnonzero(partition(signed).weights == 0).tolist() == expected


@pytest.mark.parametrize("decimal", [False, True])
def test_a_remainder_lies_within_its_bound(decimal):
    for X in (with_total(20)[0], with_total(20)[0].astype("f4").astype(float)):
        relation = dict.fromkeys(range(90), 3) | {90: -3}
        values, errors = remainder_values(X, [relation], decimal)
        for row, (value,), (error,) in zip(X.tolist(), values, errors, strict=True):
            exact = sum(Fraction(repr(row[at]) if decimal else row[at]) * each for at, each in relation.items())
            assert abs(exact / unit_of(relation) - Fraction(value)) <= error < 1e-3 * np.abs(values).max()


@pytest.mark.parametrize("decimal", [False, True])
@pytest.mark.parametrize("data", [with_total(), layer_normed(np.float32), layer_normed(np.float64)], ids=range(3))
def test_rounding_leaves_random_labels_overlapping(data, decimal):
    data = (data[0].astype(float), data[1]) if decimal else data
    found = sx.check(*data, decimal=decimal)
    assert found.verdict == "overlap" and found.certificate.balance.remainders
    assert len(found.witness) <= data[0].shape[1] + 2 and found.verify(*data)


def test_a_total_is_not_used_where_its_parts_will_do():
    X, y = with_total()
    found = sx.check(X, X[:, 0] + X[:, 1] > 0.001)
    assert found.separable and found.rounding_columns == []
    found = sx.check(np.column_stack([X, rare := y & (np.arange(900) % 30 == 0)]), y)
    assert found.separated.tolist() == np.flatnonzero(rare).tolist() and found.rounding_columns == []


def test_a_verdict_that_hangs_on_rounding_names_the_column():
    X = with_total(400, 30)[0]
    errors = np.array([Fraction(row[-1]) - sum(map(Fraction, row[:-1])) for row in X.tolist()])
    found = sx.check(np.column_stack([X, X[:, 0]]), errors > 0)
    assert (found.verdict, found.rounding_columns) == ("complete", ["x31"]) and "rounding errors in x31" in repr(found)
    assert sx.check([[0.1, 0.9], [0.3, 0.7], [0.2, 0.8]], [1, 1, 0]).rounding_columns == ["x2"]
    assert sx.check([[0.3], [0.1 + 0.2]] * 3, [0, 1] * 3).rounding_columns == ["x1"]


def test_remainders_and_inner_witnesses_cannot_vouch_for_too_little():
    X, y = with_total()
    proof, problem = sx.check(X, y).certificate, Problem(as_rows(X, y))
    for remainders in ({}, {91: {}}, dict.fromkeys(proof.balance.remainders, {1: 1})):  # noqa: RUF024
        with pytest.raises(Rejected):
            check_certificate(problem, replace(proof, balance=replace(proof.balance, remainders=remainders)))
    xor = Problem(as_rows(np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0], bool)))
    balance, pair = Balance((0, 1, 2, 3), (1, 1, 1, 1), (0,)), Balance((0, 1), (1.0, 1.0), (0,))
    with pytest.raises(Rejected):
        check_certificate(xor, Certificate(Verdict.OVERLAP, 0, {}, balance, pair))


def test_a_few_distinct_rows_in_many_columns():
    random = np.random.default_rng(0)
    tokens = random.integers(41, size=3000)
    y = (tokens < 5) | (random.random(3000) < 0.5)
    X = random.normal(size=(41, 300)).astype("f4")[tokens]
    found = sx.check(X, y)
    assert found.separated.tolist() == np.flatnonzero(tokens < 5).tolist() and len(found.witness) == 2
    with pytest.raises(sx.InputError, match="separat"):
        sx.LogisticRegression(method="mle").fit(X, y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_in_sums_of_embeddings_makes_no_estimate_finite(dtype):
    """As in a first layer, each row is a token's vector plus a position's. Some tokens have one class only."""
    random = np.random.default_rng(1)
    tokens, positions = random.integers(12, size=1500), random.integers(4, size=1500)
    X = random.normal(size=(12, 120)).astype("f4")[tokens] + random.normal(size=(4, 120)).astype("f4")[positions]
    y = (tokens == 0) | (random.random(1500) < 0.5)
    assert sx.check(X.astype(dtype), y).separated.tolist() == np.flatnonzero(tokens == 0).tolist()
    with pytest.raises(sx.InputError, match="separat"):
        sx.LogisticRegression(method="mle").fit(X.astype(dtype), y)


def test_a_category_with_many_levels():
    random = np.random.default_rng(0)
    levels = random.choice(600, 6000, p=(shares := 1 / np.arange(1, 601)) / shares.sum())
    y = random.random(6000) < 0.3
    indicators = sparse.csr_array((np.ones(6000), (np.arange(6000), levels)))[:, :-1]
    found = sx.check(sparse.hstack([sparse.csr_array(random.normal(size=(6000, 2))), indicators]), y)
    is_pure = np.bincount(levels, y) % np.maximum(np.bincount(levels), 1) == 0
    assert found.separated.tolist() == np.flatnonzero(is_pure[levels]).tolist() and not found.limits_are_quick


def test_a_slow_witness_is_found_on_request_and_both_proofs_verify(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(result, "_QUICK_WITNESS_COLUMNS", 100)
    X, y = layer_normed(np.float32)
    np.savez(data := tmp_path / "layer.npz", X=X, y=y)
    assert "Add --witness" in command(capsys, "check", data, "--proof", proof := tmp_path / "proof.json")
    assert "holds" in command(capsys, "verify", proof, data)
    assert len(json.loads(command(capsys, "check", data, "--witness", "--json", "--proof", proof))["witness"]) == 232
    assert "holds" in command(capsys, "verify", proof, data)


def test_a_total_with_a_typing_error_is_decided():
    random = np.random.default_rng(0)
    parts, y = random.lognormal(2, 1, (1000, 100)).round(2), random.random(1000) < 0.5
    X = np.column_stack([parts, parts[:, :3].sum(axis=1).round(2)])
    X[row := np.flatnonzero(y)[0], -1] += 10
    assert sx.check(X, y).verify(X, y) and sx.check(X, y, decimal=True).separated.tolist() == [row]


def test_conflicting_copies_beside_a_derived_or_a_far_column():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 100)), random.random(600) < 0.5
    derived = np.column_stack([X[:150], X[:150, 0] * 2.54])[[*range(150), 0]]
    assert sx.check(derived, np.append(y[:150], ~y[0])).separated_rows == 149
    X[:, :10] += 1e6
    found = sx.check(np.vstack([X, X[:10]]), np.append(y, ~y[:10]), fit_intercept=False)
    assert found.verdict == "overlap" and found.witness


def test_a_witness_may_leave_out_some_levels(monkeypatch):
    monkeypatch.setattr(witness, "exact_witness", None)  # on more columns, that would be past its budget
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(1500, 150)), np.eye(120)[random.integers(120, size=1500)]])
    found = sx.check(X, y := np.arange(1500) % 2 == 0)
    assert len(found.witness) < 270 and separable_by_a_program(X[found.witness], y[found.witness]) == []
