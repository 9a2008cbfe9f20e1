"""`separatrix.check`: the question of separability, for arrays and data frames."""

from dataclasses import replace
from typing import Any

from separatrix.errors import InputError
from separatrix.matrix.exactness import require_exact_as_floats
from separatrix.tables.dataset import Dataset


def check(X: Any, y: Any, sample_weight: Any = None, *, decimal: bool = False, fit_intercept: bool = True) -> Any:
    """Prove whether a hyperplane separates the two classes of y. The proof is checked before it is returned.

    With more classes, the question is whether one linear score for each class can get every row right.

    Args:
        sample_weight: Rows of weight zero are left out, but must be finite. Other weights change nothing.
        decimal: Take each float as the shortest decimal that gives it, so that 0.1 is one tenth. By default, the proof
            is about its exact binary value.
        fit_intercept: Without one, boundaries pass through the origin.

    Returns:
        A `Separability`; or with several classes or no intercept, a `ClassSeparability`.
    """
    require_exact_as_floats(X, decimal)
    return replace(Dataset.of_arrays(X, y, sample_weight, decimal), has_intercept=fit_intercept).separability()


def fewest_errors(X: Any, y: Any, sample_weight: Any = None, *, decimal: bool = False, effort: float = 1.0) -> Any:
    """Find how few rows any hyperplane can get wrong, between a lower and an upper bound that are both proved.

    Args:
        sample_weight: A row of weight 3 counts as three rows.
        decimal: As in `check`.
        effort: Multiplies the budget of the search, which is about a second for a small table.
    """
    from separatrix.proofs.fewest import result

    require_exact_as_floats(X, decimal)
    if len((dataset := Dataset.of_arrays(X, y, sample_weight, decimal)).classes) > 2:
        raise InputError("The fewest errors are for two classes. For one against the rest, pass `y == label`.")
    return result.fewest_errors(dataset.check(), effort)
