"""Saving and loading a model. The file is plain JSON: loading it runs no code, and it holds no rows."""

import hashlib
import json
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from typing import Any, Literal

import msgspec
import numpy as np

from separatrix.errors import InputError
from separatrix.maths.scores import score_count
from separatrix.models.document import as_record, read_document, write_document
from separatrix.models.model import MOST_SAVED_WEIGHTS, Model, Uncertainty
from separatrix.tables.features import FeatureSpec, Record
from separatrix.tables.legacy_rules import FORMAT_2_MODEL_RULES
from separatrix.training.network.layers import Network
from separatrix.training.result import History, Stop
from separatrix.training.settings import SETTINGS, NetworkSettings, values_of

VERSION = 3

_Label = str | bool | int | float


class _Layer(Record, frozen=True):
    """For each unit, its intercept and its weights on the layer before."""

    intercepts: list[float]
    weights: list[list[float]]


class _Training(Record, frozen=True):
    stop: Stop
    epochs: int
    losses: tuple[float, ...]
    learning_rate: float | None = None
    restarts: int = 0
    held_out_losses: tuple[float, ...] = ()


class _Uncertainty(Record, frozen=True):
    root: list[list[float]]  # a row for each weight of the layer, term by term
    degrees_of_freedom: list[float] | None = None
    axes: list[list[float]] | None = None


class _Content(Record, frozen=True, kw_only=True):
    model: Literal["logistic", "perceptron", "mlp"]
    method: Literal["mle", "firth", "ridge", "lasso", "elastic net"] | None = None
    target: str
    classes: tuple[_Label, ...]
    rest_labels: tuple[str, ...] = ()
    settings: dict[str, Any]
    layers: list[_Layer]
    training: _Training
    features: FeatureSpec
    uncertainty: _Uncertainty | None = None


def save_model(model: Model, path: str | PathLike[str]) -> None:
    model, history = model.without_redundant_terms(), model.history
    if not np.isfinite(model.network.flat).all():
        raise InputError("Training diverged, so this model has no finite weights to save.")
    if not all(isinstance(label, _Label) for label in model.classes.tolist()):
        raise InputError("Only a model whose labels are text, numbers or booleans can be saved.")
    losses, held_out = tuple(history.losses.tolist()), tuple(history.held_out_losses.tolist())
    known, weights = model.uncertainty, model.network.layers[0].size
    is_small = known is not None and weights <= MOST_SAVED_WEIGHTS and np.isfinite(known.root).all()
    content = _Content(
        model=model.kind,  # type: ignore[arg-type]
        method=model.method,  # type: ignore[arg-type]
        target=model.target,
        classes=tuple(model.classes.tolist()),
        rest_labels=model.rest_labels,
        settings={name: _plain(value) for name, value in values_of(model.settings).items()},
        layers=[_Layer(layer[0].tolist(), layer[1:].T.tolist()) for layer in model.network.layers],
        training=_Training(
            history.stop, history.epochs, losses, _plain(history.learning_rate), history.restarts, held_out
        ),
        features=model.spec,
        uncertainty=_encode_uncertainty(known) if known and is_small else None,
    )
    document = msgspec.to_builtins(content)
    write_document(path, "model", VERSION, {"sha256": _checksum(document), **document})


def _encode_uncertainty(uncertainty: Uncertainty) -> _Uncertainty:
    flat = uncertainty.map_factors(lambda factor: factor.reshape(-1, factor.shape[-1]))
    arrays = (flat.degrees_of_freedom, flat.axes)
    return _Uncertainty(flat.root.tolist(), *(None if array is None else array.tolist() for array in arrays))


def _checksum(document: dict[str, Any]) -> str:
    """Of the values, so that a file may be indented anew, or have 1.0 written as 1."""
    numbers_alike = json.loads(json.dumps(document), parse_int=float)
    return hashlib.sha256(json.dumps(numbers_alike, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """What JSON cannot hold, such as a random generator, becomes None."""
    if isinstance(value, dict):
        return {"pairs": _plain(list(value.items()))}  # JSON would turn the keys into text
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value)) else None


def _restored(value: Any) -> Any:
    return dict(value["pairs"]) if isinstance(value, dict) else tuple(value) if isinstance(value, list) else value


def load_model(path: str | PathLike[str]) -> Model:
    version, document = read_document(path, "model", VERSION)
    if version > 1 and document.pop("sha256", None) != _checksum(document):
        raise InputError(f"{path} is damaged, or was edited: its content does not match its checksum.")
    try:
        for migrate in (_from_version_1, _from_version_2)[version - 1 :]:
            document = migrate(document)
        content = as_record(document, _Content, path)
        settings = SETTINGS[content.model](**{name: _restored(value) for name, value in content.settings.items()})
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is damaged: an entry is missing, or of the wrong kind.") from error
    hidden, activation = (
        (settings.hidden, settings.activation) if isinstance(settings, NetworkSettings) else ((), "tanh")
    )
    try:
        settings.validate()
        if not _is_consistent(content, hidden):
            raise InputError("Its weights, terms and settings do not agree.")
    except InputError as error:
        raise InputError(f"{path} is damaged. {error}") from error
    layers = (np.column_stack([layer.intercepts, np.array(layer.weights)]).T for layer in content.layers)
    run = content.training
    history = History(
        np.array(run.losses), run.stop, run.epochs, run.learning_rate, run.restarts, np.array(run.held_out_losses)
    )
    network = Network(tuple(map(np.ascontiguousarray, layers)), activation)
    model = Model(
        settings,
        network,
        history,
        np.array(content.classes),
        content.features,
        content.target,
        content.method,
        rest_labels=content.rest_labels,
    )
    if (known := content.uncertainty) is None:
        return model
    arrays = (known.degrees_of_freedom, known.axes)
    flat = Uncertainty(np.array(known.root), *(None if array is None else np.array(array) for array in arrays))
    return replace(model, uncertainty=flat.map_factors(lambda factor: factor.reshape(*network.layers[0].shape, -1)))


def _has_shape(uncertainty: _Uncertainty, weight_count: int) -> bool:
    factors = [uncertainty.root, *([] if uncertainty.axes is None else [uncertainty.axes])]
    vectors = [row for factor in factors for row in factor]
    if uncertainty.degrees_of_freedom is not None:
        vectors.append(uncertainty.degrees_of_freedom)
    return all(len(factor) == weight_count for factor in factors) and len(set(map(len, vectors))) == 1 and all(vectors)


def _is_consistent(content: _Content, hidden: tuple[int, ...]) -> bool:
    spec = content.features
    layers = content.layers
    is_unnamed = spec.array_columns == () and layers and layers[0].weights
    sizes = [len(layers[0].weights[0]) if is_unnamed else len(spec.names), *hidden, score_count(len(content.classes))]
    shapes = [(len(layer.intercepts), list(map(len, layer.weights))) for layer in layers]
    return (
        shapes
        == [
            (units, [inputs] * min(units, len(layer.weights) + 1))
            for layer, (inputs, units) in zip(layers, pairwise(sizes), strict=False)
        ]
        and len(layers) == len(hidden) + 1
        and (content.method is not None) == (content.model == "logistic")
        and len(set(content.classes)) == len(content.classes) > 1
        and spec.is_consistent()
        and (content.uncertainty is None or _has_shape(content.uncertainty, (sizes[0] + 1) * sizes[1]))
    )


def _from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """There, only a column with missing values had a fill value, and it always had an indicator.

    A robust covariance had the same degrees of freedom in every direction.
    """
    uncertainty = document.get("uncertainty", {})
    if freedom := uncertainty.pop("freedom", None):
        uncertainty["degrees_of_freedom"] = [freedom] * len(uncertainty["root"][0])
    features = document["features"]
    for variable in features.get("variables", ()):
        if variable.get("fill") is not None:
            variable |= {"has_missing": True, "has_missing_indicator": True}
    if "variables" in features:
        features["legacy_rules"] = FORMAT_2_MODEL_RULES
    return document


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """There, `encoding` held the features and the labels, and only a model from Python had settings."""
    features, python, activation = (
        document.pop("encoding"),
        document.pop("python", None),
        document.pop("activation", None),
    )
    target, classes, settings = features.pop("target"), features.pop("labels"), {}
    for variable in features["variables"]:
        variable["unit"] = "%" * variable.pop("percent", False)
    for term in features["terms"]:
        if function := term.pop("function", None):
            term["expression"] = {"function": function, "arguments": term["factors"]}
    if python is not None:
        if list(map(str, python["classes"])) != classes:
            raise ValueError(classes)
        names = [variable["name"] for variable in features["variables"]] if python["named_columns"] else []
        features, classes, settings = {"array_columns": names}, python["classes"], python["settings"]
        if settings.get("solver") == "auto":
            settings.pop("learning_rate", None)  # it was ignored, and now asks for gradient descent
    if activation is not None or document["model"] == "mlp":
        settings |= {
            "hidden_layer_sizes": [len(layer["intercepts"]) for layer in document["layers"][:-1]],
            "activation": activation,
        }
    return document | {"target": target, "classes": classes, "settings": settings, "features": features}
