import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import load_iris

import separatrix as sx
from separatrix.cli import main
from separatrix.matrix.inputs import as_rows
from separatrix.proofs.checker import Rejected
from separatrix.proofs.fewest.checker import checked_bounds
from separatrix.proofs.problem import Problem

XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0], bool)


def by_brute_force(X, y, weights):
    """In the plane: a best line can be turned until it is a hair's breadth from the direction between two points."""
    steps = [np.array([1.0, 0]), *(second - first for first, second in itertools.combinations(X, 2))]
    angles = [np.arctan2(x, -y) + turn + nudge for x, y in steps for turn in (0, np.pi) for nudge in (-1e-7, 1e-7)]
    along = np.column_stack([np.cos(angles), np.sin(angles)]) @ X.T
    cuts = np.column_stack([along + 1e-10, along.min(axis=1) - 1])
    return (((along[:, None, :] > cuts[:, :, None]) != y) @ weights).min()


def run(capsys, *words):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, words)))
    return ended.value.code, capsys.readouterr().out


def test_xor_has_exactly_one():
    found = sx.fewest_errors(*XOR)
    assert (found.lower, found.upper, len(found.rows), found.is_exact) == (1, 1, 1, True) and found.verify(*XOR)
    assert not found.verify(XOR[0], [0, 1, 1, 1]) and not found.verify(*XOR, [2, 2, 2, 2])
    assert sx.fewest_errors(*XOR, [5, 0.25, 3, 2]).rows.tolist() == [1]
    assert "exactly 1 " in " ".join(
        each.get_text() for each in sx.plot_proof(found, *XOR, Figure().add_subplot()).texts
    )


@pytest.mark.parametrize("seed", range(45))
def test_small_inputs_agree_with_brute_force(seed):
    random = np.random.default_rng(seed)
    count = random.integers(5, 22)
    X = random.integers(4, size=(count, 2)) * 1.0 if seed % 2 else random.normal(size=(count, 2))
    y, weights = random.permutation(np.arange(count) % 2 == 0), random.choice([1, 2, 0.5], count) ** (seed % 3 == 0)
    found = sx.fewest_errors(sparse.csr_array(X) if seed % 5 == 0 else X, y, weights)
    assert found.lower == found.upper == by_brute_force(X, y, weights) == weights[found.rows].sum()
    assert np.flatnonzero((found.hyperplane.score(X) > 0) != y).tolist() == found.rows.tolist()


def test_iris():
    X, y = load_iris(return_X_y=True)
    setosa, versicolor, virginica = (sx.fewest_errors(X, y == label) for label in range(3))
    assert (setosa.upper, virginica.lower, virginica.upper, versicolor.upper) == (0, 1, 1, 25)
    assert 15 <= versicolor.lower < 25 and "exactly" not in repr(versicolor)
    with pytest.raises(sx.InputError, match="two classes"):
        sx.fewest_errors(X, y)


def test_flipped_labels_are_found():
    random = np.random.default_rng(0)
    X = random.normal(size=(8000, 15))
    y, flipped = (scores := X @ random.normal(size=15)) > 0, np.flatnonzero(np.abs(scores) > 0.5)[:9]
    y[flipped] ^= True
    found = sx.fewest_errors(np.column_stack([X, X.sum(axis=1)]), y)
    assert found.lower == 9 and found.rows.tolist() == flipped.tolist()


def test_no_change_to_a_proof_shows_more_than_is_true():
    random = np.random.default_rng(6)
    X, y = random.normal(size=(26, 2))[[0, *range(26)]], np.append([True, False], random.random(25) < 0.5)
    problem, proof, true = Problem(as_rows(X, y)), sx.fewest_errors(X, y).proof, by_brute_force(X, y, np.ones(27))
    assert checked_bounds(problem, proof).lower == true and len(proof.cases) > 1 and proof.pairs

    def scaled(factor):
        return tuple(c if isinstance(c, int) else tuple((at, share * factor) for at, share in c) for c in proof.cases)

    for change in ({"cases": scaled(3)}, {"pairs": proof.pairs * 2}, {"cases": (3, *proof.cases, *proof.cases)}):
        assert checked_bounds(problem, replace(proof, **change)).lower <= true
    first = proof.witnesses[0]
    for change in (
        {"cases": proof.cases[:-1]},
        {"cases": (*proof.cases, ())},
        {"cases": scaled(-1)},
        {"cases": scaled(np.nan)},
        {"cases": (99, (), ())},
        {"pairs": ((0, 0),)},
        {"pairs": ((first.rows[0], first.rows[-1]), first.rows[:2])},
        {"witnesses": proof.witnesses[1:]},
        {"witnesses": (replace(first, rows=first.rows[1:], weights=first.weights[1:]), *proof.witnesses[1:])},
    ):
        with pytest.raises(Rejected):
            checked_bounds(problem, replace(proof, **change))


def test_the_command_saves_both_bounds_and_verify_checks_them(tmp_path, capsys):
    rows = ["0,0,0,3", "0,1,1,2", ",1,1,1", "1,0,1,4", "1,1,0,5", "1,1,1,1"]
    (data := tmp_path / "table.csv").write_text("\n".join(["a,b,y,n", *rows]))
    words = "check", data, "--target", "y", "--weight", "n", "--fewest-errors"
    found = json.loads(run(capsys, *words, "--json", "--proof", proof := tmp_path / "p.json")[1])["fewest_errors"]
    assert (found["lower"], found["upper"], found["rows"]) == (3, 3, [2, 6])
    assert "exactly 3 of the 15 people wrong" in run(capsys, *words, "--plot", tmp_path / "p.png")[1]
    assert "at least 3 wrong" in run(capsys, "verify", proof, data)[1]
    data.write_text(data.read_text().replace("0,1,1,2", "0,1,1,1"))
    assert run(capsys, "verify", proof, data)[0] == 1


def test_analyze_gives_the_count():
    report = sx.analyze("xor")
    assert report.to_dict()["fewest_errors"]["upper"] == 1 and "exactly 1 of the 4" in str(report)


@pytest.mark.parametrize(("bits", "fewest"), [(3, 2), (4, 5)])
def test_parity_in_which_the_witnesses_use_up_every_row(bits, fewest):
    """The best threshold function agrees with parity on half the corners, and on C(n − 1, ⌊(n − 1) / 2⌋) more."""
    X = np.array(list(itertools.product([0, 1], repeat=bits)))
    found = sx.fewest_errors(X, X.sum(axis=1) % 2)
    assert found.lower == found.upper == fewest


def test_the_line_does_not_pass_through_a_conflicting_pair():
    found = sx.fewest_errors(np.c_[[10, 20, 30, 40, 50, 50, 60, 70, 80, 90]], [1] * 5 + [0] * 5)
    assert (found.lower, found.upper) == (1, 1)


def test_where_no_line_beats_one_class_the_picture_says_so():
    X, y = [[0.1, 0.9], [0.3, 0.7], [0.2, 0.8]], [1, 1, 0]
    found = sx.fewest_errors(X, y, decimal=True)
    assert not found.hyperplane.weights.any() and found.rows.tolist() == [2]
    assert "larger" in " ".join(each.get_text() for each in sx.plot_proof(found, X, y, Figure().add_subplot()).texts)
