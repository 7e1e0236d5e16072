"""Names that point at a version, with the history of their moves."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, insert, select, update

from models.errors import Fault
from models.fitted.report import Report
from service.errors import (
    AliasMovedError,
    ConflictError,
    NewInputsError,
    NewOutputsError,
    NoEarlierVersionError,
)
from service.notices import ServiceWarning
from service.registry.catalog import Catalog, Transaction
from service.registry.compatibility import Change, breaking_changes
from service.registry.events import ACTOR, record_event
from service.registry.names import check_alias
from service.registry.refs import alias_version, aliases_of, has_version, latest_version, resolve
from service.registry.schema import alias_moves, aliases, now
from service.registry.versions import read_version
from service.runtime.logs import actor

Action = Literal["set", "rollback"]


class AliasMove(BaseModel):
    version: int
    action: Action
    moved_at: datetime
    actor: str | None = Field(description=ACTOR)
    note: str | None


class Alias(BaseModel):
    model: str
    alias: str
    version: int
    history: list[AliasMove] = Field(description="Every move, newest first.")


class Aliases:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def get(self, model: str, alias: str) -> Alias:
        with self._catalog.read() as db:
            return _read(db, model, alias)

    def set(
        self,
        model: str,
        alias: str,
        ref: str,
        *,
        expected_version: int | None,
        force: bool,
        note: str | None = None,
    ) -> Alias:
        check_alias(alias)
        with self._catalog.write() as transaction:
            db = transaction.db
            version = resolve(db, model, ref)
            current = aliases_of(db, model).get(alias)
            _check_expected(alias, current, expected_version)
            changes = unsafe_changes(db, model, alias, read_version(db, model, version))
            if changes and not force:
                raise _refusal(alias, current, version, changes)
            if version != current:
                move(transaction, model, alias, version, note=note)
            return _read(db, model, alias)

    def roll_back(self, model: str, alias: str, *, expected_version: int | None) -> Alias:
        """Undo the last `set` that still stands, so that repeating it goes further back."""
        with self._catalog.write() as transaction:
            db = transaction.db
            current = _read(db, model, alias)
            _check_expected(alias, current.version, expected_version)
            standing: list[int] = []
            for past in reversed(current.history):
                standing = [*standing, past.version] if past.action == "set" else standing[:-1]
            if len(standing) < 2:
                raise NoEarlierVersionError(
                    f"Alias {alias!r} named nothing before version {current.version}. "
                    "Set it to the version you want."
                )
            if not has_version(db, model, standing[-2]):
                raise NoEarlierVersionError(
                    f"Alias {alias!r} named version {standing[-2]} before, which has been deleted. "
                    "Set it to the version you want."
                )
            move(transaction, model, alias, standing[-2], "rollback")
            return _read(db, model, alias)

    def delete(self, model: str, alias: str) -> None:
        with self._catalog.write() as transaction:
            _read(transaction.db, model, alias)
            transaction.db.execute(delete(aliases).filter_by(model=model, alias=alias))
            transaction.registry_changed()


def move(
    transaction: Transaction,
    model: str,
    alias: str,
    version: int,
    action: Action = "set",
    *,
    note: str | None = None,
    **details: object,
) -> None:
    """Safe or not. Its event has `details`, and says what the move changed for callers."""
    db = transaction.db
    key = {"model": model, "alias": alias}
    changes = unsafe_changes(db, model, alias, read_version(db, model, version))
    record_event(
        transaction,
        "alias_moved" if action == "set" else "alias_rolled_back",
        model=model,
        version=version,
        alias=alias,
        note=note,
        dataset=None,
        previous_version=aliases_of(db, model).get(alias),
        changes=[change.message for change in changes],
        **details,
    )
    if not db.execute(update(aliases).filter_by(**key).values(version=version)).rowcount:
        db.execute(insert(aliases).values(**key, version=version))
    signature = {"moved_at": now(), "actor": actor.get(), "note": note or None}
    db.execute(insert(alias_moves).values(**key, **signature, version=version, action=action))
    transaction.registry_changed()


def unsafe_changes(db: Connection, model: str, alias: str, report: Report) -> list[Change]:
    """Why moving the alias to a version like `report` would break its callers; empty if it is safe."""
    current = aliases_of(db, model).get(alias)
    return [] if current is None else breaking_changes(read_version(db, model, current), report)


def _refusal(alias: str, current: int | None, version: int, changes: list[Change]) -> ConflictError:
    kind = NewInputsError if changes[0].code == ServiceWarning.NEW_INPUTS else NewOutputsError
    return kind(
        f"Moving {alias!r} from version {current} to {version} would break its callers. "
        f"{' '.join(change.message for change in changes)} Update them, then set `force`.",
        (Fault(change.message, next(iter(change.columns), None)) for change in changes),
    )


def _check_expected(alias: str, current: int | None, expected: int | None) -> None:
    if expected is not None and expected != (current or 0):
        state = f"names version {current}" if current else "is not set"
        raise AliasMovedError(
            f"Alias {alias!r} {state}, but `expected_version` is {expected}. "
            f"If the move is still right, send {current or 0}."
        )


def _read(db: Connection, model: str, alias: str) -> Alias:
    latest_version(db, model)
    version = alias_version(db, model, check_alias(alias))
    moves = db.execute(
        select(alias_moves).filter_by(model=model, alias=alias).order_by(alias_moves.c.number.desc())
    )
    return Alias(
        model=model, alias=alias, version=version, history=[AliasMove(**row._asdict()) for row in moves]
    )
