"""`separatrix.probe`: what a line can read in each layer of a model."""

import itertools
from collections.abc import Iterator, Mapping, Sized
from html import escape
from numbers import Integral
from typing import Any

import numpy as np

from separatrix.arrays import Floats
from separatrix.errors import InputError
from separatrix.estimators.multi_target import is_target_matrix
from separatrix.explain.probing import Prober
from separatrix.matrix.inputs import as_matrix, host_vector, labelled, sampling_of
from separatrix.matrix.layouts import is_dask
from separatrix.progress import notice
from separatrix.tables.dataset import Dataset
from separatrix.tables.quoting import printable
from separatrix.views import paper
from separatrix.views.probe import Layer, Sweep


class Probes:
    """The result of `probe`. It prints as a table. `probes[name]` is one `Layer`, and `best` is the best one.

    `names`, `accuracy`, `auc`, `log_loss`, `C` and `directions` have an entry for each layer.
    """

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.best, self.names, layers = sweep, sweep.best, list(sweep.layers), sweep.layers.values()
        self.classes, self.directions = sweep.outline.classes, [layer.direction for layer in layers]
        self.accuracy: Floats = np.array([layer.accuracy for layer in layers])
        self.auc: Floats = np.array([layer.auc for layer in layers])
        self.log_loss: Floats = np.array([layer.log_loss for layer in layers])
        self.C: Floats = np.array([layer.C for layer in layers])

    def __getitem__(self, name: Any) -> Layer:
        return self.sweep.layers[name]

    def __iter__(self) -> Iterator[Layer]:
        return iter(self.sweep.layers.values())

    def __len__(self) -> int:
        return len(self.names)

    def to_dict(self) -> dict[Any, dict[str, Any]]:
        """Each layer's figures, as plain values."""
        return {layer.name: layer.to_json() for layer in self}

    def to_frame(self) -> Any:
        """A pandas frame with a row for each layer. Each interval is two columns, such as `auc_low` and `auc_high`."""
        import pandas as pd

        def flat(figures: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
            for name, value in figures.items():
                if name.endswith("_interval"):
                    ends = (prefix + name.replace("interval", end) for end in ("low", "high"))
                    yield from zip(ends, value or (np.nan, np.nan), strict=True)
                else:
                    yield from flat(value, f"{name}_") if isinstance(value, dict) else [(prefix + name, value)]

        return pd.DataFrame(
            [dict(flat(layer.to_json())) for layer in self], pd.Index(self.names, name="layer", tupleize_cols=False)
        )

    def plot(self, ax: Any = None) -> Any:
        """The held-out accuracy by layer, as `plot_probe` draws it."""
        from separatrix.api.plotting import plot_probe

        return plot_probe(self, ax)

    def __repr__(self) -> str:
        return "\n".join(map(printable, self.sweep.lines()))

    def _repr_html_(self) -> str:
        title, *notes = (f"<p>{escape(printable(line))}</p>" for line in (self.sweep.title, *self.sweep.findings()))
        table = paper.as_html(self.sweep.cells())
        return f'<div class="tex2jax_ignore mathjax_ignore">{title}{table}{"".join(notes)}</div>'


def _named(layers: Any, rows: int) -> tuple[Iterator[tuple[Any, Any]], int | None]:
    """Each is fetched when it is asked for. With their number, if that is known."""
    if isinstance(layers, Mapping):
        return ((name, layers[name]) for name in layers), len(layers)
    if len(shape := tuple(getattr(layers, "shape", ()))) == 3:
        if shape[0] == rows != shape[1]:
            return ((at, layers[:, at, :]) for at in range(shape[1])), shape[1]
        return ((at, layers[at, :, :]) for at in range(shape[0])), shape[0]
    if len(shape) == 2:
        return iter([(0, layers)]), 1
    if isinstance(layers, str) or not np.iterable(layers):
        raise InputError("`layers` takes a list, a dict or a 3-D array of activations, or anything that yields them.")
    each, places = iter(layers), itertools.count()
    # `enumerate` would keep each layer alive while the next one is made.
    return map(lambda X: (next(places), X), each), len(layers) if isinstance(layers, Sized) else None  # noqa: C417


def probe(
    layers: Any, y: Any, groups: Any = None, *, cv: int = 5, seed: int = 0, network: bool = True, progress: bool = True
) -> Probes:
    """Fit a linear probe to each layer, and measure it on held-out rows, beside a control with shuffled labels.

    Each probe is a ridge logistic regression, whose C is chosen without the rows that it is measured on.

    Args:
        layers: A list, a dict, a 3-D array or a generator of matrices, each with a row for every label. They are read
            one at a time.
        groups: One value for each row. Rows with the same value stay in one fold.
        cv: The number of folds.
        seed: For the folds and the shuffling.
        network: Also train a small network, to see whether it finds more than the line.
        progress: Write a line to standard error for each finished layer.
    """
    if not isinstance(cv, Integral) or cv < 3:
        raise InputError(f"cv takes a number of folds from 3 up, as two are left out to choose C, not {cv!r}.")
    if is_target_matrix(y) or not np.ndim(y := host_vector(y)):
        raise InputError("y must hold one label for each row. For many properties, call probe once for each.")
    (named, count), found, prober = _named(layers, len(y)), dict[Any, Layer](), None
    for name, X in named:
        try:
            if len(np.shape(X)) == 3:
                raise InputError("It has three axes. Take one token from each row, such as X[:, -1], or their mean.")
            X = as_matrix(X.compute() if is_dask(X) else X)
            if X.shape[0] != len(y):
                raise InputError(f"It has {X.shape[0]:,} rows, but y has {len(y):,}.")
            prober = Prober(Dataset(*labelled(X, y), sampling=sampling_of(None, None, groups, len(y))), int(cv), seed)
            found[name] = layer = Layer.named(name, prober.probe(X, network))
        except InputError as error:
            raise InputError(f"Layer {printable(str(name))}: {error}") from None
        del X
        if progress:
            notice(
                printable(f"Layer {name} ({len(found)}{f' of {count}' * bool(count)}): accuracy {layer.accuracy:.1%}")
            )
    if prober is None:
        raise InputError("There are no layers to probe.")
    return Probes(Sweep(found, prober.outline, int(cv)))
