"""A fitted model's boundary and its figures, as terminal text."""

from collections.abc import Sequence

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import option
from separatrix.maths.hyperplane import Hyperplane
from separatrix.models.evaluation import Evaluation
from separatrix.models.model import Model
from separatrix.tables.quoting import counted
from separatrix.views.fit_wording import copies_sentence
from separatrix.views.lines import Heading, Verbatim, aligned
from separatrix.views.odds_table import fixed
from separatrix.views.wording import Vocabulary, as_column, percent

_RARE = 0.2
_WIDEST_CONFUSION = 75  # characters
_MOST_LISTED_CLASSES = 20


def model_lines(model: Model, words: Vocabulary) -> list[str]:
    """For the perceptron and the network. A logistic fit has its own summary."""
    has_two, network = len(words.labels) == 2, model.network
    subject = (
        f"{words.target} = {words.labels[1]}" if has_two else f"the {len(words.labels):,} classes of {words.target}"
    )
    epochs = counted(model.history.epochs, "epoch")
    if model.kind == "perceptron":
        heading = Heading(f"Perceptron for {subject}, after {epochs}")
        if has_two:
            return [heading, "The boundary:", Verbatim(f"  {model.hyperplane.equation(5, most_terms=12)}")]
        sums = (
            Hyperplane.from_coefficients(own, model.names).equation(4, most_terms=4) for own in model.coefficients.T
        )
        scores = [
            Verbatim(f"  {label}: {own.removesuffix(' = 0')}") for label, own in zip(words.labels, sums, strict=True)
        ]
        return [heading, "The class with the highest score is predicted:", *scores]
    units = " and then ".join(map(str, network.hidden))
    restarts = f" from the best of {model.history.restarts + 1} starts" if model.history.restarts else ""
    return [
        Heading(f"Network for {subject}, after {epochs}{restarts}"),
        f"{counted(model.width, 'input')}, {units} hidden {network.activation} "
        f"{'unit' if network.hidden == (1,) else 'units'}, {counted(len(network.flat), 'weight')}.",
    ]


def held_out_name(evaluation: Evaluation) -> str:
    return f"held out, {evaluation.folds} folds" if evaluation.folds else "test data"


def auc_sentence(evaluation: Evaluation) -> str:
    interval = evaluation.auc_interval
    return f"The AUC is {evaluation.metrics.auc:.3f}" + (
        f" (95% interval {interval[0]:.3f} to {interval[1]:.3f})." if interval else "."
    )


def calibration_sentence(evaluation: Evaluation) -> str:
    if (slope := evaluation.calibration_slope) is None or slope.interval is None:
        return ""
    low, high = slope.interval
    meaning = (
        ": the probabilities are too extreme"
        if high < 1
        else ": the probabilities are not extreme enough"
        if low > 1
        else "; 1 is ideal"
    )
    return f"The calibration slope is {fixed(slope.estimate, 2)} ({fixed(low, 2)} to {fixed(high, 2)}){meaning}."


def _threshold_lines(evaluation: Evaluation, words: Vocabulary) -> list[str]:
    metrics, model = evaluation.metrics, evaluation.model
    shares = {"sensitivity": metrics.sensitivity, "specificity": metrics.specificity, "precision": metrics.precision}
    figures = ", ".join(f"{name} {share:.1%}" for name, share in shares.items() if share is not None)
    lines = [f"At a threshold of {model.threshold:g}: {figures}." if model.has_probabilities else f"It has {figures}."]
    rare = int(evaluation.training_shares.argmin())
    share, found = float(evaluation.training_shares[rare]), (metrics.specificity, metrics.sensitivity)[rare]
    if model.has_probabilities and not model.cut and share < _RARE and found is not None and found < 0.5:
        usual = float(f"{share:.2g}")
        lines.append(
            f"Only {percent(share)} have {as_column(words.target)} = {words.labels[rare]}, so that is seldom the more "
            f"probable class. To find more of them, try {option('threshold', usual if rare else round(1 - usual, 12))}."
        )
    return lines


def metrics_lines(training: Evaluation | None, held_out: Sequence[Evaluation], words: Vocabulary) -> list[str]:
    """Held-out rows, where there are any, get the details."""

    def figures(accuracy: float, *others: float | None) -> list[str]:
        return [f"{accuracy:.2%}", *("–" if value is None else f"{value:.4f}" for value in others)]

    has_two = len(words.labels) == 2
    named = {"training data": training} if training else {}
    named |= {held_out_name(each): each for each in held_out}
    table, earlier = [["", "accuracy", "log loss", "Brier", "AUC" if has_two else "mean AUC"]], None
    for name, each in named.items():
        table.append(
            [name, *figures(each.metrics.accuracy, each.metrics.log_loss, each.metrics.brier, each.metrics.auc)]
        )
        baseline = figures(
            each.metrics.baseline_accuracy, each.metrics.baseline_log_loss, each.metrics.baseline_brier, 0.5
        )
        if baseline == earlier:
            del table[-2]
        table.append([f"  baseline: the large{'r' if has_two else 'st'} class", *(earlier := baseline)])
    lines = aligned(table)
    for name, each in list(named.items())[bool(training and held_out) :]:
        sampling, weights = each.scored.sampling, each.scored.weights
        unit = (
            ""
            if weights is None or (weights == 1).all()
            else ", people"
            if sampling.weights_are_counts
            else ", by weight"
        )
        if has_two and each is not training and each.has_both_classes:
            lines += ["", f"{name.capitalize()}. {auc_sentence(each)} {calibration_sentence(each)}".strip()]
        elif each.folds and each.metrics.auc is None:
            lines += [
                "",
                "Scores are compared only within a fold, and these are too small for an AUC. Use fewer folds.",
            ]
        lines += ["", *aligned(_confusion_cells(name + unit, np.array(each.metrics.confusion), words.labels))]
        lines += _threshold_lines(each, words) if has_two else []
        lines += [copies_sentence(each.copies)] * bool(each.copies)
    if not held_out:
        lines += ["", "Figures on training rows are optimistic. For held-out ones, add --cv 5 or --test FILE."]
    return lines


def _confusion_cells(name: str, counts: Floats, labels: Sequence[str]) -> list[list[str]]:
    """With more classes than fit side by side, each with what it is most often taken for."""
    if len(labels) == 2 or sum(max(len(label), 5) + 2 for label in labels) <= _WIDEST_CONFUSION:
        heading = (
            [name, *(f"predicted {label}" for label in labels)]
            if len(labels) == 2
            else [f"{name}, predicted as", *labels]
        )
        return [
            heading,
            *(
                [f"is {label}", *(f"{count:,.10g}" for count in row)]
                for label, row in zip(labels, counts.round(0 if counts.max() > 1e4 else 2), strict=True)
            ),
        ]
    sizes, wrong = counts.sum(axis=1), counts - np.diag(counts.diagonal())
    shares = np.divide(counts.diagonal(), sizes, out=np.ones(len(sizes)), where=sizes > 0)
    worst = np.sort(np.argsort(shares, kind="stable")[:_MOST_LISTED_CLASSES])
    rows = [
        [f"is {labels[at]}", f"{shares[at]:.1%}", labels[wrong[at].argmax()] * bool(wrong[at].any())]
        for at in worst
        if sizes[at]
    ]
    return [
        [name + f", the {len(worst)} worst classes" * (len(worst) < len(labels)), "right", "most often taken for"],
        *rows,
    ]
