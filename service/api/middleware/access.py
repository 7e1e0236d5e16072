"""Who may call what. This is middleware so that a key is checked before any of the body is read."""

import hashlib
import re
from collections.abc import Awaitable, Iterable
from enum import IntEnum
from functools import lru_cache

from starlette.types import ASGIApp, Receive, Scope, Send

from service.errors import ForbiddenError, UnauthorizedError
from service.keys import Key
from service.runtime.logs import actor


class Role(IntEnum):
    """Each may do all that those before it may."""

    ANYONE = 0
    PREDICT = 1
    READ = 2
    ADMIN = 3


_ROLE = "fitserve.role"

# Whatever is not listed needs an admin key, so a new route can't be left open.
_RULES = [
    (Role.PREDICT, re.compile("POST /api/v1/models/[^/]+/predict|GET /api/v1/models/[^/]+/schema")),
    (Role.PREDICT, re.compile("GET /api/v1/whoami")),
    (Role.PREDICT, re.compile("POST /v1/models/[^/]+:predict|POST /v2/models/[^/]+(/versions/[^/]+)?/infer")),
    (
        Role.PREDICT,
        re.compile("GET /v2/?|GET /v1/models/[^/]+|GET /v2/models/[^/]+(/versions/[^/]+)?(/ready|/config)?"),
    ),
    (
        Role.ANYONE,
        re.compile(r"GET /(healthz|readyz|v2/health/(live|ready)|docs|openapi\.json|static/.+)?"),
    ),
    (Role.READ, re.compile("GET (/api/v1/(models|jobs)(/.*)?|/api/v1/events|/v[12]/models|/metrics)")),
]


@lru_cache(maxsize=256)
def role_needed(method: str, path: str) -> Role:
    request = f"{'GET' if method == 'HEAD' else method} {path}"
    for role, pattern in _RULES:
        if pattern.fullmatch(request):
            return role
    return Role.ADMIN


def role_of(scope: Scope) -> Role:
    """Of a request to a route that needs a key. A server with no keys lets everyone do everything."""
    return Role(scope.get(_ROLE, Role.ADMIN))


class RequireKey:
    def __init__(self, app: ASGIApp, keys: Iterable[Key]) -> None:
        self._app = app
        # Digests are compared, so the time that a look-up takes says nothing about any key.
        self._holders = {_digest(key.secret.encode()): (key.name, Role[key.role.upper()]) for key in keys}

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        actor.set(None)  # A request may inherit the context of the one before it on its connection.
        if scope["type"] == "http" and (needed := role_needed(scope["method"], scope["path"])):
            scope[_ROLE] = self._check(dict(scope["headers"]).get(b"authorization", b""), needed)
        return self._app(scope, receive, send)

    def _check(self, authorization: bytes, needed: Role) -> Role:
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise UnauthorizedError(
                "This server needs a key. Send it in the header `Authorization: Bearer <key>`."
            )
        holder = self._holders.get(_digest(key.strip()))
        if holder is None:
            raise UnauthorizedError("This server doesn't know that key. Ask its operator for one.")
        name, role = holder
        actor.set(name)
        if role < needed:
            raise ForbiddenError(
                f"A {role.name.lower()} key can't do this. Use one of FITSERVE_{needed.name}_KEYS, "
                f"or a named key with the role {needed.name.lower()}."
            )
        return role


def _digest(key: bytes) -> bytes:
    return hashlib.blake2s(key).digest()
