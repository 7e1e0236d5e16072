"""Keeps the garbage collector's full passes away from large documents.

A full pass holds the interpreter for as long as it takes to visit every object, and making many objects is what starts
one. A profile of 10,000 columns would start several, of 0.1 s each. It has no cycles, and goes with its request.
"""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE = 100
"""How many times as long a full pass is put off, so that a server which is never idle still has some."""

_usual = gc.get_threshold()
_lock = threading.Lock()
_holders = 0


@contextmanager
def postponing_full_passes() -> Iterator[None]:
    _count(1)
    try:
        yield
    finally:
        _count(-1)


def _count(change: int) -> None:
    global _holders
    with _lock:
        _holders += change
        gc.set_threshold(*_usual[:2], _usual[2] * (PATIENCE if _holders else 1))
