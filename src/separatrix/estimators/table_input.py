"""The reading options of `sx.fit`, applied again when its estimator, or a clone of it, is fitted to other rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.arrays import Labels, Mask
from separatrix.errors import warn_caller
from separatrix.estimators.validation import is_frame
from separatrix.matrix.inputs import host_vector, row_weights, sampling_of
from separatrix.tables.dataset import Dataset, ReadReport
from separatrix.tables.formats.arrays import label_column, table_from_arrays
from separatrix.tables.formats.frames import table_from_frame
from separatrix.tables.labels import known_labels
from separatrix.tables.loading import dataset_from_table
from separatrix.tables.options import ReadOptions
from separatrix.tables.quoting import counted
from separatrix.tables.roles import DROPPED, NOT_IN_FORMULA
from separatrix.tables.spelling import unique_names
from separatrix.tables.table import Table
from separatrix.views.wording import joined, marked


def read_with_options(
    options: dict[str, Any], X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[Dataset, Table]:
    """Return the dataset that `sx.fit` makes with `options` from the columns of `X` and the target `y`.

    A column of `X` that has the target's name is replaced by `y`. `sample_weight` and `groups` take the place of the
    columns that `options` names for them.
    """
    table = table_from_frame(X) if is_frame(X) else table_from_arrays("the arrays", X, None)
    table = _append_column(_remove_column(table, options["target"]), options["target"], y)
    # An array has no names to show that a dropped column is absent, so its options stay, and the reader refuses them.
    options = _remove_absent_columns(options, table) if is_frame(X) else options | {"weight": None, "group": None}
    weights = row_weights(sample_weight, table.rows)
    if weights is not None:
        are_counts = sampling_of(weights, options.get("weight_type"), None, table.rows).weights_are_counts
        options["weight_type"] = "frequency" if are_counts else "sampling"
    for role, values in (("weight", weights), ("group", groups)):
        if values is not None:
            name = options.get(role) or unique_names([role], table.names)[0]
            table = _append_column(_remove_column(table, name), name, values)
            options[role] = name
    return dataset_from_table(table, ReadOptions(**options)), table


def _remove_column(table: Table, name: str) -> Table:
    removed_name = table.lookup.find(name)
    indices = [index for index, other_name in enumerate(table.names) if other_name != removed_name]
    headings = [table.headings[index] for index in indices]
    return replace(table, headings=headings, columns=[table.columns[index] for index in indices])


def _append_column(table: Table, name: str, values: Any) -> Table:
    column = label_column(host_vector(values), table.rows, name)
    return replace(table, headings=[*table.headings, name], columns=[*table.columns, column])


def _remove_absent_columns(options: dict[str, Any], table: Table) -> dict[str, Any]:
    """Return `options` without those about columns that `table` lacks. A formula must still find all of its own."""
    is_present = table.lookup.find
    present = dict(options)
    for option in ("drop", "categorical", "numeric"):
        present[option] = tuple(filter(is_present, options.get(option, ())))
    for option in ("reference", "missing_codes"):
        present[option] = tuple(pair for pair in options.get(option, ()) if is_present(pair[0]))
    for option in ("weight", "group"):
        if option in options and not is_present(options[option]):
            del present[option]
    return present


def describe_excluded_rows(report: ReadReport) -> list[str]:
    return [f"{counted(row_count, 'row')} with {reason}" for reason, row_count in report.left_out]


def warn_of_exclusions(report: ReadReport) -> None:
    """Warn of the rows and the columns that the reader left out without being asked to."""
    exclusions = describe_excluded_rows(report)
    for name, reason in report.columns_left_out:
        if reason not in (DROPPED, NOT_IN_FORMULA):
            exclusions.append(f"{marked(name)} ({reason})")
    if exclusions:
        warn_caller(f"Left out: {joined(exclusions)}.")


def restore_label_type(dataset: Dataset, table: Table) -> Dataset:
    """Return `dataset` with numeric or boolean classes if the target has that type, and each class is one value."""
    if dataset.report.trials:
        return dataset
    labels = table.column(dataset.target).gather(dataset.row_numbers - 1)
    is_text = not labels.dtype.is_numeric() and labels.dtype.to_python() is not bool
    if is_text or labels.n_unique() != len(dataset.classes):
        return dataset
    first_rows = np.unique(dataset.y, return_index=True)[1]
    return replace(dataset, classes=labels.to_numpy()[first_rows])


def encode_text_labels(labels: np.ndarray, classes: np.ndarray, rest_labels: tuple[str, ...]) -> tuple[Labels, Mask]:
    """Return the index of each of `labels` in the text `classes` of a table, and whether it belongs to a class.

    As in training, 1.0 is read as 1, and TRUE as true. With one class against the rest, the rest is
    `rest_labels`, or any label if those are not known.
    """
    reader = known_labels(*classes.tolist())
    if reader.against_the_rest and rest_labels:
        negative, positive = reader.spellings
        reader = replace(reader, spellings=((*negative, *rest_labels), positive), against_the_rest=False)
    indices, is_missing, is_unknown = reader.read(label_column(labels, len(labels), "y"))
    return indices, ~is_missing & ~is_unknown
