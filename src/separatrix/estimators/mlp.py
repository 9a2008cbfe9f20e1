"""A multi-layer perceptron, as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.estimators.base import ProbabilisticClassifier
from separatrix.estimators.reporting import WarningMessages
from separatrix.estimators.streaming import StreamingClassifier
from separatrix.maths.scores import score_count
from separatrix.models.fitting import Fit
from separatrix.models.model import Model
from separatrix.tables.dataset import Dataset
from separatrix.training.network.architecture import resolve_architecture
from separatrix.training.network.layers import Network
from separatrix.training.result import Stop
from separatrix.training.streaming import StreamState, train_network_epoch


class MLPClassifier(ProbabilisticClassifier, StreamingClassifier):
    """A small feed-forward network. Inputs are scaled inside; `coefs_` and `intercepts_` are in your units.

    A matrix Y of 0 and 1 gets one network for each column, in `estimators_`.

    Args:
        hidden_layer_sizes: The number of units in each hidden layer. "auto" is one layer: 16 tanh units on small data
            with few columns, and otherwise 100 ReLU units; or two units for each class, if that is more.
        activation: "tanh", "relu", "sigmoid" or "identity". "auto" is "tanh" if `hidden_layer_sizes` is given.
        solver: "lm" takes full-batch Levenberg–Marquardt steps and restarts when it stalls; "adam" and "sgd" learn from
            mini-batches. "auto" takes "lm" on small data, unless a setting of the other two is given.
        alpha: The L2 penalty, alpha/2 times the squared weights, added to the loss summed over all rows. With None,
            "lm" estimates it from the data, and the others use a mild one.
        max_iter: The most epochs.
        batch_size, learning_rate_init, momentum, shuffle: For "adam" and "sgd".
        standardize: "auto" chooses from the data between one common scale, for columns that share a unit, and a
            scale for each column. True takes a scale for each, and False the raw columns.
        tol: Stop once the cost no longer falls by this much.
        n_iter_no_change: How many epochs to wait for that. None is 4 steps for "lm", and otherwise 10 epochs or 100
            batches, whichever is longer.
        early_stopping: Hold out some rows, and keep the weights that are best on them.
        validation_fraction: The fraction of rows to hold out.
        class_weight: "balanced", or a weight for each class.
        record: Keep the weights after every epoch, for `animate`.
        random_state: The seed for the starting weights and the batches.
        threshold: `predict` gives the positive class from this probability up. It can be changed after `fit`.
        warm_start: Start from the previous fit.
        learning_rate: The schedule of "sgd", which is "constant", "invscaling" or "adaptive".
        power_t, nesterovs_momentum: For "sgd".
        beta_1: For "adam". By default, `momentum`.
        beta_2, epsilon: For "adam".
        verbose: Print the progress, and the loss of each epoch.
        max_fun: Accepted, so that a call written for scikit-learn runs.
    """

    kind = "mlp"
    _supports_multiple_targets = True

    def __init__(
        self,
        hidden_layer_sizes: int | tuple[int, ...] | str = "auto",
        activation: str = "auto",
        *,
        solver: str = "auto",
        alpha: float | None = None,
        max_iter: int | None = None,
        batch_size: Any = None,
        learning_rate_init: float | None = None,
        standardize: bool | str = "auto",
        momentum: float = 0.9,
        shuffle: bool = True,
        tol: float = 1e-4,
        n_iter_no_change: float | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        class_weight: Any = None,
        record: bool = False,
        random_state: Any = 0,
        threshold: float = 0.5,
        warm_start: bool = False,
        learning_rate: str = "constant",
        power_t: float = 0.5,
        nesterovs_momentum: bool = False,
        beta_1: float | None = None,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        verbose: int = 0,
        max_fun: int = 15_000,
    ) -> None:
        self._store_parameters(locals())

    def _adopt_fit(self, fit: Fit) -> WarningMessages:
        super()._adopt_fit(fit)
        stop = fit.model.history.stop
        if stop in (Stop.BUDGET, Stop.DIVERGED, Stop.STALLED):
            return {ConvergenceWarning: f"The network has not converged. {stop.sentence}"}
        return {}

    def _train_epoch(self, dataset: Dataset, start: Network | None, stream: StreamState) -> tuple[Model, StreamState]:
        output_count = score_count(len(dataset.classes))
        settings = resolve_architecture(self._build_settings(), dataset.rows, output_count, start)
        if not settings.hidden:
            raise InputError("partial_fit needs a hidden layer.")
        if start is not None and (start.hidden, start.activation) != (settings.hidden, settings.activation):
            raise InputError(
                f"partial_fit cannot change hidden_layer_sizes={start.hidden} or activation={start.activation!r}."
            )
        result, stream = train_network_epoch(dataset.rows, settings, output_count, start, stream)
        return Model.trained_on(dataset, settings, result), stream

    @property
    def coefs_(self) -> tuple[Floats, ...]:
        """The weights of each layer, of shape (inputs, units). They can be edited in place, or all set at once."""
        return tuple(layer[1:] for layer in self._get_single().layers)

    @coefs_.setter
    def coefs_(self, values: Sequence[Any]) -> None:
        _copy_arrays(values, self.coefs_)

    @property
    def intercepts_(self) -> tuple[Floats, ...]:
        """The intercepts of each layer, of shape (units,)."""
        return tuple(layer[0] for layer in self._get_single().layers)

    @intercepts_.setter
    def intercepts_(self, values: Sequence[Any]) -> None:
        _copy_arrays(values, self.intercepts_)

    @property
    def loss_(self) -> float:
        """The training loss of the last epoch."""
        return self.loss_curve_[-1]

    @property
    def best_loss_(self) -> float:
        """The lowest training loss of any epoch."""
        return min(self.loss_curve_)

    @property
    def validation_scores_(self) -> list[float] | None:
        """With `early_stopping`, the accuracy on the held-out rows after each epoch; otherwise None."""
        return self.history_.held_out_accuracies.tolist() or None

    @property
    def best_validation_score_(self) -> float | None:
        """The highest of `validation_scores_`, or None. The weights that are kept have the lowest held-out loss."""
        return max(self.validation_scores_ or (), default=None)

    @property
    def n_layers_(self) -> int:
        """The number of layers, counting the input and the output."""
        return len(self._get_single().layers) + 1

    @property
    def n_outputs_(self) -> int:
        """1 for two classes, or else the number of classes or targets."""
        return self._get_fitted().score_count

    @property
    def out_activation_(self) -> str:
        """The function that turns the scores into probabilities: "logistic" or "softmax"."""
        return "logistic" if self.n_outputs_ == 1 or hasattr(self, "estimators_") else "softmax"

    def hidden_outputs(self, X: Any, layer: int = -1) -> Floats:
        """Return the outputs of a hidden `layer` for each row. In the last one's space, the boundary is linear."""
        return self.model_.network.outputs(self._validate_new_rows(X))[:-1][layer]


def _copy_arrays(sources: Sequence[Any], destinations: Sequence[Floats]) -> None:
    shapes = [destination.shape for destination in destinations]
    if [np.shape(source) for source in sources] != shapes:
        raise InputError(f"This network needs arrays of the shapes {shapes}.")
    for source, destination in zip(sources, destinations, strict=True):
        destination[...] = source
