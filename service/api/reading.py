"""Where a request's file is read: in its own thread if it proves small, and else by a reader process."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TypeVar

from service.runtime.admission import Lane, stop_if_client_left
from service.runtime.process_pool import SMALL_BYTES, ProcessPool
from service.tables import ReadLimits
from service.tables.errors import TooManyColumnsError, TooManyRowsError, UnpackedTooLargeError

Result = TypeVar("Result")

TINY_BYTES = 2**15
_OUTGROWN = (UnpackedTooLargeError, TooManyColumnsError, TooManyRowsError)
_trials = threading.Semaphore(2)
"""The event loop waits for the interpreter's lock behind every thread that is parsing."""


def turn_to_parse(sent_bytes: int) -> AbstractContextManager[object]:
    """For parsing in the request's thread. A tiny body needs none, and a large one goes to a reader."""
    return _trials if TINY_BYTES < sent_bytes < SMALL_BYTES else nullcontext()


def read_in_proportion(
    pool: ProcessPool,
    lane: Lane,
    sent_bytes: int,
    read: Callable[[ReadLimits], Result],
    limits: ReadLimits,
    check_growth: Callable[[int], None] | None = None,
) -> Result:
    """A few bytes can stand for gigabytes, so a file that is small as sent is first tried under small limits."""
    if sent_bytes < SMALL_BYTES:
        with turn_to_parse(sent_bytes), suppress(*_OUTGROWN):
            stop_if_client_left()
            return read(limits.for_trial())
    return pool.run_apart(partial(read, limits), lane=lane, check_growth=check_growth)
