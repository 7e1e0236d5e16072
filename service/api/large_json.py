"""Where a prediction's JSON is answered: in its own thread, or by a reader if it is large once parsed.

A parser holds the interpreter's lock from the first byte to the last, and so would stall every other prediction.
"""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from service.monitoring.buffer import Entry, Tap
from service.runtime.admission import PREDICTIONS, claim
from service.runtime.process_pool import ProcessPool
from service.serving.replies import Reply, weigh_json
from service.serving.served import Served
from service.settings import Settings

APART_BYTES = 2**25
"""Once it is parsed. That is some 400,000 numbers, or 30 ms."""
_DIED = "The process that answered died, perhaps for lack of memory. Send fewer rows, or use `score`."


def answer_in_proportion(
    answer: Callable[[], Reply],
    text: bytes,
    served: Served,
    tap: Tap | None,
    pool: ProcessPool,
    settings: Settings,
) -> Reply:
    """`answer` parses `text`, and may be pickled with its `served`, `tap` and `pool`."""
    nbytes = weigh_json(text, settings)
    if nbytes < APART_BYTES:
        if nbytes:
            claim(PREDICTIONS, nbytes)
        return answer()
    reply, entries = pool.run_apart(partial(_answer_apart, answer, tap), _DIED, PREDICTIONS)
    for entry in entries:
        replace(entry, tap=tap, served=served).keep()
    return reply


def _answer_apart(answer: Callable[[], Reply], tap: Tap | None) -> tuple[Reply, list[Entry]]:
    reply = answer()
    return reply, [replace(entry, tap=None, served=None) for entry in (tap.held if tap else ())]
