"""The application of one API process."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.types import ASGIApp

from service.api.connections import Connection, make_room_for_connections
from service.api.metrics import CountRequests
from service.api.middleware.access import RequireKey
from service.api.middleware.body_limits import LimitBody
from service.api.middleware.head import AnswerHead
from service.api.middleware.origins import RefuseForeignPages, allow_origins
from service.api.middleware.path_prefix import AddPathPrefix
from service.api.middleware.request_log import LogRequests
from service.api.openapi.document import DESCRIPTION, build_document
from service.api.problems import FRAMEWORK_HANDLERS, AnswerProblems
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
from service.api.routes.shortcut import PredictShortcut
from service.api.services import Services
from service.console import pages
from service.registry.catalog import Catalog
from service.runtime.signals import Bell
from service.settings import Settings

# Longer than the minute for which load balancers keep a connection, so that we never close one first.
KEEP_ALIVE_SECONDS = 75
SWITCH_SECONDS = 0.001
"""A prediction waits this long for a busy thread, each of the several times that it takes the interpreter's lock."""


def create_app(services: Services) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        following = asyncio.create_task(services.cache.follow_catalog())
        restoring = asyncio.create_task(services.metric_files.keep_restored())
        with services.waiter.listening():
            yield
        following.cancel()
        restoring.cancel()
        services.metric_files.close()
        services.recorder.close()
        services.pool.close()

    app = FastAPI(
        title="fitserve",
        version=version("fitserve"),
        description=DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # curl shows nothing of a redirect, so a 404 is the clearer answer.
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=FRAMEWORK_HANDLERS,
        middleware=[
            Middleware(AnswerProblems),  # Before Starlette can answer with its own 500.
            Middleware(AddPathPrefix),
            Middleware(AnswerHead),
        ],
    )
    app.state.services = services
    native = (datasets, jobs, predict, evaluation, models, aliases, events, exports, logs, presets)
    for resource in (*native, monitor, sheets, whoami, protocols, health, metrics, pages):
        app.include_router(resource.router)
    app.openapi = cache(partial(build_document, app))  # type: ignore[method-assign]
    return app


def with_middleware(app: ASGIApp, services: Services) -> ASGIApp:
    """Outside FastAPI, so that a prediction pays for none of its layers. One with nothing to do is left out."""
    settings = services.settings
    has_request_ids = settings.access_log or settings.log_format == "json"
    keys = settings.list_keys(salt=(services.catalog.home.root / "catalog.id").read_text().strip())
    outermost_first = [
        *([Middleware(LogRequests, settings)] if has_request_ids else []),
        Middleware(CountRequests),
        *([allow_origins(settings)] if settings.cors_origins else []),
        Middleware(AnswerProblems),
        Middleware(RequireKey, keys) if keys else Middleware(RefuseForeignPages, settings),
        Middleware(LimitBody, settings),
        Middleware(PredictShortcut, services),
    ]
    for layer, arguments, options in reversed(outermost_first):
        app = layer(app, *arguments, **options).__call__  # Quicker to call than its object.
    return app


def configure_server(services: Services, keep_alive_seconds: int = KEEP_ALIVE_SECONDS) -> uvicorn.Config:
    settings = services.settings
    most_connections = make_room_for_connections(settings.max_connections)
    return uvicorn.Config(
        with_middleware(create_app(services), services),
        http=partial(Connection, settings, most_connections),  # type: ignore[arg-type]
        interface="asgi3",
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=keep_alive_seconds,
        timeout_graceful_shutdown=settings.drain_seconds,
    )


def serve(
    settings: Settings, catalog: Catalog, bell: Bell, listener: socket.socket, on_ready: Callable[[], None]
) -> None:
    services = Services(settings, catalog, bell)

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            sys.setswitchinterval(SWITCH_SECONDS)
            gc.freeze()  # Spares every later collection a walk through all that has been imported.
            on_ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            services.waiter.close()
            await super().shutdown(sockets)

    server = Server(configure_server(services))
    # Once it has drained, uvicorn raises the signal again for the handler that it found.
    signal.signal(signal.SIGTERM, server.handle_exit)
    server.run([listener])
