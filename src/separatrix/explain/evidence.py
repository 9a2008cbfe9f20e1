"""One test for every question: do these columns tell more about the label than those that are in the model?

Two statistics must agree. The likelihood ratio runs high where rows are few, and Rao's score where a level or a
class is rare, so the smaller one counts. Rao and Scott's correction, from the robust covariance, allows for groups and
sampling weights.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, null_space, solve_triangular
from scipy.special import chdtrc, fdtrc

from separatrix.arrays import Floats, Indices
from separatrix.inference.covariance import RowBatch, Sandwich, estimate_sandwich
from separatrix.inference.ridge import RidgePenalty
from separatrix.maths.logistic import cross_entropy, cross_entropy_slope, log_odds, sigmoid_slope
from separatrix.matrix.inputs import as_rows
from separatrix.matrix.stats import column_stats
from separatrix.tables.dataset import Dataset
from separatrix.training.logistic import quick_minimum

_TINY_PENALTY = 1e-3  # so that a fit exists on separated rows too
_MOST_CELLS, _FEWEST_ROWS = 1e6, 10_000


@dataclass(frozen=True)
class ScoreTest:
    statistic: float  # χ²
    df: int
    design_effects: Floats | None = None  # how much the sampling widens the variance, in each of the df directions
    covariance_df: float = np.inf  # of the robust covariance that those were estimated from

    @property
    def design_effect(self) -> float:
        return 1.0 if self.design_effects is None or not self.df else max(float(self.design_effects.mean()), 1e-12)

    @property
    def p_value(self) -> float:
        if not self.df or self.statistic <= 0:
            return 1.0
        if (effects := self.design_effects) is None:
            return float(chdtrc(self.df, self.statistic))
        # Satterthwaite's degrees of freedom
        df = max(float(effects.sum() ** 2 / (effects @ effects + 1e-300)), 1.0)
        return float(fdtrc(df, df * self.covariance_df, self.statistic / (self.design_effect * self.df)))

    @property
    def strength(self) -> float:
        """Wilson and Hilferty's z. It ranks tests as their p-values do, and does not underflow."""
        return float(normal_score(self.statistic / self.design_effect, self.df)) if self.df else -np.inf

    def at_most(self, statistic: float) -> ScoreTest:
        return replace(self, statistic=min(self.statistic, statistic))


def normal_score(statistic: Floats | float, df: Floats | int) -> Floats:
    return np.asarray((np.cbrt(statistic / df) - 1 + 2 / (9 * df)) / np.sqrt(2 / (9 * df)))


def tested_rows(dataset: Dataset) -> Dataset:
    """All the rows or, of large data, a sample that keeps a rare class whole. It is the same for every seed.

    Sampling by class changes only the intercept of a logistic model, so the tests stay valid.
    """
    half = max(_MOST_CELLS / (dataset.rows.cells / len(dataset.y)), _FEWEST_ROWS) / 2
    sizes = np.bincount(dataset.y)
    if sizes.sum() <= 2 * half:
        return dataset
    rates = np.minimum(np.maximum(half, 2 * half - sizes.min()) / sizes, 1)[dataset.y.astype(int)]
    random, weights = np.random.default_rng(0), dataset.weights
    if weights is None or not dataset.sampling.weights_are_counts:
        return dataset.take(np.flatnonzero(random.random(len(rates)) < rates))
    kept = random.binomial(np.ceil(weights).astype(np.int64), rates) * weights / np.ceil(weights)
    return dataset.take(np.flatnonzero(kept), kept)


class NullModel:
    """A logistic fit to some dense columns of a dataset's rows, which added columns are tested against."""

    def __init__(self, dataset: Dataset, columns: Floats, start: Floats | None = None) -> None:
        self.dataset, self.columns, y = dataset, columns, dataset.y
        self.weights = dataset.row_weights
        self.coefficients = np.array([log_odds(float(np.average(y, weights=self.weights)))])
        if columns.shape[1]:
            rows = as_rows(columns, y, dataset.weights)
            objective = RidgePenalty(rows, stats := column_stats(rows)).objective(_TINY_PENALTY)
            point = None if start is None else objective.point_of(start)
            tolerance = min(1e-7, 0.01 / float(self.weights.sum()))
            found = quick_minimum(objective, stats, tolerance, start=point, is_estimate=True)
            self.coefficients = objective.coefficients(found.point)
        self.scores = columns @ self.coefficients[1:] + self.coefficients[0]
        self.loss = float(self.weights @ cross_entropy(self.scores, y))
        self.errors = self.weights * cross_entropy_slope(self.scores, y)
        self.curvatures = self.weights * sigmoid_slope(self.scores)

    @classmethod
    def of_the_intercept(cls, dataset: Dataset) -> NullModel:
        return cls(dataset, np.empty((len(dataset.y), 0)))

    def with_columns(self, added: Floats) -> NullModel:
        start = np.append(self.coefficients, np.zeros(added.shape[1]))
        return NullModel(self.dataset, np.hstack([self.columns, added]), start)

    def without_columns(self, columns: Indices) -> NullModel:
        return NullModel(self.dataset, np.delete(self.columns, columns, 1), np.delete(self.coefficients, columns + 1))

    def wald_statistic(self, columns: Indices) -> float:
        """For some of its own columns. It needs no fit, but can be far too low."""
        covariance = cho_solve(self._information, np.eye(len(self.coefficients))[:, columns + 1])[columns + 1]
        return float(self.coefficients[columns + 1] @ np.linalg.solve(covariance, self.coefficients[columns + 1]))

    @cached_property
    def _design(self) -> Floats:
        return np.column_stack([np.ones(len(self.columns)), self.columns])

    @cached_property
    def _information(self) -> tuple[Floats, bool]:
        scaled = self._design * np.sqrt(self.curvatures)[:, None]
        information = scaled.T @ scaled
        return cho_factor(information + 1e-11 * np.diag(np.diag(information) + 1))  # type: ignore[no-any-return]

    @property
    def _inflation(self) -> float:
        """With many columns for each row, either statistic runs above its χ² by about this factor."""
        return float(1 + self.columns.shape[1] / max(self.dataset.rows.smaller_class, 1))

    def score_tests(self, blocks: list[Floats], *, is_screening: bool = False) -> list[ScoreTest]:
        """Rao's test of each block of columns. It needs no fit, so many can be tried.

        With `is_screening`, the robust covariance ignores the leverage of the model's own columns, which is quicker.
        """
        added = np.hstack(blocks)
        weighted = added * self.curvatures[:, None]
        sizes = np.sqrt(np.einsum("ij,ij->j", weighted, added)) + 1e-150
        # What the model's own columns cannot express.
        novel = (added - self._design @ cho_solve(self._information, self._design.T @ weighted)) / sizes
        ends = np.cumsum([block.shape[1] for block in blocks])
        return [self._score_test(part, is_screening) for part in np.split(novel, ends[:-1], axis=1)]

    def _score_test(self, novel: Floats, is_screening: bool) -> ScoreTest:
        variances, axes = np.linalg.eigh(novel.T @ (novel * self.curvatures[:, None]))
        whitened = novel @ (axes[:, variances > 1e-8] / np.sqrt(variances[variances > 1e-8]))
        gradient = self.errors @ whitened
        sampling = self.dataset.sampling
        if not len(gradient) or (sampling.groups is None and sampling.weights_are_counts):
            return ScoreTest(float(gradient @ gradient) / self._inflation, len(gradient))
        columns = whitened if is_screening else np.hstack([whitened, self._whitened_design])
        # The residuals after one Newton step along the added columns.
        sandwich = self._estimate_sandwich(columns, self.errors - self.curvatures * (whitened @ gradient))
        contrasts = np.eye(len(gradient), columns.shape[1])
        if len(singular := sandwich.singular_directions[:, : len(gradient)]):
            # What rests on a single group cannot be tested, and the other directions can.
            contrasts = null_space(singular * (np.abs(singular) > 1e-6)).T @ contrasts
        if not len(contrasts) or np.isnan(covariance_df := sandwich.compute_degrees_of_freedom(contrasts)):
            return ScoreTest(0.0, 0)
        gradient = contrasts[:, : len(gradient)] @ gradient
        design_effects = np.linalg.eigvalsh(contrasts @ sandwich.covariance @ contrasts.T)
        return ScoreTest(float(gradient @ gradient) / self._inflation, len(gradient), design_effects, covariance_df)

    @cached_property
    def _whitened_design(self) -> Floats:
        factor, is_lower = self._information
        return np.asarray(solve_triangular(factor, self._design.T, trans="N" if is_lower else "T", lower=is_lower).T)

    @cached_property
    def _group_order(self) -> tuple[Indices, Indices]:
        """The rows in the order of their groups, and the group of each."""
        groups = self.dataset.sampling.groups
        order = np.arange(len(self.errors)) if groups is None else np.argsort(groups, kind="stable")
        return order, order if groups is None else groups[order]

    def _estimate_sandwich(self, columns: Floats, residuals: Floats) -> Sandwich:
        order, group_ids = self._group_order
        columns = columns[order]
        factors = columns * np.sqrt(self.curvatures[order, None])
        batch = RowBatch(group_ids, factors[:, None], columns * residuals[order, None])
        # Bonferroni's correction reaches far into the tail, where CR2 is too small if a few large groups dominate.
        return estimate_sandwich([batch], row_count=len(order), is_jackknife=True)

    def confirmed(self, test: ScoreTest, wider: NullModel) -> ScoreTest:
        """The score test, lowered to the likelihood ratio if that is smaller."""
        return test.at_most(2 * (self.loss - wider.loss) / self._inflation)
