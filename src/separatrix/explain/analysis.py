"""Is a line enough? That is three questions, and each has its own evidence.

`signal` tests whether the columns tell anything. `terms` tests what a line is missing. Neither depends on the seed.
`comparison` measures on held-out rows whether that matters for prediction.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import cast

import numpy as np

from separatrix.arrays import Indices
from separatrix.errors import InputError
from separatrix.explain.classes import ConfusedPair, confused_pairs, signal_among_classes, terms_among_classes
from separatrix.explain.comparison import LEAST_SAVING, Comparison, Contest, Options, network_options, usual_units
from separatrix.explain.diagnosis import Diagnosis, diagnose_fit
from separatrix.explain.evidence import tested_rows
from separatrix.explain.leaks import find_leaks
from separatrix.explain.neighbours import neighbours_err_alike
from separatrix.explain.signal import Signal, find_signal
from separatrix.explain.smallest import Smallest, smallest_network
from separatrix.explain.terms import WIDEST, MissingTerm, TermSearch, find_missing_terms
from separatrix.inference.dispersion import measure_dispersion
from separatrix.inference.ridge import AMPLE_ROWS
from separatrix.matrix.folds import GroupKind, Sampling
from separatrix.matrix.hashing import equal_rows
from separatrix.matrix.threads import serial_blas
from separatrix.models.fitting import Fit, fit_model
from separatrix.models.folds import with_copies_grouped
from separatrix.models.metrics import measure
from separatrix.proofs.certificate import Verdict
from separatrix.proofs.chance import MEANINGLESS_CHANCE
from separatrix.proofs.classes import ClassSeparability
from separatrix.proofs.fewest.result import FewestErrors, fewest_errors, is_quick
from separatrix.proofs.result import Separability
from separatrix.tables.dataset import Dataset
from separatrix.tables.recomputing import with_terms
from separatrix.training.settings import LogisticSettings, settings_from_options

_LEAST_DISTINCT_ROWS = 20
_LEAST_OF_EACH_CLASS = 5


class Basis(StrEnum):
    """What the answer rests on."""

    HELD_OUT = "held-out"  # the tests, and a comparison on held-out rows
    TESTS = "tests"  # alone, because a class has too few rows to hold any out
    PROOF = "proof"  # a handful of distinct rows, or a whole truth table, with no two that disagree
    NEIGHBOURS = "neighbours"  # no model predicted better, but the line's errors have a pattern


@dataclass(frozen=True, eq=False)
class Analysis:
    dataset: Dataset
    separability: Separability | ClassSeparability
    leaks: tuple[str, ...]
    signal: Signal
    basis: Basis = Basis.TESTS
    has_signal: bool = False
    line_is_enough: bool = True
    search: TermSearch | None = None  # None if the terms were not searched
    terms_help: bool = False
    comparison: Comparison | None = None
    network: Options | None = None  # the smallest found that does what the line cannot
    smallest: Smallest | None = None  # where that is to get every row right

    @property
    def missing_terms(self) -> tuple[MissingTerm, ...]:
        return self.search.terms if self.search else ()

    @property
    def hidden_units(self) -> int | None:
        """0 when a line is enough, and None if no network was found that does better."""
        return (
            0 if self.line_is_enough else self.smallest.units if self.smallest else (self.network or {}).get("hidden")
        )

    @property
    def is_separable_beyond_chance(self) -> bool:
        return bool(self.separability.separable and self.separability.chance_separable < MEANINGLESS_CHANCE)

    @cached_property
    def fewest_errors(self) -> FewestErrors | None:
        """Only where a short search will do, and the rows are not separable."""
        verdict = self.separability
        if isinstance(verdict, Separability) and verdict.separable is False and is_quick(verdict):
            return fewest_errors(verdict, effort=0.1)
        return None

    @cached_property
    def models(self) -> dict[str, Options]:
        """The report's three models, as options of `fit`."""
        epochs = None if self.separability.separable else int(np.clip(2e7 / self.dataset.rows.cells, 5, 100))
        tried = (
            self.comparison.network.options
            if self.comparison
            else network_options(self.dataset, usual_units(self.dataset))
        )
        return {"perceptron": {"model": "perceptron", "epochs": epochs}, "logistic": {}, "mlp": self.network or tried}

    @cached_property
    def fits(self) -> dict[str, Fit]:
        """Those models on all the rows. They are fitted on demand."""
        return {
            kind: self.smallest.fit
            if self.smallest and kind == "mlp"
            else fit_model(self.dataset, settings_from_options(seed=self.dataset.options.seed, **options))
            for kind, options in self.models.items()
        }

    @cached_property
    def fit_with_terms(self) -> Fit:
        return fit_model(with_terms(self.dataset, [term.name for term in self.missing_terms]), LogisticSettings())

    @cached_property
    def confused_pairs(self) -> tuple[ConfusedPair, ...]:
        """Of several classes, the worst first: on held-out rows, or on the training rows if none were held out."""
        if len((data := self.dataset).classes) == 2:
            return ()
        if self.comparison:
            metrics = self.comparison.line.metrics
        else:
            metrics = measure(self.fits["logistic"].model.scores(data.X), data.y, data.weights, data.rows.class_shares)
        return confused_pairs(data, np.array(metrics.confusion))

    @cached_property
    def diagnoses(self) -> dict[str, Diagnosis]:
        return {kind: diagnose_fit(fit) for kind, fit in self.fits.items()}


def analyze_dataset(dataset: Dataset) -> Analysis:
    if len(dataset.classes) > 2:
        return _of_several_classes(dataset)
    separability = dataset.check()
    with serial_blas():
        whole = with_copies_grouped(dataset.with_normalized_weights())
        fold_sampling = whole.sampling
        whole = _ungroup_binomial_trials(whole)
        tested, distinct = tested_rows(whole), equal_rows(dataset.rows)
        found = Analysis(dataset, separability, find_leaks(dataset), find_signal(whole, tested))
        found = replace(found, has_signal=found.signal.is_shown or found.is_separable_beyond_chance)
        can_search = dataset.X.shape[1] <= WIDEST and not found.separability.separable
        if _is_all_there_is(dataset, distinct):
            is_table = _is_truth_table(dataset, distinct)
            search = find_missing_terms(tested, whole, until_separable=True) if can_search else None
            found = replace(found, basis=Basis.PROOF, has_signal=found.has_signal or is_table, search=search)
            return found if found.separability.separable else _with_smallest_network(found)
        found = replace(found, search=find_missing_terms(tested, whole) if can_search else None)
        can_hold_out = _can_hold_out(replace(whole, sampling=fold_sampling))
        found = _with_comparison(found, fold_sampling) if can_hold_out else _from_tests(found)
        if found.line_is_enough and not found.missing_terms and can_search and neighbours_err_alike(whole):
            return _with_smallest_network(replace(found, basis=Basis.NEIGHBOURS, has_signal=True))
        return found


def _of_several_classes(dataset: Dataset) -> Analysis:
    separability = dataset.separability()
    with serial_blas():
        whole, distinct = with_copies_grouped(dataset.with_normalized_weights()), equal_rows(dataset.rows)
        found = Analysis(dataset, separability, find_leaks(dataset), signal_among_classes(whole))
        found = replace(found, has_signal=found.signal.is_shown or found.is_separable_beyond_chance)
        if _is_all_there_is(dataset, distinct):
            has_signal = found.has_signal or _is_truth_table(dataset, distinct)
            return replace(found, basis=Basis.PROOF, has_signal=has_signal, line_is_enough=bool(separability.separable))
        if dataset.X.shape[1] <= WIDEST and not separability.separable:
            found = replace(found, search=terms_among_classes(whole))
        found = _with_comparison(found, whole.sampling) if _can_hold_out(whole) else _from_tests(found)
        if found.line_is_enough and not found.missing_terms and found.search and neighbours_err_alike(whole):
            return replace(found, basis=Basis.NEIGHBOURS, has_signal=True, line_is_enough=False)
        return found


def _ungroup_binomial_trials(dataset: Dataset) -> Dataset:
    """Return `dataset` with each trial as an independent row, unless the counts are overdispersed about the line."""
    sampling = dataset.sampling
    if sampling.groups is None or sampling.group_kind != GroupKind.TRIALS or not sampling.weights_are_counts:
        return dataset
    model = fit_model(dataset, LogisticSettings()).model
    parameter_count = 1 + model.width - len(model.redundant)
    dispersion = measure_dispersion(
        model.scores(dataset.X), dataset.y, dataset.row_weights, sampling.groups, parameter_count
    )
    return dataset if dispersion.is_excessive else replace(dataset, sampling=Sampling())


def _is_all_there_is(dataset: Dataset, distinct: Indices) -> bool:
    """A handful of distinct rows, or a whole truth table, with no two that disagree."""
    count = int(distinct.max()) + 1
    agree = len(np.unique(distinct * len(dataset.classes) + dataset.y)) == count
    return agree and (count < _LEAST_DISTINCT_ROWS or _is_truth_table(dataset, distinct))


def _is_truth_table(dataset: Dataset, distinct: Indices) -> bool:
    X = dataset.X
    return (
        isinstance(X, np.ndarray)
        and int(distinct.max()) + 1 == 2 ** min(X.shape[1], 62)
        and bool(((X.min(axis=0) == X) | (X.max(axis=0) == X)).all())
    )


def _can_hold_out(dataset: Dataset) -> bool:
    y, sampling = dataset.y, dataset.sampling
    if sampling.groups is not None:
        return min(len(np.unique(sampling.groups[y == own])) for own in np.unique(y)) >= _LEAST_OF_EACH_CLASS
    return bool(np.bincount(y, dataset.weights if sampling.weights_are_counts else None).min() >= _LEAST_OF_EACH_CLASS)


def _with_smallest_network(found: Analysis) -> Analysis:
    found = replace(found, line_is_enough=False, terms_help=bool(found.missing_terms))
    try:
        smallest = smallest_network(
            found.dataset, found.dataset.options.seed, separability=cast(Separability, found.separability)
        )
    except InputError:
        return found
    return replace(found, smallest=smallest, network={"hidden": "smallest"})


def _from_tests(found: Analysis) -> Analysis:
    terms_help = bool(found.search and found.search.terms and found.search.expected_saving > LEAST_SAVING)
    has_signal = found.has_signal or bool(found.missing_terms)
    return replace(found, has_signal=has_signal, line_is_enough=not terms_help, terms_help=terms_help)


def _with_comparison(found: Analysis, sampling: Sampling) -> Analysis:
    contest = Contest(
        replace(found.dataset, sampling=sampling),
        found.separability.verdict in (Verdict.COMPLETE, Verdict.QUASI_COMPLETE),
    )
    rows, wider = found.dataset.rows, None
    if found.search and found.search.terms:
        wider = contest.with_terms(tuple(term.name for term in found.search.terms))
        # With few rows for each of many terms, the χ² approximation is too rough to stand alone.
        if rows.width > 20 and rows.smaller_class < AMPLE_ROWS * rows.width / 2 and not wider.over_line.is_clear:
            found, wider = replace(found, search=replace(found.search, terms=())), None
    found, comparison = _from_tests(found), contest.comparison(wider)
    line, network = comparison.line, comparison.network
    terms_help = wider is not None and (wider.over_line.is_clear or (found.terms_help and wider.over_line.mean > 0))
    network_helps = network.over_line.is_clear and network.over_baseline.is_clear and not comparison.shrunk_line
    is_enough = found.is_separable_beyond_chance or not (terms_help or network_helps)
    return replace(
        found,
        basis=Basis.HELD_OUT,
        has_signal=found.has_signal or line.over_baseline.is_clear or network.over_baseline.is_clear,
        line_is_enough=is_enough,
        terms_help=terms_help,
        comparison=comparison,
        network=None if is_enough or network.over_line.mean <= 0 else contest.smallest_good_network(),
    )
