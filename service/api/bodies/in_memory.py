"""The body of a prediction, which is held whole."""

import io

from starlette.requests import ClientDisconnect
from starlette.types import Receive


async def receive_body(receive: Receive) -> bytes:
    whole = None
    while (message := await receive())["type"] != "http.disconnect":
        piece: bytes = message["body"]
        has_more = message.get("more_body", False)
        if whole is None and not has_more:
            return piece
        # It grows in place and gives its own bytes, where a join would hold the body twice.
        whole = whole or io.BytesIO()
        whole.write(piece)
        if not has_more:
            return whole.getvalue()
    raise ClientDisconnect
