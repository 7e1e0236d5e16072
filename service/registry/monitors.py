"""Each model's settings for logging, and the count of what its log has missed."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt
from sqlalchemy import Connection, delete, insert, select, update

from service.errors import NoLogError
from service.registry.catalog import Catalog, Transaction
from service.registry.events import record_event
from service.registry.log_folder import LogFolder
from service.registry.names import new_id
from service.registry.refs import latest_version, resolve
from service.registry.schema import AnyRow, monitors


class MonitorSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    log: StrictBool = Field(description="Whether to record each online prediction, with its inputs.")
    id: Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]+$")] | None = Field(
        default=None, description="The field that identifies a row. Without it, each prediction gets an id."
    )
    sample: float = Field(default=1, gt=0, le=1, strict=True, description="The share of ids to record.")
    retain_days: float | None = Field(
        default=None, gt=0, le=36_500, strict=True, description="After which rows and outcomes are deleted."
    )
    shadow: StrictInt | str | None = Field(
        default=None, description="A version or alias to score on the logged rows too."
    )


@dataclass(frozen=True)
class Monitor:
    model: str
    log_id: str
    """Names the log's folder. A model that is made again under the same name gets another."""
    settings: MonitorSettings
    dropped: int
    """Rows that were to be logged and were not, since the log began."""
    shadow_failed: int
    """Logged rows that the shadow gave no answer for."""


class Monitors:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def get(self, model: str) -> Monitor | None:
        """None for a model whose log was never set up."""
        with self._catalog.read() as db:
            latest_version(db, model)
            return read_monitor(db, model)

    def require(self, model: str) -> Monitor:
        if (monitor := self.get(model)) is None:
            raise NoLogError(
                f"Model {model!r} has no log. "
                f'Turn it on with PUT /api/v1/models/{model}/monitor and {{"log": true}}.'
            )
        return monitor

    def all(self) -> list[Monitor]:
        with self._catalog.read() as db:
            return list(map(_to_monitor, db.execute(select(monitors).order_by(monitors.c.model))))

    def set(self, model: str, settings: MonitorSettings) -> MonitorSettings:
        """Turning the log off keeps what is not given, since retention and late outcomes still need it."""
        with self._catalog.write() as transaction:
            db = transaction.db
            resolve(db, model, None if settings.shadow is None else str(settings.shadow))
            if before := read_monitor(db, model):
                if not settings.log:
                    settings = before.settings.model_copy(update=settings.model_dump(exclude_unset=True))
                db.execute(update(monitors).filter_by(model=model).values(settings=settings.model_dump()))
            else:
                log_id = new_id("log")
                new = {"model": model, "log_id": log_id, "dropped": 0, "shadow_failed": 0}
                db.execute(insert(monitors).values(**new, settings=settings.model_dump()))
                LogFolder(transaction.home.log(log_id)).create()
            record_event(transaction, "monitor_set", model=model, **settings.model_dump())
            transaction.registry_changed()
        return settings

    def count_missed(self, log_id: str, dropped: int, shadow_failed: int) -> None:
        totals = {
            "dropped": monitors.c.dropped + dropped,
            "shadow_failed": monitors.c.shadow_failed + shadow_failed,
        }
        with self._catalog.write() as transaction:
            transaction.db.execute(update(monitors).filter_by(log_id=log_id).values(totals))


def read_monitor(db: Connection, model: str) -> Monitor | None:
    row = db.execute(select(monitors).filter_by(model=model)).first()
    return None if row is None else _to_monitor(row)


def delete_monitor(transaction: Transaction, model: str) -> None:
    if monitor := read_monitor(transaction.db, model):
        transaction.db.execute(delete(monitors).filter_by(model=model))
        folder = LogFolder(transaction.home.log(monitor.log_id))
        transaction.on_commit.append(folder.destroy)


def _to_monitor(row: AnyRow) -> Monitor:
    return Monitor(row.model, row.log_id, MonitorSettings(**row.settings), row.dropped, row.shadow_failed)
