"""The audit trail: who changed what, and when. Events are only ever added, and outlive what they tell of."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, insert, inspect, select

from service.registry.catalog import Transaction
from service.registry.paging import Page, Paging
from service.registry.schema import aliases, events, now, versions
from service.runtime.logs import actor

CreationKind = Literal["version_trained", "version_imported"]
EventKind = Literal[
    CreationKind,
    "version_deleted",
    "alias_moved",
    "alias_rolled_back",
    "alias_deleted",
    "model_deleted",
    "dataset_deleted",
    "monitor_set",
    "log_erased",
]

# PostgreSQL's text holds no NUL.
Note = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]
NOTE = "Why, for the audit trail, in up to 1,000 characters."
ACTOR = "The name of the key that asked; null on a server without keys, and for what release 0.1.0 stored."


class Event(BaseModel):
    number: int = Field(description="From 1, without gaps, in the order in which the changes took effect.")
    created_at: datetime
    kind: EventKind
    actor: str | None = Field(description=ACTOR)
    model: str | None
    version: int | None
    alias: str | None
    dataset: str | None
    note: str | None
    details: dict[str, Any] = Field(description="What else is known, which depends on `kind`.")


def record_event(
    transaction: Transaction,
    kind: EventKind,
    *,
    model: str | None = None,
    version: int | None = None,
    alias: str | None = None,
    dataset: str | None = None,
    note: str | None = None,
    **details: object,
) -> None:
    """In the transaction of the change, so that both stand or neither, and in the name of the current `actor`.

    Nothing can erase an event, so `details`, which are stored as JSON, must hold no cell of a user's rows.
    """
    db = transaction.db
    # Writers never overlap. A sequence would leave a gap at each rollback, like that of a lost event.
    last = db.scalar(select(func.max(events.c.number))) or 0
    db.execute(
        insert(events).values(
            number=last + 1,
            created_at=now(),
            kind=kind,
            actor=actor.get(),
            model=model,
            version=version,
            alias=alias,
            dataset=dataset,
            note=note or None,
            details=details,
        )
    )


def page_events(
    db: Connection,
    paging: Paging,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    **filters: str | int | None,
) -> Page[Event]:
    """Newest first. `filters` are fields of `Event`."""
    query = select(events).filter_by(**{name: value for name, value in filters.items() if value is not None})
    if since:
        query = query.where(events.c.created_at >= since)
    if until:
        query = query.where(events.c.created_at < until)
    return paging.fetch(
        db,
        query,
        events.c.number,
        lambda row: Event(**row._asdict()),
        lambda row: [row.kind, row.actor, row.model, row.version, row.alias, row.dataset, row.note],
    )


def find_lost_events(db: Connection) -> list[str]:
    """Where the trail and the registry disagree. Each check is one statement, so writers may be at work."""
    if not inspect(db).has_table(events.name):  # A catalog that no server has migrated yet.
        return []
    count, last = db.execute(select(func.count(), func.coalesce(func.max(events.c.number), 0))).one()
    faults = [f"it has {count:,} of its {last:,} events"] if count != last else []
    made = select(events.c.model, events.c.version).where(events.c.kind.in_(get_args(CreationKind)))
    for model, version in db.execute(select(versions.c.model, versions.c.version).except_(made)):
        faults.append(f"no event made version {version} of {model!r}")
    is_move = events.c.kind.in_(["alias_moved", "alias_rolled_back", "alias_deleted"])
    newest = select(func.max(events.c.number)).where(is_move).group_by(events.c.model, events.c.alias)
    moved = select(events.c.model, events.c.alias, events.c.version).where(
        events.c.number.in_(newest), events.c.kind != "alias_deleted"
    )
    for model, alias, version in db.execute(select(aliases).except_(moved)):
        faults.append(f"no event moved {alias!r} of {model!r} to version {version}")
    return faults
