"""The answer to "can a hyperplane separate these classes?", with its proof and what follows from it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.arrays import Floats, Indices
from separatrix.errors import InputError
from separatrix.maths.hyperplane import Hyperplane, beside_intercept, default_names
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.exactness import require_exact_as_floats
from separatrix.matrix.inputs import labelled_rows
from separatrix.matrix.rank import dependent_columns, row_rank
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats, require_finite
from separatrix.matrix.threads import serial_blas
from separatrix.proofs.causes import Cause, find_causes
from separatrix.proofs.certificate import Certificate, Direction, Verdict, as_floats, as_hyperplane
from separatrix.proofs.chance import chance_separable
from separatrix.proofs.checker import Rejected, check_certificate, exact_signs
from separatrix.proofs.exact import OutOfBudget
from separatrix.proofs.infinite_estimates import Limit, movable_parameters, term_limits
from separatrix.proofs.margin import Margin, widest_margin
from separatrix.proofs.problem import ROUNDING, Problem
from separatrix.proofs.search import Search

QUICK_LIMIT_TERMS = 70
_QUICK_LIMIT_WORK = 3e8  # movable terms × (cells + terms³)
_WIDEST_RANK = 3000
_QUICK_WITNESS_COLUMNS = 1100
# Relative errors of a score whose values have been through a few operations in each precision.
_FLOAT32_ROUNDING = 2e-7
_FLOAT64_ROUNDING = 1e-14
_EQUAL_MEANS_TOLERANCE = 1e-5  # in standard deviations


@dataclass(frozen=True)
class Meeting:
    """Where the hulls of the witness's two classes meet: the same point is a weighted mean of either class."""

    rows: Indices
    is_positive: np.ndarray
    weights: Floats  # they add up to 1 within each class
    point: Floats

    @property
    def is_conflicting_pair(self) -> bool:
        """Whether these are just two equal rows with different labels."""
        return len(self.rows) == 2


class Separability:
    """The result of `check` for two classes.

    `verdict` is "complete", "quasi-complete" or "overlap", and has been proved; or it is "undecided", and `reason` says
    why. Margins, limits and causes are worked out when you ask for them. They read the rows again, so do not change X.
    """

    def __init__(
        self,
        search: Search,
        certificate: Certificate | None,
        names: Sequence[str] = (),
        groups: Sequence[Sequence[int]] = (),
        reason: str | None = None,
    ) -> None:
        self._search, self._rows, self._groups = search, search.rows, groups
        self._names, self.problem = tuple(names), search.problem
        self.certificate = certificate
        self.verdict: str = (Verdict.UNDECIDED if certificate is None else certificate.verdict).value
        self.reason = reason  # why it is undecided

    @property
    def names(self) -> tuple[str, ...]:
        return self._names or default_names(self._rows.width)

    @property
    def numbers(self) -> str:
        """Whether the proof takes each float as its shortest `decimal` or as its exact `binary` value."""
        return "decimal" if self.problem.decimal else "binary"

    @property
    def rows(self) -> int:
        return self._search.stats.counted_rows

    @property
    def separable(self) -> bool | None:
        """Whether a hyperplane gets every row right. None if that is undecided."""
        return None if self.certificate is None else self.verdict == Verdict.COMPLETE

    @property
    def separated_rows(self) -> int | None:
        """The most rows that a hyperplane can put strictly on their own side while putting none on the other."""
        return None if self.certificate is None else self.certificate.separated_rows

    @cached_property
    def separated(self) -> Indices:
        """The indices of those rows."""
        direction, decimal = self.certificate.direction if self.certificate else {}, self.problem.decimal
        return self._rows.vector(
            lambda chunk: (
                chunk.start + np.flatnonzero((exact_signs(chunk, direction, decimal) > 0) & (chunk.weights > 0))
            )
        )

    @property
    def witness_is_quick(self) -> bool:
        return witness_is_quick(self.certificate)

    @property
    def witness(self) -> list[int] | None:
        """At most d + 2 rows whose class hulls meet, so that they alone cannot be separated."""
        return self.meeting.rows.tolist() if self.meeting else None

    @cached_property
    def meeting(self) -> Meeting | None:
        """The witness's `rows` and `weights`, and the `point` where the hulls meet.

        It is found on first use, and becomes part of the certificate.
        """
        with serial_blas():
            self.certificate = self.certificate and self._search.with_witness(self.certificate)
        if self.certificate is None or self.certificate.witness is None:
            return None
        indices, exact = (
            np.array(self.certificate.witness.rows),
            [Fraction(weight) for weight in self.certificate.witness.weights],
        )
        chunk, half = self._rows.take(indices), sum(exact) / 2
        weights = np.array([float(weight / half) for weight in exact])
        return Meeting(indices, chunk.y, weights, weights[chunk.y] @ chunk.X.dense()[chunk.y])

    @property
    def direction(self) -> Hyperplane | None:
        """The proof's own hyperplane, rounded to floats and scaled to weights of length 1."""
        if self.certificate is None or not self.certificate.direction:
            return None
        return as_hyperplane(self.certificate.direction, self._rows.width, self.names)

    @cached_property
    def widest(self) -> Margin | None:
        """The widest-margin hyperplane, its support rows and the perceptron's mistake bound."""
        if not self.separable or (plane := self.direction) is None:
            return None
        coefficients, centre = np.append(plane.intercept, plane.weights), self._search.stats.standardization.centre
        with serial_blas(), np.errstate(all="ignore"):
            return widest_margin(self._rows, coefficients, centre, self.names)

    @property
    def hyperplane(self) -> Hyperplane | None:
        """The widest one if the classes are separable; the proof's if only some rows are."""
        return self.widest.hyperplane if self.widest else self.direction

    @property
    def margin(self) -> float | None:
        """The distance from the widest-margin hyperplane to the nearest row, in your units."""
        return self.widest.margin if self.widest else None

    @cached_property
    def _causes(self) -> tuple[list[Cause], int]:
        return find_causes(self._rows, self._groups) if self.separated_rows else ([], 0)

    @property
    def causes(self) -> list[Cause]:
        """Single columns or levels that separate some rows by themselves."""
        return self._causes[0]

    @property
    def rows_with_a_cause(self) -> int:
        """How many of the separated rows a single column or level accounts for."""
        return self._causes[1]

    @cached_property
    def _redundant(self) -> list[int]:
        """With more columns than rows, dependence says nothing about any one column."""
        if self._rows.width >= min(self.rows, _WIDEST_RANK):
            return []
        with serial_blas():
            return sorted(dependent_columns(self._rows, self._search.stats))

    @property
    def redundant(self) -> list[str]:
        """Columns that are combinations of earlier ones. They change no verdict, and have no limit of their own."""
        return [self.names[position - 1] for position in self._redundant]

    @cached_property
    def rounding_columns(self) -> list[str]:
        """Those that hold nothing of their own but rounding errors, and without which fewer rows can be separated."""
        if self.certificate is None or not self.certificate.direction:
            return []
        if (clearly := self._clearly_separated(self.certificate.direction)) == self.certificate.separated_rows:
            return []
        stats = self._search.stats
        jittering = np.flatnonzero((stats.deviation > 0) & (stats.deviation < 2 * ROUNDING * np.abs(stats.mean)))
        spare = {*self._redundant, *(jittering + 1).tolist()}
        if not (used := sorted(spare & self.certificate.direction.keys())):
            return []
        with suppress(OutOfBudget), serial_blas():
            if clearly <= (without := self._separated_without(spare)) < self.certificate.separated_rows:
                few = used if 1 < len(used) <= 10 else []
                alone = [each for each in few if self._separated_without(spare - {each}) > without]
                return [self.names[position - 1] for position in alone or used]
        return []

    @cached_property
    def rounding_row_count(self) -> int:
        """The separated rows whose distance from the proof's hyperplane is within the rounding of their own values."""
        if self.certificate is None or not self.certificate.direction:
            return 0
        if self.separable and self._have_equal_means():
            return self.certificate.separated_rows  # in exact arithmetic, the common mean would lie on both sides
        tolerance = _FLOAT32_ROUNDING if self._rows.single_precision else _FLOAT64_ROUNDING
        return self.certificate.separated_rows - self._clearly_separated(self.certificate.direction, tolerance)

    def _have_equal_means(self) -> bool:
        class_weights = self._rows.class_shares * self._rows.total_weight
        factors = np.array([-1, 1]) / class_weights
        differences = self._rows.total(lambda chunk: chunk.X.column_sums(chunk.weights * factors[chunk.y * 1]))
        stats = self._search.stats
        return bool((np.abs(differences) <= _EQUAL_MEANS_TOLERANCE * stats.deviation)[stats.deviation > 0].all())

    def _clearly_separated(self, direction: Direction, tolerance: float = _FLOAT32_ROUNDING) -> int:
        """Return how many rows it sets apart by more than `tolerance` times the size of their terms."""
        intercept, weights = np.split(as_floats(direction, self._rows.width + 1), [1])

        def count(chunk: Chunk) -> int:
            scores, sizes = chunk.X.scores(weights) + intercept, chunk.X.absolute().scores(np.abs(weights))
            return int(np.sum((chunk.signs * scores > tolerance * (sizes + abs(intercept))) & (chunk.weights > 0)))

        return sum(self._rows.map(count))

    def _separated_without(self, positions: set[int]) -> int:
        if len(positions) == self._rows.width:
            return 0
        return Search(self.problem.without(positions)[0]).run().separated_rows

    @cached_property
    def rank(self) -> int:
        """Of the rows (1, x), to working precision. Very large designs are taken to have full rank."""
        count, size = self.rows, self._rows.width + 1
        if size <= count or count > _WIDEST_RANK:
            return min(size - len(self._redundant), count)
        with serial_blas():
            return row_rank(self._rows, self._search.stats)

    @property
    def chance_separable(self) -> float:
        """The share of all labellings of these rows that would be separable, if the rows are in general position."""
        return chance_separable(self.rows, self.rank)

    @property
    def limits_are_quick(self) -> bool:
        if self.certificate is None:
            return False
        movable = len(movable_parameters(self._search, self.certificate))
        work = self._rows.cells + self._rows.width * min(self._rows.width, self.rows) ** 2
        return movable <= QUICK_LIMIT_TERMS and movable * work <= _QUICK_LIMIT_WORK

    @cached_property
    def limits(self) -> dict[str, str] | None:
        """For each term, where its maximum-likelihood estimate goes. None if a budget ran out."""
        if self.certificate is None:
            return None
        kept = np.setdiff1d(np.arange(self._rows.width + 1), self._redundant)
        search, certificate, names = self._search, self.certificate, beside_intercept(self.names)
        try:
            with serial_blas():
                if self.verdict == Verdict.OVERLAP:
                    return {names[position]: Limit.FINITE.value for position in kept}
                if self._redundant:
                    narrower = Search(self.problem.without(self._redundant)[0])
                    # A column that is redundant but for rounding may be what separates; then it has to stay.
                    if (again := narrower.run()).separated_rows == certificate.separated_rows:
                        search, certificate = narrower, again
                    else:
                        kept = np.arange(len(names))
                limits = term_limits(search, certificate)
        except OutOfBudget:
            return None
        return {names[position]: limit.value for position, limit in zip(kept, limits, strict=True)}

    def verify(self, X: Any, y: Any, sample_weight: Any = None) -> bool:
        """Check the proof afresh against these rows."""
        if self.certificate is None:
            return False
        try:
            require_exact_as_floats(X, self.problem.decimal)
            rows = labelled_rows(X, y, sample_weight)
            if rows.width != self._rows.width:
                return False
            verify_certificate(Problem(rows, self.problem.decimal), self.certificate)
        except Rejected, InputError:
            return False
        return True

    def __repr__(self) -> str:
        if self.certificate is None:
            return f"<Separability: undecided. {self.reason}>"
        rounding = f", by the rounding errors in {', '.join(self.rounding_columns[:6])}" * bool(self.rounding_columns)
        return (
            f"<Separability: {self.verdict}; {self.separated_rows:,} of {self.rows:,} rows can be separated{rounding}>"
        )


def witness_is_quick(certificate: Certificate | None) -> bool:
    balance = certificate and not certificate.witness and certificate.balance
    return not balance or len(balance.columns) <= _QUICK_WITNESS_COLUMNS


def verify_certificate(problem: Problem, certificate: Certificate) -> None:
    require_finite(problem.rows)
    with serial_blas():
        check_certificate(problem, certificate)


def check_rows(
    rows: Rows,
    decimal: bool = False,
    names: Sequence[str] = (),
    groups: Sequence[Sequence[int]] = (),
    stats: ColumnStats | None = None,
) -> Separability:
    """Both classes must be present. `groups` lists the indicator columns of each category."""
    search = Search(Problem(rows, decimal), stats)
    try:
        with serial_blas():
            return Separability(search, search.run(), names, groups)
    except OutOfBudget as reason:
        return Separability(search, None, names, groups, str(reason))
