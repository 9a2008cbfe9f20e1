"""The weights of the two linear estimators: `coef_` and `intercept_`, which can be read, edited and assigned."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.estimators.base import Classifier
from separatrix.estimators.fitted import FittedModel
from separatrix.maths.hyperplane import Hyperplane
from separatrix.maths.scores import score_count
from separatrix.matrix.inputs import host_vector
from separatrix.matrix.layouts import is_sparse
from separatrix.models.model import Model
from separatrix.training.network.layers import Network
from separatrix.training.result import History, Stop


class LinearClassifier(Classifier):
    _fit_attributes = (*Classifier._fit_attributes, "_assigned_intercept", "_is_sparsified")

    _assigned_intercept: Floats | float = 0.0  # `intercept_`, if it was set before there was a model
    _is_sparsified = False

    @property
    def hyperplane_(self) -> Hyperplane:
        """The boundary, facing `positive_class_`: its weights, threshold, unit normal, distances and equation."""
        return self.model_.hyperplane

    @property
    def coef_(self) -> Any:
        """The weights, of shape (1, terms) for two classes, or else (classes, terms). They can be edited or set."""
        coefficients = self._get_fitted().layers[0][1:].T
        if not self._is_sparsified:
            return coefficients
        from scipy import sparse

        matrix = sparse.csr_array(coefficients)
        matrix.data.flags.writeable = False  # an edit of this copy would be lost
        return matrix

    @coef_.setter
    def coef_(self, values: Any) -> None:
        coefficients = np.atleast_2d(host_vector(values.toarray() if is_sparse(values) else values).astype(np.float64))
        fitted = self._fitted
        if coefficients.ndim != 2 or (fitted is not None and len(coefficients) != fitted.score_count):
            raise InputError(
                f"coef_ needs one row for two classes, or else one for each. Its shape is {coefficients.shape}."
            )
        intercept = self._assigned_intercept if fitted is None else self.intercept_
        layer = np.vstack([_broadcast_intercept(intercept, len(coefficients)), coefficients.T])
        if fitted is not None and fitted.width == coefficients.shape[1]:
            self._replace_layer(layer)
        else:
            self._create_model(layer)

    @property
    def intercept_(self) -> Floats:
        """The intercepts, one for each row of `coef_`."""
        return np.asarray(self._get_fitted().layers[0][0])

    @intercept_.setter
    def intercept_(self, values: Any) -> None:
        intercept = host_vector(values).astype(np.float64).ravel()
        if self._fitted is None:
            self._assigned_intercept = intercept
            return
        coefficients = self._fitted.layers[0][1:]
        self._replace_layer(np.vstack([_broadcast_intercept(intercept, self._fitted.score_count), coefficients]))

    def _replace_layer(self, layer: Floats) -> None:
        """Arrays that `coef_` and `intercept_` returned earlier keep their values, as after any assignment."""
        self._fitted = self._get_fitted().with_first_layer(layer)

    def _create_model(self, layer: Floats) -> None:
        """Make a model of unnamed columns from `layer`, which holds the intercepts above the coefficients."""
        has_classes = self._fitted is not None or self._assigned_classes is not None
        classes = self.classes_ if has_classes else np.arange(max(layer.shape[1], 2))
        if score_count(len(classes)) != layer.shape[1]:
            raise InputError(f"{len(classes)} classes need {score_count(len(classes))} rows in coef_.")
        model = Model(self._build_settings(), Network.linear(layer), History(np.empty(0), Stop.BUDGET, 0), classes)
        self._clear_fit()
        self._fitted = FittedModel(replace(model, method="mle") if self.kind == "logistic" else model)
        self.n_features_in_ = model.width

    def sparsify(self) -> Self:
        """Make `coef_` a read-only sparse matrix, and return this estimator. The model itself stays dense."""
        self._get_fitted()
        self._is_sparsified = True
        return self

    def densify(self) -> Self:
        """Make `coef_` an array again, and return this estimator."""
        self._get_fitted()
        self._is_sparsified = False
        return self


def _broadcast_intercept(intercept: Floats | float, row_count: int) -> Floats:
    if np.size(intercept) not in (1, row_count):
        raise InputError(f"intercept_ needs one value for each of the {row_count} rows of coef_.")
    return np.broadcast_to(intercept, row_count)
