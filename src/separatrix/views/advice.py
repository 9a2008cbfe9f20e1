"""The one thing to do after reading the answer."""

from separatrix.explain.analysis import Analysis
from separatrix.tables.derived_terms import terms_without
from separatrix.views.recipe import Step
from separatrix.views.wording import joined, marked


def with_missing_terms(analysis: Analysis) -> dict[str, tuple[str, ...]]:
    return {"terms": (*analysis.dataset.options.terms, *(term.name for term in analysis.missing_terms))}


def next_step(analysis: Analysis) -> tuple[str, Step]:
    """A sentence, and the step that it asks for."""
    dataset, leaks, comparison = analysis.dataset, analysis.leaks, analysis.comparison
    if leaks and len(leaks) < len(dataset.spec.variables):
        terms = terms_without(leaks, dataset.options.terms, dataset.spec)
        step = Step("analyze", {"drop": (*dataset.options.drop, *leaks), "terms": terms})
        return f"Analyse again without {joined(list(map(marked, leaks)))}.", step
    if group := dataset.report.possible_group:
        others = tuple(name for name in dataset.options.categorical if name != group)
        sentence = (
            f"The values of {marked(group)} repeat, and this answer takes every row as independent. "
            "If rows with the same value belong together, analyse again with them as groups."
        )
        return sentence, Step("analyze", {"group": group, "categorical": others})
    wider = comparison.with_terms if comparison else None
    network_wins = bool(comparison and wider and comparison.network_over_terms_is_clear)
    if analysis.missing_terms and (wider is None or wider.over_line.mean > 0) and not network_wins:
        these = "this term" if len(analysis.missing_terms) == 1 else "these terms"
        return f"Fit the line with {these}, and read its odds ratios.", Step("fit", with_missing_terms(analysis))
    if analysis.network:
        return "Fit the small network.", Step("fit", analysis.network)
    if not analysis.line_is_enough:
        return "See the rows that no line can separate.", Step("check")
    if not analysis.has_signal:
        return "Collect more rows, or other columns. Until then, read any one estimate with care.", Step("fit")
    return "Fit the line, and read its odds ratios.", Step("fit")
