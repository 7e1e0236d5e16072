"""Making a home ready to serve: migrating its catalog, and clearing what a crash left behind."""

import re
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import select

from service.errors import StartupError
from service.home import remove
from service.registry.catalog import Catalog
from service.registry.names import ID_PATTERN
from service.registry.schema import datasets, state, versions


def prepare(catalog: Catalog) -> None:
    """The caller holds the home's start-up lock, so that servers which start together migrate once."""
    _migrate(catalog)
    _check_pairing(catalog)
    _sweep(catalog)


def _migrate(catalog: Catalog) -> None:
    config = Config()
    config.set_main_option("script_location", "service.registry:migrations")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with catalog.engine.begin() as db:
        if MigrationContext.configure(db).get_current_revision() not in {None, *known}:
            raise StartupError(f"A newer release wrote the catalog of {catalog.home.root}. Upgrade fitserve.")
        if db.dialect.name == "sqlite":
            db.exec_driver_sql("PRAGMA journal_mode=WAL")
            # Python's driver begins no transaction for DDL, and a crash must not leave half a schema.
            db.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = db
        command.upgrade(config, "head")


def _check_pairing(catalog: Catalog) -> None:
    """The sweep removes what the catalog doesn't list, so it must never run with the wrong catalog."""
    home = catalog.home
    with catalog.read() as db:
        catalog_id = db.execute(select(state.c.catalog_id)).scalar_one()
    is_foreign = not (home.root / "catalog.id").exists() and any(
        [*home.datasets.iterdir(), *home.registry.iterdir()]
    )
    if is_foreign or home.read_or_make("catalog.id", catalog_id) != catalog_id:
        raise StartupError(
            f"The files in {home.root} don't belong to this catalog. "
            "Restore its catalog.db, check FITSERVE_DATABASE_URL, or choose another --home."
        )


def _sweep(catalog: Catalog) -> None:
    """Folders move into place inside write transactions, so in one an unrecorded folder is a leftover."""
    home = catalog.home
    with catalog.write() as transaction:
        recorded: set[Path] = {
            *map(home.dataset, transaction.db.scalars(select(datasets.c.id))),
            *(
                home.version(*row)
                for row in transaction.db.execute(select(versions.c.model, versions.c.version))
            ),
        }
        present = {
            *(path for path in home.datasets.iterdir() if re.fullmatch(ID_PATTERN, path.name)),
            *(path for path in home.registry.glob("*/*") if path.name.isdigit()),
        }
        for folder in present - recorded:
            remove(folder)
