"""One request of an inference protocol, from its body to the bytes of its reply."""

from collections.abc import Mapping
from enum import auto
from typing import Any

import msgspec

from models.names import quote_all, suggest
from models.notices import Notice, WarningCode
from service.errors import validate
from service.protocols.inputs import count_rows, instance_records, tensor_records
from service.protocols.outputs import as_tensors, as_text, write_outputs
from service.protocols.requests import InferRequest, InstancesRequest
from service.protocols.tensors import JSON_LENGTH, split_body, to_tensors
from service.serving.options import ScoreOptions
from service.serving.outputs import as_fields
from service.serving.replies import Reply, check_size
from service.serving.served import Served
from service.settings import Settings
from service.tables import CELL_OPTIONS, ReadOptions

# What the protocols' clients send of their own accord, and what only concerns a server's scheduling.
_OF_CLIENTS = frozenset({"binary_data_output", "content_type", "headers", "priority", "timeout"})


class ProtocolWarning(WarningCode):
    PARAMETER_IGNORED = auto()


def answer_tensors(body: bytes, served: Served, settings: Settings, json_length: str | None) -> Reply:
    head, binary = split_body(body, json_length)
    request = InferRequest.parse(head, f"If binary tensors follow it, give its length in {JSON_LENGTH}.")
    options = validate(ScoreOptions, request.parameters or {})
    tensors = to_tensors(request.inputs, binary)
    check_size(rows := count_rows(tensors), served.model, options, settings)
    reader = served.reader_for(options, _read_options(request.parameters))
    records = tensor_records(tensors, reader, settings.max_predict_values)
    predictions = served.predict(reader.read(records), options)
    warnings = [*_warn_of_unknown(request.parameters), *predictions.warnings]
    outputs, pieces = write_outputs(request, as_tensors(served.model, predictions))
    reply = _head(served) | {"outputs": outputs}
    if request.id is not None:
        reply["id"] = request.id
    if warnings:
        reply["parameters"] = {"warnings": as_text([warning.model_dump() for warning in warnings])}
    head = msgspec.json.encode(reply)
    if not pieces:
        return Reply(head, rows, warnings)
    length = (JSON_LENGTH.lower().encode(), b"%d" % len(head))
    return Reply(b"".join([head, *pieces]), rows, warnings, b"application/octet-stream", [length])


def answer_instances(body: bytes, served: Served, settings: Settings) -> Reply:
    request = InstancesRequest.parse(body, 'Send {"instances": [...]}.')
    options = validate(ScoreOptions, request.parameters or {})
    check_size(len(request.instances), served.model, options, settings)
    reader = served.reader_for(options, _read_options(request.parameters))
    predictions = served.predict(reader.read(instance_records(request.instances, reader)), options)
    warnings = [*_warn_of_unknown(request.parameters), *predictions.warnings]
    (_, answers), *others = as_fields(served.model, predictions).items()
    reply = _head(served) | {"predictions": answers, **dict(others if answers else ())}
    if warnings:
        reply["parameters"] = {"warnings": [warning.model_dump() for warning in warnings]}
    return Reply(msgspec.json.encode(reply), len(answers), warnings)


def _read_options(parameters: Mapping[str, Any] | None) -> ReadOptions | None:
    given = parameters and {name: value for name, value in parameters.items() if name in CELL_OPTIONS}
    return ReadOptions.parse(given) if given else None


def _head(served: Served) -> dict[str, Any]:
    return {"model_name": served.file.model, "model_version": str(served.file.version)}


def _warn_of_unknown(parameters: Mapping[str, Any] | None) -> list[Notice]:
    """The protocol lets unknown parameters pass, but a misspelt `threshold` would change the labels."""
    known = [*ScoreOptions.model_fields, *sorted(CELL_OPTIONS)]
    unknown = [name for name in parameters or () if name not in known and name not in _OF_CLIENTS]
    if not unknown:
        return []
    advice = suggest(unknown[0], known) or f" The parameters are {quote_all(known)}."
    message = f"The request's `parameters` hold {quote_all(unknown)}, which had no effect.{advice}"
    return [Notice(code=ProtocolWarning.PARAMETER_IGNORED, message=message)]
