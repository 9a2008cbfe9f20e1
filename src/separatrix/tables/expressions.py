"""Arithmetic on columns, kept as data. Only the functions listed here can be named, so nothing saved can run code."""

import math
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import groupby
from typing import Any

import numpy as np
from msgspec import Struct, structs

from separatrix.arrays import Floats

FUNCTIONS: dict[str, Any] = {
    name: getattr(np, name) for name in ("log", "log1p", "log2", "log10", "exp", "sqrt", "cbrt", "abs", "sin", "cos")
}
FUNCTIONS |= {"pmin": np.minimum, "pmax": np.maximum, "not": lambda values: 1 - np.sign(values) ** 2}
# With how tightly each binds.
OPERATORS: dict[str, tuple[Any, int]] = {
    "|": (np.logical_or, 0), "&": (np.logical_and, 1),
    ">": (np.greater, 2), ">=": (np.greater_equal, 2), "<": (np.less, 2), "<=": (np.less_equal, 2),
    "==": (np.equal, 2), "!=": (np.not_equal, 2),
    "+": (np.add, 3), "-": (np.subtract, 3), "*": (np.multiply, 4), "/": (np.divide, 4), "^": (np.power, 5),
}  # fmt: skip
BASES = ("bs", "ns", "poly")  # each stands for several parts, which together make a curve


class Call(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A function or an operator, and its arguments. Bases and `scale` also hold what they learned from the rows."""

    function: str
    arguments: tuple[str | float | Call, ...]
    # Of a spline, the two ends included. For `scale`, the mean and the deviation. For `poly`, see `recurrence`.
    knots: tuple[float, ...] = ()
    part: int = 0  # of a basis, from 1
    degree: int = 3
    has_fixed_knots: bool = False

    @property
    def is_comparison(self) -> bool:
        return self.function in OPERATORS and OPERATORS[self.function][1] <= 2

    @property
    def df(self) -> int:
        return len(self.knots) - 1 if self.function == "ns" else len(self.knots) - 2 + self.degree

    def is_consistent(self) -> bool:
        count, knots = len(self.arguments), self.knots
        if self.function == "poly":
            has_lengths = len(knots) == 2 * self.degree + 1 and all(length > 0 for length in knots[::2])
            return count == 1 and 0 < self.part <= self.degree and has_lengths
        if self.function in BASES:
            has_part = 0 < self.part <= self.df and 0 < self.degree <= 5
            return count == 1 and len(knots) > 1 and bool((np.diff(knots) > 0).all()) and has_part
        if self.function == "scale":
            return count == 1 and len(knots) == 2 and knots[1] > 0
        if self.function in OPERATORS:
            return count == 2 or (count > 2 and self.function == "*")
        return self.function in FUNCTIONS and count == (2 if self.function in ("pmin", "pmax") else 1)


type Expression = str | float | Call  # text is the name of a number column, or of a level's indicator


def parts_of(expression: Expression | None) -> Iterator[Expression]:
    """It, and everything inside it."""
    if expression is not None:
        yield expression
    for argument in expression.arguments if isinstance(expression, Call) else ():
        yield from parts_of(argument)


def calls_in(expression: Expression | None) -> list[Call]:
    return [part for part in parts_of(expression) if isinstance(part, Call)]


def evaluate(expression: Expression, columns: Mapping[str, Floats]) -> Any:
    """NaN or infinite in each row that it is not defined for."""
    if not isinstance(expression, Call):
        return columns[expression] if isinstance(expression, str) else np.float64(expression)
    function, values = expression.function, [evaluate(each, columns) for each in expression.arguments]
    with np.errstate(all="ignore"):
        if function in BASES:
            return {"ns": _natural_part, "bs": _basis_part, "poly": _polynomial_part}[function](values[0], expression)
        if function == "scale":
            return (values[0] - expression.knots[0]) / expression.knots[1]
        result = FUNCTIONS[function](*values) if function in FUNCTIONS else reduce(OPERATORS[function][0], values)
        return (
            np.where(np.isnan(values[0]) | np.isnan(values[1]), np.nan, result) if expression.is_comparison else result
        )


def _natural_part(values: Floats, call: Call) -> Floats:
    """A cubic that starts at its own knot, and is linear past the last knot. The last part is linear throughout."""
    if call.part == call.df:
        return (values - call.knots[0]) / (call.knots[-1] - call.knots[0])
    own, before_last, last = call.knots[call.part - 1], *call.knots[-2:]
    x, knot = (values - own) / (last - own), (before_last - own) / (last - own)
    inside = x.clip(0, 1)
    return np.asarray(inside**3 - np.maximum(inside - knot, 0) ** 3 / (1 - knot) + 3 * knot * np.maximum(x - 1, 0))


def _basis_part(values: Floats, call: Call) -> Floats:
    """Beyond the knots it goes on as a straight line, for a cubic would soon run wild."""
    from scipy.interpolate import BSpline

    part = BSpline(np.pad(call.knots, call.degree, mode="edge"), np.eye(1, call.df + 1, call.part)[0], call.degree)
    inside = values.clip(call.knots[0], call.knots[-1])
    return np.asarray(part(inside) + (part(inside, 1) * (values - inside) if (values != inside).any() else 0))


def _polynomial_part(values: Floats, call: Call) -> Floats:
    earlier, part = 0 * values, 0 * values + 1 / call.knots[0]
    for length, centre, next_length in (call.knots[2 * at : 2 * at + 3] for at in range(call.part)):
        earlier, part = part, ((values - centre) * part - length * earlier) / next_length
    return part


def recurrence(values: Floats, counts: Floats | None, degree: int) -> tuple[float, ...]:
    """Of the polynomials that are orthonormal on these values, as R's are: lengths and centres, in turn."""
    weights = np.ones(len(values)) if counts is None else counts
    found = [float(np.sqrt(weights.sum()))]
    earlier, part = 0 * values, 0 * values + 1 / found[0]
    with np.errstate(all="ignore"):
        for _ in range(degree):
            centre = float(weights @ (values * part**2))
            longer = (values - centre) * part - found[-1] * earlier
            found += [centre, float(np.sqrt(weights @ longer**2))]
            earlier, part = part, longer / found[-1]
    return tuple(found)


def quantile_knots(values: Floats, counts: Floats | None, wanted: int) -> tuple[float, ...]:
    """Evenly spaced quantiles, as R places them, with a row of count 3 as three rows. Equal ones merge."""
    order = np.argsort(values)
    running = np.cumsum(np.ones(len(values)) if counts is None else counts[order])
    places = np.linspace(0, max(running[-1] - 1, 0), wanted)
    below, above = (
        values[order[np.searchsorted(running, rounded(places), "right").clip(max=len(values) - 1)]]
        for rounded in (np.floor, np.ceil)
    )
    return tuple(np.unique(below + (above - below) * (places % 1)).astype(float).tolist())


def mean_and_deviation(values: Floats, counts: Floats | None) -> tuple[float, ...]:
    unit = 2.0 ** (math.frexp(np.abs(values).max())[1] - 1)  # so that no sum or square overflows
    scaled, total = values / unit, len(values) if counts is None else counts.sum()
    mean = float(np.average(scaled, weights=counts))
    variance = np.average((scaled - mean) ** 2, weights=counts) * total / max(total - 1, 1)
    return unit * mean, unit * float(np.sqrt(variance)) or 1.0


def relearned(expression: Expression, columns: Mapping[str, Floats], counts: Floats | None) -> Expression:
    """With knots and scales from these rows alone. A spline keeps its number of parts."""
    if not isinstance(expression, Call):
        return expression
    call = structs.replace(
        expression, arguments=tuple(relearned(each, columns, counts) for each in expression.arguments)
    )
    if not call.knots:
        return call
    values, wanted = evaluate(call.arguments[0], columns), len(call.knots)
    if call.function == "scale":
        return structs.replace(call, knots=mean_and_deviation(values, counts))
    if call.function == "poly":
        has_enough = len(np.unique(values)) > call.degree
        return structs.replace(call, knots=recurrence(values, counts, call.degree)) if has_enough else call
    if call.has_fixed_knots:
        knots = (float(values.min()), *call.knots[1:-1], float(values.max()))
    elif len(knots := quantile_knots(values, counts, wanted)) < wanted:
        knots = quantile_knots(np.unique(values), None, wanted)
    return structs.replace(call, knots=knots) if len(knots) == wanted and (np.diff(knots) > 0).all() else call


def written(expression: Expression, binding: int = -1) -> str:
    """Such as `log(lwt)`, `(age/10)*smoke` or `bs(age, df=5)[2]`."""
    if not isinstance(expression, Call):
        text = expression if isinstance(expression, str) else f"{expression:.15g}"
        return f"({text})" if binding > 4 and text[:1] == "-" else text
    function, arguments = expression.function, expression.arguments
    if function not in OPERATORS:
        inside = ", ".join(written(each) for each in arguments)
        if function not in BASES:
            return f"{function}({inside})"
        if function == "poly":
            return f"poly({inside}, {expression.degree})[{expression.part}]"
        degree = f", degree={expression.degree}" * (expression.degree != 3)
        return f"{function}({inside}, df={expression.df}{degree})[{expression.part}]"
    own = OPERATORS[function][1]
    if function == "*":
        runs = [(each, len(list(run))) for each, run in groupby(arguments)]
        text = "*".join(written(each, 5 + (times > 1)) + f"^{times}" * (times > 1) for each, times in runs)
    else:
        text = function.join([written(arguments[0], own + (own in (2, 5))), written(arguments[1], own + 1)])
    return f"({text})" if own < binding else text
