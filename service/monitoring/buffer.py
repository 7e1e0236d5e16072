"""The request's share of logging: it finds the ids, and leaves what it has already worked out."""

import threading
import time
from collections.abc import Sequence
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

ENTRY_BYTES = 400
COLUMN_BYTES = 500
ID_BYTES = 80
DECODED_BYTES = 8
"""For each byte of a body that is kept as Python objects."""


class LogWarning(WarningCode):
    MISSING_ID = auto()
    MISSING_OUTCOME = auto()
    REPEATED_IDS = auto()
    LOG_BEHIND = auto()


class Entry(msgspec.Struct, gc=False):
    """One request. Holding on to small arrays, or to objects that the collector tracks, slows every other."""

    tap: "Tap"
    served: Served
    time_ns: int
    ids: Sequence[str | None]
    new_ids: Sequence[str] | None
    """The same, if fitserve made them, and so the reply must give them."""
    numbers: bytes
    """`Rows.numbers`, row after row, as are the next two."""
    scores: bytes
    answers: bytes
    """The values, the indices of the classes, or the mask of labels."""
    texts: Sequence[Cells]
    vectors: Sequence[Array]
    fields: SentFields | None
    read: ReadOptions | None
    nbytes: int

    def keep(self) -> None:
        """Once the reply is made, so that a request that is refused leaves nothing."""
        self.tap.buffer.add(self)


class Buffer:
    """What one process has yet to write. It never makes a request wait."""

    def __init__(self, size_bytes: int) -> None:
        self.is_filling = threading.Event()
        self._size_bytes = size_bytes
        self._lock = threading.Lock()
        self._entries: list[Entry] = []
        self._nbytes = 0
        self._dropped: dict[Tap, int] = {}

    def add(self, entry: Entry) -> None:
        """The last entry may overfill it, or a request larger than the buffer could never be logged."""
        with self._lock:
            if self._nbytes >= self._size_bytes:
                self._dropped[entry.tap] = self._dropped.get(entry.tap, 0) + len(entry.ids)
                return
            self._entries.append(entry)
            self._nbytes += entry.nbytes
        if self._nbytes > self._size_bytes // 2:
            self.is_filling.set()

    def take(self) -> tuple[list[Entry], dict["Tap", int]]:
        """The entries, and the rows that found no room."""
        with self._lock:
            taken = self._entries, self._dropped
            self._entries, self._dropped, self._nbytes = [], {}, 0
        return taken


class Tap:
    """A model's settings for logging, as they were when a request came."""

    def __init__(self, monitor: Monitor, shadow: ModelFile | None, buffer: Buffer, id_maker: IdMaker) -> None:
        """`shadow` is None also if the settings name one that is gone."""
        self.monitor = monitor
        self.shadow = shadow
        self.buffer = buffer
        self.is_on = monitor.settings.log
        self.id_name = monitor.settings.id
        self._has_shadow = shadow is not None
        self._make_ids = id_maker.make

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
        scores = predictions.score.tobytes("F")
        nbytes = ENTRY_BYTES + ID_BYTES * len(ids) + numbers.nbytes + 2 * len(scores)
        if rows.texts or rows.vectors:
            nbytes += COLUMN_BYTES * (len(rows.texts) + len(rows.vectors)) + body_bytes
            nbytes += sum(own.nbytes for own in rows.vectors)
        if needs_more := self._has_shadow or served.has_spare_inputs:
            nbytes += DECODED_BYTES * body_bytes
        return Entry(
            self,
            served,
            time.time_ns(),
            ids,
            new_ids,
            numbers.tobytes(),
            scores,
            answers_of(predictions).tobytes(),
            rows.texts or (),
            rows.vectors or (),
            fields if needs_more else None,
            read,
            nbytes,
        )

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
