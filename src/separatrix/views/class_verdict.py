"""The proof about several classes, or about a boundary through the origin, in words and as JSON."""

from collections.abc import Iterator
from typing import Any

from separatrix.arrays import Indices
from separatrix.maths.hyperplane import beside_intercept
from separatrix.proofs.certificate import Verdict
from separatrix.proofs.chance import MEANINGLESS_CHANCE
from separatrix.proofs.classes import ClassSeparability
from separatrix.proofs.result import Separability
from separatrix.views.fit_wording import classes_apart_clause
from separatrix.views.lines import Heading, aligned, spaced
from separatrix.views.verdict import WITNESS_ADVICE, Extras, checked_sentence
from separatrix.views.wording import Vocabulary, joined, marked_class, percent, separation_clause


def chance_warning(result: ClassSeparability) -> str:
    if not result.separable or result.chance_separable < MEANINGLESS_CHANCE:
        return ""
    return (
        "Separability may mean little here: with so few rows for each column, a line would separate two classes of "
        f"these sizes for {percent(result.chance_separable)} of all possible labellings."
    )


def headline(result: ClassSeparability, words: Vocabulary) -> str:
    is_line = len(words.labels) == 2
    none = "no line through the origin gets" if is_line else "no linear scores, one for each class, get"
    if result.verdict == Verdict.COMPLETE:
        subject = "a line through the origin" if is_line else "one linear score for each class"
        return f"Complete separation: {subject} gets all {result.rows:,} rows right."
    if result.verdict == Verdict.QUASI_COMPLETE:
        return f"Quasi-complete separation: {none} every row right, but {classes_apart_clause(result, words)}."
    if result.verdict == Verdict.OVERLAP:
        return f"Overlap: {none} every row right, and no row can be set apart without misplacing another."
    return f"Undecided. {result.reason}"


def witness_sentence(result: ClassSeparability, row_numbers: Indices) -> str:
    if not (witness := result.witness):
        return ""
    if len(witness) == 1:
        return f"Row {row_numbers[witness[0]]} is at the origin, so it lies on every such boundary."
    return f"These {len(witness):,} rows alone cannot all be right: {joined(list(map(str, row_numbers[witness])), 14)}."


def apart_sentence(result: ClassSeparability) -> str:
    verdicts = result.against_the_rest
    apart = [marked_class(str(label)) for label, verdict in verdicts.items() if verdict == Verdict.COMPLETE]
    if len(apart) == len(verdicts):
        return "A line sets each class apart from the rest." * bool(verdicts)
    if apart:
        return f"A line sets {joined(apart, 10)} apart from the rest."
    opening = "No line was found that sets" if Verdict.UNDECIDED in verdicts.values() else "No line sets"
    return f"{opening} any one class apart from the rest."


def against_the_rest_cells(result: ClassSeparability) -> list[list[str]]:
    rows = [
        [str(label), each.verdict, "–" if each.separated_rows is None else f"{each.separated_rows:,}"]
        for label, each in result.each_against_the_rest.items()
    ]
    return [["class", "against the rest", "rows set apart"], *rows] if rows else []


def _cause_lines(result: ClassSeparability, words: Vocabulary, most: int = 6) -> list[str]:
    lines = [
        f"For {marked_class(words.labels[number])}: {separation_clause(each, words.against_the_rest(number), 2)}."
        for number, each in enumerate(result.each_against_the_rest.values())
        if isinstance(each, Separability) and each.separated_rows and each.rows_with_a_cause == each.separated_rows
    ]
    return lines[:most]


def class_verdict_paragraphs(
    result: ClassSeparability, row_numbers: Indices, words: Vocabulary, asked: Extras
) -> Iterator[list[str]]:
    yield [Heading(line) for line in (chance_warning(result), headline(result, words)) if line]
    witness = witness_sentence(result, row_numbers) if asked.witness or result.witness_is_quick else WITNESS_ADVICE
    yield [witness] * bool(witness)
    cells = against_the_rest_cells(result)
    exists = "has a" if result.verdict == Verdict.OVERLAP else "has no"
    paragraphs: list[list[str]] = [
        [apart_sentence(result), *_cause_lines(result, words)],
        aligned(cells) if cells else [],
        [f"A logistic regression {exists} maximum-likelihood fit.", checked_sentence(result.numbers)]
        * bool(result.certificate),
    ]
    yield spaced(paragraphs)


def class_verdict_json(
    result: ClassSeparability, row_numbers: Indices, words: Vocabulary, asked: Extras
) -> dict[str, Any]:
    witness = result.witness if asked.witness or result.witness_is_quick else None
    names, found = beside_intercept(words.names), result.coefficients
    scores = {} if found is None else dict(zip(words.labels, found.tolist(), strict=True))
    return {
        "verdict": result.verdict,
        "reason": result.reason,
        "numbers": result.numbers,
        "against_the_rest": result.against_the_rest,
        "separated_rows": result.separated_rows,
        "scores": {label: dict(zip(names, own, strict=True)) for label, own in scores.items()} or None,
        "witness": witness and row_numbers[witness].tolist(),
        "chance_separable": result.chance_separable,
    }
