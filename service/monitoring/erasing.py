"""Removing every row of some ids from a log's files."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel, Field

from models.names import quote
from service.deferred import pl
from service.errors import InvalidRequestError, LogBehindError
from service.monitoring.flushing import flush_all
from service.monitoring.ids import spell_id
from service.monitoring.log_files import Log
from service.monitoring.segments import read_keys, scan_files
from service.registry.catalog import Catalog
from service.registry.events import record_event
from service.registry.log_folder import Kind


class Erasure(BaseModel):
    model: str
    predictions: int = Field(description="The logged rows that were removed, with the shadow's answers.")
    outcomes: int = Field(description="The ids whose outcomes were removed.")


def erase(catalog: Catalog, log: Log, ids: Sequence[object], note: str | None) -> Erasure:
    """Each file that holds any is written again without them, and the old one deleted."""
    spelt = list(map(spell_id, ids))
    if None in spelt:
        raise InvalidRequestError(f"{quote(ids[spelt.index(None)])} is no id. Send text or numbers in `ids`.")
    is_flushed = flush_all(log.home)
    is_erased = pl.col("id").is_in(pl.Series(spelt, dtype=pl.String).implode()).fill_null(False)
    with log.folder.rewriting():
        predictions, outcomes = _remove(log, "predictions", is_erased), _remove(log, "outcomes", is_erased)
    erasure = Erasure(model=log.monitor.model, predictions=len(predictions), outcomes=len(set(outcomes)))
    with catalog.write() as transaction:
        record_event(transaction, "log_erased", note=note, ids=len(set(spelt)), **erasure.model_dump())
    if not is_flushed:
        raise LogBehindError(
            "The ids are erased from the log's files, but a server that isn't answering may still hold rows "
            "for them. Send the request again."
        )
    return erasure


def _remove(log: Log, kind: Kind, is_erased: pl.Expr) -> list[str]:
    """The id of each row that went."""
    removed: list[str] = []
    for segment in log.folder.segments(kind):
        if found := read_keys([segment]).select("id").filter(is_erased).collect()["id"].to_list():
            log.replace(kind, [segment], scan_files([segment]).filter(~is_erased).collect())
            removed += found
    return removed
