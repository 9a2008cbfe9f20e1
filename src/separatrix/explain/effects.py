"""What a column does to the predicted probability: set it for every row, keep the rest as they are, and average.

Standard errors come from the delta method, with the rows taken as given.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError, in_a_shell, option
from separatrix.inference.table import Inference
from separatrix.maths.logistic import sigmoid
from separatrix.maths.softmax import softmax
from separatrix.matrix.stats import spread_indices
from separatrix.matrix.threads import in_order, serial_blas
from separatrix.models.fitting import Fit
from separatrix.tables.expressions import calls_in, evaluate, parts_of, written
from separatrix.tables.features import FeatureSpec, Variable, term_name
from separatrix.tables.recomputing import column_values
from separatrix.tables.spelling import Names

_MOST_CELLS = 2e7
_MOST_WORK = 5e7  # rows × values tried × classes²
_FEWEST_ROWS = 2000
_CURVE_POINTS, _MOST_LEVELS = 60, 25


@dataclass(frozen=True)
class Effect:
    """In probability: for one unit of a number, or for a level against its reference."""

    estimate: float
    std_error: float | None  # there is none for an effect that rests on a single group
    interval: tuple[float, float] | None
    is_difference: bool
    column: str

    @property
    def ci(self) -> tuple[float, float] | None:
        return self.interval


@dataclass(frozen=True, eq=False)
class Curve:
    """The mean predicted probability at some values of one column. There is a column for each class."""

    variable: Variable
    values: Floats  # for a category, places in its `levels`
    probabilities: Floats
    bounds: tuple[Floats, Floats] | None
    observed: Floats  # the column's values in the rows


class Effects:
    def __init__(self, fit: Fit, inference: Inference) -> None:
        data, self._inference, count = fit.dataset, inference, len(fit.dataset.classes)
        self._spec = spec = data.spec if data.spec.array_columns is None else FeatureSpec.numeric(fit.model.names)
        rows, tried = data.rows, _CURVE_POINTS + sum(max(len(each.levels), 2) for each in spec.variables)
        most = max(min(_MOST_WORK / tried / (count - 1) ** 2, _MOST_CELLS * rows.count / rows.cells), _FEWEST_ROWS)
        counted = rows.counted_indices()
        chunk = rows.take(chosen := counted[spread_indices(len(counted), int(most))])
        self.sampled_rows = len(chosen) if len(chosen) < len(counted) else None
        X, self._weights = chunk.X.widened().on_host(), chunk.weights / chunk.weights.sum()
        self._X = X if rows.is_sparse else np.asfortranarray(X)  # each effect reads a column of its own
        self._data = replace(
            data, X=self._X, spec=spec, inputs={name: own[chosen] for name, own in data.inputs.items()}
        )
        # A column for each class, that of the reference being zero.
        self._layer = np.zeros((rows.width + 1, count))
        self._places = tuple(np.array([(each.position, each.outcome) for each in inference.coefficients]).T)
        self._layer[self._places] = [each.estimate for each in inference.coefficients]
        self._scores = np.ascontiguousarray((self._X @ self._layer[1:] + self._layer[0]).T)
        self._terms: dict[str, list[int]] = {each.name: [] for each in spec.variables}
        for at, sources in enumerate(spec.sources):
            for name in sources:
                self._terms[name].append(at)

    def _averages(self, variable: Variable, settings: list[Floats | float]) -> Iterator[tuple[Floats, Floats]]:
        """For each setting of the column: each class's mean probability, and its gradient in the coefficients."""
        spec, rows, layer = self._spec, len(self._weights), self._layer
        # Whether a number was filled in stays as it is.
        own = [at for at in self._terms[variable.name] if variable.levels or spec.terms[at].level is None]
        without = self._scores - (self._X[:, own] @ layer[1:][own]).T
        outcomes = [each for each in range(layer.shape[1]) if each != self._inference.reference]
        for setting in settings:
            inputs = {**self._data.inputs, variable.name: np.broadcast_to(setting, rows)}
            level = variable.levels[int(np.max(setting))] if variable.levels else None
            used = [at for at in own if spec.terms[at].factors or spec.terms[at].level == level]
            values = np.reshape(list(spec.values_of((spec.terms[at] for at in used), inputs)), (len(used), rows))
            p = softmax(without + layer[1:][used].T @ values)
            gradient = np.zeros((len(p), *layer.shape))
            for outcome in outcomes:
                # Of two classes, only the second is reported.
                for label in range(len(p) == 2, len(p)):
                    slopes = (
                        self._weights
                        * p[label]
                        * (np.delete(p, label, 0).sum(axis=0) if label == outcome else -p[outcome])
                    )
                    gradient[label, :, outcome] = np.append(slopes.sum(), slopes @ self._X)
                    gradient[label, 1:, outcome][own] = 0
                    gradient[label, 1:, outcome][used] = values @ slopes
            yield p @ self._weights, gradient[:, *self._places]

    def _errors(self, gradients: Floats) -> Floats:
        assert self._inference.root is not None
        return np.asarray(np.hypot.reduce(gradients @ self._inference.root, axis=-1, initial=0))

    def _changes(self, variable: Variable) -> Iterator[tuple[str, Floats, Floats, bool]]:
        """Each effect's name, its value for each class, the gradient of that, and whether it is a difference."""
        name = variable.name
        if variable.levels:
            # Levels that no term names are all alike, and the first of them stands for them all.
            named = {term.level for term in (*self._spec.terms, *self._spec.factors) if term.column == name}
            base = next((at for at, level in enumerate(variable.levels) if level not in named), 0)
            codes = [at for at, level in enumerate(variable.levels) if level in named and at != base]
            (mean, gradient), *others = self._averages(variable, list(map(float, [base, *codes])))
            for code, (own, own_gradient) in zip(codes, others, strict=True):
                yield term_name(name, variable.levels[code]), own - mean, own_gradient - gradient, True
            return
        values, terms = variable.term_values(None, column_values(self._data, variable)), self._terms[name]
        ends, spread = [float(values.min()), float(values.max())], float(values.std())
        expressions = [self._spec.terms[at].expression for at in terms]
        cuts = [
            call for each in expressions for call in calls_in(each) if call.is_comparison and name in call.arguments
        ]
        if np.isin(values, ends).all():
            low, high = self._averages(variable, [*ends])
        elif not any(call.is_comparison and name in parts_of(call) for each in expressions for call in calls_in(each)):
            yield (name, *self._slope(variable, values, spread), False)
            return
        elif (
            len(set(cuts)) == 1
            and len(cuts) == len(terms) == sum(list(parts_of(each)).count(name) for each in expressions)
            and float in map(type, cuts[0].arguments)
        ):
            # The column counts only through one threshold, which is then a yes-or-no column itself.
            holds, name = evaluate(cuts[0], {name: values}), written(cuts[0])
            low, high = self._averages(variable, [float(values[holds.argmin()]), float(values[holds.argmax()])])
        else:
            return  # a curve with jumps has no slope to average
        yield name, high[0] - low[0], high[1] - low[1], True

    def _slope(self, variable: Variable, values: Floats, spread: float) -> tuple[Floats, Floats]:
        """By central differences, with a step that stays clear of zero, where a logarithm ends."""
        step = (
            1e-6 * min(spread, 10 * np.abs(values[values != 0]).min())
            if variable.name in self._data.inputs
            else 1e-4 * spread
        )
        step = max(step, 1e-9 * spread)
        low, high = self._averages(variable, [values - step, values + step])
        return (high[0] - low[0]) / (2 * step), (high[1] - low[1]) / (2 * step)

    def marginal(self) -> list[tuple[int, str, Effect]]:
        """(class, name, effect) for each average marginal effect. One that is not defined is left out."""
        class_count = self._layer.shape[1]

        def compute_effects(variable: Variable) -> list[tuple[int, str, Effect]]:
            return [
                (label, name, self._make_effect(float(change[label]), gradients[label], is_difference, variable.name))
                for name, change, gradients, is_difference in self._changes(variable)
                for label in range(class_count == 2, class_count)
            ]

        with serial_blas(), np.errstate(all="ignore"):
            effects = [entry for entries in in_order(compute_effects, self.fitted) for entry in entries]
        finite = (entry for entry in effects if np.isfinite(entry[2].estimate + (entry[2].std_error or 0)))
        return sorted(finite, key=lambda entry: entry[0])

    def _make_effect(self, estimate: float, gradient: Floats, is_difference: bool, column: str) -> Effect:
        error = float(self._errors(gradient))
        critical_value = self._inference.compute_critical_value(gradient)
        if np.isfinite(error) and np.isnan(critical_value):
            return Effect(estimate, None, None, is_difference, column)
        half_width = critical_value * error
        return Effect(estimate, error, (estimate - half_width, estimate + half_width), is_difference, column)

    @property
    def fitted(self) -> list[Variable]:
        """The columns that were not left out as redundant."""
        return [each for each in self._spec.variables if self._layer[1:][self._terms[each.name]].any()]

    def is_integer(self, name: str) -> bool:
        values = column_values(self._data, self.variable(name))
        return not (values > np.floor(values)).any()

    def spread(self, name: str) -> Floats:
        """The standard deviation of a number column."""
        values = column_values(self._data, self.variable(name))
        known = values[~np.isnan(values)].astype(np.float64)
        # In this order, no sum or square overflows.
        return np.asarray(np.hypot.reduce((known - np.sum(known / len(known))) / np.sqrt(len(known)), initial=0))

    def variable(self, name: str | None) -> Variable:
        """Without a name: the first column with a spline, or the only one."""
        variables = self._spec.variables_by_name
        curved = [
            sources[0] for sources, term in zip(self._spec.sources, self._spec.terms, strict=True) if term.is_spline
        ]
        if name is None and not curved and len(variables) > 1:
            how = option("along" if in_a_shell.get() else "column")
            raise InputError(f"The model has several columns. Name the one to draw with {how}.")
        return variables[Names(variables).require(name or (curved or list(variables))[0], "The model has no column")]

    def curve(self, variable: Variable) -> Curve:
        """The band is worked out for the log-odds, which keeps it between 0 and 1."""
        observed = column_values(self._data, variable)
        if variable.levels:
            commonest = np.argsort(-np.bincount(observed.astype(int), minlength=len(variable.levels)), kind="stable")
            order = map(variable.levels.index, variable.ordered_levels)
            values = np.array([code for code in order if code in commonest[:_MOST_LEVELS]], float)
        elif len(values := np.unique(observed := observed[np.isfinite(observed)])) > 10:
            low, high = np.quantile(
                values if np.ptp(np.quantile(observed, [0.005, 0.995])) == 0 else observed, [0.005, 0.995]
            )
            values = np.linspace(low, high, _CURVE_POINTS)
        with serial_blas(), np.errstate(all="ignore"):
            means, gradients = map(np.array, zip(*self._averages(variable, values.tolist()), strict=True))
            if self._inference.root is None:
                return Curve(variable, values, means, None, observed)
            rest = means @ (1 - np.eye(means.shape[1]))  # 1 − mean would round to zero
            middle = np.log(means / rest)
            critical_values = np.apply_along_axis(self._inference.compute_critical_value, -1, gradients)
            # A point that rests on a single group could lie anywhere.
            half_width = np.nan_to_num(critical_values * self._errors(gradients) / (means * rest), nan=np.inf)
            bounds = sigmoid(middle - half_width), sigmoid(middle + half_width)
            return Curve(variable, values, means, bounds, observed)
