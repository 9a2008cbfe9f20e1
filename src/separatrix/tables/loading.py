"""The ways in: a file, an upload, a data frame or arrays, each to the same `Dataset`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from separatrix.arrays import Floats, Indices, Matrix
from separatrix.errors import InputError, option, warn_caller
from separatrix.maths.scores import as_labels
from separatrix.matrix.folds import GroupKind, Sampling, numbered
from separatrix.matrix.inputs import sampling_of
from separatrix.tables.assembly import assemble, inputs_of
from separatrix.tables.dataset import Dataset, ReadReport
from separatrix.tables.faults import Faults
from separatrix.tables.features import FeatureSpec
from separatrix.tables.formats import read_table
from separatrix.tables.formats.frames import table_from_frame
from separatrix.tables.formats.parquet import ParquetFiles, parquet_files
from separatrix.tables.formula import with_formula
from separatrix.tables.kinds import may_name_groups
from separatrix.tables.labels import Classes, find_labels, known_labels
from separatrix.tables.missing_codes import apply_missing_codes
from separatrix.tables.new_rows import RowReader
from separatrix.tables.number_columns import get_header_advice
from separatrix.tables.options import DEFAULTS, ReadOptions
from separatrix.tables.outcomes import EVENT_CLASSES, Outcomes, read_trials, refuse_counts_as_classes
from separatrix.tables.planning import Planner
from separatrix.tables.quoting import counted, quoted
from separatrix.tables.roles import IDENTIFIER, ROW_INDEX, Roles, assign_roles, read_groups, read_weights
from separatrix.tables.sampling_design import are_weights_counts, assign_group
from separatrix.tables.table import Table
from separatrix.tables.total_rows import find_total_rows


def read_dataset(source: str | Path, options: ReadOptions = DEFAULTS, *, lazy: bool = False) -> Dataset:
    """Read a path, a folder or glob of Parquet files, "-" for standard input, or a built-in name.

    With `lazy`, X of Parquet files is a Dask array that is read piece by piece; other sources ignore it.
    """
    # The two rows that one with trials becomes must lie side by side in memory.
    if lazy and options.trials is None and (files := parquet_files(source)):
        store = ParquetFiles(str(source), files, options)
        return dataset_from_table(store.table(keep_numbers=False), options, store)
    return dataset_from_table(read_table(source, with_formula(options)), options)


def dataset_from_table(table: Table, options: ReadOptions, store: ParquetFiles | None = None) -> Dataset:
    if not table.rows:
        raise InputError(f"{table.source} has no data rows.")
    given, options = options, with_formula(options)
    faults = Faults(table.rows)
    roles = assign_roles(table, options)
    table, roles = assign_group(table, roles, options)
    table = _mask_totals(table, roles, options, faults)
    table, missing_codes = apply_missing_codes(table, roles.used_columns, options)
    roles = replace(roles, missing_codes=missing_codes)
    outcomes, labels = _read_outcomes(table, roles, options, faults)
    names = labels.names
    groups = read_groups(table, roles.group, faults)
    row_weights = None if outcomes.row_weights is None else outcomes.row_weights[faults.usable_rows]
    weights_are_counts = are_weights_counts(roles.weight, row_weights, options)
    planner = Planner(table, roles, options, faults, weights=outcomes.weights, weights_are_counts=weights_are_counts)
    rows, y, weights = outcomes.of_rows(faults.usable_rows)
    if len(present := np.flatnonzero(np.bincount(y))) < 2:
        left = f"only the class {quoted(names[int(y[0])])} is" if len(y) else "no rows are"
        after = f"After leaving out rows ({faults})" if faults.tally() else f"In {table.source}"
        raise InputError(f"{after}, {left} left. Two classes are needed.")
    classes = np.array(names)[present]
    y = y if len(classes) == len(names) else as_labels(np.searchsorted(present, y), len(classes))
    weight_type = "frequency" if weights_are_counts else "sampling"
    sampling = sampling_of(weights, weight_type, None if groups is None else groups[rows], len(rows))
    sampling = _group_trials(sampling, rows, roles)
    spec = planner.build_spec()
    if store:
        from separatrix.tables.lazy import lazy_matrix

        X = lazy_matrix(store, spec, rows, assemble(spec, table, planner.values, rows[:0], allow_sparse=False).dtype)
    else:
        X = assemble(spec, table, planner.values, rows)
    left_out, notes = tuple(planner.left_out.items()), (*table.notes, *planner.notes)
    repeating = (name for name in table.names if may_name_groups(name, table, planner.left_out.get(name) == IDENTIFIER))
    possible_group = None if roles.group else next((name for name in repeating if name != roles.weight), None)
    report = ReadReport(
        table.source,
        row_numbers=rows + 1,
        left_out=tuple(faults.tally().items()),
        columns_left_out=left_out,
        weight=roles.weight,
        group=roles.group,
        notes=notes,
        possible_group=possible_group,
        trials=roles.trials,
        has_ordered_target=roles.target in table.orders or isinstance(table.column(roles.target).dtype, pl.Enum),
        has_named_terms=roles.formula is not None and roles.named >= set(roles.features),
    )
    return Dataset(
        X,
        y,
        weights,
        classes,
        spec,
        sampling,
        target=roles.target,
        decimal=table.decimal,
        options=given,
        report=report,
        has_intercept=roles.formula is None or roles.formula.has_intercept,
        inputs=inputs_of(spec.inputs, table, planner.values, rows),
        rest_labels=labels.spellings[0] if labels.against_the_rest else (),
    )


def _group_trials(sampling: Sampling, rows: Indices, roles: Roles) -> Sampling:
    """The events and the non-events of one row of trials are two rows here, and were sampled together."""
    if not roles.trials or sampling.groups is not None:
        return sampling
    if roles.weight and sampling.weights_are_counts:
        return sampling  # the row stands for several independent rows of trials
    return replace(sampling, groups=numbered(rows), group_kind=GroupKind.TRIALS)


def _mask_totals(table: Table, roles: Roles, options: ReadOptions, faults: Faults) -> Table:
    """Leave out the total rows, and replace their cells with nulls. The other rows keep their numbers."""
    index_names = [name for name, reason in roles.left_out.items() if reason == ROW_INDEX]
    if not len(total_rows := find_total_rows(table, options, index_names)):
        return table
    faults.add(np.isin(np.arange(table.rows), total_rows), "the totals of other rows")
    return table.with_nulls(total_rows, roles.used_columns)


def _read_outcomes(table: Table, roles: Roles, options: ReadOptions, faults: Faults) -> tuple[Outcomes, Classes]:
    if roles.trials:
        if options.positive is not None:
            raise InputError(
                f"With {option('trials')}, the target counts the events, so it takes no {option('positive')}."
            )
        weights = read_weights(table, roles.weight, options, faults)
        return read_trials(table, roles.target, roles.trials, weights, options, faults), known_labels(*EVENT_CLASSES)
    advice = f" To model another column, add {option('target', 'COLUMN')}." * (not options.target)
    advice += get_header_advice(table, options)
    codes = table.value_labels.get(roles.target, {})  # under its labels, the target may be coded 0 and 1
    positive = codes.get(options.positive or "1" * (codes.keys() == {"0", "1"}), options.positive)
    is_category = roles.target in map(table.require, options.categorical)
    target = table.column(roles.target)
    check_many_classes = None if is_category else partial(refuse_counts_as_classes, table, roles)
    is_weighted = roles.weight is not None
    labels = find_labels(roles.target, target, positive, advice, is_weighted, check_many_classes, options.legacy_rules)
    y, unlabelled, _ = labels.read(target)
    faults.add(unlabelled, "no label")
    return Outcomes(y, read_weights(table, roles.weight, options, faults)), labels


def read_held_out(source: Any, like: Dataset) -> Dataset:
    """A file or a frame to test on, with the terms and labels of `like`. Those that cannot be scored are counted."""
    # The sheet and the skipped lines describe one file.
    options = msgspec.structs.replace(like.options, target=like.target, sheet=None, skip=None)
    table = read_table(source, options, like.spec) if isinstance(source, str | Path) else table_from_frame(source)
    faults = Faults(table.rows)
    target, report = table.require(like.target), like.report
    weight, group = (name and table.lookup.find(name) for name in (report.weight, report.group))
    trials = report.trials and table.require(report.trials)
    features = [name for variable in like.spec.variables if (name := table.lookup.find(variable.name))]
    # The codes of the features are in the spec.
    outcome_codes = tuple(pair for pair in options.missing_codes if table.lookup.find(pair[0]) not in (None, *features))
    options = msgspec.structs.replace(options, missing_codes=outcome_codes, numeric=())
    roles = Roles(features, target, weight, group, trials=trials)
    table = _mask_totals(table, roles, options, faults)
    table = apply_missing_codes(table, [target], options)[0]
    if trials:
        weights = read_weights(table, weight, options, faults)
        outcomes = read_trials(table, target, trials, weights, options, faults)
    else:
        labels = known_labels(*map(str, like.classes))
        if like.options.positive is None:  # a class that is called "not spam" then stands for no other value
            labels = replace(labels, against_the_rest=False)
        y, unlabelled, foreign = labels.read(table.column(target))
        faults.add(unlabelled, "no label")
        faults.add(foreign, "a label that training never saw")
        outcomes = Outcomes(y, read_weights(table, weight, options, faults))
    groups = read_groups(table, group, faults)
    reader = RowReader(like.spec, options)
    X = reader.read(table, faults)
    if not len(sound := faults.usable_rows):
        raise InputError(f"No row of {table.source} can be scored: {faults}.")
    rows, y, weights = outcomes.of_rows(sound)
    X = X if len(rows) == len(sound) else X[np.searchsorted(sound, rows)]
    sampling = Sampling(None if groups is None else numbered(groups[rows]), like.sampling.weights_are_counts)
    sampling = _group_trials(sampling, rows, roles)
    report = ReadReport(
        table.source,
        rows + 1,
        tuple(faults.tally().items()),
        weight=weight,
        notes=tuple(reader.describe_substitutions()),
        trials=report.trials,
    )
    return replace(like, X=X, y=y, weights=weights, sampling=sampling, report=report, inputs={})


def learn_features(frame: Any, weights: Floats | None, are_counts: bool) -> tuple[Matrix, FeatureSpec, dict[str, str]]:
    """For an estimator: X for every row of a frame that holds no target, its spec, and the columns left out."""
    faults = Faults((table := table_from_frame(frame)).rows)
    planner = Planner(table, Roles(table.names), DEFAULTS, faults, weights=weights, weights_are_counts=are_counts)
    _require_every_row(faults, "fit")
    spec = planner.build_spec()
    return assemble(spec, table, planner.values, faults.usable_rows), spec, planner.left_out


def apply_features(frame: Any, spec: FeatureSpec) -> Matrix:
    """X for every row of a frame. An array of predictions has no place for a reason, so a bad row raises."""
    faults = Faults((table := table_from_frame(frame)).rows)
    reader = RowReader(spec, DEFAULTS, averages_unseen=True)
    X = reader.read(table, faults)
    _require_every_row(faults, "score")
    if not any(variable.fill_level is not None or variable.fill is not None for variable in spec.variables):
        for note in reader.describe_substitutions():  # with missing="fill", they were asked for
            warn_caller(note)
    return X


def _require_every_row(faults: Faults, job: str) -> None:
    if reasons := faults.explanations():
        first = f"The one at position {min(reasons)} has {reasons[min(reasons)]}"
        advice = ""
        if reasons[min(reasons)].startswith("no value"):
            advice = " Fill or drop the missing values, or fit with `sx.fit(frame, missing='fill')`."
        raise InputError(f"Cannot {job} {counted(len(reasons), 'row')}. {first}.{advice}")
