"""How large and how slow a request's body may be. One that declares its length is refused before it is read."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.errors import BodyStalledError, BodyTooLargeError, ServerBusyError
from service.settings import Settings

SMALL_BODY_BYTES = 2**16


@dataclass(frozen=True)
class _Limit:
    size: int
    remedy: str
    is_held_in_memory: bool = False

    def check(self, size: int) -> None:
        if size > self.size:
            raise BodyTooLargeError(f"The body is over the limit of {self.size:,} bytes. {self.remedy}")


_SMALL = _Limit(SMALL_BODY_BYTES, "This route takes no table.")


class LimitBody:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._idle_seconds = settings.upload_idle_seconds
        self._most_held = settings.max_predict_backlog
        self._held = 0
        upload = _Limit(
            settings.max_upload_size, "Send a smaller or compressed file, or raise FITSERVE_MAX_UPLOAD_SIZE."
        )
        predict = _Limit(
            settings.max_predict_size,
            "Use `score` for a large table, or raise FITSERVE_MAX_PREDICT_SIZE.",
            is_held_in_memory=True,
        )
        self._by_last_segment = {
            **dict.fromkeys(["predict", "infer"], predict),
            "import": _Limit(settings.max_json_size, "Raise FITSERVE_MAX_JSON_SIZE."),
            **dict.fromkeys(["datasets", "sheets", "train", "score", "evaluate", "outcomes"], upload),
        }
        self._least_limit = min(own.size for own in (_SMALL, *self._by_last_segment.values()))

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] == "http":
            declared = dict(scope["headers"]).get(b"content-length")
            size = int(declared or 0)
            if declared is None or size > self._least_limit:
                segment = (
                    scope["path"].replace(":", "/").rpartition("/")[2] if scope["method"] == "POST" else ""
                )
                limit = self._by_last_segment.get(segment, _SMALL)
                limit.check(size)
                if declared is None or size > SMALL_BODY_BYTES:
                    return self._watch(limit, scope, receive, send)
        return self._app(scope, receive, send)

    async def _watch(self, limit: _Limit, scope: Scope, receive: Receive, send: Send) -> None:
        received = held = 0
        has_more = True

        async def count() -> Message:
            nonlocal received, held, has_more
            if not has_more:  # Only a disconnection is left to wait for.
                return await receive()
            message = await self._next_piece(receive)
            has_more = message.get("more_body", False)
            received += len(message.get("body", b""))
            limit.check(received)
            if limit.is_held_in_memory and received > SMALL_BODY_BYTES:
                self._held += received - held
                held = received
                if self._held > max(self._most_held, held):  # A request that is alone always has room.
                    raise ServerBusyError(
                        "The server is at work on too many large predictions. Try again shortly, "
                        "send fewer at once, or raise FITSERVE_MAX_PREDICT_BACKLOG."
                    )
            return message

        try:
            await self._app(scope, count, send)
        finally:
            self._held -= held

    async def _next_piece(self, receive: Receive) -> Message:
        try:
            async with asyncio.timeout(self._idle_seconds):
                return await receive()
        except TimeoutError:
            raise BodyStalledError.after(self._idle_seconds) from None
