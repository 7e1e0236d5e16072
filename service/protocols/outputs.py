"""What a model takes and gives, as tensors."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.arrays import Integers
from models.fitted.model import Model
from models.fitted.predictions import Predictions
from models.names import quote, quote_all
from service.protocols.requests import Datatype, InferRequest, InvalidTensorError
from service.protocols.tensors import pack
from service.serving.outputs import name_reasons

_INPUT_TYPES: dict[str, Datatype] = {
    "number": "FP64",
    "vector": "FP64",
    "list": "BYTES",
    "boolean": "BOOL",
    "text": "BYTES",
    "date": "BYTES",
}
_BOUNDS = {
    "prediction_lower": "lower",
    "prediction_upper": "upper",
    "mean_lower": "mean_lower",
    "mean_upper": "mean_upper",
}
_MLSERVER_NAMES = {"predict": "prediction", "predict_proba": "probabilities"}


@dataclass(frozen=True, slots=True)
class Output:
    datatype: Datatype
    array: NDArray[Any]
    parameters: dict[str, str] = field(default_factory=dict)


def as_text(value: object) -> str:
    """The protocol's parameters are scalars, so a list goes in one as JSON text."""
    return msgspec.json.encode(value).decode()


def describe_inputs(model: Model) -> list[dict[str, Any]]:
    return [
        {"name": feature.name, "datatype": _INPUT_TYPES[feature.type], "shape": [-1, feature.size or 1]}
        for feature in model.features
    ]


def as_config(tensor: dict[str, Any]) -> dict[str, Any]:
    """A described tensor, in the words of Triton's model configuration."""
    datatype = "STRING" if tensor["datatype"] == "BYTES" else tensor["datatype"]
    return {"name": tensor["name"], "data_type": f"TYPE_{datatype}", "dims": tensor["shape"]}


def describe_outputs(model: Model) -> list[dict[str, Any]]:
    """Those that every reply has."""
    return [
        {"name": name, "datatype": o.datatype, "shape": [-1, o.array.shape[1]], "parameters": o.parameters}
        for name, o in as_tensors(model, model.blank).items()
    ]


def as_tensors(model: Model, predictions: Predictions) -> dict[str, Output]:
    classes = {"classes": as_text(model.classes)}
    outputs: dict[str, Output] = {}
    if predictions.values is not None:
        outputs["prediction"] = Output("FP64", predictions.values[:, None])
    elif predictions.labels is not None:
        outputs["prediction"] = Output("BOOL", predictions.labels, classes)
    elif predictions.chosen is not None:
        outputs["prediction"] = _name_classes(model, predictions.chosen[:, None])
    if predictions.quantiles is not None:
        levels = {"levels": as_text(model.family.quantile_levels)}
        outputs["quantiles"] = Output("FP64", predictions.quantiles, levels)
    if predictions.probabilities is not None:
        outputs["probabilities"] = Output("FP64", predictions.probabilities, classes)
    if predictions.top is not None:
        outputs["top_classes"] = _name_classes(model, predictions.top)
        outputs["top_probabilities"] = Output("FP64", predictions.top_probabilities)
    for name, attribute in _BOUNDS.items() if predictions.bounds else ():
        if (bound := getattr(predictions.bounds, attribute)) is not None:
            outputs[name] = Output("FP64", bound[:, None])
    if (reasons := predictions.reasons) is not None:
        scores, by_class = (slice(None), classes) if model.score_keys else (0, {})
        outputs["reason_features"] = Output("BYTES", name_reasons(model, reasons)[:, scores], by_class)
        outputs["reason_contributions"] = Output("FP64", reasons.contributions[:, scores], by_class)
    if (explanation := predictions.explanation) is not None:
        shares = explanation.contributions
        axes = {"features": as_text([feature.name for feature in model.features])}
        outputs["base"] = Output("FP64", np.broadcast_to(explanation.base, shares.shape[:2]))
        outputs["contributions"] = (
            Output("FP64", shares, classes | axes) if model.score_keys else Output("FP64", shares[:, 0], axes)
        )
    return outputs


def write_outputs(
    request: InferRequest, outputs: dict[str, Output]
) -> tuple[list[dict[str, Any]], list[bytes]]:
    """The tensors that `request` asks for, and the bytes of those that it wants in binary."""
    all_binary = (request.parameters or {}).get("binary_data_output")
    # Keyed by name, so that asking for an output many times can't multiply the reply.
    wanted = {output.name: output.parameters or {} for output in request.outputs or ()}
    tensors, binary = [], []
    for name, asked in (wanted or {name: {} for name in outputs}).items():
        if (output := outputs.get(_MLSERVER_NAMES.get(name, name))) is None:
            raise InvalidTensorError(
                f"There is no output {quote(name)}. Ask for some of {quote_all(outputs)}. "
                "The parameters `interval`, `top_k`, `explain` and `reasons` add others."
            )
        if asked.get("classification"):
            raise InvalidTensorError(
                f"Output {quote(name)} can't take `classification`. Leave it out, and read `probabilities`."
            )
        tensor: dict[str, Any] = {"name": name, "datatype": output.datatype, "shape": output.array.shape}
        parameters: dict[str, object] = dict(output.parameters)
        elements = output.array.ravel().tolist()
        if asked.get("binary_data", all_binary) is True:
            binary.append(pack(output.datatype, elements))
            parameters["binary_data_size"] = len(binary[-1])
        else:
            tensor["data"] = elements
        tensors.append(tensor | {"parameters": parameters} if parameters else tensor)
    return tensors, binary


def _name_classes(model: Model, indices: Integers) -> Output:
    datatype = _label_type(model)
    labels = np.array(model.class_keys if datatype == "BYTES" else model.classes, dtype=object)
    return Output(datatype, labels[indices])


def _label_type(model: Model) -> Datatype:
    labels = model.classes or []
    kinds = set(map(type, labels))
    if kinds == {bool}:
        return "BOOL"
    if all(type(label) is int and abs(label) < 2**63 for label in labels):
        return "INT64"
    return "FP64" if kinds <= {int, float} else "BYTES"
