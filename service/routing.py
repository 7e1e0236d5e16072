"""Every route, as one FastAPI application."""

from functools import cache, partial
from http import HTTPStatus
from importlib.metadata import version
from typing import NoReturn

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response

from models.names import quote
from service import errors
from service.api.middleware.collector import PostponeCollection
from service.api.middleware.head import AnswerHead
from service.api.middleware.path_prefix import AddPathPrefix
from service.api.openapi.document import DESCRIPTION, build_document
from service.api.problems import AnswerProblems, problem_reply
from service.api.routes import (
    aliases,
    datasets,
    evaluation,
    events,
    exports,
    health,
    jobs,
    logs,
    metrics,
    models,
    monitor,
    predict,
    presets,
    protocols,
    sheets,
    whoami,
)
from service.api.services import Services
from service.console import pages
from service.failures import Failure


def create_app(services: Services) -> FastAPI:
    app = FastAPI(
        title="fitserve",
        version=version("fitserve"),
        description=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # curl shows nothing of a redirect, so a 404 is the clearer answer.
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _refuse_parameters, HTTPException: _refuse_route},
        middleware=[
            Middleware(AnswerProblems),  # Before Starlette can answer with its own 500.
            Middleware(AddPathPrefix),
            Middleware(AnswerHead),
            Middleware(PostponeCollection),
        ],
    )
    app.state.services = services
    native = (datasets, jobs, predict, evaluation, models, aliases, events, exports, logs, presets)
    for resource in (*native, monitor, sheets, whoami, protocols, health, metrics, pages):
        app.include_router(resource.router)
    app.openapi = cache(partial(build_document, app))  # type: ignore[method-assign]
    return app


async def _refuse_parameters(_: Request, error: RequestValidationError) -> NoReturn:
    raise errors.invalid_request(error.errors())


async def _refuse_route(request: Request, error: HTTPException) -> Response:
    path = quote(request.scope["path"])
    if error.status_code != HTTPStatus.METHOD_NOT_ALLOWED:
        raise errors.RouteNotFoundError(
            f"There is no route {path}. Routes start with /api/v1, and /docs lists them."
        )
    # Starlette names only the methods of the first route that has this path.
    template = getattr(request.scope.get("route"), "path", None)
    allowed = ", ".join(request.app.openapi()["paths"].get(template, ["get"])).upper()
    refusal = errors.MethodNotAllowedError(f"{path} does not take {request.method}. Use {allowed}.")
    return problem_reply(Failure.of(refusal), {"Allow": allowed}, path=request.scope["path"])
