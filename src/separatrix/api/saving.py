"""`separatrix.save` and `separatrix.load`: estimators to and from the model file."""

from os import PathLike
from typing import Any

from separatrix.errors import InputError
from separatrix.estimators.base import Classifier
from separatrix.estimators.logistic import LogisticRegression
from separatrix.estimators.mlp import MLPClassifier
from separatrix.estimators.perceptron import Perceptron
from separatrix.models.model_file import load_model, save_model
from separatrix.training.settings import Settings, values_of

_ESTIMATOR_CLASSES: dict[str, type[Classifier]] = {
    estimator_class.kind: estimator_class for estimator_class in (LogisticRegression, Perceptron, MLPClassifier)
}


def estimator_with(settings: Settings) -> Any:
    """Return an unfitted estimator whose parameters are `settings`."""
    return _ESTIMATOR_CLASSES[settings.kind](**values_of(settings))


def save(model: Classifier, path: str | PathLike[str]) -> None:
    """Write a fitted estimator as JSON, which `load` and `separatrix predict` read."""
    if not isinstance(model, Classifier):
        raise InputError(f"Only separatrix's own estimators can be saved, and this is a {type(model).__name__}.")
    save_model(model._get_model_to_save(), path)


def load(path: str | PathLike[str]) -> Any:
    """The estimator in a file that `save` or `separatrix fit --save` wrote, with its settings."""
    model = load_model(path)
    return estimator_with(model.settings)._adopt_model(model)
