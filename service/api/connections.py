"""uvicorn's HTTP/1.1 connection, with the limits that it lacks. No middleware sees a request before its head ends."""

import asyncio
import heapq
import resource
from contextlib import suppress
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from models.errors import FitserveError
from service.api.outbox import Outbox
from service.api.problems import problem_reply
from service.errors import BodyStalledError, HeadersStalledError, HeadersTooLargeError, ServerBusyError
from service.failures import Failure
from service.settings import Settings

LONGEST_URL_BYTES = 2**16 - 1
"""All that httptools can parse."""
SPARE_DESCRIPTORS = 128
DESCRIPTORS_PER_CONNECTION = 2
"""Its socket, and the file of an upload or a download."""


def make_room_for_connections(wanted: int) -> int:
    """Raise this process's limit on open files as far as is needed and allowed. Gives the connections that fit."""
    needed = SPARE_DESCRIPTORS + DESCRIPTORS_PER_CONNECTION * wanted
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, most = (needed if limit == resource.RLIM_INFINITY else min(limit, needed) for limit in limits)
    if soft < most:
        with suppress(ValueError, OSError):  # macOS has a ceiling below the one that it reports.
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, limits[1]))
            soft = most
    return max(1, (soft - SPARE_DESCRIPTORS) // DESCRIPTORS_PER_CONNECTION)


class Connection(HttpToolsProtocol):
    """A request only notes the time. One slow timer for each connection does the judging."""

    def __init__(self, settings: Settings, most_connections: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._settings = settings
        self._most_connections = most_connections
        self._waiting_since = self.loop.time()
        self._head_bytes = 0
        """Received since the last whole head or piece of a body, so trailers count too."""
        self._unsent_bytes = 0
        self._is_refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, Outbox(transport, self.loop))
        self._watch_later()
        if len(self.connections) > self._most_connections:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._is_refused:
            return
        if not self._head_bytes:
            self._waiting_since = self.loop.time()
        self._head_bytes += len(data)
        try:
            while data:
                try:
                    self.parser.feed_data(data)
                    break
                except httptools.HttpParserUpgrade as upgrade:
                    data = self._decline_upgrade() + data[upgrade.args[0] :]
        except httptools.HttpParserError:
            if not self._is_refused:
                self.send_400_response("Invalid HTTP request received.")
        else:
            if self._head_bytes > self._settings.max_header_size:
                self._refuse_large_head()

    def on_headers_complete(self) -> None:
        most = self._settings.max_header_size
        # The count may include some of the body, so it only says when the head is worth measuring.
        if self._head_bytes > most and len(self._spell_head(self.headers)) > most:
            self._refuse_large_head()
            raise httptools.HttpParserError  # The one way to stop the parser.
        if len(self.url) > LONGEST_URL_BYTES:
            self._refuse(
                HeadersTooLargeError(
                    f"The URL is over the limit of {LONGEST_URL_BYTES:,} bytes. Send long options in the body."
                )
            )
            raise httptools.HttpParserError
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        """As uvicorn's, without a timer for each reply: `_watch` closes a connection that stays idle."""
        self._waiting_since = self.loop.time()
        if not self.transport.is_closing():
            self.flow.resume_reading()
            if self.pipeline:
                self._start_asgi_task(*self.pipeline.pop())

    def resume_writing(self) -> None:
        self._waiting_since = self.loop.time()
        super().resume_writing()

    def _should_upgrade(self) -> bool:
        """Has uvicorn start no request from a head with `Upgrade`, whose body the parser skips."""
        return self.parser.get_method() != b"CONNECT"

    def _decline_upgrade(self) -> bytes:
        """The head without its offer, for a new parser to read. RFC 9110 lets a server ignore `Upgrade`."""
        if not self._should_upgrade():
            raise httptools.HttpParserError
        head = self._spell_head([header for header in self.headers if header[0] != b"upgrade"])
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn sets it.
        return head

    def _spell_head(self, headers: list[tuple[bytes, bytes]]) -> bytes:
        version = self.parser.get_http_version().encode()
        return b"%s %s HTTP/%s\r\n%s" % (self.parser.get_method(), self.url, version, _spell_headers(headers))

    @property
    def _is_answering(self) -> bool:
        return bool(self.pipeline) or (self.cycle is not None and not self.cycle.response_complete)

    @property
    def _awaits_client(self) -> bool:
        """False while the next move is the server's, as in a long `wait` or an upload that is held back."""
        if self.transport.get_write_buffer_size() or not self._is_answering:
            return True
        return self.cycle.more_body and not (self.flow.read_paused or self.cycle.waiting_for_100_continue)

    def _watch_later(self) -> None:
        settings = self._settings
        shortest = min(settings.header_seconds, settings.upload_idle_seconds, settings.download_idle_seconds)
        self._period = shortest / 10
        self._timer = self.loop.call_later(self._period, self._watch)

    def _watch(self) -> None:
        self._watch_later()
        settings, unsent = self._settings, self.transport.get_write_buffer_size()
        if unsent != self._unsent_bytes or not self._awaits_client:
            self._waiting_since, self._unsent_bytes = self.loop.time(), unsent
        # Up to a period of it may have been the server's.
        waited = self.loop.time() - self._waiting_since - self._period
        if unsent:
            if waited > settings.download_idle_seconds:
                self.transport.abort()
        elif self._is_answering:
            if waited > settings.upload_idle_seconds:
                self._refuse(BodyStalledError.after(settings.upload_idle_seconds))
        elif self.cycle is not None and not self._head_bytes:
            if waited > self.timeout_keep_alive:
                self.transport.close()
        elif waited > settings.header_seconds:
            if self._head_bytes and not self._is_refused:
                self._refuse(
                    HeadersStalledError(
                        f"The request's headers did not end within {settings.header_seconds:g} seconds. "
                        "Send it again, or raise FITSERVE_HEADER_SECONDS."
                    )
                )
            self.transport.close()

    def _make_room(self) -> None:
        """Drop those that have kept us waiting longest: several, so that a flood costs few searches."""
        idle = [
            own
            for own in self.connections
            if isinstance(own, Connection) and own is not self and own._awaits_client
        ]
        for own in heapq.nsmallest(1 + len(idle) // 20, idle, key=lambda own: own._waiting_since):
            self.connections.discard(own)
            own.transport.abort()
        if not idle:
            self._refuse(
                ServerBusyError(
                    f"The server is at work on {self._most_connections:,} connections. Try again shortly, "
                    "or raise FITSERVE_MAX_CONNECTIONS and the limit on open files."
                )
            )

    def _refuse_large_head(self) -> None:
        self._refuse(
            HeadersTooLargeError(
                f"The URL and headers are over the limit of {self._settings.max_header_size:,} bytes. "
                "Send long options in the body, or raise FITSERVE_MAX_HEADER_SIZE."
            )
        )

    def _refuse(self, error: FitserveError) -> None:
        self._is_refused = True
        is_amid_reply = self._is_answering and (self.cycle.response_started or not self.cycle.more_body)
        if not (is_amid_reply or self.pipeline or self.transport.is_closing()):
            path = (self.scope or {}).get("path", "")
            reply = problem_reply(Failure.of(error), {"Connection": "close"}, path=path)
            self.transport.write(
                STATUS_LINE[reply.status_code] + _spell_headers(reply.raw_headers) + reply.body
            )
        if self._is_answering:
            self.transport.close()
        else:
            self.transport.write_eof()  # Closing on a client that is still sending would wipe out the reply.


def _spell_headers(headers: list[tuple[bytes, bytes]]) -> bytes:
    return b"".join(b"%s: %s\r\n" % header for header in headers) + b"\r\n"
