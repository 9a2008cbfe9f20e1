"""What `plot_proof` draws, against scikit-learn's hard-margin SVM and linear programs."""

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.svm import SVC

import separatrix as sx


def is_in_hull(point, corners):
    equations = np.vstack([corners.T, np.ones(len(corners))])
    return linprog(np.zeros(len(corners)), A_eq=equations, b_eq=[*point, 1]).success


def separable(width):
    X = np.random.default_rng(width).normal(size=(150, width))
    X = X[np.abs(X.sum(axis=1)) > 0.4]
    return X, (X.sum(axis=1) > 0).astype(int)


def test_the_margin_is_that_of_a_hard_margin_svm(drawn):
    X, y = separable(2)
    svm = SVC(kernel="linear", C=1e6, tol=1e-8).fit(X, y)
    sx.plot_proof(sx.check(X, y), X, y, drawn.ax)
    assert drawn.shows("support row", svm.support_vectors_)
    np.testing.assert_allclose(svm.decision_function(drawn.points("boundary")), 0, atol=1e-3)
    np.testing.assert_allclose(np.abs(svm.decision_function(drawn.points("margin"))), 1, atol=1e-3)


def test_in_more_columns_rows_stand_at_their_true_distances(drawn):
    X, y = separable(5)
    svm = SVC(kernel="linear", C=1e6, tol=1e-8).fit(X, y)
    sx.plot_proof(sx.check(X, y), X, y, drawn.ax)
    distances = svm.decision_function(X) / np.linalg.norm(svm.coef_)
    np.testing.assert_allclose(np.sort(drawn.points("y = 0")[:, 0]), np.sort(distances[y == 0]), atol=1e-3)
    np.testing.assert_allclose(np.abs(drawn.points("margin")[:, 0]), np.abs(distances).min(), atol=1e-3)


def test_a_threshold_lies_halfway(drawn):
    X, y = [[1], [2], [6], [9]], [0, 0, 1, 1]
    sx.plot_proof(sx.check(X, y), X, y, drawn.ax)
    np.testing.assert_allclose(drawn.points("boundary")[:, 0], 4)


def test_the_witness_of_xor(drawn, xor):
    sx.plot_proof(sx.check(*xor), *xor, drawn.ax)
    assert drawn.shows("shared point", [[0.5, 0.5]])
    notes = {note.get_text(): tuple(note.xy) for note in drawn.ax.texts[1:]}
    assert notes == {f"row {index}": tuple(row) for index, row in enumerate(xor[0])}


def test_rows_share_a_note_only_where_their_own_would_collide(drawn):
    X, y = [[0, 0], [10, 10], [4.9, 5.1], [6.9, 4.7]], [0, 0, 1, 1]
    sx.plot_proof(sx.check(X, y), X, y, drawn.ax)
    assert {note.get_text() for note in drawn.ax.texts[1:]} == {"row 0", "row 1", "row 2", "row 3"}


@pytest.mark.parametrize(("rows", "width"), [(60, 2), (200, 6), (5000, 3)])
def test_the_shared_point_lies_in_both_drawn_hulls(rows, width, drawn, noisy):
    X, y = noisy(rows, width)
    result = sx.check(X, y)
    sx.plot_proof(result, X, y, drawn.ax)
    columns = [int(label[1:]) - 1 for label in (drawn.ax.get_xlabel(), drawn.ax.get_ylabel())]
    witness, (point,) = np.array(result.witness), drawn.points("shared point")
    for label, hull in enumerate(drawn.ax.patches):
        assert drawn.shows(f"y = {label}", X[witness[y[witness] == label]][:, columns])
        assert all(is_in_hull(inner, hull.get_xy()) for inner in (point, *drawn.points(f"y = {label}")))


def test_quasi_complete_rows_are_on_the_line_or_on_their_own_side(drawn, noisy):
    X, y = noisy(3000, 3)
    X, y = np.column_stack([X, X[:, 0], np.zeros(3000)]), y.copy()
    X[[5, 1700], 3] += 1
    X[2900, 4] = 1
    y[[5, 1700, 2900]] = 1, 1, 0
    sx.plot_proof(sx.check(X, y), X, y, drawn.ax)
    assert "3 rows" in drawn.ax.get_title("left")
    negatives, positives = (drawn.points(f"y = {label}")[:, 0] for label in (0, 1))
    assert (negatives <= 0).all() and (positives >= 0).all()
    assert (np.count_nonzero(negatives), np.count_nonzero(positives)) == (1, 2)


def test_a_proof_is_not_drawn_over_other_rows(drawn, xor):
    with pytest.raises(sx.InputError, match="does not hold"):
        sx.plot_proof(sx.check(*xor), xor[0], [0, 0, 0, 1], drawn.ax)
