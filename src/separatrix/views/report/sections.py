"""What each section of the report says and shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from separatrix.explain.analysis import Analysis, Basis
from separatrix.explain.terms import MissingTerm
from separatrix.maths.scores import probabilities
from separatrix.proofs.certificate import Verdict
from separatrix.proofs.classes import ClassSeparability
from separatrix.views import answer, class_verdict
from separatrix.views.advice import with_missing_terms
from separatrix.views.plots.boundary import boundary_scene
from separatrix.views.plots.class_proof import class_proof_scene
from separatrix.views.plots.curves import training_scene
from separatrix.views.plots.findings import Predicted, comparison_scene, term_scene
from separatrix.views.plots.forest import forest_scene
from separatrix.views.plots.hidden import hidden_scene
from separatrix.views.plots.products import in_original_columns
from separatrix.views.plots.proof import proof_rows, proof_scene, witness_scene
from separatrix.views.plots.sample import Sample, shortened
from separatrix.views.plots.scene import Scene
from separatrix.views.plots.scorer import Scorer
from separatrix.views.recipe import Step
from separatrix.views.summary import summarise
from separatrix.views.verdict import witness_sentence
from separatrix.views.wording import Vocabulary, joined

# The pictures are small, and a browser smooths the grid.
_MOST_ROWS = 600
_RESOLUTION = 100
_MOST_FOREST_TERMS = 15
_MOST_PROFILED_WORK = 2e7  # rows × terms³. Past this, profile intervals would take longer than the analysis.


@dataclass(frozen=True)
class Section:
    """Empty paragraphs are left out. A table's first row is its heading. The steps repeat its figures."""

    title: str
    paragraphs: Sequence[str]
    scenes: Sequence[Scene] = ()
    table: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    steps: Sequence[Step] = ()


def sections_of(analysis: Analysis) -> list[Section]:
    sample = Sample.of(analysis.dataset, _MOST_ROWS)
    return [
        *_terms(analysis),
        *_comparison(analysis),
        _proof(analysis),
        _boundaries(analysis, sample),
        _odds(analysis, sample.words),
        _training(analysis),
        _hidden_space(analysis, sample),
    ]


def _proof(analysis: Analysis) -> Section:
    result, dataset = analysis.separability, analysis.dataset
    paragraphs, scenes = answer.proof_sentences(analysis), []
    if isinstance(result, ClassSeparability):
        sample = Sample.of(dataset, _MOST_ROWS, keep=np.array(result.witness or [], int))
        paragraphs += [
            class_verdict.witness_sentence(result, dataset.row_numbers),
            class_verdict.apart_sentence(result),
        ]
        scene, cells = class_proof_scene(result, sample, _RESOLUTION), class_verdict.against_the_rest_cells(result)
        return Section("Can a line get every row right?", paragraphs, [scene], cells, steps=[Step("check")])
    if result.separable or (result.witness_is_quick and result.meeting):
        sample = Sample.of(dataset, _MOST_ROWS, keep=proof_rows(result))
        scenes.append(proof_scene(result, sample, dataset.row_numbers))
        if result.meeting:
            paragraphs.append(witness_sentence(result.meeting, dataset.row_numbers, sample.words))
        if result.meeting and result.verdict == Verdict.QUASI_COMPLETE:
            scenes.append(witness_scene(result.meeting, sample, dataset.row_numbers))
    if result.widest:
        paragraphs.append(
            "The picture shows the boundary with the widest margin: the one that keeps farthest from the "
            "nearest rows. Those rows, which hold it in place, are ringed."
        )
    if result.separable is False and analysis.line_is_enough and analysis.has_signal:
        paragraphs.append("That is usual with noisy labels: a line can make mistakes and still be the best model.")
    return Section(
        "Can a line get every row right?",
        paragraphs,
        scenes,
        steps=[Step("check", {"margin": bool(result.widest) or None})],
    )


def _boundaries(analysis: Analysis, sample: Sample) -> Section:
    views = (in_original_columns(Scorer.of(fit.model), sample, analysis.dataset.spec) for fit in analysis.fits.values())
    return Section(
        "Three models side by side",
        [
            "The perceptron and logistic regression draw straight boundaries, and the network can "
            "bend its own. Mistakes are counted here on training rows, so the counts are optimistic."
        ],
        [boundary_scene(*view, resolution=_RESOLUTION) for view in views],
        steps=[Step("fit", options) for options in analysis.models.values()],
    )


def _comparison(analysis: Analysis) -> list[Section]:
    if (comparison := analysis.comparison) is None:
        return []
    how = (
        "Each model is scored on rows that it was not fitted to. Log loss judges its probabilities, and "
        "lower is better. The baseline ignores the columns and always guesses the class share."
    )
    models = (comparison.line, comparison.shrunk_line, comparison.with_terms, comparison.network)
    steps = [Step("fit", {**each.options, "cv": comparison.folds}) for each in models if each]
    table, notes = answer.comparison_cells(comparison), answer.comparison_notes(analysis)
    return [Section("Which predicts new rows best?", [how], [comparison_scene(comparison)], table, notes, steps)]


def _terms(analysis: Analysis) -> list[Section]:
    if not analysis.missing_terms:
        return []
    wider, dataset = analysis.fit_with_terms, analysis.dataset
    if analysis.basis == Basis.PROOF:
        view = in_original_columns(Scorer.of(wider.model), Sample.of(wider.dataset), wider.dataset.spec)
        title = f"With {shortened(joined([term.name for term in analysis.missing_terms]))}"
        scenes = [replace(boundary_scene(*view, resolution=_RESOLUTION), title=title)]
        paragraph = answer.terms_sentence(analysis).removeprefix("Yes. ")
    else:
        chances = [probabilities(fit.model.scores(fit.dataset.X)) for fit in (analysis.fits["logistic"], wider)]

        def scene(term: MissingTerm) -> Scene:
            both = [each[np.isin(dataset.y, term.pair)][:, term.pair] + 1e-300 for each in chances]
            found = term_scene(
                term, dataset.pair(*term.pair), Predicted(*(each[:, 1] / each.sum(axis=1) for each in both))
            )
            among = f" Only rows of {' and '.join(dataset.classes[list(term.pair)].astype(str))} are shown."
            return replace(found, caption=found.caption + among * (len(dataset.classes) > 2))

        scenes = list(map(scene, analysis.missing_terms))
        paragraph = (
            "Each term is tested beside those before it, and its p-value allows for the number that were tried. "
            "A category is tested with all its levels at once. The wider line is the line with all these terms."
        )
    step = Step("fit", with_missing_terms(analysis))
    return [
        Section(
            "What the line is missing", [paragraph], scenes, answer.terms_cells(analysis), steps=[Step("analyze"), step]
        )
    ]


def _odds(analysis: Analysis, words: Vocabulary) -> Section:
    is_quick = len(analysis.dataset.y) * (len(words.names) + 1) ** 3 <= _MOST_PROFILED_WORK
    summary = summarise(analysis.fits["logistic"], "auto" if is_quick else "wald")
    paragraphs = [
        f"{summary.title}. An odds ratio above 1 makes that outcome more likely, with the other terms fixed.",
        "The line is missing something, so its odds ratios can mislead." * bool(analysis.missing_terms),
        "No signal was shown in the columns as a whole, so one small p-value may be chance."
        * (not analysis.has_signal),
        *summary.notes,
    ]
    # The question of signal has its own test, above.
    notes = replace(summary, inference=replace(summary.inference, null_test=None)).footnotes()
    if is_rough := summary.inference.intervals == "wald" and not is_quick:
        notes.append("Wald's intervals are quick, but can be too narrow, above all on separated rows.")
    cells = summary.cells()
    kept = [at for at, heading in enumerate(cells[0]) if heading not in ("estimate", "std. error")]
    table = [[row[at] for at in kept] for row in cells]
    has_odds = any(
        row.coefficient and row.coefficient.position and row.has_odds for row in summary.rows(_MOST_FOREST_TERMS)
    )
    scenes = [forest_scene(summary, _MOST_FOREST_TERMS)] if has_odds else []
    return Section(
        "Odds ratios", paragraphs, scenes, table, notes, [Step("fit", {"intervals": "wald" if is_rough else None})]
    )


def _training(analysis: Analysis) -> Section:
    scenes = [
        replace(
            training_scene(fit.model, fit.dataset.rows.class_shares),
            title=Scorer.of(fit.model).name,
            caption=analysis.diagnoses[kind].message,
        )
        for kind, fit in analysis.fits.items()
    ]
    return Section(
        "How training went", ["These are the three models above, on their training rows, with no term added."], scenes
    )


def _hidden_space(analysis: Analysis, sample: Sample) -> Section:
    network = analysis.fits["mlp"].model.network
    paragraphs = [
        "Each hidden unit gives every row a new coordinate. The network's output is a plain logistic "
        "regression on those coordinates, so among them its boundary is straight.",
        "Training moves the rows until that straight boundary serves them as well as it can.",
    ]
    return Section("Inside the network", paragraphs, [hidden_scene(network, sample, _RESOLUTION)])
