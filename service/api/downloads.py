"""A reply that is written as the client reads it."""

from collections.abc import AsyncIterator, Generator

from anyio import CapacityLimiter, to_thread
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send


class Download(StreamingResponse):
    def __init__(
        self, pieces: Generator[bytes], threads: CapacityLimiter, media_type: str, file_name: str
    ) -> None:
        async def read() -> AsyncIterator[bytes]:
            while (piece := await to_thread.run_sync(next, pieces, None, limiter=threads)) is not None:
                yield piece

        headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
        super().__init__(read(), headers=headers, media_type=media_type)
        self._pieces = pieces
        self._threads = threads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            # When a client leaves, Starlette leaves them to the garbage collector, which may be long in coming.
            if not self._pieces.gi_running:  # type: ignore[attr-defined]
                await to_thread.run_sync(self._pieces.close, limiter=self._threads)  # Frees a file's blocks.
