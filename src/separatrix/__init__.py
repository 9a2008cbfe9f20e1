"""Classification that you can see and check."""

from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Each name is imported when it is first used: the command line must not wait for scikit-learn or Matplotlib.
_HOMES = {
    "InputError": "errors",
    "SeparationWarning": "errors",
    "Hyperplane": "maths.hyperplane",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.logistic_cv",
    "probe": "api.probing",
    "plot_probe": "api.plotting",
    "MLPClassifier": "estimators.mlp",
    "Perceptron": "estimators.perceptron",
    "analyze": "api.analysis",
    "smallest_network": "api.analysis",
    "check": "api.separability",
    "fewest_errors": "api.separability",
    "compare": "api.judging",
    "evaluate": "api.judging",
    "plot_calibration": "api.plotting",
    "plot_effect": "api.plotting",
    "plot_roc": "api.plotting",
    "diagnose": "api.diagnosis",
    "fit": "api.fitting",
    "load": "api.saving",
    "logistic_path": "api.path",
    "plot_path": "api.plotting",
    "to_onnx": "api.onnx",
    "animate": "api.plotting",
    "plot_boundary": "api.plotting",
    "plot_cost": "api.plotting",
    "plot_cross_entropy": "api.plotting",
    "plot_forest": "api.plotting",
    "plot_hidden_space": "api.plotting",
    "plot_proof": "api.plotting",
    "plot_sigmoid": "api.plotting",
    "save": "api.saving",
}
# Two threads that enter SciPy's or scikit-learn's circular imports at different places get half-made modules.
_IMPORTING = RLock()
__all__ = [
    "Hyperplane",
    "InputError",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MLPClassifier",
    "Perceptron",
    "SeparationWarning",
    "analyze",
    "animate",
    "check",
    "compare",
    "diagnose",
    "evaluate",
    "fewest_errors",
    "fit",
    "load",
    "logistic_path",
    "plot_boundary",
    "plot_calibration",
    "plot_cost",
    "plot_cross_entropy",
    "plot_effect",
    "plot_forest",
    "plot_hidden_space",
    "plot_path",
    "plot_probe",
    "plot_proof",
    "plot_roc",
    "plot_sigmoid",
    "probe",
    "save",
    "smallest_network",
    "to_onnx",
]

if TYPE_CHECKING:
    from separatrix.api.analysis import analyze, smallest_network
    from separatrix.api.diagnosis import diagnose
    from separatrix.api.fitting import fit
    from separatrix.api.judging import compare, evaluate
    from separatrix.api.onnx import to_onnx
    from separatrix.api.path import logistic_path
    from separatrix.api.plotting import (
        animate,
        plot_boundary,
        plot_calibration,
        plot_cost,
        plot_cross_entropy,
        plot_effect,
        plot_forest,
        plot_hidden_space,
        plot_path,
        plot_probe,
        plot_proof,
        plot_roc,
        plot_sigmoid,
    )
    from separatrix.api.probing import probe
    from separatrix.api.saving import load, save
    from separatrix.api.separability import check, fewest_errors
    from separatrix.errors import InputError, SeparationWarning
    from separatrix.estimators.logistic import LogisticRegression
    from separatrix.estimators.logistic_cv import LogisticRegressionCV
    from separatrix.estimators.mlp import MLPClassifier
    from separatrix.estimators.perceptron import Perceptron
    from separatrix.maths.hyperplane import Hyperplane
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'separatrix' has no attribute {name!r}")
        with _IMPORTING:
            globals()[name] = getattr(import_module(f"separatrix.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
