"""The fitted state of an estimator as built-in types and arrays, so that a pickle names no internal module."""

from dataclasses import fields
from typing import Any

import msgspec

from separatrix.errors import InputError
from separatrix.estimators.fitted import FittedModel
from separatrix.estimators.multi_target import MultiTargetModel
from separatrix.matrix.standardization import Standardization
from separatrix.matrix.stats import ColumnStats
from separatrix.models.model import Model, Uncertainty
from separatrix.models.rare_levels import AveragedLevel
from separatrix.tables.features import FeatureSpec
from separatrix.training.network.layers import Network
from separatrix.training.perceptron import Update
from separatrix.training.result import History, Stop
from separatrix.training.settings import SETTINGS
from separatrix.training.streaming import StreamState

# The tags below, and the field names of their records, are the format. Renaming either needs a new version.
VERSION = 1
_VERSION_KEY = "_separatrix_pickle_version"
_TAG_KEY = "separatrix_record"
_RECORD_TYPES: dict[str, type] = {
    "averaged_level": AveragedLevel,
    "column_stats": ColumnStats,
    "fitted_model": FittedModel,
    "history": History,
    "model": Model,
    "multi_target_model": MultiTargetModel,
    "network": Network,
    "standardization": Standardization,
    "stream_state": StreamState,
    "uncertainty": Uncertainty,
    "update": Update,
    **{f"{kind}_settings": settings_type for kind, settings_type in SETTINGS.items()},
}
_TAGS = {record_type: tag for tag, record_type in _RECORD_TYPES.items()}


def encode_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes `state` of an estimator, with each private one as a versioned document."""
    encoded = {name: _encode(value) if name.startswith("_") else value for name, value in state.items()}
    return encoded | {_VERSION_KEY: VERSION}


def decode_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes of an estimator from the result of `encode_state`."""
    version = state.get(_VERSION_KEY, 0)
    if version != VERSION:
        raise InputError(
            f"This pickle has format version {version}, and this separatrix reads version {VERSION}. "
            "Load it with the release that wrote it, write it with `sx.save`, and read that file with `sx.load`."
        )
    return {
        name: _decode(value) if name.startswith("_") else value for name, value in state.items() if name != _VERSION_KEY
    }


def _encode(value: Any) -> Any:
    if isinstance(value, FeatureSpec):
        return {_TAG_KEY: "features", "fields": msgspec.to_builtins(value)}
    if isinstance(value, Stop):
        return {_TAG_KEY: "stop_reason", "fields": value.value}
    if type(value) in (list, tuple):
        return type(value)(map(_encode, value))
    if type(value) not in _TAGS:
        return value
    field_values = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, FittedModel):
        field_values["original"] = value.get_model()
    return {_TAG_KEY: _TAGS[type(value)], "fields": {name: _encode(item) for name, item in field_values.items()}}


def _decode(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_decode, value))
    if not (isinstance(value, dict) and _TAG_KEY in value):
        return value
    if value[_TAG_KEY] == "features":
        return msgspec.convert(value["fields"], FeatureSpec)
    if value[_TAG_KEY] == "stop_reason":
        return Stop(value["fields"])
    return _RECORD_TYPES[value[_TAG_KEY]](**{name: _decode(item) for name, item in value["fields"].items()})
