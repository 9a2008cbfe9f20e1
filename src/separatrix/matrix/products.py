"""Large matrix products in memory, on every core."""

import numpy as np

from separatrix.arrays import Floats, Matrix
from separatrix.matrix.threads import in_order

_PANEL = 384


def gram_matrix(A: Matrix) -> Floats:
    """Each thread fills a strip of the result, so nothing as large as the result is added up or copied."""
    if not isinstance(A, np.ndarray):
        return np.asarray((A.T @ A).toarray(order="C"))
    gram = np.empty((A.shape[1],) * 2)

    def fill(first: int) -> None:
        panel, span = A[:, first : first + _PANEL], slice(first, first + _PANEL)
        gram[span, span] = panel.T @ panel
        gram[span, :first] = strip = panel.T @ A[:, :first]
        gram[:first, span] = strip.T

    list(in_order(fill, range(0, len(gram), _PANEL)[::-1]))
    return gram


def times_triangle(A: Floats, upper: Floats) -> Floats:
    """The zeros below the diagonal cost nothing."""
    product = np.empty(A.shape)

    def fill(first: int) -> None:
        end = first + _PANEL
        product[:, first:end] = A[:, :end] @ upper[:end, first:end]

    list(in_order(fill, range(0, len(upper), _PANEL)[::-1]))
    return product
