"""A child that starts before its work is known, so that it imports while its parent does."""

import ctypes
import io
import pickle
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing.process import BaseProcess
from multiprocessing.sharedctypes import RawValue

from service.runtime.processes import importing, start_child

_SOCKET, _END = b"s", b"."


class Standby:
    """Shared memory can be handed over only as a process starts, so the server's stamp is made here."""

    def __init__(self, module: str) -> None:
        self.stamp = RawValue(ctypes.c_uint64)
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._process = start_child(partial(_stand_by, module, theirs, self.stamp))

    def run(self, work: Callable[[], None]) -> BaseProcess:
        """Once. `work` is pickled, and may hold sockets and the stamp."""
        # If the process has died, its exit status says so.
        with self._channel as channel, suppress(ConnectionError):
            _Sender(orders := io.BytesIO(), channel, self.stamp).dump(work)
            channel.sendall(_END + orders.getvalue())
        return self._process

    def close(self) -> None:
        self._channel.close()
        self._process.kill()
        self._process.join()


class _Sender(pickle.Pickler):
    """Sends each socket ahead of the pickle, which holds only its place in that order."""

    def __init__(self, file: io.BytesIO, channel: socket.socket, stamp: ctypes.c_uint64) -> None:
        super().__init__(file)
        self._channel = channel
        self._shared: list[object] = [stamp]

    def persistent_id(self, value: object) -> int | None:
        if isinstance(value, socket.socket) and value not in self._shared:
            socket.send_fds(self._channel, [_SOCKET], [value.fileno()])
            self._shared.append(value)
        return next((place for place, own in enumerate(self._shared) if own is value), None)


class _Receiver(pickle.Unpickler):
    def __init__(self, channel: socket.socket, stamp: ctypes.c_uint64) -> None:
        self._shared: list[object] = [stamp]
        while descriptors := socket.recv_fds(channel, len(_SOCKET), 1)[1]:
            self._shared.append(received := socket.socket(fileno=descriptors[0]))
            received.set_inheritable(False)
        super().__init__(channel.makefile("rb"))

    def persistent_load(self, place: int) -> object:
        return self._shared[place]


def _stand_by(module: str, channel: socket.socket, stamp: ctypes.c_uint64) -> None:
    with importing():
        import_module(module)
    try:
        with channel:
            work = _Receiver(channel, stamp).load()
    except EOFError:  # The parent could not start.
        return
    work()
