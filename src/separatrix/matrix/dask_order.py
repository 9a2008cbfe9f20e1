"""Giving a fixed order to the rows of a Dask frame that has none.

After a merge or a shuffle, each partition holds the same rows every time, but in an order that depends on which task
finished first. X and y are computed apart, and more than once, so the labels would land on other rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from dask.utils import key_split

from separatrix.errors import InputError

# Steps of the shuffles on disk and between workers. A frame that has been persisted has neither.
_SHUFFLE_STEPS = {"shuffle-partition", "shuffle-barrier"}


def _sorted_by_content(partition: Any) -> Any:
    from pandas.util import hash_pandas_object

    return partition.iloc[np.argsort(hash_pandas_object(partition, index=False).to_numpy())]


def in_fixed_order(X: Any, vectors: Sequence[Any]) -> tuple[Any, ...]:
    given = {f"separatrix vector {at}": vector for at, vector in enumerate(vectors) if vector is not None}
    if _SHUFFLE_STEPS.isdisjoint(map(key_split, X.__dask_graph__())):
        return X, *vectors
    if not all(hasattr(each, "to_dask_array") for each in (X, *given.values())):
        raise InputError(
            "These Dask rows come from a merge or a shuffle, so they have no fixed order. Pass X and the labels as "
            "columns of the same Dask frame, or call persist() on that frame before you take them from it."
        )
    joined = X.assign(**{name: vector.iloc[:, 0] if vector.ndim == 2 else vector for name, vector in given.items()})
    joined = joined.map_partitions(_sorted_by_content, meta=joined._meta, clear_divisions=True)
    return joined[list(X.columns)], *(
        None if vector is None else joined[f"separatrix vector {at}"] for at, vector in enumerate(vectors)
    )
