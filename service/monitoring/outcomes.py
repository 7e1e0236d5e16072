"""What really happened, from a table of ids and targets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from models.arrays import Mask
from models.errors import UnknownClassError, UnknownColumnError, ValueRefusedError
from models.fitted.model import Model
from models.names import count_of, quote, quote_all, suggest
from models.notices import ModelWarning, Notice, merge_notices, warn, warn_of_rows
from models.table import Cells, ColumnType, find_missing
from service.deferred import pl
from service.failures import locating
from service.monitoring.buffer import LogWarning
from service.monitoring.columns import time_type, to_columns
from service.monitoring.flushing import flush_all
from service.monitoring.ids import OWN_ID, spell_id
from service.monitoring.log_files import PIECE_CELLS, Log, to_microseconds
from service.monitoring.segments import may_be_among, read_keys
from service.registry.log_folder import KINDS
from service.registry.schema import now
from service.tables import StoredTable, TableView

MOST_ROWS = 1_000_000
"""Of one file."""


class OutcomesReceipt(BaseModel):
    model: str
    matched: int = Field(description="Rows whose id is in the log.")
    unmatched: int = Field(description="Rows whose id is not. They are kept, in case it comes.")
    replaced: int = Field(description="Of those two, the rows that took the place of an earlier outcome.")
    skipped: int = Field(description="Rows with no id or no target. They change nothing.")
    warnings: list[Notice]


def outcome_types(model: Model) -> dict[str, ColumnType]:
    """The columns that an outcome may have: the targets, and any weights, frequency and trials."""
    return dict(model.family.columns) | dict.fromkeys(model.weighing.columns, "number")


def id_names(log: Log) -> list[str]:
    """The columns that may hold the ids, from the likeliest."""
    name = log.monitor.settings.id
    return [name] if name else [OWN_ID, "id"]


def add_outcomes(log: Log, model: Model, table: StoredTable) -> OutcomesReceipt:
    """They are on the disk when it returns. A table with a wrong target is refused whole."""
    reader = _Reader(model, table, _find_id(table, log))
    with locating(table.line_of):
        notices = merge_notices((span.start, reader.read(span)[1]) for span in reader.spans())
    is_flushed = flush_all(log.home)
    kept = matched = replaced = repeated = 0
    for span in reader.spans():
        frame = reader.read(span)[0]
        if frame.is_empty():
            continue
        ids, latest = frame.select("id"), frame.unique("id", keep="last", maintain_order=True)
        with log.folder.reading():
            counts = _count(log, latest.select("id"))
            # Later than any row before it, even if that came through a replica whose clock is ahead.
            ends = (own.last + 1 for kind in KINDS for own in log.folder.segments(kind))
            time = max([to_microseconds(now()), *ends])
            log.append(
                "outcomes", latest.select(pl.lit(time, pl.Int64).cast(time_type()).alias("time"), pl.all())
            )
        kept += frame.height
        predictions, outcomes, waiting = map(pl.col, ("predictions", "outcomes", "waiting"))
        matched += ids.join(counts.filter(predictions > 0), on="id", how="semi").height
        replaced += frame.height - latest.height
        replaced += counts.filter(outcomes > 0, (waiting == 0) | (waiting == predictions)).height
        # Outcomes that lag by a whole prediction leave only one waiting, and it is the wrong one.
        repeated += counts.filter((waiting > 1) | (predictions > outcomes + 1)).height
    warnings = [*reader.view.revise(table.profile.warnings), *notices, *_warn(repeated, is_flushed)]
    return OutcomesReceipt(
        model=log.monitor.model,
        matched=matched,
        unmatched=kept - matched,
        replaced=replaced,
        skipped=table.rows - kept,
        warnings=warnings,
    )


def _find_id(table: StoredTable, log: Log) -> int:
    name = log.monitor.settings.id
    for candidate in id_names(log):
        if (place := table.names.position(candidate)) is not None:
            return place
    if name:
        advice = suggest(name, table.names.names) or " Add it."
        raise UnknownColumnError(f"The table has no column {quote(name)}, the log's id.{advice}")
    raise UnknownColumnError(
        f"The table has no column 'id' or {OWN_ID!r}. Add the id that each prediction came with, "
        "or give the log's settings an `id` of your own."
    )


def _count(log: Log, ids: pl.DataFrame) -> pl.DataFrame:
    """For each of those ids, its `predictions` and `outcomes` so far, and the predictions `waiting` for one."""
    predictions, outcomes = (
        read_keys(log.folder.segments(kind), log.expiry()).filter(may_be_among(ids)) for kind in KINDS
    )
    answered = outcomes.group_by("id").agg(outcomes=pl.len(), last=pl.max("time")).collect(engine="streaming")
    is_waiting = (pl.col("time") > pl.col("last")).fill_null(True)
    asked = predictions.join(answered.lazy(), on="id", how="left").group_by("id")
    counts = asked.agg(predictions=pl.len(), waiting=is_waiting.sum()).collect(engine="streaming")
    return ids.join(answered.drop("last"), on="id", how="left").join(counts, on="id", how="left").fill_null(0)


def _warn(repeated: int, is_flushed: bool) -> Iterator[Notice]:
    if repeated:
        message = (
            f"The log has more predictions than outcomes for {count_of(repeated, 'id')}. An outcome counts for every "
            "prediction that its id has had since its last one. If they are separate events, send each outcome "
            "before the next prediction, or give each prediction an id of its own."
        )
        yield warn(LogWarning.REPEATED_IDS, message, count=repeated)
    if not is_flushed:
        message = (
            "A server has yet to write its latest predictions, so `matched` may be too low. "
            "The outcomes are stored, and will match them."
        )
        yield warn(LogWarning.LOG_BEHIND, message)


class _Reader:
    """Reads the targets as the version does."""

    def __init__(self, model: Model, table: StoredTable, id_place: int) -> None:
        self._model, self._table, self._id_place = model, table, id_place
        types, family = outcome_types(model), model.family
        for name in (*family.columns, *filter(None, [family.trials])):
            if table.names.position(name) is None:
                advice = suggest(name, table.names.names) or " Add it."
                raise UnknownColumnError(
                    f"The table has no column {quote(name)}, which an outcome needs.{advice}"
                )
        self._kinds = {name: kind for name, kind in types.items() if table.names.position(name) is not None}
        self.view = TableView(table, self._kinds, model.readings)

    def spans(self) -> Iterator[range]:
        size = max(1, min(MOST_ROWS, PIECE_CELLS // (len(self._kinds) + len(self._model.slots))))
        rows = self._table.rows
        return (range(start, min(start + size, rows)) for start in range(0, rows, size))

    def read(self, span: range) -> tuple[pl.DataFrame, list[Notice]]:
        """The rows that have an id and a target."""
        sent = self._table.as_sent([self._id_place], span.start, span.stop).columns[0]
        ids = pl.Series("id", list(map(spell_id, sent.to_list())), dtype=pl.String)
        cells = self.view.read(list(self._kinds), span.start, span.stop)
        family, id_name = self._model.family, self._table.columns[self._id_place].name
        lacking = {name: find_missing(cells[name]) for name in family.columns}
        has_target = ~np.any(list(lacking.values()), axis=0)
        try:
            notices = self._check(cells, has_target)
        except ValueRefusedError as error:
            raise error.from_row(span.start) from None
        for name, where in {**lacking, id_name: ids.is_null().to_numpy()}.items():
            if where.any():
                code = LogWarning.MISSING_OUTCOME if name in lacking else LogWarning.MISSING_ID
                message = (
                    f"Rows with no value in column {quote(name)} are skipped. Send them when it is known."
                )
                notices.append(warn_of_rows(code, message, name, where))
        frame = pl.DataFrame([ids, *to_columns("outcome", cells, self._kinds)])
        return frame.filter(pl.Series(has_target) & ids.is_not_null()), notices

    @np.errstate(all="ignore")
    def _check(self, cells: Mapping[str, Cells], has_target: Mask) -> list[Notice]:
        family = self._model.family
        family.check_new_rows(cells)
        self._model.weighing.screen(cells, 0)
        # An exposure is an input, which the outcome need not repeat.
        stand_ins: dict[str, Any] = {name: np.ones(len(has_target)) for name in family.offsets}
        family.screen({**stand_ins, **cells}, 0)
        if not (unseen := family.encode(cells)[1] & has_target).any():
            return []
        if family.holds_lists:
            message = f"Target {quote(family.name)} has labels that training never saw, which metrics ignore."
            return [warn_of_rows(ModelWarning.UNKNOWN_CLASS, message, family.name, unseen)]
        remedy = (
            f"Its classes are {quote_all(self._model.classes or ())}. Correct those rows, or leave them out."
        )
        raise UnknownClassError.at(family.name, unseen.nonzero()[0], "is no class of this version", remedy)
