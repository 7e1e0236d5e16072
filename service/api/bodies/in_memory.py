"""The body of a prediction, which is held whole."""

from anyio import to_thread
from starlette.requests import ClientDisconnect
from starlette.types import Receive

_INLINE_BYTES = 2**22


async def receive_body(receive: Receive) -> bytes:
    pieces, has_more = [], True
    while has_more:
        if (message := await receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        pieces.append(message["body"])
        has_more = message.get("more_body", False)
    if len(pieces) > 1 and sum(map(len, pieces)) > _INLINE_BYTES:
        return await to_thread.run_sync(b"".join, pieces)  # It lets go of the interpreter's lock.
    return b"".join(pieces)
