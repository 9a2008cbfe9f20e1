"""What all estimators share: scikit-learn's conventions for parameters, fitting, prediction, cloning and pickling."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from separatrix.arrays import Matrix
from separatrix.errors import InputError
from separatrix.estimators import validation
from separatrix.estimators.fitted import FittedModel, apply_threshold, can_round_to_float32
from separatrix.estimators.multi_target import (
    MultiTargetModel,
    Targets,
    is_target_matrix,
    read_targets,
    require_both_classes,
)
from separatrix.estimators.pickling import decode_state, encode_state
from separatrix.estimators.reporting import (
    WarningMessages,
    issue_warnings,
    merge_warnings,
    print_history,
    print_progress,
)
from separatrix.matrix.inputs import host_vector, in_one_order
from separatrix.models.fitting import Fit, fit_model
from separatrix.models.model import Model
from separatrix.tables.dataset import Dataset
from separatrix.training.network.layers import Network
from separatrix.training.result import History
from separatrix.training.settings import SETTINGS, Settings
from separatrix.views.fit_wording import naming_the_separation

# These refer to training or held-out rows, which must not be written to a pickle.
_ROW_ATTRIBUTES = ("_training", "held_out_")
_INPUT_ATTRIBUTES = ("n_features_in_", "feature_names_in_")


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The parameters of an estimator are the fields of its settings record, which is built from them for each fit.

    The fitted state is `_fitted`: a `FittedModel`, or a `MultiTargetModel` with the same methods.
    """

    kind: ClassVar[str]
    _supports_multiple_targets: ClassVar[bool] = False
    # The private attributes that a fit sets, and that the next one must not see.
    _fit_attributes: ClassVar[tuple[str, ...]] = ("_fitted", "_assigned_classes")

    verbose: int
    warm_start = False
    _fitted: FittedModel | MultiTargetModel | None = None
    _assigned_classes: np.ndarray | None = None  # `classes_`, if it was set before there was a model
    _read_options: dict[str, Any] | None = None  # those of the `sx.fit` call that made this estimator

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the `locals()` of a constructor as attributes, unchanged, as scikit-learn requires."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    def _get_settings(self) -> Settings:
        """Return a validated record of the current parameters, which a later `set_params` does not change."""
        settings: Settings = self._build_settings()
        settings.validate()
        return settings

    def _build_settings(self) -> Any:
        settings_type = SETTINGS[self.kind]
        field_names = settings_type.__dataclass_fields__
        return settings_type(**{name: value for name, value in vars(self).items() if name in field_names})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = self._supports_multiple_targets
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_clone__(self) -> Self:
        unfitted: Self = super().__sklearn_clone__()
        if self._read_options is not None:
            unfitted._read_options = dict(self._read_options)
        return unfitted

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return encode_state({name: value for name, value in state.items() if name not in _ROW_ATTRIBUTES})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(decode_state(state))

    # Fitting

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on `X` and `y`, and return this estimator."""
        return self._fit(X, y, sample_weight, groups=None)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        settings = self._get_settings()
        previous = self._fitted if self.warm_start else None
        self._clear_fit()
        with print_progress(self.verbose):
            if self._supports_multiple_targets and is_target_matrix(y):
                return self._fit_multiple_targets(X, y, sample_weight, groups, previous)
            self._fit_dataset(self._read_training_data(X, y, sample_weight, groups), settings, previous)
        if self.verbose:
            print_history(self.history_)
        return self

    def _clear_fit(self) -> None:
        public_names = [name for name in vars(self) if name[-1] == "_" and name[0] != "_"]
        for name in (*public_names, *self._fit_attributes):
            self.__dict__.pop(name, None)

    def _read_training_data(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        """Return the dataset, read with the options that `sx.fit` gave this estimator, if any."""
        options = self._read_options
        if options is None or (options.keys() <= {"target", "seed", "weight_type"} and not validation.is_frame(X)):
            return validation.validate_training_data(self, X, y, sample_weight, groups)
        from separatrix.estimators import table_input

        validation.require_target(self, y)
        options = options | {"weight_type": getattr(self, "weight_type", None) or options.get("weight_type")}
        dataset, table = table_input.read_with_options(options, X, y, sample_weight, groups)
        table_input.warn_of_exclusions(dataset.report)
        validation.record_input_features(self, X, np.shape(X)[1])
        return table_input.restore_label_type(dataset, table)

    def _fit_dataset(
        self, dataset: Dataset, settings: Settings, previous: FittedModel | MultiTargetModel | None = None
    ) -> Self:
        """Fit `dataset`, from the weights of `previous` if they have the right shape, and issue the warnings."""
        with naming_the_separation(dataset):
            fit = fit_model(dataset, settings, self._get_start(dataset, previous))
        issue_warnings(self._adopt_fit(fit))
        return self

    def _get_start(self, dataset: Dataset, previous: FittedModel | MultiTargetModel | None) -> Network | None:
        if not isinstance(previous, FittedModel):
            return None
        model = previous.get_model()
        if model.width != dataset.X.shape[1] or model.classes.tolist() != dataset.classes.tolist():
            return None
        has_unwanted_intercept = not getattr(self, "fit_intercept", True) and model.coefficients[0].any()
        return None if has_unwanted_intercept else model.network

    def _fit_multiple_targets(
        self, X: Any, Y: Any, sample_weight: Any, groups: Any, previous: FittedModel | MultiTargetModel | None
    ) -> Self:
        X, Y, sample_weight, groups = in_one_order(X, Y, sample_weight, groups)
        targets = read_targets(Y)
        require_both_classes(targets, sample_weight)
        if self._read_options is not None:
            raise InputError("An estimator from `sx.fit` has one target, so y must be a vector.")
        dataset = validation.validate_training_data(self, X, targets.labels[0].astype(int), sample_weight, groups)
        starts: list[Network | None] = [None] * len(targets.names)
        if isinstance(previous, MultiTargetModel) and previous.score_count == len(starts):
            starts = [self._get_start(dataset, estimator._fitted) for estimator in previous.estimators]
        fits = self._fit_each_target(dataset, targets, starts)
        estimators = [self._create_target_estimator() for _ in targets.names]
        messages = []
        for name, estimator in zip(targets.names, estimators, strict=True):
            with naming_the_separation(replace(dataset, target=name)):
                messages.append((name, estimator._adopt_fit(next(fits))))
        self._fitted = MultiTargetModel(estimators, targets.dtype)
        issue_warnings(merge_warnings(messages))
        return self

    def _fit_each_target(self, dataset: Dataset, targets: Targets, starts: list[Network | None]) -> Iterator[Fit]:
        for labels, name, start in zip(targets.labels, targets.names, starts, strict=True):
            yield fit_model(dataset.with_target(labels, name), self._get_settings(), start)

    def _create_target_estimator(self) -> Self:
        """Return an unfitted estimator for one column of Y, with this one's parameters and input columns."""
        estimator = type(self)(**self.get_params(deep=False))
        estimator.__dict__.update({name: vars(self)[name] for name in _INPUT_ATTRIBUTES if name in vars(self)})
        return estimator

    def _adopt_fit(self, fit: Fit) -> WarningMessages:
        """Take the model of `fit`, and what else this kind of estimator needs. Return the warnings about it."""
        self._adopt_model(fit.model, can_round_to_float32(fit.model, fit.dataset.X, fit.stats))
        return {}

    def _adopt_model(self, model: Model, is_float32: bool = False) -> Self:
        """Make `model` the fitted state. The input columns are the model's own, unless a fit has recorded them."""
        self._fitted = FittedModel.with_sorted_classes(model, is_float32)
        if "n_features_in_" not in vars(self):
            names = model.spec.array_columns or [variable.name for variable in model.spec.variables]
            self.n_features_in_ = len(names) or model.width
            if names:
                self.feature_names_in_ = np.array(names, object)
        return self

    # The fitted state

    def _get_fitted(self) -> FittedModel | MultiTargetModel:
        if self._fitted is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
        return self._fitted

    def _get_single(self) -> FittedModel:
        return self._get_fitted().get_single()

    def _get_threshold(self) -> float:
        return getattr(self, "threshold", 0.5)

    def _get_model_to_save(self) -> Model:
        return self.model_

    def _with_fitted(self, fitted: FittedModel) -> Self:
        """Return a shallow copy of this estimator that predicts with `fitted`."""
        estimator = object.__new__(type(self))
        estimator.__dict__.update(vars(self), _fitted=fitted)
        return estimator

    @property
    def model_(self) -> Model:
        """The model with the current weights and threshold. Unlike `classes_`, it has the positive class last."""
        return apply_threshold(self._get_single().get_model(), self._get_threshold())

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels. `coef_`, `decision_function` and `predict_proba` follow their order."""
        if self._fitted is None and self._assigned_classes is not None:
            return self._assigned_classes
        return self._get_fitted().classes

    @classes_.setter
    def classes_(self, classes: Any) -> None:
        if self._fitted is None:
            self._assigned_classes = np.asarray(classes)
        else:
            self._fitted = self._get_single().with_classes(np.asarray(classes))

    @property
    def positive_class_(self) -> Any:
        """Of two classes, the one that summaries, `threshold` and plots are about. `sx.fit` may choose either."""
        classes = self._get_single().original.classes
        if len(classes) > 2:
            raise AttributeError(f"A model of {len(classes)} classes has no positive class.")
        return classes[1]

    @property
    def estimators_(self) -> list[Self]:
        """After a fit to a matrix Y, the estimator of each of its columns."""
        fitted = self._get_fitted()
        if not isinstance(fitted, MultiTargetModel):
            raise AttributeError("Only an estimator that was fitted to a matrix Y has `estimators_`.")
        return fitted.estimators

    @property
    def terms_(self) -> list[str]:
        """The name of each term, which is a column, a level such as `plan=trial`, or a product."""
        return list(self._get_single().original.names)

    @property
    def history_(self) -> History:
        return self._get_single().original.history

    @property
    def loss_curve_(self) -> list[float]:
        """The mean cost after each epoch or step. For the perceptron, the fraction of rows that caused an update."""
        return list(self.history_.losses.tolist())

    @property
    def n_iter_(self) -> Any:
        """The number of epochs or steps."""
        return max(self._get_fitted().iteration_counts)

    @property
    def stop_reason_(self) -> str:
        """Why training ended, such as "converged", "no mistakes" or "not separable"."""
        return self.history_.stop.value

    # Prediction

    def _validate_new_rows(self, X: Any) -> Matrix:
        fitted = self._get_fitted()
        return validation.validate_new_rows(self, X, fitted.spec, fitted.width)

    def decision_function(self, X: Any) -> Any:
        """Return each row's score, which is positive for `classes_[1]`. More classes have a column each."""
        return self._get_fitted().compute_scores(self._validate_new_rows(X))

    def predict(self, X: Any) -> Any:
        """Return the class of each row. A row on the boundary gets `positive_class_`."""
        return self._get_fitted().predict(self._validate_new_rows(X), self._get_threshold())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the fraction of rows that are predicted correctly: with a matrix `y`, in all of its columns."""
        X, y, sample_weight = in_one_order(X, y, sample_weight)
        return self._get_fitted().compute_accuracy(host_vector(self.predict(X)), y, sample_weight)


class ProbabilisticClassifier(Classifier):
    def predict_proba(self, X: Any) -> Any:
        """Return a column for each of `classes_`; or after a fit to a matrix Y, the probability of each target's 1."""
        return self._get_fitted().compute_probabilities(self._validate_new_rows(X))

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithm of `predict_proba`, without its underflow."""
        return self._get_fitted().compute_log_probabilities(self._validate_new_rows(X))
