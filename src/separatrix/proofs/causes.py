"""Single columns and levels that separate rows by themselves, in a form that can be said in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from separatrix.arrays import Floats, Mask
from separatrix.matrix.chunk import Chunk
from separatrix.matrix.rows import Rows

_MOST_CAUSES = 200


@dataclass(frozen=True)
class Cause:
    """All `rows` rows where the sum of `columns` stands in `relation` to `value` are of one class.

    There is one column, unless the cause is a category's reference level, where all its indicators are 0.
    """

    columns: tuple[int, ...]
    relation: Literal["=", ">", "<"]
    value: float
    rows: int
    is_positive: bool


def _with_group_sums(chunk: Chunk, groups: Sequence[Sequence[int]], columns: np.ndarray) -> Floats:
    """The chosen columns of X, continued by one column for each group's sum."""
    width = chunk.X.values.shape[1]
    own = chunk.X.with_columns(columns[columns < width]).dense()
    sums = [
        chunk.X.scores(np.bincount(groups[extra - width], minlength=width) * 1.0) for extra in columns[columns >= width]
    ]
    return np.column_stack([own, *sums])


def _class_ranges(chunk: Chunk, groups: Sequence[Sequence[int]]) -> Floats:
    """By class and column: the least value and the negated greatest, so that blocks combine by minimum."""
    width = chunk.X.values.shape[1]
    ranges = np.full((2, 2, width + len(groups)), np.inf)
    sums = _with_group_sums(chunk, groups, width + np.arange(len(groups)))
    for label in (0, 1):
        if len(members := np.flatnonzero((chunk.y == label) & (chunk.weights > 0))):
            X = chunk.take(members).X.on_host()
            least, greatest = (
                end if isinstance(end, np.ndarray) else end.toarray() for end in (X.min(axis=0), X.max(axis=0))
            )
            ranges[label] = (
                np.append(least, sums[members].min(axis=0)),
                -np.append(greatest, sums[members].max(axis=0)),
            )
    return ranges


def find_causes(rows: Rows, groups: Sequence[Sequence[int]] = ()) -> tuple[list[Cause], int]:
    """The causes, largest first, and how many rows they cover. `groups` lists each category's indicators.

    A column is a cause when the classes' ranges in it at most touch: the rows beyond that point are separated.
    """
    groups = [group for group in groups if len(group) > 1]
    ranges = np.stack(rows.map(lambda chunk: _class_ranges(chunk, groups))).min(axis=0)
    least, greatest = ranges[:, 0], -ranges[:, 1]
    # Each candidate: the column, +1 for the rows above a bar or −1 below, the bar, their class, and the far end.
    candidates = []
    for upper, lower in ((1, 0), (0, 1)):
        for column in np.flatnonzero(greatest[lower] <= least[upper]).tolist():
            if greatest[upper, column] > greatest[lower, column]:
                candidates.append((column, 1, greatest[lower, column], upper, greatest[upper, column]))
            if least[lower, column] < least[upper, column]:
                candidates.append((column, -1, least[upper, column], lower, least[lower, column]))
    candidates = sorted(candidates)[:_MOST_CAUSES]
    if not candidates:
        return [], 0
    distinct, places = np.unique([candidate[0] for candidate in candidates], return_inverse=True)
    _, sides, bars, _, ends = map(np.array, zip(*candidates, strict=True))

    def counts(chunk: Chunk) -> Floats:
        values = _with_group_sums(chunk, groups, distinct)[chunk.weights > 0][:, places]
        beyond: Mask = sides * values > sides * bars
        return np.hstack([beyond.sum(axis=0), (values == ends).sum(axis=0), beyond.any(axis=1).sum()], dtype=float)

    *totals, covered = rows.total(counts).astype(int).tolist()
    causes = []
    for (column, side, bar, label, end), count, at_end in zip(
        candidates, totals, totals[len(candidates) :], strict=False
    ):
        columns = (column,) if column < rows.width else tuple(groups[column - rows.width])
        if len(columns) == 1 or side < 0:
            relation: Literal["=", ">", "<"] = "=" if at_end == count else ">" if side > 0 else "<"
            causes.append(Cause(columns, relation, float(end if relation == "=" else bar), count, bool(label)))
    return sorted(causes, key=lambda cause: -cause.rows), covered
