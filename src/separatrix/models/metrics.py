"""How well scores match labels, beside what ignoring the columns would achieve."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.arrays import Floats, Indices, Labels, Mask
from separatrix.maths.scores import baseline_scores, class_numbers, log_probabilities, losses, predicted, slopes


@dataclass(frozen=True)
class Metrics:
    """Rows count by their weights. The baseline always guesses the training rows' class shares."""

    accuracy: float
    log_loss: float | None
    auc: float | None  # with several classes, the mean over each against the rest
    confusion: list[list[float]]  # a row for each true class, and a column for each predicted one
    baseline_accuracy: float
    baseline_log_loss: float
    brier: float | None  # the mean squared error of the probability; with several classes, summed over them
    baseline_brier: float

    def _share(self, label: int, of_predicted: bool = False) -> float | None:
        counts = self.confusion
        whole = sum(row[label] for row in counts) if of_predicted else sum(counts[label])
        return counts[label][label] / whole if whole and len(counts) == 2 else None

    @property
    def sensitivity(self) -> float | None:
        """The share of the positive rows that are predicted positive."""
        return self._share(1)

    @property
    def specificity(self) -> float | None:
        """The share of the negative rows that are predicted negative."""
        return self._share(0)

    @property
    def precision(self) -> float | None:
        """The share of the positive predictions that are right."""
        return self._share(1, of_predicted=True)

    def to_json(self) -> dict[str, Any]:
        document = dict(vars(self))
        if len(self.confusion) == 2:
            names = ("true_negatives", "false_positives", "false_negatives", "true_positives")
            document["confusion"] = dict(zip(names, (*self.confusion[0], *self.confusion[1]), strict=True))
            document |= {name: getattr(self, name) for name in ("sensitivity", "specificity", "precision")}
        return document


def measure(
    scores: Floats,
    y: Labels,
    weights: Floats | None,
    training_shares: Floats,
    are_log_odds: bool = True,
    cut: float = 0.0,
    *,
    auc: float | None = None,
) -> Metrics:
    """`cut` is the score from which the positive class is predicted. `auc` depends on folds, so it is given."""
    weights, count = np.ones(len(y)) if weights is None else weights, len(training_shares)
    total, pairs = float(weights.sum()), count * class_numbers(y).astype(np.int64) + predicted(scores - cut)
    confusion = np.bincount(pairs, weights, minlength=count**2).reshape(count, count)
    shares, baseline = confusion.sum(axis=1) / total, baseline_scores(training_shares)[None]
    return Metrics(
        accuracy=float(np.trace(confusion)) / total,
        log_loss=float(weights @ losses(scores, y)) / total if are_log_odds else None,
        auc=auc,
        confusion=confusion.astype(float).tolist(),
        baseline_accuracy=float(shares[int(predicted(baseline)[0])]),
        baseline_log_loss=-float(log_probabilities(baseline)[0] @ shares),
        brier=float(weights @ compute_squared_errors(scores, y)) / total if are_log_odds else None,
        baseline_brier=float(shares @ compute_squared_errors(np.repeat(baseline, count, axis=0), np.arange(count))),
    )


def compute_squared_errors(scores: Floats, y: Labels) -> Floats:
    """Return each row's Brier score. As in scikit-learn, two classes count one column of probabilities."""
    return np.asarray((slopes(scores, y) ** 2).reshape(len(y), -1).sum(axis=1))


def weights_by_score(scores: Floats | Indices, y: Mask, weights: Floats) -> tuple[Indices, Floats, Floats]:
    """Each row's rank among the distinct scores, and the weight of the negative and of the positive rows at each."""
    ranks = np.unique(scores, return_inverse=True)[1]
    return ranks, np.bincount(ranks, weights * ~y) * 1.0, np.bincount(ranks, weights * y) * 1.0
