"""The application of one API process."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

import uvicorn
from anyio import to_thread
from starlette.middleware import Middleware
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.answers.shortcut import PredictShortcut
from service.api.connections import Connection, make_room_for_connections
from service.api.metrics import CountRequests
from service.api.middleware.access import RequireKey
from service.api.middleware.body_limits import LimitBody
from service.api.middleware.origins import RefuseForeignPages, allow_origins
from service.api.middleware.request_log import LogRequests
from service.api.problems import AnswerProblems
from service.api.services import Services
from service.registry.catalog import Catalog
from service.runtime.signals import Bell
from service.settings import Settings

# Longer than the minute for which load balancers keep a connection, so that we never close one first.
KEEP_ALIVE_SECONDS = 75
HEAD_START_SECONDS = 0.2
"""For the predictions that were waiting as the process started, before the routes are imported beside them."""
SWITCH_SECONDS = 0.001
"""A prediction waits this long for a busy thread, each of the several times that it takes the interpreter's lock."""


class Application:
    """What no shortcut answers. FastAPI and the routes take a third of a start, so predictions don't wait for them."""

    def __init__(self, services: Services, on_loaded: Callable[[], None]) -> None:
        self._services = services
        self._on_loaded = on_loaded
        self._routes: ASGIApp | None = None
        self._loading = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await Router(lifespan=self._live).lifespan(scope, receive, send)
        else:
            await (self._routes or await self._load())(scope, receive, send)

    @asynccontextmanager
    async def _live(self, _: object) -> AsyncIterator[None]:
        services = self._services
        loading = asyncio.create_task(self._load_soon())
        following = asyncio.create_task(services.cache.follow_catalog())
        restoring = asyncio.create_task(services.metric_files.keep_restored())
        with services.waiter.listening():
            yield
        loading.cancel()
        following.cancel()
        restoring.cancel()
        services.metric_files.close()
        services.recorder.close()
        services.pool.close()

    async def _load_soon(self) -> None:
        await asyncio.sleep(HEAD_START_SECONDS)
        await self._load()

    async def _load(self) -> ASGIApp:
        async with self._loading:
            if self._routes is None:
                self._routes = await to_thread.run_sync(_import_routes, self._services)
                self._on_loaded()
            return self._routes


def _import_routes(services: Services) -> ASGIApp:
    from service.routing import create_app

    return create_app(services)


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


def configure_server(
    services: Services,
    keep_alive_seconds: int = KEEP_ALIVE_SECONDS,
    on_loaded: Callable[[], None] = lambda: None,
) -> uvicorn.Config:
    settings = services.settings
    most_connections = make_room_for_connections(settings.max_connections)
    return uvicorn.Config(
        with_middleware(Application(services, on_loaded), services),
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
            on_ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            services.waiter.close()
            await super().shutdown(sockets)

    # Freezing spares every later collection a walk through all that the routes have imported.
    server = Server(configure_server(services, on_loaded=gc.freeze))
    # Once it has drained, uvicorn raises the signal again for the handler that it found.
    signal.signal(signal.SIGTERM, server.handle_exit)
    server.run([listener])
