"""The catalog's tables. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Row,
    Table,
    Text,
    TypeDecorator,
)

AnyRow = Row[*tuple[Any, ...]]

REVISION = "0002"
"""Of the newest migration. A catalog that is there already is opened without Alembic."""
IDEMPOTENCY_WINDOW = timedelta(hours=24)


class UtcDateTime(TypeDecorator[datetime]):
    """A time in UTC. SQLite stores no zone, so it is put back on reading."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def now() -> datetime:
    return datetime.now(UTC)


metadata = MetaData(
    naming_convention={"pk": "pk_%(table_name)s", "fk": "fk_%(table_name)s_%(referred_table_name)s"}
)

state = Table(
    "state",
    metadata,
    Column("catalog_id", Text, primary_key=True),
    # Counts changes to versions and aliases, for servers that share no memory.
    Column("generation", BigInteger, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    Column("checksum", Text, nullable=False),
    Column("profile", JSON, nullable=False),
    Index("ix_datasets_id", "id", unique=True),
    sqlite_autoincrement=True,
)

# A row outlives its model, so that a version number is never used twice under one name.
models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_version", Integer, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("model", Text, ForeignKey("models.name"), primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("created_at", UtcDateTime, nullable=False),
    Column("checksum", Text, nullable=False),
    Column("table_fingerprint", Text),
    Column("summary", JSON, nullable=False),
    Column("document", JSON, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("model", Text, primary_key=True),
    Column("alias", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"]),
)

alias_moves = Table(
    "alias_moves",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("alias", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("action", Text, nullable=False),
    Column("moved_at", UtcDateTime, nullable=False),
    Column("actor", Text),
    Column("note", Text),
    ForeignKeyConstraint(["model", "alias"], ["aliases.model", "aliases.alias"], ondelete="CASCADE"),
    Index("ix_alias_moves_alias", "model", "alias"),
    sqlite_autoincrement=True,
)

# No foreign keys, since an event outlives what it tells of. Triggers refuse to change or delete a row.
events = Table(
    "events",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("created_at", UtcDateTime, nullable=False),
    Column("kind", Text, nullable=False),
    Column("actor", Text),
    Column("model", Text),
    Column("version", Integer),
    Column("alias", Text),
    Column("dataset", Text),
    Column("note", Text),
    Column("details", JSON, nullable=False),
    Index("ix_events_model", "model", "number"),
)

monitors = Table(
    "monitors",
    metadata,
    Column("model", Text, ForeignKey("models.name"), primary_key=True),
    Column("log_id", Text, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("dropped", BigInteger, nullable=False),
    Column("shadow_failed", BigInteger, nullable=False),
)

evaluations = Table(
    "evaluations",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("size_bytes", BigInteger, nullable=False),
    Column("document", JSON, nullable=False),
    ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"], ondelete="CASCADE"),
    Index("ix_evaluations_version", "model", "version"),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("model", Text, nullable=False),
    # The version that the job reads, if it reads one.
    Column("version", Integer),
    Column("dataset", Text, nullable=False),
    # The table came with the request, so it goes if the job does not succeed.
    Column("owns_dataset", Boolean, nullable=False),
    Column("stage", Text, nullable=False),
    Column("fraction", Double, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    Column("started_at", UtcDateTime),
    Column("finished_at", UtcDateTime),
    Column("attempts", Integer, nullable=False),
    Column("worker", Text),
    Column("lease_expires_at", UtcDateTime),
    Column("idempotency_key", Text),
    Column("request_digest", Text),
    Column("options", JSON, nullable=False),
    Column("result", JSON(none_as_null=True)),
    Column("error", JSON(none_as_null=True)),
    Column("actor", Text),
    Index("ix_jobs_id", "id", unique=True),
    Index("ix_jobs_status", "status", "number"),
    Index("ix_jobs_idempotency_key", "idempotency_key"),
    sqlite_autoincrement=True,
)

# A histogram of the jobs that have ended. Each is counted in one bucket, named for its upper bound.
job_durations = Table(
    "job_durations",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("status", Text, primary_key=True),
    Column("bucket", Text, primary_key=True),
    Column("jobs", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
)

job_is_active = jobs.c.status.in_(["queued", "running"])
