"""Names for the kinds of array that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Indices = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]
# Each row's class. Of two, True is the positive one. Of more, they are numbered from 0, as int32.
type Labels = NDArray[Any]

# Rows by columns, wherever they live: NumPy, SciPy sparse, Dask, or an array-API library.
type Matrix = Any
