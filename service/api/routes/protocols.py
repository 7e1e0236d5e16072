"""Routes of the Open Inference Protocol and of KServe V1."""

import codecs
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import ValidationError
from pydantic_core import from_json

from service.api.bodies.compression import receive_body
from service.api.middleware.metrics import count_predictions
from service.api.openapi.protocol_shapes import (
    InferReply,
    InstancesReply,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
    gives,
    takes,
)
from service.api.parameters import NO_QUERY, Injected, ModelName, Versioned
from service.api.problems import invalid_request
from service.api.routes.health import get_readiness
from service.api.routes.models import Ref
from service.api.routes.predict import INLINE_MODEL_BYTES, is_small_body
from service.api.services import Services
from service.errors import MalformedBodyError
from service.protocols.inference import Inferred, Inferring
from service.protocols.outputs import describe_inputs, describe_outputs
from service.protocols.requests import InferRequest, InstancesRequest
from service.protocols.tensors import split_body
from service.registry.paging import Paging
from service.serving.options import PredictOptions, ScoreOptions
from service.serving.served import Served

router = APIRouter(tags=["inference protocols"])

MODEL = "/v2/models/{name}"
VERSION = f"{MODEL}/versions/{{ref}}"
JSON_LENGTH = "Inference-Header-Content-Length"
MOST_VERSIONS_LISTED = 1000


@router.post(f"{MODEL}/infer", dependencies=NO_QUERY, **takes(InferRequest), **gives(InferReply))
async def infer(name: ModelName, request: Request, services: Injected) -> Response:
    """Predict with `production` if it is set, else with `latest`. Tensors are JSON or binary."""
    return await _answer(name, None, request, services, _of_tensors)


@router.post(f"{VERSION}/infer", dependencies=NO_QUERY, **takes(InferRequest), **gives(InferReply))
async def infer_with_version(name: ModelName, ref: Ref, request: Request, services: Injected) -> Response:
    """Predict with this version. Tensors are JSON or binary."""
    return await _answer(name, ref, request, services, _of_tensors)


@router.post("/v1/models/{name}:predict", **takes(InstancesRequest), **gives(InstancesReply))
async def predict_instances(
    name: ModelName, query: Annotated[Versioned, Query()], request: Request, services: Injected
) -> Response:
    """KServe V1: one prediction an instance."""
    return await _answer(name, query.version, request, services, _of_instances)


@router.get("/v2", **gives(ServerMetadata))
@router.get("/v2/", include_in_schema=False)
async def get_server_metadata(request: Request) -> ServerMetadata:
    """The server's name, release and protocol extensions."""
    return ServerMetadata(name="fitserve", version=request.app.version, extensions=["binary_tensor_data"])


@router.get("/v2/health/live", **gives(ServerLive))
async def get_server_live() -> ServerLive:
    """As `/healthz`."""
    return ServerLive(live=True)


@router.get("/v2/health/ready", **gives(ServerReady))
def get_server_ready(response: Response, services: Injected) -> ServerReady:
    """As `/readyz`."""
    return ServerReady(ready=get_readiness(response, services).status != "unavailable")


@router.get(MODEL, dependencies=NO_QUERY, **gives(ModelMetadata))
async def get_model_metadata(name: ModelName, services: Injected) -> ModelMetadata:
    """The model's versions, and the tensors of the one that serves by default."""
    served = await services.cache.get(name, None)
    page = await to_thread.run_sync(services.versions.page, name, Paging(MOST_VERSIONS_LISTED, None))
    return _describe(served, sorted(summary.version for summary in page.items))


@router.get(VERSION, dependencies=NO_QUERY, **gives(ModelMetadata))
async def get_version_metadata(name: ModelName, ref: Ref, services: Injected) -> ModelMetadata:
    """The tensors of this version."""
    served = await services.cache.get(name, ref)
    return _describe(served, [served.file.version])


@router.get("/v1/models/{name}", name="get_v1_model_ready", dependencies=NO_QUERY, **gives(ModelReady))
@router.get(f"{MODEL}/ready", dependencies=NO_QUERY, **gives(ModelReady))
async def get_model_ready(name: ModelName, services: Injected) -> ModelReady:
    """Loads the version that serves by default. An error means that it is not ready."""
    await services.cache.get(name, None)
    return ModelReady(name=name, ready=True)


@router.get(f"{VERSION}/ready", dependencies=NO_QUERY, **gives(ModelReady))
async def get_version_ready(name: ModelName, ref: Ref, services: Injected) -> ModelReady:
    """Loads this version. An error means that it is not ready."""
    await services.cache.get(name, ref)
    return ModelReady(name=name, ready=True)


def _describe(served: Served, versions: list[int]) -> ModelMetadata:
    tensors = {"inputs": describe_inputs(served.model), "outputs": describe_outputs(served.model)}
    return ModelMetadata.model_validate(
        {"name": served.file.model, "versions": list(map(str, versions)), "platform": "fitserve", **tensors}
    )


async def _answer(
    name: str,
    ref: str | None,
    request: Request,
    services: Services,
    work: Callable[[bytes, Request, Served, Services], Inferred],
) -> Response:
    body = await receive_body(request, services.settings.max_predict_size)
    served = await services.cache.get(name, ref)
    run = partial(work, body, request, served, services)
    inferred = run() if _is_quick(body, served) else await to_thread.run_sync(run)
    answer = inferred.answer
    count_predictions(name, served.file.version, answer.rows, answer.warnings)
    headers = {"Fitserve-Version": str(served.file.version)}
    if answer.warnings:
        headers["Fitserve-Warnings"] = ", ".join(dict.fromkeys(warning.code for warning in answer.warnings))
    if inferred.json_bytes is None:
        return Response(answer.content, 200, headers, "application/json")
    headers[JSON_LENGTH] = str(inferred.json_bytes)
    return Response(answer.content, 200, headers, "application/octet-stream")


def _is_quick(body: bytes, served: Served) -> bool:
    """The options are inside the body, so one that so much as mentions `explain` leaves the event loop."""
    model = served.model
    return is_small_body(body, model) and model.nbytes <= INLINE_MODEL_BYTES and b"explain" not in body


def _of_tensors(body: bytes, request: Request, served: Served, services: Services) -> Inferred:
    head, binary = split_body(body, request.headers.get(JSON_LENGTH))
    parsed = InferRequest.parse(
        _decode(head, f"If binary tensors follow it, give its length in {JSON_LENGTH}.")
    )
    return _inferring(served, parsed.parameters, services).of_tensors(parsed, binary)


def _of_instances(body: bytes, _: Request, served: Served, services: Services) -> Inferred:
    parsed = InstancesRequest.parse(_decode(body, 'Send {"instances": [...]}.'))
    return _inferring(served, parsed.parameters, services).of_instances(parsed)


def _decode(text: bytes, remedy: str) -> Any:
    try:
        return from_json(text.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise MalformedBodyError(f"The body is not valid JSON: {error}. {remedy}") from None


def _inferring(served: Served, parameters: Mapping[str, Any] | None, services: Services) -> Inferring:
    given = {name: value for name, value in (parameters or {}).items() if name in ScoreOptions.model_fields}
    try:
        options = PredictOptions.model_validate(given)
    except ValidationError as error:
        raise invalid_request(error.errors(), PredictOptions) from None
    return Inferring(
        served, options, services.predict_limits, services.settings.max_predict_values, as_csv=False
    )
