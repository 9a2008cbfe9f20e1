"""The few lines that open each command: what was read, and how."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from separatrix.tables.dataset import Dataset
from separatrix.tables.quoting import counted, printable, shown
from separatrix.tables.roles import NOT_IN_FORMULA

_MOST_LISTED = 8
_WEIGHT_TYPES = {
    "frequency": "frequencies: a weight of 3 is three people",
    "sampling": "sampling weights: only their ratios count",
}


def reading_summary(dataset: Dataset) -> dict[str, Any]:
    report, variables, sampling = dataset.report, dataset.spec.variables, dataset.sampling
    labels, counts = list(map(str, dataset.classes)), np.bincount(dataset.y).tolist()  # rows, whatever their weight
    (negative, positive), (negatives, positives) = (labels, counts) if len(labels) == 2 else ((None, None),) * 2
    used = len(np.unique(report.row_numbers)) if report.trials else len(dataset.y)
    return {
        "rows_read": used + report.rows_left_out,
        "rows_used": used,
        "left_out": report.left_out,
        "target": dataset.target,
        "positive": positive,
        "negative": negative,
        "positives": positives,
        "negatives": negatives,
        "classes": dict(zip(labels, counts, strict=True)),
        "numbers": [each.name for each in variables if each.kind == "number"],
        "dates": [each.name for each in variables if each.kind == "date"],
        "categories": [(each.name, len(each.levels), shown(each.levels[0])) for each in variables if each.levels],
        "columns_left_out": report.columns_left_out,
        "weight": report.weight,
        "weight_type": report.weight and ("frequency" if sampling.weights_are_counts else "sampling"),
        "trials": report.trials,
        "group": report.group,
        "groups": None if sampling.groups is None or not report.group else int(sampling.groups.max()) + 1,
        "notes": report.notes,
    }


def reading_json(dataset: Dataset) -> dict[str, Any]:
    facts = reading_summary(dataset)
    rows = {"rows": facts["rows_used"], "rows_left_out": dataset.report.rows_left_out}
    return rows | {
        "target": facts["target"],
        "positive": facts["positive"],
        "classes": list(facts["classes"]),
        "reading": facts,
    }


def reading_lines(dataset: Dataset, without: Sequence[str] = ()) -> list[str]:
    """`without` holds the titles of lists to leave out."""
    report, facts = dataset.report, reading_summary(dataset)
    rows = f"Read {report.source}: {counted(facts['rows_used'], 'row')}"
    if report.left_out:
        reasons = _shortened([f"{count:,} with {reason}" for reason, count in report.left_out])
        rows += f" used, {report.rows_left_out:,} left out ({reasons})"
    # Frequencies count people. Sampling weights count nothing, so there the rows are given.
    totals, unit = np.bincount(dataset.y, dataset.counts), "rows" if dataset.counts is None else "people"
    sizes = [f"{total:,.10g}" for total in totals]
    if report.trials:
        classes = f"Events: {sizes[1]} in {totals.sum():,.10g} trials, which {report.trials} counts"
    elif facts["positive"] is None:
        each = [f"{label} ({size})" for label, size in zip(facts["classes"], sizes, strict=True)]
        classes = f"Classes, with their {unit}: {_shortened(each)}"
    else:
        unit = {"rows": "row", "people": "person"}[unit] if totals[1] == 1 else unit
        classes = f"Positive class: {facts['positive']} ({sizes[1]} {unit}), against {facts['negative']} ({sizes[0]})"
    lines = [f"{rows}.", f"Target: {dataset.target}. {classes}."]
    total = (
        f"; {dataset.weights.sum():,.10g} in all"
        if dataset.weights is not None and facts["weight_type"] == "frequency"
        else ""
    )
    lists = {
        "Numbers": facts["numbers"],
        "Dates, in days since 1970-01-01": facts["dates"],
        "Categories": [f"{name} ({count:,} levels, against {first})" for name, count, first in facts["categories"]],
        "Weights": report.weight and [f"{report.weight} ({_WEIGHT_TYPES[facts['weight_type']]}{total})"],
        "Groups": report.group and [f"{report.group} ({facts['groups']:,} groups of rows)"],
        "Columns left out": [
            f"{name} ({reason})" for name, reason in report.columns_left_out if reason != NOT_IN_FORMULA
        ],
        "Not in the formula": [name for name, reason in report.columns_left_out if reason == NOT_IN_FORMULA],
    }
    lines += [f"{title}: {_shortened(items)}." for title, items in lists.items() if items and title not in without]
    lines += report.notes[:_MOST_LISTED]
    if len(report.notes) > _MOST_LISTED:
        lines.append(f"And {counted(len(report.notes) - _MOST_LISTED, 'more such note')}.")
    return [printable(line) for line in lines]


def _shortened(items: Sequence[str]) -> str:
    if len(items) <= _MOST_LISTED + 1:
        return ", ".join(items)
    return f"{', '.join(items[: _MOST_LISTED - 2])}, ..., {items[-1]} ({len(items):,} in all)"
