"""Running the catalog's migrations. A start that has none to run never imports this, or Alembic."""

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

MIGRATION_LOCK = int.from_bytes(b"fitserve")


def upgrade(db: Connection) -> None:
    """Within the caller's transaction."""
    if db.dialect.name == "postgresql":  # In case the home's file system doesn't share its locks.
        db.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
    config = _migrations()
    config.attributes["connection"] = db
    command.upgrade(config, "head")


def list_revisions() -> list[str]:
    """The newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_migrations()).walk_revisions()]


def _migrations() -> Config:
    config = Config()
    config.set_main_option("script_location", "service.registry:migrations")
    return config
