"""Moving a home's catalog from SQLite to PostgreSQL.

The SQLite file is renamed before the copy commits. A server that started on it afterwards would take
everything stored since for leftovers, and remove it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, delete, func, insert, inspect, select

from service.errors import StartupError
from service.registry.home import Home, sync_one
from service.registry.migrating import upgrade
from service.registry.schema import metadata, state
from service.registry.startup import open_catalog, reporting, start_lock
from service.registry.verify import open_home
from service.settings import Settings

BATCH = 200


def move_catalog(settings: Settings) -> dict[str, int]:
    """Into the empty database that `settings` name. Returns the rows of each table."""
    home = Home(settings.home, "visitor")
    moving, moved = (home.catalog.with_suffix(f".db.{stage}") for stage in ("moving", "moved"))
    if not (home.catalog.exists() or moving.exists()):
        raise StartupError(f"{home.root} has no SQLite catalog to move. Name a home with --home.")
    if not settings.database_url:
        raise StartupError("Name the PostgreSQL database to move to, in FITSERVE_DATABASE_URL.")
    with (
        start_lock(home),
        reporting("Can't move the catalog", ". Mend that, and run this again."),
        open_catalog(settings) as catalog,
        catalog.read() as db,
    ):
        if home.live_runs():
            raise StartupError(f"A server is using {home.root}. Stop it first.")
        if set(inspect(db).get_table_names()) & set(metadata.tables):
            raise StartupError("That database already holds a catalog. Name an empty one.")
        if moving.exists():  # An earlier move was cut short.
            moving.rename(home.catalog)
        with _opened(settings) as source:
            counts = _copy(source, db)
        _rename(home.catalog, moving)
        db.commit()
        _rename(moving, moved)
    return counts


@contextmanager
def _opened(settings: Settings) -> Iterator[Connection]:
    """The SQLite catalog, brought up to this release and into one file."""
    with open_home(settings.model_copy(update={"database_url": None})) as catalog, catalog.read() as source:
        source.exec_driver_sql("PRAGMA journal_mode=DELETE")
        source.exec_driver_sql("BEGIN IMMEDIATE")
        upgrade(source)
        source.commit()
        yield source


def _copy(source: Connection, db: Connection) -> dict[str, int]:
    upgrade(db)
    db.execute(delete(state))
    counts = {}
    for table in metadata.sorted_tables:
        for rows in source.execute(select(table)).mappings().partitions(BATCH):
            db.execute(insert(table), list(map(dict, rows)))
        counts[table.name] = db.execute(select(func.count()).select_from(table)).scalar_one()
        if table.autoincrement_column is not None:
            sequence = func.pg_get_serial_sequence(table.name, "number")
            db.execute(select(func.setval(sequence, func.max(table.c.number))))
    return counts


def _rename(path: Path, target: Path) -> None:
    path.rename(target)
    sync_one(target.parent)
