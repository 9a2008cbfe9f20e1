"""Reading R's notation for a model. formulaic parses it, and is never asked to evaluate it."""

import ast
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import mul
from typing import Any

from msgspec import structs

from separatrix.errors import InputError, option
from separatrix.tables.function_arguments import InvalidTermError, bind_arguments, get_function_name, is_factor_call
from separatrix.tables.legacy_rules import LegacyRule, LegacyRules
from separatrix.tables.limits import MAX_FORMULA_LENGTH, MAX_FORMULA_TERMS
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import printable, quoted
from separatrix.tables.spelling import Names, folded

_QUOTED = re.compile(r"""(`[^`]*`|'[^']*'|"[^"]*")""")
_PLACEHOLDER = "__name_{}__"
# A name, unless it is that of a function or of an argument. Text, %in% and the truth values are passed over.
_NAME = re.compile(
    r"""'[^']*'|"[^"]*"|%in%|\b(?:TRUE|FALSE|True|False)(?![\w.])|`(?P<quoted>[^`]+)`"""
    r"|(?<![\w.])(?P<bare>[^\W\d][\w.]*)(?![\w.]|\s*\(|\s*=[^=])"
)
_TRUTH_ABBREVIATIONS = {"T": "TRUE", "F": "FALSE"}
# In R, !, & and | bind more loosely than a comparison, as Python's words for them do.
_LOGICAL_OPERATORS = (("&&?", " and "), (r"\|\|?", " or "), ("!(?!=)", " not "))
_IN_PRECEDENCE = 250  # in formulaic's scale: as in R, above that of * and /, and below that of :


@dataclass(frozen=True)
class Formula:
    target: str | None
    terms: tuple[tuple[ast.expr, ...], ...]  # each is the product of its factors
    has_intercept: bool
    removed: tuple[tuple[ast.expr, ...], ...] = ()  # the terms after a minus sign
    mentioned: tuple[str, ...] = ()  # every name in the text
    references: tuple[tuple[str, str], ...] = ()  # (column, level), from relevel()

    def without(self, is_dropped: Callable[[str], bool]) -> Formula:
        """Without every term that uses a dropped column."""
        kept = (term for term in self.terms if not any(map(is_dropped, names_in(*term))))
        return replace(self, terms=tuple(kept))

    @property
    def columns(self) -> list[str]:
        return names_in(*(factor for term in self.terms for factor in term))

    @property
    def factor_columns(self) -> tuple[str, ...]:
        """The columns that are an argument of factor()."""
        return tuple(dict.fromkeys(node.id for term in self.terms for node in _find_factor_arguments(term)))

    def uses_as_number(self, name: str) -> bool:
        """Return whether the column occurs outside factor(), other than as a main effect that factor() spans."""
        main_effects = [term for term in self.terms if len(term) == 1]
        has_factor_effect = any(is_factor_call(term[0]) and names_in(*term) == [name] for term in main_effects)
        for term in self.terms:
            if has_factor_effect and term in main_effects and isinstance(term[0], ast.Name):
                continue
            wrapped_nodes = _find_factor_arguments(term)
            if any(node.id == name and node not in wrapped_nodes for node in _find_name_nodes(*term)):
                return True
        return False


def _find_factor_arguments(term: Iterable[ast.expr]) -> list[ast.Name]:
    calls = (
        node for factor in term for node in ast.walk(factor) if isinstance(node, ast.Call) and is_factor_call(node)
    )
    return [argument for call in calls for argument in call.args[:1] if isinstance(argument, ast.Name)]


def _find_name_nodes(*expressions: ast.expr) -> list[ast.Name]:
    nodes = [node for expression in expressions for node in ast.walk(expression)]
    functions = {node.func for node in nodes if isinstance(node, ast.Call)}
    return [node for node in nodes if isinstance(node, ast.Name) and node not in functions]


def names_in(*expressions: ast.expr) -> list[str]:
    """Return each name once, except those of functions."""
    return list(dict.fromkeys(node.id for node in _find_name_nodes(*expressions)))


def _translate_operators(text: str, replacements: Iterable[tuple[str, str]]) -> str:
    """Apply the regular expression `replacements` to the text outside quotes."""
    pieces = _QUOTED.split(text)
    for pattern, replacement in replacements:
        pieces[::2] = [re.sub(pattern, replacement, piece) for piece in pieces[::2]]
    return "".join(pieces)


def _translate_to_python(text: str) -> str:
    """In Python, ^ is not a power, and `as` and `from` are reserved words."""
    return _translate_operators(
        text, [(r"\^", "**"), ("²", "**2"), (r"\bas\.factor\(", "factor("), (r"(?<=\bseq\()\s*from\s*=", "")]
    )


def _expand_truth_abbreviations(text: str, columns: Sequence[str]) -> str:
    """Write the T of `raw=T` or `l == T` as TRUE. As in R, a column of that name has priority in a comparison."""
    replacements = [
        (rf"({'(?<![=!<>])=' if letter in columns else '='}\s*){letter}(?![\w.(])", rf"\g<1>{word}")
        for letter, word in _TRUTH_ABBREVIATIONS.items()
    ]
    return _translate_operators(text, replacements)


class _Names(ast.NodeTransformer):
    """Puts back the names that Python could not have parsed. In R, a dot is part of a name."""

    def __init__(self, hidden: dict[str, str]) -> None:
        self._hidden = hidden

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in ("TRUE", "FALSE"):
            return ast.Constant(node.id == "TRUE")
        return ast.Name(self._hidden.get(node.id, node.id))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return ast.Name(f"{left.id}.{node.attr}") if isinstance(left := self.visit(node.value), ast.Name) else node


def parse_expression(text: str, names: Sequence[str] = ()) -> ast.expr:
    """A name stands between backticks, or is among `names`, of which the longest that fits wins."""
    if len(text) > MAX_FORMULA_LENGTH:
        raise SyntaxError("it is too long")
    present = sorted((name for name in names if name.casefold() in text.casefold()), key=len, reverse=True)
    known = "|".join(r"\s+".join(map(re.escape, name.split())) for name in present) or "(?!)"
    # A power and an argument such as df=4 hold no name, even where columns are called 2 or df.
    skipped = r"""'[^']*'|"[^"]*"|(?:\^|\*\*|(?<=df)\s*=)\s*[\d.]+(?![\w(])"""
    hidden: dict[str, str] = {}

    def hide(found: re.Match[str]) -> str:
        if (name := found["quoted"] or found["known"]) is None:
            return found[0]
        hidden[placeholder := _PLACEHOLDER.format(len(hidden))] = name
        return placeholder

    pattern = rf"`(?P<quoted>[^`]+)`|(?<![\w.])(?P<known>{known})(?![^\W²]|[.(]|\s*=[^=])|{skipped}"
    source = re.sub(pattern, hide, _expand_truth_abbreviations(text, names), flags=re.IGNORECASE)
    return _parse_python(_translate_operators(_translate_to_python(source), _LOGICAL_OPERATORS), hidden)


def _parse_python(source: str, hidden: dict[str, str]) -> ast.expr:
    node: ast.expr = _Names(hidden).visit(ast.parse(source.strip(), mode="eval").body)
    return node


class _RelevelRemover(ast.NodeTransformer):
    """Replaces relevel(x, ref) with factor(x), and records the reference level."""

    def __init__(self) -> None:
        self.references: dict[str, str] = {}

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if get_function_name(node) != "relevel":
            return self.generic_visit(node)
        arguments = bind_arguments(node)
        column = arguments["x"]
        if isinstance(column, ast.Call) and is_factor_call(column):
            column = bind_arguments(column)["x"]
        # In R, a number as `ref` is the position of a level, not its name.
        level = getattr(arguments["ref"], "value", None)
        if not (isinstance(column, ast.Name) and isinstance(level, str)):
            raise InvalidTermError("needs a column and a level in quotes, as in relevel(g, ref='a')")
        if self.references.setdefault(column.id, level) != level:
            raise InvalidTermError(f"gives {quoted(column.id)} two reference levels")
        return ast.Call(ast.Name("factor"), [column], [])


@cache
def _make_parser(in_adds_main_effect: bool) -> Any:
    """In R, `a %in% (g + h)` is the one term a:g:h. formulaic reads it as (g + h)/a, and with another precedence."""
    from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
    from formulaic.parser.types import Operator, OrderedSet

    def nest_terms(nested: Iterable[Any], parents: Iterable[Any]) -> Any:
        return OrderedSet(term * reduce(mul, parents) for term in nested)

    class OperatorResolver(DefaultOperatorResolver):  # type: ignore[misc]
        @property
        def operators(self) -> list[Any]:
            nesting = Operator("in", arity=2, precedence=_IN_PRECEDENCE, associativity="left", to_terms=nest_terms)
            return [nesting if operator.symbol == "in" else operator for operator in super().operators]

    resolver = DefaultOperatorResolver() if in_adds_main_effect else OperatorResolver()
    return DefaultFormulaParser(operator_resolver=resolver, feature_flags={"twosided"})


def parse_formula(text: str, columns: Sequence[str] = (), legacy_rules: LegacyRules = ()) -> Formula:
    """Parse `text`, in which a dot stands for all of `columns`."""
    from formulaic.errors import FormulaicError

    known, placeholders = Names(columns), dict[str, str]()

    def hide(name: str) -> str:
        """formulaic takes only names that Python could parse, and must see two spellings of a column as one."""
        return placeholders.setdefault(known.find(name) or name, _PLACEHOLDER.format(len(placeholders)))

    source = _expand_truth_abbreviations(" ".join(text[: MAX_FORMULA_LENGTH + 1].splitlines()), columns)
    source = re.sub(r"^\s*\.\s*~", "~", _translate_to_python(source))
    source = _NAME.sub(lambda found: hide(name) if (name := found["quoted"] or found["bare"]) else found[0], source)
    source = _translate_operators(source if "~" in source else f"~ {source}", _LOGICAL_OPERATORS)
    mentioned = tuple(placeholders)
    context = {"__formulaic_variables_available__": list(map(hide, columns))}
    parser = _make_parser(LegacyRule.IN_OPERATOR_ADDS_MAIN_EFFECT in legacy_rules)
    hidden = {placeholder: name for name, placeholder in placeholders.items()}
    remover = _RelevelRemover()

    def factors_of(terms: Iterable[Any]) -> list[tuple[ast.expr, ...]]:
        return [
            tuple(remover.visit(_factor(factor, hidden)) for factor in term.factors)
            for term in terms
            if str(term) != "1"
        ]

    try:
        if (
            len(text) > MAX_FORMULA_LENGTH
            or _most_terms(tree := parser.get_ast(source), len(columns)) > MAX_FORMULA_TERMS
        ):
            raise SyntaxError(
                f"it is past the limit of {MAX_FORMULA_TERMS:,} terms or {MAX_FORMULA_LENGTH:,} characters"
            )
        if LegacyRule.UNCHECKED_ARGUMENTS not in legacy_rules:
            _refuse_nested_signs(tree.args[-1], source)
        sides = parser.get_terms(source, context=context)
        left, right = (list(sides.lhs), list(sides.rhs)) if hasattr(sides, "lhs") else ([], list(sides.root))
        terms = factors_of(right)
        context["__formulaic_variables_used_lhs__"] = [factor.expr for term in left for factor in term.factors]
        removed = [term for part in _subtracted(tree) for term in factors_of(part.to_terms(context=context))]
    except InvalidTermError as error:
        raise InputError(f"{option('formula', text)} {error}.") from None
    except (FormulaicError, SyntaxError, ValueError, TypeError, RecursionError, MemoryError, StopIteration) as error:
        detail = str(getattr(error, "msg", error)).partition("\n")[0].rstrip(".") or "it is not complete"
        detail = re.sub(_PLACEHOLDER.format(r"\d+"), lambda found: hidden.get(found[0], found[0]), detail)
        raise InputError(
            f"Cannot read the formula {quoted(text)}: {printable(detail[:200])}. {_advice(text)}"
        ) from None
    if [factor.eval_method.value for term in left for factor in term.factors] not in ([], ["lookup"]):
        raise InputError(
            f"The left side of a formula is the name of one column. For events out of trials, add {option('trials')}; "
            f"to choose the positive class, {option('positive')}."
        )
    target = hidden.get(name := left[0].factors[0].expr, name) if left else None
    has_intercept = len(terms) < len(right)
    references = tuple(remover.references.items())
    return Formula(target, tuple(sorted(terms, key=len)), has_intercept, tuple(removed), mentioned, references)


def _advice(source: str) -> str:
    if re.search(r"\(\s*1\s*\|", source):
        return f"There are no random effects here. For rows that belong together, add {option('group')}."
    if re.search("[<>]|[=!]=", source):
        return "A comparison stands inside I(), as in 'y ~ I(age > 60)'."
    return "Write it as in R, such as 'y ~ age + log(dose) + a*b', with backticks around a name with spaces or symbols."


def _factor(factor: Any, hidden: dict[str, str]) -> ast.expr:
    if factor.eval_method.value == "literal":
        raise SyntaxError(f"{factor.expr} is no column; for arithmetic, write I(...)")
    is_name = factor.eval_method.value == "lookup"
    return ast.Name(hidden.get(factor.expr, factor.expr)) if is_name else _parse_python(factor.expr, hidden)


def _refuse_nested_signs(node: Any, source: str) -> None:
    """R and formulaic disagree on a 0 or a 1 that is not in the outermost sum, and on a double minus sign."""
    if re.search(r"-\s*[-+]", _QUOTED.sub("", re.sub(r"\w\(.*\)", "", source))):
        raise SyntaxError("a minus sign must be followed by a term")
    while getattr(getattr(node, "operator", None), "symbol", "") in ("+", "-"):
        if hasattr(node.args[-1], "args") and _has_constant(node.args[-1]):
            break
        node = node.args[0]
    else:
        if not (hasattr(node, "args") and _has_constant(node)):
            return
    raise SyntaxError("0 and 1, which stand for the intercept, cannot be in parentheses or in a product")


def _has_constant(node: Any) -> bool:
    if not hasattr(node, "args"):
        return bool(node.token == "1")
    return any(map(_has_constant, node.args[:1] if node.operator.symbol == "**" else node.args))


def _subtracted(node: Any) -> list[Any]:
    parts = list(getattr(node, "args", ()))
    is_minus = bool(parts) and node.operator.symbol == "-"
    return [each for part in parts[: len(parts) - is_minus] for each in _subtracted(part)] + parts[-1:] * is_minus


def _most_terms(node: Any, columns: int) -> float:
    """A bound that needs no expanding, for a short formula can stand for more terms than fit in memory."""
    symbol = getattr(getattr(node, "operator", None), "symbol", "")
    sizes = [_most_terms(each, columns) for each in getattr(node, "args", ())]
    if symbol == "**":
        return float(sizes[0] ** min(float(getattr(node.args[1], "token", 1)), 30))
    if symbol in ("*", ":", "/", "in"):
        return math.prod(size + (symbol != ":") for size in sizes) - (symbol != ":")
    return max(columns, 1) if symbol == "." else sum(sizes) or 1


def with_formula(options: ReadOptions) -> ReadOptions:
    """Return `options` with the target, the categories and the reference levels that the formula names."""
    if options.formula is None:
        return options
    formula = parse_formula(options.formula, (), options.legacy_rules)
    require_same_target(formula, options.target)
    categorical = formula.factor_columns
    if categorical and LegacyRule.FACTOR_CALL_CONVERTS_COLUMN not in options.legacy_rules:
        with_dot = parse_formula(options.formula, categorical, options.legacy_rules)
        categorical = tuple(name for name in categorical if not with_dot.uses_as_number(name))
    return structs.replace(
        options,
        target=formula.target or options.target,
        categorical=(*options.categorical, *categorical),
        reference=(*formula.references, *options.reference),
    )


def require_same_target(formula: Formula, target: str | None) -> None:
    if formula.target and target and folded(formula.target) != folded(target):
        raise InputError(f"The formula is about {quoted(formula.target)}, but the target is {quoted(target)}.")
