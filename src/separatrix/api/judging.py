"""`separatrix.evaluate` and `separatrix.compare`."""

from typing import Any

import numpy as np

from separatrix.errors import InputError
from separatrix.estimators.base import Classifier
from separatrix.estimators.logistic import LogisticRegression
from separatrix.estimators.training_record import are_weights_ambiguous
from separatrix.explain.columns import compare_nested
from separatrix.matrix.inputs import in_one_order, row_weights, sampling_of
from separatrix.models.evaluation import Evaluation
from separatrix.tables.dataset import Dataset
from separatrix.tables.quoting import printable
from separatrix.views.model_comparison import ModelComparison
from separatrix.views.performance import metrics_lines
from separatrix.views.wording import Vocabulary


class HeldOut:
    """A model's figures on rows that it has not seen. It prints as a table; `plot_roc` and `plot_calibration` draw it.

    It has `accuracy`, `log_loss`, `brier`, `auc`, `auc_interval`, `calibration_slope`, `sensitivity`, `specificity`,
    `precision` and `confusion`.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, metrics, slope = evaluation, evaluation.metrics, evaluation.calibration_slope
        self.accuracy, self.auc = metrics.accuracy, metrics.auc
        self.log_loss, self.brier = metrics.log_loss, metrics.brier
        self.sensitivity, self.specificity, self.precision = metrics.sensitivity, metrics.specificity, metrics.precision
        self.confusion, self.auc_interval = np.array(metrics.confusion), evaluation.auc_interval
        self.calibration_slope = slope.estimate if slope else None

    def to_dict(self) -> dict[str, Any]:
        """The figures, as in the JSON of `separatrix fit`."""
        return self.evaluation.to_json()

    def __repr__(self) -> str:
        model = self.evaluation.model
        words = Vocabulary(model.names, model.target, tuple(map(str, model.classes)))
        return "\n".join(map(printable, metrics_lines(None, [self.evaluation], words)))


def evaluate(
    model: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, weight_type: str | None = None
) -> HeldOut:
    """How a fitted estimator does on these rows, which it should not have seen.

    `weight_type` is "frequency" or "sampling", and by default that of the estimator. Integer weights need one.
    """
    if not isinstance(model, Classifier):
        raise InputError(f"evaluate needs one of separatrix's estimators, not {type(model).__name__}.")
    X, y, sample_weight, groups = in_one_order(X, y, sample_weight, groups)
    numbers = model._validate_new_rows(X)
    labels, is_known = model._get_single().encode_labels(y)
    if len(labels) != numbers.shape[0] or not is_known.all():
        raise InputError(f"y must hold one of {model.classes_.tolist()} for each of X's {numbers.shape[0]:,} rows.")
    weights = row_weights(sample_weight, len(labels))
    weight_type = weight_type or getattr(model, "weight_type", None)
    if are_weights_ambiguous(weights, weight_type):
        raise InputError(
            "sample_weight holds integers, and the intervals depend on their meaning. Pass weight_type='frequency' "
            "if a weight of 3 is three observed rows, or weight_type='sampling' for survey or importance weights."
        )
    rows = Dataset(
        numbers,
        labels,
        weights,
        model.model_.classes,
        sampling=sampling_of(weights, weight_type, groups, len(labels)),
    )
    totals = np.bincount(labels, weights, len(model.classes_))
    return HeldOut(Evaluation.on(model.model_, rows, totals / totals.sum()))


def compare(first: Any, second: Any) -> ModelComparison:
    """The test of two nested logistic regressions on the same rows: by the likelihood ratio, or Wald's if robust."""
    if not (isinstance(first, LogisticRegression) and isinstance(second, LogisticRegression)):
        raise InputError("compare needs two of separatrix's fitted logistic regressions.")
    summaries = first.summary("wald"), second.summary("wald")
    return ModelComparison(compare_nested([(each.fit, each.inference) for each in summaries]))
