"""Is there signal? A test on all the rows, and the size of effect that it could have missed."""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from separatrix.arrays import Floats
from separatrix.explain.candidates import standardised
from separatrix.explain.evidence import NullModel, ScoreTest
from separatrix.inference.table import Test, infer
from separatrix.matrix.stats import column_stats
from separatrix.models.fitting import fit_model
from separatrix.tables.dataset import Dataset
from separatrix.training.settings import LogisticSettings

_MOST_DF = 300
_FALSE_ALARM_RATE = 0.05
# How that rate is shared. One strong column is easily lost in a test of all together.
_SHARE_OF_ALL, _SHARE_OF_BEST = 0.6, 0.3
BEYOND_DOUBT = 1e-6
_POWER = 0.8
_MOST_TESTED_COLUMNS = 30


@dataclass(frozen=True)
class Signal:
    p_value: float  # allows for testing both all the columns together, and the best one alone
    is_too_wide: bool  # for the first of those tests
    # The odds ratio, for one standard deviation of one column, that would be found four times in five.
    detectable_odds_ratio: float

    @property
    def is_shown(self) -> bool:
        return self.p_value < _FALSE_ALARM_RATE


def _is_too_wide(dataset: Dataset, width: int) -> bool:
    rows = dataset.rows
    return bool(width > _MOST_DF or 3 * width > rows.total_weight or (width > 20 and width > 2 * rows.smaller_class))


def find_signal(dataset: Dataset, tested: Dataset) -> Signal:
    """`tested` is the dataset, or a sample of it."""
    base, is_wide = NullModel.of_the_intercept(tested), _is_too_wide(tested, tested.X.shape[1])
    together = ScoreTest(0.0, 0) if is_wide else _best_test(base, [standardised(tested.X)])
    count = len(tested.spec.blocks)
    best = together if together.p_value < BEYOND_DOUBT else _best_test(base, _likely_columns(base))
    p_value = min(together.p_value / _SHARE_OF_ALL, count * best.p_value / _SHARE_OF_BEST)
    if tested is not dataset and not is_wide and p_value > BEYOND_DOUBT:
        # The sample may have missed a weak effect. With so many rows, the ordinary test is sound.
        estimate = fit_model(dataset, LogisticSettings()).estimate
        if estimate and isinstance(on_all := infer(estimate, "wald").null_test, Test):
            p_value = on_all.p_value / _SHARE_OF_ALL
    reach = ndtri(1 - _FALSE_ALARM_RATE * _SHARE_OF_BEST / count / 2) + ndtri(_POWER)
    log_odds = reach * np.sqrt(best.design_effect / max(base.curvatures.sum(), 1e-9))
    return Signal(min(p_value, 1.0), is_wide, float(np.exp(min(log_odds, 50))))


def _best_test(base: NullModel, blocks: list[Floats]) -> ScoreTest:
    scored = sorted(
        zip(base.score_tests(blocks, is_screening=True) if blocks else (), blocks, strict=True),
        key=lambda each: -each[0].strength,
    )
    confirmed = (base.confirmed(base.score_tests([block])[0], base.with_columns(block)) for _, block in scored[:3])
    return max(confirmed, key=lambda test: test.strength, default=ScoreTest(0.0, 0))


def _likely_columns(base: NullModel) -> list[Floats]:
    """The terms of each, so that a category is tested as a whole."""
    tested = base.dataset
    pulls = np.abs(base.errors @ tested.X) / column_stats(tested.rows).standard.scale
    columns = [own for own in tested.spec.blocks.values() if len(own) == 1 or not _is_too_wide(tested, len(own))]
    likely = heapq.nlargest(_MOST_TESTED_COLUMNS, columns, key=lambda own: max(pulls[at] for at in own))
    return [standardised(tested.X[:, own]) for own in likely]
