"""A sweep of probes as one table, with what it shows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.arrays import Floats
from separatrix.explain.probing import LayerProbe, LineProbe
from separatrix.matrix.folds import GroupKind
from separatrix.tables.dataset import Dataset
from separatrix.views.fit_wording import copies_sentence
from separatrix.views.lines import Heading, aligned
from separatrix.views.wording import joined

type Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Figures:
    """Of one probe, on held-out rows, with 95% intervals."""

    accuracy: float
    accuracy_interval: Interval
    auc: float
    auc_interval: Interval | None
    log_loss: float
    log_loss_interval: Interval
    C: float

    @classmethod
    def of(cls, line: LineProbe) -> Figures:
        held_out = line.held_out
        accuracy, loss = held_out.metrics.accuracy, held_out.metrics.log_loss or 0.0
        auc = math.nan if held_out.metrics.auc is None else held_out.metrics.auc
        return cls(
            accuracy, held_out.accuracy_interval, auc, held_out.auc_interval, loss, held_out.log_loss_interval, line.C
        )

    def to_json(self) -> dict[str, Any]:
        return {each: getattr(self, each) for each in Figures.__annotations__}


@dataclass(frozen=True, eq=False)
class Layer(Figures):
    """The probe of one layer.

    `accuracy`, `auc` and `log_loss` are from held-out rows, and each has a 95% interval, such as `auc_interval`.
    `shuffled` has the same figures for the control. `C`, `coef`, `intercept` and `direction` are from all the rows.
    With several classes, the last three have a row for each. `network_is_better` says whether a network clearly won.
    """

    name: Any
    shuffled: Figures
    coef: Floats
    intercept: Floats
    network_accuracy: float | None  # on the rows of two folds
    network_is_better: bool
    copy_count: int  # rows that repeat another in this layer, and were kept in its fold

    @classmethod
    def named(cls, name: Any, probe: LayerProbe) -> Layer:
        coefficients, network = probe.real.coefficients, probe.network
        return cls(
            **Figures.of(probe.real).to_json(),
            name=name,
            shuffled=Figures.of(probe.shuffled),
            coef=coefficients[1:].T,
            intercept=coefficients[0],
            network_accuracy=network.accuracy if network else None,
            network_is_better=bool(network and network.gain.is_clear),
            copy_count=probe.real.held_out.copies,
        )

    @property
    def direction(self) -> Floats:
        """Of length 1, towards the later class."""
        return np.asarray(self.coef / np.maximum(np.linalg.norm(self.coef, axis=-1, keepdims=True), 1e-300))

    def to_json(self) -> dict[str, Any]:
        network = {"network_accuracy": self.network_accuracy, "network_is_better": self.network_is_better}
        return super().to_json() | {"shuffled": self.shuffled.to_json()} | network


def _with_bounds(value: float, interval: Interval | None, form: str) -> str:
    return f"{value:{form}}" + (f" ({interval[0]:{form}}–{interval[1]:{form}})".replace("%–", "–") if interval else "")


@dataclass(frozen=True, eq=False)
class Sweep:
    layers: Mapping[Any, Layer]
    outline: Dataset  # the labels, and how the rows belong together
    folds: int

    @property
    def best(self) -> Layer:
        return min(self.layers.values(), key=lambda layer: layer.log_loss)

    @property
    def baseline_accuracy(self) -> float:
        return float(self.outline.rows.class_shares.max())

    def cells(self) -> list[list[str]]:
        heading = ["layer", "accuracy", "AUC", "log loss", "C", "shuffled: accuracy", "AUC", "log loss"]
        return [heading] + [
            [
                str(layer.name),
                _with_bounds(layer.accuracy, layer.accuracy_interval, ".1%"),
                _with_bounds(layer.auc, layer.auc_interval, ".3f"),
                _with_bounds(layer.log_loss, layer.log_loss_interval, ".3f"),
                f"{layer.C:.2g}",
                f"{layer.shuffled.accuracy:.1%}",
                f"{layer.shuffled.auc:.3f}",
                f"{layer.shuffled.log_loss:.3f}",
            ]
            for layer in self.layers.values()
        ]

    @property
    def title(self) -> str:
        groups, sampling = self.outline.sampling.groups, self.outline.sampling
        whole = (
            ""
            if groups is None or sampling.group_kind == GroupKind.COPIES
            else f", with each of {groups.max() + 1:,} groups kept in one fold"
        )
        return f"Linear probes of {len(self.outline.y):,} rows, held out in {self.folds} folds{whole}"

    def _off_chance(self, side: int) -> list[str]:
        """The layers whose AUC is clearly on this side of ½, allowing for how many were tried."""
        from scipy.special import ndtri

        reach = ndtri(1 - 0.002 / len(self.layers)) / ndtri(0.975)

        def half_width(layer: Layer) -> float:
            return (
                max(layer.auc - layer.auc_interval[0], layer.auc_interval[1] - layer.auc) if layer.auc_interval else 0
            )

        return [str(each.name) for each in self.layers.values() if side * (each.auc - 0.5) > reach * half_width(each)]

    def findings(self) -> list[str]:
        best, guess = self.best, f"Always guessing the largest class gives {self.baseline_accuracy:.1%}."
        if self._off_chance(+1):
            which = f"The lowest log loss is in layer {best.name}, with" if len(self.layers) > 1 else "The line has"
            lines = [f"{which} an accuracy of {best.accuracy:.1%}. {guess}"]
        else:
            lines = [f"In no layer does the line rank the rows clearly better than chance. {guess}"]
        if below := self._off_chance(-1):
            lines.append(
                f"In {_layers(below)}, the line is worse than chance. That happens when rows come in pairs with "
                "opposite labels, and they fall in different folds. Give such rows one value in `groups`."
            )
        if curved := [layer for layer in self.layers.values() if layer.network_is_better]:
            most = max(curved, key=lambda layer: (layer.network_accuracy or 0) - layer.accuracy)
            where = f" in layer {most.name}" * (len(curved) > 1)
            lines.append(
                f"A small network finds more than the line in {_layers([str(layer.name) for layer in curved])}: "
                f"{most.network_accuracy:.1%} against {most.accuracy:.1%}{where}."
            )
        elif best.network_accuracy is not None:
            lines.append("A small network did not clearly beat the line in any layer. A larger one might.")
        for copy_count in dict.fromkeys(layer.copy_count for layer in self.layers.values() if layer.copy_count):
            names = [str(layer.name) for layer in self.layers.values() if layer.copy_count == copy_count]
            lines.append(copies_sentence(copy_count, f"In {_layers(names)}, the matrix"))
        return lines

    def lines(self) -> list[str]:
        note = (
            "In brackets are 95% intervals. Each fold's C was chosen without its rows; the one shown is for all rows."
        )
        return [Heading(self.title), "", *aligned(self.cells()), "", *self.findings(), note]


def _layers(names: list[str]) -> str:
    return f"layer{'s' * (len(names) > 1)} {joined(names, 12)}"
