"""Connections to the catalog, which is SQLite in the home unless a database is named."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import BaseModel
from sqlalchemy import URL, Connection, create_engine, event, func, select, update

from service.registry.home import Home
from service.registry.postgres import create_postgres_engine
from service.registry.schema import state
from service.runtime.signals import Signals
from service.settings import Settings

BUSY_SECONDS = 30
STALL_SECONDS = 10
"""After which PostgreSQL ends the transaction of a process that has stalled, and so frees the lock."""

# For each transaction rather than each connection, which a pooler may share.
_POSTGRES_TIMEOUTS = select(
    func.set_config("lock_timeout", f"{BUSY_SECONDS}s", True),
    func.set_config("idle_in_transaction_session_timeout", f"{STALL_SECONDS}s", True),
)


@dataclass
class Transaction:
    db: Connection
    home: Home
    signals: Signals
    on_commit: list[Callable[[], None]] = field(default_factory=list)

    def registry_changed(self) -> None:
        """Have every server look up aliases and versions afresh."""
        self.db.execute(update(state).values(generation=state.c.generation + 1))
        # First, before any client hears that its job is done.
        self.on_commit.insert(0, self.signals.registry_changed)

    def jobs_changed(self) -> None:
        """Wake idle workers, and requests that wait for a job."""
        self.on_commit.append(self.signals.jobs_changed)


class Catalog:
    def __init__(self, settings: Settings, home: Home, signals: Signals) -> None:
        self.home = home
        self.signals = signals
        # The pool of threads is the limit on connections.
        options = {
            "max_overflow": -1,
            "hide_parameters": True,
            "json_serializer": _write_json,
            "json_deserializer": _read_json,
        }
        if settings.database_url:
            self.engine = create_postgres_engine(settings.database_url.get_secret_value(), **options)
        else:
            self.engine = create_engine(URL.create("sqlite", database=str(home.catalog)), **options)
            event.listen(self.engine, "connect", _configure_sqlite)

    def close(self) -> None:
        self.engine.dispose()

    def read(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """A transaction that no other writer overlaps, so what it checks still holds when it commits."""
        self.home.make_room_for_catalog()
        with self.engine.begin() as db:
            if db.dialect.name == "postgresql":
                db.execute(_POSTGRES_TIMEOUTS)
            # Locks the one row on PostgreSQL, and the whole file on SQLite.
            db.execute(update(state).values(generation=state.c.generation))
            transaction = Transaction(db, self.home, self.signals)
            yield transaction
        for action in transaction.on_commit:
            action()

    def generation(self) -> int:
        with self.read() as db:
            return int(db.execute(select(state.c.generation)).scalar_one())


def _write_json(value: object) -> str:
    return value.model_dump_json(ensure_ascii=True) if isinstance(value, BaseModel) else json.dumps(value)


def _read_json(text: str | bytes) -> object:
    """The hooks let other threads have the interpreter, amid a wide table's columns or a matrix of classes."""
    return json.loads(text, object_hook=lambda fields: fields, parse_float=lambda digits: float(digits))


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in (f"busy_timeout={BUSY_SECONDS * 1000}", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
