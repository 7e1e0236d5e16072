"""The first catalog."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    state = op.create_table(
        "state",
        sa.Column("catalog_id", sa.Text),
        sa.Column("generation", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("catalog_id", name="pk_state"),
    )
    op.bulk_insert(state, [{"catalog_id": secrets.token_hex(16), "generation": 0}])
    op.create_table(
        "datasets",
        sa.Column("number", sa.Integer),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("created_at", moment, nullable=False),
        sa.Column("checksum", sa.Text, nullable=False),
        sa.Column("profile", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_datasets"),
        sa.Index("ix_datasets_id", "id", unique=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "models",
        sa.Column("name", sa.Text),
        sa.Column("last_version", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_models"),
    )
    op.create_table(
        "versions",
        sa.Column("model", sa.Text, sa.ForeignKey("models.name", name="fk_versions_models")),
        sa.Column("version", sa.Integer),
        sa.Column("created_at", moment, nullable=False),
        sa.Column("checksum", sa.Text, nullable=False),
        sa.Column("table_fingerprint", sa.Text),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("document", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("model", "version", name="pk_versions"),
    )
    op.create_table(
        "aliases",
        sa.Column("model", sa.Text),
        sa.Column("alias", sa.Text),
        sa.Column("version", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("model", "alias", name="pk_aliases"),
        sa.ForeignKeyConstraint(
            ["model", "version"], ["versions.model", "versions.version"], name="fk_aliases_versions"
        ),
    )
    op.create_table(
        "alias_moves",
        sa.Column("number", sa.Integer),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("alias", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("moved_at", moment, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_alias_moves"),
        sa.ForeignKeyConstraint(
            ["model", "alias"],
            ["aliases.model", "aliases.alias"],
            name="fk_alias_moves_aliases",
            ondelete="CASCADE",
        ),
        sa.Index("ix_alias_moves_alias", "model", "alias"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "jobs",
        sa.Column("number", sa.Integer),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("dataset", sa.Text, nullable=False),
        sa.Column("owns_dataset", sa.Boolean, nullable=False),
        sa.Column("stage", sa.Text, nullable=False),
        sa.Column("fraction", sa.Double, nullable=False),
        sa.Column("created_at", moment, nullable=False),
        sa.Column("started_at", moment),
        sa.Column("finished_at", moment),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("worker", sa.Text),
        sa.Column("lease_expires_at", moment),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("request_digest", sa.Text),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("result", sa.JSON),
        sa.Column("error", sa.JSON),
        sa.PrimaryKeyConstraint("number", name="pk_jobs"),
        sa.Index("ix_jobs_id", "id", unique=True),
        sa.Index("ix_jobs_status", "status", "number"),
        sa.Index("ix_jobs_idempotency_key", "idempotency_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "job_durations",
        sa.Column("kind", sa.Text),
        sa.Column("status", sa.Text),
        sa.Column("bucket", sa.Text),
        sa.Column("jobs", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("kind", "status", "bucket", name="pk_job_durations"),
    )
