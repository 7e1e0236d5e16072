"""Connections to the catalog, which is SQLite in the home unless a database is named."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import URL, Connection, create_engine, event, select, update

from service.home import Home
from service.registry.schema import state
from service.settings import Settings
from service.signals import Signals

BUSY_SECONDS = 30


@dataclass
class Transaction:
    db: Connection
    signals: Signals
    on_commit: list[Callable[[], None]] = field(default_factory=list)

    def registry_changed(self) -> None:
        """Have every server look up aliases and versions afresh."""
        self.db.execute(update(state).values(generation=state.c.generation + 1))
        self.on_commit.insert(
            0, self.signals.registry_changed
        )  # Before any client hears that its job is done.

    def jobs_changed(self) -> None:
        """Wake idle workers, and requests that wait for a job."""
        self.on_commit.append(self.signals.jobs_changed)


class Catalog:
    def __init__(self, settings: Settings, home: Home, signals: Signals) -> None:
        self.home = home
        self.signals = signals
        url = settings.database_url
        self.engine = create_engine(
            url.get_secret_value() if url else URL.create("sqlite", database=str(home.catalog)),
            max_overflow=-1,  # The pool of threads is the limit.
            pool_pre_ping=bool(url),
            hide_parameters=True,
        )
        if self.engine.dialect.name == "sqlite":
            event.listen(self.engine, "connect", _configure_sqlite)

    def read(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """A transaction that no other writer overlaps, so what it checks still holds when it commits."""
        self.home.make_room_for_catalog()
        with self.engine.begin() as db:
            # Locks the one row on PostgreSQL, and the whole file on SQLite.
            db.execute(update(state).values(generation=state.c.generation))
            transaction = Transaction(db, self.signals)
            yield transaction
        for action in transaction.on_commit:
            action()

    def generation(self) -> int:
        with self.read() as db:
            return int(db.execute(select(state.c.generation)).scalar_one())


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in (f"busy_timeout={BUSY_SECONDS * 1000}", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
