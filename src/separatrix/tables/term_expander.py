"""From the syntax tree of one factor of a formula, such as `g`, `I(a*l)` or `ns(a, df=3)`, to its expressions."""

import ast
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import product

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import option
from separatrix.tables.booleans import TRUTH_VALUES, is_boolean_pair
from separatrix.tables.expressions import (
    BASES,
    Call,
    Expression,
    evaluate,
    mean_and_deviation,
    parts_of,
    quantile_knots,
    recurrence,
)
from separatrix.tables.features import INTERCEPT, FeatureSpec, Term, term_name
from separatrix.tables.function_arguments import (
    FACTOR_FUNCTIONS,
    OPERATOR_SYMBOLS,
    InvalidTermError,
    bind_arguments,
    evaluate_constants,
    evaluate_scalar,
    get_flag,
    get_function_name,
    get_integer,
    is_factor_call,
)
from separatrix.tables.legacy_rules import LegacyRule, LegacyRules
from separatrix.tables.levels import UNSEEN, Levels, level_key
from separatrix.tables.limits import MAX_POWER, MAX_SPLINE_DF, MAX_TERMS
from separatrix.tables.missing_values import is_null_marker
from separatrix.tables.quoting import listed, quoted
from separatrix.tables.spelling import Names, unique_names

SPLINE_DF = 4
_MAX_SPLINE_DEGREE = 5


@dataclass(frozen=True)
class TrainingRows:
    """What the expansion of a term needs to know about the rows."""

    get_term_values: Callable[[Term], Floats]  # of a number, or of a level's indicator
    counts: Floats | None = None  # frequency weights
    left_out: Mapping[str, str] = field(default_factory=dict)  # the reason, by column
    legacy_rules: LegacyRules = ()


def make_natural_spline_terms(argument: Expression, knots: tuple[float, ...], are_fixed: bool = False) -> list[Call]:
    """Return the cubic basis functions. With a linear one, they span the natural cubic splines."""
    return [Call("ns", (argument,), knots, part, has_fixed_knots=are_fixed) for part in range(1, len(knots) - 1)]


def _multiply(factors: Sequence[Expression]) -> Expression:
    operands = tuple(
        operand
        for factor in factors
        for operand in (factor.arguments if isinstance(factor, Call) and factor.function == "*" else (factor,))
    )
    if len(operands) > MAX_POWER:
        raise InvalidTermError(f"must multiply 2 to {MAX_POWER} factors")
    return operands[0] if len(operands) == 1 else Call("*", operands)


def multiply_all(choices: Sequence[list[Expression]]) -> list[Expression]:
    """Return every product of one expression from each list."""
    if math.prod(map(len, choices)) > MAX_TERMS:
        raise InvalidTermError(f"makes more than the limit of {MAX_TERMS:,} terms")
    return list(map(_multiply, product(*choices)))


def list_simple_terms(spec: FeatureSpec) -> dict[str, Term]:
    """Return the term of each number and of each level by its name, whether or not it is in the model."""
    simple_terms = {term.name: term for term in (*spec.terms, *spec.factors) if not term.factors}
    known_sources = {(term.column, term.level) for term in simple_terms.values()}
    new_sources = [
        (variable.name, level)
        for variable in spec.variables
        for level in variable.levels or (None,)
        if (variable.name, level) not in known_sources
    ]
    names = unique_names((term_name(*source) for source in new_sources), [INTERCEPT, *simple_terms])
    return simple_terms | {name: Term(name, *source) for name, source in zip(names, new_sources, strict=True)}


def _is_comparison(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.is_comparison


class TermExpander:
    """`numeric_categories` names the categories whose levels are numbers, and are to be used as those numbers."""

    def __init__(self, spec: FeatureSpec, rows: TrainingRows, numeric_categories: Collection[str] = ()) -> None:
        self._rows = rows
        self._numeric_categories = numeric_categories
        self.simple_terms = list_simple_terms(spec)
        self._term_names = {(term.column, term.level): name for name, term in self.simple_terms.items()}
        self._categories = {variable.name: variable for variable in spec.variables if variable.levels}
        self.names = list(dict.fromkeys([*self.simple_terms, *(variable.name for variable in spec.variables)]))
        self._lookup = Names(self.names)

    def _has_rule(self, rule: LegacyRule) -> bool:
        return rule in self._rows.legacy_rules

    def find_column(self, node: ast.expr) -> str | None:
        """Return the name that `node` is, or the category that it wraps in factor()."""
        if isinstance(node, ast.Call) and is_factor_call(node):
            name = self.find_column(bind_arguments(node)["x"])
            return name if name in self._categories else None
        if not isinstance(node, ast.Name):
            return None
        if self._lookup.find(node.id) is None and (name := Names(self._rows.left_out).find(node.id)):
            raise InvalidTermError(f"uses {quoted(name)}, which is left out ({self._rows.left_out[name]})")
        return self._lookup.require(node.id, "The model has no term")

    def _find_category(self, node: ast.expr) -> str | None:
        name = self.find_column(node)
        is_number = name in self._numeric_categories and isinstance(node, ast.Name)
        return name if name in self._categories and not is_number else None

    def is_categorical(self, node: ast.expr) -> bool:
        """Return whether the full coding of `node` is indicators that add up to 1."""
        if self._find_category(node):
            return True
        if self._has_rule(LegacyRule.COMPARISON_AS_NUMBER):
            return False
        match node:
            case ast.Call(ast.Name("I"), [argument], []):
                return self.is_categorical(argument)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return True
        return is_factor_call(node)

    def expand_product(self, node: ast.expr) -> list[Expression]:
        """Expand a term outside a formula. There, `*` and `^` multiply every column of a category or a basis."""
        match node:
            case ast.BinOp(left, ast.Mult(), right):
                return multiply_all([self.expand_product(left), self.expand_product(right)])
            case ast.BinOp(left, ast.Pow(), ast.Constant(int() as exponent)) if exponent > 0:
                return multiply_all([self.expand_product(left)] * min(exponent, MAX_POWER + 1))
        return self.expand_factor(node)

    def expand_factor(self, node: ast.expr, full_coding: bool = False) -> list[Expression]:
        """Expand one factor. `full_coding` says that the rest of the model does not span the factor's constant."""
        if name := self._find_category(node):
            category = self._categories[name]
            levels = category.ordered_levels if full_coding else category.levels[1:]
            return [self._term_names[name, level] for level in levels]
        function = get_function_name(node) if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.Call) and function in BASES:
            return self._expand_basis(node, full_coding)
        if isinstance(node, ast.Call) and function == "I":
            argument = bind_arguments(node)["x"]
            if self._has_rule(LegacyRule.CATEGORIES_IN_ARITHMETIC):
                return self.expand_product(argument)
            return self.expand_factor(argument, full_coding)
        full_coding &= not self._has_rule(LegacyRule.COMPARISON_AS_NUMBER)
        if isinstance(node, ast.Call) and function in FACTOR_FUNCTIONS:
            argument = bind_arguments(node)["x"]
            if not (self.is_categorical(argument) or _is_comparison(self._parse_number(argument))):
                return self._expand_values_as_levels(function, self._parse_number(argument), full_coding)
            return self.expand_factor(argument, full_coding)
        expression = self._parse_number(node)
        return [Call("not", (expression,)), expression] if full_coding and self.is_categorical(node) else [expression]

    def _parse_number(self, node: ast.expr) -> Expression:
        """Return the one expression of a node that is a number in each row."""
        if name := self.find_column(node):
            return self._parse_column_as_number(name, node)
        match node:
            case ast.Constant(str() as text):
                raise InvalidTermError(f"holds the text {quoted(text)}. Text can only be a level, as in g == 'x'")
            case ast.Constant():
                return evaluate_scalar(node)
            case ast.UnaryOp(ast.USub(), operand):
                value = self._parse_number(operand)
                return -value if isinstance(value, float) else Call("*", (-1.0, value))
            case ast.UnaryOp(ast.Not(), operand):
                return Call("not", (self._parse_number(operand),))
            case ast.BinOp(left, ast.Mult(), right) if self._has_rule(LegacyRule.CATEGORIES_IN_ARITHMETIC):
                return _multiply([self.expand_product(left)[0], self.expand_product(right)[0]])
            case ast.BinOp() | ast.BoolOp() | ast.Compare():
                return self._parse_operation(node)
            case ast.Call():
                return self._parse_call(node)
        raise self._make_syntax_error(node)

    def _parse_column_as_number(self, name: str, node: ast.expr) -> Expression:
        if name not in self._categories:
            return self._term_names.get((name, None), name)
        levels = self._categories[name].levels
        if not self._find_category(node):
            steps = (Call("*", (float(level), self._term_names[name, level])) for level in levels)
            return reduce(lambda total, step: Call("+", (total, step)), steps)
        keys = {level_key(level): level for level in levels if not is_null_marker(level)}
        if is_factor_call(node) or not is_boolean_pair(keys):
            raise InvalidTermError(f"needs numbers, and {quoted(name)} holds categories")
        return next(self._term_names[name, level] for key, level in keys.items() if TRUTH_VALUES[key])

    def _parse_operation(self, node: ast.expr) -> Expression:
        match node:
            case ast.BinOp(left, ast.Mult(), right):
                return _multiply([self._parse_number(left), self._parse_number(right)])
            case ast.BinOp(left, ast.Pow(), ast.Constant(int() as exponent)) if exponent > 0:
                return _multiply([self._parse_number(left)] * min(exponent, MAX_POWER + 1))
            case ast.Compare(operand, [ast.Eq() | ast.NotEq() as operator], [ast.Constant(level)]) | ast.Compare(
                ast.Constant(level), [ast.Eq() | ast.NotEq() as operator], [operand]
            ) if (name := self.find_column(operand)) in self._categories:
                indicator = self._find_indicator(name, str(level))
                return indicator if isinstance(operator, ast.Eq) else Call("not", (indicator,))
            case ast.BoolOp(joiner, operands):
                symbol = OPERATOR_SYMBOLS[type(joiner)]
                return reduce(lambda *pair: Call(symbol, pair), map(self._parse_number, operands))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in OPERATOR_SYMBOLS:
                return Call(OPERATOR_SYMBOLS[type(sign)], (self._parse_number(left), self._parse_number(right)))
        raise self._make_syntax_error(node)

    @staticmethod
    def _make_syntax_error(node: ast.expr) -> InvalidTermError:
        advice = ". Write two comparisons as a > 1 & a < 5" if isinstance(node, ast.Compare) else ""
        return InvalidTermError(
            f"holds {quoted(ast.unparse(node))}, which is not a column, a number, arithmetic or a comparison{advice}"
        )

    def _find_indicator(self, name: str, level: str) -> str:
        category = self._categories[name]
        code = Levels(category.levels, np.empty(0, np.int32), category.case_matters).find(level)
        if code == UNSEEN:
            raise InvalidTermError(
                f"asks for the level {quoted(level)}, but {quoted(name)} has {listed(category.levels)}"
            )
        return self._term_names[name, category.levels[code]]

    def _parse_call(self, node: ast.Call) -> Expression:
        function = get_function_name(node)
        arguments = bind_arguments(node)
        if function == "relevel":
            raise InvalidTermError(f"calls relevel(). In a term, choose a reference level with {option('reference')}")
        if function in (*BASES, *FACTOR_FUNCTIONS):
            if len(expressions := self.expand_factor(node)) == 1:
                return expressions[0]
            raise InvalidTermError(f"needs one number where it has {quoted(ast.unparse(node))}")
        x = self._parse_number(arguments["x"])
        if function == "I":
            return x
        if function == "scale":
            return Call("scale", (x,), mean_and_deviation(self._evaluate(x), self._rows.counts))
        if "base" in arguments:
            base = evaluate_scalar(arguments["base"])
            if base in (2, 10):
                return Call(f"log{base:.0f}", (x,))
            return Call("/", (Call("log", (x,)), Call("log", (base,))))
        return Call(function, (x, self._parse_number(arguments["y"])) if "y" in arguments else (x,))

    def _expand_values_as_levels(self, function: str, argument: Expression, full_coding: bool) -> list[Expression]:
        """Expand factor(k), where the column k is a number elsewhere in the model."""
        if not isinstance(argument, str):
            raise InvalidTermError(f"gives {function}() a sum or a function. Write its levels as I(a == 1) + I(a > 1)")
        if len(values := np.unique(self._evaluate(argument))) > MAX_SPLINE_DF:
            raise InvalidTermError(f"makes {len(values):,} levels. Add {option('categorical', argument)}")
        return [Call("==", (argument, value)) for value in values[0 if full_coding else 1 :].tolist()]

    def _evaluate(self, expression: Expression) -> Floats:
        """Return finite values, so that the finished term is the one to report a row where it is undefined."""
        names = [part for part in parts_of(expression) if isinstance(part, str)]
        if not names:
            raise InvalidTermError("names no column")
        columns = {name: self._rows.get_term_values(self.simple_terms[name]) for name in names}
        return np.asarray(np.nan_to_num(evaluate(expression, columns), posinf=0, neginf=0))

    def _expand_basis(self, node: ast.Call, full_coding: bool) -> list[Expression]:
        function = get_function_name(node)
        if self._has_rule(LegacyRule.UNCHECKED_ARGUMENTS):
            node = _rewrite_unchecked_arguments(node)
        arguments = bind_arguments(node)
        x = self._parse_number(arguments["x"])
        if function == "poly":
            return self._expand_polynomial(x, arguments)
        degree = get_integer(arguments, "degree", default=3, maximum=_MAX_SPLINE_DEGREE)
        knots = self._choose_knots(function, self._evaluate(x), arguments, degree)
        are_fixed = "knots" in arguments
        if function == "bs":
            return [Call("bs", (x,), knots, part, degree, are_fixed) for part in range(1, len(knots) - 1 + degree)]
        cubic_terms = make_natural_spline_terms(x, knots, are_fixed)
        if full_coding and not self._has_rule(LegacyRule.UNANCHORED_NATURAL_SPLINE):
            # R's basis is 0 at the first knot. `x` itself spans the same functions only beside a constant.
            return [*cubic_terms, Call("ns", (x,), knots, len(knots) - 1, has_fixed_knots=are_fixed)]
        return [x, *cubic_terms]

    def _expand_polynomial(self, x: Expression, arguments: dict[str, ast.expr]) -> list[Expression]:
        degree = get_integer(arguments, "degree", default=1, maximum=MAX_POWER)
        exponents = range(1, degree + 1)
        values = self._evaluate(x)
        if get_flag(arguments, "raw"):
            return [_multiply([x] * exponent) for exponent in exponents]
        if len(np.unique(values)) <= degree:
            raise InvalidTermError(f"needs more than {degree} distinct values")
        coefficients = recurrence(values, self._rows.counts, degree)
        return [Call("poly", (x,), coefficients, exponent, degree) for exponent in exponents]

    def _choose_knots(
        self, function: str, values: Floats, arguments: dict[str, ast.expr], degree: int
    ) -> tuple[float, ...]:
        """Return the knots, with the two boundary knots."""
        if "knots" in arguments:
            interior = sorted(evaluate_constants(arguments["knots"]))
            knots = (float(values.min()), *interior, float(values.max()))
            if not (np.diff(knots) > 0).all():
                raise InvalidTermError(f"needs knots that are distinct numbers between {knots[0]:g} and {knots[-1]:g}")
            return knots
        if function == "ns" and "df" not in arguments:
            raise InvalidTermError(f"gives ns() no df or knots, which in R is a straight line. Try df={SPLINE_DF}")
        df = get_integer(arguments, "df", default=degree, maximum=MAX_SPLINE_DF)
        knots = quantile_knots(values, self._rows.counts, df + 1 if function == "ns" else max(df - degree + 2, 1))
        if len(knots) < (3 if function == "ns" else 2):
            raise InvalidTermError("has too few knots for a curve: it needs a higher df, or more distinct values")
        return knots


def _rewrite_unchecked_arguments(node: ast.Call) -> ast.Call:
    """Return the call that has the meaning that `node` had under LegacyRule.UNCHECKED_ARGUMENTS."""
    function = get_function_name(node)
    parameters = ("degree", "raw") if function == "poly" else ("df", "knots", "degree")
    arguments: dict[str | None, ast.expr] = {"df": ast.Constant(SPLINE_DF)} if function == "ns" else {}
    arguments |= dict(zip(parameters, node.args[1:], strict=False))
    arguments |= {keyword.arg: keyword.value for keyword in node.keywords}
    if knots := arguments.get("knots"):
        elements = getattr(knots, "elts", getattr(knots, "args", [knots]))
        arguments["knots"] = ast.List([ast.Constant(value) for value in set(map(evaluate_scalar, elements))])
    return ast.Call(node.func, node.args[:1], [ast.keyword(name, value) for name, value in arguments.items()])
