"""A separability result, in words and as JSON. Rows are called by their numbers in the file."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from separatrix.arrays import Indices
from separatrix.maths.hyperplane import Hyperplane
from separatrix.proofs.certificate import Verdict
from separatrix.proofs.chance import MEANINGLESS_CHANCE
from separatrix.proofs.margin import Margin
from separatrix.proofs.result import Meeting, Separability
from separatrix.tables.quoting import counted
from separatrix.views.lines import Heading, Verbatim, aligned
from separatrix.views.wording import Vocabulary, as_column, cause_clause, joined, number, percent, separation_clause

_MOST_WITNESS_ROWS = 12
WITNESS_ADVICE = "Add --witness to find a smallest set of rows that alone cannot be separated."


class Extras(NamedTuple):
    """What is to be worked out beside the verdict."""

    margin: bool = False
    limits: bool = False
    witness: bool = False


def boundary_noun(width: int) -> str:
    return {1: "threshold", 2: "line", 3: "plane"}.get(width, "hyperplane")


def equation_line(plane: Hyperplane) -> str:
    """A column that is called 2 must not look like a factor."""
    return Verbatim(f"  {replace(plane, names=tuple(map(as_column, plane.names))).equation(6, most_terms=12)}")


def chance_warning(result: Separability) -> str:
    if not result.separable or result.chance_separable < MEANINGLESS_CHANCE:
        return ""
    return (
        f"Separability means little here: with {counted(result.rows, 'row')} in "
        f"{counted(result.rank - 1, 'dimension')}, "
        f"{percent(result.chance_separable)} of all possible labellings are separable, random ones included."
    )


def headline(result: Separability, noun: str = "") -> str:
    noun = noun or boundary_noun(len(result.names))
    if result.verdict == Verdict.COMPLETE:
        return f"Complete separation: a {noun} puts all {result.rows:,} rows on their own side."
    if result.verdict == Verdict.QUASI_COMPLETE:
        return (
            f"Quasi-complete separation: no {noun} separates the classes, but one sets "
            f"{result.separated_rows:,} of the {result.rows:,} rows apart and leaves the others on it."
        )
    if result.verdict == Verdict.OVERLAP:
        return f"Overlap: no {noun} separates the classes, or even sets one row apart without misplacing another."
    return f"Undecided. {result.reason}"


def cause_sentence(result: Separability, words: Vocabulary) -> str:
    if not result.separated_rows or (result.separable and result.rows_with_a_cause < result.rows):
        return ""
    return f"The cause: {separation_clause(result, words, most=6)}."


def rounding_sentence(result: Separability) -> str:
    if not (columns := result.rounding_columns):
        if not result.rounding_row_count:
            return ""
        return (
            f"This verdict may depend only on rounding: the boundary that was found clears "
            f"{counted(result.rounding_row_count, 'row')} by no more than the rounding error of their values. "
            "Equal class means, as after concept erasure, have that effect."
        )
    names = joined([as_column(name) for name in columns])
    what, it = ("is", "it") if len(columns) == 1 else ("are each", "them")
    return (
        f"This verdict depends only on rounding. Apart from rounding errors, {names} {what} constant or a combination "
        f"of other columns, and fewer rows can be separated without {it}. Leave {it} out."
    )


def witness_sentence(meeting: Meeting, row_numbers: Indices, words: Vocabulary) -> str:
    numbers = row_numbers[meeting.rows]
    if meeting.is_conflicting_pair and numbers[0] == numbers[1]:
        return f"Row {numbers[0]} has trials with and without the event, so no model can get them all right."
    if meeting.is_conflicting_pair:
        return f"Rows {numbers[0]} and {numbers[1]} are equal but labelled differently, so no model can get both right."
    sides = []
    for label in (1, 0):
        own = list(map(str, numbers[meeting.is_positive == label]))
        what = "row" if len(own) == 1 else "a weighted mean of rows"
        sides.append(f"{what} {joined(own, 8)} ({as_column(words.target)} = {words.labels[label]})")
    point = f", at ({', '.join(number(value, 6) for value in meeting.point)})" if len(meeting.point) <= 6 else ""
    return (
        f"These {len(numbers)} rows alone cannot be separated: {sides[0]} and {sides[1]} are the same point{point}. "
        "That point would have to lie on both sides."
    )


def _witness_lines(meeting: Meeting, row_numbers: Indices, words: Vocabulary) -> list[str]:
    lines = ["", witness_sentence(meeting, row_numbers, words)]
    if 2 < len(meeting.rows) <= _MOST_WITNESS_ROWS:
        rows = [
            [
                str(row_numbers[meeting.rows[at]]),
                words.labels[int(meeting.is_positive[at])],
                number(meeting.weights[at]),
            ]
            for at in np.argsort(~meeting.is_positive, kind="stable")
        ]
        lines += ["", *aligned([["row", words.target, "weight"], *rows])]
    return lines


def _margin_lines(widest: Margin, row_numbers: Indices) -> list[str]:
    support = joined(list(map(str, row_numbers[widest.support])), 12)
    return [
        "The widest-margin boundary:" if widest.is_widest else "The widest boundary that floating point could find:",
        equation_line(widest.hyperplane),
        f"Its margin is {number(widest.margin)}, at {'row' if len(widest.support) == 1 else 'rows'} {support}. "
        f"A perceptron on the raw columns makes at most (R/γ)² = {number(widest.mistake_bound)} mistakes.",
    ]


def _limit_lines(limits: dict[str, str]) -> list[str]:
    meanings = {"+inf": "To +∞", "-inf": "To −∞", "undetermined": "Undetermined", "finite": "Finite"}
    if set(limits.values()) == {"finite"}:
        return ["The maximum-likelihood fit of a logistic regression exists: every estimate is finite."]
    groups = {words: [term for term in limits if limits[term] == limit] for limit, words in meanings.items()}
    listed = [f"  {words}: {joined(terms, 10)}." for words, terms in groups.items() if terms]
    return ["A logistic regression has no maximum-likelihood fit. Its estimates would go:", *listed]


def verdict_paragraphs(
    result: Separability, row_numbers: Indices, words: Vocabulary, asked: Extras
) -> Iterator[list[str]]:
    """Each is worked out only once the one before has been shown."""
    yield [Heading(line) for line in (chance_warning(result), headline(result)) if line]
    if result.certificate is None:
        return
    lines: list[str] = [Heading(rounding_sentence(result)), cause_sentence(result, words)]
    lines = list(filter(None, lines))
    if asked.margin and result.widest:
        lines += ["", *_margin_lines(result.widest, row_numbers)]
    elif result.direction and (result.separable or result.rows_with_a_cause != result.separated_rows):
        lines += ["", "One such boundary, rounded (the proof has every digit):"]
        lines.append(equation_line(result.direction))
    if result.verdict == Verdict.QUASI_COMPLETE:
        numbers = joined(list(map(str, row_numbers[result.separated])), 14)
        lines.append(f"Set apart: {'row' if result.separated_rows == 1 else 'rows'} {numbers}.")
    yield lines
    if not (asked.witness or result.witness_is_quick):
        yield ["", WITNESS_ADVICE]
    elif result.meeting:
        yield _witness_lines(result.meeting, row_numbers, words)
    yield ["", *([f"Redundant, which changes no verdict: {joined(spare)}."] if (spare := _spare(result)) else [])]
    if not (asked.limits or result.limits_are_quick):
        yield ["Add --limits to see where each logistic estimate would go."]
    else:
        yield (
            _limit_lines(result.limits) if result.limits else ["The budget ran out before each term's limit was known."]
        )
    yield [checked_sentence(result.numbers)]


def _spare(result: Separability) -> list[str]:
    return [name for name in result.redundant if name not in result.rounding_columns]


def checked_sentence(numbers: str) -> str:
    exactly = "as typed, in decimals" if numbers == "decimal" else "at their exact binary values"
    return f"The proof has been checked, with the numbers taken {exactly}."


def hyperplane_json(plane: Hyperplane | None) -> dict[str, Any] | None:
    if plane is None:
        return None
    return {
        "intercept": plane.intercept,
        "weights": dict(zip(plane.names, plane.weights.tolist(), strict=True)),
    }


def verdict_json(result: Separability, row_numbers: Indices, words: Vocabulary, asked: Extras) -> dict[str, Any]:
    meeting = result.meeting if asked.witness or result.witness_is_quick else None
    widest = result.widest if asked.margin else None
    is_quasi = result.verdict == Verdict.QUASI_COMPLETE
    return {
        "verdict": result.verdict,
        "reason": result.reason,
        "numbers": result.numbers,
        "separated_rows": result.separated_rows,
        "separated": row_numbers[result.separated].tolist() if is_quasi else None,
        "causes": [cause_clause(cause, result.names, words) for cause in result.causes],
        "hyperplane": hyperplane_json(widest.hyperplane if widest else result.direction),
        "margin": widest and widest.margin,
        "support": widest and row_numbers[widest.support].tolist(),
        "mistake_bound": widest and widest.mistake_bound,
        "witness": meeting and row_numbers[meeting.rows].tolist(),
        "witness_weights": meeting and meeting.weights.tolist(),
        "witness_point": meeting and meeting.point.tolist(),
        "limits": result.limits if asked.limits or result.limits_are_quick else None,
        "redundant": result.redundant,
        "rounding_columns": result.rounding_columns,
        "rounding_rows": result.rounding_row_count,
        "rank": result.rank,
        "chance_separable": result.chance_separable,
    }
