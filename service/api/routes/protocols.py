"""Routes of the Open Inference Protocol and of KServe V1."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from service.api.answers.protocols import INFER_PATH, MODEL, V1_PREDICT_PATH, answer_infer, answer_v1_predict
from service.api.dependencies import NO_QUERY, Injected, ModelName
from service.api.openapi.protocol_shapes import (
    InferReply,
    InstancesReply,
    ModelConfig,
    ModelMetadata,
    ModelNames,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
    gives,
    takes,
)
from service.api.parameters import Versioned
from service.api.routes.health import get_readiness
from service.api.routes.models import Ref
from service.api.routes.predict import as_response
from service.protocols.outputs import as_config, describe_inputs, describe_outputs
from service.protocols.requests import InferRequest, InstancesRequest
from service.registry.paging import Paging
from service.serving.served import Served

router = APIRouter(tags=["inference protocols"])

VERSION = f"{MODEL}/versions/{{ref}}"
MOST_VERSIONS_LISTED = 1000
MODELS_A_PAGE = 1000


@router.post(INFER_PATH, dependencies=NO_QUERY, **takes(InferRequest), **gives(InferReply))
async def infer(name: ModelName, request: Request, services: Injected) -> Response:
    """Predict with `production` if it is set, else with `latest`. Tensors are JSON or binary."""
    return as_response(*await answer_infer(name, request.scope, request.receive, services))


@router.post(f"{VERSION}/infer", dependencies=NO_QUERY, **takes(InferRequest), **gives(InferReply))
async def infer_with_version(name: ModelName, ref: Ref, request: Request, services: Injected) -> Response:
    """Predict with this version. Tensors are JSON or binary."""
    return as_response(*await answer_infer(name, request.scope, request.receive, services, ref))


@router.post(V1_PREDICT_PATH, **takes(InstancesRequest), **gives(InstancesReply))
async def predict_instances(
    name: ModelName, query: Annotated[Versioned, Query()], request: Request, services: Injected
) -> Response:
    """KServe V1: one prediction an instance."""
    return as_response(
        *await answer_v1_predict(name, request.scope, request.receive, services, query.version)
    )


@router.get("/v2", **gives(ServerMetadata))
@router.get("/v2/", include_in_schema=False)
async def get_server_metadata(request: Request) -> ServerMetadata:
    """The server's name, release and protocol extensions."""
    extensions = ["binary_tensor_data", "model_configuration"]
    return ServerMetadata(name="fitserve", version=request.app.version, extensions=extensions)


@router.get("/v2/health/live", **gives(ServerLive))
async def get_server_live() -> ServerLive:
    """As `/healthz`."""
    return ServerLive(live=True)


@router.get("/v2/health/ready", **gives(ServerReady))
def get_server_ready(response: Response, services: Injected) -> ServerReady:
    """As `/readyz`."""
    return ServerReady(ready=get_readiness(response, services).status != "unavailable")


@router.get("/v1/models", name="list_v1_model_names", dependencies=NO_QUERY, **gives(ModelNames))
@router.get("/v2/models", dependencies=NO_QUERY, **gives(ModelNames))
def list_model_names(services: Injected) -> ModelNames:
    """Every model, in order of name."""
    names: list[str] = []
    cursor: str | None = ""
    while cursor is not None:
        page = services.versions.page_models(Paging(MODELS_A_PAGE, cursor or None))
        names += [model.name for model in page.items]
        cursor = page.next
    return ModelNames(models=names)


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


@router.get(f"{MODEL}/config", dependencies=NO_QUERY, **gives(ModelConfig))
async def get_model_config(name: ModelName, services: Injected) -> ModelConfig:
    """Triton's extension: the tensors of the version that serves by default."""
    return _configure(await services.cache.get(name, None))


@router.get(f"{VERSION}/config", dependencies=NO_QUERY, **gives(ModelConfig))
async def get_version_config(name: ModelName, ref: Ref, services: Injected) -> ModelConfig:
    """Triton's extension: the tensors of this version."""
    return _configure(await services.cache.get(name, ref))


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


def _configure(served: Served) -> ModelConfig:
    head = {"name": served.file.model, "platform": "fitserve", "backend": "fitserve", "max_batch_size": 0}
    tensors = {"input": describe_inputs(served.model), "output": describe_outputs(served.model)}
    return ModelConfig.model_validate(
        head | {side: list(map(as_config, own)) for side, own in tensors.items()}
    )
