"""Making a home ready to serve: migrating its catalog, and clearing what a crash left behind."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, column, inspect, select, table
from sqlalchemy.exc import SQLAlchemyError

from service.errors import StartupError
from service.registry.catalog import Catalog
from service.registry.home import Home, remove
from service.registry.names import ID_PATTERN
from service.registry.schema import REVISION, datasets, monitors, state, versions
from service.runtime.signals import Signals
from service.settings import Settings

_REVISIONS = table("alembic_version", column("version_num"))


def prepare(catalog: Catalog) -> None:
    """The caller holds the `start_lock`, so that servers which start together migrate once."""
    _migrate(catalog)
    sweep(catalog)


def open_catalog(settings: Settings) -> closing[Catalog]:
    """For a process that doesn't occupy the home. Nothing is made, migrated or swept."""
    return closing(Catalog(settings, Home(settings.home, "visitor"), Signals()))


@contextmanager
def reporting(failure: str, ending: str = "") -> Iterator[None]:
    """A fault of the disk or the database stops the command, with its cause after `failure`."""
    try:
        yield
    except (OSError, SQLAlchemyError, ImportError) as error:
        cause = str(getattr(error, "orig", error))
        if isinstance(error, PermissionError):
            cause += f". User {os.getuid()}, of group {os.getgid()}, needs access to it"
        raise StartupError(f"{failure}: {cause}{ending}") from None


def read_revision(catalog: Catalog) -> str | None:
    """None for a catalog that is yet to be made. One from a newer release is refused. Writes nothing."""
    url = catalog.engine.url
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        return None
    with catalog.read() as db:
        if not inspect(db).has_table(_REVISIONS.name):
            return None
        revision: str | None = db.scalar(select(_REVISIONS))
    if revision not in (None, REVISION):
        from service.registry.migrating import list_revisions

        if revision not in list_revisions():
            raise StartupError(f"A newer release wrote the catalog of {catalog.home.root}. Upgrade fitserve.")
    return revision


def start_lock(home: Home) -> FileLock:
    return FileLock(home.root / "scratch" / "start.lock")


def _migrate(catalog: Catalog) -> None:
    revision = read_revision(catalog)
    if revision is None and (catalog.home.root / "catalog.id").exists():
        raise foreign_files(catalog.home)
    with catalog.engine.begin() as db:
        if db.dialect.name == "sqlite":
            db.exec_driver_sql("PRAGMA journal_mode=WAL")
            # Python's driver begins no transaction for DDL, and a crash must not leave half a schema.
            db.exec_driver_sql("BEGIN IMMEDIATE")
        if revision != REVISION:
            from service.registry.migrating import upgrade

            upgrade(db)


def _check_pairing(home: Home, db: Connection) -> None:
    """The sweep removes what the catalog doesn't list, so it must never run with the wrong catalog."""
    catalog_id = db.execute(select(state.c.catalog_id)).scalar_one()
    is_foreign = not (home.root / "catalog.id").exists() and any(
        [*home.datasets.iterdir(), *home.registry.iterdir()]
    )
    if is_foreign or home.read_or_make("catalog.id", catalog_id) != catalog_id:
        raise foreign_files(home)


def foreign_files(home: Home) -> StartupError:
    return StartupError(
        f"The files in {home.root} don't belong to this catalog. "
        "Restore its catalog.db, check FITSERVE_DATABASE_URL, or choose another --home. "
        "`fitserve migrate` moves a catalog.db to PostgreSQL."
    )


def sweep(catalog: Catalog) -> None:
    """Folders move into place inside write transactions, so in one an unrecorded folder is a leftover."""
    home = catalog.home
    with catalog.write() as transaction:
        _check_pairing(home, transaction.db)
        recorded = recorded_folders(home, transaction.db) | set(recorded_logs(home, transaction.db))
        for folder in present_folders(home) - recorded:
            remove(folder)


def recorded_folders(home: Home, db: Connection) -> set[Path]:
    return {
        *map(home.dataset, db.scalars(select(datasets.c.id))),
        *(home.version(*row) for row in db.execute(select(versions.c.model, versions.c.version))),
    }


def recorded_logs(home: Home, db: Connection) -> dict[Path, str]:
    """Each log's folder, with its model. A catalog that is yet to be migrated has none."""
    if not inspect(db).has_table(monitors.name):
        return {}
    return {home.log(row.log_id): row.model for row in db.execute(select(monitors))}


def present_folders(home: Home) -> set[Path]:
    return {
        *(path for path in home.datasets.glob("*") if re.fullmatch(ID_PATTERN, path.name)),
        *(path for path in home.logs.glob("*") if re.fullmatch(ID_PATTERN, path.name)),
        *(path for path in home.registry.glob("*/*") if path.name.isdigit()),
    }
