"""The answer to "how many rows must go before a hyperplane separates the rest?", with its proof."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from separatrix.arrays import Indices
from separatrix.errors import InputError
from separatrix.matrix.exactness import require_exact_as_floats
from separatrix.matrix.inputs import labelled_rows
from separatrix.matrix.rows import LocalRows
from separatrix.matrix.stats import require_finite
from separatrix.matrix.threads import serial_blas
from separatrix.proofs.certificate import as_hyperplane
from separatrix.proofs.checker import Rejected
from separatrix.proofs.fewest.checker import ErrorProof, checked_bounds
from separatrix.proofs.fewest.search import search_bounds, wide_margin_direction
from separatrix.proofs.problem import Problem
from separatrix.proofs.result import Separability

_QUICK_CELLS, _QUICK_COLUMNS = 50_000, 60


def as_count(weight: Fraction) -> float:
    return int(weight) if weight.denominator == 1 else float(weight)


class FewestErrors:
    """No hyperplane gets fewer than `lower` rows wrong. `hyperplane` gets `upper` wrong, and `rows` are their indices.

    Both bounds have been checked, and `is_exact` says whether they meet. Weights count as rows.
    """

    def __init__(self, problem: Problem, proof: ErrorProof, names: Sequence[str] = ()) -> None:
        self._bounds = checked_bounds(problem, proof)
        self.proof, self._decimal, self._width = proof, problem.decimal, problem.rows.width
        self.lower, self.upper = map(as_count, self._bounds[:2])
        self.rows: Indices = self._bounds.wrong
        self.is_exact, self.total = self._bounds.lower == self._bounds.upper, problem.rows.total_weight
        self.is_weighted = bool((problem.rows.weights != 1).any())
        self.hyperplane = as_hyperplane(proof.direction, self._width, names)

    def verify(self, X: Any, y: Any, sample_weight: Any = None) -> bool:
        """Check both bounds afresh against these rows."""
        with suppress(Rejected, InputError), serial_blas():
            require_exact_as_floats(X, self._decimal)
            require_finite(rows := labelled_rows(X, y, sample_weight))
            if rows.width == self._width and len(rows.class_shares) == 2:
                return checked_bounds(Problem(rows, self._decimal), self.proof)[:2] == self._bounds[:2]
        return False

    def __repr__(self) -> str:
        count = f"exactly {self.upper:,}" if self.is_exact else f"from {self.lower:,} to {self.upper:,}"
        return f"<FewestErrors: {count} of {self.total:,.12g} rows>"


def is_quick(verdict: Separability) -> bool:
    rows = verdict.problem.rows
    return isinstance(rows, LocalRows) and rows.count * rows.width <= _QUICK_CELLS and rows.width <= _QUICK_COLUMNS


def fewest_errors(verdict: Separability, effort: float = 1.0) -> FewestErrors:
    if not 0 < effort < math.inf:
        raise InputError(f"effort takes a number above 0, not {effort!r}.")
    problem = verdict.problem
    if not isinstance(problem.rows, LocalRows):
        raise InputError("Finding the fewest errors needs the rows in memory. Pass one file, or a sample.")
    with serial_blas(), np.errstate(all="ignore"):
        if verdict.separable:
            return FewestErrors(problem, ErrorProof(wide_margin_direction(verdict)), verdict.names)
        found = FewestErrors(problem, proof := search_bounds(problem, effort), verdict.names)
        if not found.lower and verdict.witness and verdict.certificate and (witness := verdict.certificate.witness):
            share = float(problem.rows.weights[verdict.witness].min())
            with suppress(Rejected):
                return FewestErrors(
                    problem, replace(proof, witnesses=(witness,), cases=(((0, share),),)), verdict.names
                )
        return found
