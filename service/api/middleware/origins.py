"""Which web pages may call the server.

A browser sends a request wherever a page tells it to. A page has no key, but an open server asks for none.
"""

from collections.abc import Awaitable
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from models.names import quote
from service.errors import ForeignHostError, ForeignOriginError
from service.settings import Settings, is_loopback_name

_READABLE_HEADERS = [
    "Content-Disposition",
    "Fitserve-Version",
    "Fitserve-Warning-Details",
    "Fitserve-Warnings",
    "Inference-Header-Content-Length",
    "Location",
    "Retry-After",
    "X-Request-ID",
]


def allow_origins(settings: Settings) -> Middleware:
    return Middleware(
        CORSMiddleware,
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "HEAD", "POST", "PUT", "DELETE"],
        allow_headers=["*"],
        allow_private_network=True,
        expose_headers=_READABLE_HEADERS,
    )


class RefuseForeignPages:
    """For a server without keys."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._check_once = lru_cache(maxsize=256)(self._check)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            self._check_once(headers.get(b"host"), headers.get(b"origin"))
        return self._app(scope, receive, send)

    def _check(self, host_header: bytes | None, origin_header: bytes | None) -> None:
        settings = self._settings
        host = (host_header or b"").decode("latin-1").lower()
        name = _host_name(f"//{host}")
        # A page can point a name of its own at loopback, and then counts as the same origin.
        if host and settings.is_loopback and not (is_loopback_name(name) or name in settings.allowed_hosts):
            raise ForeignHostError(
                f"This server has no keys, so it doesn't answer to the name {quote(host)}. "
                "Call it as localhost, set FITSERVE_ADMIN_KEYS, or add the name to FITSERVE_ALLOWED_HOSTS."
            )
        if origin_header is None:
            return
        origin = origin_header.decode("latin-1").lower()
        is_own = (
            origin in (f"http://{host}", f"https://{host}") or _host_name(origin) in settings.allowed_hosts
        )
        if not is_own and not {origin, "*"}.intersection(settings.cors_origins):
            raise ForeignOriginError(
                f"This server has no keys, so pages of {quote(origin)} may not call it. "
                "To let them, add that origin to FITSERVE_CORS_ORIGINS."
            )


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
