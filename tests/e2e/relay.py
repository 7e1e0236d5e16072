"""A TCP relay on loopback that a test can cut, to take a database or a scheduler away from one server."""

import select
import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, host, port):
        self.is_cut = False
        self.target = (host, port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.is_cut = True
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=self._listener.accept()[:1], daemon=True).start()

    def _carry(self, near):
        with suppress(OSError), near, socket.create_connection(self.target) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.is_cut:
                for end in select.select([near, far], [], [], 0.05)[0]:
                    if self.is_cut or not (piece := end.recv(2**16)):
                        return
                    (far if end is near else near).sendall(piece)
