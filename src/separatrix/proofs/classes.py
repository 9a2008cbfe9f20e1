"""Can one linear score for each class get every row right? The same answer serves a boundary through the origin."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Indices
from separatrix.errors import InputError
from separatrix.maths.scores import probabilities
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.exactness import require_exact_as_floats
from separatrix.matrix.inputs import labelled_rows
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.stats import ColumnStats
from separatrix.matrix.threads import serial_blas
from separatrix.proofs.causes import Cause, find_causes
from separatrix.proofs.certificate import Certificate, Direction, Verdict, as_floats
from separatrix.proofs.chance import chance_separable
from separatrix.proofs.checker import Rejected, exact_signs
from separatrix.proofs.contrasts import contrast_rows, rivals_of
from separatrix.proofs.exact import OutOfBudget, as_direction
from separatrix.proofs.problem import Problem, whole_numbers
from separatrix.proofs.result import Separability, check_rows, verify_certificate, witness_is_quick
from separatrix.proofs.scan import lowest_rows, signed_scorer
from separatrix.proofs.search import Search
from separatrix.proofs.warm_start import fitted_direction

_FEW_CELLS = 2000  # of the contrasts: so few are searched without a fit first


class ClassSeparability:
    """The result of `check` for several classes, or without an intercept. Its certificate is about the rows' contrasts.

    The verdict is complete if one linear score for each class gets every row right. It is quasi-complete if some
    scores put a row's class above a rival, and no row's class below any. Otherwise the classes overlap.
    """

    def __init__(
        self,
        rows: Rows,
        stats: ColumnStats,
        classes: Sequence[Any],
        decimal: bool = False,
        names: Sequence[str] = (),
        groups: Sequence[Sequence[int]] = (),
    ) -> None:
        self._rows, self._stats, self.names, self._groups = rows, stats, names, groups
        self.classes, self.rows, self.has_intercept = list(classes), stats.counted_rows, stats.has_intercept
        self.problem = Problem(contrast_rows(rows, len(classes), stats.has_intercept), decimal)
        self.numbers = "decimal" if decimal else "binary"
        self.certificate: Certificate | None = None
        self.reason: str | None = None  # why it is undecided
        try:
            with serial_blas():
                self.certificate = self._search()
        except OutOfBudget as reason:
            self.reason = str(reason)
        self.verdict: str = (self.certificate.verdict if self.certificate else Verdict.UNDECIDED).value

    def _search(self) -> Certificate:
        contrasts, search = self.problem.rows, Search(self.problem)
        if contrasts.count * contrasts.width > _FEW_CELLS:
            fitted, separates = fitted_direction(self._rows, self._stats)
            if separates and (certificate := search.separating(self._as_direction(fitted))):
                return certificate
            if not (self._rows.is_sparse and isinstance(contrasts, LocalRows)):  # those have a start of their own
                search.working = self._contested(fitted, search.first_rows)
        return search.run()

    def _as_direction(self, fitted: Floats) -> Direction:
        """The search's own intercept must be negative, and takes half of the least lead."""
        standardization = self._stats.standardization
        least_lead = lowest_rows(self._rows, signed_scorer(fitted, standardization), np.inf, 1)[1][0]
        weights = standardization.to_user_units(fitted)[1 - self.has_intercept :]
        weights = weights if weights.ndim == 1 else (weights[:, 1:] - weights[:, :1]).T.ravel()
        return as_direction(range(len(weights) + 1), whole_numbers(np.append(-least_lead / 2, weights)))

    def _contested(self, fitted: Floats, wanted: int) -> Indices:
        """A sample by the rival's probability. Under those weights all contrasts cancel, so the sample tends to."""
        coefficients, rivals = self._stats.standardization.to_user_units(fitted), len(self.classes) - 1

        def drawn(chunk: Chunk) -> tuple[Indices, Floats]:
            chances = probabilities(chunk.X.scores(coefficients[1:]) + coefficients[0])
            chances = chances[np.arange(rivals + 1) != chunk.y[:, None]] + 1e-200
            waits = np.random.default_rng(chunk.start).exponential(size=len(chances)) / chances
            counted = np.flatnonzero(np.repeat(chunk.weights, rivals))
            first = counted[np.argsort(waits[counted])[:wanted]]
            return chunk.start * rivals + first, waits[first]

        indices, waits = map(np.concatenate, zip(*self._rows.map(drawn), strict=True))
        return np.union1d(indices[np.argsort(waits)[:wanted]], [self.problem.rows.count - 1])

    @property
    def separable(self) -> bool | None:
        return None if self.certificate is None else self.verdict == Verdict.COMPLETE

    @cached_property
    def _leads(self) -> np.ndarray:
        """For each row and each of its rivals, whether some scores put it ahead while they put no row behind."""
        direction, decimal = self.certificate.direction if self.certificate else {}, self.problem.decimal
        leads = self.problem.rows.vector(
            lambda chunk: (exact_signs(chunk, direction, decimal) > 0) & (chunk.weights > 0)
        )
        return leads[:-1].reshape(self._rows.count, -1)

    @property
    def separated(self) -> Indices:
        """The indices of the rows that are ahead of all their rivals."""
        return np.flatnonzero(self._leads.all(axis=1))

    @property
    def separated_rows(self) -> int | None:
        return None if self.certificate is None else len(self.separated)

    @cached_property
    def separated_shares(self) -> Floats:
        """For each class and each other class, the share of the first one's rows that are ahead of the second."""
        count, y = len(self.classes), self._rows.labels.astype(np.int64)
        pairs = y[:, None] * count + rivals_of(y[:, None], np.arange(count - 1))
        ahead = np.bincount(pairs[self._leads], minlength=count**2).reshape(count, count)
        return np.asarray(ahead / np.bincount(y, self._rows.weights > 0, minlength=count)[:, None])

    @property
    def witness_is_quick(self) -> bool:
        return witness_is_quick(self.certificate)

    @cached_property
    def witness(self) -> list[int] | None:
        """Rows that no scores get right together."""
        with serial_blas():
            self.certificate = self.certificate and Search(self.problem).with_witness(self.certificate)
        if self.certificate is None or self.certificate.witness is None:
            return None
        last, rivals = self.problem.rows.count - 1, len(self.classes) - 1
        return sorted({index // rivals for index in self.certificate.witness.rows if index != last})

    @property
    def coefficients(self) -> Floats | None:
        """The proof's own scores, rounded, with a row for each class, with its intercept and then its weights."""
        if self.certificate is None or not self.certificate.direction:
            return None
        found = as_floats(self.certificate.direction, self.problem.rows.width + 1)[1:].reshape(
            len(self.classes) - 1, -1
        )
        return np.pad(found, ((1, 0), (1 - self.has_intercept, 0)))

    @cached_property
    def each_against_the_rest(self) -> dict[Any, Separability | ClassSeparability]:
        """For each class, the whole answer to whether a line sets it apart from all the others."""
        found: dict[Any, Separability | ClassSeparability] = {}
        for number, label in enumerate(self.classes if len(self.classes) > 2 else ()):
            progress.report("Checking each class against the rest", number / len(self.classes))
            rows, words = self._rows.with_labels(self._rows.labels == number), (self.names, self._groups)
            with progress.listening(None):
                found[label] = (
                    check_rows(rows, self.problem.decimal, *words, self._stats)
                    if self.has_intercept
                    else ClassSeparability(rows, self._stats, (False, True), self.problem.decimal, *words)
                )
        return found

    @cached_property
    def first_class_with_causes(self) -> tuple[int, list[Cause]] | None:
        """The first class that single columns set some rows apart for, and those columns."""
        for number in range(len(self.classes) if len(self.classes) > 2 and self.has_intercept else 0):
            if found := find_causes(self._rows.with_labels(self._rows.labels == number), self._groups)[0]:
                return number, list(found)
        return None

    @property
    def against_the_rest(self) -> dict[Any, str]:
        """Just the verdicts."""
        return {label: result.verdict for label, result in self.each_against_the_rest.items()}

    @property
    def chance_separable(self) -> float:
        """That of the two largest classes alone. Separating all the classes is no easier than separating those."""
        sizes = np.sort(np.bincount(self._rows.labels, self._rows.weights > 0))
        return chance_separable(
            int(sizes[-2:].sum()), int(np.count_nonzero(self._stats.deviation)) + self.has_intercept
        )

    def verify(self, X: Any, y: Any, sample_weight: Any = None) -> bool:
        """Check the proof of the verdict afresh against these rows."""
        try:
            require_exact_as_floats(X, self.problem.decimal)
            rows = labelled_rows(X, y, sample_weight)
            if not self.certificate or (rows.width, len(rows.class_shares)) != (self._rows.width, len(self.classes)):
                return False
            contrasts = contrast_rows(rows, len(self.classes), self.has_intercept)
            verify_certificate(Problem(contrasts, self.problem.decimal), self.certificate)
        except Rejected, InputError:
            return False
        return True

    def __repr__(self) -> str:
        if self.certificate is None:
            return f"<ClassSeparability: undecided. {self.reason}>"
        return f"<ClassSeparability: {self.verdict}; {self.separated_rows:,} of {self.rows:,} rows can be separated>"
