"""Does it matter for prediction? The line, the line with added terms and small networks, on the same held-out folds.

Each model is described by the options of `separatrix fit`, so that command with `--cv` gives the same figures.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from separatrix import progress
from separatrix.arrays import Floats
from separatrix.inference.covariance import compute_critical_value, estimate_mean_error
from separatrix.inference.ridge import AMPLE_ROWS, WIDEST_LEAVE_ONE_OUT
from separatrix.maths.scores import baseline_scores, losses, score_count
from separatrix.matrix.folds import Folds
from separatrix.matrix.stats import column_stats
from separatrix.matrix.threads import in_order
from separatrix.models.evaluation import HeldOutScores
from separatrix.models.fitting import fit_model
from separatrix.models.folds import copies_in, score_held_out_rows, split_dataset
from separatrix.models.metrics import Metrics
from separatrix.tables.dataset import Dataset
from separatrix.tables.recomputing import with_terms
from separatrix.training.network.marquardt import step_work
from separatrix.training.settings import settings_from_options

SMALL_NETWORK = 8
_SMALLER_SIZES = (2, 3, 4, 6)
_CAUTIOUS_C, _C_VALUES = 0.05, (0.3, 2, 15)  # from the strongest penalty to the weakest
# Folds share training rows, so the usual 95% would raise false alarms too often.
_GAIN_LEVEL = 0.99
LEAST_SAVING = 0.005  # of the baseline's loss; less than this changes no prediction that matters

_MOST_FIRTH_WORK = 2e7

type Options = dict[str, Any]
RIDGE: Options = {"method": "ridge"}


@dataclass(frozen=True)
class Gain:
    """How much lower one model's held-out log loss is than another's."""

    mean: float
    std_error: float
    least: float  # that would matter
    half_width: float  # of its interval

    @classmethod
    def of(cls, scores: Floats, over: Floats, rows: Dataset, least: float) -> Gain:
        weights = rows.row_weights
        differences = losses(over, rows.y) - losses(scores, rows.y)
        mean = float(np.average(differences, weights=weights))
        error = estimate_mean_error(differences - mean, weights, rows.sampling)
        std_error = float(np.sqrt(error.variance))
        return cls(
            mean, std_error, least, float(compute_critical_value(_GAIN_LEVEL, error.degrees_of_freedom)) * std_error
        )

    @property
    def is_clear(self) -> bool:
        return self.mean > max(self.half_width, self.least)

    @property
    def interval(self) -> tuple[float, float]:
        """It is above zero just when the gain is beyond noise."""
        return self.mean - self.half_width, self.mean + self.half_width


@dataclass(frozen=True)
class Contender:
    options: Options
    metrics: Metrics
    over_baseline: Gain
    over_line: Gain


@dataclass(frozen=True)
class Comparison:
    folds: int
    copies: int  # rows that repeat another, and were kept in its fold
    baseline: Contender
    line: Contender
    with_terms: Contender | None
    network: Contender  # the best one tried
    network_over_terms_is_clear: bool
    shrunk_line: Contender | None  # only where the network beats the line, but not clearly this one

    @property
    def network_units(self) -> int:
        return int(self.network.options["hidden"])


def usual_units(dataset: Dataset) -> int:
    """Too few units could not even carry what a line knows about each class."""
    return max(SMALL_NETWORK, min(2 * len(dataset.classes), 128))


def network_options(dataset: Dataset, units: int, C: float = _C_VALUES[1]) -> Options:
    """The penalty keeps it from learning the noise, and the epochs from keeping the reader waiting."""
    rows, width = dataset.X.shape
    scores = score_count(len(dataset.classes))
    if step_work(rows * scores, (width + 1 + scores) * usual_units(dataset)) < 6e6:
        return {"hidden": units, "C": C, "solver": "lm", "epochs": 40}
    return {"hidden": units, "C": C, "solver": "adam", "epochs": int(np.clip(3e5 / rows, 2, 60))}


def _line_options(dataset: Dataset, may_be_separated: bool) -> Options:
    """Those of `fit` itself, unless that means Firth's estimate on large data: it is slow, and predicts no better."""
    rows, spec = dataset.rows, dataset.spec
    if may_be_separated and len(dataset.classes) > 2:
        return RIDGE  # which is what `fit` takes then, after a search
    if not may_be_separated or rows.cells * rows.width < _MOST_FIRTH_WORK:
        return {}
    if rows.smaller_class < AMPLE_ROWS * rows.width:
        return {} if rows.width > WIDEST_LEAVE_ONE_OUT else RIDGE  # past that width, `fit` takes a ridge itself
    numbers = column_stats(rows).deviation[[term.level is None for term in spec.terms]]
    # A fixed penalty is the quickest, but would crush a column in small units.
    return {"C": 1} if (numbers**2 * rows.smaller_class > 100).all() else RIDGE


class Contest:
    def __init__(self, dataset: Dataset, is_separated: bool) -> None:
        """The dataset has its copies grouped already."""
        self._linear = _line_options(dataset, is_separated)
        self._dataset, self._seed = dataset, dataset.options.seed
        groups, weights = self._dataset.sampling.groups, dataset.weights
        units = len(dataset.y) if weights is None or not dataset.sampling.weights_are_counts else weights.sum()
        wanted = 5 if len(dataset.y) <= 5000 else 3 if len(dataset.y) <= 20_000 else 2
        self._count = int(
            min(wanted, units if groups is None else max((groups.max() + 1) // 2, 2))
        )  # two groups give an AUC
        self._folds = Folds.make_random(dataset.rows, dataset.sampling, self._count, self._seed)
        self._splits = list(split_dataset(dataset, self._folds))
        # The rows of all the folds, with a placeholder for their scores.
        self._scored = HeldOutScores.from_folds(dataset, self._folds, [held_out.y for _, held_out in self._splits])
        self._y = self._scored.dataset.y
        self._shares = dataset.rows.class_shares
        self._baseline = np.repeat(baseline_scores(self._shares)[None], len(self._y), axis=0)
        self._least = LEAST_SAVING * float(
            np.average(losses(self._baseline, self._y), weights=self._scored.dataset.weights)
        )
        self._line = self._held_out(self._linear)
        self._units = usual_units(dataset)
        self._wider: Floats | None = None
        self._networks: dict[tuple[int, float], Floats] = {}

    def _held_out(self, options: Options, wider: Dataset | None = None) -> Floats:
        """Return the held-out scores of the model of `options`, on the dataset or on a `wider` one of the same rows."""
        settings = settings_from_options(seed=self._seed, **options)
        splits = self._splits if wider is None else list(split_dataset(wider, self._folds))
        with progress.listening(None):
            method = None if options else fit_model(wider or self._dataset, settings).model.method
        # Small fits are mostly Python, and threads would only queue for the interpreter.
        spread = in_order if len(self._y) > 2000 else map
        scores = np.concatenate(
            list(spread(lambda split: score_held_out_rows(*split, settings=settings, method=method), splits))
        )
        progress.report("Comparing models on held-out rows")
        return scores

    def _gain(self, scores: Floats, over: Floats) -> Gain:
        return Gain.of(scores, over, self._scored.dataset, self._least)

    def _contender(self, scores: Floats, options: Options) -> Contender:
        metrics = replace(self._scored, dataset=replace(self._scored.dataset, X=scores)).measure(self._shares)
        return Contender(options, metrics, self._gain(scores, self._baseline), self._gain(scores, self._line))

    def with_terms(self, terms: tuple[str, ...]) -> Contender:
        wider = with_terms(self._dataset, terms)
        options = self._linear or _line_options(wider, may_be_separated=bool(wider.spec.categories))
        self._wider = self._held_out(options, wider)
        return self._contender(self._wider, options | {"terms": wider.options.terms})

    def _network(self, units: int, C: float) -> Gain:
        if (units, C) not in self._networks:
            self._networks[units, C] = self._held_out(network_options(self._dataset, units, C))
        return self._gain(self._networks[units, C], self._line)

    def _best_network(self) -> tuple[int, float]:
        """The penalty is relaxed for as long as that helps. With many rows it makes little difference."""
        tried = _C_VALUES if len(self._y) <= 5000 else _C_VALUES[:1]
        for number, C in enumerate(tried):
            gain = self._network(self._units, C).mean
            if number and gain < self._network(self._units, tried[number - 1]).mean:
                break
        if len(tried) > 1 and all(self._network(*key).mean < 0 for key in list(self._networks)):
            self._network(self._units, _CAUTIOUS_C)
        return max(self._networks, key=lambda key: self._network(*key).mean)

    def comparison(self, with_terms: Contender | None) -> Comparison:
        best, shrunk = self._best_network(), None
        # A penalised network can win by its penalty alone, where the line has too many terms for its rows.
        if self._network(*best).is_clear and not self._linear:
            scores = self._held_out(RIDGE)
            shrunk = None if self._gain(self._networks[best], scores).is_clear else self._contender(scores, RIDGE)
        return Comparison(
            self._count,
            copies_in(self._dataset),
            self._contender(self._baseline, {}),
            self._contender(self._line, self._linear),
            with_terms,
            self._contender(self._networks[best], network_options(self._dataset, *best)),
            self._wider is not None and self._gain(self._networks[best], self._wider).is_clear,
            shrunk if shrunk and shrunk.over_line.mean > self._network(*best).mean / 3 else None,
        )

    def smallest_good_network(self) -> Options:
        """The smallest that has nine tenths of the best network's gain, or comes within a standard error of it."""
        best = self._best_network()
        for units in _SMALLER_SIZES if len(self._y) <= 5000 else _SMALLER_SIZES[::2]:
            if self._network(units, best[1]).mean > 0:
                gap = self._gain(self._networks[best], self._networks[units, best[1]])
                if gap.mean <= max(gap.std_error, self._network(*best).mean / 10):
                    return network_options(self._dataset, units, best[1])
        return network_options(self._dataset, *best)
