"""`separatrix.to_onnx`. skl2onnx converts a pipeline's other steps, and calls on this file for ours."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from separatrix.errors import InputError
from separatrix.estimators.base import Classifier
from separatrix.estimators.fitted import FittedModel
from separatrix.matrix.inputs import column_names, host_vector
from separatrix.matrix.layouts import is_sparse
from separatrix.tables.features import FeatureSpec
from separatrix.tables.quoting import listed

_OPSET = 17
_ACTIVATIONS = {"tanh": "Tanh", "relu": "Relu", "sigmoid": "Sigmoid", "logistic": "Sigmoid", "identity": "Identity"}


def to_onnx(model: Any, X_example: Any) -> Any:
    """Return an ONNX model of a fitted estimator, or of a pipeline that ends in one.

    Its outputs are `label`, and `probabilities` with a column for each of `classes_`. A perceptron has none, and gives
    its scores there. `X_example` is an array, or a pandas or Polars frame. It shows the input's type, and its columns
    in their order. Write the result with `onnx.save`.
    """
    if find_spec("skl2onnx") is None:
        raise InputError("to_onnx needs skl2onnx. Install separatrix with its extra: pip install '.[onnx]'.")
    import skl2onnx

    first_step = _get_step(model, 0)
    estimator = _get_step(model, -1)
    if not isinstance(estimator, Classifier):
        raise InputError(f"to_onnx needs one of separatrix's estimators at the end, not {type(estimator).__name__}.")
    term_columns = _get_term_columns(estimator.model_.spec)
    if model is estimator and term_columns and column_names(X_example):
        model = _reorder_inputs(estimator, term_columns, column_names(X_example))
    elif model is not estimator and term_columns != list(getattr(estimator, "feature_names_in_", term_columns)):
        raise InputError("The estimator of this pipeline reorders or drops columns, which ONNX cannot repeat.")

    if isinstance(first_step, ColumnTransformer) and hasattr(X_example, "columns"):
        X_example = _convert_to_pandas(X_example)
    else:
        X_example = _convert_to_array(X_example)
    if first_step is estimator and X_example.shape[1:] != (estimator.model_.width,):
        raise InputError(
            f"X_example must have rows of {estimator.model_.width:,} columns, but its shape is {X_example.shape}."
        )
    skl2onnx.update_registered_converter(
        type(estimator), f"Separatrix{type(estimator).__name__}", _declare_outputs, _add_nodes, parser=_parse
    )
    try:
        return skl2onnx.to_onnx(model, X_example, target_opset={"": _OPSET, "ai.onnx.ml": 3})
    except (RuntimeError, NotImplementedError) as error:
        raise InputError(f"A step of this pipeline cannot be written as ONNX: {str(error).splitlines()[0]}") from error


def _get_step(model: Any, index: int) -> Any:
    """Return the first or the last step of nested pipelines, or `model` itself if it is no pipeline."""
    while isinstance(model, Pipeline):
        model = model.steps[index][1]
    return model


def _get_term_columns(spec: FeatureSpec) -> list[str]:
    """Return the name of the column that each term is, or nothing for unnamed columns."""
    if spec.array_columns is not None:
        return list(spec.array_columns)
    if any(term.level is not None or term.factors for term in spec.terms):
        raise InputError(
            "This model makes its own terms from a table's categories or formulas, which ONNX cannot repeat. "
            "Fit a pipeline that starts with a ColumnTransformer instead."
        )
    return [str(term.column) for term in spec.terms]


def _reorder_inputs(estimator: Classifier, term_columns: list[str], input_columns: tuple[str, ...]) -> Classifier:
    """Return an estimator with the same predictions, whose terms are in the order of `input_columns`."""
    if sorted(input_columns) != sorted(term_columns):
        raise InputError(f"X_example must have the model's columns, {listed(term_columns)}, and no others.")
    model = estimator.model_
    row_by_column = {column: row for row, column in enumerate(term_columns, 1)}
    first_layer, *other_layers = model.network.layers
    first_layer = first_layer[[0, *(row_by_column[column] for column in input_columns)]]
    network = replace(model.network, layers=(first_layer, *other_layers))
    model = replace(model, network=network, spec=FeatureSpec(array_columns=input_columns))
    return estimator._with_fitted(FittedModel(model, estimator._get_single().class_order))


def _convert_to_array(X_example: Any) -> np.ndarray:
    """Return the first row of `X_example` as floats."""
    row = host_vector(X_example[:1].toarray() if is_sparse(X_example) else X_example)[:1]
    if row.dtype.kind == "O":  # a frame of numbers and booleans
        return row.astype(np.float64)
    return row.astype(np.float32) if row.dtype.kind in "biu" else row


def _convert_to_pandas(frame: Any) -> Any:
    """Return the first row of `frame` with NumPy's types, which are the ones that skl2onnx knows."""
    import pandas as pd

    columns = {name: frame[name].head(1).to_numpy() for name in frame.columns}
    return pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in columns.items()})


def _get_labels(estimator: Classifier) -> np.ndarray:
    classes = np.array(estimator.model_.classes.tolist())
    return classes.astype(np.int64) if classes.dtype.kind in "fiu" and not np.mod(classes, 1).any() else classes


def _parse(scope: Any, model: Classifier, inputs: list[Any], custom_parsers: Any = None) -> Any:
    from skl2onnx import get_model_alias
    from skl2onnx.common import data_types as types

    label = {"i": types.Int64TensorType, "b": types.BooleanTensorType, "f": types.DoubleTensorType}
    is_double = isinstance(inputs[0].type, types.DoubleTensorType)
    operator = scope.declare_local_operator(get_model_alias(type(model)), model)
    operator.inputs = inputs
    operator.outputs.append(
        scope.declare_local_variable("label", label.get(_get_labels(model).dtype.kind, types.StringTensorType)())
    )
    operator.outputs.append(
        scope.declare_local_variable(
            "probabilities", (types.DoubleTensorType if is_double else types.FloatTensorType)()
        )
    )
    return operator.outputs


def _declare_outputs(operator: Any) -> None:
    operator.outputs[0].type.shape = [None]
    operator.outputs[1].type.shape = [None, len(operator.raw_operator.classes_)]


def _add_nodes(scope: Any, operator: Any, container: Any) -> None:
    """In float64, whatever the input: the weights are in the user's units, where large terms may cancel."""
    from onnx import TensorProto, helper
    from skl2onnx.common.data_types import guess_proto_type

    def add_constant(values: np.ndarray) -> str:
        name, flat = scope.get_unique_variable_name("constant"), values.ravel().tolist()
        if values.dtype.kind == "U":
            container.add_initializer(name, TensorProto.STRING, values.shape, [text.encode() for text in flat])
        else:
            container.add_initializer(name, helper.np_dtype_to_tensor_dtype(values.dtype), values.shape, flat)
        return str(name)

    def add_node(kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or scope.get_unique_variable_name(kind.lower())
        name = scope.get_unique_operator_name(kind)
        container.add_node(kind, list(inputs), output, op_version=_OPSET, name=name, **attributes)
        return output

    model = operator.raw_operator.model_
    *hidden, last = model.network.layers
    if has_two := len(model.classes) == 2:
        last = last * [-0.5, 0.5] if model.has_probabilities else last * [-1, 1]  # a score for each class
    values = add_node(
        "Concat", *(add_node("Cast", source.full_name, to=TensorProto.DOUBLE) for source in operator.inputs), axis=1
    )
    for layer in (*hidden, last):
        values = add_node("Add", add_node("MatMul", values, add_constant(layer[1:])), add_constant(layer[0]))
        values = values if layer is last else add_node(_ACTIVATIONS[model.network.activation], values)
    # Of two classes, a tie goes to the positive one.
    leads = add_node("Sub", values, add_constant(np.array([0, model.cut]))) if model.cut else values
    winners = add_node("ArgMax", leads, axis=1, keepdims=0, select_last_index=int(has_two))
    label, probabilities = operator.outputs
    add_node("Gather", add_constant(_get_labels(operator.raw_operator)), winners, output=label.full_name)
    class_order = operator.raw_operator._get_single().class_order
    if class_order is not None:
        values = add_node("Gather", values, add_constant(class_order), axis=1)
    values = add_node("Softmax", values, axis=1) if model.has_probabilities else values
    add_node("Cast", values, output=probabilities.full_name, to=guess_proto_type(probabilities.type))
