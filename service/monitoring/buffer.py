"""The request's share of logging: it finds the ids, and leaves what it has already worked out."""

import threading
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import auto
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.arrays import Array
from models.fitted.predictions import Predictions
from models.names import count_of, quote
from models.notices import WarningCode, warn_of_rows
from models.table import Cells
from models.terms.inputs import Rows
from service.monitoring.ids import IdMaker, spell_id
from service.monitoring.sent_fields import SentFields
from service.registry.model_files import ModelFile
from service.registry.monitors import Monitor
from service.serving.served import Served
from service.tables import ReadOptions

EXTRA_BYTES = 200
COLUMN_BYTES = 500
ROW_BYTES = 100
"""Its id and its time."""
DECODED_BYTES = 8
"""For each byte of a body that is kept as Python objects."""


class LogWarning(WarningCode):
    MISSING_ID = auto()
    MISSING_OUTCOME = auto()
    REPEATED_IDS = auto()
    LOG_BEHIND = auto()


class Extra(msgspec.Struct, gc=False):
    """What a request leaves besides numbers."""

    texts: Sequence[Cells]
    vectors: Sequence[Array]
    fields: SentFields | None
    read: ReadOptions | None


class Entry(msgspec.Struct, gc=False):
    """One request, until it has been answered."""

    tap: "Tap"
    served: Served
    ids: Sequence[str | None]
    new_ids: Sequence[str] | None
    """The same, if fitserve made them, and so the reply must give them."""
    numbers: Array
    predictions: Predictions
    extra: Extra | None
    extra_bytes: int

    def keep(self) -> None:
        """Once the reply is made, so that a request that is refused leaves nothing."""
        if self.ids:
            self.tap.add(self)


class Backlog:
    """The requests that one version has answered, end to end. Small objects that are held slow every other."""

    def __init__(self) -> None:
        self.times_ns = array("q")
        self.counts = array("q")
        """The rows of each request."""
        self.ids: list[str | None] = []
        self.numbers = bytearray()
        """`Rows.numbers`, row after row, as are the next two."""
        self.scores = bytearray()
        self.answers = bytearray()
        """The values, the indices of the classes, or the mask of labels."""
        self.extras: list[Extra] = []
        """Of every request, or of none."""


Backlogs = dict[tuple["Tap", Served], Backlog]


class Buffer:
    """What one process has yet to write. It never makes a request wait."""

    def __init__(self, size_bytes: int) -> None:
        self.is_filling = threading.Event()
        self._size_bytes = size_bytes
        self._lock = threading.Lock()
        self._backlogs: Backlogs = defaultdict(Backlog)
        self._nbytes = 0
        self._dropped: dict[Tap, int] = {}

    def add(self, entry: Entry) -> None:
        """The last entry may overfill it, or a request larger than the buffer could never be logged."""
        ids, predictions = entry.ids, entry.predictions
        numbers, scores = entry.numbers.tobytes(), predictions.score.tobytes("F")
        answers = answers_of(predictions).tobytes()
        with self._lock:
            if self._nbytes >= self._size_bytes:
                self._dropped[entry.tap] = self._dropped.get(entry.tap, 0) + len(ids)
                return
            backlog = self._backlogs[entry.tap, entry.served]
            backlog.times_ns.append(time.time_ns())
            backlog.counts.append(len(ids))
            backlog.ids += ids
            backlog.numbers += numbers
            backlog.scores += scores
            backlog.answers += answers
            if entry.extra is not None:
                backlog.extras.append(entry.extra)
            self._nbytes += ROW_BYTES * len(ids) + len(numbers) + 2 * len(scores) + entry.extra_bytes
        if self._nbytes > self._size_bytes // 2:
            self.is_filling.set()

    def take(self) -> tuple[Backlogs, dict["Tap", int]]:
        """With the rows that found no room."""
        with self._lock:
            taken = self._backlogs, self._dropped
            self._backlogs, self._dropped, self._nbytes = defaultdict(Backlog), {}, 0
        return taken


class Tap:
    """A model's settings for logging, as they were when a request came."""

    def __init__(
        self, monitor: Monitor, shadow: ModelFile | None, buffer: Buffer | None, id_maker: IdMaker
    ) -> None:
        """`shadow` is None also if the settings name one that is gone."""
        self.monitor = monitor
        self.shadow = shadow
        self.held: list[Entry] = []
        """Without a buffer, the entries wait here."""
        self.add: Callable[[Entry], None] = buffer.add if buffer else self.held.append
        self.is_on = monitor.settings.log
        self.id_name = monitor.settings.id
        self._has_shadow = shadow is not None
        self._make_ids = id_maker.make

    def __reduce__(self) -> tuple[type["Tap"], tuple[Any, ...]]:
        """For a reader, which has no buffer, and makes ids of its own."""
        return Tap, (self.monitor, self.shadow, None, IdMaker())

    def note(
        self,
        served: Served,
        rows: Rows,
        predictions: Predictions,
        fields: SentFields,
        read: ReadOptions | None,
        body_bytes: int,
    ) -> Entry | None:
        """None if the log is off. It may add a warning to `predictions`."""
        if not self.is_on:
            return None
        numbers, new_ids = rows.numbers, None
        ids: Sequence[str | None]
        if self.id_name is None:
            ids = new_ids = self._make_ids(len(numbers))
        else:
            sent = fields(self.id_name)
            ids = (None,) * len(numbers) if sent is None else tuple(map(spell_id, sent))
            if None in ids:
                self._warn_of_missing(ids, predictions)
        needs_more = self._has_shadow or served.has_spare_inputs
        if not (needs_more or rows.texts or rows.vectors):
            return Entry(self, served, ids, new_ids, numbers, predictions, None, 0)
        nbytes = EXTRA_BYTES + DECODED_BYTES * body_bytes * needs_more
        if rows.texts or rows.vectors:
            nbytes += COLUMN_BYTES * (len(rows.texts) + len(rows.vectors)) + body_bytes
            nbytes += sum(own.nbytes for own in rows.vectors)
        extra = Extra(rows.texts or (), rows.vectors or (), fields if needs_more else None, read)
        return Entry(self, served, ids, new_ids, numbers, predictions, extra, nbytes)

    def _warn_of_missing(self, ids: Sequence[str | None], predictions: Predictions) -> None:
        assert self.id_name is not None
        where = np.array([id is None for id in ids])
        message = (
            f"The id {quote(self.id_name)} is missing in {count_of(int(where.sum()), 'row')}, which no outcome "
            "can then be matched to. Send it in each row, as text or a number."
        )
        warning = warn_of_rows(LogWarning.MISSING_ID, message, self.id_name, where)
        predictions.warnings = [*predictions.warnings, warning]


def answers_of(predictions: Predictions) -> NDArray[Any]:
    if predictions.values is not None:
        return predictions.values
    answers = predictions.chosen if predictions.labels is None else predictions.labels
    assert answers is not None
    return answers
