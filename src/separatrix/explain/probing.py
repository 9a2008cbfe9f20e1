"""Linear probes of one layer after another, each beside a control with shuffled labels.

Fold f is scored by a fit to the other folds. Its C is chosen by two fits that each leave out f and one neighbour, and
are scored on that neighbour. So no row has a say in the C that it is scored with.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from separatrix.arrays import Floats, Labels, Matrix
from separatrix.explain.comparison import LEAST_SAVING, RIDGE, Gain, Options, network_options, usual_units
from separatrix.maths.scores import baseline_loss, losses, predicted
from separatrix.matrix.folds import Folds
from separatrix.matrix.inputs import as_rows
from separatrix.matrix.rows import Rows
from separatrix.matrix.stats import ColumnStats, column_stats, spread_indices
from separatrix.matrix.threads import in_order, serial_blas
from separatrix.models.evaluation import Evaluation
from separatrix.models.fitting import fit_model, linear_model
from separatrix.models.grid import require_every_class, scores_of
from separatrix.tables.dataset import Dataset
from separatrix.training.batch.fits import Batch
from separatrix.training.batch.objective import Members
from separatrix.training.batch.row_space import RowSpace, is_wide
from separatrix.training.settings import LogisticSettings, settings_from_options

_STRIDE, _MOST_STRENGTHS, _AT_ONCE = 4.0, 24, 2
_ROUGH, _FINE = 1e-5, 1e-7  # tolerances: of the fits that only choose C, and of those that are reported
_NETWORK_FOLDS = 2
_MOST_NETWORK_CELLS = 2**23
_NETWORK_WORK = 2.5e7  # cells × epochs


@dataclass(frozen=True, eq=False)
class LineProbe:
    held_out: Evaluation
    C: float
    coefficients: Floats  # from all the rows


@dataclass(frozen=True, eq=False)
class NetworkProbe:
    """On the rows of a few folds."""

    accuracy: float
    gain: Gain  # over the line


@dataclass(frozen=True, eq=False)
class LayerProbe:
    real: LineProbe
    shuffled: LineProbe
    network: NetworkProbe | None


class Prober:
    """The labels and the folds of one layer. Only copies of rows make one layer's folds differ from another's."""

    def __init__(self, layer: Dataset, fold_count: int, seed: int) -> None:
        sampling = layer.sampling.with_copies_grouped(layer.rows)
        self._seed = seed
        self._count = fold_count
        self._folds = Folds.make_random(layer.rows, sampling, fold_count, seed)
        self._held_out = self._folds.held_out
        y = layer.rows.labels
        shuffled = y.copy()
        rng = np.random.default_rng(seed)
        for own in self._held_out > 0:
            shuffled[own] = rng.permutation(y[own])  # inside each fold, which so keeps its share of each class
        self._labels = np.array([y, shuffled])
        outer = 1 - self._held_out
        self._training = np.vstack([outer - np.roll(self._held_out, -1, axis=0), outer, np.ones(len(y))])
        require_every_class(layer, self._training)
        self.outline = Dataset(np.zeros((len(y), 1)), y, None, layer.classes, sampling=sampling)

    def probe(self, X: Matrix, with_network: bool) -> LayerProbe:
        with serial_blas():
            stats = column_stats(whole := as_rows(X, self.outline.y))
            space = RowSpace(whole, stats) if is_wide(whole) else None
            rows = space.rows if space else whole
            batch = Batch(
                rows, space.stats if space else stats, self._labels, self._training, len(self.outline.classes)
            )
            strengths, count = self._chosen_strengths(batch, stats), self._count + 1
            members = Members(np.repeat([0, 1], count), self._count + np.tile(np.arange(count), 2), strengths.ravel())
            runs, lines = batch.fit(members, None, _FINE, is_estimate=True), []
            for y, own, strength in zip(self._labels, (runs[:count], runs[count:]), strengths[:, -1], strict=True):
                scores = [
                    scores_of(rows, [run.parameters], held > 0)[0]
                    for run, held in zip(own, self._held_out, strict=False)
                ]
                run = space.lifted_runs(own[-1:])[0] if space else own[-1]
                model = linear_model(dataset := replace(self.outline, y=y), LogisticSettings(1 / strength), run)
                held_out = Evaluation.from_folds(model, dataset, self._folds, scores)
                lines.append(LineProbe(held_out, 1 / float(strength), run.parameters))
            return LayerProbe(lines[0], lines[1], self._network(whole, lines[0]) if with_network else None)

    def _chosen_strengths(self, batch: Batch, stats: ColumnStats) -> Floats:
        """For the real labels and the shuffled ones: the 1 / C of each fold, and then that for all the rows.

        The penalty starts where it holds every weight near zero, and is relaxed for each fold until it gains no more.
        """
        count, variances = self._count, stats.deviation**2
        grid = len(self.outline.y) * (variances.sum() or 1.0) * _STRIDE ** -np.arange(_MOST_STRENGTHS)
        # A few huge columns may hide the others until the penalty is small beside a usual one.
        usual = len(self.outline.y) * np.median(variances[variances > 0]) / 4 if variances.any() else np.inf
        found = np.full((2, count + 1, len(grid)), np.inf)
        enough = 1e-3 * baseline_loss(self.outline.rows.class_shares) * 2 * len(self.outline.y) / count
        is_open, starts = np.ones((2, count + 1), bool), dict[tuple[int, int], Floats]()
        for first in range(0, len(grid), _AT_ONCE):
            places = list(
                product(range(first, first + _AT_ONCE), np.flatnonzero(is_open.any(axis=1)).tolist(), range(count))
            )
            levels, targets, folds = np.array(places).T
            earlier = np.array([starts[place[1:]] for place in places]) if starts else None
            runs = batch.fit(Members(targets, folds, grid[levels]), earlier, _ROUGH, is_estimate=True)
            found[is_open, first : first + _AT_ONCE] = 0
            scores = scores_of(batch.rows, [run.parameters for run in runs])
            for (at, target, fold), run, own in zip(places, runs, scores, strict=True):
                starts[target, fold] = run.parameters
                for scored, served in ((fold, (fold + 1) % count), ((fold + 1) % count, fold)):
                    chosen = self._held_out[scored] > 0
                    found[target, [served, count], at] += losses(own[chosen], self._labels[target, chosen]).sum()
            last = first + _AT_ONCE - 1
            latest, best = found[..., last], found[..., :last].min(axis=2)
            is_open &= (latest < best - enough) | ((grid[last] > usual) & (latest < 1.05 * best))
            if not is_open.any():
                break
        return np.asarray(grid[found.argmin(axis=2)])

    def _network(self, rows: Rows, line: LineProbe) -> NetworkProbe:
        """It counts as better only if it also beats a line that has the columns on one scale, as it does."""
        held_out, scored = self._held_out[:_NETWORK_FOLDS], line.held_out.scored
        tested = replace(scored.take(np.arange(np.count_nonzero(held_out))), weights=None)
        least = LEAST_SAVING * baseline_loss(self.outline.rows.class_shares)

        def scores_by(options: Options | None) -> Floats:
            def of_fold(held: Floats) -> Floats:
                kept = np.flatnonzero(held == 0)
                kept = kept[
                    _with_every_class(self.outline.y[kept], _MOST_NETWORK_CELLS * rows.count // max(rows.cells, 1))
                ]
                training = Dataset(rows.take(kept).X.on_host(), self.outline.y[kept], None, self.outline.classes)
                training = replace(training, sampling=self.outline.sampling.of_rows(kept))
                chosen = options or network_options(training, 2 * usual_units(training), C=0.3)
                if chosen.get("solver") == "adam":
                    chosen["epochs"] = int(np.clip(_NETWORK_WORK / training.rows.cells, 10, 150))
                model = fit_model(training, settings_from_options(seed=self._seed, **chosen)).model
                return model.scores(rows.take(np.flatnonzero(held)).X.on_host())

            return np.concatenate(list(in_order(of_fold, list(held_out))))

        gain = Gain.of(network := scores_by(None), tested.X, tested, least)
        if gain.is_clear:
            gain = min(gain, Gain.of(network, scores_by(RIDGE), tested, least), key=lambda each: each.mean)
        return NetworkProbe(float(np.mean(predicted(network) == tested.y)), gain)


def _with_every_class(y: Labels, wanted: int) -> np.ndarray:
    return np.union1d(spread_indices(len(y), max(wanted, 2000)), np.unique(y, return_index=True)[1])
