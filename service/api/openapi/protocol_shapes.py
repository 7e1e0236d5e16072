"""The documented replies of the inference protocols. Tests hold the real replies to them."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from models.notices import Notice
from models.shapes import Label
from service.api.openapi.document import Json, json_request
from service.api.openapi.shapes import Reason
from service.protocols.requests import Datatype, InferRequest, ProtocolRequest
from service.protocols.tensors import JSON_LENGTH

Scalars = dict[str, bool | int | float | str]


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ServerLive(BaseModel):
    live: Literal[True]


class ServerReady(BaseModel):
    ready: bool


class ModelReady(BaseModel):
    name: str
    ready: Literal[True]


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int] = Field(description="Rows come first; in metadata their number is -1.")
    parameters: Scalars = Field(default={}, description="`classes` names the columns, as JSON text.")


class ModelMetadata(BaseModel):
    name: str
    versions: list[str] = Field(description="The one that the path names, or else the newest 1,000.")
    platform: str
    inputs: list[TensorMetadata] = Field(description="In the order that one tensor of them all must have.")
    outputs: list[TensorMetadata]


class TensorConfig(BaseModel):
    name: str
    data_type: str = Field(
        description="Triton's name for the datatype, such as `TYPE_FP64` or `TYPE_STRING`."
    )
    dims: list[int]


class ModelConfig(BaseModel):
    """The metadata, as Triton's model configuration."""

    name: str
    platform: str
    backend: str
    max_batch_size: int = Field(description="Always 0, which means that `dims` include the rows.")
    input: list[TensorConfig]
    output: list[TensorConfig]


class ModelNames(BaseModel):
    models: list[str]


class OutputTensor(TensorMetadata):
    data: list[Label] = Field(default=[], description="Flat, row by row. Absent if it is sent in binary.")


class InferReply(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[OutputTensor]
    parameters: Scalars = Field(default={}, description="`warnings` is a list of warnings, as JSON text.")


class InstancesReply(BaseModel):
    """Each list has one entry an instance."""

    model_name: str
    model_version: str
    predictions: list[Label] | list[list[Label]] = Field(description="Values, labels, or lists of labels.")
    probabilities: list[dict[str, float]] = []
    lower: list[float] = []
    upper: list[float] = []
    mean_lower: list[float | None] = []
    mean_upper: list[float | None] = []
    base: list[float] | list[dict[str, float]] = []
    contributions: list[dict[str, float]] | list[dict[str, dict[str, float]]] = []
    reasons: list[list[Reason]] | list[dict[str, list[Reason]]] = []
    id: list[str] = Field(default=[], description="For outcomes, if the log is on and names no `id`.")
    parameters: dict[Literal["warnings"], list[Notice]] = {}


_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def gives(shape: type[BaseModel]) -> dict[str, Any]:
    """The keywords of a route that answers with `shape`."""
    responses: dict[int, Json] = {200: {"content": dict(_BYTES)}} if shape is InferReply else {}
    if shape is ServerReady:
        unready = {"application/json": {"example": {"ready": False}}}
        responses[503] = {"model": shape, "description": "Nothing can be served.", "content": unready}
    return {"response_model": shape, "response_model_exclude_defaults": True, "responses": responses}


def takes(shape: type[ProtocolRequest]) -> dict[str, Any]:
    """The keywords of a route that reads `shape` from the raw body."""
    operation = json_request(shape)
    if shape is InferRequest:
        operation["requestBody"]["content"] |= _BYTES
        about = "Where binary tensors follow the JSON: its length in bytes."
        header = {"name": JSON_LENGTH, "in": "header", "description": about}
        operation["parameters"] = [header | {"schema": {"type": "integer", "minimum": 1}}]
    return {"openapi_extra": operation}
