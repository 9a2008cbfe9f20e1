"""Why a fit is what it is: separated classes, substitutes for maximum likelihood, and redundant columns."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError, option
from separatrix.inference.estimate import Estimate, Separation, WhyRidge
from separatrix.matrix.stats import ColumnStats
from separatrix.models.design_checks import are_matched_sets
from separatrix.models.fitting import Fit, SeparatedError
from separatrix.proofs.certificate import Verdict
from separatrix.proofs.classes import ClassSeparability
from separatrix.tables.dataset import Dataset
from separatrix.tables.levels import is_usual_scale, level_key, sort_key
from separatrix.tables.quoting import counted
from separatrix.views.wording import (
    Vocabulary,
    cause_clauses,
    joined,
    marked,
    marked_class,
    number,
    separation_clause,
)


def classes_apart_clause(result: ClassSeparability, words: Vocabulary) -> str:
    """Which classes the proof's scores set apart, for a verdict of complete or quasi-complete."""
    labels, shares = list(map(marked_class, words.labels)), result.separated_shares
    if len(labels) == 2:
        whom = "the classes completely" if result.separable else counted(result.separated_rows or 0, "row")
        return f"a line through the origin separates {whom}"
    if result.separable:
        return f"linear scores separate {joined(labels)} completely"
    apart, partly = np.minimum(shares, shares.T) == 1, np.maximum(shares, shares.T) > 0
    alone = apart.sum(axis=1) == len(labels) - 1
    clauses = []
    if alone.any():
        verb = "is" if alone.sum() == 1 else "are each"
        clauses.append(
            f"{joined([labels[at] for at in np.flatnonzero(alone)])} {verb} separated from all the other classes"
        )
    for pairs, opening in ((apart, "a line separates"), (partly & ~apart, "a line sets some rows apart in")):
        found = np.argwhere(np.triu(pairs & ~alone & ~alone[:, None]))
        link = "from" if pairs is apart else "against"
        clauses += [f"{opening} {joined([f'{labels[a]} {link} {labels[b]}' for a, b in found], 3)}"] * bool(len(found))
    return "; ".join(clauses)


def _one_column_clause(result: ClassSeparability, words: Vocabulary) -> str:
    """Where no two classes are apart, the cause is mostly a rare level."""
    if (np.minimum(result.separated_shares, result.separated_shares.T) == 1).any() or not (
        found := result.first_class_with_causes
    ):
        return ""
    return "; ".join(cause_clauses(found[1], result.names or words.names, words.against_the_rest(found[0])))


def no_maximum_clause(separation: Separation, words: Vocabulary) -> str:
    if separation.proof is None:
        words = words if separation.against_the_rest is None else words.against_the_rest(separation.against_the_rest)
        because = "; ".join(cause_clauses(separation.causes, words.names, words))
    elif separation.proof.verdict == Verdict.UNDECIDED:
        return "It could not be settled whether a maximum-likelihood fit exists"
    elif isinstance(separation.proof, ClassSeparability):
        because = _one_column_clause(separation.proof, words) or classes_apart_clause(separation.proof, words)
    else:
        because = separation_clause(separation.proof, words)
    return f"No maximum-likelihood fit exists, because {because}"


def substitute_sentence(fit: Fit) -> str:
    """Why this is not the maximum-likelihood fit. Empty if it is, or if it was asked for."""
    if (estimate := fit.estimate) is None or not (estimate.separation or estimate.why_ridge or estimate.has_few_rows):
        return ""
    words = Vocabulary.of(fit.dataset)
    separation, terms = estimate.separation, counted(len(words.names), "term")
    if estimate.has_few_rows:
        return (
            f"This is Firth's estimate, because maximum likelihood is biased with so few rows for each of {terms}. "
            f"For prediction alone, {option('method', 'ridge')} is usually better."
        )
    if separation and estimate.why_ridge is None:
        return f"{no_maximum_clause(separation, words)}. So this is Firth's estimate, which stays finite."
    if separation and len(words.labels) > 2:
        only = f"the only {option('method')} that stays finite with several classes"
        return f"{no_maximum_clause(separation, words)}. So this is a tuned ridge fit, {only}."
    name = "Firth's estimate" if separation else "maximum likelihood"
    if estimate.left_out_losses:
        plain, ridge = estimate.left_out_losses
        why = f"{name} predicts new rows much worse (estimated log loss {plain:.3g} against {ridge:.3g})"
    elif estimate.why_ridge == WhyRidge.FEW_ROWS:
        size, smaller = (
            round(estimate.objective.rows.smaller_class),
            "smaller" if len(words.labels) == 2 else "smallest",
        )
        amount = counted(size, "row") if fit.dataset.weights is None else f"weight of {size:,}"
        why = f"{terms} are too many for the {amount} of the {smaller} class"
    else:
        why = f"{terms} are too many for {name}"
    before = f"{no_maximum_clause(separation, words)}. " if separation else ""
    return f"{before}This is a tuned ridge fit, because {why}; {option('method')} chooses another."


def describe_averaged_levels(fit: Fit, words: Vocabulary) -> str:
    names = [
        ("the reference level of " if level.is_reference else "") + marked(words.names[level.position - 1])
        for level in fit.model.averaged_levels
    ]
    if not names:
        return ""
    return (
        f"Too rare to estimate, and scored as the average level in predictions: {joined(names)}. "
        f"With {option('method', 'firth')}, predictions use the estimates below."
    )


def describe_ordered_target(dataset: Dataset) -> str:
    keys = [level_key(str(label)) for label in dataset.classes]
    if len(keys) > 2 and (dataset.report.has_ordered_target or is_usual_scale(keys)):
        return "The classes have an order, which this model does not use. An ordinal (proportional odds) model would."
    if len(keys) > 2 and all(np.isfinite(sort_key(key)[0]) for key in keys):
        return "The classes are numbers, but this model does not use their order."
    return ""


def describe_matched_groups(dataset: Dataset) -> str:
    groups = dataset.sampling.groups
    if groups is None or not dataset.report.group or dataset.report.trials or len(dataset.classes) > 2:
        return ""
    if not are_matched_sets(np.bincount(groups, dataset.y) * 1.0, np.bincount(groups) * 1.0):
        return ""
    return (
        "Each group has the same number of cases, as matched sets do. These odds ratios ignore the matching, which "
        "can bias them towards 1. Conditional logistic regression uses it."
    )


def copies_sentence(copies: int, subject: str = "The table") -> str:
    return (
        f"{subject} holds {copies:,} {'copy' if copies == 1 else 'copies'} of other rows, far more than chance "
        "would give. Each shares a fold with its original."
    )


def dead_columns_sentence(stats: ColumnStats, words: Vocabulary) -> str:
    if not (dead := [words.names[column] for column in np.flatnonzero(stats.is_negligible).tolist()]):
        return ""
    return (
        f"No prediction depends on {joined(list(map(marked, dead)))}: the other columns vary over 100,000 times as "
        "much, so this is taken as rounding error. If it is a tiny unit, rescale it."
    )


def redundancy_sentences(estimate: Estimate, words: Vocabulary, most: int = 8) -> list[str]:
    combinations = [(words.names[position - 1], combination) for position, combination in estimate.redundant.items()]
    sentences = [
        f"Left out as redundant: {marked(name)}, which equals {_formula(each, words)}."
        for name, each in combinations[:most]
    ]
    if len(combinations) > most:
        sentences.append(f"Also left out as redundant: {joined([marked(name) for name, _ in combinations[most:]])}.")
    return sentences


def _formula(combination: Floats, words: Vocabulary, most: int = 8) -> str:
    used = np.flatnonzero(combination[1:]).tolist()
    if not len(used):
        return f"{number(combination[0], 6)} on every row"
    if len(used) > most:
        return f"a combination of {joined([marked(words.names[column]) for column in used])}"
    parts = [(combination[0], number(abs(combination[0]), 6))] if combination[0] else []
    for column in used:
        factor, name = number(abs(combination[column + 1]), 6), marked(words.names[column])
        parts.append((combination[column + 1], name if factor == "1" else f"{factor}·{name}"))
    text = " ".join(f"{'−' if value < 0 else '+'} {part}" for value, part in parts)
    return text[2:] if text[0] == "+" else f"−{text[2:]}"


@contextmanager
def naming_the_separation(dataset: Dataset) -> Iterator[None]:
    try:
        yield
    except SeparatedError as error:
        instead = (
            f"{option('method', 'firth' if len(dataset.classes) == 2 else 'ridge')} gives an estimate that stays finite"
        )
        raise InputError(f"{no_maximum_clause(error.separation, Vocabulary.of(dataset))}. {instead}.") from None
