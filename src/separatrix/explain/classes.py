"""The analysis of several classes, through questions about two.

Among the rows of any two classes, a softmax model is just a logistic regression. So what that pair's line is missing,
the whole model is missing.
"""

from dataclasses import dataclass, replace

import numpy as np

from separatrix.arrays import Floats
from separatrix.explain.evidence import tested_rows
from separatrix.explain.signal import BEYOND_DOUBT, Signal, find_signal
from separatrix.explain.terms import FALSE_ALARM_RATE, MOST_TERMS, MissingTerm, TermSearch, find_missing_terms
from separatrix.maths.scores import probabilities
from separatrix.models.fitting import fit_model
from separatrix.tables.dataset import Dataset
from separatrix.training.settings import LogisticSettings

_MOST_TESTED_CLASSES = 12
_MOST_SEARCHED_PAIRS = 3
_MOST_NAMED_PAIRS = 5


@dataclass(frozen=True)
class ConfusedPair:
    classes: tuple[int, int]
    error: float  # the share of their rows that the line takes for the other of the two
    verdict: str  # whether a line separates these two alone


def signal_among_classes(dataset: Dataset) -> Signal:
    """Of the largest classes, each against the rest, with Bonferroni's allowance for their number."""
    tested, best = np.argsort(-dataset.rows.class_shares, kind="stable")[:_MOST_TESTED_CLASSES].tolist(), None
    for number in tested:
        own = dataset.against_the_rest(number)
        signal = find_signal(own, tested_rows(own))
        best = replace(best or signal, p_value=min(len(tested) * signal.p_value, best.p_value if best else 1.0))
        if best.p_value < BEYOND_DOUBT:
            break
    assert best is not None
    return best


def _worst_pairs(confusion: Floats, most: int) -> list[tuple[int, int]]:
    mixed = np.triu(confusion + confusion.T, 1)
    order = np.argsort(-mixed, axis=None, kind="stable")[: min(most, np.count_nonzero(mixed))]
    return [divmod(place, len(mixed)) for place in order.tolist()]


def terms_among_classes(dataset: Dataset) -> TermSearch:
    """They are looked for in the pairs of classes that the line is least sure about."""
    chances = probabilities(fit_model(dataset, LogisticSettings(method="ridge")).model.scores(dataset.X))
    doubts = np.array([dataset.rows.weights[own] @ chances[own] for own in np.unique(dataset.y)[:, None] == dataset.y])
    pairs, shares = _worst_pairs(doubts, _MOST_SEARCHED_PAIRS), dataset.rows.class_shares
    searches = {pair: find_missing_terms(tested_rows(dataset.pair(*pair)), dataset) for pair in pairs}
    found = [
        replace(term, p_value=len(pairs) * (term.p_value or 0), pair=pair)
        for pair, search in searches.items()
        for term in search.terms
    ]
    terms: dict[frozenset[str], MissingTerm] = {}
    for term in sorted(found, key=lambda term: term.p_value or 0):
        if (term.p_value or 0) <= FALSE_ALARM_RATE and len(terms) < MOST_TERMS:
            terms.setdefault(frozenset(term.columns), term)  # one form of each bend
    savings = [searches[term.pair].expected_saving * shares[list(term.pair)].sum() for term in terms.values()]
    return TermSearch(
        tuple(terms.values()),
        sum(search.tried for search in searches.values()),
        max((search.too_large for search in searches.values()), default=0),
        sum(search.rows for search in searches.values()),
        float(max(savings, default=0.0)),
    )


def confused_pairs(dataset: Dataset, confusion: Floats) -> tuple[ConfusedPair, ...]:
    sizes = confusion.sum(axis=1)
    pairs = (
        ConfusedPair(
            (a, b),
            float((confusion[a, b] + confusion[b, a]) / (sizes[a] + sizes[b])),
            dataset.pair(a, b).separability().verdict,
        )
        for a, b in _worst_pairs(confusion, _MOST_NAMED_PAIRS)
    )
    return tuple(sorted(pairs, key=lambda pair: -pair.error))
