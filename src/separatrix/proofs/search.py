"""Looking for a certificate: solve a small working set of rows, add the rows that contradict it, and repeat."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats, Indices
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import LocalRows, Rows
from separatrix.matrix.sampling import representative
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.stats import ColumnStats, column_stats, require_finite
from separatrix.proofs import floating, reductions, warm_start
from separatrix.proofs.certificate import Balance, Certificate, Direction, Verdict
from separatrix.proofs.checker import Rejected, check_certificate, check_witness, count_separated
from separatrix.proofs.conflicting_rows import suspected_conflicts
from separatrix.proofs.elimination import LARGE
from separatrix.proofs.exact import Budget, OutOfBudget, split_exactly
from separatrix.proofs.problem import Problem, whole_numbers
from separatrix.proofs.rationalise import WorkingSet, whole_direction
from separatrix.proofs.remainders import Remainders, find_remainders, remainders_among_ties
from separatrix.proofs.scan import lowest_rows, signed_scorer
from separatrix.proofs.witness import ALWAYS_EXACT, witnesses_within

MOST_ROUNDS = 200
_FEW_ROUNDS = 8
MOST_WORKING_CELLS = 2.2e8  # about 8,500 columns on tall data, and 1.8 GB for each copy
_TINY = 200  # cells, up to which whole numbers are quicker than floating point
_WIDE = 100  # columns, past which a logistic fit is cheaper than a round of the search
_FEW_CELLS = 2e6  # for which exact remainders are quick


class Search:
    """What it returns has passed the checker. It raises `OutOfBudget` where it cannot decide."""

    def __init__(self, problem: Problem, stats: ColumnStats | None = None, seeks_remainders: bool = True) -> None:
        self.problem, self.rows, self.size = problem, problem.rows, problem.rows.width + 1
        self.working: Indices = np.empty(0, np.int64)
        # Rows that are known to cancel: all of them so far, and the first few that did.
        self._known: tuple[Indices, Indices] = self.working, self.working
        self._stats, self._budget, self._forgotten = stats, Budget(), self.working
        self.first_rows = 3 * self.size + 100
        self._rows_per_scan, self._rows_per_rejection = 2 * self.size + 50, 4 * self.size + 50
        self._seeks_remainders = seeks_remainders and problem.probe is None and self.size > ALWAYS_EXACT

    @cached_property
    def stats(self) -> ColumnStats:
        return self._stats or column_stats(self.rows)

    @cached_property
    def _standardization(self) -> Standardization:
        return Standardization(self.stats.standardization.centre, self.stats.typical_spread)

    @cached_property
    def _counted(self) -> int:
        counts = self.rows.map(lambda chunk: np.count_nonzero(chunk.weights))
        return int(sum(counts)) + (self.problem.probe is not None)

    def with_probe(self, probe: tuple[int, int]) -> Search:
        """The same search with one more row, going on from where this one ended."""
        search = Search(replace(self.problem, probe=probe), self.stats)
        search.working, search._known = self.working, self._known
        return search

    def separating(self, direction: Direction) -> Certificate | None:
        """The certificate, if this direction gets every row right."""
        with suppress(Rejected):
            return self._checked(direction, None, None)
        return None

    def run(self) -> Certificate:
        if self.rows.count * self.size <= _TINY:
            everything = self.rows.vector(lambda chunk: chunk.X.dense())
            if not np.isfinite(everything).all():
                require_finite(self.rows)
            self.working = self.rows.counted_indices()
            self._add_probe()
            self._counted = len(self.working)
            return self._in_whole_numbers()
        if not len(self.working) and (settled := self._choose_first_rows()):
            return settled
        self._add_probe()
        for is_careful in (False, True) if self.size > LARGE else (True,):
            with suppress(floating.Inconclusive, Rejected):
                return self._in_floating_point(is_careful)
            self._known = self.working[:0], self.working[:0]
        return self._in_whole_numbers()

    def with_witness(self, certificate: Certificate) -> Certificate:
        """The certificate with a witness added, or unchanged in the rare case that none can be found."""
        if certificate.witness or not (balance := certificate.balance):
            return certificate

        def solve(rows: Rows) -> Certificate:
            search = Search(Problem(rows, self.problem.decimal), seeks_remainders=False)
            search._budget.left /= 20  # an exact witness is the better way to spend more
            return search.run()

        def balance_of(indices: Indices) -> Balance | None:
            with suppress(OutOfBudget):
                return reductions.with_remainders(self.problem, indices, balance.remainders, solve)[0].balance
            return None

        with suppress(floating.Inconclusive, OutOfBudget, np.linalg.LinAlgError), np.errstate(all="ignore"):
            for witness in witnesses_within(self.problem, balance, balance_of):
                with suppress(Rejected):
                    check_witness(self.problem, witness)
                    return replace(certificate, witness=witness)
        return certificate

    def _solve(self, rows: Rows) -> Certificate:
        return Search(Problem(rows, self.problem.decimal), None, self._seeks_remainders).run()

    def _add_probe(self) -> None:
        if self.problem.probe is not None:
            self._add(np.array([self.rows.count]))

    def _add(self, indices: Indices) -> bool:
        """Whether any of them was new."""
        before, self.working = len(self.working), np.union1d(self.working, indices)
        return len(self.working) > before

    def _choose_first_rows(self) -> Certificate | None:
        """On wide data, this sometimes settles the question by itself."""
        rows, wanted = self.rows, self.first_rows
        is_wide = self.size > _WIDE and self.problem.probe is None
        if is_wide and (reduced := self._reduced()):
            return reduced
        if is_wide and not self.size < rows.count <= wanted:
            fitted, separates = warm_start.fitted_direction(rows, self.stats)
            if separates and (settled := self.separating(whole_direction(fitted, self.stats.standardization))):
                return settled
            self._require_affordable(min(wanted, rows.count))
            if rows.count > wanted:
                self._add(warm_start.contested_rows(rows, self.stats, fitted, wanted))
        if not len(self.working):
            indices, sample = representative(rows, self.stats, wanted)
            self._add(indices[sample.whole.weights > 0])
        return None

    def _reduced(self) -> Certificate | None:
        if isinstance(self.rows, LocalRows) and self.problem.probe is None:
            self.stats  # noqa: B018 (it names a cell that is not finite by its own row)
            for reduce in (reductions.with_easy_rows_peeled, reductions.with_equal_rows_merged):
                if found := reduce(self.rows, self._solve):
                    with suppress(Rejected):
                        return self._checked(found.direction, found.balance, found.witness)
        return None

    def _checked(self, direction: Direction, balance: Balance | None, witness: Balance | None) -> Certificate:
        if balance is None:
            verdict, separated = Verdict.COMPLETE, self._counted
        elif direction:
            verdict, separated = Verdict.QUASI_COMPLETE, count_separated(self.problem, direction)
        else:
            verdict, separated = Verdict.OVERLAP, 0
        certificate = Certificate(verdict, separated, direction, balance, witness)
        check_certificate(self.problem, certificate)
        return certificate

    def _require_affordable(self, count: int) -> None:
        if count * self.size > MOST_WORKING_CELLS:
            raise OutOfBudget(
                f"No separating hyperplane was found, and {self.size - 1:,} columns are too many to prove "
                "that there is none."
            )

    def _in_floating_point(self, is_careful: bool) -> Certificate:
        conflicts_sought = self.problem.probe is not None
        if not is_careful and not conflicts_sought and len(self.working) < self._counted:
            self._add(suspected_conflicts(self.rows, self.stats))
        conflicts_sought |= not is_careful  # on many columns, a further round would cost more than looking first
        for rounds in range(MOST_ROUNDS):
            progress.report("Looking for a proof")
            # On narrow rows, merging costs more than a few rounds. But copies of one row can fill each of those.
            if rounds == _FEW_ROUNDS and self.size <= _WIDE and (merged := self._reduced()):
                return merged
            self._require_affordable(len(self.working))
            working = WorkingSet.of(self.problem, self.working, self._standardization)
            if not rounds and self._seeks_remainders and (remainders := find_remainders(working)):
                del working
                return self._with_remainders(remainders)
            known_core, known_circuit = (np.searchsorted(self.working, rows) for rows in self._known)
            found = floating.split(working.unit, known_core, known_circuit, working.basis_if_computed, is_careful)
            self._known = self.working[found.core], self.working[found.circuit]
            if len(found.core) and not conflicts_sought:
                # A pair of equal rows with different labels makes the simplest witness.
                conflicts_sought = True
                if len(found.circuit) > 2 and self._add(suspected_conflicts(self.rows, self.stats)):
                    continue
            offenders, tied = self._offenders(found)
            if len(offenders):
                if is_careful:
                    self._forget_easy_rows(working, found)
                self._add(offenders)
                continue
            try:
                with np.errstate(all="ignore"):
                    balance = working.balance(found, tied, self._budget)
                    direction, witness = working.direction(found, self._budget), self._witness(working, found, balance)
                del working  # the checker needs the memory
                return replace(self._checked(direction, balance, None), witness=witness)
            except (Rejected, floating.Inconclusive, OutOfBudget) as failure:
                ties = self.problem, self.working, self._standardization, found
                if self._seeks_remainders and (remainders := remainders_among_ties(*ties)):
                    return self._with_remainders(remainders)
                if not (isinstance(failure, Rejected) and self._add(failure.rows)):
                    raise
        raise OutOfBudget(f"The search did not settle in {MOST_ROUNDS} rounds.")

    def _witness(self, working: WorkingSet, found: floating.Split, balance: Balance | None) -> Balance | None:
        """The one that the search came upon, if it holds. The verdict does not depend on it."""
        if balance and self.problem.probe is None:
            with suppress(floating.Inconclusive, Rejected, OutOfBudget):
                if (witness := working.witness(found, balance, Budget())) and witness != balance:
                    check_witness(self.problem, witness)
                return witness
        return None

    def _with_remainders(self, remainders: Remainders) -> Certificate:
        """Remainders are slow to compute, so the next rows are those that the checker rejects, not those of a scan."""
        self._seeks_remainders, self._budget = False, Budget()
        if self._counted * self.size <= _FEW_CELLS:
            self._add(self.rows.counted_indices())
        plain = None
        for _ in range(MOST_ROUNDS):
            found, rests_on_rounding = reductions.with_remainders(self.problem, self.working, remainders, self._solve)
            if rests_on_rounding and plain is None:
                plain = reductions.without_columns(self.problem, list(remainders), self._solve)
                if plain.balance is None:
                    return self._checked(plain.direction, None, None)
                if self._add(np.array(plain.balance.rows)):
                    continue
            if plain:
                with suppress(Rejected):  # it holds unless rounding sets further rows apart
                    return self._checked(plain.direction, found.balance, found.witness)
            try:
                return self._checked(found.direction, found.balance, found.witness)
            except Rejected as rejection:
                if not self._add(rejection.rows[: self._rows_per_rejection]):
                    raise
        raise floating.Inconclusive

    def _offenders(self, found: floating.Split) -> tuple[Indices, int]:
        """Rows that are neither in the core's span nor on the right side; and how many are in that span."""
        if not len(found.free) or (len(self.working) == self._counted and not len(found.core)):
            return np.empty(0, np.int64), 0
        standardization = self._standardization
        margin = signed_scorer(np.zeros(self.size) if found.direction is None else found.direction, standardization)
        score, tied = margin, 0
        if len(found.core):
            off_span = signed_scorer(found.off_span(), standardization)

            def score(chunk: Chunk) -> Floats:
                # The sine breaks ties, or the rows of one category would fill a whole round.
                jitter = 1e-9 * np.sin(chunk.start + np.arange(len(chunk.y)))
                return np.where(np.abs(off_span(chunk)) < floating.IN_SPAN, np.inf, margin(chunk) + jitter)

            tied = sum(self.rows.map(lambda chunk: int(np.sum(np.abs(off_span(chunk)) < floating.IN_SPAN))))
        indices, scores = lowest_rows(self.rows, score, below=1.0, count=self._rows_per_scan)
        new = ~np.isin(indices, self.working)
        return indices[new] if (scores[new] < 1e-3).any() else indices[:0], int(tied)

    def _forget_easy_rows(self, working: WorkingSet, found: floating.Split) -> None:
        """Drop the rows that are far from the boundary. None is dropped twice, so the search cannot cycle."""
        if found.direction is not None:
            scores = working.unit @ found.direction
            bar = np.sort(scores)[min(len(found.core) + self._rows_per_scan, len(scores) - 1)]
            is_easy = (scores > max(bar, 1.01)) & ~np.isin(working.indices, self._forgotten)
            self.working, self._forgotten = (
                working.indices[~is_easy],
                np.append(self._forgotten, working.indices[is_easy]),
            )
            self._add_probe()

    def _in_whole_numbers(self) -> Certificate:
        """The search in exact arithmetic. The next rows are those that the checker rejects."""
        while True:
            self._budget.spend(len(self.working) * self.size * min(len(self.working), self.size) * 4)
            whole = whole_numbers(self.problem.signed(self.working), self.problem.decimal)
            is_everything = len(self.working) == self._counted
            try:
                return self._checked(*split_exactly(whole, self.working, is_everything, self._budget))
            except Rejected as rejection:
                if not self._add(np.setdiff1d(rejection.rows, self.working)[: self._rows_per_rejection]):
                    raise OutOfBudget(str(rejection)) from rejection
            progress.report("Settling ties exactly")
