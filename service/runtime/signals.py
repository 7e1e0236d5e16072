"""How the processes of one server tell each other that the catalog has changed, without polling it.

Nothing here holds a lock, so a process may be killed at any moment. Signals are only hints: the catalog
is the truth, and every listener also looks at it each `RECHECK_SECONDS`, for what other machines have done.
"""

import ctypes
import secrets
import select
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.sharedctypes import RawValue

RECHECK_SECONDS = 0.5


class Bell:
    """Wakes one process. Rings that come while it is busy wake it once."""

    def __init__(self) -> None:
        self._inside, self._outside = socket.socketpair()

    def fileno(self) -> int:
        return self._inside.fileno()

    def ring(self) -> None:
        with suppress(BlockingIOError):
            self._outside.send(b"!", socket.MSG_DONTWAIT)

    def clear(self) -> None:
        with suppress(BlockingIOError):
            self._inside.recv(65536, socket.MSG_DONTWAIT)

    def wait(self, timeout_seconds: float = RECHECK_SECONDS) -> None:
        if select.select([self], [], [], timeout_seconds)[0]:
            self.clear()


@dataclass(frozen=True)
class Signals:
    """Made by the supervisor and handed to each child."""

    bells: Sequence[Bell] = ()
    registry_stamp: ctypes.c_uint64 = field(default_factory=lambda: RawValue(ctypes.c_uint64))
    """Shared memory that takes a new value after each change to versions or aliases."""
    expected_job: Bell = field(default_factory=Bell)
    """Rung as a table begins to arrive, so that a worker can start while it is sent and read."""

    def jobs_changed(self) -> None:
        for bell in self.bells:
            bell.ring()

    def registry_changed(self) -> None:
        # Random rather than counted, because counting from several processes would need a lock.
        self.registry_stamp.value = secrets.randbits(64)
