"""The requests of the Open Inference Protocol and of KServe V1. Clients add keys of their own, which pass."""

import codecs
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError, WithJsonSchema
from pydantic_core import from_json

from models.errors import InputError
from models.names import quote
from service.errors import MalformedBodyError

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]
Size = Annotated[int, Field(ge=0, lt=2**63)]

_OPTIONS = "`interval`, `threshold`, `top_k`, `explain` and `reasons`, as on the native route."


_Scalar = int | float | str | bool | None
_Part = dict[str, list[_Scalar | list[_Scalar]] | dict[str, _Scalar] | _Scalar]
_decode_shallow = msgspec.json.Decoder(dict[str, list[_Part | list[_Scalar]] | _Part | _Scalar]).decode


def _decode(text: bytes) -> Any:
    """msgspec is quicker with numbers, but it takes no NaN, and only a type limits its depth."""
    with suppress(ValueError):
        return _decode_shallow(text)
    return from_json(text)


class InvalidTensorError(InputError):
    code = "invalid_tensor"


class StrictModel(BaseModel):
    model_config = ConfigDict(strict=True)


class ProtocolRequest(StrictModel):
    @classmethod
    def parse(cls, text: bytes, remedy: str) -> Self:
        """`remedy` is for text that is not JSON."""
        try:
            document = _decode(text.removeprefix(codecs.BOM_UTF8))
        except ValueError as error:
            raise MalformedBodyError(f"The body is not valid JSON: {error}. {remedy}") from None
        form = cls.__doc__
        if not isinstance(document, dict):
            raise InvalidTensorError(f"The body is not a JSON object. {form}")
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            place = quote(".".join(map(str, first["loc"])))
            fault = "is required" if first["type"] == "missing" else f"is not valid: {first['msg']}"
            raise InvalidTensorError(f"{place} {fault}. {form}") from None


class InputTensor(StrictModel):
    name: str
    shape: list[Size] = Field(
        min_length=1, max_length=2, fail_fast=True, description="`[rows]` or `[rows, columns]`."
    )
    datatype: Datatype
    data: SkipValidation[list[Any] | None] = Field(default=None, description="Row by row, flat or nested.")
    parameters: dict[str, Any] | None = Field(
        default=None, description="`binary_data_size` is its share of the bytes after the JSON."
    )


class RequestedOutput(StrictModel):
    name: str
    parameters: dict[str, Any] | None = Field(default=None, description="`binary_data` asks for bytes.")


def _in_place(shape: type[BaseModel]) -> WithJsonSchema:
    """FastAPI never sees these bodies, so the OpenAPI document has no components to refer to."""
    return WithJsonSchema(shape.model_json_schema())


class InferRequest(ProtocolRequest):
    """Send {"inputs": [{"name", "shape", "datatype", "data"}, ...]}."""

    id: str | None = Field(default=None, description="Echoed in the reply.")
    inputs: list[Annotated[InputTensor, _in_place(InputTensor)]] = Field(
        min_length=1,
        fail_fast=True,
        description="One tensor a feature, by name, or one of all the features in their order.",
    )
    outputs: list[Annotated[RequestedOutput, _in_place(RequestedOutput)]] | None = Field(
        default=None, fail_fast=True, description="By default, all of them."
    )
    parameters: dict[str, Any] | None = Field(default=None, description=_OPTIONS)


class InstancesRequest(ProtocolRequest):
    """Send {"instances": [{"name": value, ...}, ...]}, or {"instances": [[values in order], ...]}."""

    instances: list[Any]
    parameters: dict[str, Any] | None = Field(default=None, description=_OPTIONS)
