"""How large a request's body may be. A body that declares its length is refused before it is read."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.errors import BodyTooLargeError
from service.settings import Settings

SMALL_BODY_BYTES = 2**16


class LimitBody:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        upload = (
            settings.max_upload_size,
            "Send a smaller or compressed file, or raise FITSERVE_MAX_UPLOAD_SIZE.",
        )
        predict = (
            settings.max_predict_size,
            "Use `score` for a large table, or raise FITSERVE_MAX_PREDICT_SIZE.",
        )
        self._by_last_segment: dict[str, tuple[int, str]] = {
            **dict.fromkeys(["predict", "infer"], predict),
            "import": (settings.max_json_size, "Raise FITSERVE_MAX_JSON_SIZE."),
            **dict.fromkeys(["datasets", "train", "score", "evaluate"], upload),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            segment = scope["path"].replace(":", "/").rpartition("/")[2] if scope["method"] == "POST" else ""
            limit, remedy = self._by_last_segment.get(
                segment, (SMALL_BODY_BYTES, "This route takes no table.")
            )
            declared = Headers(scope=scope).get("content-length")
            if declared is None:
                receive = _counting(receive, limit, remedy)
            elif int(declared) > limit:
                raise _too_large(limit, remedy)
        await self._app(scope, receive, send)


def _counting(receive: Receive, limit: int, remedy: str) -> Receive:
    received = 0

    async def count() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise _too_large(limit, remedy)
        return message

    return count


def _too_large(limit: int, remedy: str) -> BodyTooLargeError:
    return BodyTooLargeError(f"The body is over the limit of {limit:,} bytes. {remedy}")
