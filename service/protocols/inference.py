"""One request of an inference protocol, from its body to the bytes of its reply."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import auto
from typing import Any

import msgspec

from models.names import quote_all, suggest
from models.notices import Notice, WarningCode
from models.prediction import Predictions, Rows
from service.api.predictions import Answer, Predicting
from service.protocols.inputs import count_rows, instance_records, matrix_rows, tensor_records
from service.protocols.outputs import as_tensors, as_text, write_outputs
from service.protocols.requests import InferRequest, InstancesRequest
from service.protocols.tensors import share_out
from service.serving.options import ScoreOptions
from service.serving.outputs import as_fields

# What the protocols' clients send of their own accord, and what only concerns a server's scheduling.
_OF_CLIENTS = frozenset({"binary_data_output", "content_type", "headers", "priority", "timeout"})


class ProtocolWarning(WarningCode):
    PARAMETER_IGNORED = auto()


@dataclass(slots=True)
class Inferred:
    answer: Answer
    json_bytes: int | None = None
    """Where binary tensors follow the JSON: its length."""


class Inferring(Predicting):
    def of_tensors(self, request: InferRequest, binary: memoryview) -> Inferred:
        model = self.served.model
        tensors = share_out(request.inputs, binary)
        self._check_size(rows := count_rows(tensors))
        weights = None if self.options.interval is None else model.weights_column
        inputs = self.served.inputs(self.options)
        given = matrix_rows(tensors, len(model.features), self.most_values) if inputs.all_numbers else None
        if given is None:
            given = inputs.from_records(tensor_records(tensors, model.features, weights, self.most_values))
        predictions, warnings = self._infer(given, request.parameters or {})
        outputs, pieces = write_outputs(request, as_tensors(model, predictions))
        reply = self._head() | {"outputs": outputs}
        if request.id is not None:
            reply["id"] = request.id
        if warnings:
            reply["parameters"] = {"warnings": as_text([warning.model_dump() for warning in warnings])}
        head = msgspec.json.encode(reply)
        return Inferred(Answer(b"".join([head, *pieces]), rows, warnings), len(head) if pieces else None)

    def of_instances(self, request: InstancesRequest) -> Inferred:
        model = self.served.model
        self._check_size(len(request.instances))
        records = instance_records(request.instances, model.features)
        given = self.served.inputs(self.options).from_records(records)
        predictions, warnings = self._infer(given, request.parameters or {})
        (_, answers), *others = as_fields(model, predictions).items()
        reply = self._head() | {"predictions": answers, **dict(others if answers else ())}
        if warnings:
            reply["parameters"] = {"warnings": [warning.model_dump() for warning in warnings]}
        return Inferred(Answer(msgspec.json.encode(reply), len(answers), warnings))

    def _head(self) -> dict[str, Any]:
        return {"model_name": self.served.file.model, "model_version": str(self.served.file.version)}

    def _infer(self, rows: Rows, parameters: Mapping[str, Any]) -> tuple[Predictions, list[Notice]]:
        predictions = self.served.predict(rows, self.options)
        return predictions, [*_warn_of_unknown(parameters), *predictions.warnings]


def _warn_of_unknown(parameters: Mapping[str, Any]) -> list[Notice]:
    """The protocol lets unknown parameters pass, but a misspelt `threshold` would change the labels."""
    known = ScoreOptions.model_fields
    unknown = [name for name in parameters if name not in known and name not in _OF_CLIENTS]
    if not unknown:
        return []
    advice = suggest(unknown[0], known) or f" The parameters are {quote_all(known)}."
    message = f"The request's `parameters` hold {quote_all(unknown)}, which had no effect.{advice}"
    return [Notice(code=ProtocolWarning.PARAMETER_IGNORED, message=message)]
