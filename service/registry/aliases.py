"""Names that point at a version, with the history of their moves."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, insert, select, update

from models.fitted.report import Feature
from models.names import NameIndex, quote_all
from service.errors import AliasMovedError, NewInputsError, NoEarlierVersionError
from service.registry.catalog import Catalog, Transaction
from service.registry.names import check_alias
from service.registry.refs import alias_version, aliases_of, has_version, latest_version, resolve
from service.registry.schema import alias_moves, aliases, now
from service.registry.versions import read_version

Action = Literal["set", "rollback"]


class AliasMove(BaseModel):
    version: int
    action: Action
    moved_at: datetime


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

    def set(self, model: str, alias: str, ref: str, *, expected_version: int | None, force: bool) -> Alias:
        check_alias(alias)
        with self._catalog.write() as transaction:
            db = transaction.db
            version = resolve(db, model, ref)
            current = aliases_of(db, model).get(alias)
            _check_expected(alias, current, expected_version)
            if not force and (
                needed := new_inputs(db, model, alias, read_version(db, model, version).features)
            ):
                raise NewInputsError(
                    f"Version {version} needs {quote_all(needed)}, which version {current} doesn't take in that "
                    f"form, so requests to {alias!r} would start to fail. Update its callers, then set `force`."
                )
            if version != current:
                move(transaction, model, alias, version)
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


def move(transaction: Transaction, model: str, alias: str, version: int, action: Action = "set") -> None:
    db = transaction.db
    key = {"model": model, "alias": alias}
    if not db.execute(update(aliases).filter_by(**key).values(version=version)).rowcount:
        db.execute(insert(aliases).values(**key, version=version))
    db.execute(insert(alias_moves).values(**key, version=version, action=action, moved_at=now()))
    transaction.registry_changed()


def new_inputs(db: Connection, model: str, alias: str, features: list[Feature]) -> list[str]:
    """Those of `features` that a request which suits the alias's present version might not satisfy."""
    current = aliases_of(db, model).get(alias)
    if current is None:
        return []
    old = {feature.name: feature for feature in read_version(db, model, current).features}
    names = NameIndex(old)

    def is_satisfied(feature: Feature) -> bool:
        name = names.find(feature.name)
        return name is not None and (old[name].type, old[name].size) == (feature.type, feature.size)

    return [feature.name for feature in features if not is_satisfied(feature)]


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
