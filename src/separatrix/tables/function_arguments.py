"""The functions that a formula may call: their signatures, and the evaluation of their constant arguments."""

import ast
import math
from typing import NamedTuple

import numpy as np

from separatrix.tables.expressions import FUNCTIONS, OPERATORS
from separatrix.tables.limits import MAX_SPLINE_DF
from separatrix.tables.quoting import quoted

OPERATOR_SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.And: "&", ast.Or: "|",
    ast.Gt: ">", ast.GtE: ">=", ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
FACTOR_FUNCTIONS = ("C", "factor")
_MAX_CONSTANT = 1e300


class InvalidTermError(Exception):
    """Its message continues a sentence whose subject is the formula or the term."""


class Signature(NamedTuple):
    """Parameter names as in R. Those that R has and that are not implemented are absent, and so are refused."""

    positional: tuple[str, ...]
    keyword_only: tuple[str, ...] = ()
    required_count: int = 1


SIGNATURES = dict.fromkeys((*FUNCTIONS, "I", "scale", *FACTOR_FUNCTIONS), Signature(("x",))) | {
    "log": Signature(("x", "base")),
    "pmin": Signature(("x", "y"), required_count=2),
    "pmax": Signature(("x", "y"), required_count=2),
    "poly": Signature(("x", "degree"), ("raw",)),
    "ns": Signature(("x", "df", "knots")),
    "bs": Signature(("x", "df", "knots", "degree")),
    "relevel": Signature(("x", "ref"), required_count=2),
}
_SEQ_SIGNATURE = Signature(("from", "to", "by"), required_count=2)


def get_function_name(call: ast.Call) -> str:
    return call.func.id.removeprefix("np.") if isinstance(call.func, ast.Name) else ""


def is_factor_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and get_function_name(node) in FACTOR_FUNCTIONS


def bind_arguments(call: ast.Call, signature: Signature | None = None) -> dict[str, ast.expr]:
    """Match arguments to parameters as R does: first by name, and then by position among the remaining ones."""
    function = get_function_name(call)
    if signature is None and (signature := SIGNATURES.get(function)) is None:
        raise InvalidTermError(f"calls {quoted(ast.unparse(call.func))}. The functions are {', '.join(SIGNATURES)}")
    parameters = signature.positional + signature.keyword_only
    usage = f"{function}({', '.join([*signature.positional, *(f'{name}=' for name in signature.keyword_only)])})"
    if function in FACTOR_FUNCTIONS:
        usage += ". For a reference level, write relevel(x, 'level')"
    arguments: dict[str, ast.expr] = {}
    for keyword in call.keywords:
        if keyword.arg not in parameters or keyword.arg in arguments:
            raise InvalidTermError(f"gives {function}() the argument {quoted(ast.unparse(keyword))}. It takes {usage}")
        arguments[keyword.arg] = keyword.value
    unbound = [name for name in signature.positional if name not in arguments]
    arguments.update(zip(unbound, call.args, strict=False))
    if len(call.args) > len(unbound) or not arguments.keys() >= set(parameters[: signature.required_count]):
        raise InvalidTermError(f"gives {function}() the wrong number of arguments. It takes {usage}")
    return arguments


def evaluate_constants(node: ast.expr) -> list[float]:
    """Return the numbers of an expression without columns, such as `log(c(5, 20))` or `seq(2, 5)`."""
    with np.errstate(all="ignore"):
        values = _evaluate_vector(node)
    if not (np.abs(values) < _MAX_CONSTANT).all():
        raise InvalidTermError(f"holds {quoted(ast.unparse(node))}, which is not finite")
    return list(values.tolist())


def _evaluate_vector(node: ast.expr) -> np.ndarray:
    match node:
        case ast.Constant(int() | float() as value) if abs(value) < _MAX_CONSTANT:
            return np.array([value], np.float64)
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate_vector(operand)
        case ast.BinOp(left, operator, right) if type(operator) in OPERATOR_SYMBOLS:
            operands = _evaluate_vector(left), _evaluate_vector(right)
            if len(set(map(len, operands)) - {1}) <= 1:
                return np.asarray(OPERATORS[OPERATOR_SYMBOLS[type(operator)]][0](*operands))
        case ast.List(elements) | ast.Tuple(elements) | ast.Call(ast.Name("c"), elements, []) if elements:
            return np.concatenate(list(map(_evaluate_vector, elements)))
        case ast.Call(ast.Name("seq")):
            return _evaluate_sequence(node)
        case ast.Call(_, [argument], []) if get_function_name(node) in FUNCTIONS.keys() - {"pmin", "pmax"}:
            return np.asarray(FUNCTIONS[get_function_name(node)](_evaluate_vector(argument)))
    raise InvalidTermError(f"needs numbers, c() or seq() where it has {quoted(ast.unparse(node))}")


def _evaluate_sequence(call: ast.Call) -> np.ndarray:
    arguments = {name: evaluate_scalar(node) for name, node in bind_arguments(call, _SEQ_SIGNATURE).items()}
    start, stop = arguments["from"], arguments["to"]
    step = arguments.get("by", math.copysign(1, stop - start))
    if not step or not 0 <= (stop - start) / step <= MAX_SPLINE_DF:
        raise InvalidTermError(f"needs 1 to {MAX_SPLINE_DF} numbers from {quoted(ast.unparse(call))}")
    return start + step * np.arange(int((stop - start) / step + 1e-10) + 1)


def evaluate_scalar(node: ast.expr) -> float:
    if len(values := evaluate_constants(node)) != 1:
        raise InvalidTermError(f"needs one number where it has {quoted(ast.unparse(node))}")
    return values[0]


def get_integer(arguments: dict[str, ast.expr], name: str, *, default: int, maximum: int) -> int:
    if name not in arguments:
        return default
    value = getattr(arguments[name], "value", 0)
    if type(value) not in (int, float) or value not in range(1, maximum + 1):
        raise InvalidTermError(f"needs a {name} from 1 to {maximum}, but has {quoted(ast.unparse(arguments[name]))}")
    return int(value)


def get_flag(arguments: dict[str, ast.expr], name: str) -> bool:
    value = getattr(arguments[name], "value", None) if name in arguments else False
    if value not in (True, False):
        raise InvalidTermError(f"needs {name}=TRUE or {name}=FALSE, but has {quoted(ast.unparse(arguments[name]))}")
    return bool(value)
