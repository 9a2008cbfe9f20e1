"""X as a Dask array whose chunks are read from Parquet, and made into terms, where they are needed."""

from functools import partial

import dask
import dask.array as da
import numpy as np

from separatrix.arrays import Indices, Matrix
from separatrix.tables.faults import Faults
from separatrix.tables.features import FeatureSpec
from separatrix.tables.formats.parquet import ParquetFile, ParquetFiles
from separatrix.tables.new_rows import RowReader
from separatrix.tables.options import DEFAULTS

_CELLS_PER_CHUNK = 1 << 22


def lazy_matrix(store: ParquetFiles, spec: FeatureSpec, rows: Indices, dtype: np.dtype[np.floating]) -> Matrix:
    is_used, start = np.zeros(sum(file.rows for file in store.files), bool), 0
    is_used[rows] = True
    chunks, shared, height = [], dask.delayed(spec, traverse=False), 1 + _CELLS_PER_CHUNK // len(spec.terms)
    for file in store.files:
        for first in range(0, file.rows, height):
            if (kept := is_used[start + first : start + min(first + height, file.rows)]).any():
                task = dask.delayed(partial(_chunk, file, first, len(kept), np.flatnonzero(~kept), dtype))(shared)
                chunks.append(da.from_delayed(task, (int(kept.sum()), len(spec.terms)), dtype))
        start += file.rows
    return da.concatenate(chunks)


def _chunk(
    file: ParquetFile, first: int, rows: int, left_out: Indices, dtype: np.dtype[np.floating], spec: FeatureSpec
) -> Matrix:
    faults = Faults(rows)
    faults.add(np.isin(np.arange(rows), left_out), "a fault")
    notations = {each.name: each.notation or "." for each in spec.variables if each.notation or each.kind == "number"}
    table = file.table(first, rows, [variable.name for variable in spec.variables])
    return RowReader(spec, DEFAULTS, notations).read(table, faults, allow_sparse=False).astype(dtype, copy=False)
