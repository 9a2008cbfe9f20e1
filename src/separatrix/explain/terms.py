"""Is the line missing something? The best candidate is added for as long as it passes its test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from separatrix.explain.candidates import Candidate, Candidates
from separatrix.explain.evidence import NullModel, ScoreTest
from separatrix.tables.dataset import Dataset

FALSE_ALARM_RATE = 0.01  # for the whole family of candidates
MOST_TERMS = 6
WIDEST = 1000
_SCORE_SLACK = 2  # where the line gets nearly every row right, the score falls far short of the likelihood ratio
_SHORTLIST_CELLS, _SHORTEST_LIST = 5e5, 60
# In log-likelihood: how much better a form must fit, to be named instead of the simpler or the more natural one.
_HANDICAPS = {"unnatural": 3.0, "spline": 7.0}


@dataclass(frozen=True)
class MissingTerm:
    name: str  # as `--term` takes it
    form: str  # "product", "square", "log" or "spline"
    columns: tuple[str, ...]
    df: int
    gain: float  # the fall in mean log loss on the tested rows, beside the earlier terms
    p_value: float | None  # allows for the number of candidates
    pair: tuple[int, int] = (0, 1)  # the two classes whose rows showed it


@dataclass(frozen=True)
class TermSearch:
    terms: tuple[MissingTerm, ...]
    tried: int
    too_large: int  # products of categories with too many levels to test
    rows: int
    # The share of the baseline's loss that the terms should save on new rows.
    expected_saving: float


def _handicap(candidate: Candidate) -> float:
    """A square would turn back in the long tail of a skewed column, so there a logarithm is the natural form."""
    if candidate.form in ("square", "log") and (candidate.form == "log") != candidate.columns[0].is_skewed:
        return _HANDICAPS["unnatural"]
    return _HANDICAPS.get(candidate.form, 0.0)


@dataclass(frozen=True, eq=False)
class _Chosen:
    candidate: Candidate
    test: ScoreTest  # the strongest among the forms that it could have taken
    width: int
    df: int
    gain: float  # in log-likelihood


class _Search:
    def __init__(self, tested: Dataset, whole: Dataset, until_separable: bool) -> None:
        self._candidates, self._until_separable = Candidates(tested, whole), until_separable
        self._line = self._model = NullModel(tested, self._candidates.line)
        self._chosen: list[_Chosen] = []

    def _p_value(self, test: ScoreTest) -> float:
        """Bonferroni's bound on the chance that the best of all the candidates does this well."""
        return min(1.0, self._candidates.count * test.p_value)

    def _passes(self, test: ScoreTest) -> bool:
        return test.statistic > 1e-3 if self._until_separable else self._p_value(test) <= FALSE_ALARM_RATE

    def _separates(self) -> bool:
        return bool(np.all((self._model.scores > 0) == self._model.dataset.y))

    def _add_best(self) -> bool:
        base = self._model
        families = self._candidates.promising(base, max(int(_SHORTLIST_CELLS / len(base.scores)), _SHORTEST_LIST))
        if not (values := {each: self._candidates.values(each) for family in families for each in family}):
            return False

        def test_candidates(candidates: Sequence[Candidate], is_screening: bool) -> dict[Candidate, ScoreTest]:
            tests = base.score_tests([values[candidate] for candidate in candidates], is_screening=is_screening)
            slackened = (replace(test, statistic=_SCORE_SLACK * test.statistic) for test in tests)
            return dict(zip(candidates, slackened, strict=True))

        scores = test_candidates(list(values), is_screening=True)
        families.sort(key=lambda family: -max(scores[each].strength for each in family))
        for family in (each for each in families[:4] if any(self._passes(scores[form]) for form in each)):
            scores |= test_candidates(family, is_screening=False)
            if not (fits := {each: base.with_columns(values[each]) for each in family if scores[each].df}):
                continue
            # Any form may show that a column bends. Which one describes the bend best is another question.
            test = max((base.confirmed(scores[each], fits[each]) for each in fits), key=lambda each: each.strength)
            if self._passes(test):
                best = min(fits, key=lambda each: fits[each].loss / test.design_effect + _handicap(each))
                self._model = fits[best]
                self._chosen.append(
                    _Chosen(best, test, values[best].shape[1], scores[best].df, base.loss - fits[best].loss)
                )
                self._candidates.close(best)
                return True
        return False

    def _drop_the_needless(self) -> None:
        """A term may only have stood in for a later one."""
        start = self._line.columns.shape[1]
        for chosen in self._chosen[:-1]:
            own, model = start + np.arange(chosen.width), self._model
            start += chosen.width
            if not self._passes(chosen.test.at_most(model.wald_statistic(own))):
                others = model.without_columns(own)
                if others.loss - model.loss < chosen.gain / 2 and not self._passes(
                    others.confirmed(chosen.test, model)
                ):
                    self._model, start = others, start - chosen.width
                    self._chosen.remove(chosen)

    def run(self) -> TermSearch:
        while len(self._chosen) < MOST_TERMS and not self._separates() and self._add_best():
            pass
        if not self._until_separable:
            self._drop_the_needless()
        elif not self._separates():
            self._chosen = []
        terms = tuple(
            MissingTerm(
                each.candidate.name,
                each.candidate.form,
                tuple(column.name for column in each.candidate.columns),
                each.df,
                each.gain / float(self._line.weights.sum()),
                None if self._until_separable else self._p_value(each.test),
            )
            for each in self._chosen
        )
        # Akaike's charge for each weight, and more for having picked the best of many.
        optimism = sum((each.df + np.log(self._candidates.count)) * each.test.design_effect for each in self._chosen)
        share = (self._line.loss - self._model.loss - optimism) / NullModel.of_the_intercept(self._line.dataset).loss
        return TermSearch(terms, self._candidates.count, self._candidates.too_large, len(self._line.scores), share)


def find_missing_terms(tested: Dataset, whole: Dataset, until_separable: bool = False) -> TermSearch:
    """With `until_separable`, the rows are taken as all there are, and terms are added until a line separates them."""
    return _Search(tested, whole, until_separable).run()
