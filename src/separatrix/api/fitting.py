"""`separatrix.fit`: what the command of that name does, for a file or a data frame."""

import warnings
from numbers import Integral
from typing import Any

from separatrix.api.judging import HeldOut
from separatrix.api.reading import READ_OPTIONS, dataset_from_arguments
from separatrix.api.saving import estimator_with
from separatrix.errors import InputError
from separatrix.estimators import table_input
from separatrix.estimators.reporting import print_progress
from separatrix.models.evaluation import Evaluation, cross_validate
from separatrix.tables.loading import read_held_out
from separatrix.training.settings import settings_from_options
from separatrix.views.wording import joined


def fit(data: Any, formula: str | None = None, *, cv: int | None = None, test: Any = None, **options: Any) -> Any:
    """Train one model on a table, as `separatrix fit` does, and return the estimator.

    The estimator then takes frames with the same raw columns. Its `classes_` are sorted, and `positive_class_` is
    the one that its summary is about. A clone, as in `cross_val_score`, keeps the formula and the reading options.

    Args:
        data: A pandas or Polars frame, a path, or the name of a built-in set.
        formula: The model in R's notation. By default, every column is used.
        cv: A number of folds. The estimator's `held_out_` then has the figures on unseen rows.
        test: A second file or frame, for the same purpose.
        **options: Those that `analyze` takes; `model`, `hidden` and `epochs`; and any parameter of the estimator.
    """
    if not isinstance(formula, str | None):
        raise InputError("The data comes first, and then the formula: sx.fit(data, 'y ~ a + b').")
    reading: dict[str, Any] = {name: options.pop(name) for name in READ_OPTIONS if name in options} | {
        "formula": formula
    }
    seed: Any = reading.get("seed") or 0
    if cv is not None and (test is not None or not isinstance(cv, Integral) or cv < 2):
        raise InputError("Give either `cv`, a number of folds from 2 up, or `test`.")
    settings = settings_from_options(seed=seed, weight_type=reading.get("weight_type"), **options)
    dataset, table = dataset_from_arguments(data, reading)
    table_input.warn_of_exclusions(dataset.report)
    if table is not None:
        dataset = table_input.restore_label_type(dataset, table)
    held_out = None if test is None else read_held_out(test, dataset)
    estimator = estimator_with(settings)
    with print_progress(settings.verbose):
        estimator._fit_dataset(dataset, settings)
    estimator._read_options = dataset.options.given() | {"target": dataset.target}
    if held_out:
        if reasons := table_input.describe_excluded_rows(held_out.report):
            warnings.warn(f"The test figures leave out {joined(reasons)}.", stacklevel=2)
        estimator.held_out_ = HeldOut(Evaluation.on(estimator.model_, held_out, dataset.rows.class_shares))
    elif cv:
        estimator.held_out_ = HeldOut(cross_validate(dataset, estimator.model_, cv, seed))
    return estimator
