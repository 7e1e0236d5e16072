"""Names that point at a version, with the history of their moves."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, insert, select, update

from models.errors import Fault
from models.fitted.report import Report
from models.notices import Notice
from service.errors import (
    AliasMovedError,
    ConflictError,
    NewInputsError,
    NewOutputsError,
    NoEarlierVersionError,
)
from service.notices import ServiceWarning
from service.registry.catalog import Catalog, Transaction
from service.registry.compatibility import Change, as_warnings, breaking_changes, warn_of_default
from service.registry.events import ACTOR, record_event
from service.registry.names import PRODUCTION, check_alias
from service.registry.refs import alias_version, aliases_of, has_version, latest_version, resolve
from service.registry.schema import alias_moves, aliases, now
from service.registry.versions import read_version
from service.runtime.logs import actor

Action = Literal["set", "rollback"]


class AliasMove(BaseModel):
    version: int
    action: Action
    moved_at: datetime
    actor: str | None = Field(None, description=ACTOR)
    note: str | None = None


class Alias(BaseModel):
    model: str
    alias: str
    version: int
    history: list[AliasMove] = Field(description="Every move, newest first.")
    warnings: list[Notice] = Field([], description="What the move just made changes for callers.")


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
            new = read_version(db, model, version)
            changes = unsafe_changes(db, model, alias, new)
            if changes and not force:
                raise _refusal(alias, current, version, changes)
            if alias == PRODUCTION and current is None:
                # Never refused, since this is how callers are rescued from a `latest` that broke them.
                changes = breaking_changes(read_version(db, model, latest_version(db, model)), new)
            if version != current:
                move(transaction, model, alias, version, note=note)
            return _read(db, model, alias, changes)

    def roll_back(
        self, model: str, alias: str, *, expected_version: int | None, note: str | None = None
    ) -> Alias:
        """Undo the last `set` that still stands, so that repeating it goes further back.

        It is the way out of a bad move, so it warns where `set` would refuse.
        """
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
            changes = move(transaction, model, alias, standing[-2], "rollback", note=note)
            return _read(db, model, alias, changes)

    def delete(self, model: str, alias: str, note: str | None = None) -> list[Notice]:
        """Warns if it was `production`."""
        with self._catalog.write() as transaction:
            db = transaction.db
            version = _read(db, model, alias).version
            db.execute(delete(aliases).filter_by(model=model, alias=alias))
            record_event(transaction, "alias_deleted", model=model, version=version, alias=alias, note=note)
            transaction.registry_changed()
            return _warn_of_latest(db, model, version) if alias == PRODUCTION else []


def move(
    transaction: Transaction,
    model: str,
    alias: str,
    version: int,
    action: Action = "set",
    *,
    note: str | None = None,
    **details: object,
) -> list[Change]:
    """Safe or not. Returns what it changed for the alias's callers, which its event has beside `details`."""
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
    return changes


def unsafe_changes(db: Connection, model: str, alias: str, report: Report) -> list[Change]:
    """Why moving the alias to a version like `report` would break its callers; empty if it is safe."""
    current = aliases_of(db, model).get(alias)
    return [] if current is None else breaking_changes(read_version(db, model, current), report)


def _warn_of_latest(db: Connection, model: str, version: int) -> list[Notice]:
    latest = latest_version(db, model)
    cause = (
        f"Without `production`, version {version} serves only until there is a newer one."
        if latest == version
        else f"Without `production`, the latest version, {latest}, takes over from version {version}."
    )
    changes = breaking_changes(read_version(db, model, version), read_version(db, model, latest))
    return warn_of_default(cause, changes, f"To undo that, set `production` to version {version}.")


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


def _read(db: Connection, model: str, alias: str, changes: Sequence[Change] = ()) -> Alias:
    latest_version(db, model)
    version = alias_version(db, model, check_alias(alias))
    moves = db.execute(
        select(alias_moves).filter_by(model=model, alias=alias).order_by(alias_moves.c.number.desc())
    )
    return Alias(
        model=model,
        alias=alias,
        version=version,
        history=[AliasMove(**row._asdict()) for row in moves],
        warnings=as_warnings(changes, f"the callers of {alias!r}", "Update them, or move the alias again."),
    )
