"""One request of an inference protocol, from its body to the bytes of its reply."""

from collections.abc import Mapping
from enum import auto
from functools import partial
from typing import Any

import msgspec
import numpy as np

from models.names import quote_all, suggest
from models.notices import Notice, WarningCode
from service.errors import validate
from service.monitoring.buffer import Tap
from service.protocols.inputs import (
    count_rows,
    field_of_instances,
    field_of_tensors,
    instance_records,
    tensor_records,
    without_id,
)
from service.protocols.outputs import Output, as_tensors, as_text, write_outputs
from service.protocols.requests import InferRequest, InstancesRequest
from service.protocols.tensors import JSON_LENGTH, split_body, to_tensors
from service.runtime.admission import PREDICTIONS, claim
from service.serving.options import ScoreOptions
from service.serving.outputs import as_fields
from service.serving.replies import SMALL_JSON_BYTES, Reply, check_size, claim_reply, limit_reply
from service.serving.served import Served
from service.settings import Settings
from service.tables import CELL_OPTIONS, ReadOptions

BINARY_GROWTH = 8
"""A tensor of single bytes becomes one of floats."""

# What the protocols' clients send of their own accord, and what only concerns a server's scheduling.
_OF_CLIENTS = frozenset({"binary_data_output", "content_type", "headers", "priority", "timeout"})


class ProtocolWarning(WarningCode):
    PARAMETER_IGNORED = auto()


class TensorRequest:
    """Parsed, so that what its answer will cost is known."""

    def __init__(
        self, served: Served, settings: Settings, tap: Tap | None, json_length: str | None, body: bytes
    ) -> None:
        self._served, self._settings, self._tap, self._size = served, settings, tap, len(body)
        head, binary = split_body(body, json_length)
        if len(binary) > SMALL_JSON_BYTES:
            claim(PREDICTIONS, BINARY_GROWTH * len(binary))
        self._request = InferRequest.parse(
            head, f"If binary tensors follow it, give its length in {JSON_LENGTH}."
        )
        self.options = validate(ScoreOptions, self._request.parameters or {})
        self._tensors = to_tensors(self._request.inputs, binary)
        self.rows = count_rows(self._tensors)
        limit_reply(self.rows, served.model, self.options, settings)

    @property
    def is_plain(self) -> bool:
        """Whether it is one matrix of the features, in which no cell needs a closer look."""
        first, reader = self._tensors[0], self._served.reader_for(self.options)
        is_matrix = len(self._tensors) == 1 and reader.all_numbers and first.width == len(reader.names)
        return is_matrix and first.numbers is not None

    def answer(self) -> Reply:
        served, settings, tap = self._served, self._settings, self._tap
        request, options, tensors, rows = self._request, self.options, self._tensors, self.rows
        claim_reply(rows, served.model, options)
        reader = served.reader_for(options, read := _read_options(request.parameters))
        features = without_id(tensors, tap.id_name, reader) if tap and tap.id_name else tensors
        records = tensor_records(features, reader, settings.max_predict_values)
        predictions = served.predict(inputs := reader.read(records), options)
        entry = tap and tap.note(
            served, inputs, predictions, partial(field_of_tensors, tensors, records), read, self._size
        )
        warnings = [*_warn_of_unknown(request.parameters), *predictions.warnings]
        offered, parameters = as_tensors(served.model, predictions), {}
        if entry and entry.new_ids is not None:
            offered["id"] = Output("BYTES", np.array(entry.new_ids, dtype=object)[:, None])
            # A client that names its outputs may read them by their place, so it gets no other.
            if request.outputs and all(output.name != "id" for output in request.outputs):
                parameters["ids"] = as_text(entry.new_ids)
        outputs, pieces = write_outputs(request, offered)
        reply = _head(served) | {"outputs": outputs}
        if request.id is not None:
            reply["id"] = request.id
        if warnings:
            parameters["warnings"] = as_text([warning.model_dump() for warning in warnings])
        if parameters:
            reply["parameters"] = parameters
        head = msgspec.json.encode(reply)
        if entry:
            entry.keep()
        if not pieces:
            return Reply(head, rows, warnings)
        length = (JSON_LENGTH.lower().encode(), b"%d" % len(head))
        return Reply(b"".join([head, *pieces]), rows, warnings, b"application/octet-stream", [length])


def answer_tensors(
    body: bytes, served: Served, settings: Settings, tap: Tap | None, json_length: str | None
) -> Reply:
    return TensorRequest(served, settings, tap, json_length, body).answer()


def answer_instances(body: bytes, served: Served, settings: Settings, tap: Tap | None) -> Reply:
    request = InstancesRequest.parse(body, 'Send {"instances": [...]}.')
    options = validate(ScoreOptions, request.parameters or {})
    check_size(len(request.instances), served.model, options, settings)
    reader = served.reader_for(options, read := _read_options(request.parameters))
    records = instance_records(request.instances, reader)
    predictions = served.predict(rows := reader.read(records), options)
    fields = partial(field_of_instances, request.instances, records)
    entry = tap and tap.note(served, rows, predictions, fields, read, len(body))
    warnings = [*_warn_of_unknown(request.parameters), *predictions.warnings]
    (_, answers), *others = as_fields(served.model, predictions).items()
    reply = _head(served) | {"predictions": answers, **dict(others if answers else ())}
    if entry and entry.new_ids is not None:
        reply["id"] = entry.new_ids
    if warnings:
        reply["parameters"] = {"warnings": [warning.model_dump() for warning in warnings]}
    content = msgspec.json.encode(reply)
    if entry:
        entry.keep()
    return Reply(content, len(answers), warnings)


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
