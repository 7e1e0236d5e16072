"""A connection's writes, held until the event loop's next turn.

uvicorn writes a reply's head and its body apart, and a write to a socket costs as much as a small prediction.
"""

import asyncio

MOST_HELD_BYTES = 2**14


class Outbox:
    """Stands for a transport in all that has to do with writing."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._call_soon = loop.call_soon
        self._held = b""
        self.is_closing = transport.is_closing
        self.abort = transport.abort
        self.get_write_buffer_size = transport.get_write_buffer_size

    def write(self, data: bytes) -> None:
        if len(self._held) + len(data) > MOST_HELD_BYTES:
            self._flush(data)
            return
        if not self._held:
            self._call_soon(self._flush)
        self._held += data

    def write_eof(self) -> None:
        self._flush()
        self._transport.write_eof()

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self, *more: bytes) -> None:
        held, self._held = self._held, b""
        if (held or more) and not self.is_closing():
            self._transport.writelines((held, *more))
