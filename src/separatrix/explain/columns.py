"""Which columns matter, each as a whole, and whether a larger model is better than a smaller one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import null_space

from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.inference.hypotheses import Hypotheses
from separatrix.inference.table import Inference, Test, Untestable
from separatrix.matrix.folds import Sampling
from separatrix.matrix.stats import spread_indices
from separatrix.models.fitting import Fit

_MOST_COMPARED_CELLS = 2**24


class ColumnTests:
    """A column is tested with every term that it is part of. The products of two columns are also tested alone."""

    def __init__(self, fit: Fit, inference: Inference) -> None:
        assert fit.estimate is not None
        self._estimate, self._inference, self._spec = fit.estimate, inference, fit.dataset.spec
        self._names, self._found = fit.model.names, dict[str, Test | Untestable | None]()

    @cached_property
    def terms(self) -> dict[str, list[int]]:
        """The positions of each one's coefficients."""
        if self._inference.root is None:
            return {}
        blocks = self._spec.blocks or {(name,): [at] for at, name in enumerate(self._names)}
        columns: dict[str, list[int]] = {}
        for sources, own in blocks.items():
            for name in sources:
                columns.setdefault(name, []).extend(at + 1 for at in own)
        for product in (set(sources) for sources in blocks if self._is_interaction(sources)):
            name = "*".join(next(sources for sources in blocks if set(sources) == product))
            columns.setdefault(
                name, [at + 1 for sources, own in blocks.items() if product <= set(sources) for at in own]
            )
        return {name: own for name, own in columns.items() if name not in self.intercept_columns}

    def _is_interaction(self, sources: tuple[str, ...]) -> bool:
        """A product whose lower-order terms are absent, as in `sex/drug`, also holds their effects."""
        margins = {frozenset(sources) - {name} for name in sources}
        return len(sources) > 1 and margins <= self._source_sets

    @cached_property
    def _source_sets(self) -> set[frozenset[str]]:
        return set(map(frozenset, self._spec.sources))

    @cached_property
    def intercept_columns(self) -> list[str]:
        """Categories with a term for every level. Setting those to zero would also take away the intercept."""
        own = self._spec.own_terms
        return [each.name for each in self._spec.variables if len(own[each.name]) == len(each.levels) > 0]

    @cached_property
    def _hypotheses(self) -> Hypotheses:
        return Hypotheses(self._estimate, self._inference, len(self.terms))

    def _get_results(self, min_coefficient_count: int) -> dict[str, Test | Untestable | None]:
        outcome_count = len(self._inference.coefficients) // len(self._estimate.objective.free)
        names = [name for name, own in self.terms.items() if len(own) * outcome_count >= min_coefficient_count]
        self._found |= {name: self._hypotheses.of_terms(self.terms[name]) for name in names if name not in self._found}
        return {name: self._found[name] for name in names}

    def tests(self, least_coefficients: int = 1) -> dict[str, Test]:
        return {name: test for name, test in self._get_results(least_coefficients).items() if isinstance(test, Test)}

    def list_untestable(self, min_coefficient_count: int = 1) -> dict[str, Untestable]:
        results = self._get_results(min_coefficient_count)
        return {name: reason for name, reason in results.items() if isinstance(reason, Untestable)}


@dataclass(frozen=True)
class NestedComparison:
    """A small p-value says that the larger model fits better than chance would make it."""

    test: Test
    aics: tuple[float | None, float | None]  # of the smaller model, and of the larger


def compare_nested(fits: list[tuple[Fit, Inference]]) -> NestedComparison:
    """In either order. The smaller model's terms need only be combinations of the larger one's, as x is of a spline."""
    (small, small_found), (large, found) = sorted(fits, key=lambda each: len(each[1].coefficients))
    rows, other = large.dataset.rows, small.dataset.rows
    if rows.count != other.count:
        raise InputError(
            f"The models were fitted to {other.count:,} and {rows.count:,} rows, so they cannot be compared. "
            "Leave out of both the rows that have a gap in either."
        )
    if not (np.array_equal(rows.labels, other.labels) and np.allclose(rows.weights, other.weights)):
        raise InputError("The models have different labels or weights, so they cannot be compared.")
    if not _are_sampled_alike(small.dataset.sampling, large.dataset.sampling):
        raise InputError("The models have different groups or kinds of weight. Fit both with the same.")
    if found.root is None or small_found.root is None:
        raise InputError("A test needs two fits by maximum likelihood or by Firth's method, with no penalty.")
    assert large.estimate is not None
    constraints = np.kron(np.eye(len(large.dataset.classes) - 1), _constraints(small, large))
    if not len(constraints):
        raise InputError("These are the same model, in other terms. There is nothing to test.")
    test = Hypotheses(large.estimate, found, 1).of_smaller_model(constraints, small_found.log_likelihood)
    if not isinstance(test, Test):
        raise InputError(f"What the larger model adds has no test, because {test}.")
    return NestedComparison(test, (small_found.aic, found.aic) if found.method == small_found.method else (None, None))


def _are_sampled_alike(first: Sampling, second: Sampling) -> bool:
    own, other = (() if each.groups is None else each.groups for each in (first, second))
    return first.needs_robust_errors == second.needs_robust_errors and np.array_equal(own, other)


def _constraints(small: Fit, large: Fit) -> Floats:
    """The combinations of the larger model's coefficients that are zero in the smaller one."""
    assert small.estimate is not None and large.estimate is not None
    rows, objective = large.dataset.rows, large.estimate.objective
    chosen = spread_indices(rows.count, max(_MOST_COMPARED_CELLS // len(objective.free), 10 * len(objective.free)))
    A, B = (each.row_maker()(each.rows.take(chosen).X) for each in (objective, small.estimate.objective))
    made_of = np.linalg.lstsq(A, B)[0]
    if np.abs(A @ made_of - B).max() > 1e-6 * max(np.abs(B).max(), 1):
        raise InputError(
            "Neither model holds all the terms of the other, so no test applies. Compare their AIC instead."
        )
    # From the standardised parameters, in which that was worked out, to the user's units.
    return np.asarray(
        null_space(made_of.T, 1e-8).T
        @ objective.standardization.from_user_units(objective.padded(np.eye(A.shape[1])))[objective.free]
    )
