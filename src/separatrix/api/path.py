"""`separatrix.logistic_path`: how the weights grow as the penalty is relaxed."""

import warnings
from dataclasses import replace
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from separatrix.estimators.logistic import LogisticRegression
from separatrix.estimators.validation import validate_training_data
from separatrix.models.path import LogisticPath, checked_grid, fit_path


def logistic_path(
    X: Any,
    y: Any,
    Cs: Any = 50,
    l1_ratio: float = 1.0,
    *,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    tol: float | None = None,
) -> LogisticPath:
    """The fit of `LogisticRegression(C, l1_ratio=l1_ratio)` for each of `Cs`, in a fraction of the time.

    `Cs` is a list, or how many values to take from where the first weight leaves zero. The result has `Cs`, and
    `coefs` and `intercepts` with a row for each. `plot_path` draws it.
    """
    estimator = LogisticRegression(1.0, l1_ratio=l1_ratio, fit_intercept=fit_intercept, tol=tol)
    settings = estimator._build_settings()
    settings.validate()
    dataset = replace(validate_training_data(estimator, X, y, sample_weight), has_intercept=fit_intercept)
    path = fit_path(dataset, checked_grid(Cs), settings.l1_share, settings.solver_tolerance)
    if not path.converged.all():
        first = path.Cs[~path.converged].min()
        warnings.warn(
            f"Some fits have not reached the optimum, from C = {first:.3g} on.", ConvergenceWarning, stacklevel=2
        )
    return path
