"""The buffered requests of one version as the rows of a log. Nothing here runs on a request's path."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any, cast

import numpy as np

from models.arrays import Mask
from models.fitted.model import Model
from models.fitted.report import Feature
from models.table import Cells, Coded, CodedLists, ColumnReading
from service.deferred import pl
from service.monitoring.buffer import Backlog, Tap, answers_of
from service.monitoring.columns import field_of, time_type, to_series
from service.monitoring.ids import draw_sample
from service.monitoring.sent_fields import ABSENT
from service.serving.cells import plain_numbers
from service.serving.served import Served
from service.tables import ReadOptions, convert_cell, markers_of
from service.tables.errors import InvalidCellError

_NO_OPTIONS = ReadOptions()


class Batch:
    """`frame` has the rows that the sample keeps, with the columns that `columns` describes."""

    def __init__(self, tap: Tap, served: Served, backlog: Backlog) -> None:
        self._extras, self._counts, ids = backlog.extras, backlog.counts, backlog.ids
        self.served = served
        share = tap.monitor.settings.sample
        self._kept = np.array(draw_sample(ids, share)) if share < 1 else np.ones(len(ids), dtype=bool)
        times = np.repeat(np.array(backlog.times_ns) // 1000, self._counts)
        scores = np.frombuffer(backlog.scores).reshape(len(ids), -1)
        columns = [
            pl.Series("time", times).cast(time_type()),
            pl.Series("id", ids, dtype=pl.String),
            pl.Series("version", np.full(len(ids), served.file.version, dtype=np.int32)),
            pl.Series("score", scores),
            _name_answers(served.model, backlog.answers),
            *self._join_features(backlog.numbers),
        ]
        self.frame = pl.DataFrame(columns).filter(pl.Series(self._kept))
        # The next training may want what this version left unused.
        weighing = [Feature(name=name, type="number") for name in served.model.weighing.columns]
        for feature in (*served.reader.trained_features, *weighing):
            if _field(feature) not in self.frame:
                self.read_input(feature, served.model.readings.get(feature.name))
        order = [_field(own) for own in served.reader.trained_features if _field(own) in self.frame]
        first = [*self.frame.columns[:5], *order]
        self.frame = self.frame.select(*first, *(name for name in self.frame.columns if name not in first))

    def read_input(self, feature: Feature, reading: ColumnReading | None) -> tuple[pl.Series, Mask]:
        """From the requests as they were sent, with the rows that had it in a form that fits.

        It is added to `frame` if any did, unless the version has read the same.
        """
        sent = [extra.fields and extra.fields(feature.name) for extra in self._extras]
        values = list(
            chain.from_iterable(own or [ABSENT] * n for own, n in zip(sent, self._counts, strict=True))
        )
        is_plain = feature.type == "number" and not any(
            e.read and e.read.model_fields_set for e in self._extras
        )
        cells: Cells | None = None
        if is_plain and not markers_of(_NO_OPTIONS, reading).numbers:
            cells = plain_numbers(values)
        if cells is None:
            options = chain.from_iterable(
                [e.read] * n for e, n in zip(self._extras, self._counts, strict=True)
            )
            values = [_convert(*pair, feature, reading) for pair in zip(values, options, strict=True)]
            cells = _to_cells([None if value is ABSENT else value for value in values], feature)
        fits = np.array([value is not ABSENT for value in values])[self._kept]
        series = to_series(cells, feature.type).filter(pl.Series(self._kept)).alias(_field(feature))
        if fits.any() and series.name not in self.frame:
            self.frame = self.frame.hstack([series])
        return series, fits

    def _join_features(self, content: bytearray) -> list[pl.Series]:
        layout, rows = self.served.model.design.layout, self._extras
        numbers = np.frombuffer(content).reshape(len(self._kept), len(layout.numbers))
        cells: dict[int, Cells] = {f: numbers[:, layout.place[f]] for f in layout.numbers}
        cells |= {f: _join_texts([own.texts[layout.place[f]] for own in rows]) for f in layout.texts}
        cells |= {f: np.concatenate([own.vectors[layout.place[f]] for own in rows]) for f in layout.vectors}
        features = self.served.model.features
        return [to_series(cells[f], own.type).alias(_field(own)) for f, own in enumerate(features)]


def _field(feature: Feature) -> str:
    return field_of("input", feature.type, feature.name)


def _name_answers(model: Model, content: bytearray) -> pl.Series:
    keys, blank = model.class_keys, answers_of(model.blank)
    answers = np.frombuffer(content, blank.dtype).reshape(-1, *blank.shape[1:])
    if model.blank.values is not None:
        return pl.Series("prediction", answers)
    if model.blank.labels is None:
        return to_series(Coded(answers, keys), "text").alias("prediction")
    labels = CodedLists(Coded(answers.nonzero()[1], keys), answers.sum(axis=1), np.zeros(len(answers), bool))
    return to_series(labels, "list").alias("prediction")


def _join_texts(parts: Sequence[Cells]) -> Cells:
    if isinstance(parts[0], CodedLists):
        lists = cast(Sequence[CodedLists], parts)
        return CodedLists(
            _join_coded([own.items for own in lists]),
            np.concatenate([own.lengths for own in lists]),
            np.concatenate([own.missing for own in lists]),
        )
    return _join_coded(cast(Sequence[Coded], parts))


def _join_coded(parts: Sequence[Coded]) -> Coded:
    """Its levels may repeat."""
    sizes = np.array([len(own.levels) for own in parts])
    codes = np.concatenate([own.codes for own in parts])
    starts = np.repeat(np.cumsum(sizes) - sizes, [len(own.codes) for own in parts])
    return Coded(
        np.where(codes < 0, -1, codes + starts), list(chain.from_iterable(own.levels for own in parts))
    )


def _convert(value: Any, options: ReadOptions | None, feature: Feature, reading: ColumnReading | None) -> Any:
    """A value that doesn't fit is as good as absent: the caller has its answer, and can't be told."""
    if value is ABSENT:
        return ABSENT
    try:
        cell = convert_cell(value, feature.type, options or _NO_OPTIONS, reading)
    except InvalidCellError:
        return ABSENT
    return ABSENT if feature.size and isinstance(cell, list) and len(cell) != feature.size else cell


def _to_cells(values: list[Any], feature: Feature) -> Cells:
    if feature.type == "text":
        return Coded.from_texts(values)
    if feature.type == "list":
        return CodedLists.from_lists(values)
    if feature.size:
        values = [[None] * feature.size if value is None else value for value in values]
    return np.array(values, dtype=np.float64)
