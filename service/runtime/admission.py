"""One account of the memory that an API process's requests take, and one queue for their turns.

Work starts without a turn, and calls `claim` once it learns that its input is large. So small work never
waits, whatever its route, and large work is known by what it grows to rather than by its size as sent.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from service.errors import BodyTooLargeError, ClientLeftError, ServerBusyError

MOST_WAITING = 32
"""In each lane."""
WATCH_SECONDS = 0.02
LONG_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Lane:
    """A kind of work. Each has turns of its own, so that an hour's upload keeps no prediction waiting."""

    title: str
    turns: int


TABLES = Lane("tables", 2)
PREDICTIONS = Lane("predictions", 2)
SUMMARIES = Lane("summaries of logs", 1)


@dataclass(eq=False)
class Ticket:
    """One request's standing with the account."""

    admission: "Admission"
    has_left: threading.Event
    lane: Lane | None = None
    nbytes: int = 0
    since: float = field(default_factory=time.monotonic)


_ticket: ContextVar[Ticket | None] = ContextVar("ticket", default=None)


def claim(lane: Lane, nbytes: int) -> None:
    """Add to what this request holds until its work ends. The first claim waits for a turn in `lane`.

    Outside `Admission.visit`, as on the event loop or in a job, there is no account, and it does nothing.
    """
    if ticket := _ticket.get():
        ticket.admission.grant(ticket, lane, nbytes)


def stop_if_client_left() -> None:
    if (ticket := _ticket.get()) and ticket.has_left.is_set():
        raise ClientLeftError


class Admission:
    def __init__(self, capacity_bytes: int) -> None:
        self.capacity_bytes = capacity_bytes
        self._changed = threading.Condition()
        self._waiting: list[Ticket] = []
        self._working: list[Ticket] = []

    @property
    def is_keeping_up(self) -> bool:
        """False while a lane refuses work, or has kept some waiting for long."""
        with self._changed:
            long_ago = time.monotonic() - LONG_WAIT_SECONDS
            return not any(own.since < long_ago or self._is_full(own.lane) for own in self._waiting)

    @contextmanager
    def visit(self, has_left: threading.Event | None = None) -> Iterator[None]:
        """The span of one request's work, on its thread. One inside another is part of the outer."""
        if _ticket.get():
            yield
            return
        token = _ticket.set(ticket := Ticket(self, has_left or threading.Event()))
        try:
            yield
        finally:
            _ticket.reset(token)
            if ticket in self._working:
                with self._changed:
                    self._working.remove(ticket)
                    self._changed.notify_all()

    def grant(self, ticket: Ticket, lane: Lane, nbytes: int) -> None:
        stop_if_client_left()
        with self._changed:
            # A claim is an estimate, so a request that is alone always has room.
            nbytes = min(nbytes, self.capacity_bytes - ticket.nbytes)
            if ticket not in self._working:
                self._wait_for_turn(ticket, lane, nbytes)
            elif not self._has_room(nbytes):  # Two that waited for each other's memory would wait for ever.
                raise ServerBusyError(
                    "Other requests hold the memory that this one needs. Try again shortly, "
                    "or raise FITSERVE_MAX_REQUEST_MEMORY."
                )
            ticket.nbytes += nbytes

    def check_measured(self, nbytes: int) -> None:
        if nbytes > self.capacity_bytes:
            raise BodyTooLargeError(
                f"The request takes more than the limit of {self.capacity_bytes:,} bytes of memory. Send less, "
                "or a CSV file, which is streamed; or raise FITSERVE_MAX_REQUEST_MEMORY."
            )

    def _wait_for_turn(self, ticket: Ticket, lane: Lane, nbytes: int) -> None:
        if self._is_full(lane):
            raise ServerBusyError(
                f"{MOST_WAITING} large {lane.title} are waiting their turn already. "
                "Try again shortly, or send fewer at once."
            )
        ticket.lane, ticket.since = lane, time.monotonic()
        self._waiting.append(ticket)
        try:
            while not (self._is_next(ticket, lane) and self._has_room(nbytes)):
                self._changed.wait(5 * WATCH_SECONDS)
                stop_if_client_left()
            self._working.append(ticket)
        finally:
            self._waiting.remove(ticket)
            self._changed.notify_all()

    def _is_full(self, lane: Lane | None) -> bool:
        return sum(own.lane is lane for own in self._waiting) >= MOST_WAITING

    def _is_next(self, ticket: Ticket, lane: Lane) -> bool:
        is_first = next(own for own in self._waiting if own.lane is lane) is ticket
        return is_first and sum(own.lane is lane for own in self._working) < lane.turns

    def _has_room(self, nbytes: int) -> bool:
        return sum(own.nbytes for own in self._working) + nbytes <= self.capacity_bytes
