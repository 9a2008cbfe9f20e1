"""An analysis in a few sentences and two tables, for the terminal and the report, and as JSON."""

from dataclasses import asdict
from typing import Any

from separatrix.errors import option
from separatrix.explain.analysis import Analysis, Basis
from separatrix.explain.comparison import Comparison, Contender, Gain
from separatrix.explain.terms import MOST_TERMS, WIDEST, MissingTerm
from separatrix.proofs.classes import ClassSeparability
from separatrix.tables.quoting import counted
from separatrix.views import class_verdict
from separatrix.views.advice import next_step
from separatrix.views.fewest import counted_as, fewest_json, fewest_sentence
from separatrix.views.fit_wording import copies_sentence
from separatrix.views.lines import Heading, Verbatim, aligned, spaced
from separatrix.views.odds_table import p_equals, p_text
from separatrix.views.recipe import Recipe
from separatrix.views.verdict import cause_sentence, chance_warning, headline, rounding_sentence
from separatrix.views.wording import Vocabulary, joined, marked, marked_class, number, percent

_FORMS = {"square": "the square of", "log": "the logarithm of", "spline": "a curve in"}


def term_text(term: MissingTerm) -> str:
    """Where columns have numbers for names, 3*4 would pass for twelve."""
    if not any(map(str.isdecimal, term.columns)):
        return f"'{term.name}'"
    columns = " times ".join(map(marked, term.columns))
    return f"{_FORMS[term.form]} {columns}" if term.form in _FORMS else columns


def answer(analysis: Analysis) -> str:
    """The headline."""
    if not (leaks := analysis.leaks):
        return line_answer(analysis)
    verb = "alone decides" if len(leaks) == 1 else "each alone decide"
    return f"Check for a leak: {joined(list(map(marked, leaks)))} {verb} {marked(analysis.dataset.target)}."


def line_answer(analysis: Analysis) -> str:
    given, terms = analysis.dataset.options.terms, joined(list(map(term_text, analysis.missing_terms)), 3)
    line = "A line with " + joined([f"'{term}'" for term in given], 3) if given else "A line"
    if analysis.basis == Basis.PROOF:
        if analysis.line_is_enough:
            return f"{line} is enough: it gets every row right."
        return f"{line} is not enough: {f'it is missing {terms}' if terms else 'none gets every row right'}."
    if not analysis.has_signal:
        return "No signal was shown: these rows cannot tell whether the columns predict the label."
    if analysis.line_is_enough:
        verdict = f"is enough for prediction, although it is missing {terms}" if terms else "is enough"
        verdict += ", as far as these rows show" * (not terms and not analysis.is_separable_beyond_chance)
    else:
        verdict = f"is not enough: it is missing {terms}" if terms else "is not enough"
    if (comparison := analysis.comparison) is None:
        return f"{line} {verdict}."
    if len(analysis.dataset.classes) > 2:
        return f"{line} {verdict}. It gets {percent(comparison.line.metrics.accuracy)} of held-out rows right."
    auc = comparison.line.metrics.auc
    return f"{line} {verdict}." + ("" if auc is None else f" Its AUC on held-out rows is {auc:.2f}.")


def signal_sentence(analysis: Analysis) -> str:
    signal, comparison = analysis.signal, analysis.comparison
    tested = "the best single column" if signal.is_too_wide else "the columns"
    test = f"test of {tested} gives {p_equals(signal.p_value)}"
    if signal.is_shown:
        is_weak = comparison is not None and comparison.line.over_baseline.mean <= 0
        return f"Yes. A {test}." + " But it is too weak for the line to beat the baseline's log loss." * is_weak
    if comparison and comparison.line.over_baseline.is_clear:
        return "Yes. On held-out rows, the line predicts clearly better than the baseline."
    if analysis.is_separable_beyond_chance:
        return "Yes. A line separates the classes, and with this many rows that is no accident."
    if analysis.has_signal:
        return f"Yes, although a line does not show it: a {test}."
    size = f"an odds ratio of up to {number(signal.detectable_odds_ratio, 3)} for one standard deviation of a column"
    missed = "Even a very strong effect" if signal.detectable_odds_ratio > 20 else size.capitalize()
    held_out = ", and no model predicts clearly better than the baseline" * bool(comparison)
    return f"These rows cannot tell. A {test}{held_out}. {missed} could easily have been missed."


def terms_sentence(analysis: Analysis) -> str:
    if (search := analysis.search) is None:
        if analysis.separability.separable:
            return "No term can be tested, because the line already gets every row right."
        if analysis.basis == Basis.PROOF and len(analysis.dataset.classes) > 2:
            return "Terms were not searched: with so few rows, that is done for two classes only."
        return f"Terms were not searched: that is done for up to {WIDEST:,} columns."
    tried, found = f"{search.tried:,} tried", len(search.terms)
    if analysis.basis == Basis.NEIGHBOURS:
        return (
            "Yes. It makes the same errors on neighbouring rows far more often than chance allows. No simple term "
            f"describes that pattern ({tried}). Rows that belong together can look like this: see {option('group')}."
        )
    if not search.tried:
        said = "These columns have no product or curve that could be tested."
    elif not found:
        outcome = "makes the rows separable" if analysis.basis == Basis.PROOF else "passes its test"
        said = f"No product, square, logarithm or spline {outcome} ({tried})."
    elif analysis.basis == Basis.PROOF:
        said = f"Yes. Adding {joined(list(map(term_text, search.terms)))} makes the rows separable."
    else:
        passing = "one passes its test" if found == 1 else f"{found} pass their tests"
        said = f"Yes. Of the products and curves ({tried}), {passing}."
        said += " The search stops at that many." * (found == MOST_TERMS)
    if search.too_large:
        said += f" Not tried: {counted(search.too_large, 'product')} with too many levels for these rows."
    if len(analysis.dataset.classes) > 2:
        said += " The search is among the pairs of classes that the line is least sure about."
    elif search.rows < len(analysis.dataset.y):
        said += f" The search uses a sample of {search.rows:,} rows."
    return said


def _signed(value: float) -> str:
    return f"{'−' if round(value, 4) < 0 else '+'}{abs(value):.4f}"


def _gain_text(gain: Gain) -> str:
    return f"{_signed(gain.mean)} ({' to '.join(map(_signed, gain.interval))})"


def _change(contender: Contender, comparison: Comparison) -> str:
    return f"lowers the log loss from {comparison.line.metrics.log_loss:#.3g} to {contender.metrics.log_loss:#.3g}"


def prediction_sentence(analysis: Analysis) -> str:
    if analysis.basis == Basis.PROOF:
        return "These rows are a whole truth table, or too few to hold any out, so the answer comes from the proof."
    if (comparison := analysis.comparison) is None:
        return "That was not measured: one class has too few rows, or groups, to hold any out."
    network, wider = comparison.network, comparison.with_terms
    if network.over_line.is_clear:
        said = f"a small network {_change(network, comparison)}."
        said += " That is still not clearly better than the baseline." * (not network.over_baseline.is_clear)
        said += " But a line whose weights are shrunk comes close to that." * bool(comparison.shrunk_line)
    elif network.over_line.interval[0] > 0:
        said = "a small network gains too little to matter."
    else:
        said = "no small network is clearly better than the line."
    if wider is None:
        return f"On held-out rows, {said}"
    if analysis.terms_help:
        doubt = " These rows are too few to say how large that gain is." * (wider.over_line.interval[0] <= 0)
        effect = f"{_change(wider, comparison)}.{doubt}"
    else:
        effect = "gains little." if wider.over_line.mean > 0 else "does no better."
    return f"On held-out rows, the wider line, which has what is missing, {effect} {said[0].upper()}{said[1:]}"


def network_sentence(analysis: Analysis) -> str:
    units = analysis.hidden_units
    if analysis.line_is_enough:
        return ""
    if analysis.smallest and analysis.smallest.is_minimal:
        return f"A network with {units} hidden units gets every row right. That is minimal: one unit draws a line."
    if analysis.smallest:
        return f"The smallest network found that gets every row right has {units} hidden units."
    if analysis.basis in (Basis.PROOF, Basis.NEIGHBOURS) and len(analysis.dataset.classes) == 2:
        return "No network that gets every row right was found within the budget."
    if not (analysis.comparison and analysis.comparison.network.over_line.is_clear):
        return ""
    return f"Of the networks tried, the smallest that comes close to the best network has {units} hidden units."


def confusion_sentence(analysis: Analysis) -> str:
    rows, labels = "held-out" if analysis.comparison else "training", Vocabulary.of(analysis.dataset).labels
    if not analysis.confused_pairs:
        return f"None: it gets every {rows} row right."
    pairs = "; ".join(
        f"{' and '.join(marked_class(labels[at]) for at in pair.classes)} ({percent(pair.error)})"
        for pair in analysis.confused_pairs
    )
    said = f"Most often {pairs}. That is the share of each pair's {rows} rows that are taken for the other class."
    verdicts = {pair.verdict for pair in analysis.confused_pairs}
    these = "each of these pairs" if len(analysis.confused_pairs) > 1 else "this pair"
    if verdicts == {"complete"}:
        return f"{said} A line does separate the available rows of {these}, so more rows may help."
    return said + f" It is proved for {these} that no line separates it." * verdicts.isdisjoint(
        {"complete", "undecided"}
    )


def findings(analysis: Analysis) -> dict[str, str]:
    """Each question with its answer."""
    prediction = " ".join(filter(None, [prediction_sentence(analysis), network_sentence(analysis)]))
    if analysis.basis == Basis.PROOF:
        signal = {} if analysis.has_signal else {"Is there signal?": signal_sentence(analysis)}
        terms = {} if analysis.line_is_enough else {"Is the line missing something?": terms_sentence(analysis)}
        return {"How is that known?": prediction} | terms | signal
    return {
        **(
            {"Which classes does the line confuse?": confusion_sentence(analysis)}
            if len(analysis.dataset.classes) > 2
            else {}
        ),
        "Is there signal?": signal_sentence(analysis),
        "Is the line missing something?": terms_sentence(analysis),
        "Does anything predict better?": prediction,
    }


def leak_sentence(analysis: Analysis) -> str:
    why = "A column is a leak if it is made from the label, or is not known when a prediction is needed."
    return f"{why} With all the columns included: {line_answer(analysis)}" if analysis.leaks else ""


def terms_cells(analysis: Analysis) -> list[list[str]]:
    """The heading, then a row for each missing term."""
    rows = [
        [term.name, str(term.df), number(term.gain, 3), p_text(term.p_value)]
        for term in analysis.missing_terms
        if term.p_value is not None
    ]
    return [["missing term", "df", "fall in training log loss", "corrected p-value"], *rows] if rows else []


def contenders(comparison: Comparison) -> dict[str, Contender]:
    named = {
        "baseline": comparison.baseline,
        "line": comparison.line,
        "shrunk line": comparison.shrunk_line,
        "wider line": comparison.with_terms,
        f"network of {comparison.network_units} units": comparison.network,
    }
    return {name: contender for name, contender in named.items() if contender}


def comparison_cells(comparison: Comparison) -> list[list[str]]:
    """The heading, then a row for each model."""
    rows = [[f"held out, {comparison.folds} folds", "accuracy", "AUC", "log loss", "gain over the line (99% interval)"]]
    for name, each in contenders(comparison).items():
        figures = [
            f"{each.metrics.accuracy:.2%}",
            "–" if each.metrics.auc is None else f"{each.metrics.auc:.4f}",
            f"{each.metrics.log_loss:.4f}",
        ]
        rows.append([name, *figures, "" if name == "line" else _gain_text(each.over_line)])
    return rows


def comparison_notes(analysis: Analysis) -> list[str]:
    if (comparison := analysis.comparison) is None:
        return []
    wider = "The wider line's terms were chosen on all the rows, so its figures are a little optimistic."
    return [
        *(
            f"To save time, the {name} is fitted with a penalty: {option(key, each.options[key])}."
            for name, each in contenders(comparison).items()
            for key in ("C", "method")
            if name in ("line", "wider line") and key in each.options and len(analysis.dataset.classes) == 2
        ),
        *["The line has one linear score for each class. The AUC is the mean over each class against the rest."]
        * (len(analysis.dataset.classes) > 2),
        *[wider] * bool(comparison.with_terms),
        *["Each row counts by its weight."] * (analysis.dataset.weights is not None),
        *[copies_sentence(comparison.copies)] * bool(comparison.copies),
    ]


def proof_sentences(analysis: Analysis) -> list[str]:
    result, words = analysis.separability, Vocabulary.of(analysis.dataset)
    if isinstance(result, ClassSeparability):
        said = class_verdict.chance_warning(result), class_verdict.headline(result, words)
        return list(filter(None, said))
    noun, fewest = "line" * (len(words.names) > 2), analysis.fewest_errors
    sentences = [
        chance_warning(result),
        headline(result, noun),
        rounding_sentence(result),
        cause_sentence(result, words),
    ]
    return list(
        filter(None, [*sentences, fewest_sentence(fewest, counted_as(analysis.dataset), noun) if fewest else ""])
    )


def answer_lines(analysis: Analysis, recipe: Recipe) -> list[str]:
    terms, (advice, step) = terms_cells(analysis), next_step(analysis)
    paragraphs: list[list[str]] = [
        [Heading(answer(analysis)), leak_sentence(analysis)],
        [f"Next: {advice} {recipe.note}".strip(), Verbatim(f"  {recipe.text(step)}")],
        [f"{question} {finding}" for question, finding in findings(analysis).items()],
        aligned(terms) if terms else [],
        [*aligned(comparison_cells(analysis.comparison)), *comparison_notes(analysis)] if analysis.comparison else [],
        proof_sentences(analysis),
    ]
    return spaced(paragraphs)[1:]


def answer_json(analysis: Analysis, recipe: Recipe) -> dict[str, Any]:
    comparison, terms, dataset = analysis.comparison, analysis.missing_terms, analysis.dataset
    return {
        "answer": answer(analysis),
        "next_command": recipe.text(next_step(analysis)[1]),
        "verdict": analysis.separability.verdict,
        "chance_separable": analysis.separability.chance_separable,
        "fewest_errors": analysis.fewest_errors and fewest_json(analysis.fewest_errors, dataset.row_numbers),
        "line_is_enough": analysis.line_is_enough,
        "has_signal": analysis.has_signal,
        "signal_test": asdict(analysis.signal),
        "basis": analysis.basis.value,
        "leaks": analysis.leaks,
        "missing_terms": [term.name for term in terms],
        "term_gains": {term.name: {"gain": term.gain, "df": term.df, "p_value": term.p_value} for term in terms},
        "hidden_units": analysis.hidden_units,
        "hidden_units_are_minimal": analysis.line_is_enough or bool(analysis.smallest and analysis.smallest.is_minimal),
        "confused_pairs": [
            {"classes": [str(dataset.classes[at]) for at in pair.classes], "error": pair.error, "verdict": pair.verdict}
            for pair in analysis.confused_pairs
        ],
        "comparison": comparison and _comparison_json(comparison) | {"rows": len(dataset.y)},
    }


def _comparison_json(comparison: Comparison) -> dict[str, Any]:
    document: dict[str, Any] = asdict(comparison) | {"network_units": comparison.network_units}
    for name, each in vars(comparison).items():
        if isinstance(each, Contender):
            document[name]["metrics"] = each.metrics.to_json()
    return document
