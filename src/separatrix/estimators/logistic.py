"""Logistic regression, as a scikit-learn estimator."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from separatrix.arrays import Floats
from separatrix.errors import InputError, SeparationWarning
from separatrix.estimators.base import ProbabilisticClassifier
from separatrix.estimators.coefficients import apply_minimum_norm, exclude_zero_weight_classes
from separatrix.estimators.fitted import can_round_to_float32
from separatrix.estimators.linear import LinearClassifier
from separatrix.estimators.multi_target import Targets
from separatrix.estimators.reporting import WarningMessages
from separatrix.estimators.training_record import TrainingRecord, are_weights_ambiguous
from separatrix.matrix.layouts import is_dask
from separatrix.models.fitting import Fit
from separatrix.models.intervals import probability_bounds, with_uncertainty
from separatrix.models.model import MOST_SAVED_WEIGHTS, Model
from separatrix.models.targets import fit_each_target
from separatrix.tables.dataset import Dataset
from separatrix.training.network.layers import Network
from separatrix.training.result import Stop
from separatrix.views.fit_wording import substitute_sentence
from separatrix.views.summary import Summary


class LogisticRegression(ProbabilisticClassifier, LinearClassifier):
    """Logistic regression. By default it has no penalty, so a change of units changes no prediction.

    Where the maximum-likelihood fit does not exist or would predict badly, a `SeparationWarning` says why, and
    `method_` names the substitute: "firth" or "ridge". Collinear columns of an array get the weights of minimum norm.
    `redundant_` lists those that `summary` leaves out. More than two classes get one softmax model.

    A matrix Y of 0 and 1 gets one model for each column, in `estimators_`. Then `coef_` has a row for each, and
    `predict` and `predict_proba` a column for each.

    Args:
        C: The inverse strength of the penalty, exactly as in scikit-learn. "auto" chooses it from the rows.
        alpha: The strength itself, 1 / C, as scikit-learn prefers it. 0 is no penalty.
        l1_ratio: The penalty's share of L1: 0 is the ridge, 1 the lasso, and between them lies the elastic net.
            Without `C` or `alpha`, the strength of an L1 penalty is chosen from the rows.
        fit_intercept: Without one, the boundary passes through the origin.
        method: "auto", "mle", "firth", or "ridge", whose strength is chosen from the rows unless `C` is given.
        standardize: For a penalty whose strength is chosen from the rows. "auto" chooses between one common scale,
            for columns that share a unit, and a scale for each column. True and False force either.
        threshold: `predict` gives the positive class from this probability up. It can be changed after `fit`.
        weight_type: "frequency" if a weight of 3 stands for three rows; "sampling" if only the ratios of the weights
            have a meaning, as in a survey. With None, integers are fitted as frequencies, and `summary` asks.
        solver: "auto" reaches the optimum on columns of any scale; "gd" is plain gradient descent.
            scikit-learn's solver names mean "auto". Unlike LIBLINEAR, none of them penalises the intercept.
        learning_rate: Giving one asks for "gd". There, None takes the largest rate that cannot raise the cost.
        max_iter: The most steps. None is 10,000, or 5,000 epochs for "gd".
        tol: About the relative error allowed in the weights; for "gd", the gradient. None reaches the optimum.
        class_weight: "balanced", or a weight for each class.
        warm_start: With `C` or "gd", start from the previous fit, as along a grid of C.
        record: Keep the weights after every step, for `animate`.
        penalty: scikit-learn's "l1", "l2" or "elasticnet", for which C is 1 unless it is given; or None.
        multi_class: With two classes, "multinomial" halves the ridge, as in scikit-learn. "ovr" is refused for more.
        verbose: Print the progress, and the loss of each step.
        dual, intercept_scaling, n_jobs, random_state: Accepted, so that a call written for scikit-learn runs.
    """

    kind = "logistic"
    _supports_multiple_targets = True
    _fit_attributes = (*LinearClassifier._fit_attributes, "_training", "_has_ambiguous_weights")
    # With metadata routing, `groups` is usually meant for a splitter. `set_fit_request(groups=True)` asks for it.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": False}

    weight_type: str | None
    _training: TrainingRecord | None = None
    _has_ambiguous_weights = False

    def __init__(
        self,
        C: float | str | None = None,
        *,
        alpha: float | None = None,
        l1_ratio: float | None = 0.0,
        method: str = "auto",
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        threshold: float = 0.5,
        weight_type: str | None = None,
        solver: str = "auto",
        learning_rate: float | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        class_weight: Any = None,
        warm_start: bool = False,
        record: bool = False,
        verbose: int = 0,
        penalty: str | None = "auto",
        multi_class: str = "auto",
        dual: Any = False,
        intercept_scaling: Any = 1,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on `X` and `y`, and return this estimator.

        `groups` has a value for each row, the same for rows that belong together. Standard errors are robust to it.
        """
        self._fit(X, y, sample_weight, groups)
        weight_type = self.weight_type or (self._read_options or {}).get("weight_type")
        if are_weights_ambiguous(sample_weight, weight_type):
            for estimator in getattr(self, "estimators_", [self]):
                estimator._has_ambiguous_weights = True
        return self

    def _fit_each_target(self, dataset: Dataset, targets: Targets, starts: list[Network | None]) -> Iterator[Fit]:
        """Ridge fits share their passes over X, which gains more than `starts` would."""
        return fit_each_target(dataset, targets.labels, targets.names, self._build_settings())

    def _adopt_fit(self, fit: Fit) -> WarningMessages:
        model = exclude_zero_weight_classes(apply_minimum_norm(fit))
        self._adopt_model(model, can_round_to_float32(model, fit.dataset.X, fit.stats))
        self._training = TrainingRecord(fit, self._get_single().original.network)
        self.redundant_ = [fit.model.names[term] for term in fit.model.redundant]
        messages: dict[type[Warning], str] = {}
        if substitution := substitute_sentence(fit):
            messages[SeparationWarning] = substitution
        stop = fit.model.history.stop
        if stop != Stop.CONVERGED:
            advice = "Raise max_iter, or rescale extreme columns."
            if self._build_settings().descends:
                advice = "Change learning_rate or max_iter, or leave the solver and its rate at their defaults."
            messages[ConvergenceWarning] = f"The fit has not reached the optimum. {stop.sentence} {advice}"
        return messages

    @property
    def n_iter_(self) -> np.ndarray:
        """The number of steps, of shape (1,); or after a fit to a matrix Y, one for each column."""
        return np.array(self._get_fitted().iteration_counts, np.int32)

    @property
    def method_(self) -> str:
        """The estimate that was used, one of "mle", "firth", "ridge", "lasso" or "elastic net"."""
        return str(self._get_single().original.method)

    def summary(self, intervals: str = "auto", level: float = 0.95, reference: Any = None) -> Summary:
        """Return the estimates, standard errors, odds ratios, intervals and tests, for `positive_class_`.

        `intervals` is "profile", "wald", or "auto" for the first up to a size and the second beyond it. They are
        computed now, from the training rows, so X must not have been changed since `fit`. Several classes
        are each set against the `reference`, by default the most frequent.
        """
        return self._require_training_record().summarize(intervals, level, reference)

    def predict_interval(self, X: Any, level: float = 0.95) -> Floats:
        """Return the lower and the upper bound of each row's probability of `classes_[1]`, or of each of several."""
        bounds = probability_bounds(self._get_model_with_uncertainty(), self._validate_new_rows(X), level)
        class_order = self._get_single().class_order
        if class_order is None:
            return bounds
        return 1 - bounds[:, ::-1] if len(class_order) == 2 else bounds[:, class_order]

    def _get_training_record(self) -> TrainingRecord | None:
        """Return the record of the last fit, unless the weights have been edited or assigned since."""
        network = self._get_single().get_model().network
        return self._training if self._training and self._training.network is network else None

    def _require_training_record(self) -> TrainingRecord:
        record = self._get_training_record()
        if record is None:
            raise InputError("A model that was saved, copied or given weights holds no training rows. Fit it again.")
        if self._has_ambiguous_weights:
            raise InputError(
                "sample_weight holds integers, and standard errors depend on what they mean. Fit again with "
                "weight_type='frequency' if a weight of 3 stands for three observed rows, or with "
                "weight_type='sampling' if they are survey or importance weights."
            )
        return record

    def _get_model_with_uncertainty(self) -> Model:
        model = self.model_
        if self._get_training_record() is None or model.method not in ("mle", "firth"):
            return model
        return with_uncertainty(model, self._require_training_record().wald_inference)

    def _get_model_to_save(self) -> Model:
        """A small model is saved with its intervals, if they can be computed without a pass over a cluster's rows."""
        record = self._get_training_record()
        if record and record.network.flat.size <= MOST_SAVED_WEIGHTS and not is_dask(record.fit.dataset.X):
            with suppress(InputError):
                return self._get_model_with_uncertainty()
        return self.model_
